package cli_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/testchart"
)

const (
	customDir     = "overlays/a"
	customFile    = customDir + "/networkconfig.yaml"
	extraTemplate = "charts/net/templates/extra.yaml"
)

func chartRepository(custom string, more map[string]string) string {
	files := testchart.Files()
	files[customFile] = testchart.Config(custom, "")
	maps.Copy(files, more)
	return committedRepository(files)
}

func configMapWith(value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra},\n data: {value: '" + value + "'}}\n"
}

func expectRefusal(dir, message string) {
	GinkgoHelper()
	Expect(run(dir, "validate", customDir)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(message))))
}

var _ = Describe("another CNI", func() {
	It("takes its values from the chart, then files, then each extended file, at every depth", func() {
		dir := chartRepository("", map[string]string{
			extraTemplate: configMapWith("{{ toJson .Values.a }} {{ .Values.settings.mode }} {{ .Release.Name }} {{ .Capabilities.KubeVersion }}"),
			"values.yml":  "\uFEFFa:\r\n  file: 1\r\n  b: {x: file, gone: file}\r\n",
			"profile.yaml": "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {custom: " +
				"{valuesFiles: [values.yml], values: {a: {b: {x: profile, kept: profile}}}}}}",
			customFile: testchart.Config("namespace: net, values: {a: {b: {x: no}}, settings: {mode: null, other: x}}", "extends: [../../profile.yaml]"),
		})
		Expect(unwrapped(runOK(dir, "render", customDir).Stdout)).To(And(
			ContainSubstring(`{"b":{"gone":"file","kept":"profile","x":false},"file":1} net v1.34.0`),
			ContainSubstring("kind: Namespace metadata: name: net"), ContainSubstring("name: extra namespace: net")))
	})

	It("renders dependencies, crds/ and the overlay, and leaves out test hooks and ignored files", func() {
		dir := chartRepository("values: {unused: {enabled: false}}", map[string]string{
			"charts/net/Chart.yaml":                     "{apiVersion: v2, name: net, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0}, {name: unused, version: 1.0.0, condition: unused.enabled}]}",
			"charts/net/charts/sub/Chart.yaml":          "{apiVersion: v2, name: sub, version: 1.0.0}",
			"charts/net/charts/sub/templates/a.yaml":    configMapWith("from-{{ .Chart.Name }}"),
			"charts/net/charts/unused/Chart.yaml":       "{apiVersion: v2, name: unused, version: 1.0.0}",
			"charts/net/charts/unused/templates/a.yaml": "{{ fail \"rendered\" }}",
			"charts/net/crds/a.yaml":                    "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: nets.example.com}}",
			"charts/net/templates/test.yaml":            "{apiVersion: v1, kind: Pod, metadata: {name: smoke, annotations: {helm.sh/hook: test}}}",
			"charts/net/templates/old.bak":              "{{ fail \"rendered\" }}",
			"charts/net/templates/NOTES.txt":            "Enjoy: [",
			"charts/net/.helmignore":                    "*.bak\r\n",
			customDir + "/kustomization.yaml":           "images: [{name: example.com/net, newTag: patched}]",
		})
		rendered := runOK(dir, "render", customDir).Stdout
		Expect(rendered).To(And(ContainSubstring("from-sub"), ContainSubstring("nets.example.com"), ContainSubstring("net:patched"), Not(ContainSubstring("smoke"))))

		needPrograms("kustomize")
		runOK(dir, "render", customDir, "--as-kustomize", "--out", "plain")
		built, err := exec.Command("kustomize", "build", filepath.Join(dir, "plain")).Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(objectsIn(string(built))).To(Equal(objectsIn(rendered)))
	})

	It("renders plain manifests", func() {
		plain := runOK(chartRepository("", nil), "render", customDir).Stdout
		dir := committedRepository(map[string]string{
			customDir + "/cni.yaml": strings.ReplaceAll(strings.ReplaceAll(plain, "  namespace: kube-system\n", ""), "\n", "\r\n"),
			customFile:              "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {provider: Custom, custom: {manifests: [cni.yaml]}}}",
		})
		Expect(runOK(dir, "render", customDir).Stdout).To(Equal(plain))
		Expect(runOK(dir, "fleet").Stdout).To(ContainSubstring("another CNI, from manifests"))
		Expect(run(dir, "reach", customDir, "--from", "a/*", "--to", "b/*", "--port", "80/TCP")).To(HaveField("Stderr", ContainSubstring("does not run Calico")))
	})

	It("may ask for the time, and list keys, so long as the objects are the same every time", func() {
		dir := chartRepository("", map[string]string{extraTemplate: `{{ $_ := now }}` + configMapWith(`{{ keys (dict "d" 1 "c" 1 "a" 1 "e" 1 "b" 1) }}`)})
		Expect(runOK(dir, "render", customDir).Stdout).To(ContainSubstring("[a b c d e]"))
	})

	DescribeTable("refuses a template", func(template, message string) {
		expectRefusal(chartRepository("", map[string]string{extraTemplate: template}), message)
	},
		Entry("with a random value", configMapWith("{{ randAlphaNum 8 }}"), extraTemplate+":2: calls randAlphaNum, which gives a random value"),
		Entry("with a certificate", configMapWith(`{{ (genCA "a" 1).Cert }}`), extraTemplate+":2: calls genCA"),
		Entry("with the time", configMapWith("{{ now | unixEpoch }}"), extraTemplate+": calls now"),
		Entry("with lookup, even through tpl", configMapWith(`{{ tpl "{{ lookup \"v1\" \"Node\" \"\" \"\" }}" . }}`), "calls lookup"),
		Entry("that fails", "\n\n{{ fail \"set the range\" }}", extraTemplate+":3: set the range"),
		Entry("that gives no YAML", "a: [", extraTemplate+": gives no valid YAML"),
		Entry("that fills the memory", `{{ $a := "a" }}{{ range 50 }}{{ $a = print $a $a }}{{ end }}`, "charts/net: needs more than 384 MiB"),
		Entry("that overflows the stack", `{{ $a := dict }}{{ $_ := set $a "a" $a }}{{ print $a }}`, "charts/net: needs more than 384 MiB"),
		Entry("that never ends", `{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}`, "charts/net: takes more than 20s"),
		Entry("with a Secret", "{apiVersion: v1, kind: Secret, metadata: {name: key}}", "list Secret/key in spec.custom.omit"),
		Entry("with a hook for installs", "{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {helm.sh/hook: pre-install}}}", "is a hook (pre-install)"),
		Entry("with a second agent", strings.ReplaceAll(testchart.Files()["charts/net/templates/agent.yaml"], "{{ .Values.agent }}", "other"), "set it to one of net-agent"),
		Entry("with Calico's objects", "{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: a}}", "belongs to Calico"),
	)

	DescribeTable("refuses", func(name, content, message string) {
		expectRefusal(chartRepository("", map[string]string{name: content}), message)
	},
		Entry("values that break the schema", "charts/net/values.schema.json", `{"properties": {"cpu": {"type": "integer"}}}`, "the value cpu: got string, want integer"),
		Entry("a missing dependency", "charts/net/Chart.yaml", "{apiVersion: v2, name: net, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0}]}", `depends on "sub"`),
		Entry("a chart for another Kubernetes", "charts/net/Chart.yaml", "{apiVersion: v2, name: net, version: 1.0.0, kubeVersion: '>=1.99.0'}", "needs Kubernetes >=1.99.0"),
		Entry("a chart without an agent", "charts/net/templates/agent.yaml", "", "gives no DaemonSet"),
		Entry("a missing values file", customFile, testchart.Config("valuesFiles: [no.yaml]", ""), customFile+":6: spec.custom.valuesFiles[0]: overlays/a/no.yaml does not exist"),
		Entry("expectations", customFile, testchart.Config("", "traffic: {expect: [{name: a, from: a/*, to: b/*, verdict: Deny}]}"), "cannot be checked"),
	)

	It("refuses a values file that a failed export has left empty", func() {
		expectRefusal(chartRepository("valuesFiles: [v.yaml]", map[string]string{customDir + "/v.yaml": "\n"}), "v.yaml is empty")
	})

	It("lets a chart read nothing outside itself", func() {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(server.Close)
		dir := chartRepository("", map[string]string{"other.json": "{}"})
		for _, target := range []string{server.URL + "/schema.json", "file://" + filepath.Join(dir, "other.json")} {
			writeFiles(dir, map[string]string{"charts/net/values.schema.json": `{"$ref": "` + target + `"}`})
			expectRefusal(dir, "a schema may refer only to itself")
		}
		Expect(requests.Load()).To(BeZero())
		Expect(os.Symlink("../../other.json", filepath.Join(dir, "charts/net/link"))).To(Succeed())
		expectRefusal(dir, "holds link, which links to a file outside the chart")
	})

	const cilium = "container: cilium-agent, config: cilium-config, "
	ciliumWith := func(settings string) string {
		return cilium + "settings: {external-envoy-proxy: 'true', " + settings + "}"
	}
	flannelWith := func(network, backend string) string {
		return `container: kube-flannel, settings: {net-conf.json: '{"Network": "` + network + `", "Backend": {` + backend + `}}'}`
	}
	flannel := flannelWith("10.244.0.0/16", `"Type": "vxlan"`)

	DescribeTable("is planned", func(before, after, risk, says string) {
		dir := chartRepository("values: {"+before+"}", nil)
		writeFiles(dir, map[string]string{customFile: testchart.Config("values: {"+after+"}", "")})
		clusters, _ := planned(dir, "--base", "HEAD")
		Expect(clusters).To(ConsistOf(HaveSuffix(" " + risk)))
		Expect(unwrapped(run(dir, "plan", "--base", "HEAD").Stdout)).To(ContainSubstring(says))
		if risk == "disruptive" {
			runOK(dir, "plan", "--base", "HEAD", "--approve")
			runOK(dir, "plan", "--base", "HEAD")
		}
	},
		Entry("unknown: a setting", "", "settings: {debug: 'true'}", "disruptive", "Changes debug in ConfigMap/kube-system/net-config"),
		Entry("unknown: resources", "", "cpu: 200m", "disruptive", "resources of agent"),
		Entry("unknown: another agent", "", "agent: other", "forbidden", "Replaces the node agent"),
		Entry("from flannel to Cilium", flannel, ciliumWith(""), "forbidden", "Goes from flannel to cilium"),
		Entry("flannel: resources and a patch", flannel, flannel+", cpu: 200m, image: 'example.com/net:v1.18.2'", "rolling", "Restarts DaemonSet"),
		Entry("flannel: a minor version", flannel, flannel+", image: 'example.com/net:v1.19.0'", "disruptive", "image example.com/net:v1.19.0"),
		Entry("flannel: a restart under udp", flannelWith("10.0.0.0/8", `"Type": "udp"`), flannelWith("10.0.0.0/8", `"Type": "udp"`)+", cpu: 1", "disruptive", "Restarts"),
		Entry("flannel: the VNI", flannel, flannelWith("10.244.0.0/16", `"Type": "vxlan", "VNI": 2`), "disruptive", "Changes net-conf.json"),
		Entry("flannel: a port that no rollback would undo", flannel, flannelWith("10.244.0.0/16", `"Type": "vxlan", "Port": 4789`), "forbidden", "Set flannel.backendPort to 8472"),
		Entry("flannel: its usual port", flannel, flannelWith("10.244.0.0/16", `"Type": "vxlan", "Port": 8472`), "disruptive", "Changes net-conf.json"),
		Entry("flannel: the range", flannel, flannelWith("10.1.0.0/16", `"Type": "vxlan"`), "forbidden", "Edits flannel's range"),
		Entry("flannel: the backend", flannel, flannelWith("10.244.0.0/16", `"Type": "host-gw"`), "forbidden", "from vxlan to host-gw"),
		Entry("Cilium: logging, which restarts an agent that mounts no ConfigMap", ciliumWith(""), ciliumWith("debug: 'true'"), "rolling", "Restarts DaemonSet/kube-system/net-agent"),
		Entry("Cilium: logging, where the agent runs the proxy", cilium, cilium+"settings: {debug: 'true'}", "disruptive", "Changes debug"),
		Entry("Cilium: logging and routing", ciliumWith(""), ciliumWith("debug: 'true', routing-mode: native"), "disruptive", "routing-mode"),
		Entry("Cilium: IPAM", ciliumWith(""), ciliumWith("ipam: kubernetes"), "forbidden", "ipam.mode"),
		Entry("Cilium: another range", ciliumWith("cluster-pool-ipv4-cidr: 10.0.0.0/16"), ciliumWith("cluster-pool-ipv4-cidr: 10.0.0.0/16 10.1.0.0/16"), "disruptive", "cluster-pool-ipv4-cidr"),
		Entry("Cilium: an edited range", ciliumWith("cluster-pool-ipv4-cidr: 10.0.0.0/16"), ciliumWith("cluster-pool-ipv4-cidr: 10.0.0.0/8"), "forbidden", "strands its pods"),
		Entry("Cilium: two minor versions", ciliumWith(""), ciliumWith("")+", image: 'example.com/net:v1.20.0'", "forbidden", "one minor version at a time"),
	)

	service := func(metadata string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: dns, " + metadata + "}}"
	}

	DescribeTable("plans an edit of one file", func(name, content, risk, says string) {
		dir := chartRepository("valuesFiles: [../../values.yaml]", map[string]string{"values.yaml": "{cpu: 100m}", extraTemplate: service("")})
		writeFiles(dir, map[string]string{name: content})
		clusters, _ := planned(dir, "--base", "HEAD")
		Expect(clusters).To(ConsistOf("a changed " + risk))
		Expect(unwrapped(run(dir, "plan", "--base", "HEAD").Stdout)).To(ContainSubstring(says))
		runOK(dir, "plan", "--base", "HEAD", "--approve")
		runOK(dir, "plan", "--base", "HEAD")
	},
		Entry("values", "values.yaml", "{cpu: 200m}", "disruptive", "resources of agent"),
		Entry("the chart's version", "charts/net/Chart.yaml", "{apiVersion: v2, name: net, version: 1.0.1}", "safe", "labels or annotations"),
		Entry("a label", extraTemplate, service("labels: {service.kubernetes.io/service-proxy-name: other}"), "disruptive", "label service.kubernetes.io/service-proxy-name of Service"),
		Entry("an annotation", extraTemplate, service("annotations: {service.cilium.io/global: 'true'}"), "disruptive", "annotation service.cilium.io/global of Service"),
		Entry("a bare Namespace", "charts/net/templates/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", "safe", "Namespace/shop"),
		Entry("a Namespace with labels", "charts/net/templates/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a: b}}}", "disruptive", "Namespace/shop"),
	)

	It("gets none of Calico's settings or CRDs from init", func() {
		dir := chartRepository("", nil)
		args := []string{"init", "--offline", "--cluster", "b", "--extends", customFile}
		Expect(run(dir, append(args, "--pod-cidr", "10.1.0.0/16")...)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("provider is custom"))))
		Expect(runOK(dir, args...).Stderr).To(BeEmpty())
		Expect(filesBelow(dir)).To(HaveKeyWithValue("overlays/b/networkconfig.yaml", Not(MatchRegexp("version:|crds:|ipPools:"))))
		Expect(runOK(dir, "validate", "overlays/b").Stderr).To(BeEmpty())
	})

	It("is planned without a word of Calico", func() {
		dir := chartRepository("", nil)
		writeFiles(dir, map[string]string{"overlays/new/networkconfig.yaml": testchart.Config("", "")})
		Expect(runOK(dir, "plan", "--base", "HEAD").Stdout).To(And(ContainSubstring("restarts the CNI's pods"), Not(ContainSubstring("Calico"))))
		writeFiles(dir, map[string]string{customFile: testchart.Config("values: {cpu: 200m}", "")})
		Expect(run(dir, "plan", "--base", "HEAD", "-o", "markdown").Stdout).To(And(
			ContainSubstring("## Network plan"), ContainSubstring("canary nodes get the new net"), Not(MatchRegexp("Calico|calico-node"))))
	})

	It("plans an edit of a plain manifest", func() {
		plain := runOK(chartRepository("", nil), "render", customDir).Stdout
		dir := committedRepository(map[string]string{
			"cni.yaml": plain,
			customFile: "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {provider: custom, custom: {manifests: [../../cni.yaml]}}}",
		})
		writeFiles(dir, map[string]string{"cni.yaml": strings.ReplaceAll(plain, "tunnel", "native")})
		expectPlan(dir, 2, []string{"a changed disruptive"}, "--base", "HEAD")
	})

	It("holds every policy, since none is analysed, and forbids a move to Calico", func() {
		dir := chartRepository("", nil)
		writeFiles(dir, map[string]string{
			customDir + "/kustomization.yaml": "resources: [policy.yaml]",
			customDir + "/policy.yaml":        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a, namespace: shop}, spec: {podSelector: {}}}",
		})
		expectPlan(dir, 2, []string{"a changed disruptive"}, "--base", "HEAD")
		writeFiles(dir, map[string]string{customFile: "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.32.1, ipPools: [{name: a, cidr: 10.244.0.0/16}]}}"})
		expectPlan(dir, 2, []string{"a changed forbidden"}, "--base", "HEAD")
	})
})
