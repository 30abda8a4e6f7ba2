package metrics

import (
	"strings"
	"sync"
)

const (
	maxLabelValues = 32
	maxLabelBytes  = 64
)

// labelValues bounds a label whose values are chosen by whoever edits an object.
type labelValues struct {
	mu   sync.Mutex
	seen map[string]bool
}

// bounded returns the label value for text: itself while there is room, and then "other".
func (l *labelValues) bounded(text string) string {
	// Prometheus refuses invalid UTF-8, which the cut can also leave behind.
	text = strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "")
	if text == "" {
		return "unknown"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.seen[text] && len(l.seen) >= maxLabelValues {
		return "other"
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[text] = true
	return text
}
