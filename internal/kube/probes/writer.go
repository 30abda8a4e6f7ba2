package probes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// fieldManager is not the one of rendered objects, so that nothing takes these for a render's.
	fieldManager = "calico-gitops-probes"
	concurrency  = 16
)

// writer remembers what it has written, so that only a change costs a request. It is for one goroutine.
type writer struct {
	client    client.Client
	namespace string

	origin   origin
	syncedAt time.Time
	service  []netip.Addr
	// fixed and perNode hold objects as they were sent. perNode is nil until an earlier controller's have been removed.
	fixed, perNode map[manifest.ID]manifest.Object
	// questions holds the one in each node's NodeProbe.
	questions map[string]string
}

func (w *writer) write(ctx context.Context, request Request) error {
	if time.Since(w.syncedAt) >= resyncInterval {
		if err := w.readOrigin(ctx, request); err != nil {
			return err
		}
		w.fixed, w.syncedAt = nil, time.Now()
	}
	if w.perNode == nil {
		if err := w.removePerNode(ctx, request.API); err != nil {
			return err
		}
		w.perNode, w.questions = map[manifest.ID]manifest.Object{}, map[string]string{}
	}
	if w.fixed == nil {
		w.fixed = map[manifest.ID]manifest.Object{}
	}
	b := builder{Request: request, origin: w.origin, namespace: w.namespace}
	// Questions come first, since a rollback may be waiting for their answers.
	if err := w.ask(ctx, b); err != nil {
		return err
	}
	return cmp.Or(w.converge(ctx, w.fixed, b.fixedObjects(), 1), w.converge(ctx, w.perNode, b.nodeObjects(), concurrency))
}

func (w *writer) readOrigin(ctx context.Context, request Request) error {
	var deployment appsv1.Deployment
	switch err := w.client.Get(ctx, client.ObjectKey{Namespace: w.namespace, Name: controllerName}, &deployment); {
	case err == nil:
		w.origin = originOf(&deployment)
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("read the controller's Deployment: %w", err)
	case request.Image == "":
		return fmt.Errorf("there is no Deployment %s/%s to take their image from, and spec.probes.image names none", w.namespace, controllerName)
	}
	return nil
}

// ask writes the NodeProbe of each node that has a new question, and deletes those of the nodes that have gone.
func (w *writer) ask(ctx context.Context, b builder) error {
	var changed []string
	for node, assignment := range b.Assignments {
		if w.questions[node] != assignment.Question {
			changed = append(changed, node)
		}
	}
	for node := range w.questions {
		if _, wanted := b.Assignments[node]; !wanted {
			changed = append(changed, node)
		}
	}
	return each(changed, concurrency, func(node string) (func(), error) {
		assignment, wanted := b.Assignments[node]
		object, err := w.objectOf(&v1alpha1.NodeProbe{ObjectMeta: b.meta(node), Spec: assignment})
		switch {
		case err != nil:
			return nil, err
		case wanted:
			_, err := w.apply(ctx, object)
			return func() { w.questions[node] = assignment.Question }, err
		}
		return func() { delete(w.questions, node) }, w.delete(ctx, object)
	})
}

// each sends requests side by side, up to the first that fails. The notes of those that worked are taken one at a time.
func each[T any](items []T, limit int, send func(T) (note func(), err error)) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(limit)
	var mu sync.Mutex
	for _, item := range items {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			note, err := send(item)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				note()
			}
			return err
		})
	}
	return group.Wait()
}

