package render_test

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

var _ = Describe("autoscaling", func() {
	formulas := func(r rendered, component string) string {
		data, _ := r.Objects.ConfigMapData("kube-system", "calico-"+component+"-vertical-autoscaler")
		return data[component+"-autoscaler"]
	}

	It("yields only what an autoscaler writes, so that a limit can come and go", func() {
		limited := cluster("autoScaling: {limits: {node: {memory: 1Gi}}}").render()
		Expect(limited.object(node).Yields).To(ConsistOf(manifest.Yield{Container: "calico-node", Field: "memory"}))
		Expect(limited.object(typha).Yields).To(ConsistOf(manifest.Yield{Field: "replicas"},
			manifest.Yield{Container: "calico-typha", Field: "cpu"}, manifest.Yield{Container: "calico-typha", Field: "memory"}))
		Expect(json.Marshal(limited.node().Resources)).To(MatchJSON(`{"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}}`))
		Expect(cluster("").render().node().Resources.Limits).To(BeEmpty())
		Expect(limited.field(typha, "spec.replicas")).To(Equal("null"))
	})

	It("starts a formula at the request, and keeps it within the limit", func() {
		r := cluster("autoScaling: {resources: {node: {memory: 200Mi}}, limits: {node: {memory: 1Gi}}}").render()
		Expect(formulas(r, "node")).To(MatchJSON(`{"calico-node": {"requests": {"memory": {"base": "200Mi", "step": "50Mi", "nodesPerStep": 10, "max": "1Gi"}}}}`))
	})

	It("declares everything in static mode with fixed replicas", func() {
		r := cluster("typha: {replicas: 2}, autoScaling: {mode: static, resources: {typha: {cpu: '0.5'}}, limits: {typha: {memory: 64Mi}}}").render()
		Expect(r.names()).NotTo(ContainElement(ContainSubstring("utoscaler")))
		Expect(r.Objects).To(HaveEach(HaveField("Yields", BeEmpty())))
		Expect(r.field(typha, "spec.replicas")).To(Equal("2"))
		Expect(string(r.object(typha).JSON)).To(ContainSubstring(`"resources":{"limits":{"memory":"64Mi"},"requests":{"cpu":"500m","memory":"64Mi"}}`))
	})

	It("gives each workload a VPA that scales only requests, in place of the proportional one", func() {
		r := cluster("autoScaling: {mode: vpa, vpaUpdateMode: 'Off', resources: {node: {memory: 200Mi}}}").render()
		Expect(r.names()).NotTo(ContainElement(ContainSubstring("vertical-autoscaler")))
		for _, name := range []string{"node", "typha", "kube-controllers"} {
			var policies []map[string]any
			Expect(json.Unmarshal([]byte(r.field("VerticalPodAutoscaler/calico-"+name, "spec.resourcePolicy.containerPolicies")), &policies)).To(Succeed())
			Expect(policies).To(HaveEach(HaveKeyWithValue("controlledValues", "RequestsOnly")))
		}
		Expect(r.field("VerticalPodAutoscaler/calico-node", "spec")).To(And(ContainSubstring(`"minAllowed":{"memory":"200Mi"}`), ContainSubstring(`"updateMode":"Off"`)))
		Expect(cluster("").render().names()).NotTo(ContainElement(HavePrefix("VerticalPodAutoscaler")))
	})

	It("pins a vertical autoscaler that tells API groups apart, which came with v0.8.2", func() {
		Expect(cluster("").render().container("Deployment/calico-node-vertical-autoscaler", "autoscaler").Image).To(HaveSuffix("cpvpa:v0.8.10"))
	})

	It("warns of a CPU limit on calico-node, from a setting or a patch", func() {
		Expect(cluster("").render().Warnings).To(BeEmpty())
		Expect(cluster("autoScaling: {limits: {node: {cpu: 500m}}}").render().Warnings).To(ConsistOf(MatchError(ContainSubstring("limits.node.cpu"))))
		patched := cluster("").kustomized(mergePatch(node, "{containers: [{name: calico-node, resources: {limits: {cpu: 1}}}]}"))
		Expect(patched.render().Warnings).To(ConsistOf(MatchError(HavePrefix("prod/kustomization.yaml:2: DaemonSet/kube-system/calico-node: a CPU limit"))))
	})

	It("stops yielding to an autoscaler that a patch deletes", func() {
		r := cluster("").kustomized(deletion("apps/v1", "Deployment/calico-typha-horizontal-autoscaler", "kube-system") + "replicas: [{name: calico-typha, count: 3}]").render()
		Expect(r.object(typha).Yields).NotTo(ContainElement(manifest.Yield{Field: "replicas"}))
		Expect(r.field(typha, "spec.replicas")).To(Equal("3"))
	})
})

