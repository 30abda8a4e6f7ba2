// Package watch keeps small, current tables of what is in the cluster. A table
// holds only a projection of each object, and runs only while it is read.
package watch

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// Table holds one row for each object of a kind.
type Table[Row any] struct {
	changed func()
	// answered is closed by the first list, whether it worked or not.
	answered chan struct{}
	answer   func()

	mu      sync.RWMutex
	rows    map[types.NamespacedName]Row
	version string
	err     error
}

func newTable[Row any](changed func()) *Table[Row] {
	answered := make(chan struct{})
	return &Table[Row]{changed: changed, answered: answered, answer: sync.OnceFunc(func() { close(answered) })}
}

// Wait returns once the table is filled, or with the reason why it is not.
func (t *Table[Row]) Wait(ctx context.Context) error {
	select {
	case <-t.answered:
	case <-ctx.Done():
		return ctx.Err()
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.err
}

// Err returns why the table does not follow the cluster, without waiting.
func (t *Table[Row]) Err() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.err
}

// Rows returns all rows, in no order.
func (t *Table[Row]) Rows() []Row {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.AppendSeq(make([]Row, 0, len(t.rows)), maps.Values(t.rows))
}

// All yields each row without a copy of the table, whose watch waits meanwhile.
func (t *Table[Row]) All(yield func(types.NamespacedName, Row) bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	maps.All(t.rows)(yield)
}

// Get returns one row, and the resource version that the table has reached,
// which is empty before it is filled.
func (t *Table[Row]) Get(namespace, name string) (row Row, found bool, version string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	row, found = t.rows[types.NamespacedName{Namespace: namespace, Name: name}]
	return row, found, t.version
}

// Older reports whether resource version a is known to precede b.
func Older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// item carries a row through the reflector, so that whole objects never pile up.
type item[Row any] struct {
	metav1.ObjectMeta
	row Row
}

func (*item[Row]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (i *item[Row]) DeepCopyObject() runtime.Object {
	clone := *i
	return &clone
}

func (i *item[Row]) key() types.NamespacedName {
	return types.NamespacedName{Namespace: i.Namespace, Name: i.Name}
}

// sink is the reflector's side of a table.
type sink[Row any] struct{ *Table[Row] }

func (s sink[Row]) Add(object any) error { return s.Update(object) }

func (s sink[Row]) Update(object any) error {
	it := object.(*item[Row])
	s.mu.Lock()
	old, had := s.rows[it.key()]
	s.rows[it.key()], s.version = it.row, it.ResourceVersion
	s.mu.Unlock()
	if !had || !reflect.DeepEqual(old, it.row) {
		s.changed()
	}
	return nil
}

func (s sink[Row]) Delete(object any) error {
	it := object.(*item[Row])
	s.mu.Lock()
	delete(s.rows, it.key())
	s.version = it.ResourceVersion
	s.mu.Unlock()
	s.changed()
	return nil
}

func (s sink[Row]) Replace(objects []any, version string) error {
	rows := make(map[types.NamespacedName]Row, len(objects))
	for _, object := range objects {
		it := object.(*item[Row])
		rows[it.key()] = it.row
	}
	s.mu.Lock()
	s.rows, s.version, s.err = rows, version, nil
	s.mu.Unlock()
	s.answer()
	s.changed()
	return nil
}

func (sink[Row]) Resync() error { return nil }

func (s sink[Row]) fail(err error) {
	s.mu.Lock()
	first := s.err == nil
	s.err = err
	s.mu.Unlock()
	s.answer()
	if first {
		s.changed()
	}
}