// converge writes those of the wanted objects that differ from what was sent, and deletes the others that were.
func (w *writer) converge(ctx context.Context, sent map[manifest.ID]manifest.Object, wanted []client.Object, limit int) error {
	var changed, stale []manifest.Object
	isWanted := map[manifest.ID]bool{}
	for _, typed := range wanted {
		object, err := w.objectOf(typed)
		if err != nil {
			return err
		}
		if isWanted[object.ID] = true; sent[object.ID].Hash != object.Hash {
			changed = append(changed, object)
		}
	}
	for id, object := range sent {
		if !isWanted[id] {
			stale = append(stale, object)
		}
	}
	writeErr := each(changed, limit, func(object manifest.Object) (func(), error) {
		stored, err := w.apply(ctx, object)
		return func() { sent[object.ID] = object; w.noteService(stored) }, err
	})
	return cmp.Or(writeErr, each(stale, limit, func(object manifest.Object) (func(), error) {
		return func() { delete(sent, object.ID) }, w.delete(ctx, object)
	}))
}

func (w *writer) noteService(stored *unstructured.Unstructured) {
	if stored.GetKind() != "Service" {
		return
	}
	addresses, _, _ := unstructured.NestedStringSlice(stored.Object, "spec", "clusterIPs")
	w.service = cluster.ParseAddresses(addresses...)
}

func (w *writer) objectOf(typed client.Object) (manifest.Object, error) {
	gvk, err := w.client.GroupVersionKindFor(typed)
	if err != nil {
		return manifest.Object{}, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return manifest.Object{}, err
	}
	delete(content, "status")
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(gvk)
	return manifest.FromUnstructured(u)
}

func (w *writer) apply(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	u := object.Unstructured()
	err := w.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(fieldManager), client.ForceOwnership)
	switch {
	case apierrors.IsForbidden(err) && !object.ID.Is(schema.GroupKind{Kind: "Pod"}), meta.IsNoMatchError(err):
		return nil, fmt.Errorf("write %s, for which this release's manifests must be installed: %w", object.ID, err)
	case err != nil:
		return nil, fmt.Errorf("write %s: %w", object.ID, err)
	}
	return u, nil
}

func (w *writer) delete(ctx context.Context, object manifest.Object) error {
	if err := cluster.IgnoreAbsent(w.client.Delete(ctx, object.Unstructured(), client.PropagationPolicy(metav1.DeletePropagationBackground))); err != nil {
		return fmt.Errorf("delete %s: %w", object.ID, err)
	}
	return nil
}

// removePerNode goes by what the cluster has, since another controller may have made it.
func (w *writer) removePerNode(ctx context.Context, api v1alpha1.DatastoreAPI) error {
	statuses := &metav1.PartialObjectMetadataList{}
	statuses.SetGroupVersionKind(manifest.CalicoGroupVersion(api).WithKind("CalicoNodeStatusList"))
	if err := cluster.IgnoreAbsent(w.client.List(ctx, statuses)); err != nil {
		return fmt.Errorf("list CalicoNodeStatuses: %w", err)
	}
	err := each(statuses.Items, concurrency, func(status metav1.PartialObjectMetadata) (func(), error) {
		if !strings.HasPrefix(status.Name, cluster.NodeStatusPrefix) {
			return func() {}, nil
		}
		status.SetGroupVersionKind(manifest.CalicoGroupVersion(api).WithKind("CalicoNodeStatus"))
		return func() {}, client.IgnoreNotFound(w.client.Delete(ctx, &status))
	})
	return errors.Join(err, w.client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(w.namespace), client.MatchingLabels(labelsOf(cluster.NewPodProbe))))
}

// removeAll deletes in the reverse of the order of writing, and either kind of policy.
func (w *writer) removeAll(ctx context.Context, api v1alpha1.DatastoreAPI) error {
	*w = writer{client: w.client, namespace: w.namespace}
	b := builder{namespace: w.namespace}
	b.API = api
	objects := append([]client.Object{b.kubernetesPolicy()}, b.fixedObjects()...)
	for i := len(objects) - 1; i >= 0; i-- {
		object, err := w.objectOf(objects[i])
		if err := cmp.Or(err, w.delete(ctx, object)); err != nil {
			return err
		}
	}
	return errors.Join(w.removePerNode(ctx, api), cluster.IgnoreAbsent(w.client.DeleteAllOf(ctx, &v1alpha1.NodeProbe{}, client.InNamespace(w.namespace))))
}
