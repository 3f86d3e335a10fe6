package async

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Store is a bulk copy to global memory. It reads its source at the first wait for its
// group, and writes at the first that is not only for reading.
type Store struct {
	Flight *effect.Flight
	// Each is called once, in this order.
	Read, Write func()
}

func once(f *func()) {
	if call := *f; call != nil {
		*f = nil
		call()
	}
}

func (s *Store) complete() {
	once(&s.Read)
	once(&s.Write)
}

// Stores is one thread's.
type Stores struct {
	groups Groups[*Store]
	// unwritten has the latest, in order.
	unwritten []*Store
	waited    int // how many of those have been waited for; below 0, how many earlier ones have not
}

// mostUnwritten bounds the data that a thread's stores hold back.
const mostUnwritten = 16

// Add issues a store. Its result is that of [Groups.Add].
func (q *Stores) Add(s *Store) (dropped []*Store) {
	if q.unwritten = append(q.unwritten, s); len(q.unwritten) > mostUnwritten {
		q.unwritten[0].complete()
		q.unwritten, q.waited = q.unwritten[1:], q.waited-1
	}
	dropped = q.groups.Add(s)
	q.waited += len(dropped)
	return dropped
}

// Commit is cp.async.bulk.commit_group.
func (q *Stores) Commit() { q.groups.Commit() }

// Wait is cp.async.bulk.wait_group. It returns the stores that had not been waited for.
func (q *Stores) Wait(but int, onlyRead bool) []*Store {
	done := q.groups.Wait(but)
	for _, s := range done {
		once(&s.Read)
	}
	if q.waited += len(done); !onlyRead {
		q.write(max(q.waited, 0))
	}
	return done
}

// Flush completes them all, though nobody has waited, and reports whether there were any.
func (q *Stores) Flush() bool {
	n := len(q.unwritten)
	q.write(n)
	return n > 0
}

func (q *Stores) write(n int) {
	for _, s := range q.unwritten[:n] {
		s.complete()
	}
	q.unwritten, q.waited = q.unwritten[n:], q.waited-n
}

// BlockStores is those of a block's threads. The zero value has none.
type BlockStores struct{ byLane []*Stores }

// Of returns a thread's.
func (b *BlockStores) Of(lane int) *Stores {
	if grow := lane + 1 - len(b.byLane); grow > 0 {
		b.byLane = append(b.byLane, make([]*Stores, grow)...)
	}
	if b.byLane[lane] == nil {
		b.byLane[lane] = new(Stores)
	}
	return b.byLane[lane]
}

// Flush is [Stores.Flush] for each thread.
func (b *BlockStores) Flush() (some bool) {
	for _, q := range b.byLane {
		some = q != nil && q.Flush() || some
	}
	return some
}
