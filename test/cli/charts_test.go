package cli_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/testchart"
)

// objectsIn returns the JSON of each document, by its kind and name.
func objectsIn(documents string) map[string]string {
	GinkgoHelper()
	objects := map[string]string{}
	for _, document := range regexp.MustCompile(`(?m)^---$`).Split(documents, -1) {
		data, err := yaml.YAMLToJSON([]byte(document))
		Expect(err).NotTo(HaveOccurred())
		if object, err := manifest.FromJSON(data); err == nil {
			objects[object.ID.Kind+"/"+object.ID.Name] = string(object.JSON)
		}
	}
	return objects
}

// withoutOurs leaves out our annotations, and fields that are null or then empty.
func withoutOurs(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			field = withoutOurs(field)
			if fields, isMap := field.(map[string]any); field == nil || isMap && len(fields) == 0 || strings.HasPrefix(key, "calico-gitops.io/") {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			withoutOurs(item)
		}
	}
	return value
}

func comparableObject(text string) map[string]any {
	var object map[string]any
	Expect(json.Unmarshal([]byte(text), &object)).To(Succeed())
	// Helm adds the namespace only as it applies. A Job's time to live is left out on purpose.
	delete(object["metadata"].(map[string]any), "namespace")
	if object["kind"] == "Job" {
		delete(object["spec"].(map[string]any), "ttlSecondsAfterFinished")
	}
	delete(object, "status")
	return withoutOurs(object).(map[string]any)
}

var _ = DescribeTable("a real chart gives the objects of helm template", func(pattern, values string, omit ...string) {
	needPrograms("helm")
	found, _ := filepath.Glob(filepath.Join(os.Getenv("CNI_CHARTS_DIR"), pattern))
	if os.Getenv("CNI_CHARTS_DIR") == "" || len(found) == 0 {
		Skip("CNI_CHARTS_DIR holds no " + pattern)
	}
	dir := committedRepository(map[string]string{
		"values.yaml": values, "charts/.keep": "",
		customFile: testchart.Config("releaseName: net, valuesFiles: [../../values.yaml], omit: ["+strings.Join(omit, ", ")+"]", ""),
	})
	Expect(exec.Command("cp", "-R", found[0], filepath.Join(dir, "charts/net")).Run()).To(Succeed())
	theirs, err := exec.Command("helm", "template", "net", found[0], "--namespace=kube-system", "--kube-version=1.34.0", "--include-crds",
		"--values", filepath.Join(dir, "values.yaml")).Output()
	Expect(err).NotTo(HaveOccurred())
	wanted, ours := objectsIn(string(theirs)), objectsIn(runOK(dir, "render", customDir).Stdout)
	Expect(ours).To(HaveLen(len(wanted) - len(omit)))
	for name, object := range wanted {
		if !slices.Contains(omit, name) {
			Expect(comparableObject(ours[name])).To(Equal(comparableObject(object)), name)
		}
	}
	AddReportEntry("objects", len(ours))
},
	Entry("Cilium", "cilium-*.tgz", "hubble: {relay: {enabled: true}, tls: {auto: {method: cronJob}}}"),
	Entry("flannel", "kube-flannel", "flannel: {mtu: 1400}"),
	Entry("Antrea", "antrea", "{}", "Secret/antrea-agent-service-account-token", "Secret/antctl-service-account-token"),
)

func chartArchive() []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	for name, content := range testchart.Files() {
		Expect(files.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "charts/"), Mode: 0o644, Size: int64(len(content))})).To(Succeed())
		Expect(files.Write([]byte(content))).To(Equal(len(content)))
	}
	Expect(files.Close()).To(Succeed())
	Expect(compressed.Close()).To(Succeed())
	return archive.Bytes()
}

// serveChart is both a chart repository and a registry. Version 2.0.0 has been tampered with.
func serveChart() string {
	archive := chartArchive()
	sum := digest.FromBytes(archive)
	layers := fmt.Sprintf(`{"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": %q, "size": %d}]}`, sum, len(archive))
	files := map[string]string{
		"/charts/index.yaml": "entries: {net: [{version: 2.0.0, digest: abcd, urls: [net.tgz]}, {version: 1.0.0, digest: " + sum.Encoded() + ", urls: [net.tgz]}]}",
		"/charts/net.tgz":    string(archive), "/v2/net/manifests/1.0.0": layers, "/v2/net/blobs/" + sum.String(): string(archive),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, content)
	}))
	DeferCleanup(server.Close)
	return server.URL
}

var _ = Describe("vendor-chart", func() {
	It("fetches from a chart repository and from a registry, and checks the digest", func() {
		url, dir := serveChart(), GinkgoT().TempDir()
		runOK(dir, "vendor-chart", "net", "--repo", url+"/charts", "--version", "1.0.0")
		Expect(runWithEnv(dir, []string{"DOCKER_CONFIG=" + dir}, "vendor-chart", strings.Replace(url, "http", "oci", 1)+"/net", "--plain-http", "--version", "1.0.0", "--dir", "oci")).
			To(HaveField("Stderr", BeEmpty()))
		Expect(run(dir, "vendor-chart", "net", "--repo", url+"/charts", "--version", "2.0.0").Stderr).To(ContainSubstring("its digest is not"))
		Expect(run(dir, "vendor-chart", "net", "--repo", url+"/charts", "--version", "3.0.0").Stderr).To(ContainSubstring("no such version, but 2.0.0"))
		files := filesBelow(dir)
		Expect(files).To(And(HaveLen(2), HaveKeyWithValue("oci/net-1.0.0.tgz", files["charts/net-1.0.0.tgz"])))
	})

	It("completes what import kubespray writes for custom_cni", func() {
		url := serveChart()
		dir := committedRepository(map[string]string{
			"inventory/hosts.ini": "[kube_control_plane]\nnode1\n",
			"inventory/group_vars/all.yml": "kube_network_plugin: custom_cni\nkube_version: 1.34.3\ncustom_cni_chart_release_name: cni\n" +
				"custom_cni_chart_repository_url: " + url + "/charts\ncustom_cni_chart_ref: mine/net\ncustom_cni_chart_version: 1.0.0\n" +
				"custom_cni_chart_values: {unused: no, settings: {range: '{{ kube_pods_subnet }}'}}\n",
		})
		_, command, _ := strings.Cut(runOK(dir, "import", "kubespray", "inventory", "--out", customDir).Stderr, "run calico-gitops ")
		command, _, _ = strings.Cut(command, "\n")
		runOK(filepath.Join(dir, customDir), strings.Fields(command)...)
		Expect(runOK(dir, "render", customDir).Stdout).To(ContainSubstring("range: 10.233.64.0/18"))
		Expect(runOK(dir, "explain", customDir, "custom.values.unused").Stdout).To(ContainSubstring("false"))
	})
})
