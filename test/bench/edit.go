package main

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The controller backs off from an object that keeps changing. Edits go round
// the objects, and after this many laps they stop until it has forgotten them.
const (
	freeLaps   = 4
	forgetting = 11 * time.Second
)

// edit replaces the value at a JSON pointer.
type edit struct{ pointer, value string }

// editsByKind change a declared field, and restart no pod.
var editsByKind = map[string]edit{
	"IPPool":              {"/spec/natOutgoing", `false`},
	"FelixConfiguration":  {"/spec/logSeverityScreen", `"Debug"`},
	"ConfigMap":           {"/data/calico_backend", `"none"`},
	"DaemonSet":           {"/spec/updateStrategy/rollingUpdate/maxUnavailable", `5`},
	"Deployment":          {"/metadata/labels/k8s-app", `"edited"`},
	"Service":             {"/spec/ports/0/targetPort", `1234`},
	"PodDisruptionBudget": {"/spec/maxUnavailable", `5`},
	"ClusterRole":         {"/rules/0/verbs", `["deletecollection"]`},
	"ClusterRoleBinding":  {"/subjects/0/name", `"edited"`},
}

// editByHand makes count edits, one at a time.
func (t *turn) editByHand(ctx context.Context, count int) error {
	objects, err := t.render(ownDir, t.own)
	if err != nil {
		return err
	}
	objects = objects.Filter(func(o manifest.Object) bool {
		e, ok := editsByKind[o.ID.Kind]
		return ok && lookup(o.Unstructured(), e.pointer) != nil
	})
	return repeat(ctx, count, func(ctx context.Context) error {
		if t.edits++; t.edits%(freeLaps*len(objects)) == 0 {
			if err := sleep(ctx, forgetting); err != nil {
				return err
			}
		}
		// Each turn goes on where the side's last one stopped.
		return t.editOne(ctx, objects[len(t.results[figure{handEdit, elapsed}])%len(objects)].Unstructured())
	})
}

// editOne times from the edit's request until the field is as it was. A side
// that does not watch is triggered as soon as the edit is stored.
func (t *turn) editOne(ctx context.Context, object *unstructured.Unstructured) error {
	e := editsByKind[object.GetKind()]
	patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":%q,"value":%s}]`, e.pointer, e.value))
	intact := func(u *unstructured.Unstructured) bool {
		return reflect.DeepEqual(lookup(u, e.pointer), lookup(object, e.pointer))
	}
	head, err := t.repo.Git("rev-parse", "HEAD")
	if err != nil {
		return err
	}
	return t.watching(ctx, func(o ...*observer) error {
		var isHandled condition
		return t.measure(ctx, handEdit, func() error {
			err := t.client.Patch(ctx, object.DeepCopy(), patch, client.FieldOwner("kubectl-edit"))
			if err == nil && !t.side.watchesObjects() {
				isHandled, err = t.trigger(ctx, t.applier())
			}
			if err == nil {
				err = o[0].until(ctx, func(u *unstructured.Unstructured) bool { return !intact(u) })
			}
			if err != nil {
				return err
			}
			return o[0].until(ctx, intact)
		}, func() error {
			if isHandled == nil {
				return t.settle(ctx, head)
			}
			return o[1].until(ctx, isHandled)
		})
	}, object, t.applier())
}

// lookup returns the value at a JSON pointer, or nil.
func lookup(u *unstructured.Unstructured, pointer string) any {
	var value any = u.Object
	for step := range strings.SplitSeq(pointer[1:], "/") {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		} else {
			value = fields[step]
		}
	}
	return value
}
