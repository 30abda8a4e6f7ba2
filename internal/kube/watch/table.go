// Package watch keeps small, current tables of what is in the cluster. A table
// holds only a projection of each object, and runs only while it is read.
package watch

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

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
	opened   time.Time

	mu       sync.RWMutex
	rows     map[types.NamespacedName]Row
	position Position
	// listStarted is when the list under way, or the last one, was asked for.
	listStarted time.Time
	err         error
}

// Position says how far a table has followed the cluster. It is zero before the table is filled.
type Position struct {
	ResourceVersion string
	// ListedAt is when the list that last replaced its rows was asked for.
	ListedAt time.Time
}

// Includes reports whether a table at this position shows what a request found at that time and version.
// A later list settles it, since versions go backwards when etcd is restored.
func (p Position) Includes(at time.Time, resourceVersion string) bool {
	return p.ResourceVersion != "" && (p.ListedAt.After(at) || !Older(p.ResourceVersion, resourceVersion))
}

func newTable[Row any](changed func()) *Table[Row] {
	answered := make(chan struct{})
	return &Table[Row]{changed: changed, answered: answered, opened: time.Now(), answer: sync.OnceFunc(func() { close(answered) })}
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

// Filling returns for how long the first list has been under way, and false once it has ended.
func (t *Table[Row]) Filling() (time.Duration, bool) {
	select {
	case <-t.answered:
		return 0, false
	default:
		return time.Since(t.opened), true
	}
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

// Get returns one row, and the position that the table has reached.
func (t *Table[Row]) Get(namespace, name string) (row Row, found bool, position Position) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	row, found = t.rows[types.NamespacedName{Namespace: namespace, Name: name}]
	return row, found, t.position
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
	s.rows[it.key()], s.position.ResourceVersion = it.row, it.ResourceVersion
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
	s.position.ResourceVersion = it.ResourceVersion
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
	s.rows, s.position, s.err = rows, Position{ResourceVersion: version, ListedAt: s.listStarted}, nil
	s.mu.Unlock()
	s.answer()
	s.changed()
	return nil
}

func (s sink[Row]) listing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listStarted = time.Now()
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
