// Package drift keeps the record of changes made by hand, and decides when to
// stop repairing one that another controller keeps making.
package drift

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	maxRecords = 20
	maxFields  = 10
)

// Log is the list of records, newest first. Its methods return new values.
type Log []v1alpha1.DriftRecord

// Add records findings, oldest first, and returns those that are news. An object has at
// most one open record, which keeps the time when it was first seen.
func (l Log) Add(findings []Finding, now time.Time) (Log, []Finding) {
	if len(findings) == 0 {
		return l, nil
	}
	at := metav1.NewTime(now).Rfc3339Copy()
	// Oldest first, so that positions stay as records are added.
	l = slices.Clone(l)
	slices.Reverse(l)
	open := map[string]int{}
	for i, record := range l {
		if record.CorrectedAt == nil {
			open[record.Object] = i
		}
	}
	var news []Finding
	// newsOf holds, by position in the log, the position in news.
	newsOf := map[int]int{}
	for _, finding := range findings {
		record := finding.Record
		record.Fields, record.DetectedAt = record.Fields[:min(len(record.Fields), maxFields)], at
		i, isOpen := open[record.Object]
		if !isOpen {
			i, l = len(l), append(l, record)
		}
		if differs := l[i].Deleted != record.Deleted || !slices.Equal(l[i].Fields, record.Fields); differs || !isOpen {
			newsOf[i], news = len(news), append(news, finding)
		} else if n, isNews := newsOf[i]; isNews {
			news[n] = finding
		}
		record.DetectedAt, open[record.Object] = l[i].DetectedAt, i
		if finding.Corrected {
			record.CorrectedAt = &at
			delete(open, record.Object)
		}
		l[i] = record
	}
	slices.Reverse(l)
	return l.trim(), news
}

// CloseExcept closes the open records of all objects but those named.
func (l Log) CloseExcept(objects []string, now time.Time) Log {
	stillOpen := sets.New(objects...)
	l = slices.Clone(l)
	for i, record := range l {
		if record.CorrectedAt == nil && !stillOpen.Has(record.Object) {
			l[i].CorrectedAt = new(metav1.NewTime(now).Rfc3339Copy())
		}
	}
	return l.trim()
}

// Bounded returns the records that fit in status.
func (l Log) Bounded() []v1alpha1.DriftRecord { return l[:min(len(l), maxRecords)] }

// trim drops the oldest corrected records. Open ones stay, however many.
func (l Log) trim() Log {
	room := maxRecords
	for _, record := range l {
		if record.CorrectedAt == nil {
			room--
		}
	}
	return slices.DeleteFunc(l, func(record v1alpha1.DriftRecord) bool {
		if record.CorrectedAt != nil {
			room--
		}
		return record.CorrectedAt != nil && room < 0
	})
}
