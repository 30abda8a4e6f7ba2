// Package drift keeps the record of changes made by hand, and decides when to
// stop repairing one that another controller keeps making.
package drift

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	maxRecords = 20
	maxFields  = 10
)

// Log is the list of records, newest first. Its methods return new values.
type Log []v1alpha1.DriftRecord

// Found adds a record, and reports whether it is news. An object has at most one
// open record, which keeps the time when it was first seen.
func (l Log) Found(record v1alpha1.DriftRecord, now time.Time) (Log, bool) {
	record.Fields = record.Fields[:min(len(record.Fields), maxFields)]
	record.DetectedAt = metav1.NewTime(now).Rfc3339Copy()
	l = slices.Clone(l)
	if i := l.open(record.Object); i >= 0 {
		news := l[i].Deleted != record.Deleted || !slices.Equal(l[i].Fields, record.Fields)
		record.DetectedAt = l[i].DetectedAt
		l[i] = record
		return l, news
	}
	return slices.Insert(l, 0, record).trim(), true
}

// Gone closes an object's open record, if it has one.
func (l Log) Gone(object string, now time.Time) Log {
	i := l.open(object)
	if i < 0 {
		return l
	}
	l = slices.Clone(l)
	l[i].CorrectedAt = new(metav1.NewTime(now).Rfc3339Copy())
	return l
}

// Open names the objects whose drift is not corrected.
func (l Log) Open() []string {
	var objects []string
	for _, record := range l {
		if record.CorrectedAt == nil {
			objects = append(objects, record.Object)
		}
	}
	return objects
}

// Bounded returns the records that fit in status.
func (l Log) Bounded() []v1alpha1.DriftRecord { return l[:min(len(l), maxRecords)] }

func (l Log) open(object string) int {
	return slices.IndexFunc(l, func(r v1alpha1.DriftRecord) bool { return r.Object == object && r.CorrectedAt == nil })
}

// trim drops the oldest corrected records. Open ones stay, however many.
func (l Log) trim() Log {
	for i := len(l) - 1; i >= 0 && len(l) > maxRecords; i-- {
		if l[i].CorrectedAt != nil {
			l = slices.Delete(l, i, i+1)
		}
	}
	return l
}
