package enforce

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/handover"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// These name jobs, not objects. A node's has the value in it, so that the next label need not wait out the last one's watchLag.
func labelID(node, value string) manifest.ID {
	return manifest.ID{Kind: "NodeLabel", Namespace: value, Name: node}
}

func editID(action plan.HandoverAction) manifest.ID {
	return manifest.ID{Kind: "OperatorEdit", Name: string(action)}
}

func (e effects) handoverJobIDs() []manifest.ID {
	var ids []manifest.ID
	for node, value := range e.label.Values {
		ids = append(ids, labelID(node, value))
	}
	if e.operator != nil {
		ids = append(ids, editID(e.operator.Step.Action))
	}
	return ids
}

func (e *Enforcer) startHandoverJobs() {
	for node, value := range e.asked.label.Values {
		e.startNodeJob(labelID(node, value), func(ctx context.Context) error { return e.labelNode(ctx, node, value) })
	}
	if edit := e.asked.operator; edit != nil && e.operatorEdited() == "" {
		e.startNodeJob(editID(edit.Step.Action), func(ctx context.Context) error { return handover.Edit(ctx, e.applier.Client, edit.Step, edit.Keep) })
	}
}

// operatorEdited returns the action that is asked for, once it has been carried out.
func (e *Enforcer) operatorEdited() plan.HandoverAction {
	if edit := e.asked.operator; edit != nil {
		if last, tried := e.nodeJobs[editID(edit.Step.Action)]; tried && last.Err == nil {
			return edit.Step.Action
		}
	}
	return ""
}

func (e *Enforcer) labelNode(ctx context.Context, name, value string) error {
	label := []byte("null")
	if value != "" {
		label, _ = json.Marshal(value) // it is a string
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, plan.HandoverLabel, label)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := e.applier.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("label node %s: %w", name, err)
	}
	return nil
}
