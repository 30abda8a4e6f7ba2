package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reports says where the cluster publishes its ClusterReport, and reads those of others.
type Reports struct {
	// A Git repository for them, as an http://, https:// or ssh:// URL.
	// +kubebuilder:validation:Pattern=`^(https?|ssh)://.+$`
	URL string `json:"url"`
	// Credentials that may push there, with the keys of source.secretRef.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// A name that no other cluster has. Default: notify.cluster, or else the last element of source.path.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$`
	Cluster string `json:"cluster,omitempty"`
	// The time between two reports that say the same.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Heartbeat metav1.Duration `json:"heartbeat,omitzero"`
	// A Secret whose key identity holds the SSH private key that signs this cluster's reports.
	SignWith *SecretRef `json:"signWith,omitempty"`
	// A Secret with the public key of each cluster that this one waits for, under its name. No other report counts then.
	VerifyWith *SecretRef `json:"verifyWith,omitempty"`
}

// After holds each change until other clusters have run it.
type After struct {
	// Their names in the reports.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$`
	Clusters []string `json:"clusters"`
	// How long each must have been healthy with the change.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Soak metav1.Duration `json:"soak,omitzero"`
}

// HealthyRun is a time in which a revision's render was applied and healthy, without a break.
type HealthyRun struct {
	Revision string `json:"revision"`
	// The start of the render's digest, which commits for other clusters share.
	Render string      `json:"render"`
	Since  metav1.Time `json:"since"`
	// When another render took its place.
	Until *metav1.Time `json:"until,omitempty"`
}

// ClusterReport is what a cluster says of itself. Its JSON is published, so fields are only ever added.
type ClusterReport struct {
	Cluster string `json:"cluster"`
	Path    string `json:"path"`
	// At is when the controller made it, and Heartbeat how soon the next is due.
	At        metav1.Time     `json:"at"`
	Heartbeat metav1.Duration `json:"heartbeat,omitzero"`

	AttemptedRevision string `json:"attemptedRevision,omitempty"`
	AppliedRevision   string `json:"appliedRevision,omitempty"`
	// Reason and Message are those of Ready. Stalled means that a person must act.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Stalled bool   `json:"stalled,omitempty"`
	// HealthySince is absent unless what is applied is healthy now.
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
	HealthyRuns  []HealthyRun `json:"healthyRuns,omitempty"`
	// Held lists the IDs of the changes that are forbidden or not approved, and Drifted the objects with drift that is not corrected.
	Held    []string `json:"held,omitempty"`
	Drifted []string `json:"drifted,omitempty"`
	After   *After   `json:"after,omitempty"`
}

// IsStale reports whether two more should have come since, or whether it is dated too far ahead to tell.
func (r ClusterReport) IsStale(now time.Time) bool {
	const clockSkew, delivery = 5 * time.Minute, 5 * time.Second
	age := now.Sub(r.At.Time)
	return age > 3*r.Heartbeat.Duration+delivery || age < -clockSkew
}

// FoundReport is what a repository holds under a cluster's name.
type FoundReport struct {
	ClusterReport
	// Problem says why it cannot be believed. The report is then empty.
	Problem string `json:"problem,omitempty"`
}
