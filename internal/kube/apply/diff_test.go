package apply

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestApply(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Apply")
}

var (
	poolID  = manifest.PoolID("pods")
	felixID = manifest.ID{Group: manifest.CalicoGroup, Kind: "FelixConfiguration", Name: "default"}
	agentID = manifest.ID{Group: "apps", Kind: "DaemonSet", Namespace: "kube-system", Name: "calico-node"}
)

// parse reads the inside of a flow map.
func parse(fields string) *unstructured.Unstructured {
	GinkgoHelper()
	u := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("{"+fields+"}"), &u.Object)).To(Succeed())
	return u
}

// lines spells each field as path|want|found.
func lines(fields []v1alpha1.DriftField) []string {
	var all []string
	for _, f := range fields {
		all = append(all, f.Path+"|"+f.Want+"|"+f.Found)
	}
	return all
}

var _ = DescribeTable("A diff",
	func(id manifest.ID, want, live string, fields ...string) {
		Expect(lines(diff(id, parse(want), parse(live), parse(want)))).To(HaveExactElements(fields))
	},
	Entry("names a changed field", poolID, "spec: {natOutgoing: true}", "spec: {natOutgoing: false}", "spec.natOutgoing|true|false"),
	Entry("names the fields of a removed map", agentID, "spec: {selector: {a: b, c: d}}", "spec: {}", "spec.selector.a|b|", "spec.selector.c|d|"),
	Entry("tells an empty string from none", agentID, "spec: {a: ''}", "spec: {}", `spec.a|""|`),
	Entry("finds a list's items by name", agentID, "env: [{name: A, value: a}, {name: B, value: b}]", "env: [{name: B, value: x}, {name: A, value: a}]", "env[name=B].value|b|x"),
	Entry("gives a removed item whole", agentID, "env: [{name: A}, {name: B}]", "env: [{name: A}]", `env[name=B]|{"name":"B"}|`),
	Entry("sees a change of order alone", agentID, "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", `env|[{"name":"A"},{"name":"B"}]|[{"name":"B"},{"name":"A"}]`),
	Entry("leaves out what the API server maintains", agentID, "metadata: {generation: 2}",
		"metadata: {generation: 1, annotations: {deprecated.daemonset.template.generation: '1'}}, status: {numberReady: 1}"),

	Entry("lets Calico drop a pool's empty values", poolID, "spec: {disabled: false, namespaceSelector: ''}", "spec: {}"),
	Entry("does not let it drop Felix's, whose default may be true", felixID, "spec: {ipv6Support: false}", "spec: {}", "spec.ipv6Support|false|"),
	Entry("lets Calico respell a duration", felixID, "spec: {reportingInterval: 90s}", "spec: {reportingInterval: 1m30s}"),
	Entry("lets nobody else do so", agentID, "spec: {a: 90s}", "spec: {a: 1m30s}", "spec.a|90s|1m30s"),
	Entry("lets Calico strip a label", poolID, "metadata: {labels: {a: b}, annotations: {projectcalico.org/metadata: x}}", "metadata: {annotations: {projectcalico.org/metadata: x}}"),
	Entry("sees anyone else do so", poolID, "metadata: {labels: {a: b}}", "metadata: {}", "metadata.labels.a|b|"),

	Entry("hides a value by its field's name", agentID, "env: [{name: API_TOKEN, value: a}]", "env: [{name: API_TOKEN, value: b}]", "env[name=API_TOKEN].value|(hidden)|(hidden)"),
	Entry("hides a URL with a user", agentID, "proxy: 'http://proxy'", "proxy: 'http://me:pw@proxy'", "proxy|http://proxy|(hidden)"),
	Entry("shows a switch whatever its name", agentID, "mountToken: true", "mountToken: false", "mountToken|true|false"),
	Entry("escapes control characters", agentID, "a: b", `a: "\e[2J"`, `a|b|\x1b[2J`),
)
