package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// session is the client that ssa uses for one object. ssa reads and dry-runs
// before it writes; Check has done both, so session answers from that. It also
// keeps the stored object, which ssa does not return.
type session struct {
	client.Client
	live, merged *unstructured.Unstructured
}

func (s *session) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if s.live == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	s.live.DeepCopyInto(into.(*unstructured.Unstructured))
	return nil
}

func (s *session) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	answer := object.(*unstructured.Unstructured)
	dryRun := len((&client.PatchOptions{}).ApplyOptions(options).DryRun) > 0
	if dryRun && s.merged != nil {
		s.merged.DeepCopyInto(answer)
		return nil
	}
	if err := s.Client.Patch(ctx, object, patch, options...); err != nil {
		return err
	}
	if !dryRun {
		s.live = answer
	}
	return nil
}
