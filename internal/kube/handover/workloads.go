// Package handover edits the Tigera operator's objects while Calico is taken over from it. Every edit can be repeated.
package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// The operator's calico-node, and the CNI configuration that it installs.
var (
	AgentID     = manifest.ID{Group: "apps", Kind: "DaemonSet", Namespace: plan.OperatorNamespace, Name: "calico-node"}
	CNIConfigID = manifest.ID{Kind: "ConfigMap", Namespace: plan.OperatorNamespace, Name: "cni-config"}
)

const (
	typha       = "calico-typha"
	controllers = "calico-kube-controllers"

	// savedAnnotation holds what an edit has replaced, so that an undo needs no stored state.
	savedAnnotation = "calico-gitops.io/before-handover"
	// fieldManager is not the one of rendered objects, so that nothing takes these for a render's.
	fieldManager = "calico-gitops-handover-steps"
)

// Edit makes a step's edit. keep is the render that takes over.
func Edit(ctx context.Context, c client.Client, step plan.HandoverStep, keep manifest.Set) error {
	switch step.Action {
	case plan.ShrinkTypha:
		return scaleDown(ctx, c, typha, step.TyphaReplicas)
	case plan.LimitAgent:
		return limitAgent(ctx, c)
	case plan.StopControllers:
		return scaleDown(ctx, c, controllers, 0)
	case plan.RemoveInstallation:
		return removeInstallation(ctx, c, keep)
	case plan.RestoreDeployments:
		return errors.Join(scaleUp(ctx, c, typha), scaleUp(ctx, c, controllers))
	case plan.RestoreAgent:
		return restoreAgent(ctx, c)
	default:
		return nil
	}
}

// update patches an object as change leaves it, if it exists and differs.
func update[T client.Object](ctx context.Context, c client.Client, identity T, change func(T) error) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object := identity.DeepCopyObject().(T)
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		before := object.DeepCopyObject().(T)
		if err := change(object); err != nil {
			return err
		}
		if difference, err := client.MergeFrom(before).Data(object); err != nil || string(difference) == "{}" {
			return err
		}
		return c.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner(fieldManager))
	})
	if cluster.IgnoreAbsent(err) != nil {
		return fmt.Errorf("edit %s: %w", identity.GetName(), err)
	}
	return nil
}

func inOperatorNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: plan.OperatorNamespace, Name: name}
}

func scaleDown(ctx context.Context, c client.Client, name string, most int32) error {
	return update(ctx, c, &appsv1.Deployment{ObjectMeta: inOperatorNamespace(name)}, func(d *appsv1.Deployment) error {
		replicas := ptr.Deref(d.Spec.Replicas, 1)
		if replicas <= most {
			return nil
		}
		if !metav1.HasAnnotation(d.ObjectMeta, savedAnnotation) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, savedAnnotation, strconv.Itoa(int(replicas)))
		}
		d.Spec.Replicas = &most
		return nil
	})
}

func scaleUp(ctx context.Context, c client.Client, name string) error {
	return update(ctx, c, &appsv1.Deployment{ObjectMeta: inOperatorNamespace(name)}, func(d *appsv1.Deployment) error {
		_, err := takeSaved(&d.ObjectMeta, &d.Spec.Replicas)
		return err
	})
}

func takeSaved(object *metav1.ObjectMeta, into any) (found bool, err error) {
	text, found := object.Annotations[savedAnnotation]
	if !found {
		return false, nil
	}
	delete(object.Annotations, savedAnnotation)
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return false, fmt.Errorf("its annotation %s: %w", savedAnnotation, err)
	}
	return true, nil
}

type savedAgent struct {
	Affinity *corev1.Affinity               `json:"affinity"`
	Strategy appsv1.DaemonSetUpdateStrategy `json:"updateStrategy"`
}

// limitAgent sets OnDelete in the same request, so that the new template restarts no pod.
func limitAgent(ctx context.Context, c client.Client) error {
	return update(ctx, c, &appsv1.DaemonSet{ObjectMeta: inOperatorNamespace(AgentID.Name)}, func(d *appsv1.DaemonSet) error {
		pod := &d.Spec.Template.Spec
		saved := savedAgent{Affinity: pod.Affinity, Strategy: d.Spec.UpdateStrategy}
		// An operator that has run since an earlier attempt has put its own template back, and left the annotation.
		if isLimited := d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType; isLimited && metav1.HasAnnotation(d.ObjectMeta, savedAnnotation) {
			saved = savedAgent{}
			if _, err := takeSaved(&d.ObjectMeta, &saved); err != nil {
				return err
			}
		}
		text, err := json.Marshal(saved)
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, savedAnnotation, string(text))
		pod.Affinity = plan.LimitToTheirNodes(saved.Affinity)
		d.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
		return err
	})
}

func restoreAgent(ctx context.Context, c client.Client) error {
	return update(ctx, c, &appsv1.DaemonSet{ObjectMeta: inOperatorNamespace(AgentID.Name)}, func(d *appsv1.DaemonSet) error {
		var saved savedAgent
		found, err := takeSaved(&d.ObjectMeta, &saved)
		if found {
			d.Spec.Template.Spec.Affinity, d.Spec.UpdateStrategy = saved.Affinity, saved.Strategy
		}
		return err
	})
}