var _ = Describe("typha", func() {
	It("is not referred to when it is off", func() {
		r := cluster("typha: {enabled: false}, metrics: {typha: {enabled: true}}").render()
		Expect(strings.ToLower(string(r.Objects.YAML()))).NotTo(MatchRegexp("calico-typha|typha-cp"))
		Expect(r.nodeEnv()).To(HaveKeyWithValue("FELIX_TYPHAK8SSERVICENAME", "none"))
	})

	It("leaves a spare node for its host port, and can roll on a single one", func() {
		r := cluster("").render()
		data, _ := r.Objects.ConfigMapData("kube-system", "calico-typha-horizontal-autoscaler")
		var ladder struct{ NodesToReplicas [][2]int }
		Expect(json.Unmarshal([]byte(data["ladder"]), &ladder)).To(Succeed())
		Expect(ladder.NodesToReplicas[0]).To(Equal([2]int{1, 1}))
		for _, rung := range ladder.NodesToReplicas[1:] {
			Expect(rung[1]).To(BeNumerically("<", rung[0]))
		}
		Expect(r.field(typha, "spec.strategy.rollingUpdate.maxUnavailable")).To(Equal("1"))
	})

	It("starts on a node without a network, and leaves one that is unreachable", func() {
		tolerations := cluster("").render().pod(typha).Tolerations
		find := func(key string, effect corev1.TaintEffect) corev1.Toleration {
			i := slices.IndexFunc(tolerations, func(t corev1.Toleration) bool {
				coversKey := t.Key == "" || t.Key == "node.kubernetes.io/"+key
				coversEffect := t.Effect == "" || t.Effect == effect
				return coversKey && coversEffect
			})
			Expect(i).NotTo(Equal(-1), "%s:%s", key, effect)
			return tolerations[i]
		}
		find("network-unavailable", corev1.TaintEffectNoSchedule)
		find("not-ready", corev1.TaintEffectNoSchedule)
		Expect(find("not-ready", corev1.TaintEffectNoExecute).TolerationSeconds).To(BeNil())
		Expect(find("unreachable", corev1.TaintEffectNoExecute).TolerationSeconds).NotTo(BeNil())
	})

	It("takes another name, and keeps its Service and selector", func() {
		r := cluster("typha: {name: calico-typha-deploy}").render()
		Expect(r.field("Deployment/calico-typha-deploy", "spec.selector.matchLabels")).To(MatchJSON(`{"k8s-app": "calico-typha"}`))
		Expect(r.object("Deployment/calico-typha-deploy").Yields).To(HaveLen(3))
		Expect(r.names()).To(And(ContainElement("Service/calico-typha"), Not(ContainElement(typha))))
		Expect(manifesttest.Unresolved(r.Objects)).To(BeEmpty())
	})

	It("and Felix check each other's names under mutual TLS", func() {
		r := cluster("typha: {tls: {serverSecretName: server, clientSecretName: client, serverCN: s, clientCN: c}}").render()
		Expect(r.nodeEnv()).To(HaveKeyWithValue("FELIX_TYPHACN", "s"))
		Expect(r.env(typha, "calico-typha")).To(HaveKeyWithValue("TYPHA_CLIENTCN", "c"))
		Expect(r.pod(typha).Volumes).To(ConsistOf(HaveField("Secret.SecretName", "server")))
		Expect(string(r.object(node).JSON)).To(ContainSubstring(`"secretName":"client"`))
	})
})

