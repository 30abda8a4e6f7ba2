// Package review finds the clusters that a change reaches, plans each, and
// writes the result for people and programs.
package review

import (
	"path"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Result is the plan of a fleet. Its JSON form is a promise to users.
type Result struct {
	// Clusters holds those that change, riskiest first.
	Clusters []Cluster `json:"clusters"`
	// Problems are the errors in the head. A cluster that does not render is not in Clusters.
	Problems diag.List `json:"problems,omitempty"`
	// Skipped warns of the files that look like a cluster's, but are not read.
	Skipped diag.List `json:"skipped,omitempty"`
}

// Status says what becomes of a cluster's directory.
type Status string

// The statuses.
const (
	Changed Status = "changed"
	Added   Status = "added"
	Removed Status = "removed"
	Renamed Status = "renamed"
	// Mended means that the change fixes a cluster that does not render in the base. The word is part of the JSON output.
	Mended Status = "mended"
)

// Cluster is the plan of one cluster.
type Cluster struct {
	Name    string        `json:"name"`
	Path    string        `json:"path"`
	Status  Status        `json:"status"`
	Risk    plan.Risk     `json:"risk"`
	Changes []plan.Change `json:"changes"`
	// Flows are those that the change cuts or opens, essential ones first. OmittedFlows counts those past the planner's bound.
	Flows        []traffic.Flow `json:"flows,omitempty"`
	OmittedFlows int            `json:"omittedFlows,omitempty"`
	// StagedFlows are those that the changed staged policies would cut or open if they were enforced.
	StagedFlows []traffic.Flow   `json:"stagedFlows,omitempty"`
	Sets        []plan.SetChange `json:"sets,omitempty"`
	// Settings are the effective settings that differ.
	Settings []Setting    `json:"settings,omitempty"`
	Stages   []plan.Stage `json:"stages,omitempty"`
	Restarts []string     `json:"restarts,omitempty"`
	// Capacity is given when it changes, or a cluster is asked.
	Capacity []plan.Room `json:"capacity,omitempty"`
	Warnings diag.List   `json:"warnings,omitempty"`
	Live     *Live       `json:"live,omitempty"`
	// Diff holds the objects that differ, if they were asked for.
	Diff []ObjectDiff `json:"diff,omitempty"`

	// customAgent names the node agent of a CNI other than Calico.
	customAgent string
	pending     pendingApprovals
}

// Live is what only the cluster knows.
type Live struct {
	Nodes int                    `json:"nodes"`
	Pools []PoolUse              `json:"pools,omitempty"`
	Drift []v1alpha1.DriftRecord `json:"drift,omitempty"`
}

// PoolUse says how full a live pool is.
type PoolUse struct {
	Name       string `json:"name"`
	CIDR       string `json:"cidr"`
	InUse      bool   `json:"inUse"`
	Blocks     int64  `json:"blocks"`
	BlocksUsed int    `json:"blocksUsed"`
	Addresses  int    `json:"addresses"`
}

// Held reports whether a change is forbidden, or disruptive and not approved.
func (r Result) Held() bool { return slices.ContainsFunc(r.Clusters, Cluster.held) }

func (c Cluster) held() bool { return slices.ContainsFunc(c.Changes, plan.Change.Held) }

// newCluster keeps what a report shows of a plan, and none of its objects.
func newCluster(dir string, status Status, p plan.Plan) Cluster {
	c := Cluster{Name: path.Base(dir), Path: dir, Status: status, Risk: p.Risk(), Changes: p.Changes, Warnings: p.Warnings}
	c.Flows, c.OmittedFlows, c.StagedFlows, c.Sets = p.Flows, p.OmittedFlows, p.StagedFlows, p.Sets
	for _, stage := range p.Stages {
		stage.Objects = nil
		c.Stages = append(c.Stages, stage)
	}
	for _, id := range p.Restarts {
		c.Restarts = append(c.Restarts, id.String())
	}
	return c
}

// note adds a change of the repository, which does nothing to the cluster.
func (c *Cluster) note(id, summary string) {
	c.Changes = append(c.Changes, plan.Change{ID: id, Risk: plan.Safe, Summary: diag.OneLine(summary)})
}

// capacity returns the room that a set gives its pods. Under host-local, blocks mean nothing.
func capacity(set manifest.Set) []plan.Room {
	network := plan.Observe(set)
	rooms := plan.Rooms(network.Pools)
	for i := range rooms {
		if network.IPAM == v1alpha1.IPAMHostLocal {
			rooms[i].Blocks = 0
		}
	}
	return rooms
}

// customAgentIn returns "" for Calico.
func customAgentIn(objects manifest.Set) string {
	if agent, isCustom := objects.CustomAgent(); isCustom {
		return agent.ID.Name
	}
	return ""
}

// isAllCalico reports whether texts about the whole report may name Calico.
func (r Result) isAllCalico() bool {
	return !slices.ContainsFunc(r.Clusters, func(c Cluster) bool { return c.customAgent != "" })
}
