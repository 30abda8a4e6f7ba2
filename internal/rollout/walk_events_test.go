package rollout_test

import (
	"fmt"
	"slices"
	"testing/fstest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/render"
)

type event struct {
	name   string
	weight int
	happen func(*walk)
}

var events = []event{
	{"a second passes", 600, func(w *walk) { w.now = w.now.Add(time.Second) }},
	{"the machine's alarm rings", 200, (*walk).ringAlarm},
	{"commit typha", 4, commits(func(_ *walk, s *settings) { s.Typha = !s.Typha })},
	{"commit an encapsulation", 4, commits(func(w *walk, s *settings) { s.Encapsulation = oneOf(w, "VXLAN", "IPIP") })},
	{"commit an MTU", 2, commits(func(_ *walk, s *settings) { s.LowMTU = !s.LowMTU })},
	{"commit policies", 4, commits(func(w *walk, s *settings) { s.Policies = w.random.IntN(4) })},
	{"commit a missing image", 3, commits(func(w *walk, s *settings) { s.Broken = oneOf(w, "node", "kube-controllers") })},
	{"commit a fix", 6, commits(func(_ *walk, s *settings) { s.Broken = "" })},
	{"commit an invalid file", 1, func(w *walk) { w.source.Commit = &rollout.Commit{Revision: "invalid", Err: errPlanted} }},
	{"approve", 12, (*walk).approve},
	{"revert", 3, (*walk).revert},
	{"retry", 1, func(w *walk) { w.spec.Retry = fmt.Sprint(w.now) }},
	{"edit by hand", 5, func(w *walk) { w.edited[w.someObject().ID] = true }},
	{"delete by hand", 2, (*walk).deleteByHand},
	{"suspend", 1, func(w *walk) { w.spec.Suspend = true }},
	{"resume", 30, func(w *walk) { w.spec.Suspend = false }},
	{"change the spec", 3, (*walk).changeSpec},
	{"freeze", 1, func(w *walk) { w.freeze() }},
	{"thaw", 10, (*walk).thaw},
	{"kill", 6, func(w *walk) { w.restart() }},
	{"back up the state", 2, func(w *walk) { w.backup = new(w.stored) }},
	{"restore the state", 1, (*walk).restore},
	{"fail a write", 6, func(w *walk) {
		w.refuses[w.someObject().ID] = oneOf(w, rollout.Rejected, rollout.Failed, rollout.Hanging)
	}},
	{"delete a namespace", 1, func(w *walk) { w.deleteNamespace(web.ID.Namespace) }},
	{"kill a node", 1, func(w *walk) { w.dead[oneOf(w, nodeNames[1:]...)] = true }},
	{"block the tunnel", 3, (*walk).blockTunnel},
	{"fail the store", 1, func(w *walk) { w.storeErr = errPlanted }},
	{"fail the watches", 1, func(w *walk) { w.clusterErr = errPlanted }},
	{"fail Git", 1, func(w *walk) { w.source.Failure = &rollout.Condition{Reason: v1alpha1.ReasonGitUnavailable} }},
	{"end the faults", 20, (*walk).endFaults},
}

// probeEvents join those in a walk with probes.
var probeEvents = []event{
	{"commit a Felix setting", 3, commits(func(_ *walk, s *settings) { s.DebugLog = !s.DebugLog })},
	{"commit an agent that forwards nothing", 2, commits(func(_ *walk, s *settings) { s.Broken = deaf })},
	{"have the next pool cut all traffic", 4, (*walk).cutByPool},
	{"block a path", 1, func(w *walk) { w.blocked[oneOf(w, probe.NodeUDP, probe.NodeIPIP, probe.NodeTCP)] = true }},
	{"freeze a node", 1, func(w *walk) { w.frozen[oneOf(w, nodeNames...)] = true }},
	{"fill a node", 1, func(w *walk) { w.full[oneOf(w, nodeNames...)] = true }},
	{"change the probes and canaries", 2, (*walk).changeProbes},
	{"ask for a rollback", 3, (*walk).rollBack},
	{"exempt an object", 1, func(w *walk) {
		w.spec.Exempt = []v1alpha1.Exemption{{Object: w.someObject().ID.String(), Until: metav1.NewTime(w.now.Add(time.Minute))}}
	}},
}

