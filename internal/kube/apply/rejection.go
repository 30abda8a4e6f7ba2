package apply

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Rejected reports whether the API server will not take an object, as against
// being unable to answer. A webhook that is down counts: our change may be what cut it off.
func Rejected(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		OutsideSchema(err) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// OutsideSchema recognises a field that server-side apply rejects. The API
// server reports it as an internal error, so only the text tells.
func OutsideSchema(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}
