package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// patience bounds every wait.
const patience = 5 * time.Minute

// observer follows one object. It is opened before the clock starts, so that timing costs no request.
type observer struct {
	watch.Interface
	name string
	last *unstructured.Unstructured
}

func (t *turn) observe(ctx context.Context, object *unstructured.Unstructured) (*observer, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(object.GroupVersionKind().GroupVersion().WithKind(object.GetKind() + "List"))
	options := client.ListOptions{Namespace: object.GetNamespace(), FieldSelector: fields.OneTermEqualSelector("metadata.name", object.GetName())}
	if err := t.client.List(ctx, list, new(options)); err != nil {
		return nil, err
	}
	options.Raw = &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}
	events, err := t.client.Watch(ctx, list, &options)
	o := &observer{Interface: events, name: object.GetKind() + " " + object.GetName(), last: &unstructured.Unstructured{}}
	if len(list.Items) > 0 {
		o.last = &list.Items[0]
	}
	return o, err
}

type condition func(*unstructured.Unstructured) bool

// until returns once the object is as done wants it.
func (o *observer) until(ctx context.Context, done condition) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done(o.last) {
		if meta.IsStatusConditionTrue(statusOf(o.last).Conditions, "Stalled") {
			return fmt.Errorf("%s has stalled: %s", o.name, readyCondition(o.last).Message)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w; Ready is %+v", o.name, ctx.Err(), readyCondition(o.last))
		case event := <-o.ResultChan():
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				return fmt.Errorf("the watch on %s has ended: %v", o.name, event.Object)
			}
			o.last = object
		}
	}
	return nil
}

// syncStatus is what NetworkSync and Flux's kinds have in common.
type syncStatus struct {
	Conditions             []metav1.Condition `json:"conditions"`
	LastAppliedRevision    string             `json:"lastAppliedRevision"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
}

func statusOf(u *unstructured.Unstructured) (status syncStatus) {
	fields, _ := u.Object["status"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) // what does not fit is not ready
	return status
}

func readyCondition(u *unstructured.Unstructured) metav1.Condition {
	if condition := meta.FindStatusCondition(statusOf(u).Conditions, "Ready"); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// fluxConventions are those of Flux's resources, which a NetworkSync shares.
type fluxConventions struct{}

func (fluxConventions) hasApplied(hash string) condition {
	return func(u *unstructured.Unstructured) bool {
		return readyCondition(u).Status == metav1.ConditionTrue && strings.HasSuffix(statusOf(u).LastAppliedRevision, ":"+hash)
	}
}

func (fluxConventions) request(token string) (string, condition) {
	patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RequestedAtAnnotation, token)
	return patch, func(u *unstructured.Unstructured) bool {
		return readyCondition(u).Status == metav1.ConditionTrue && statusOf(u).LastHandledReconcileAt == token
	}
}