var _ = Describe("images", func() {
	images := func(r rendered) []string {
		var images []string
		for _, workload := range r.workloads() {
			for _, container := range manifesttest.Containers(manifesttest.Template(workload).Spec) {
				images = append(images, container.Image)
			}
		}
		return images
	}

	It("come from quay.io by default", func() {
		Expect(images(cluster("autoScaling: {mode: static}, typha: {replicas: 1}").render())).To(HaveEach(HavePrefix("quay.io/calico/")))
	})

	It("follow the longest mirror, and keep their tag beside a digest", func() {
		digest := "sha256:" + strings.Repeat("a", 64)
		r := cluster(`images: {pullSecrets: [mirror], digests: {"quay.io/calico/node:v3.31.7": "` + digest + `"},
			mirrors: {quay.io: m.example.com/quay, quay.io/calico/typha: m.example.com/t, registry.k8s.io/cp: m.example.com/never}}`).render()
		Expect(images(r)).To(ContainElements("m.example.com/quay/calico/node:v3.31.7@"+digest, "m.example.com/quay/calico/cni:v3.31.7",
			"m.example.com/t:v3.31.7", "registry.k8s.io/cpa/cpvpa:v0.8.10"))
		for _, workload := range r.workloads() {
			Expect(manifesttest.Template(workload).Spec.ImagePullSecrets).To(ConsistOf(HaveField("Name", "mirror")))
		}
	})
})

var _ = Describe("optional parts", func() {
	It("serves metrics on the ports that are set", func() {
		r := cluster(`backend: bird, metrics: {felix: {enabled: true, port: 19091}, typha: {enabled: true, port: 19093},
			birdExporter: {enabled: true, port: 19094}, kubeControllers: {enabled: false}}`).render()
		Expect(r.field(felix, "spec.prometheusMetricsPort")).To(Equal("19091"))
		Expect(r.env(typha, "calico-typha")).To(HaveKeyWithValue("TYPHA_PROMETHEUSMETRICSPORT", "19093"))
		Expect(r.container(node, "bird-exporter").Args).To(ContainElement("-web.listen-address=:19094"))
		Expect(r.field("KubeControllersConfiguration/default", "spec.prometheusMetricsPort")).To(Equal("0"))
		for name, port := range map[string]string{"felix": "19091", "typha": "19093", "bird": "19094"} {
			Expect(r.field("Service/calico-"+name+"-monitoring", "spec.ports")).To(ContainSubstring(`"targetPort":` + port))
		}
	})

	It("creates host endpoints on request", func() {
		r := cluster("kubeControllers: {autoHostEndpoints: true}").render()
		Expect(r.field("KubeControllersConfiguration/default", "spec.controllers.node.hostEndpoint.autoCreate")).To(Equal(`"Enabled"`))
	})

	It("puts Multus in front of whichever configuration is installed", func() {
		for settings, conflist := range map[string]string{"provider: calico": "10-calico.conflist", "provider: canal": "10-canal.conflist"} {
			r := cluster(settings + ", multus: {enabled: true, cniPluginsImage: example.com/plugins:v1}").render()
			Expect(r.container("DaemonSet/multus", "multus").Args).To(ContainElement("--multus-master-cni-file-name=" + conflist))
			Expect(r.container("DaemonSet/multus", "install-cni-plugins").Image).To(Equal("example.com/plugins:v1"))
			Expect(r.names()).To(ContainElement("CustomResourceDefinition/network-attachment-definitions.k8s.cni.cncf.io"))
		}
	})

	It("names the supported versions when given another, and warns outside the tested Kubernetes range", func() {
		Expect(cluster("version: v3.30.0").refusal()).To(And(ContainSubstring("spec.version"), ContainSubstring("v3.31.7")))
		Expect(cluster("version: v3.32.1, cluster: {kubernetesVersion: '1.32'}").render().Warnings).To(ConsistOf(MatchError(ContainSubstring("1.34"))))
	})
})
