package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// RetryInterval is how long a refusal stands when no watch would show its end.
const RetryInterval = 15 * time.Second

const concurrency = 4

// DryRun asks the API server about every object that any stage would write. It
// returns, by hash, the answers that hold for the first stage. It alone may run beside other calls.
func (i *Inspector) DryRun(ctx context.Context, s state.State, stages []plan.Stage) (map[string]*apply.Checked, error) {
	objects := toWrite(s, stages)
	checked, errs := make([]*apply.Checked, len(objects)), make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for n, o := range objects {
		group.Go(func() error {
			checked[n], errs[n] = i.applier.Check(ctx, o, s.Phase(o.ID) == "" || s.Phase(o.ID) == state.Intended)
			return nil
		})
	}
	_ = group.Wait()

	coming := comingWith(checked)
	answers := map[string]*apply.Checked{}
	var refusals []string
	for n, o := range objects {
		err := errs[n]
		if err == nil {
			// A new schema may default or reject other fields.
			if !coming.kinds[o.ID.GroupKind()] {
				answers[o.Hash] = checked[n]
			}
			err = i.checkPriorityClass(ctx, o, stages[len(stages)-1].Objects)
		}
		if err == nil || coming.excuses(o, err) {
			continue
		}
		refusal, ok := errors.AsType[Refusal](explain(err))
		if !ok {
			return nil, err
		}
		refusals = append(refusals, diag.OneLine(string(refusal)))
	}
	if len(refusals) > 0 {
		return nil, Refusal(strings.Join(slices.Compact(refusals), "\n"))
	}
	return answers, nil
}

// toWrite lists each version of an object that is not the one in the cluster.
func toWrite(s state.State, stages []plan.Stage) []manifest.Object {
	seen := map[string]bool{}
	for _, o := range s.InForce() {
		seen[o.Hash] = s.Phase(o.ID) == state.Written
	}
	var objects []manifest.Object
	for _, stage := range stages {
		for _, o := range stage.Objects {
			if !seen[o.Hash] {
				seen[o.Hash], objects = true, append(objects, o)
			}
		}
	}
	return objects
}

// coming is what the render itself brings, and a dry run cannot see yet.
type coming struct {
	kinds map[schema.GroupKind]bool
	// names are those of new namespaces and roles.
	names map[string]bool
}

func comingWith(checked []*apply.Checked) coming {
	c := coming{kinds: map[schema.GroupKind]bool{}, names: map[string]bool{}}
	for _, check := range checked {
		switch {
		case check == nil || !check.Differs():
		case check.Object.ID.Is(manifest.CRD):
			c.kinds[apply.Defines(check.Object)] = true
		case check.Object.ID.Is(manifest.Namespace), strings.HasSuffix(check.Object.ID.Kind, "Role"):
			c.names[check.Object.ID.Name] = check.Live == nil
		}
	}
	return c
}

func (c coming) excuses(o manifest.Object, err error) bool {
	if c.kinds[o.ID.GroupKind()] && (meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apply.OutsideSchema(err)) {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && c.names[status.ErrStatus.Details.Name]
}

// checkPriorityClass refuses a workload whose pods could never be created.
func (i *Inspector) checkPriorityClass(ctx context.Context, o manifest.Object, render manifest.Set) error {
	if !o.ID.IsWorkload() {
		return nil
	}
	name, _, _ := unstructured.NestedString(o.Unstructured().Object, "spec", "template", "spec", "priorityClassName")
	id := manifest.ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name}
	if name == "" || name == "system-node-critical" || name == "system-cluster-critical" || render.Has(id) {
		return nil
	}
	live, err := i.applier.Get(ctx, id, "v1")
	if live == nil && err == nil {
		return refuse("%s names %s, which the cluster lacks; create it, or use system-cluster-critical", o.ID, id)
	}
	return err
}

// explain turns an answer that will not change by itself into a Refusal with the way out.
func explain(err error) error {
	noKind, _ := errors.AsType[*meta.NoKindMatchError](err)
	switch {
	case meta.IsNoMatchError(err) && strings.Contains(err.Error(), "VerticalPodAutoscaler"):
		return refuse("the cluster lacks the CRD verticalpodautoscalers.autoscaling.k8s.io; install the Vertical Pod Autoscaler, or choose another spec.autoScaling.mode")
	case noKind != nil:
		return refuse("%v; install the CRD of %s first", err, noKind.GroupKind)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		return refuse("%v; grant the controller that right, as docs/security.md describes", err)
	case apply.OutsideSchema(err) && strings.Contains(err.Error(), manifest.CalicoGroup):
		return refuse("%v; mend the field or, if this Calico version has it, run calico-gitops vendor-crds and commit the result", err)
	case apierrors.IsInvalid(err) && (strings.Contains(err.Error(), "immutable") || strings.Contains(err.Error(), "cannot change")):
		return refuse("%v; nothing is ever deleted and recreated, so keep the value or give the object another name", err)
	case apply.Rejected(err), apierrors.IsNotFound(err), meta.IsNoMatchError(err), errors.Is(err, apply.ErrOldSchema):
		return Refusal(err.Error())
	}
	return err
}
