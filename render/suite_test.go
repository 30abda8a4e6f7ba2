package render_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/render"
)

func TestRender(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Render")
}

// files is a repository, whose cluster is the directory prod.
type files map[string]string

const header = "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\n"

// cluster returns a repository with these settings, the entries of a flow map,
// on top of v3.31.7 and one pool, named pods.
func cluster(settings string) files {
	return files{
		"profile.yaml":            header + "spec: {version: v3.31.7, ipPools: [{name: pods, cidr: 10.244.0.0/16}]}\n",
		"prod/networkconfig.yaml": header + "spec: {extends: [../profile.yaml], " + settings + "}\n",
	}
}

func (f files) with(more files) files {
	merged := maps.Clone(f)
	maps.Copy(merged, more)
	return merged
}

func (f files) kustomized(kustomization string) files {
	return f.with(files{"prod/kustomization.yaml": kustomization})
}

func (f files) tree() repo.Tree {
	fs := fstest.MapFS{}
	for name, content := range f {
		fs[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return repo.FS(fs)
}

// rendered is a render with look-ups that fail the test.
type rendered struct{ *manifest.Render }

func (f files) render() rendered {
	GinkgoHelper()
	r, err := render.Cluster(f.tree(), "prod")
	Expect(err).NotTo(HaveOccurred())
	return rendered{r}
}

// refusal returns the text of the error that rendering must give.
func (f files) refusal() string {
	GinkgoHelper()
	r, err := render.Cluster(f.tree(), "prod")
	Expect(err).To(HaveOccurred())
	Expect(r).To(BeNil())
	return err.Error()
}

func (r rendered) names() []string {
	names := make([]string, len(r.Objects))
	for i, object := range r.Objects {
		names[i] = object.ID.Kind + "/" + object.ID.Name
	}
	return names
}

// object finds Kind/name.
func (r rendered) object(name string) manifest.Object {
	GinkgoHelper()
	Expect(r.names()).To(ContainElement(name))
	return r.Objects[slices.Index(r.names(), name)]
}

// field returns the JSON at a dotted path of an object, or null.
func (r rendered) field(name, path string) string {
	GinkgoHelper()
	value, _, err := unstructured.NestedFieldNoCopy(r.object(name).Unstructured().Object, strings.Split(path, ".")...)
	Expect(err).NotTo(HaveOccurred())
	data, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func (r rendered) pod(name string) corev1.PodSpec {
	GinkgoHelper()
	return manifesttest.Template(r.object(name)).Spec
}

func (r rendered) container(workload, name string) corev1.Container {
	GinkgoHelper()
	var found corev1.Container
	Expect(manifesttest.Containers(r.pod(workload))).To(ContainElement(HaveField("Name", name), &found))
	return found
}

func (r rendered) env(workload, container string) map[string]string {
	GinkgoHelper()
	return manifesttest.Env(r.Objects, r.object(workload), container)
}

func (r rendered) node() corev1.Container     { return r.container(node, "calico-node") }
func (r rendered) nodeEnv() map[string]string { return r.env(node, "calico-node") }

func (r rendered) workloads() manifest.Set {
	return r.Objects.Filter(func(o manifest.Object) bool { return o.ID.IsWorkload() })
}

// restarted lists the workloads whose pod template differs in after.
func (r rendered) restarted(after rendered) []string {
	var names []string
	for _, workload := range r.workloads() {
		name := workload.ID.Kind + "/" + workload.ID.Name
		if after.Objects.Has(workload.ID) && r.field(name, "spec.template") != after.field(name, "spec.template") {
			names = append(names, name)
		}
	}
	return names
}

// calicoPlugin returns the first plugin of the CNI configuration, as install-cni would write it.
func (r rendered) calicoPlugin() map[string]any {
	GinkgoHelper()
	return r.cniPlugins()[0]
}

func (r rendered) cniPlugins() []map[string]any {
	GinkgoHelper()
	agent, _ := r.Objects.NodeAgent()
	env := manifesttest.Env(r.Objects, agent, "install-cni")
	var config struct{ Plugins []map[string]any }
	Expect(json.Unmarshal([]byte(strings.ReplaceAll(env["CNI_NETWORK_CONFIG"], "__CNI_MTU__", env["CNI_MTU"])), &config)).To(Succeed())
	return config.Plugins
}

const (
	node            = "DaemonSet/calico-node"
	typha           = "Deployment/calico-typha"
	kubeControllers = "Deployment/calico-kube-controllers"
	felix           = "FelixConfiguration/default"
	pool            = "IPPool/pods"

	etcd      = `datastore: {type: etcd, endpoints: ["https://10.0.0.1:2379", "https://10.0.0.2:2379"], secretName: etcd-client}`
	dualStack = `ipPools: [{name: pods-v6, cidr: "fd00:10::/48"}]`
)

// jsonPatch is a kustomization with one JSON patch of Kind/name.
func jsonPatch(target, ops string) string {
	kind, name, _ := strings.Cut(target, "/")
	return fmt.Sprintf("patches:\n  - target: {kind: %s, name: %s}\n    patch: |\n      [%s]\n", kind, name, ops)
}

// mergePatch is a kustomization that merges a flow map into a workload's pod spec.
func mergePatch(target, pod string) string {
	kind, name, _ := strings.Cut(target, "/")
	return fmt.Sprintf(`patches:
  - patch: |
      apiVersion: apps/v1
      kind: %s
      metadata: {name: %s, namespace: kube-system}
      spec: {template: {spec: %s}}
`, kind, name, pod)
}

func deletion(apiVersion, target, namespace string) string {
	kind, name, _ := strings.Cut(target, "/")
	return fmt.Sprintf("patches:\n  - patch: '{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: \"%s\"}, $patch: delete}'\n", apiVersion, kind, name, namespace)
}
