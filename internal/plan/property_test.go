package plan_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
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

// Settings that need stages, for one and the same pool. A network takes one of each row.
var (
	routingChoices = []string{
		"", "backend: bird", ipip, ipip + ", ipam: host-local", plain, routed, meshOff, routed + ", underlay: {cleanupRoutes: true}", dualStack,
	}
	typhaChoices     = []string{"", "", noTypha, "typha: {name: calico-typha-deploy}", "typha: {tls: {serverSecretName: s, clientSecretName: c}}"}
	dataplaneChoices = []string{"", "", "", ebpf, ebpf + ", cluster: {kubeProxy: none, apiEndpoint: {host: 10.0.0.1}}", "dataplane: nftables"}
	commonChoices    = [][]string{{"", "", "", v332}, {"", "mtu: 1400", "mtu: 1450"}, {"", "", wireGuard}, {"", nodeEnv}}
)

func randomNetwork(r *rand.Rand, rows [][]string) string {
	for {
		var settings []string
		for _, choices := range slices.Concat(rows, commonChoices) {
			if choice := choices[r.IntN(len(choices))]; choice != "" {
				settings = append(settings, choice)
			}
		}
		if _, err := tryRender(strings.Join(settings, ", ")); err == nil {
			return strings.Join(settings, ", ")
		}
	}
}

// coverage counts what the random cases have reached, so that no property holds for want of cases.
type coverage map[string]int

func (c coverage) expectAtLeast(least coverage) {
	GinkgoHelper()
	for what, count := range least {
		Expect(c[what]).To(BeNumerically(">=", count), "too few cases reach %q: %v", what, c)
	}
}

var _ = Describe("any plan", func() {
	It("keeps its promises between random clusters", func() {
		r, reached := rand.New(rand.NewPCG(1, 2)), coverage{}
		for range 25 {
			before, after := randomPair(r)
			// A file may ask for this, with a warning, and no order of stages helps then.
			if !slices.Contains(slices.Concat(hazards(before, before), hazards(after, after)), deletesIPIPRoutes) {
				expectSound(before, after, reached)
			}
		}
		reached.expectAtLeast(coverage{"plan": 10})
	})

	DescribeTable("keeps its promises when migrations are combined",
		func(rows [][]string, networks, pairs int, least coverage) {
			if testing.Short() {
				Skip("it takes all its cases to reach every migration; make test runs it")
			}
			r, reached := rand.New(rand.NewPCG(3, 4)), coverage{}
			var settings []string
			for range networks {
				settings = append(settings, randomNetwork(r, rows))
			}
			for range pairs {
				before, after := settings[r.IntN(networks)], settings[r.IntN(networks)]
				By(before + " => " + after)
				expectSound(objects(before), objects(after), reached)
			}
			GinkgoWriter.Println("reached", reached)
			reached.expectAtLeast(least)
		},
		Entry("on Kubernetes' datastore", [][]string{routingChoices, typhaChoices, dataplaneChoices}, 24, 60, coverage{
			"plan": 25, "staged": 20, "undo": 40, "switch undone before a restart": 10,
			"staged encapsulation": 8, "staged backend": 5, "staged dataplane": 5, "staged wireguard": 5,
			"staged typha": 4, "staged version": 3, "staged bgpMesh": 2, "staged ipam": 2,
		}),
		Entry("on etcd", [][]string{{etcd}, routingChoices}, 10, 24, coverage{"plan": 10, "staged": 5, "undo": 5, "staged backend": 2}),
		Entry("with Canal", [][]string{{canal}, typhaChoices}, 8, 16, coverage{"plan": 6, "staged": 4, "undo": 4, "staged typha": 2}),
	)
})

// clusterWith describes a cluster that holds a set, with a node that calico-node is not meant for.
func clusterWith(set manifest.Set) *plan.Facts {
	facts := &plan.Facts{
		CalicoVersion: plan.Observe(set).Version,
		Nodes:         []plan.Node{nodeWithOS("a", "linux"), nodeWithOS("b", "linux"), nodeWithOS("c", "windows")},
	}
	for _, o := range set.OfKind(manifest.IPPool) {
		facts.Pools = append(facts.Pools, poolIn(set, o.ID.Name))
	}
	return facts
}

