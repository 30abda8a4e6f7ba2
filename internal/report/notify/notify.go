// Package notify tells people what became of a commit: as a status on it, and as
// messages to a webhook. Nothing here ever makes its caller wait for a server.
package notify

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

const (
	// repeatAfter is how long the same alert stays unsent.
	repeatAfter = time.Hour
	// maxDescriptionUpdates bounds the new descriptions of one state, since GitHub takes
	// only 1,000 statuses for a commit and a rollout may report every node.
	maxDescriptionUpdates = 10
	// maxRemembered bounds what is kept to recognise a repeat.
	maxRemembered = 1000
)

// Config says where notifications go. The zero value turns them off.
type Config struct {
	Cluster, SourceURL string
	// CommitStatus is nil when statuses are off.
	CommitStatus *v1alpha1.CommitStatus
	// CommitSecret and WebhookSecret hold Secrets' data. WebhookSecret is nil when alerts are off.
	CommitSecret, WebhookSecret map[string][]byte
}

// State is what became of a commit.
type State string

// The states of a commit.
const (
	Pending    State = "Pending"
	Applied    State = "Applied"
	Held       State = "Held"
	Failed     State = "Failed"
	RolledBack State = "Rolled back"
)

// Alert is drift or a failure.
type Alert struct{ Reason, Revision, Message string }

type status struct {
	hash, ref   string
	state       State
	description string
}

type lastStatus struct {
	status
	descriptionUpdates int
}

// Notifier is safe for concurrent use.
type Notifier struct {
	// Each has its own queue, so that a dead server holds up only its own messages.
	statuses *queue[status]
	alerts   *queue[Alert]

	mu        sync.Mutex
	config    Config
	current   status
	lastState map[string]lastStatus
	lastAlert map[Alert]time.Time
}

// New returns a notifier that queues from the first Configure, and sends once started.
func New(log logr.Logger) *Notifier {
	n := &Notifier{lastState: map[string]lastStatus{}, lastAlert: map[Alert]time.Time{}}
	n.statuses = newQueue(log.WithValues("to", "commit status"), func(a, b status) bool { return a.hash == b.hash }, n.forgetStatus)
	n.alerts = newQueue(log.WithValues("to", "webhook"), func(a, b Alert) bool { return a == b }, n.forgetAlert)
	return n
}

// Start sends until ctx ends. What is still queued then is lost.
func (n *Notifier) Start(ctx context.Context) error {
	var group sync.WaitGroup
	group.Go(func() { n.statuses.run(ctx) })
	group.Go(func() { n.alerts.run(ctx) })
	group.Wait()
	return nil
}

// Configure takes effect at once, for queued messages too, and sends the current
// status anew. It costs nothing when nothing has changed, and logs a setting that
// cannot work once.
func (n *Notifier) Configure(config Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.config
	config.CommitStatus = config.CommitStatus.DeepCopy()
	n.config = config
	sameSource := old.Cluster == config.Cluster && old.SourceURL == config.SourceURL
	sameProvider := reflect.DeepEqual(old.CommitStatus, config.CommitStatus) && reflect.DeepEqual(old.CommitSecret, config.CommitSecret)
	if !sameSource || !sameProvider {
		clear(n.lastState)
		n.statuses.retarget(statusTarget(config))
		if old.SourceURL != "" && old.SourceURL != config.SourceURL {
			n.current = status{}
		}
		n.commit(n.current)
	}
	if old.Cluster != config.Cluster || !reflect.DeepEqual(old.WebhookSecret, config.WebhookSecret) {
		clear(n.lastAlert)
		n.alerts.retarget(webhookTarget(config))
	}
}

// Commit sets this cluster's status on a commit, unless it has that status already.
func (n *Notifier) Commit(revision source.Revision, state State, description string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current = status{revision.Hash, revision.Name, state, description}
	n.commit(n.current)
}

func (n *Notifier) commit(s status) {
	next, last := lastStatus{status: s}, n.lastState[s.hash]
	if last.state == s.state {
		next.descriptionUpdates = last.descriptionUpdates + 1
	}
	if s.hash == "" || s == last.status || next.descriptionUpdates > maxDescriptionUpdates {
		return
	}
	if len(n.lastState) >= maxRemembered {
		clear(n.lastState)
	}
	n.lastState[s.hash] = next
	n.statuses.add(s)
}

// Alert posts to the webhook, unless the same alert was posted within the last hour.
func (n *Notifier) Alert(alert Alert) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if at, ok := n.lastAlert[alert]; ok && time.Since(at) < repeatAfter {
		return
	}
	if len(n.lastAlert) >= maxRemembered {
		clear(n.lastAlert)
	}
	n.lastAlert[alert] = time.Now()
	n.alerts.add(alert)
}

func (n *Notifier) forgetStatus(dropped status) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lastState[dropped.hash].status == dropped {
		delete(n.lastState, dropped.hash)
	}
}

func (n *Notifier) forgetAlert(dropped Alert) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.lastAlert, dropped)
}
