package rollout

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Admission is what has become of the newest commit.
type Admission struct {
	// Hold says why the commit is not on its way.
	Hold *Condition
	// Plan is set if the commit changes the render, and has been planned.
	Plan *plan.Plan
	// Started means that this step began its rollout.
	Started bool
	// Undecided means that something which decides on the commit has yet to answer.
	Undecided bool
	// NewerBase means that this release would render the same files differently.
	NewerBase bool

	// err is a request that failed.
	err    error
	dryRun *DryRun
	poll   bool
}

// NeedsBaseline reports whether the next step will plan the newest commit.
func NeedsBaseline(s State, spec Spec, source Source) bool {
	if source.Commit == nil {
		return false
	}
	return classify(handleRetry(s.State, spec, source), spec, source.Commit) == commitChanges
}

type commitClass int

const (
	commitInvalid commitClass = iota
	commitUnchanged
	// commitNewerBase has the files of the target, which this release renders differently.
	commitNewerBase
	commitFailedBefore
	// commitAwaitsHandover cannot be planned while two installs share the cluster.
	commitAwaitsHandover
	commitChanges
)

func classify(s state.State, spec Spec, commit *Commit) commitClass {
	switch {
	case commit.Err != nil:
		return commitInvalid
	case commit.Render.Objects.Equal(s.Target.Objects):
		return commitUnchanged
	case commit.Inputs == s.Target.Inputs:
		return commitNewerBase
	case s.Failed != nil && s.Failed.OnlyDNS && meansToCutDNS(spec, commit):
	case s.Failed.Repeats(commit.Inputs, commit.Render.Objects):
		return commitFailedBefore
	}
	if s.Rollout.IsHandover() {
		return commitAwaitsHandover
	}
	return commitChanges
}

// handleRetry acts on a request to retry, once Git has been asked for the commit that it is meant for.
func handleRetry(s state.State, spec Spec, source Source) state.State {
	if spec.Retry == "" || spec.Retry == s.HandledRetry || source.Request != spec.Request {
		return s
	}
	digest := ""
	if source.Commit.Err == nil {
		digest = source.Commit.Render.Objects.Digest()
	}
	return s.Retry(spec.Retry, digest)
}

// admit decides on the newest commit and, if it may go ahead, begins its rollout.
func (t step) admit(s State) State {
	commit, asked := t.obs.Source.Commit, s.probing.admission
	if s.probing.admission = (inquiry{}); commit == nil {
		return s
	}
	s.State = handleRetry(s.State, t.spec, t.obs.Source)
	class := classify(s.State, t.spec, commit)
	if class != commitChanges {
		s.Seen, s.planned = nil, nil
	}
	switch class {
	case commitInvalid:
		s.Findings.Admission.Hold = &Condition{Reason: v1alpha1.ReasonInvalidConfig, Message: diag.From(commit.Err).Error()}
	case commitUnchanged, commitNewerBase:
		s = t.admitUnchanged(s, commit)
		s.Findings.Admission.NewerBase = class == commitNewerBase
	case commitFailedBefore:
		s.Findings.Admission.Hold = t.rolledBack(s.State)
	case commitAwaitsHandover:
		s.Findings.Admission.Hold = &Condition{Reason: v1alpha1.ReasonProgressing, Message: Short(commit.Revision) +
			" waits for the handover to end" + stageInWords(s.Rollout)}
	case commitChanges:
		if t.spec.Delay > 0 {
			s.State = s.See(commit.Render.Objects.Digest(), t.now)
		}
		s = t.admitChange(s, commit, asked)
	}
	return s
}

// admitUnchanged takes a commit that leaves the target as it is.
func (t step) admitUnchanged(s State, commit *Commit) State {
	input := plan.Input{Old: commit.Render.Objects, New: commit.Render.Objects}.WithApprovalsOf(commit.Render)
	if hasApprovals := len(input.Approvals)+len(input.ApprovalFiles.Steps) > 0; hasApprovals && s.Target.Revision != commit.Revision {
		// An outdated approval is a change of its own.
		p, err := t.plan(input)
		if err != nil {
			s.Findings.Admission = refused(nil, err)
			return s
		}
		if hold := holdForApproval(p); hold != nil {
			s.Findings.Admission = Admission{Plan: &p, Hold: hold}
			return s
		}
	}
	s.Target.Revision, s.Target.Inputs, s.Failed = commit.Revision, commit.Inputs, nil
	if cutsDNS := meansToCutDNS(t.spec, commit); s.Probing != nil && s.Probing.CutsDNS != cutsDNS {
		probing := *s.Probing
		probing.CutsDNS, s.Probing = cutsDNS, &probing
	}
	return s
}

