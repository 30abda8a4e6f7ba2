package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

// file is a NetworkConfig whose top-level settings can be mixed with another's.
type file struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Spec       map[string]any `json:"spec"`
}

func randomFile(r *rand.Rand) file {
	var f file
	Expect(yaml.Unmarshal(netconfigtest.Random(r), &f)).To(Succeed())
	return f
}

func (f file) render() (manifest.Set, error) {
	data, _ := yaml.Marshal(f)
	r, err := render.Cluster(repo.FS(fstest.MapFS{"networkconfig.yaml": {Data: data}}), ".")
	if err != nil {
		return nil, err
	}
	return r.Objects, nil
}

// randomPair gives a random cluster some settings of another. Two that share nothing would nearly always be forbidden.
func randomPair(r *rand.Rand) (before, after manifest.Set) {
	a := randomFile(r)
	before, err := a.render()
	Expect(err).NotTo(HaveOccurred())
	for {
		b := randomFile(r)
		for _, key := range slices.Sorted(maps.Keys(b.Spec)) {
			if r.IntN(3) > 0 {
				delete(b.Spec, key)
			}
		}
		mixed := a
		mixed.Spec = maps.Clone(a.Spec)
		maps.Copy(mixed.Spec, b.Spec)
		if after, err := mixed.render(); err == nil {
			return before, after
		}
	}
}

// randomNetwork picks among the settings that need stages, for one and the same pool.
func randomNetwork(r *rand.Rand) string {
	for {
		var settings []string
		for _, choices := range [][]string{
			{"", "backend: bird", ipip, ipip + ", ipam: host-local", plain, routed, meshOff, routed + ", underlay: {cleanupRoutes: true}", dualStack},
			{"", noTypha, "typha: {name: calico-typha-deploy}", "typha: {tls: {serverSecretName: s, clientSecretName: c}}"},
			{"", "", v332}, {"", "mtu: 1400", "mtu: 1450"}, {"", "", "wireguard: {enabled: true}"},
			{"", "", ebpf, ebpf + ", cluster: {kubeProxy: none, apiEndpoint: {host: 10.0.0.1}}", "dataplane: nftables"},
		} {
			if choice := choices[r.IntN(len(choices))]; choice != "" {
				settings = append(settings, choice)
			}
		}
		if _, err := tryRender(strings.Join(settings, ", ")); err == nil {
			return strings.Join(settings, ", ")
		}
	}
}

var _ = Describe("any plan", func() {
	It("keeps its promises between random clusters", func() {
		r := rand.New(rand.NewPCG(1, 2))
		for range 25 {
			expectSound(randomPair(r))
		}
	})

	It("keeps its promises when migrations are combined", func() {
		r := rand.New(rand.NewPCG(3, 4))
		var networks []string
		for range 20 {
			networks = append(networks, randomNetwork(r))
		}
		staged := 0
		for range 60 {
			before, after := networks[r.IntN(len(networks))], networks[r.IntN(len(networks))]
			By(before + " => " + after)
			if expectSound(objects(before), objects(after)) > 1 {
				staged++
			}
		}
		Expect(staged).To(BeNumerically(">", 20))
	})
})

// expectSound checks the plan from one render to another, and returns how many stages it has.
func expectSound(before, after manifest.Set) int {
	Expect(plan.Make(plan.Input{Old: after, New: after})).To(BeZero())
	p := plan.Make(plan.Input{Old: before, New: after})
	empty := len(p.Changes) == 0
	Expect(empty).To(Equal(before.Equal(after)), "the plan is empty exactly when the renders are equal")
	for _, o := range after {
		if was, ok := before.Get(o.ID); ok && o.ID.IsWorkload() && fmt.Sprint(template(was)) != fmt.Sprint(template(o)) {
			Expect(p.Risk()).NotTo(Equal(plan.Safe))
			Expect(p.Restarts).To(ContainElement(o.ID))
		}
	}
	subjects := map[string]bool{}
	for _, change := range p.Changes {
		Expect(change.ID).To(MatchRegexp(`^[\w./~-]+:[\w./+=:-]+->[\w./+=:-]*\w$`))
		Expect(subjects).NotTo(HaveKey(change.Subject))
		subjects[change.Subject] = true
	}
	if p.Risk() == plan.Forbidden || empty {
		Expect(p.Stages).To(BeEmpty())
		return 0
	}
	ids := held(p)
	if len(ids) > 0 {
		Expect(held(plan.Make(plan.Input{Old: before, New: after, Approvals: ids[1:]}))).To(Equal(ids[:1]), "an approval covers one change only")
	}
	expectSafeWay(before, after, p.Stages)
	for _, stage := range p.Stages[:len(p.Stages)-1] {
		again := plan.Make(plan.Input{Old: stage.Objects, New: after, Origin: before, Approvals: ids})
		Expect(held(again)).To(BeEmpty(), "going on from %s", stage.Name)
		Expect(len(again.Stages)).To(BeNumerically("<=", len(p.Stages)), "going on from %s", stage.Name)
		expectSafeWay(stage.Objects, after, again.Stages)
		if plan.Irreversible(before, stage.Objects) == "" {
			revert := plan.Make(plan.Input{Old: stage.Objects, New: before, Origin: before})
			Expect(held(revert)).To(BeEmpty(), "reverting %s", stage.Name)
			expectSafeWay(stage.Objects, before, revert.Stages)
			back := plan.Back(stage.Objects, before, nil)
			expectSafeWay(stage.Objects, back[len(back)-1].Objects, back)
		}
	}
	return len(p.Stages)
}

