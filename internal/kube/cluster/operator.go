package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// The values of the label k8s-app that a handover goes by.
const (
	operatorApp    = "tigera-operator"
	agentApp       = "calico-node"
	controllersApp = "calico-kube-controllers"
)

type appPod struct {
	health.Pod
	app string
}

// Operator returns what runs of the Tigera operator and of both installs, or nil for a cluster without its CRDs.
// One watch shows all the pods, so that a node never seems to have lost one before it has gained the other.
func (v *View) Operator(ctx context.Context, isHandingOver bool) (*plan.OperatorFacts, error) {
	if installed, err := v.HasCRD(ctx, "installations."+plan.OperatorGroup); err != nil || !installed && !isHandingOver {
		return nil, err
	}
	pods, err := rows(ctx, v, "pods", watch.Open(v.group, v.core.Pods(metav1.NamespaceAll), watch.Query[*corev1.Pod, appPod]{
		Name: "pods of a handover", Selector: "k8s-app in (" + operatorApp + "," + agentApp + "," + controllersApp + ")", Changed: v.after(healthDelay),
		Project: func(pod *corev1.Pod) appPod { return appPod{health.OfPod(pod), pod.Labels["k8s-app"]} },
	}))
	if err != nil {
		return nil, err
	}
	rights, err := v.Stamps(ctx, manifest.Set{{ID: plan.HandoverRightsID, Version: "v1"}})
	if err != nil {
		return nil, err
	}
	facts := &plan.OperatorFacts{HasRights: len(rights) > 0}
	facts.Theirs, facts.Ours = installIn(plan.OperatorNamespace, pods), installIn(metav1.NamespaceSystem, pods)
	for _, pod := range pods {
		if pod.app == operatorApp && !pod.Finished {
			facts.Pods = append(facts.Pods, pod.Namespace+"/"+pod.Name)
		}
	}
	slices.Sort(facts.Pods)
	return facts, nil
}

func installIn(namespace string, pods []appPod) plan.InstallFacts {
	install := plan.InstallFacts{Agents: map[string]plan.AgentPod{}}
	for _, pod := range pods {
		switch _, hasOther := install.Agents[pod.Node]; {
		case pod.Namespace != namespace || pod.Finished:
		case pod.app == controllersApp:
			install.Controllers++
		case pod.app == agentApp && (!hasOther || !pod.Terminating):
			install.Agents[pod.Node] = plan.AgentPod{Ready: pod.Ready, Terminating: pod.Terminating}
		}
	}
	return install
}
