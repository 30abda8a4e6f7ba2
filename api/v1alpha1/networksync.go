package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations that ask the controller to act. Any new value is a new request.
const (
	// RequestedAtAnnotation syncs at once.
	RequestedAtAnnotation = "reconcile.fluxcd.io/requestedAt"
	// RetryAtAnnotation tries a rolled-back or pending render.
	RetryAtAnnotation = "calico-gitops.io/retryAt"
)

// NetworkSync runs this cluster's Calico from a directory in Git.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=nsync
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Applied",type=string,priority=1,JSONPath=`.status.lastAppliedRevision`
// +kubebuilder:printcolumn:name="Path",type=string,priority=1,JSONPath=`.spec.source.path`
type NetworkSync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NetworkSyncSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration:-1}
	Status NetworkSyncStatus `json:"status,omitzero"`
}

// NetworkSyncList is a list of NetworkSync objects.
//
// +kubebuilder:object:root=true
type NetworkSyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NetworkSync `json:"items"`
}

// NetworkSyncSpec says what to follow, and how carefully.
//
// +kubebuilder:validation:XValidation:rule="!has(self.rollout) || !has(self.rollout.after) || has(self.reports)",message="rollout.after needs reports, where it reads the other clusters' health"
type NetworkSyncSpec struct {
	// Where the cluster's directory is.
	Source Source `json:"source"`
	// What to do about changes made by hand.
	// +kubebuilder:default={}
	// +optional
	Drift DriftPolicy `json:"drift,omitzero"`
	// When changes may roll out, and what happens when they fail.
	// +kubebuilder:default={}
	// +optional
	Rollout RolloutPolicy `json:"rollout,omitzero"`
	// Sends packets to verify rollouts. Default: off.
	Probes *Probes `json:"probes,omitempty"`
	// Accepts push events, where the controller runs with --webhook-bind-address.
	Receiver *Receiver `json:"receiver,omitempty"`
	// Who is told about outcomes.
	Notify *Notify `json:"notify,omitempty"`
	// Publishes a report for fleet --live, and for later waves.
	Reports *Reports `json:"reports,omitempty"`
	// Stops all writes. Drift is still reported.
	Suspend bool `json:"suspend,omitempty"`
}

// Source is a directory in a Git repository, or some files in its place.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.files)",message="set url, or else files"
// +kubebuilder:validation:XValidation:rule="!has(self.files) || !has(self.verify)",message="files have no signature to verify"
type Source struct {
	// An http://, https:// or ssh:// URL.
	// +kubebuilder:validation:Pattern=`^(https?|ssh)://.+$`
	URL string `json:"url,omitempty"`
	// The content of each file, by its name, in place of a repository. Each edit counts as a commit.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=100
	Files map[string]string `json:"files,omitempty"`
	// What to follow. Default: the remote's default branch.
	// +optional
	Ref Ref `json:"ref,omitzero"`
	// The cluster's directory, which holds networkconfig.yaml.
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`
	// The time between polls.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Interval metav1.Duration `json:"interval,omitzero"`
	// The longest that a poll is put off, at random, after a push event or a failure. It keeps a fleet from asking all at once.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Spread metav1.Duration `json:"spread,omitzero"`
	// The longest that one poll or fetch may take.
	// +kubebuilder:default="60s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Timeout metav1.Duration `json:"timeout,omitzero"`
	// How long a change waits after the controller first sees it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Delay metav1.Duration `json:"delay,omitzero"`
	// Credentials, with the keys that Flux's Git secrets use.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// A proxy, with the keys address, username and password.
	ProxySecretRef *SecretRef `json:"proxySecretRef,omitempty"`
	// Refuses commits or tags that no trusted key signed.
	Verify *Verify `json:"verify,omitempty"`
}

// Ref picks a commit.
//
// +kubebuilder:validation:XValidation:rule="[has(self.branch), has(self.tag), has(self.semver), has(self.commit)].filter(x, x).size() <= 1",message="set only one of branch, tag, semver and commit"
type Ref struct {
	// The head of this branch.
	Branch string `json:"branch,omitempty"`
	// This tag.
	Tag string `json:"tag,omitempty"`
	// The highest tag in this range, such as ">=1.2.0 <2".
	SemVer string `json:"semver,omitempty"`
	// This commit, by its full hash.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{40}$`
	Commit string `json:"commit,omitempty"`
}

