package preflight

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// controllerAccount is the ServiceAccount of config/rbac.
const controllerAccount = "calico-gitops"

// deniedToController names the writes for which the controller lacks the right. The user's own dry run cannot show that.
func (l *LiveCluster) deniedToController(ctx context.Context, writes []rollout.Write) ([]string, error) {
	if len(writes) == 0 {
		return nil, nil
	}
	account, err := l.applier.Get(ctx, manifest.ID{Kind: "ServiceAccount", Namespace: l.namespace, Name: controllerAccount}, "v1")
	if account == nil {
		// The controller is not installed yet, or not from our manifests.
		return nil, err
	}
	rights := accountRights{client: l.applier.Client, namespace: l.namespace, known: map[authorizationv1.ResourceAttributes]bool{}}
	var denied []string
	for _, write := range writes {
		if write.ID.Name == plan.HandoverName {
			// A handover waits for rights of its own.
			continue
		}
		mapping, err := l.applier.Client.RESTMapper().RESTMapping(write.GVK().GroupKind(), write.Version)
		if meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		verbs := []string{"patch"}
		if !l.Input.Old.Has(write.ID) {
			verbs = append(verbs, "create")
		}
		for _, verb := range verbs {
			allowed, err := rights.may(ctx, verb, mapping.Resource.GroupResource(), write.ID)
			if err != nil {
				return nil, err
			}
			if !allowed && len(denied) < maxRefusals {
				denied = append(denied, fmt.Sprintf("%s: the controller may not %s %s; grant it that right, as docs/security.md describes",
					write.ID, verb, mapping.Resource.GroupResource()))
				break
			}
		}
	}
	return denied, nil
}

// accountRights asks what the controller's account may do, and each question once.
type accountRights struct {
	client    client.Client
	namespace string
	known     map[authorizationv1.ResourceAttributes]bool
}

// may asks from wide to narrow, so that thousands of policies cost one request.
func (r accountRights) may(ctx context.Context, verb string, resource schema.GroupResource, id manifest.ID) (bool, error) {
	for _, scope := range []client.ObjectKey{{}, {Namespace: id.Namespace}, {Namespace: id.Namespace, Name: id.Name}} {
		question := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: scope.Namespace, Name: scope.Name}
		if _, asked := r.known[question]; !asked {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + r.namespace + ":" + controllerAccount,
				Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + r.namespace, "system:authenticated"},
				ResourceAttributes: new(question),
			}}
			if err := r.client.Create(ctx, review, client.DryRunAll); err != nil {
				return false, err
			}
			r.known[question] = review.Status.Allowed
		}
		if r.known[question] {
			return true, nil
		}
	}
	return false, nil
}