// expectSound checks the plan from one render to another, and those from each of its stages.
func expectSound(before, after manifest.Set, reached coverage) {
	Expect(plan.Make(plan.Input{Old: after, New: after, Facts: clusterWith(after)})).To(BeZero())
	in := plan.Input{Old: before, New: after, Facts: clusterWith(before)}
	p := plan.Make(in)
	expectSoundChanges(before, after, p)
	if p.Risk() == plan.Forbidden || len(p.Changes) == 0 {
		Expect(p.Stages).To(BeEmpty())
		return
	}
	reached["plan"]++
	if len(p.Stages) > 1 {
		reached["staged"]++
		for _, change := range p.Changes {
			topic, _, _ := strings.Cut(change.Subject, "/")
			reached["staged "+topic]++
		}
	}
	ids := held(p)
	if len(ids) > 0 {
		in.Approvals = ids[1:]
		Expect(held(plan.Make(in))).To(Equal(ids[:1]), "an approval covers one change only")
	}
	Expect(p.Undo).To(BeFalse())
	expectSafeWay(before, after, p.Stages)
	for i, stage := range p.Stages {
		if i < len(p.Stages)-1 {
			again := plan.Make(plan.Input{Old: stage.Objects, New: after, Origin: before, Approvals: ids, Facts: clusterWith(stage.Objects)})
			Expect(held(again)).To(BeEmpty(), "going on from %s", stage.Name)
			Expect(len(again.Stages)).To(BeNumerically("<=", len(p.Stages)), "going on from %s", stage.Name)
			Expect(again.Undo).To(BeFalse(), "going on from %s", stage.Name)
			expectSafeWay(stage.Objects, after, again.Stages)
		}
		if plan.Irreversible(before, stage.Objects) == "" {
			expectSoundUndo(before, p.Stages[:i+1], reached)
		}
	}
}

func expectSoundChanges(before, after manifest.Set, p plan.Plan) {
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
}

// expectSoundUndo checks the rollback, and the revert in Git, of the stages that are done.
func expectSoundUndo(origin manifest.Set, done []plan.Stage, reached coverage) {
	stage := done[len(done)-1]
	facts := clusterWith(stage.Objects)
	back := plan.Back(stage.Objects, origin, facts)
	target := back[len(back)-1].Objects
	undos := [][]plan.Stage{back}
	// The last stage may have removed or added a pool for good, which a revert is judged for.
	if revert := plan.Make(plan.Input{Old: stage.Objects, New: origin, Origin: origin, Facts: facts}); len(revert.Stages) > 0 {
		Expect(held(revert)).To(BeEmpty(), "reverting %s", stage.Name)
		Expect(revert.Undo).To(BeTrue())
		Expect(revert.Stages[len(revert.Stages)-1].Objects.Equal(origin)).To(BeTrue())
		if !target.Equal(origin) {
			undos = append(undos, revert.Stages)
		} else {
			Expect(revert.Stages).To(Equal(back))
		}
	}
	reached["undo"]++
	for _, undo := range undos {
		expectSafeWay(stage.Objects, undo[len(undo)-1].Objects, undo)
		way := fmt.Sprintf("undoing %s:\n%s", stage.Name, strings.Join(story(stage.Objects, undo), "\n"))
		for _, s := range undo {
			Expect(s.Requirements()).NotTo(ContainElement(BeElementOf(plan.VXLANTunnels, plan.TunnelsReturned)), way)
		}
		if !switchedLast(origin, done) {
			continue
		}
		inForce := stage.Objects
		for _, s := range undo {
			if rollsNodes(inForce, s.Objects) {
				// An image may be what is broken, so it goes back in the stage that undoes the switch.
				if nodeImage(stage.Objects) != nodeImage(origin) {
					inForce = s.Objects
				}
				Expect(traffic(inForce, origin)).To(Equal(traffic(origin, origin)), "%s restarts nodes before the switch is undone, %s", s.Name, way)
				reached["switch undone before a restart"]++
				break
			}
			inForce = s.Objects
		}
	}
	expectImageRepairedFirst(stage, origin, facts)
}

func nodeImage(set manifest.Set) string {
	agent, _ := set.NodeAgent()
	var daemonSet appsv1.DaemonSet
	Expect(agent.Decode(&daemonSet)).To(Succeed())
	return daemonSet.Spec.Template.Spec.Containers[0].Image
}

