// Package memo remembers the results of pure functions, within a memory budget.
package memo

import "sync"

// entryOverhead is about what a map entry costs beyond its key and value.
const entryOverhead = 128

// Cache maps keys to values that are never changed. It keeps two generations:
// what was not used while a whole generation filled up is dropped. It is safe
// for concurrent use.
type Cache[V any] struct {
	budget int
	size   func(V) int

	mu         sync.Mutex
	young, old map[string]V
	used       int
}

// New returns a cache of about budget bytes, as size counts them.
func New[V any](budget int, size func(V) int) *Cache[V] {
	return &Cache[V]{budget: budget, size: size, young: map[string]V{}}
}

// Get returns the value for key, if it is remembered.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.young[key]
	if !ok {
		if value, ok = c.old[key]; ok {
			c.put(key, value)
		}
	}
	return value, ok
}

// Put remembers a value.
func (c *Cache[V]) Put(key string, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, value)
}

// Do returns the value for key, computing it if need be. Errors are not remembered.
func (c *Cache[V]) Do(key string, compute func() (V, error)) (V, error) {
	if value, ok := c.Get(key); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		c.Put(key, value)
	}
	return value, err
}

func (c *Cache[V]) put(key string, value V) {
	cost := len(key) + c.size(value) + entryOverhead
	if c.used+cost > c.budget/2 {
		c.young, c.old, c.used = map[string]V{}, c.young, 0
	}
	c.young[key] = value
	c.used += cost
}
