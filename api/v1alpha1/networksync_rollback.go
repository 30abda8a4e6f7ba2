package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// RollbackAnnotation holds a RollbackRequest, as JSON.
const RollbackAnnotation = "calico-gitops.io/rollback"

// RollbackRequest asks for a render that has run before.
type RollbackRequest struct {
	// When it was made. A new value is a new request.
	At string `json:"at"`
	// That of the NetworkSync, so that a copy from a backup asks for nothing.
	UID types.UID `json:"uid,omitempty"`
	// A revision, or the start of its hash. Default: the render before the one in force.
	To     string `json:"to,omitempty"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// RollbackStatus says what became of the last request to roll back.
type RollbackStatus struct {
	At     string `json:"at"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// The revision that it left, and the one that it went to.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Why nothing was done.
	Refused string `json:"refused,omitempty"`
}
