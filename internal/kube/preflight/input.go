// Package preflight looks at a cluster before the first write: what runs there,
// who else manages it, and whether the API server would take a render.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

func refuse(format string, args ...any) error { return rollout.Refusal(fmt.Sprintf(format, args...)) }

// Inspector reads a cluster, and again only what has changed. It is for one goroutine.
type Inspector struct {
	// ReleasedByGardener is the NetworkSync's annotation of that name.
	ReleasedByGardener bool

	applier *apply.Applier
	view    *cluster.View

	read map[manifest.ID]liveObject
	// others holds the policies that were read for not being ours.
	others   map[manifest.ID]otherPolicy
	operator operatorInstall
}

type liveObject struct {
	stamp  cluster.Stamp
	object manifest.Object
	ours   bool
	// hasShortName means that Calico's API has made it, and shows it without its tier.
	hasShortName bool
	// manager names a controller that would undo our writes.
	manager string
	// fromGardenersCalico means that this is Gardener's resource manager, for Gardener's own Calico extension.
	fromGardenersCalico bool
}

// NewInspector returns an inspector that has read nothing yet.
func NewInspector(applier *apply.Applier, view *cluster.View) *Inspector {
	return &Inspector{applier: applier, view: view}
}

// Baseline reads what a plan for a render must know beside the objects in force: those that the render names and
// that exist without being ours, and those that it would overwrite and that drifted says were edited by hand and left so.
func (i *Inspector) Baseline(ctx context.Context, s state.State, render manifest.Set, facts *plan.Facts, drifted func(manifest.ID) bool) rollout.Baseline {
	baseline, err := i.readBaseline(ctx, s, render, facts, drifted)
	if err == nil {
		err = i.checkAPI(ctx, s.InForce(), render)
	}
	if err == nil {
		err = cmp.Or(i.checkTwins(ctx, s, render), i.checkOtherAgents(ctx, s, render))
	}
	if err == nil {
		baseline.Unmanaged, err = i.unmanaged(ctx, s, render, baseline)
		baseline.LiveHostEndpoints = i.foundAutomaticHosts()
	}
	baseline.Err = err
	return baseline
}

func (i *Inspector) readBaseline(ctx context.Context, s state.State, render manifest.Set, facts *plan.Facts, drifted func(manifest.ID) bool) (rollout.Baseline, error) {
	wanted := slices.Concat(unknownObjects(s, render), possibleTwins(s, render), edited(s, render, facts, drifted))
	var operators manifest.Set
	var err error
	if len(s.InForce()) == 0 {
		if operators, err = i.operatorsCalico(ctx, render, facts); err != nil {
			return rollout.Baseline{}, err
		}
	}
	if len(operators) > 0 {
		wanted = append(wanted, manifest.Object{ID: plan.HandoverRightsID, Version: "v1"})
	}
	found, err := i.live(ctx, wanted)
	switch {
	case err != nil:
		return rollout.Baseline{}, err
	case len(operators) > 0:
		return handoverBaseline(s, render, found, operators)
	}
	return baselineOf(s, render, found)
}

// Forget frees the live objects that were read for a commit which no longer needs them.
func (i *Inspector) Forget() { i.read, i.others, i.operator = nil, nil, operatorInstall{} }

// unknownObjects lists the objects of which the stored state cannot say what the cluster holds.
func unknownObjects(s state.State, render manifest.Set) manifest.Set {
	outdated := s.Phase == state.Outdated
	unknown := render.Filter(func(o manifest.Object) bool { return outdated || !s.Owns(o.ID) })
	if outdated {
		for _, item := range s.Inventory {
			unknown = append(unknown, manifest.Object{ID: item.ID, Version: item.Version})
		}
	}
	if len(s.InForce()) == 0 {
		unknown = append(unknown, installObjects...)
	}
	// A CRD tells the planner nothing, and is large.
	return slices.DeleteFunc(unknown, func(o manifest.Object) bool { return o.ID.Is(manifest.CRD) })
}

// possibleTwins lists the names under which Calico's API would have stored the policies that the render is to take over.
func possibleTwins(s state.State, render manifest.Set) manifest.Set {
	var twins manifest.Set
	for _, o := range render {
		twin, can := o.ID.Twin()
		if !can || render.Has(twin) || s.InForce().Has(twin) {
			continue
		}
		isTakenOver := !s.Owns(o.ID) || s.Item(o.ID).State == state.Intended
		if isTakenOver && !s.Owns(twin) || s.Item(twin).Twin {
			twins = append(twins, manifest.Object{ID: twin, Version: o.Version, Own: true})
		}
	}
	return twins
}

