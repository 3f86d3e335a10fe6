// Package async holds the operations that a kernel has issued and not yet waited for, and
// decides when they complete: at the last moment that the PTX ISA allows.
package async

import "slices"

// mostFlights bounds what is kept for one thread or mbarrier that never waits.
const mostFlights = 1 << 10

// Groups is the operations of one thread or warp, in the groups that it has committed.
type Groups[T any] struct {
	items []T
	ends  []int // of each group, in items
}

// Add puts an operation in the open group. Past a bound it returns the earliest, which count as waited for.
func (g *Groups[T]) Add(item T) (dropped []T) {
	if g.items = append(g.items, item); len(g.items) > mostFlights {
		return g.take(mostFlights / 2)
	}
	return nil
}

// Commit closes the open group, which may be empty.
func (g *Groups[T]) Commit() {
	if g.ends = append(g.ends, len(g.items)); len(g.ends) > mostFlights {
		g.ends = slices.Delete(g.ends, 0, mostFlights/2)
	}
}

// Wait removes and returns the operations of all groups but so many of the latest.
func (g *Groups[T]) Wait(but int) []T {
	n := len(g.ends) - but
	if n <= 0 {
		return nil
	}
	end := g.ends[n-1]
	g.ends = slices.Delete(g.ends, 0, n)
	return g.take(end)
}

// Empty reports whether no operation is left.
func (g *Groups[T]) Empty() bool { return len(g.items) == 0 }

func (g *Groups[T]) take(n int) []T {
	taken := g.items[:n:n]
	g.items = g.items[n:]
	for i := range g.ends {
		g.ends[i] = max(g.ends[i]-n, 0)
	}
	return taken
}
