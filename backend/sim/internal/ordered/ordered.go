// Package ordered is a map that is sorted by integer keys.
//
// The compiler builds a generic type's methods again in each package whose imports can reach
// it, and those of a B-tree are many. So one tree serves all types, and neither a field's type
// nor a function that can be inlined names it.
package ordered

import "github.com/tidwall/btree"

// Map is sorted by its keys. The zero Map is empty. V is no interface type.
type Map[K ~int | ~uint64, V any] struct{ tree }

// bias is what must be added to keys for their order to be that of unsigned numbers.
func bias[K ~int | ~uint64]() uint64 {
	if ^K(0) < 0 {
		return 1 << 63
	}
	return 0
}

// Get returns the value of a key.
func (m *Map[K, V]) Get(key K) (V, bool) {
	v, ok := m.get(uint64(key) + bias[K]()).(V)
	return v, ok
}

// Set adds a key, or changes its value.
func (m *Map[K, V]) Set(key K, v V) { m.set(uint64(key)+bias[K](), v) }

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) { m.delete(uint64(key) + bias[K]()) }

// Ascend calls each for the keys from pivot up, until it returns false.
func (m *Map[K, V]) Ascend(pivot K, each func(K, V) bool) {
	m.ascend(uint64(pivot)+bias[K](), func(key uint64, v any) bool { return each(K(key-bias[K]()), v.(V)) })
}

// Descend calls each for the keys from pivot down, until it returns false.
func (m *Map[K, V]) Descend(pivot K, each func(K, V) bool) {
	m.descend(uint64(pivot)+bias[K](), func(key uint64, v any) bool { return each(K(key-bias[K]()), v.(V)) })
}

// Values returns them in the order of their keys.
func (m *Map[K, V]) Values() []V {
	all := make([]V, 0, m.len)
	m.ascend(0, func(_ uint64, v any) bool {
		all = append(all, v.(V))
		return true
	})
	return all
}

// tree has its only entry in key and value, until there is a second. Most never have one.
type tree struct {
	len   int
	key   uint64
	value any
	// many is nil or a *btree.Map[uint64, any].
	many any
}

// Len returns the number of keys.
func (t *tree) Len() int { return t.len }

//go:noinline
func (t *tree) get(key uint64) (v any) {
	if many, ok := t.many.(*btree.Map[uint64, any]); ok {
		v, _ = many.Get(key)
	} else if key == t.key {
		v = t.value
	}
	return v
}

//go:noinline
func (t *tree) set(key uint64, v any) {
	many, ok := t.many.(*btree.Map[uint64, any])
	if !ok && (t.len == 0 || key == t.key) {
		t.len, t.key, t.value = 1, key, v
		return
	}
	if !ok {
		many = new(btree.Map[uint64, any])
		many.Set(t.key, t.value)
		t.value, t.many = nil, many
	}
	many.Set(key, v)
	t.len = many.Len()
}

//go:noinline
func (t *tree) delete(key uint64) {
	if many, ok := t.many.(*btree.Map[uint64, any]); ok {
		many.Delete(key)
		t.len = many.Len()
	} else if key == t.key {
		t.len, t.value = 0, nil
	}
}

//go:noinline
func (t *tree) ascend(pivot uint64, each func(uint64, any) bool) {
	if many, ok := t.many.(*btree.Map[uint64, any]); ok {
		many.Ascend(pivot, each)
	} else if t.len > 0 && t.key >= pivot {
		each(t.key, t.value)
	}
}

//go:noinline
func (t *tree) descend(pivot uint64, each func(uint64, any) bool) {
	if many, ok := t.many.(*btree.Map[uint64, any]); ok {
		many.Descend(pivot, each)
	} else if t.len > 0 && t.key <= pivot {
		each(t.key, t.value)
	}
}