// planned is a plan with what it was made from.
type planned struct {
	input plan.Input
	plan  plan.Plan
}

// admitChange plans and checks a commit, and begins its rollout if nothing holds it. asked is what it has asked the probes so far.
func (t step) admitChange(s State, commit *Commit, asked inquiry) State {
	if a, ok := t.canPlan(commit); !ok {
		if s.Findings.Admission = a; a.Undecided {
			s.probing.admission = asked
		}
		return s
	}
	from, direction := s.State, directionOf(s.State, commit.Render.Objects)
	// What runs may keep its defects, or one old mistake would block every other commit. So may what an undo returns to.
	if defects := newDefects(s.State, *t.obs.Baseline, commit.Render); len(defects) > 0 && !direction.undoes() {
		s.Findings.Admission.Hold = &Condition{Reason: v1alpha1.ReasonInvalidConfig, Message: defects.Error()}
		return s
	}
	if direction == abandons {
		from = s.Landed()
	}
	input := PlanInput(from, commit.Render, t.factsToPlanWith(s), *t.obs.Baseline)
	if s.planned == nil || !reflect.DeepEqual(s.planned.input, input) {
		p, err := t.plan(input)
		if err != nil {
			s.Findings.Admission = refused(nil, err)
			return s
		}
		s.planned = &planned{input, p}
	}
	p := s.planned.plan
	if len(p.Stages) == 0 && len(p.Held()) == 0 {
		// What runs is already right, but is not yet recorded as ours.
		p.Stages = []plan.Stage{{Name: "apply", Objects: input.New}}
	}
	s.Findings.Admission = t.hold(from, input, p, direction)
	// After a failed poll the commit may have been withdrawn.
	if s.Findings.Admission.Hold != nil || t.spec.Suspend || t.obs.Source.Failure != nil {
		return s
	}
	return t.start(s, from, proposal{commit: commit, input: input, plan: p, direction: direction}, asked)
}

// start begins a commit's rollout, once the API server and the probes have had their say.
func (t step) start(s State, from state.State, p proposal, asked inquiry) State {
	p, hold := t.withCanaries(s, p)
	if s.Findings.Admission = (Admission{Plan: &p.plan, Hold: hold}); hold != nil {
		return s
	}
	dryRun := t.dryRunOf(from, p.plan.Stages, p.direction)
	if len(dryRun.Writes) > 0 {
		if s.Findings.Admission = t.awaitDryRun(dryRun, &p.plan); s.Findings.Admission.dryRun != nil {
			return s
		}
		// Its answer stands only while it is asked for.
		s.Findings.Admission.dryRun = &dryRun
	}
	verification := t.verificationOf(s, p)
	if verification != state.Unverified {
		if asked, hold = t.awaitProbes(s, p, asked); hold != nil {
			s.probing.admission, s.Findings.Admission.Hold = asked, hold
			return s
		}
	}
	change := t.changeOf(s, p)
	change.Verification, from.Probing = verification, t.probingFor(s, p, verification)
	s.State = from.Begin(change)
	s.Findings.Admission, s.planned = Admission{Plan: &p.plan, Started: true}, nil
	return s
}

// newDefects returns the defects of the objects that are neither in force nor, at an adoption, in the cluster.
func newDefects(s state.State, baseline Baseline, render *manifest.Render) diag.List {
	if len(render.Defects) == 0 {
		return nil
	}
	defects, _ := render.NewDefects(baseline.Live.With(s.InForce()...))
	return defects
}

// canPlan reports whether a commit can be planned, and otherwise what that means for it.
func (t step) canPlan(commit *Commit) (Admission, bool) {
	baseline := t.obs.Baseline
	if baseline == nil || t.obs.Cluster == nil {
		hold := &Condition{Reason: v1alpha1.ReasonProgressing, Message: "reading the cluster"}
		return Admission{Undecided: t.obs.ClusterErr == nil, Hold: hold}, false
	}
	if baseline.Err != nil {
		return refused(nil, baseline.Err), false
	}
	if err := state.CheckSize(commit.Render.Objects); err != nil {
		return refused(nil, Refusal(err.Error())), false
	}
	return Admission{}, true
}