func baselineOf(s state.State, render manifest.Set, found []liveObject) (rollout.Baseline, error) {
	var baseline rollout.Baseline
	agent, _ := render.NodeAgent()
	for _, live := range found {
		id := live.object.ID
		inForce, isInForce := s.InForce().Get(id)
		switch {
		case isInForce:
			next, _ := render.Get(id)
			object, err := asEdited(inForce, next, live.object)
			if err != nil {
				return baseline, err
			}
			baseline.Edited = append(baseline.Edited, object)
		case render.Replaces(id) && !live.hasShortName && !live.ours:
			// Somebody has chosen that name, so it is another policy.
		case live.manager != "":
			return baseline, refuse("%s is still managed by %s; hand it over first, as docs/adoption.md describes", id, live.manager)
		case s.Owns(id) && live.ours && !render.Has(id):
			// The planner takes a live object that Git lacks for somebody else's, and would not judge its removal.
			object, err := asRendered(live.object)
			if err != nil {
				return baseline, err
			}
			baseline.Edited = append(baseline.Edited, object)
		default:
			baseline.Live = append(baseline.Live, live.object)
			if isAgent := id.IsNodeAgent() || id == agent.ID; len(s.InForce()) == 0 && isAgent && !live.ours {
				baseline.Adopting = true
			}
		}
	}
	return baseline, nil
}

// asRendered leaves out the metadata that the API server maintains.
func asRendered(live manifest.Object) (manifest.Object, error) {
	object, err := live.Edit(func(u *unstructured.Unstructured) error {
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
			unstructured.RemoveNestedField(u.Object, "metadata", field)
		}
		return nil
	})
	object.Own = live.ID.IsPolicy()
	return object, err
}

// installObjects show how another installer's Calico is set up, whether or not we render them.
var installObjects = manifest.Set{
	reference(manifest.DaemonSet.Group, "DaemonSet", "kube-system", "calico-node"),
	reference(manifest.DaemonSet.Group, "DaemonSet", "kube-system", "canal"),
	reference("", "ConfigMap", "kube-system", "calico-config"),
	reference("", "ConfigMap", "kube-system", "canal-config"),
}

func reference(group, kind, namespace, name string) manifest.Object {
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
			live.object.Yields, live.object.Own = o.Yields, o.Own
		}
		if read[o.ID] = live; live.fromGardenersCalico && i.ReleasedByGardener {
			live.manager = ""
		}
		found = append(found, live)
	}
	i.read = read
	return found, nil
}

func freeze(u *unstructured.Unstructured) (live liveObject, err error) {
	live = liveObject{stamp: cluster.StampOf(u), ours: apply.Ours(u), hasShortName: stored.HasShortName(u)}
	if origin, ok := u.GetAnnotations()["resources.gardener.cloud/origin"]; ok {
		live.manager, live.fromGardenersCalico = "Gardener", strings.HasSuffix(origin, "/"+v1alpha1.GardenerCalicoResource)
	} else if ref := metav1.GetControllerOf(u); ref != nil {
		live.manager = ref.Kind + " " + ref.Name
	} else if refs := u.GetOwnerReferences(); len(refs) > 0 && manifest.IDOf(u).IsNodeAgent() {
		live.manager = refs[0].Kind + " " + refs[0].Name
	}
	unstructured.RemoveNestedField(u.Object, "status")
	live.object, err = asCalicoSees(u)
	return live, err
}

// checkAPI refuses a render for other CRDs than those that hold the cluster's data. Where both groups exist, that is the default one.
func (i *Inspector) checkAPI(ctx context.Context, inForce, render manifest.Set) error {
	if len(inForce) > 0 && inForce.CalicoAPI() != render.CalicoAPI() {
		// The planner forbids it, as it has in the pull request.
		return nil
	}
	hasNative, err := i.view.HasCRD(ctx, manifest.NativePoolCRD.Name)
	hasDefault, defaultErr := i.view.HasCRD(ctx, manifest.CalicoCRDID(v1alpha1.DatastoreAPIV1, "ippools").Name)
	wantsNative := render.CalicoAPI() == v1alpha1.DatastoreAPINative
	switch err := cmp.Or(err, defaultErr); {
	case err != nil:
		return explain(err)
	case !wantsNative && hasNative && !hasDefault:
		return rollout.Refusal(apply.ErrNativeCRDs.Error())
	case wantsNative && hasDefault && len(inForce) == 0:
		return refuse("this cluster has the CRDs of %s, and in the native ones Calico would start on an empty store and hand out addresses twice; "+
			"remove spec.datastore.api, or first copy the data with Calico's DatastoreMigration and have it delete those CRDs", manifest.CalicoGroup)
	}
	return nil
}

// checkTwins refuses a new Deployment whose pods another one already runs, as
// Gardener's typha does under another name. The two would fight for a host port.
func (i *Inspector) checkTwins(ctx context.Context, s state.State, render manifest.Set) error {
	for _, o := range render.OfKind(manifest.Deployment) {
		if s.Owns(o.ID) {
			continue
		}
		var deployment struct {
			Spec struct {
				Selector *metav1.LabelSelector `json:"selector"`
			} `json:"spec"`
		}
		if err := o.Decode(&deployment); err != nil {
			return rollout.Refusal(err.Error())
		}
		others, err := i.view.Deployments(ctx, o.ID.Namespace)
		if err != nil {
			return explain(err)
		}
		for _, other := range others {
			if other.ID != o.ID && !s.Owns(other.ID) && other.Selector == metav1.FormatLabelSelector(deployment.Spec.Selector) {
				return refuse("%s already runs the pods that %s selects (%s); use its name (for typha, spec.typha.name: %s), or delete it", other.ID, o.ID, other.Selector, other.ID.Name)
			}
		}
	}
	return nil
}
