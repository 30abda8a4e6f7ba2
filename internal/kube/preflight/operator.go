package preflight

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/handover"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// operatorInstall is the last look for a Calico that the Tigera operator runs. No watch shows it.
type operatorInstall struct {
	at time.Time
	// adopted is empty if there is none.
	adopted manifest.Set
	refusal error
}

// operatorOnly holds the operator's kinds that carry traffic of their own, which would end with it.
var operatorOnly = []string{"GatewayAPI", "Istio", "ManagementClusterConnection"}

// operatorsCalico returns its node agent in the form in which the planner compares it, or nothing.
func (i *Inspector) operatorsCalico(ctx context.Context, render manifest.Set, facts *plan.Facts) (manifest.Set, error) {
	if time.Since(i.operator.at) > RetryInterval {
		found, err := i.readOperator(ctx)
		if err != nil {
			return nil, explain(err)
		}
		i.operator = found
	}
	switch {
	case i.operator.refusal != nil || len(i.operator.adopted) == 0:
		return nil, i.operator.refusal
	case facts.Operator == nil:
		return nil, errNoInstallation
	case render.CalicoAPI() == v1alpha1.DatastoreAPINative:
		return nil, cannotHandOver("it keeps Calico's data in the native CRDs")
	}
	return i.operator.adopted, nil
}

var errNoInstallation = cannotHandOver("its Installation or the ConfigMap " + handover.CNIConfigID.Name + " is missing")

func cannotHandOver(why string) error {
	return refuse("the Tigera operator runs Calico here (%s), and cannot hand it over, since %s; see docs/adoption.md", handover.AgentID, why)
}

func (i *Inspector) readOperator(ctx context.Context) (operatorInstall, error) {
	found := operatorInstall{at: time.Now()}
	agent, err := i.applier.Get(ctx, handover.AgentID, "v1")
	if agent == nil {
		return found, err
	}
	config, err := i.applier.Get(ctx, handover.CNIConfigID, "v1")
	if err != nil {
		return found, err
	}
	if found.refusal, err = i.findUnsupported(ctx); found.refusal != nil || err != nil {
		return found, err
	}
	if config == nil {
		found.refusal = errNoInstallation
		return found, nil
	}
	frozenAgent, err := freeze(agent)
	if err != nil {
		return found, err
	}
	frozenConfig, err := freeze(config)
	found.adopted = plan.AsAdopted(frozenAgent.object, frozenConfig.object)
	return found, err
}

// findUnsupported returns a refusal if the operator runs more than a render can replace.
func (i *Inspector) findUnsupported(ctx context.Context) (refusal, err error) {
	for _, kind := range append([]string{"Installation"}, operatorOnly...) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: plan.OperatorGroup, Version: "v1", Kind: kind + "List"})
		if err := i.applier.Client.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		switch {
		case kind != "Installation" && len(list.Items) > 0:
			return cannotHandOver("its " + kind + " would end with it"), nil
		case kind != "Installation":
		case len(list.Items) == 0:
			return errNoInstallation, nil
		case slices.ContainsFunc(list.Items, isBeyondCalico):
			return cannotHandOver("it runs Calico Enterprise, Windows nodes or VPP"), nil
		}
	}
	return nil, nil
}

func isBeyondCalico(installation unstructured.Unstructured) bool {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(installation.Object, append([]string{"spec"}, path...)...)
		return value
	}
	isOpenSource := slices.Contains([]string{"", "Calico"}, field("variant"))
	return !isOpenSource || field("calicoNetwork", "windowsDataplane") == "HNS" || field("calicoNetwork", "linuxDataplane") == "VPP"
}

// handoverBaseline has the operator's node agent stand where ours will be.
func handoverBaseline(s state.State, render manifest.Set, found []liveObject, operators manifest.Set) (rollout.Baseline, error) {
	var rest []liveObject
	h := &plan.Handover{}
	for _, live := range found {
		switch id := live.object.ID; {
		case id == plan.HandoverRightsID:
			h.Rights = live.object
		case id.IsNodeAgent() && live.ours:
			h.Begun = true
		case id.IsNodeAgent():
			return rollout.Baseline{}, cannotHandOver(id.String() + " runs beside it")
		default:
			isShared := id.Group == plan.HandoverRightsID.Group || id.Is(manifest.APIService)
			if isShared && handover.IsOperators(live.object.Unstructured()) {
				live.manager = ""
			}
			rest = append(rest, live)
		}
	}
	baseline, err := baselineOf(s, render, rest)
	baseline.Live, baseline.Adopting, baseline.Handover = append(baseline.Live, operators...), true, h
	return baseline, err
}