func expectSafeWay(from, to manifest.Set, stages []plan.Stage) {
	GinkgoHelper()
	way := strings.Join(story(from, stages), "\n")
	Expect(stages[len(stages)-1].Objects.Equal(to)).To(BeTrue(), way)
	Expect(strings.Count(way, "(rolls)")).To(BeNumerically("<=", 2), way)
	names := map[string]bool{}
	for _, stage := range stages {
		Expect(names).NotTo(HaveKey(stage.Name), way)
		names[stage.Name] = true
		Expect(danglingNames(stage.Objects, slices.Concat(from, to))).To(BeEmpty(), "%s of\n%s", stage.Name, way)
		// While a stage rolls out, nodes of the stage before it run beside its own.
		for _, nodes := range []manifest.Set{from, stage.Objects} {
			Expect(hazards(nodes, stage.Objects)).To(BeEmpty(), "%s of\n%s", stage.Name, way)
		}
		if !stage.Objects.Has(temporaryPoolID) {
			Expect(find(from, "IPPool", temporaryPoolID.Name)).NotTo(ContainSubstring(`"nodeSelector":"all()"`), "%s prunes a pool in use in\n%s", stage.Name, way)
		}
		from = stage.Objects
	}
}

// hazards says what is wrong for nodes of one set among the other objects of another.
func hazards(nodes, cluster manifest.Set) []string {
	var found []string
	check := func(bad bool, what string) {
		if bad {
			found = append(found, what)
		}
	}
	n, c := plan.Observe(nodes), plan.Observe(cluster)
	agent, _ := nodes.NodeAgent()
	pod := string(agent.JSON)
	if c.Datastore == v1alpha1.DatastoreEtcd || c.Provider == v1alpha1.ProviderCanal {
		return nil
	}
	for _, pool := range c.Pools {
		if pool.CIDR.Addr().Is6() && !strings.Contains(pod, `"IP6"`) {
			continue
		}
		check(calico.IsIPIP(pool.Encapsulation) && n.Backend != v1alpha1.BackendBIRD, "IPIP without BIRD")
		check(calico.IsIPIP(pool.Encapsulation) && strings.Contains(pod, "cleanup-routes"), "IPIP routes are deleted")
		check(calico.IsVXLAN(pool.Encapsulation) && (n.Backend == v1alpha1.BackendNone || n.IPAM == v1alpha1.IPAMHostLocal), "VXLAN without tunnel addresses")
	}
	check(strings.Contains(pod, "-live\",\"-bird") != (n.Backend == v1alpha1.BackendBIRD), "probes of another backend")
	check(n.Typha && (c.Images["typha"] == "" || !has(cluster, "Service", "calico-typha")), "no typha")
	check(c.Dataplane == v1alpha1.DataplaneEBPF && !strings.Contains(pod, "bpffs"), "eBPF without its mounts")
	return found
}

// danglingNames lists what the set's workloads need but it lacks, and config hashes that lie.
func danglingNames(set, known manifest.Set) []string {
	var found []string
	for _, o := range set {
		if !o.ID.IsWorkload() {
			continue
		}
		var w appsv1.Deployment
		Expect(o.Decode(&w)).To(Succeed())
		pod := &w.Spec.Template.Spec
		if account := pod.ServiceAccountName; has(known, "ServiceAccount", account) && !has(set, "ServiceAccount", account) {
			found = append(found, o.ID.Name+" lacks account "+account)
		}
		refs := manifest.ConfigRefs(pod)
		for _, ref := range refs {
			if !ref.Optional && !strings.Contains(find(set, "ConfigMap", ref.Name), `"`+ref.Key) {
				found = append(found, o.ID.Name+" lacks "+ref.Name+"/"+ref.Key)
			}
		}
		if hash := w.Spec.Template.Annotations[manifest.ConfigHashAnnotation]; hash != set.ConfigHash(o.ID.Namespace, refs) {
			found = append(found, o.ID.Name+" has a stale config hash")
		}
	}
	return found
}
