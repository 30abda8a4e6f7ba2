package review

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Observed is one cluster's directory, and what its API server said.
type Observed struct {
	Tree   repo.Tree
	Dir    string
	Render *manifest.Render
	Input  plan.Input
	// Plan is that of Input.
	Plan  plan.Plan
	Drift []v1alpha1.DriftRecord
	// Refusals say why the plan's writes would fail, and Warnings what could not be read or tried.
	Refusals []string
	Warnings diag.List
	// ReadWorkloads, if set, lists what runs in the cluster. It is called only for a change that bears on traffic.
	ReadWorkloads func() (manifest.Set, error)
}

// Compare reports what the controller would do. The cluster is listed even if nothing changes.
func (o Observed) Compare(withDiff bool) Result {
	status := Changed
	if len(o.Input.Old) == 0 {
		status = Added
	}
	p := o.Plan
	cluster := newCluster(o.Dir, status, p)
	cluster.customAgent = customAgentIn(o.Input.New)
	o.addTraffic(&cluster)
	defects, tolerated := o.Render.NewDefects(o.Input.Old)
	problems, warnings := plan.Preflight(o.Input.New, o.Input.Facts)
	for _, refusal := range slices.Backward(o.Refusals) {
		cluster.forbid("dryRun", refusal)
	}
	if p.Risk() != plan.Forbidden {
		cluster.refuse(problems)
	}
	cluster.Warnings = slices.Concat(cluster.Warnings, o.Warnings, o.Render.Warnings, tolerated,
		Check(o.Tree, o.Dir, o.Render), locate(o.Tree, o.Dir, warnings)).Sorted()
	cluster.Warnings = append(cluster.Warnings, o.unmetRequirements(cluster.Stages)...)
	cluster.Changes = append([]plan.Change{}, cluster.Changes...)
	cluster.Capacity, cluster.Live = capacity(o.Input.New), o.live()
	cluster.pending = pendingApprovals{dir: p.ApprovalsFrom, steps: stepsToApprove(cluster)}
	if withDiff {
		cluster.Diff = (&differ{}).between(o.Input.Comparable(), o.Input.New)
	}
	return Result{Clusters: []Cluster{cluster}, Problems: append(defects, rendered{o.Render, o.Tree}.brokenExpectations()...).Sorted()}
}

// unmetRequirements says what each stage would wait for, if the cluster stayed as it is.
func (o Observed) unmetRequirements(stages []plan.Stage) diag.List {
	if o.Input.Facts == nil {
		return nil
	}
	var warnings diag.List
	inForce := o.Input.Old
	for i, stage := range stages {
		for _, requirement := range newRequirements(stages, i) {
			if waiting := requirement.Check(o.Input.Facts, inForce); waiting != "" {
				warnings = append(warnings, diag.Problem{Message: "as things stand, stage " + stage.Name + " would be " + waiting})
			}
		}
		inForce = stage.Objects
	}
	return warnings
}

// newRequirements leaves out those that the stage before has too.
func newRequirements(stages []plan.Stage, i int) []plan.Requirement {
	return slices.DeleteFunc(slices.Clone(stages[i].Requirements()), func(r plan.Requirement) bool {
		return i > 0 && slices.Contains(stages[i-1].Requirements(), r)
	})
}

// refuse shows what the controller's preflight would refuse as forbidden changes.
func (c *Cluster) refuse(problems diag.List) {
	for _, problem := range slices.Backward(problems) {
		c.forbid(problem.Field, problem.Error())
	}
}

func (c *Cluster) forbid(check, why string) {
	c.Risk, c.Stages = plan.Forbidden, nil
	c.Changes = slices.Insert(c.Changes, 0, plan.Change{ID: "preflight/" + check + ":passes->fails", Risk: plan.Forbidden, Summary: why + "."})
}

func (o Observed) live() *Live {
	live := &Live{Drift: o.Drift}
	if facts := o.Input.Facts; facts != nil {
		live.Nodes = len(facts.Nodes)
		hostLocal := plan.Observe(o.Input.Old).IPAM == v1alpha1.IPAMHostLocal
		for _, pool := range facts.Pools {
			live.Pools = append(live.Pools, PoolUse{
				Name: pool.Name, CIDR: pool.CIDR.String(), InUse: pool.InUse(facts.Nodes, hostLocal),
				Blocks: pool.Capacity(), BlocksUsed: pool.Blocks, Addresses: pool.Allocations,
			})
		}
	}
	return live
}
