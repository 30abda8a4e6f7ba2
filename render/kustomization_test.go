package render_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

const networkSet = "apiVersion: crd.projectcalico.org/v1\nkind: GlobalNetworkSet\nmetadata: {name: office}\nspec: {nets: [192.0.2.0/24]}\n"

func withResource(object string) files {
	return cluster("cluster: {serviceCIDRs: [10.96.0.0/12]}").kustomized("resources: [own.yaml]").with(files{"prod/own.yaml": object})
}

func ownPool(spec string) string {
	return "apiVersion: crd.projectcalico.org/v1\nkind: IPPool\nmetadata: {name: extra}\nspec: " + spec
}

// ownBase returns a copy of the embedded base, as the directory base.
func ownBase() files {
	copied := files{}
	Expect(fs.WalkDir(base.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = base.FS.ReadFile(name)
			copied["base/"+name] = string(data)
		}
		return err
	})).To(Succeed())
	return copied
}

var _ = Describe("a cluster's kustomization", func() {
	It("acts as a component whatever its kind, after the shared components", func() {
		r := cluster("components: [../shared]").with(files{
			"shared/kustomization.yaml": "kind: Component\nresources: [set.yaml]\n" + mergePatch(node, "{priorityClassName: shared, dnsPolicy: Default}"),
			"shared/set.yaml":           networkSet,
		}).kustomized("kind: Kustomization\n" + mergePatch(node, "{priorityClassName: own}")).render()
		Expect(r.pod(node)).To(And(HaveField("PriorityClassName", "own"), HaveField("DNSPolicy", BeEquivalentTo("Default"))))
		Expect(r.Objects.Filter(func(o manifest.Object) bool { return o.Own })).To(ConsistOf(HaveField("ID.Name", "office")))
	})

	It("never reaches the CRDs", func() {
		r := cluster("").kustomized("labels: [{pairs: {team: network}}]").render()
		for _, object := range r.Objects {
			_, labelled := object.Unstructured().GetLabels()["team"]
			Expect(labelled).NotTo(Equal(object.ID.Is(manifest.CRD)), object.ID.String())
		}
		Expect(cluster("").render().restarted(r)).To(BeEmpty())
	})

	It("restarts a workload for the keys that it reads, after they are patched", func() {
		plain := cluster("").render()
		read := cluster("").kustomized(jsonPatch("ConfigMap/calico-config", `{op: replace, path: /data/veth_mtu, value: "1400"}`)).render()
		unread := cluster("").kustomized(jsonPatch("ConfigMap/calico-config", `{op: add, path: /data/note, value: hello}`)).render()
		Expect(plain.restarted(read)).To(ConsistOf(node))
		Expect(read.Objects.Equal(cluster("mtu: 1400").render().Objects)).To(BeTrue())
		Expect(plain.restarted(unread)).To(BeEmpty())
	})

	It("reads the same however an editor saved it", func() {
		clean := files{"prod/kustomization.yaml": "resources: [my set.yml]\nlabels: [{pairs: {tier: '1'}}]\n" + mergePatch(node, "{dnsPolicy: Default}"), "prod/my set.yml": networkSet}
		saved := files{}
		for name, content := range clean {
			saved[strings.Replace(name, ".yaml", ".yml", 1)] = "\ufeff---\r\n" + strings.NewReplacer("\n", "\r\n", "'1'", "1").Replace(content)
		}
		Expect(cluster("").with(saved).render().Objects).To(Equal(cluster("").with(clean).render().Objects))
	})

	It("may be empty", func() {
		Expect(cluster("").kustomized("# Nothing yet.\n").render().Objects).To(Equal(cluster("").render().Objects))
	})

	It("warns of a file of objects that has lost its content, but not of one with a comment", func() {
		for _, content := range []string{"", "\ufeff\r\n"} {
			Expect(withResource(content).render().Warnings).To(ConsistOf(MatchError(HavePrefix("prod/own.yaml: is empty"))))
		}
		Expect(withResource("# Nothing yet.\n").render().Warnings).To(BeEmpty())
	})

	It("blames a mistake on the object's file, and on a labels entry only for a label", func() {
		labelled := func(value, object string) files {
			return withResource(object).kustomized("resources: [own.yaml]\nlabels: [{pairs: {team: " + value + "}}]")
		}
		Expect(labelled("network", strings.Replace(networkSet, "office", "Office", 1)).refusal()).To(HavePrefix("prod/own.yaml:1: "))
		Expect(labelled("network", strings.Replace(networkSet, "spec:", "sepc:", 1)).refusal()).To(HavePrefix("prod/own.yaml:1: "))
		Expect(strings.Split(labelled("not valid", networkSet).refusal(), "\n")).To(HaveEach(HavePrefix("prod/kustomization.yaml:2: ")))
	})

	It("only warns of a shared patch that matches nothing", func() {
		for _, patch := range []string{mergePatch(typha, "{dnsPolicy: Default}"), jsonPatch(typha, "{op: remove, path: /spec/strategy}"), "\nreplicas: [{name: calico-typha, count: 2}]"} {
			shared := files{"shared/kustomization.yaml": patch}
			for _, repository := range []files{
				cluster("typha: {enabled: false}, components: [../shared]"),
				cluster("typha: {enabled: false}").kustomized("components: [../shared]"),
			} {
				Expect(repository.with(shared).render().Warnings).To(ConsistOf(MatchError(MatchRegexp(`^shared/kustomization.yaml:2: .*matches nothing`))))
			}
		}
	})

	It("gives objects the scope of their kind, and drops what a cluster wrote into them", func() {
		r := cluster("").kustomized("resources: [team]").with(files{
			"prod/team/kustomization.yaml": "namespace: shop\nresources: [objects.yaml]",
			"prod/team/objects.yaml":       networkSet + "---\n{apiVersion: v1, kind: Service, metadata: {name: web, uid: a, resourceVersion: '7'}, status: {}}",
		}).render()
		Expect(r.object("GlobalNetworkSet/office").ID.Namespace).To(BeEmpty())
		Expect(r.object("Service/web").JSON).To(MatchJSON(`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "namespace": "shop"}}`))
	})

	It("gets every field of a raw pool declared, with Calico's defaults", func() {
		r := withResource(ownPool("{cidr: 10.1.0.0/16, vxlanMode: Always}")).render()
		Expect(r.field("IPPool/extra", "spec")).To(MatchJSON(strings.NewReplacer("10.244", "10.1", `"natOutgoing":true`, `"natOutgoing":false`).Replace(r.field(pool, "spec"))))
		removed := cluster("").kustomized(jsonPatch(pool, "{op: remove, path: /spec/ipipMode}")).render()
		Expect(removed.field(pool, "spec.ipipMode")).To(Equal(`"Never"`))
	})

	It("reports its problems together with those of the settings", func() {
		Expect(strings.Split(cluster("mtuu: 1").kustomized("namePrefix: a-\nresources: [gone.yaml]").refusal(), "\n")).To(HaveExactElements(
			HavePrefix("prod/kustomization.yaml:1: namePrefix"), HavePrefix("prod/kustomization.yaml:2: resources[0]"), HavePrefix("prod/networkconfig.yaml:3: spec.mtuu")))
	})

	It("fetches nothing, wherever an address stands", func() {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(server.Close)
		for _, field := range []string{
			"resources: [URL]", "bases: [URL]", "components: [URL]", "patches: [{path: URL}]", "patchesStrategicMerge: [URL]",
			"patchesJson6902: [{path: URL, target: {name: a}}]", "replacements: [{path: URL}]", "resources: [git::URL]",
			"configMapGenerator: [{name: a, files: [URL]}]", "configMapGenerator: [{name: a, files: [key=URL]}]",
			"configMapGenerator: [{name: a, envs: [URL]}]", "configMapGenerator: [{name: a, env: URL}]",
			"crds: [URL]", "configurations: [URL]", "transformers: [URL]", "generators: [URL]", "validators: [URL]", "openapi: {path: URL}",
		} {
			kustomization := strings.ReplaceAll(field, "URL", server.URL+"/a.yaml")
			Expect(cluster("").kustomized(kustomization).refusal()).To(MatchRegexp("is remote|is not supported"), field)
			nested := cluster("").kustomized("resources: [inner]").with(files{"prod/inner/kustomization.yaml": kustomization})
			Expect(nested.refusal()).To(HavePrefix("prod/inner/kustomization.yaml:1: "), field)
		}
		Expect(requests.Load()).To(BeZero())
	})

	It("refuses a Secret without repeating its value", func() {
		refusal := withResource("{apiVersion: v1, kind: Secret, metadata: {name: bgp, namespace: kube-system}, stringData: {key: hunter2}}").refusal()
		Expect(refusal).To(And(HavePrefix("prod/own.yaml:1: Secret/kube-system/bgp is a Secret; create"), Not(ContainSubstring("hunter2"))))
	})

	DescribeTable("is refused, on its line and with the way out",
		func(kustomization string, want ...string) {
			refusal := cluster("").kustomized(kustomization).refusal()
			Expect(refusal).To(MatchRegexp(`^prod/kustomization.yaml:\d+: [^\n]*$`))
			for _, text := range want {
				Expect(refusal).To(ContainSubstring(text))
			}
		},
		Entry("a namespace", "namespace: calico", "namespace: would move", "metadata.namespace"),
		Entry("a name prefix", "namePrefix: a-", "keep their names"),
		Entry("a name suffix", "nameSuffix: -a", "keep their names"),
		Entry("commonLabels", "commonLabels: {a: b}", "immutable", "use labels"),
		Entry("labels in selectors", "labels: [{pairs: {a: b}, includeSelectors: true}]", "immutable"),
		Entry("a Secret generator", "secretGenerator: [{name: a}]", "outside Git"),
		Entry("a Helm chart", "helmCharts: [{name: a}]", "helm template"),
		Entry("a misspelt field", "resource: []", "unknown field; did you mean resources?"),
		Entry("a misspelt field of a patch", "patches: [{pth: a.yaml}]", `patches[0]: has an unknown field "pth"`),
		Entry("a list that is none", "resources: a.yaml", "is not a list"),
		Entry("a path out of the repository", "resources: [../../a.yaml]", "leaves the repository"),
		Entry("a base that is not there", "resources: [../base]", "spec.base"),
		Entry("a cycle", "components: [.]", "includes itself: prod -> prod"),
		Entry("an alias that holds itself", "patches: [{patch: '&a [*a]', target: {name: a}}]", "line 1 of the patch", "alias"),
		Entry("an image name that is no pattern", "images: [{name: 'a(', newTag: b}]", "not the name of an image"),
		Entry("an image that nothing runs", "images: [{name: calico/node, newTag: b}]", `the image "calico/node" matches nothing`),
		Entry("a target that matches nothing", jsonPatch("DaemonSet/calico-nod", "{op: remove, path: /spec}"), "{kind: DaemonSet, name: calico-nod} matches nothing"),
		Entry("a merge patch without the namespace", "patches: [{patch: '{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node}}'}]",
			"matches nothing", "DaemonSet/kube-system/calico-node (apps/v1)"),
		Entry("an empty patch", "patches: [{patch: '# To do.'}]", "an empty patch matches nothing"),
		Entry("a patch of a CRD", jsonPatch("CustomResourceDefinition/ippools.*", "{op: remove, path: /spec}"), "spec.crds"),
		Entry("a JSON patch without a target", "patches: [{patch: '[{op: remove, path: /spec}]'}]", "give it a target"),
		Entry("a patch that fails", jsonPatch(node, "{op: remove, path: /spec/nothing}"), "patches[0]: cannot be applied to DaemonSet/kube-system/calico-node"),
		Entry("a patch that doubles its object over and over", jsonPatch(node, "{op: add, path: /a, value: [1]}"+strings.Repeat(", {op: copy, from: /a, path: /a/-}", 40)), "cannot be applied"),
		Entry("a renamed workload", jsonPatch(node, "{op: replace, path: /metadata/name, value: cni}"), "keep their names"),
		Entry("a changed selector", jsonPatch(node, "{op: add, path: /spec/selector/matchLabels/a, value: b}"), "immutable"),
		Entry("pods that are no longer selected", "labels: [{pairs: {k8s-app: calico-node}, fields: [{kind: Deployment, path: spec/template/metadata/labels}]}]\n"+
			"patches:\n  - {target: {kind: Deployment, name: 'calico-(kube|.*-auto).*|.*autoscaler'}, patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, $patch: delete}'}", "does not select its own pods"),
		Entry("a misspelt field of a pod", mergePatch(node, "{tolerattions: []}"), `DaemonSet/kube-system/calico-node: unknown field "spec.template.spec.tolerattions"`),
		Entry("a number for a text", mergePatch(node, "{containers: [{name: calico-node, env: [{name: A, value: 1}]}]}"), "env.value needs text (quote it), not this number"),
		Entry("a misspelt container", mergePatch(node, "{containers: [{name: calico-nod, args: [a]}]}"), `"calico-nod" has no image`),
		Entry("a value beside valueFrom", mergePatch(node, "{containers: [{name: calico-node, env: [{name: FELIX_VXLANMTU, value: '1'}]}]}"), "both value and valueFrom"),
		Entry("a pool variable", mergePatch(node, "{containers: [{name: calico-node, env: [{name: CALICO_IPV4POOL_CIDR, value: 10.1.0.0/16}]}]}"), "calico-node exits"),
		Entry("a limit below the request", mergePatch(node, "{containers: [{name: calico-node, resources: {limits: {cpu: 1m}}}]}"), "above its limit"),
		Entry("a request that an autoscaler writes", mergePatch(node, "{containers: [{name: calico-node, resources: {requests: {memory: 1Gi}}}]}"), "spec.autoScaling.resources"),
		Entry("replicas that an autoscaler writes", "replicas: [{name: calico-typha, count: 3}]", "spec.typha.replicas"),
		Entry("a deleted key", jsonPatch("ConfigMap/calico-config", "{op: remove, path: /data/veth_mtu}"), `reads the key "veth_mtu"`),
		Entry("a pool mode that only variables have", jsonPatch(pool, "{op: replace, path: /spec/ipipMode, value: 'Off'}"), `IPPool/pods: spec.ipipMode: "Off" is not allowed`),
		Entry("a pool with host bits", jsonPatch(pool, "{op: replace, path: /spec/cidr, value: 10.244.0.1/16}"), "did you mean 10.244.0.0/16"),
		Entry("a pool that the backend cannot route", jsonPatch(pool, "{op: replace, path: /spec/vxlanMode, value: Never}"), "IPPool/pods", "backend"),
		Entry("a misspelt pool field", jsonPatch(pool, "{op: add, path: /spec/natOutgoin, value: true}"), `unknown field "natOutgoin"`),
		Entry("a misspelt Felix field", jsonPatch(felix, "{op: add, path: /spec/bpfEnable, value: true}"), "did you mean bpfEnabled?"),
		Entry("a Felix field of the wrong type", jsonPatch(felix, "{op: add, path: /spec/bpfEnabled, value: 'yes'}"), `spec.bpfEnabled cannot be "yes"`),
		Entry("a deleted calico-node", deletion("apps/v1", node, "kube-system"), "the render has no calico-node"),
		Entry("everything deleted", "patches: [{target: {name: '.*'}, patch: '{apiVersion: v1, kind: A, metadata: {name: a}, $patch: delete}'}]", "the render has no calico-node"),
		Entry("a deleted ConfigMap", deletion("v1", "ConfigMap/calico-config", "kube-system"), "no longer rendered"),
		Entry("a deleted account", deletion("v1", "ServiceAccount/calico-kube-controllers", "kube-system"), "no longer rendered"),
		Entry("a deleted typha that calico-node still asks for", deletion("v1", "Service/calico-typha", "kube-system"), "spec.typha.enabled"),
		Entry("the only pool deleted", deletion("crd.projectcalico.org/v1", pool, ""), "deletes every IPPool"),
	)

	DescribeTable("may not add",
		func(object string, want ...string) {
			refusal := withResource(object).refusal()
			Expect(refusal).To(MatchRegexp(`^prod/own.yaml:\d+: [^\n]*$`))
			for _, text := range want {
				Expect(refusal).To(ContainSubstring(text))
			}
		},
		Entry("IPAM state", "{apiVersion: crd.projectcalico.org/v1, kind: IPAMBlock, metadata: {name: a}}", "Calico's own state"),
		Entry("ClusterInformation", "{apiVersion: crd.projectcalico.org/v1, kind: ClusterInformation, metadata: {name: default}}", "Calico's own state"),
		Entry("a v2 object", strings.Replace(networkSet, "crd.projectcalico.org/v1", "projectcalico.org/v2", 1), "write apiVersion: projectcalico.org/v3"),
		Entry("a misspelt Calico kind", strings.Replace(networkSet, "Set", "Sets", 1), "did you mean GlobalNetworkSet?"),
		Entry("a kind that Kubernetes lacks", "{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: a, namespace: a}}", "no kind Deploymnet"),
		Entry("one of Calico's CRDs", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ippools.crd.projectcalico.org}}", "vendor-crds"),
		Entry("a NetworkSync", "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkSync, metadata: {name: a, namespace: a}}", "manage itself"),
		Entry("a built-in object without its namespace", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "set metadata.namespace"),
		Entry("a Calico object without its namespace", "{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: a}}", "set metadata.namespace"),
		Entry("an object without a name", "{apiVersion: v1, kind: ConfigMap}", "metadata.name"),
		Entry("an invalid name", strings.Replace(networkSet, "office", "Head Office", 1), "metadata.name"),
		Entry("an invalid label", "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {a: b c}}}", "metadata.labels"),
		Entry("an object twice", networkSet+"---\n"+networkSet, "already defined at prod/own.yaml:1"),
		Entry("an object that is rendered", "{apiVersion: v1, kind: ConfigMap, metadata: {name: calico-config, namespace: kube-system}}", "a setting or a patch"),
		Entry("a pool over another", ownPool("{cidr: 10.244.128.0/17, vxlanMode: Always}"), "overlaps"),
		Entry("a pool over the Services", ownPool("{cidr: 10.96.0.0/16, vxlanMode: Always}"), "IPPool/extra", "10.96.0.0/12"),
		Entry("a pool with both tunnels", ownPool("{cidr: 10.1.0.0/16, vxlanMode: Always, ipipMode: Always}"), "set one of them to Never"),
	)
})