// PlanInput describes the way from what runs to a render.
func PlanInput(s state.State, render *manifest.Render, facts *plan.Facts, baseline Baseline) plan.Input {
	input := plan.Input{
		Old: s.InForce(), New: render.Objects, Cluster: render.Settings.Cluster,
		Facts: facts, Live: len(baseline.Live) > 0, Adopting: baseline.Adopting, Handover: baseline.Handover,
		Unmanaged: baseline.Unmanaged, LiveHostEndpoints: baseline.LiveHostEndpoints,
	}
	if len(baseline.Edited)+len(baseline.Live) > 0 {
		input.Old = input.Old.With(slices.Concat(baseline.Edited, baseline.Live)...)
	}
	input.Old = plan.WithoutCanaries(input.Old)
	if s.Rollout != nil && s.Rollout.ChecksHealth() {
		input.Origin = s.Rollout.Origin
	}
	return input.WithApprovalsOf(render).WithTrafficOf(render)
}

// plan keeps a fault in the planner from ending the step, and with it drift repair.
func (t step) plan(input plan.Input) (p plan.Plan, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = Refusal(fmt.Sprintf("the commit cannot be planned, which is a fault in calico-gitops: %v; revert it, and report this", fault))
		}
	}()
	return t.provider.Plan(input), nil
}

func (t step) changeOf(s State, p proposal) state.Change {
	input := p.input
	change := state.Change{
		Target: state.Render{Revision: p.commit.Revision, Inputs: p.commit.Inputs, Objects: input.New},
		Old:    input.Old, Plan: p.plan, Undo: p.undoes(), Handover: input.Handover != nil, Conditions: t.conditions(s),
	}
	if s.Phase != state.Empty || change.Handover {
		// A rollback may write what was read from the cluster.
		change.Old = input.Comparable()
	}
	// A commit carries on with what the rollout that it replaces has not yet written or deleted.
	landed := change.Old
	if s.Rollout != nil {
		landed = s.Landed().InForce()
	}
	change.SkipsApplications = p.direction.undoes() || standsApartFromApplications(landed, input.New)
	return change
}

// standsApartFromApplications reports whether a change is to the network's own objects, and to no
// cluster-wide policy. Such a policy may rely on those in applications' namespaces, as a default deny does.
func standsApartFromApplications(old, target manifest.Set) bool {
	namespaces, changed := ourNamespaces(old, target), manifest.Changed(old, target)
	isOurs := func(id manifest.ID) bool { return namespaces[id.Namespace] && !id.IsPolicy() }
	isClusterPolicy := func(id manifest.ID) bool { return id.Namespace == "" && id.IsPolicy() }
	return slices.ContainsFunc(changed, isOurs) && !slices.ContainsFunc(changed, isClusterPolicy)
}

// refused turns an error into what it means for the commit.
func refused(p *plan.Plan, err error) Admission {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return Admission{Plan: p, Hold: &Condition{Reason: v1alpha1.ReasonPreflightFailed, Message: refusal.Error()}}
	}
	return Admission{Plan: p, err: err}
}

func (t step) rolledBack(s state.State) *Condition {
	message := "%s failed and was rolled back to %s: %s; commit a fix, or run calico-gitops sync --retry"
	switch {
	case s.Failed.Requested:
		message = "%s was rolled back to %s on %s; that holds until Git changes this cluster, or you run calico-gitops sync --retry"
	case s.Failed.OnlyDNS && t.spec.Probes.Enabled:
		message += "; if the cut is meant, say so in spec.traffic.expect: from " + t.spec.Probes.Namespace + "/* to kube-system/k8s-app=kube-dns on 53/UDP is Deny"
	}
	if s.Phase == state.Empty {
		message += "; until then, scale the operator up again"
	}
	return &Condition{Reason: v1alpha1.ReasonRolledBack, Message: fmt.Sprintf(message, Short(s.Failed.Revision), destination(s), s.Failed.Cause)}
}
