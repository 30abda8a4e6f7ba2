package render_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/render"
)

func randomCluster(seed int) files {
	return files{"prod/networkconfig.yaml": string(netconfigtest.Random(rand.New(rand.NewPCG(7, uint64(seed)))))}
}

var randomRenders = sync.OnceValue(func() []rendered {
	renders := make([]rendered, 200)
	for seed := range renders {
		renders[seed] = randomCluster(seed).render()
	}
	return renders
})

// holds states a property of every random render.
func holds(text string, check func(Gomega, rendered)) {
	It(text, func() {
		for seed, r := range randomRenders() {
			check(NewGomega(func(message string, _ ...int) {
				Fail(message+"\nfor\n"+randomCluster(seed)["prod/networkconfig.yaml"], 2)
			}), r)
		}
	})
}

func holdsForPods(text string, check func(Gomega, rendered, manifest.ID, corev1.PodTemplateSpec)) {
	holds(text, func(g Gomega, r rendered) {
		for _, workload := range r.workloads() {
			check(g, r, workload.ID, manifesttest.Template(workload))
		}
	})
}

// randomOverlay returns a shared component and a kustomization that suit any cluster.
func randomOverlay(r *rand.Rand) files {
	some := func(entries ...string) string {
		return strings.Join(slices.DeleteFunc(entries, func(string) bool { return r.IntN(2) == 0 }), "\n")
	}
	return files{
		"shared/kustomization.yaml": some(
			mergePatch(typha, "{containers: [{name: calico-typha, env: [{name: SITE, value: eu}]}]}"),
			"commonAnnotations: {owner: network}",
			"images: [{name: quay.io/calico/cni, newName: example.com/cni}]"),
		"prod/kustomization.yaml": "components: [../shared]\n" + some(
			"resources: [team]",
			"labels: [{pairs: {site: eu}, includeTemplates: true}]",
			"configMapGenerator: [{name: extra, namespace: kube-system, literals: [a=b]}]",
			`patches:
  - target: {kind: DaemonSet, labelSelector: "k8s-app in (calico-node, canal)"}
    patch: '[{op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {configMapRef: {name: extra}}}]'
  - target: {kind: ConfigMap, name: "(calico|canal)-config"}
    patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, data: {veth_mtu: "1300"}}'`),
		"prod/team/kustomization.yaml": "resources: [objects.yaml]\n" + some("namespace: shop"),
		"prod/team/objects.yaml":       "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: a}, status: {}}\n---\n{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: web, namespace: a}}",
	}
}

func expectPlainKustomizeToAgree(repository files) {
	GinkgoHelper()
	exported, _, err := render.AsKustomize(repository.tree(), "prod")
	Expect(err).NotTo(HaveOccurred())
	plain, err := kustomize.Files(exported).Build()
	Expect(err).NotTo(HaveOccurred())
	want, got := asStored(plain), repository.render().Objects
	Expect(got).To(HaveLen(len(plain)))
	for i := range want {
		Expect(string(got[i].JSON)).To(Equal(string(want[i].JSON)), "%v", repository)
	}
	Expect(asStored(manifesttest.Parse(got.YAML())).Equal(got)).To(BeTrue())
}

// asStored gives objects of the native CRDs the IDs that they have in a render.
func asStored(objects []manifest.Object) manifest.Set {
	for i := range objects {
		objects[i].ID = objects[i].ID.Stored()
	}
	return manifest.NewSet(objects...)
}

