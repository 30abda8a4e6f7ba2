package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// RetryInterval is how long a refusal stands when no watch would show its end.
const RetryInterval = 15 * time.Second

const (
	concurrency = 4
	// maxRefusals is more than fit in a condition's message.
	maxRefusals = 50
)

// Answer is what the API server has said to a dry run.
type Answer struct {
	// Checked holds, by hash, the answers that a write can build on.
	Checked map[string]*apply.Checked
	// Err is nil, a rollout.Refusal, or a request that failed.
	Err error
	// Refused is the first object that was refused.
	Refused *rollout.Write
}

// DryRun asks the API server about every object that a rollout would write. It is safe for concurrent use.
// The objects in seemNew are read only if their dry run shows that they exist.
func DryRun(ctx context.Context, applier *apply.Applier, dryRun rollout.DryRun, seemNew map[manifest.ID]bool) Answer {
	checked, errs := checkAll(ctx, applier, dryRun, seemNew)
	return answerOf(dryRun, checked, errs)
}

func answerOf(dryRun rollout.DryRun, checked []*apply.Checked, errs []error) Answer {
	coming := comingWith(checked)
	answer := Answer{Checked: map[string]*apply.Checked{}}
	var refusals []string
	for n, write := range dryRun.Writes {
		err := errs[n]
		// A new schema may default or reject other fields.
		if err == nil && checked[n] != nil && !coming.kinds[write.GVK().GroupKind()] {
			answer.Checked[write.Hash] = checked[n]
		}
		if err == nil || coming.excuses(write.Object, err) {
			continue
		}
		refusal, ok := errors.AsType[rollout.Refusal](explain(err))
		if !ok {
			return Answer{Err: err}
		}
		if answer.Refused == nil {
			answer.Refused = &write
		}
		if len(refusals) < maxRefusals {
			refusals = append(refusals, diag.OneLine(string(refusal)))
		}
	}
	if len(refusals) > 0 {
		return Answer{Err: rollout.Refusal(strings.Join(slices.Compact(refusals), "\n")), Refused: answer.Refused}
	}
	return answer
}

// StillRefused asks again about the one object, which shows whether asking about them all is worth it.
func StillRefused(ctx context.Context, applier *apply.Applier, dryRun rollout.DryRun, refused rollout.Write) bool {
	_, err := check(ctx, applier, refused, false, dryRun.Target)
	return err != nil && !waitsForNamespace(refused.Object, err)
}

// checkAll stops at an error that the remaining objects would only repeat, perhaps after half a minute each.
func checkAll(ctx context.Context, applier *apply.Applier, dryRun rollout.DryRun, seemNew map[manifest.ID]bool) ([]*apply.Checked, []error) {
	checked, errs := make([]*apply.Checked, len(dryRun.Writes)), make([]error, len(dryRun.Writes))
	var stopped atomic.Bool
	var group errgroup.Group
	group.SetLimit(concurrency)
	for n, write := range dryRun.Writes {
		group.Go(func() error {
			if stopped.Load() {
				return nil
			}
			checked[n], errs[n] = check(ctx, applier, write, seemNew[write.ID], dryRun.Target)
			_, refused := errors.AsType[rollout.Refusal](explain(errs[n]))
			if errs[n] != nil && (!refused || apply.WebhookDown(errs[n])) {
				stopped.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	return checked, errs
}

func check(ctx context.Context, applier *apply.Applier, write rollout.Write, seemsNew bool, target manifest.Set) (*apply.Checked, error) {
	checked, err := applier.Check(ctx, write.Object, apply.Options{Adopt: write.Adopt, SeemsNew: seemsNew})
	if err != nil {
		return nil, err
	}
	return checked, checkPriorityClass(ctx, applier, write.Object, target)
}

// waitsForNamespace holds for a policy that is written once its namespace is there. No pod is without it meanwhile.
func waitsForNamespace(o manifest.Object, err error) bool {
	return o.ID.IsPolicy() && apply.NoNamespace(err)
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
	lacksSchema := meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apply.OutsideSchema(err)
	if lacksSchema && c.kinds[o.GVK().GroupKind()] || waitsForNamespace(o, err) {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || status.ErrStatus.Details == nil {
		return false
	}
	return c.names[status.ErrStatus.Details.Name]
}

// checkPriorityClass refuses a workload whose pods could never be created.
func checkPriorityClass(ctx context.Context, applier *apply.Applier, o manifest.Object, render manifest.Set) error {
	if !o.ID.IsWorkload() {
		return nil
	}
	name, _, _ := unstructured.NestedString(o.Unstructured().Object, "spec", "template", "spec", "priorityClassName")
	id := manifest.ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name}
	builtIn := name == "system-node-critical" || name == "system-cluster-critical"
	if name == "" || builtIn || render.Has(id) {
		return nil
	}
	live, err := applier.Get(ctx, id, "v1")
	if live == nil && err == nil {
		return refuse("%s names %s, which the cluster lacks; create it, or use system-cluster-critical", o.ID, id)
	}
	return err
}

// lacksRight tells RBAC's refusal from that of admission, which has the same code.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ")
}

// explain turns an answer that will not change by itself into a Refusal with the way out.
func explain(err error) error {
	noKind, _ := errors.AsType[*meta.NoKindMatchError](err)
	switch {
	case meta.IsNoMatchError(err) && strings.Contains(err.Error(), "VerticalPodAutoscaler"):
		return refuse("the cluster lacks the CRD verticalpodautoscalers.autoscaling.k8s.io; install the Vertical Pod Autoscaler, or choose another spec.autoScaling.mode")
	case noKind != nil:
		return refuse("%v; install the CRD of %s first", err, noKind.GroupKind)
	case lacksRight(err):
		return refuse("%v; grant the controller that right, as docs/security.md describes", err)
	case apply.OutsideSchema(err) && strings.Contains(err.Error(), manifest.NativeGroup):
		return refuse("%v; fix the field or, if this Calico version has it, run calico-gitops vendor-crds and commit the result", err)
	case apierrors.IsInvalid(err) && (strings.Contains(err.Error(), "immutable") || strings.Contains(err.Error(), "cannot change")):
		return refuse("%v; nothing is ever deleted and recreated, so keep the value or give the object another name", err)
	case apply.Rejected(err), apierrors.IsNotFound(err), meta.IsNoMatchError(err), errors.Is(err, apply.ErrOldSchema):
		return rollout.Refusal(err.Error())
	}
	return err
}
