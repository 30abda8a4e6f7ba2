package reports

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

const (
	// pace is the least time between two pushes, and the first pause after a failure.
	pace     = time.Second
	maxPause = 5 * time.Minute
)

// Publisher pushes a cluster's newest report beside the reconcile loop. It makes none up: a loop that hangs falls silent.
type Publisher struct {
	client  *source.Client
	changed func()
	signal  chan struct{}

	mu      sync.Mutex
	to      *Repository
	report  v1alpha1.ClusterReport
	unsent  bool
	nextAt  time.Time
	warning string
}

// NewPublisher returns one that calls changed when its warning does.
func NewPublisher(client *source.Client, changed func()) *Publisher {
	return &Publisher{client: client, changed: changed, signal: make(chan struct{}, 1)}
}

// Offer has a report pushed if it says something new, or if its heartbeat is due. It returns when that next is.
func (p *Publisher) Offer(to Repository, report v1alpha1.ClusterReport) (due time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isSame := p.to != nil && reflect.DeepEqual(*p.to, to) && reflect.DeepEqual(withoutVolatile(p.report), withoutVolatile(report))
	if isSame && time.Now().Before(p.nextAt) {
		return p.nextAt
	}
	// Jitter keeps a fleet that has taken one commit from beating in step.
	heartbeat := report.Heartbeat.Duration
	p.to, p.report, p.unsent, p.nextAt = &to, report, true, time.Now().Add(heartbeat-rand.N(heartbeat/10+1))
	select {
	case p.signal <- struct{}{}:
	default:
	}
	return p.nextAt
}

// withoutVolatile leaves out what is not worth a push of its own.
func withoutVolatile(report v1alpha1.ClusterReport) v1alpha1.ClusterReport {
	if report.At = (metav1.Time{}); !report.Stalled {
		report.Message = ""
	}
	return report
}

// Stop ends the reports. The last one stays in the repository, and goes stale.
func (p *Publisher) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.to, p.unsent, p.warning = nil, false, ""
}

// Warning returns what was wrong with the last push, or nil.
func (p *Publisher) Warning() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warning == "" {
		return nil
	}
	return errors.New(p.warning)
}

// Start pushes until ctx ends.
func (p *Publisher) Start(ctx context.Context) error {
	defer p.client.Close()
	var sent pushed
	for pause := time.Duration(0); ctx.Err() == nil; {
		to, report := p.take()
		if to == nil {
			select {
			case <-ctx.Done():
			case <-p.signal:
			}
			continue
		}
		warning, err := sent.push(ctx, p.client, *to, report)
		p.finish(warning, err)
		if err == nil {
			pause = 0
		}
		pause = min(max(pace, 2*pause), maxPause, report.Heartbeat.Duration)
		select {
		case <-ctx.Done():
		case <-time.After(max(pause, retryAfter(err))):
		}
	}
	return nil
}

func retryAfter(err error) time.Duration {
	if failure, ok := errors.AsType[*source.Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}

func (p *Publisher) take() (*Repository, v1alpha1.ClusterReport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.unsent {
		return nil, p.report
	}
	p.unsent = false
	return p.to, p.report
}

func (p *Publisher) finish(warning string, err error) {
	if err != nil {
		warning = "spec.reports: the report is not published: " + explain(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.to == nil {
		return
	}
	p.unsent = p.unsent || err != nil
	if warning != p.warning {
		p.warning = warning
		p.changed()
	}
}

// pushed is the last commit that is known to have landed under a name.
type pushed struct{ url, cluster, hash string }

func (last *pushed) push(ctx context.Context, client *source.Client, to Repository, report v1alpha1.ClusterReport) (warning string, err error) {
	commit, err := to.Commit(report)
	if err != nil {
		return "", err
	}
	before := *last
	// One that fails may have landed all the same.
	*last = pushed{}
	replaced, err := to.Push(ctx, client, report.Cluster, commit)
	if err != nil {
		return "", err
	}
	*last = pushed{to.URL, report.Cluster, commit.Hash}
	if before.url == to.URL && before.cluster == report.Cluster && replaced != "" && replaced != before.hash {
		return "spec.reports: something else reports as " + report.Cluster + " too; give each cluster its own spec.reports.cluster", nil
	}
	return "", nil
}
