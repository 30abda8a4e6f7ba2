package rollout_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

func TestRollout(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Rollout")
}

// The table tests run a small CNI that is not Calico, so they also show that the machine assumes nothing of Calico.

const (
	// missing is an image that cannot be pulled.
	missing = "missing"
	// large is one that takes long to pull.
	large = "large"
	// oneWay is an image that cannot be rolled back.
	oneWay   = "one-way"
	approval = "tunnel"
	settle   = 10 * time.Second
)

func object(apiVersion, kind, namespace, name, spec string) manifest.Object {
	o, err := manifest.FromJSON(fmt.Appendf(nil,
		`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q},"spec":%s}`, apiVersion, kind, namespace, name, spec))
	if err != nil {
		panic(err)
	}
	return o
}

func agent(image string) manifest.Object {
	return object("apps/v1", "DaemonSet", "net", "agent", fmt.Sprintf(`{"template":{"image":%q}}`, image))
}

func onDeleteAgent(image string) manifest.Object {
	return object("apps/v1", "DaemonSet", "net", "agent", fmt.Sprintf(`{"template":{"image":%q},"updateStrategy":{"type":"OnDelete"}}`, image))
}

func helper(image string) manifest.Object {
	return object("apps/v1", "Deployment", "net", "helper", fmt.Sprintf(`{"template":{"image":%q}}`, image))
}

func config(value string) manifest.Object {
	return object("v1", "ConfigMap", "net", "config", fmt.Sprintf("%q", value))
}

func tunnel(kind string) manifest.Object {
	return object("example.com/v1", "Tunnel", "", "pods", fmt.Sprintf("%q", kind))
}

// policy is one of the user's: an application's, or without a namespace a cluster-wide one.
func policy(namespace, name, rule string) manifest.Object {
	kind := "NetworkPolicy"
	if namespace == "" {
		kind = "GlobalNetworkPolicy"
	}
	o := object(manifest.CalicoGroup+"/v1", kind, namespace, name, fmt.Sprintf("%q", rule))
	o.Own = true
	return o
}

// expiringRoutes has the nodes drop their routes to one whose agent stays away.
var expiringRoutes = object("v1", "ConfigMap", "net", "routes", `"expire"`)

var first = manifest.NewSet(config("1"), agent("1"), helper("1"), tunnel("a"))

// smallCNI restarts its agent before it switches its tunnel, and undoes that in reverse.
type smallCNI struct{}

func (smallCNI) Plan(in plan.Input) plan.Plan {
	changed := manifest.Changed(in.Old, in.New)
	if len(changed) == 0 {
		return plan.Plan{}
	}
	change := plan.Change{ID: "change", Risk: plan.Safe}
	if slices.ContainsFunc(changed, manifest.ID.IsWorkload) {
		change.Risk = plan.Rolling
	}
	stages := []plan.Stage{{Name: "apply", Objects: in.New}}
	before, _ := in.Old.Get(tunnel("").ID)
	switch after, _ := in.New.Get(tunnel("").ID); {
	case after.Hash == tunnel("forbidden").Hash:
		return plan.Plan{Changes: []plan.Change{{ID: "tunnel", Risk: plan.Forbidden}}}
	case after.Hash == tunnel("panics").Hash:
		panic("a planted fault")
	case before.Hash == "" || before.Hash == after.Hash:
	case in.Origin.Equal(in.New):
		change.Risk, change.Approved, stages = plan.Disruptive, true, undoStages(in.Old, in.New)
	default:
		change = plan.Change{ID: approval, Risk: plan.Disruptive, Approved: slices.Contains(in.Approvals, approval)}
		stages = []plan.Stage{
			{Name: "nodes", Objects: in.New.With(before)},
			{Name: "switch", Objects: in.New, Requires: plan.NodeRoutes, Settle: settle, Paths: []plan.Path{{Kind: probe.NodeUDP, For: "a tunnel", Port: 4790}}},
		}
		if after.Hash == tunnel("peered").Hash {
			stages[0].Settle, stages[0].AwaitsSessions = 3*settle, true
		}
	}
	was, _ := in.Old.Get(agent("").ID)
	if now, _ := stages[0].Objects.Get(was.ID); plan.Restarts(was, now) {
		stages[0].CanaryStages = []plan.CanaryKind{plan.CanaryNodes}
	}
	return plan.Plan{Changes: []plan.Change{change}, Stages: stages}
}

func undoStages(current, healthy manifest.Set) []plan.Stage {
	old, _ := healthy.Get(tunnel("").ID)
	if switched := current.With(old); !switched.Equal(current) && !switched.Equal(healthy) {
		return []plan.Stage{{Name: "switch", Objects: switched, Settle: settle}, {Name: "nodes", Objects: healthy}}
	}
	return []plan.Stage{{Name: "apply", Objects: healthy}}
}

func (smallCNI) Rollback(current, healthy manifest.Set, _ *plan.Facts) ([]plan.Stage, string) {
	if o, _ := current.Get(agent("").ID); o.Hash == agent(oneWay).Hash {
		return nil, "it cannot be undone"
	}
	return undoStages(current, healthy), ""
}

func (smallCNI) Problems(objects manifest.Set, _ *plan.Facts) diag.List {
	if o, _ := objects.Get(config("").ID); o.Hash == config("overlaps").Hash {
		return diag.List{{Message: "it overlaps a node"}}
	}
	return nil
}

func (smallCNI) Unmet(_ plan.Requirement, facts *plan.Facts, _ manifest.Set) string {
	for _, node := range facts.Nodes {
		if node.NetworkUnavailable {
			return "waiting for a route to " + node.Name
		}
	}
	return ""
}

func (smallCNI) NodeAgent(objects manifest.Set) (manifest.Object, bool) {
	return objects.Get(agent("").ID)
}

func (smallCNI) MTU(objects manifest.Set) int {
	o, _ := objects.Get(config("").ID)
	return strings.Count(string(o.JSON), "jumbo")
}

func (smallCNI) RoutesOutliveAgent(objects manifest.Set) time.Duration {
	if objects.Has(expiringRoutes.ID) {
		return 40 * time.Second
	}
	return 0
}

func (smallCNI) Site(_ manifest.Set, nodes []plan.Node) plan.Site { return plan.Site{Nodes: nodes} }

func (smallCNI) MissingSessions(_ manifest.Set, nodes []plan.Node, established map[string][]netip.Addr) string {
	for _, node := range nodes {
		if len(established[node.Name]) == 0 {
			return "waiting for a session of " + node.Name
		}
	}
	return ""
}

func (smallCNI) CarriesTraffic(o manifest.Object) bool { return !o.Own && o.ID != helper("").ID }

func (smallCNI) KeepReason(manifest.ID, manifest.Set, *plan.Facts) string { return "" }