var _ = Describe("a cluster that is not there", func() {
	It("is an error, whether its file is empty or its directory is gone", func() {
		Expect(files{"prod/networkconfig.yaml": ""}.refusal()).To(MatchRegexp(`^prod/networkconfig.yaml[^\n]*empty[^\n]*$`))
		_, err := render.Cluster(cluster("").tree(), "renamed")
		Expect(err).To(MatchError(MatchRegexp(`^renamed[^\n]*$`)))
	})
})

var _ = Describe("the repository's own base", func() {
	It("renders as the embedded one does, with its own edits", func() {
		repository := cluster("base: ../base, mtu: 1400").with(ownBase())
		Expect(repository.render().Objects).To(Equal(cluster("mtu: 1400").render().Objects))
		repository["base/node/daemonset.yaml"] = strings.Replace(repository["base/node/daemonset.yaml"], "system-node-critical", "network", 1)
		repository["base/node/configmap.yaml"] = strings.Replace(repository["base/node/configmap.yaml"], `"snat": true`, `"snat": false`, 1)
		repository["prod/networkconfig.yaml"] = cluster("base: ../base, cni: {logLevel: debug}")["prod/networkconfig.yaml"]
		Expect(repository.render().pod(node).PriorityClassName).To(Equal("network"))
		Expect(repository.render().cniPlugins()[1]).To(HaveKeyWithValue("snat", false))
	})

	It("is not to be listed as a resource", func() {
		Expect(cluster("").with(ownBase()).kustomized("resources: [../base]").refusal()).To(MatchRegexp(`^[^\n]*holds Calico itself[^\n]*spec.base[^\n]*$`))
	})

	It("is blamed for what it lacks", func() {
		Expect(cluster("base: ../base").refusal()).To(MatchRegexp(`^prod/networkconfig.yaml:3: spec.base: base does not exist[^\n]*$`))
		repository := cluster("base: ../base").with(ownBase())
		delete(repository, "base/versions/v3.31.7/kustomization.yaml")
		delete(repository, "base/versions/v3.31.7/release.yaml")
		Expect(repository.refusal()).To(ContainSubstring("spec.base: base/versions/v3.31.7 does not exist"))
		repository = cluster("base: ../base").with(ownBase())
		repository["base/kustomization.yaml"] = strings.Replace(repository["base/kustomization.yaml"], "  - node/daemonset.yaml\n", "", 1)
		Expect(repository.refusal()).To(ContainSubstring("lacks what the settings need: DaemonSet/kube-system/calico-node"))
	})
})