var _ = Describe("any valid settings", func() {
	It("render the same again, twenty at once", func() {
		var group sync.WaitGroup
		again := make([]rendered, 40)
		for worker := range 20 {
			group.Go(func() {
				defer GinkgoRecover()
				for seed := worker; seed < len(again); seed += 20 {
					// A patch that no one has seen, so that each of them runs Kustomize.
					patch := fmt.Sprintf("patches: [{target: {kind: DaemonSet}, patch: '{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: n%d}}'}]", seed)
					again[seed] = randomCluster(seed).kustomized(patch).render()
				}
			})
		}
		group.Wait()
		for seed, r := range again {
			Expect(r.Objects).To(Equal(randomRenders()[seed].Objects))
		}
	})

	It("give the bytes that one plain Kustomize build gives", func() {
		for seed := range manifesttest.Seeds(40) {
			repository := randomCluster(seed)
			if seed%4 != 0 {
				repository = repository.with(randomOverlay(rand.New(rand.NewPCG(11, uint64(seed)))))
			}
			expectPlainKustomizeToAgree(repository)
		}
		expectPlainKustomizeToAgree(cluster("base: ../base, provider: canal, typha: {name: other}").with(ownBase()))
		expectPlainKustomizeToAgree(withResource(ownPool("{cidr: 10.1.0.0/16, vxlanMode: Always}")))
	})

	It("pass Calico's own schemas, strictly", func() {
		for _, version := range calico.Versions() {
			published := manifesttest.Parse(manifesttest.UpstreamFile(Skip, version, "crds.yaml"))
			if calico.HasNativeCRDs(version) {
				published = published.With(manifesttest.Parse(manifesttest.UpstreamFile(Skip, version, "calico-v3-crds.yaml"))...)
			}
			schemas := manifesttest.NewSchemas(published)
			Expect(schemas.Violations(manifesttest.Parse([]byte(ownPool("{cidr: 1, typo: 1}"))))).To(ContainElements(ContainSubstring("typo"), ContainSubstring("cidr")))
			checked := 0
			for _, r := range randomRenders() {
				if r.Settings.Version == version {
					violations := schemas.Violations(r.Objects)
					if bgp := r.Settings.BGP; bgp != nil && bgp.ASNumber > math.MaxInt32 {
						// A valid AS number that Calico's schema mistypes; the render warns of it.
						Expect(violations).To(ConsistOf(ContainSubstring("int32 in spec.asNumber")))
					} else {
						Expect(violations).To(BeEmpty())
					}
					checked++
				}
			}
			Expect(checked).To(BeNumerically(">", 50))
		}
	})

	It("pass the checks that a user's objects get", func() {
		for seed := range 40 {
			// A label makes every object one that the user has touched.
			Expect(randomCluster(seed).kustomized("labels: [{pairs: {a: b}}]").render().Warnings).To(Equal(randomRenders()[seed].Warnings))
		}
	})

	holds("resolve every name that one object gives to another", func(g Gomega, r rendered) {
		g.Expect(manifesttest.Unresolved(r.Objects)).To(BeEmpty())
		g.Expect(r.cniPlugins()).NotTo(BeEmpty())
	})

	holds("refresh the CNI plugin's token", func(g Gomega, r rendered) {
		agent, _ := r.Objects.NodeAgent()
		pod := manifesttest.Template(agent).Spec
		g.Expect(pod.Containers[0].VolumeMounts).To(ContainElement(corev1.VolumeMount{Name: "cni-net-dir", MountPath: "/host/etc/cni/net.d"}))
		env := manifesttest.Env(r.Objects, agent, "calico-node")
		g.Expect(env).NotTo(HaveKey("CALICO_MANAGE_CNI"))
		account := "calico-cni-plugin"
		if _, own := env["CALICO_CNI_SERVICE_ACCOUNT"]; own {
			account = pod.ServiceAccountName
		}
		g.Expect(manifesttest.Allows(manifesttest.RulesOf(r.Objects, "kube-system", pod.ServiceAccountName),
			manifesttest.Right{Verb: "create", Resource: "serviceaccounts/token", Name: account})).To(BeTrue())
	})

	holds("carry no label that another manager would act on, and no status", func(g Gomega, r rendered) {
		g.Expect(string(r.Objects.YAML())).NotTo(Or(ContainSubstring("kubernetes.io/cluster-service"), ContainSubstring("\nstatus:")))
	})

	holdsForPods("use built-in priority classes, and one tag for Calico's images", func(g Gomega, r rendered, _ manifest.ID, pod corev1.PodTemplateSpec) {
		g.Expect(pod.Spec.PriorityClassName).To(BeElementOf("", "system-node-critical", "system-cluster-critical"))
		for _, container := range manifesttest.Containers(pod.Spec) {
			if strings.Contains(container.Image, "calico/") {
				g.Expect(container.Image).To(ContainSubstring(":" + r.Settings.Version))
			}
		}
	})

	holdsForPods("let node agents tolerate everything, and give no one else privilege", func(g Gomega, _ rendered, id manifest.ID, pod corev1.PodTemplateSpec) {
		if id.Is(manifest.DaemonSet) {
			g.Expect(pod.Spec.Tolerations).To(ContainElement(corev1.Toleration{Operator: corev1.TolerationOpExists}))
			return
		}
		g.Expect(manifesttest.Containers(pod.Spec)).To(HaveEach(HaveField("SecurityContext", And(
			HaveField("RunAsNonRoot", HaveValue(BeTrue())), HaveField("AllowPrivilegeEscalation", HaveValue(BeFalse()))))))
	})

	holdsForPods("let pods on the pod network out under a default-deny policy", func(g Gomega, r rendered, id manifest.ID, pod corev1.PodTemplateSpec) {
		allowed := slices.ContainsFunc(r.Objects, func(o manifest.Object) bool {
			if o.ID.Kind != "NetworkPolicy" || o.ID.Namespace != id.Namespace {
				return false
			}
			spec := manifesttest.Decode[networkingv1.NetworkPolicy](o).Spec
			return labels.SelectorFromSet(spec.PodSelector.MatchLabels).Matches(labels.Set(pod.Labels)) &&
				len(spec.Egress) == 1 && len(spec.Egress[0].To)+len(spec.Egress[0].Ports) == 0
		})
		g.Expect(allowed || pod.Spec.HostNetwork).To(BeTrue(), id.String())
	})
})
