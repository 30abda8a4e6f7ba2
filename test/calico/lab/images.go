//go:build linux

package lab

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Images that the lab's own pods name.
const (
	// ControllerImage is the archive that `make image` builds.
	ControllerImage = "docker.io/library/calico-gitops:lab"
	// WorkloadImage runs WorkloadProgram, and is also every pod's sandbox.
	WorkloadImage   = "docker.io/library/pause:latest"
	WorkloadProgram = "lab-workload"
	DNSImage        = "docker.io/library/coredns:lab"
	// OperatorImage is the release of the Tigera operator that installs Calico v3.32.1.
	OperatorImage = "quay.io/tigera/operator:v1.42.3"
	// FlannelImage, with the tag lab, stands for both images of flannel's chart.
	FlannelImage = "docker.io/library/flannel"
	// VPAAdmissionImage and VPAUpdaterImage are the VerticalPodAutoscaler's.
	VPAAdmissionImage = "docker.io/library/vpa-admission-controller:lab"
	VPAUpdaterImage   = "docker.io/library/vpa-updater:lab"
)

const (
	// archiveVariable names an archive of the controller's image. Without it, the lab builds one.
	archiveVariable = "CALICO_GITOPS_IMAGE_ARCHIVE"
	// release stands for each folder of CALICO_BIN_DIR that is named for a release of Calico.
	release = "RELEASE"
)

// image is one that every node has.
type image struct {
	reference string
	// path is a folder of files or, with .tar added, an OCI archive. In the table it is relative to CALICO_BIN_DIR.
	path string
	// config is for a folder. An archive has its own.
	config oci.ImageConfig
	// program, from PATH, stands in place of a path.
	program string
}

// imageTable lists what CALICO_BIN_DIR may hold. A reference is the one that the pods name.
var imageTable = []image{
	{path: release + "/node", reference: "quay.io/calico/node:" + release,
		config: oci.ImageConfig{Cmd: []string{"start_runit"}, Env: []string{"SVDIR=/etc/service/enabled"}}},
	{path: release + "/cni", reference: "quay.io/calico/cni:" + release,
		config: oci.ImageConfig{Cmd: []string{"/opt/cni/bin/install"}, WorkingDir: "/opt/cni/bin"}},
	{path: release + "/typha", reference: "quay.io/calico/typha:" + release,
		config: oci.ImageConfig{Cmd: []string{"/usr/bin/calico-typha"}, User: "999"}},
	{path: release + "/kube-controllers", reference: "quay.io/calico/kube-controllers:" + release,
		config: oci.ImageConfig{Entrypoint: []string{"/usr/bin/wrapper", "/usr/bin/kube-controllers"}, User: "999"}},
	{path: release + "/apiserver", reference: "quay.io/calico/apiserver:" + release,
		config: oci.ImageConfig{Entrypoint: []string{"/code/apiserver"}, User: "10001:10001"}},
	{path: release + "/calico", reference: "quay.io/calico/calico:" + release,
		config: oci.ImageConfig{Entrypoint: []string{"/usr/bin/calico"}, User: "10001:10001"}},
	{path: release + "/third-party-cni-plugins", reference: "quay.io/calico/third-party-cni-plugins:" + release,
		config: oci.ImageConfig{Entrypoint: []string{"/usr/local/bin/install-cni-plugins"}}},
	{path: "tigera-operator", reference: OperatorImage, config: oci.ImageConfig{Entrypoint: []string{"operator"}}},
	{path: "coredns", reference: DNSImage, config: oci.ImageConfig{Entrypoint: []string{"/coredns"}}},
	{path: "cluster-proportional-autoscaler", reference: "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3"},
	{path: "cpvpa", reference: "registry.k8s.io/cpa/cpvpa:v0.8.10"},
	{path: "vpa-admission-controller", reference: VPAAdmissionImage, config: oci.ImageConfig{Entrypoint: []string{"/admission-controller"}}},
	{path: "vpa-updater", reference: VPAUpdaterImage, config: oci.ImageConfig{Entrypoint: []string{"/updater"}}},
	{path: "flannel", reference: "docker.io/flannel/flannel:v0.24.4"},
	{path: "flannel-chart/image", reference: FlannelImage + ":lab"},
	{path: "multus", reference: "ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0"},
	{path: "bird-exporter", reference: "ghcr.io/czerwonk/bird_exporter:v1.5.0", config: oci.ImageConfig{Entrypoint: []string{"/app/bird_exporter"}}},
}

// HasImage says whether the nodes have the image that a pod names so.
func HasImage(reference string) bool {
	return slices.ContainsFunc(findImages(), func(i image) bool { return i.reference == reference })
}

// findImages returns the images that this machine has, with whole paths.
func findImages() []image {
	found := []image{
		{reference: ControllerImage, path: os.Getenv(archiveVariable)},
		{reference: WorkloadImage, program: WorkloadProgram, config: oci.ImageConfig{Entrypoint: []string{WorkloadProgram}}},
		{reference: "docker.io/library/kube-proxy:lab", program: "kube-proxy", config: oci.ImageConfig{Entrypoint: []string{"kube-proxy"}}},
	}
	for _, row := range imageTable {
		pattern := filepath.Join(os.Getenv(binDirVariable), strings.Replace(row.path, release, "v*", 1))
		archives, _ := filepath.Glob(pattern + ".tar") // a malformed pattern finds nothing
		folders, _ := filepath.Glob(pattern)
		folders = slices.DeleteFunc(folders, func(folder string) bool { return slices.Contains(archives, folder+".tar") })
		for _, path := range slices.Concat(archives, folders) {
			reference := strings.Replace(row.reference, release, filepath.Base(filepath.Dir(path)), 1)
			found = append(found, image{reference: reference, path: path, config: row.config})
		}
	}
	return found
}

func (i image) isArchive() bool { return strings.HasSuffix(i.path, ".tar") }

// controllerArchive runs what `make image` runs, but without -trimpath, so that it shares Go's build cache.
func controllerArchive(cache string) (string, error) {
	if path := os.Getenv(archiveVariable); path != "" {
		return filepath.Abs(path)
	}
	err := goCommand("run", "./hack/release", "-version=lab", "-out="+cache, "-platforms=linux/"+runtime.GOARCH, "-trimpath=false", "image")
	return filepath.Join(cache, "calico-gitops_lab_image.tar"), err
}
