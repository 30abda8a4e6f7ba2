package apply

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Rejected reports whether the API server will not take an object, as against
// being unable to answer. A webhook that is down counts: our change may be what cut it off.
func Rejected(err error) bool {
	malformed := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || OutsideSchema(err)
	denied := apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) || deniedByWebhook(err)
	return malformed || denied || WebhookDown(err)
}

// deniedByWebhook goes by the text, since a webhook chooses its own status code.
func deniedByWebhook(err error) bool {
	return err != nil && strings.Contains(err.Error(), "admission webhook") && strings.Contains(err.Error(), "denied the request")
}

// WebhookDown reports whether an admission webhook could not be reached, or did not answer.
func WebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// NoNamespace reports whether the object's namespace does not exist, or is being deleted.
func NoNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Kind == "namespaces"
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// OutsideSchema recognises a field that server-side apply rejects. The API
// server reports it as an internal error, so only the text tells.
func OutsideSchema(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}
