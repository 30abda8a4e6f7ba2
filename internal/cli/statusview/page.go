package statusview

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// page collects the screen. Authors, subjects and field values are anyone's
// text, so line and table escape everything that could steer a terminal.
type page struct {
	text strings.Builder
	now  time.Time
}

func (p *page) String() string { return p.text.String() }

func (p *page) line(depth int, format string, args ...any) {
	text := strings.TrimRight(diag.OneLine(fmt.Sprintf(format, args...)), " ")
	p.text.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (p *page) blank() { p.line(0, "") }

func (p *page) heading(title string) {
	p.blank()
	p.line(0, "%s", title)
}

func (p *page) table(depth int, rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, diag.OneLine(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a strings.Builder never fails
	for line := range strings.Lines(aligned.String()) {
		p.line(depth, "%s", strings.TrimSuffix(line, "\n"))
	}
}

func (p *page) ago(t metav1.Time) string { return span(p.now.Sub(t.Time)) + " ago" }

// span is never negative, although the local clock may differ from the cluster's.
func span(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

var fullHash = regexp.MustCompile(`(sha1:[0-9a-f]{10})[0-9a-f]{30}$`)

func shortRevision(revision string) string { return fullHash.ReplaceAllString(revision, "$1") }

// shortHashes returns what rollback --to takes of each revision.
func shortHashes(revisions []string) []string {
	hashes := make([]string, len(revisions))
	for i, revision := range revisions {
		short := shortRevision(revision)
		hashes[i] = short[strings.LastIndex(short, ":")+1:]
	}
	return hashes
}