var _ = Describe("paths in the settings", func() {
	It("are blamed when they lead nowhere", func() {
		Expect(cluster("components: [../gone]").refusal()).To(HavePrefix("prod/networkconfig.yaml:3: spec.components[0]: gone does not exist"))
		Expect(cluster("crds: ../crds").refusal()).To(And(ContainSubstring("spec.crds: crds/v3.31.7/crds.yaml does not exist"), ContainSubstring("vendor-crds")))
	})
})

func FuzzOwnObjects(f *testing.F) {
	for _, object := range []string{
		networkSet, ownPool("{cidr: 10.1.0.0/16, vxlanMode: Always}"), ownPool("null"), ownPool("[]"),
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: kube-system}}",
		"{apiVersion: apps/v2, kind: DaemonSet, metadata: {name: a, namespace: 1}, spec: 1}",
		"{apiVersion: crd.projectcalico.org/v1, kind: FelixConfiguration, metadata: {name: a}, spec: {bpfEnabled: null}}",
	} {
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, object string) {
		_, err := render.Cluster(withResource(object).tree(), "prod")
		for _, problem := range diag.From(err) {
			if !strings.HasPrefix(problem.File, "prod/") {
				t.Errorf("a problem that blames none of the user's files: %v", problem)
			}
		}
	})
}
