package rollout_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

const deadline = 10 * time.Minute

// controller carries out a machine's effects on a model cluster, by a clock that moves only when told to.
// It checks every effect against the stored state.
type controller struct {
	*cluster
	machine           rollout.Machine
	spec              rollout.Spec
	now               time.Time
	source            rollout.Source
	commits, requests int

	state  rollout.State
	stored state.State
	// The faults of the controller's own surroundings.
	storeErr, clusterErr, loadErr error
	// restored is what shows that the stored state is from a backup, until it is replaced.
	restored string

	effects []rollout.Effect
	work    rollout.Work
	wakeAt  time.Time
	// phases lists each phase that was entered, and log each write and deletion.
	phases []state.Phase
	log    []string
}

func newController(provider rollout.Provider) *controller {
	c := &controller{
		cluster: newCluster(), machine: rollout.Machine{Provider: provider},
		spec: rollout.Spec{RepairDrift: true, Deadline: deadline}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	c.restart()
	return c
}

// running returns a controller whose cluster has the first render, and more.
func running(more ...manifest.Object) *controller {
	GinkgoHelper()
	c := newController(smallCNI{})
	c.commitSet(first.With(more...))
	c.run(0)
	Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	c.phases, c.log = nil, nil
	return c
}

func (c *controller) restart() {
	c.state, c.effects, c.unobserved = rollout.Loaded(c.stored), nil, true
	c.work = rollout.Work{Writes: map[manifest.ID]rollout.Result{}, Deletions: map[manifest.ID]rollout.Result{}}
}

// commit pushes the first render with these objects in it, approved.
func (c *controller) commit(objects ...manifest.Object) {
	c.commitSet(first.With(objects...), approval)
}

func (c *controller) commitSet(objects manifest.Set, approvals ...string) {
	c.commits++
	c.source = rollout.Source{PolledAt: c.now, Commit: &rollout.Commit{
		Revision: fmt.Sprint("commit-", c.commits), Inputs: objects.Digest() + strings.Join(approvals, ","),
		Render: &manifest.Render{Objects: objects, Settings: v1alpha1.NetworkConfigSpec{Approvals: approvals}},
	}}
}

func (c *controller) freeze() {
	const layout = "2006-01-02T15:04"
	var err error
	c.spec.Windows, err = window.Parse(&v1alpha1.Windows{Deny: []v1alpha1.Window{{Start: c.now.Format(layout), End: c.now.Add(24 * time.Hour).Format(layout)}}})
	Expect(err).NotTo(HaveOccurred())
}

func (c *controller) ready() rollout.Condition { return c.state.Findings.Ready }

func (c *controller) reason() string { return c.ready().Reason }

func (c *controller) observation() rollout.Observation {
	obs := rollout.Observation{LoadErr: c.loadErr, Restored: c.restored, Source: c.source, ClusterErr: c.clusterErr, Work: c.work, Probes: c.observeProbes()}
	if c.clusterErr != nil {
		return obs
	}
	obs.Cluster = c.observe(c.state.InForce())
	if rollout.NeedsBaseline(c.state, c.spec, c.source) {
		outdated := c.state.Phase == state.Outdated
		obs.Baseline = &rollout.Baseline{Live: c.set().Filter(func(o manifest.Object) bool {
			wanted, owned := c.source.Commit.Render.Objects.Has(o.ID), c.state.Owns(o.ID)
			return !o.ID.Is(manifest.CRD) && (wanted && !owned || owned && outdated)
		})}
	}
	return obs
}

// step takes one step of the machine, and stores its state if it asks for that.
func (c *controller) step() {
	obs := c.observation()
	next, effects := c.machine.Step(c.state, c.spec, obs, c.now)
	if store, ok := effectOf[rollout.Store](effects); ok && c.storeErr != nil {
		obs.StoreErr = c.storeErr
		next, effects = c.machine.Step(c.state, c.spec, obs, c.now)
	} else if ok {
		c.stored, c.restored = store.State, ""
	}
	if next.Phase != c.state.Phase {
		c.phases = append(c.phases, next.Phase)
	}
	c.state, c.effects, c.wakeAt = next, effects, time.Time{}
	if wake, ok := effectOf[rollout.WakeAt](effects); ok {
		c.wakeAt = wake.Time
	}
	c.forgetUnasked()
	if why := c.objection(); why != "" {
		Fail(why)
	}
}

func effectOf[E rollout.Effect](effects []rollout.Effect) (E, bool) {
	for _, effect := range effects {
		if found, ok := effect.(E); ok {
			return found, true
		}
	}
	var none E
	return none, false
}

// objection says what is wrong with the effects, whatever the test is about.
func (c *controller) objection() string {
	apply, _ := effectOf[rollout.Apply](c.effects)
	prune, _ := effectOf[rollout.Prune](c.effects)
	drift, _ := effectOf[rollout.CheckDrift](c.effects)
	_, stores := effectOf[rollout.Store](c.effects)
	_, replaces := effectOf[rollout.ReplacePods](c.effects)
	_, runsProbes := effectOf[rollout.RunProbes](c.effects)
	writes := len(apply.Writes)+len(prune.Delete) > 0 || drift.Repair
	switch {
	case c.spec.Suspend && (writes || stores || replaces || runsProbes):
		return "it writes while suspended"
	case runsProbes && !c.spec.Probes.Enabled:
		return "it runs probes that are turned off"
	case c.state.Phase == state.Outdated && writes:
		return "it writes from an outdated state"
	case c.state.Phase.HasRollout() != (c.state.Rollout != nil):
		return fmt.Sprintf("phase %s does not agree with its rollout", c.state.Phase)
	}
	for _, w := range apply.Writes {
		if inForce, _ := c.stored.InForce().Get(w.ID); inForce.Hash != w.Hash || !c.stored.Owns(w.ID) {
			return fmt.Sprintf("it writes a version of %s that is not stored as in force", w.ID)
		}
	}
	for _, item := range prune.Delete {
		if c.stored.InForce().Has(item.ID) || !c.stored.Owns(item.ID) || item.Is(manifest.CRD) {
			return fmt.Sprintf("it deletes %s", item.ID)
		}
	}
	return ""
}

func (c *controller) forgetUnasked() {
	apply, _ := effectOf[rollout.Apply](c.effects)
	prune, _ := effectOf[rollout.Prune](c.effects)
	maps.DeleteFunc(c.work.Writes, func(id manifest.ID, result rollout.Result) bool {
		return !slices.ContainsFunc(apply.Writes, func(w rollout.Write) bool { return w.ID == id && w.Hash == result.Hash })
	})
	maps.DeleteFunc(c.work.Deletions, func(id manifest.ID, _ rollout.Result) bool {
		return !slices.ContainsFunc(slices.Concat(prune.Delete, prune.Keep), func(item state.Item) bool { return item.ID == id })
	})
	if _, ok := effectOf[rollout.DryRun](c.effects); !ok {
		c.work.DryRun = nil
	}
	if _, ok := effectOf[rollout.CheckDrift](c.effects); !ok {
		c.work.Drift = rollout.Drift{}
	}
}

// serve answers those of the requests that lucky picks, and reports whether the machine would see anything new.
func (c *controller) serve(lucky func() bool) (news bool) {
	before, logged := c.work, len(c.log)
	c.work.Writes, c.work.Deletions = maps.Clone(c.work.Writes), maps.Clone(c.work.Deletions)
	for _, effect := range c.effects {
		switch effect := effect.(type) {
		case rollout.DryRun:
			if lucky() {
				c.work.DryRun = c.dryRun(effect)
			}
		case rollout.Apply:
			for _, w := range effect.Writes {
				if lucky() {
					c.work.Writes[w.ID] = c.loggedWrite(w.Object)
				}
			}
		case rollout.CheckDrift:
			if lucky() {
				c.work.Drift = c.checkDrift(effect)
			}
		case rollout.Prune:
			c.prune(effect, lucky)
		case rollout.ReplacePods:
			c.replacePods(effect)
		case rollout.RunProbes:
			news, c.running, c.unobserved = news || c.unobserved, &effect, false
		case rollout.StopProbes:
			news, c.running, c.seen = true, nil, nil
		case rollout.Poll:
			news, c.source.PolledAt = true, c.now.Add(time.Nanosecond)
		}
	}
	return c.probe(lucky) || news || len(c.log) > logged || !reflect.DeepEqual(before, c.work)
}

func (c *controller) loggedWrite(o manifest.Object) rollout.Result {
	held := c.holds(o)
	result := c.write(o)
	if result.Outcome == rollout.Done && !held {
		c.log = append(c.log, "write "+o.ID.Name)
	}
	return result
}

func (c *controller) dryRun(dryRun rollout.DryRun) *rollout.DryRunResult {
	result := &rollout.DryRunResult{Key: dryRun.Key}
	for _, w := range dryRun.Writes {
		switch outcome := c.refuses[w.ID]; {
		case !c.refusesDryRun || outcome == rollout.NotTried:
		case outcome == rollout.Hanging:
			return nil
		case outcome == rollout.Failed:
			result.Err = errors.New("no answer")
		default:
			result.Err = rollout.Refusal(w.ID.String() + " is refused")
		}
	}
	return result
}

func (c *controller) checkDrift(check rollout.CheckDrift) rollout.Drift {
	drift := rollout.Drift{Compared: true}
	for _, o := range check.Objects {
		switch _, exists := c.objects[o.ID]; {
		case c.holds(o):
		case c.noNamespace[o.ID.Namespace]:
			drift.NoNamespace = append(drift.NoNamespace, o.ID)
		case exists && !c.edited[o.ID]:
			drift.OtherVersion = append(drift.OtherVersion, o.ID)
		case check.Repairs(o.ID):
			drift.Err = errors.Join(drift.Err, c.loggedWrite(o).Err)
		}
	}
	return drift
}

func (c *controller) prune(prune rollout.Prune, lucky func() bool) {
	for _, item := range prune.Keep {
		c.work.Deletions[item.ID] = rollout.Result{Outcome: rollout.Done}
		if _, exists := c.objects[item.ID]; exists {
			c.work.Deletions[item.ID] = rollout.Result{Outcome: rollout.Kept}
		}
	}
	for _, item := range prune.Delete {
		_, exists := c.objects[item.ID]
		switch outcome := c.refuses[item.ID]; {
		case !lucky():
		case exists && outcome == rollout.Hanging:
			c.work.Deletions[item.ID] = rollout.Result{Outcome: outcome}
		case exists && outcome != rollout.NotTried:
			c.work.Deletions[item.ID] = rollout.Result{Outcome: rollout.Failed, Err: fmt.Errorf("delete %s: a planted fault", item.ID)}
		default:
			if c.work.Deletions[item.ID] = (rollout.Result{Outcome: rollout.Done}); exists {
				c.log = append(c.log, "delete "+item.Name)
				c.delete(item.ID)
			}
		}
	}
}

func (c *controller) replacePods(replace rollout.ReplacePods) {
	for id := range c.pods {
		for _, p := range replace.Pods {
			if node := slices.Index(nodeNames, p.Node); id.Is(manifest.DaemonSet) && strings.HasPrefix(p.Name, id.Name) {
				c.log = append(c.log, "replace "+p.Name)
				c.deletePod(id, node)
			}
		}
	}
}

func always() bool { return true }

// run lets that much time pass. The machine is stepped only when something has changed or it has asked to be.
func (c *controller) run(duration time.Duration) {
	GinkgoHelper()
	c.runUntil(duration, func() bool { return false })
}

// runUntil is run, but stops after the first step at which done holds, and reports whether there was one.
func (c *controller) runUntil(duration time.Duration, done func() bool) bool {
	GinkgoHelper()
	end := c.now.Add(duration)
	for range 10000 {
		if c.step(); done() {
			return true
		}
		served := c.serve(always)
		switch rolled := c.roll(); {
		case served || rolled:
		case c.wakeAt.IsZero() || c.wakeAt.After(end):
			c.now = end
			return false
		default:
			c.now = c.wakeAt
		}
	}
	Fail("the machine never comes to rest: " + c.ready().Message)
	return false
}

// runTo runs until a phase is entered.
func (c *controller) runTo(phase state.Phase) {
	GinkgoHelper()
	Expect(c.runUntil(time.Hour, func() bool { return c.state.Phase == phase })).To(BeTrue(), "%s: %s", c.state.Phase, c.ready().Message)
}
