// Package preflight looks at a cluster before the first write: what runs there,
// who else manages it, and whether the API server would take a render.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Refusal is a finding that a person must act on, as against a failed request.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Inspector reads a cluster, and again only what has changed. It is for one goroutine.
type Inspector struct {
	applier *apply.Applier
	view    *cluster.View

	read map[manifest.ID]liveObject
	// operator is the last look for a Calico that the Tigera operator runs.
	operator struct {
		at    time.Time
		found bool
	}
}

type liveObject struct {
	stamp  cluster.Stamp
	object manifest.Object
	ours   bool
	// manager names a controller that would undo our writes.
	manager string
}

// NewInspector returns an inspector that has read nothing yet.
func NewInspector(applier *apply.Applier, view *cluster.View) *Inspector {
	return &Inspector{applier: applier, view: view}
}

// Input describes the way from what runs to a render. Objects that the render
// names and that exist without being ours are read from the cluster. So are those that
// it would overwrite, and that drifted says were edited by hand and left so.
func (i *Inspector) Input(ctx context.Context, s state.State, render *manifest.Render, facts *plan.Facts, drifted func(manifest.ID) bool) (plan.Input, error) {
	input := plan.Input{Old: s.InForce(), New: render.Objects, Approvals: render.Settings.Approvals, Cluster: render.Settings.Cluster, Facts: facts}
	if s.Rollout != nil && s.Rollout.Gated {
		input.Origin = s.Rollout.Origin
	}
	// A CRD tells the planner nothing, and is large.
	unowned := render.Objects.Filter(func(o manifest.Object) bool { return s.Phase(o.ID) == "" && !o.ID.Is(manifest.CRD) })
	first := len(s.InForce()) == 0
	if first {
		unowned = slices.Concat(unowned, landmarks)
	}
	found, err := i.live(ctx, slices.Concat(unowned, edited(s, render.Objects, facts, drifted)))
	if err != nil {
		return input, err
	}
	var objects []manifest.Object
	for _, live := range found {
		if inForce, ours := s.InForce().Get(live.object.ID); ours {
			if inForce, err = asEdited(inForce, live.object); err != nil {
				return input, err
			}
			input.Old = input.Old.With(inForce)
			continue
		}
		if live.manager != "" {
			return input, refuse("%s is still managed by %s; hand it over first, as docs/adoption.md describes", live.object.ID, live.manager)
		}
		objects = append(objects, live.object)
		input.Adopting = input.Adopting || first && live.object.ID.IsNodeAgent() && !live.ours
	}
	if len(objects) > 0 {
		input.Old, input.Live = input.Old.With(objects...), true
	}
	if first {
		err = i.checkOperator(ctx)
	}
	if err == nil {
		err = i.checkTwins(ctx, s, unowned)
	}
	return input, err
}

// landmarks tell how another installer's Calico is set up, whether or not we render them.
var landmarks = manifest.Set{
	landmark(manifest.DaemonSet.Group, "DaemonSet", "kube-system", "calico-node"),
	landmark(manifest.DaemonSet.Group, "DaemonSet", "kube-system", "canal"),
	landmark("", "ConfigMap", "kube-system", "calico-config"),
	landmark("", "ConfigMap", "kube-system", "canal-config"),
}

func landmark(group, kind, namespace, name string) manifest.Object {
	return manifest.Object{ID: manifest.ID{Group: group, Kind: kind, Namespace: namespace, Name: name}, Version: "v1"}
}

// live returns those of the objects that exist.
func (i *Inspector) live(ctx context.Context, objects manifest.Set) ([]liveObject, error) {
	stamps, err := i.view.Stamps(ctx, objects)
	if err != nil {
		return nil, explain(err)
	}
	read := map[manifest.ID]liveObject{}
	var found []liveObject
	for _, o := range objects {
		stamp, exists := stamps[o.ID]
		if _, repeated := read[o.ID]; !exists || repeated {
			continue
		}
		live := i.read[o.ID]
		if live.stamp != stamp {
			u, err := i.applier.Get(ctx, o.ID, o.Version)
			if err != nil {
				return nil, explain(err)
			}
			if u == nil {
				continue
			}
			if live, err = freeze(u); err != nil {
				return nil, err
			}
			live.object.Yields = o.Yields
		}
		read[o.ID], found = live, append(found, live)
	}
	i.read = read
	return found, nil
}

func freeze(u *unstructured.Unstructured) (live liveObject, err error) {
	live = liveObject{stamp: cluster.StampOf(u), ours: apply.Ours(u)}
	if _, ok := u.GetAnnotations()["resources.gardener.cloud/origin"]; ok {
		live.manager = "Gardener"
	} else if ref := metav1.GetControllerOf(u); ref != nil {
		live.manager = ref.Kind + " " + ref.Name
	} else if refs := u.GetOwnerReferences(); len(refs) > 0 && manifest.IDOf(u).IsNodeAgent() {
		live.manager = refs[0].Kind + " " + refs[0].Name
	}
	u.SetManagedFields(nil)
	unstructured.RemoveNestedField(u.Object, "status")
	live.object, err = manifest.FromUnstructured(u)
	return live, err
}

func (i *Inspector) checkOperator(ctx context.Context) error {
	id := manifest.ID{Group: manifest.DaemonSet.Group, Kind: manifest.DaemonSet.Kind, Namespace: "calico-system", Name: "calico-node"}
	if time.Since(i.operator.at) > RetryInterval {
		live, err := i.applier.Get(ctx, id, "v1")
		if err != nil {
			return explain(err)
		}
		i.operator.at, i.operator.found = time.Now(), live != nil
	}
	if i.operator.found {
		return refuse("the Tigera operator runs Calico here (%s); hand it over first, as docs/adoption.md describes", id)
	}
	return nil
}

// checkTwins refuses a new Deployment whose pods another one already runs, as
// Gardener's typha does under another name. The two would fight for a host port.
func (i *Inspector) checkTwins(ctx context.Context, s state.State, added manifest.Set) error {
	for _, o := range added.OfKind(manifest.Deployment) {
		var deployment struct {
			Spec struct {
				Selector *metav1.LabelSelector `json:"selector"`
			} `json:"spec"`
		}
		if err := o.Decode(&deployment); err != nil {
			return Refusal(err.Error())
		}
		others, err := i.view.Deployments(ctx, o.ID.Namespace)
		if err != nil {
			return explain(err)
		}
		for _, other := range others {
			if other.ID != o.ID && s.Phase(other.ID) == "" && other.Selector == metav1.FormatLabelSelector(deployment.Spec.Selector) {
				return refuse("%s already runs the pods that %s selects (%s); use its name (for typha, spec.typha.name: %s), or delete it", other.ID, o.ID, other.Selector, other.ID.Name)
			}
		}
	}
	return nil
}