// SecretRef names a Secret in the controller's namespace.
type SecretRef struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// Verify says whose signatures count.
type Verify struct {
	// What must be signed.
	// +kubebuilder:validation:Enum=HEAD;Tag;TagAndHEAD
	// +kubebuilder:default=HEAD
	Mode string `json:"mode,omitempty"`
	// A Secret whose values are armoured OpenPGP keys or SSH public keys.
	SecretRef SecretRef `json:"secretRef"`
}

// DriftMode says what happens to drift.
//
// +kubebuilder:validation:Enum=Correct;Report
type DriftMode string

// The drift modes.
const (
	DriftCorrect DriftMode = "Correct"
	DriftReport  DriftMode = "Report"
)

// DriftPolicy says what to do about changes made by hand.
type DriftPolicy struct {
	// Correct repairs drift. Report only records it, and still applies commits.
	// +kubebuilder:default=Correct
	Mode DriftMode `json:"mode,omitempty"`
	// Objects whose drift is only reported, for a while.
	// +kubebuilder:validation:MaxItems=20
	Exempt []Exemption `json:"exempt,omitempty"`
}

// Exemption releases one object from repair.
type Exemption struct {
	// Kind/name or Kind/namespace/name, as status writes it.
	Object string `json:"object"`
	// When repairs start again.
	Until metav1.Time `json:"until"`
}

// FailurePolicy says what follows a failed rollout.
//
// +kubebuilder:validation:Enum=Rollback;Halt
type FailurePolicy string

// The failure policies.
const (
	OnFailureRollback FailurePolicy = "Rollback"
	OnFailureHalt     FailurePolicy = "Halt"
)

// RolloutPolicy governs changes that restart pods or can drop traffic.
type RolloutPolicy struct {
	// The time without progress after which a rollout has failed. Where routes come from BGP, a calico-node that does not start gets less than its peers keep them.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	ProgressDeadline metav1.Duration `json:"progressDeadline,omitzero"`
	// Rollback restores the last healthy render. Halt stays where it is.
	// +kubebuilder:default=Rollback
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
	// When rolling and disruptive changes may start. Default: at any time.
	Windows *Windows `json:"windows,omitempty"`
	// The clusters that must run each change first.
	After *After `json:"after,omitempty"`
	// The nodes that get a change to calico-node or Felix first. Default: one with probes, and none without.
	Canary *Canary `json:"canary,omitempty"`
}

// Windows limits when changes start. A deny window wins over an allow window.
type Windows struct {
	// An IANA name, such as Europe/Berlin.
	// +kubebuilder:default=UTC
	TimeZone string `json:"timeZone,omitempty"`
	// Changes start only inside one of these. Default: at any time.
	// +kubebuilder:validation:MaxItems=100
	Allow []Window `json:"allow,omitempty"`
	// Changes never start inside one of these.
	// +kubebuilder:validation:MaxItems=100
	Deny []Window `json:"deny,omitempty"`
}

// Window is a span of local time, weekly or once.
type Window struct {
	// The days on which a weekly window opens. Default: every day.
	// +kubebuilder:validation:items:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
	Days []string `json:"days,omitempty"`
	// 22:00 for a weekly window, or 2026-12-24T00:00 for one that happens once.
	// +kubebuilder:validation:Pattern=`^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$`
	Start string `json:"start"`
	// In the form of start. A weekly window whose end is not after its start ends the next day.
	// +kubebuilder:validation:Pattern=`^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$`
	End string `json:"end"`
}

// Receiver accepts push events.
type Receiver struct {
	// A Secret whose key token holds the secret shared with the sender.
	SecretRef SecretRef `json:"secretRef"`
}

// Notify says who is told about outcomes.
type Notify struct {
	// The cluster's name in messages. Default: the last element of source.path.
	Cluster string `json:"cluster,omitempty"`
	// Sets a status on each commit.
	CommitStatus *CommitStatus `json:"commitStatus,omitempty"`
	// Posts drift and failures.
	Webhook *NotifyWebhook `json:"webhook,omitempty"`
}

// CommitStatus says where commit statuses go.
type CommitStatus struct {
	// +kubebuilder:validation:Enum=github;gitlab;gitea
	Provider string `json:"provider"`
	// The base URL of the provider's API. Default: derived from source.url.
	Address string `json:"address,omitempty"`
	// Sends at most one status in each such time, and only for the newest commit. Default: every status, at once.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Interval metav1.Duration `json:"interval,omitzero"`
	// A Secret with the key token, and optionally ca.crt.
	SecretRef SecretRef `json:"secretRef"`
}

// NotifyWebhook says where messages go.
type NotifyWebhook struct {
	// A Secret with the key address, and optionally ca.crt.
	SecretRef SecretRef `json:"secretRef"`
}