// switchedLast reports whether traffic has switched and the nodes have not restarted since.
func switchedLast(origin manifest.Set, done []plan.Stage) bool {
	i := slices.IndexFunc(done, func(s plan.Stage) bool { return s.Name == "switch-traffic" })
	if i < 0 {
		return false
	}
	beforeSwitch, inForce := origin, done[len(done)-1].Objects
	if i > 0 {
		beforeSwitch = done[i-1].Objects
	}
	// eBPF goes off before the nodes lose its mounts, so it comes back after them.
	lostMounts := plan.Observe(origin).Dataplane == v1alpha1.DataplaneEBPF && rollsNodes(origin, inForce)
	switched := traffic(beforeSwitch, origin) != traffic(inForce, origin)
	return switched && !lostMounts && !rollsNodes(beforeSwitch, inForce)
}

// traffic says which way a set sends the packets of origin's pools.
func traffic(set, origin manifest.Set) string {
	n, began := plan.Observe(set), plan.Observe(origin)
	lostMesh := began.Backend == v1alpha1.BackendBIRD && began.Mesh && !n.Mesh
	text := fmt.Sprint(n.Dataplane == v1alpha1.DataplaneEBPF, n.WireGuard, lostMesh)
	for _, pool := range began.Pools {
		if set.Has(manifest.PoolID(pool.Name)) {
			text += " " + string(poolIn(set, pool.Name).Encapsulation)
		}
	}
	return text
}

// expectImageRepairedFirst breaks the image in a stage, as a later commit could.
func expectImageRepairedFirst(stage plan.Stage, origin manifest.Set, facts *plan.Facts) {
	agent, _ := stage.Objects.NodeAgent()
	agent = manifest.Canonical(agent.ID, agent.Version, bytes.ReplaceAll(agent.JSON, []byte("/node:"), []byte("/broken:")))
	Expect(string(agent.JSON)).To(ContainSubstring("/broken:"))
	first, _ := plan.Back(stage.Objects.With(agent), origin, facts)[0].Objects.NodeAgent()
	Expect(string(first.JSON)).NotTo(ContainSubstring("/broken:"), "undoing %s", stage.Name)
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

const deletesIPIPRoutes = "IPIP routes are deleted"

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
	pools := c.Pools
	if c.Datastore == v1alpha1.DatastoreEtcd {
		// Its pools and Felix's settings are the nodes' own variables.
		pools, c.Dataplane = n.Pools, n.Dataplane
		check(slices.ContainsFunc(cluster, func(o manifest.Object) bool { return o.ID.Group == manifest.CalicoGroup }), "an object that belongs in etcd")
	}
	if c.Provider == v1alpha1.ProviderCanal {
		check(!strings.Contains(pod, `"kube-flannel"`) || !has(cluster, "ConfigMap", "canal-config"), "no flannel")
		check(n.Backend != v1alpha1.BackendNone || n.IPAM != v1alpha1.IPAMHostLocal, "Calico competes with flannel")
	}
	for _, pool := range pools {
		if pool.CIDR.Addr().Is6() && !strings.Contains(pod, `"IP6"`) {
			continue
		}
		check(calico.IsIPIP(pool.Encapsulation) && n.Backend != v1alpha1.BackendBIRD, "IPIP without BIRD")
		check(calico.IsIPIP(pool.Encapsulation) && strings.Contains(pod, "cleanup-routes"), deletesIPIPRoutes)
		check(calico.IsVXLAN(pool.Encapsulation) && (n.Backend == v1alpha1.BackendNone || n.IPAM == v1alpha1.IPAMHostLocal), "VXLAN without tunnel addresses")
	}
	check(checksBIRD.MatchString(pod) != (n.Backend == v1alpha1.BackendBIRD), "probes of another backend")
	check(n.Typha && (c.Images["typha"] == "" || !has(cluster, "Service", "calico-typha")), "no typha")
	check(n.Typha && strings.HasPrefix(n.Version, "v3.31") && !strings.HasPrefix(c.Images["typha"], "v3.31"), "a typha that turns the node away")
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

var checksBIRD = regexp.MustCompile(`-live","--?bird`)