// cutByPool takes the pool as the draft has it, unless it is too late for that to be the change's doing.
func (w *walk) cutByPool() {
	pool, _ := w.draft.render().Get(manifest.PoolID("pods"))
	if ran, _ := w.state.Healthy.Objects.Get(pool.ID); ran.Hash != pool.Hash && !w.has(pool) {
		w.cutsPods = pool
	}
}

func (w *walk) changeProbes() {
	w.spec.Probes.Always = w.random.IntN(3) == 0
	w.spec.Canary = rollout.CanarySpec{Nodes: w.random.IntN(3), Soak: oneOf(w, 0, 0, time.Minute)}
}

func (w *walk) rollBack() {
	w.askForRollback(oneOf(w, append(rollout.StoredRevisions(w.state.State), slices.Repeat([]string{""}, 10)...)...))
}

func oneOf[T any](w *walk, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// settings is what the walk commits.
type settings struct {
	Encapsulation           string
	Typha, LowMTU, DebugLog bool
	// Broken is the image that cannot be pulled, or deaf.
	Broken string
	// Policies has a bit for each of two.
	Policies int
}

var renders = map[settings]manifest.Set{}

func (s settings) render() manifest.Set {
	if renders[s] != nil {
		return renders[s]
	}
	mtu, overlay := 1440, "resources: []\n"
	if s.LowMTU {
		mtu = 1400
	}
	felix := "{}"
	if s.DebugLog {
		felix = "{logSeverityScreen: Debug}"
	}
	if s.Broken == deaf {
		overlay = fmt.Sprintf("images: [{name: quay.io/calico/node, newName: %s.example/node}]\n", deaf)
	} else if s.Broken != "" {
		overlay = fmt.Sprintf("images: [{name: quay.io/calico/%s, newName: %s.example/%[1]s}]\n", s.Broken, missing)
	}
	rendered, err := render.Cluster(repo.FS(fstest.MapFS{
		"kustomization.yaml": {Data: []byte(overlay)},
		"networkconfig.yaml": {Data: fmt.Appendf(nil, `{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.31.7,
  felix: %s, mtu: %d, typha: {enabled: %t}, autoScaling: {mode: static}, ipPools: [{name: pods, cidr: 10.244.0.0/16, encapsulation: %s}]}}`,
			felix, mtu, s.Typha, s.Encapsulation)},
	}), ".")
	if err != nil {
		panic(err)
	}
	// One CRD stands for them all, which only cost time.
	objects := rendered.Objects.Filter(func(o manifest.Object) bool {
		return !o.ID.Is(manifest.CRD) || o.ID == manifest.CalicoCRDID(v1alpha1.DatastoreAPIV1, "ippools")
	})
	for bit, o := range []manifest.Object{web, global} {
		if s.Policies>>bit&1 == 1 {
			objects = objects.With(o)
		}
	}
	renders[s] = objects
	return objects
}

// commits changes the draft. Mostly it then approves what is held, or most commits would be.
func commits(change func(*walk, *settings)) func(*walk) {
	return func(w *walk) {
		change(w, &w.draft)
		w.propose()
		if w.random.IntN(4) > 0 {
			w.commitSet(w.draft.render(), w.approvalsFor(w.draft.render())...)
		}
	}
}

func (w *walk) propose() { w.commitSet(w.draft.render()) }

// approvalsFor does as plan --approve would, against the target.
func (w *walk) approvalsFor(objects manifest.Set) []string {
	var ids []string
	for _, change := range w.machine.Provider.Plan(plan.Input{Old: w.state.Target.Objects, New: objects}).Held() {
		ids = append(ids, change.ID)
	}
	return ids
}

// approve commits the approvals that the machine asks for, without those that it calls outdated.
func (w *walk) approve() {
	p := w.state.Findings.Admission.Plan
	if p == nil || len(p.Held()) == 0 || w.source.Commit.Err != nil {
		return
	}
	approvals := slices.Clone(w.source.Commit.Render.Settings.Approvals)
	for _, change := range p.Held() {
		if approvals = slices.DeleteFunc(approvals, func(id string) bool { return id == change.ID }); !change.Outdated {
			approvals = append(approvals, change.ID)
		}
	}
	w.commitSet(w.source.Commit.Render.Objects, approvals...)
}

func (w *walk) revert() {
	if history := w.state.History; len(history) > 0 {
		objects := history[w.random.IntN(min(2, len(history)))].Objects
		w.commitSet(objects, w.approvalsFor(objects)...)
	}
}

// ringAlarm does not skip to the end of a freeze, nor ring before the pods have done what they can.
func (w *walk) ringAlarm() {
	if w.wakeAt.After(w.now) && w.wakeAt.Sub(w.now) <= time.Hour && !w.roll() {
		w.now = w.wakeAt
	}
}

// someObject favours those that commits change.
func (w *walk) someObject() manifest.Object {
	objects := w.draft.render()
	if w.random.IntN(4) > 0 {
		objects = objects.Filter(func(o manifest.Object) bool {
			return o.Own || o.ID.IsWorkload() || o.ID.Is(manifest.ConfigMap) || o.ID.Is(manifest.IPPool)
		})
	}
	return oneOf(w, objects...)
}

// deleteByHand spares what a controller that only reports would leave the cluster without for good.
func (w *walk) deleteByHand() {
	if o := w.someObject(); o.Own || o.ID.Kind == "ServiceAccount" {
		w.delete(o.ID)
	}
}

func (w *walk) changeSpec() {
	w.spec.HaltOnFailure, w.spec.RepairDrift = w.random.IntN(5) == 0, w.random.IntN(5) > 0
	w.spec.Delay = oneOf(w, 0, 0, 0, time.Minute)
}

// blockTunnel has no agent be ready while the pool is as the draft has it, unless that is how it last ran.
func (w *walk) blockTunnel() {
	pool, _ := w.draft.render().Get(manifest.PoolID("pods"))
	if ran, _ := w.state.Healthy.Objects.Get(pool.ID); ran.Hash != pool.Hash {
		w.breaksAgent = pool
	}
}

func (w *walk) restore() {
	if w.backup == nil {
		return
	}
	for id := range w.objects {
		w.orphans[id] = w.orphans[id] || !w.backup.Owns(id)
	}
	w.stored, w.restored = *w.backup, fromBackup
	w.restart()
}

// rememberingCalico answers each question once: the walk asks the same ones many times.
type rememberingCalico struct {
	rollout.Calico
	plans    map[string]plan.Plan
	problems map[string]diag.List
}

func newRememberingCalico() rememberingCalico {
	return rememberingCalico{plans: map[string]plan.Plan{}, problems: map[string]diag.List{}}
}

func remember[V any](answers map[string]V, key string, ask func() V) V {
	if _, known := answers[key]; !known {
		answers[key] = ask()
	}
	return answers[key]
}

// keyOf is all of the model's facts that a plan depends on.
func keyOf(facts *plan.Facts) string {
	if facts == nil {
		return ""
	}
	return fmt.Sprint(facts.Pools, facts.AgentRolling, facts.SeveralCommits)
}

func (c rememberingCalico) Plan(in plan.Input) plan.Plan {
	key := fmt.Sprint(in.Old.Digest(), in.New.Digest(), in.Origin.Digest(), in.Approvals, in.Live, keyOf(in.Facts))
	return remember(c.plans, key, func() plan.Plan { return c.Calico.Plan(in) })
}

func (c rememberingCalico) Problems(objects manifest.Set, facts *plan.Facts) diag.List {
	return remember(c.problems, objects.Digest()+keyOf(facts), func() diag.List { return c.Calico.Problems(objects, facts) })
}
