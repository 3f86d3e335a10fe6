// Package global finds races on global memory between the threads of one launch.
//
// Most kernels give each byte that they write to one thread. A filter of bits proves that a span at a time,
// and the accesses are only logged. Where the proof fails, the log becomes a history for each word, against
// which later accesses are judged lane by lane.
package global

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// Race is two accesses that nothing orders, and bytes that they share.
type Race struct {
	Address        uint64
	Size           int
	Earlier, Later Side
	Link           causality.Link
}

// Side is one of a race's accesses.
type Side struct {
	effect.Location
	Kind effect.AccessKind
}

// Launch is the shadow of the global memory that one launch uses.
type Launch struct {
	order    *causality.Launch
	cluster  *effect.Cluster // any one, for the shape that all have
	laneBits int
	idBits   int // of a block and a lane together
	report   func(Race)
	outgrown atomic.Int64 // the bytes of the areas whose logs ran out of room

	mu      sync.Mutex
	areas   map[span]*area
	sites   []*causality.Site
	indexes map[causality.Site]int
	running []*Checker
}

func idBits(c *effect.Cluster) (lane, all int) {
	lane = bits.Len(uint(len(c.X) - 1))
	return lane, lane + bits.Len(uint(c.Grid.Count()-1))
}

// EpochBits returns how many bits the history of a launch has for an epoch.
func EpochBits(c *effect.Cluster) int {
	_, all := idBits(c)
	return 64 - idShift - all
}

// NewLaunch returns the shadow of a launch of such clusters. Several goroutines may call report at once.
func NewLaunch(c *effect.Cluster, order *causality.Launch, report func(Race)) *Launch {
	l := &Launch{order: order, cluster: c, report: report}
	l.laneBits, l.idBits = idBits(c)
	return l
}

// mark is one thread's access. From the top: its epoch, its block in the grid, its lane, its site and its class.
type mark uint64

const (
	classBits = 3
	siteBits  = 13
	idShift   = classBits + siteBits
)

// The classes of access, which say at a glance what cannot conflict.
const (
	poll         mark = iota // a strong load
	load                     // a plain one, or a strong one that can race with a strong write
	update                   // a strong write
	narrowUpdate             // one whose scope is less than the device
	store
	sameStores     // several threads have stored one value, in no order
	disputedStores // they have stored different values, which is a race if anything reads them
)

func (m mark) class() mark  { return m & (1<<classBits - 1) }
func (m mark) site() int    { return int(m >> classBits & (1<<siteBits - 1)) }
func (m mark) writes() bool { return m.class() >= update }
func (m mark) stores() bool { return m.class() >= store }

func (m mark) as(class mark) mark { return m - m.class() + class }

// mayConflict is for two accesses of which neither is a plain store.
func mayConflict(a, b mark) bool {
	lo, hi := min(a.class(), b.class()), max(a.class(), b.class())
	return hi == narrowUpdate || hi == update && lo == load
}

func classOf(s *causality.Site) mark {
	narrow := s.Scope != effect.DeviceScope
	switch {
	case s.Kind == effect.Store:
		return store
	case s.Writes() && narrow:
		return narrowUpdate
	case s.Writes():
		return update
	case s.Kind == effect.Load || narrow || s.Volatile && s.Inert:
		return load
	}
	return poll
}

// id returns the bits of a mark that name its thread.
func (l *Launch) id(m mark) uint64 { return uint64(m) >> idShift & (1<<l.idBits - 1) }

func (l *Launch) event(m mark) causality.Event {
	id := l.id(m)
	return causality.Event{Block: int(id >> l.laneBits), Lane: int(id & (1<<l.laneBits - 1)), Epoch: uint32(m >> (idShift + l.idBits))}
}

const manySites = "a kernel has more than 8191 instructions that use global memory"

// intern returns the low bits of a site's marks, or 0 if there is no room for it.
func (l *Launch) intern(s causality.Site) mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.indexes == nil {
		l.sites, l.indexes = make([]*causality.Site, 1), make(map[causality.Site]int)
	}
	index := l.indexes[s]
	if index == 0 {
		if index = len(l.sites); index == 1<<siteBits {
			return 0
		}
		l.sites, l.indexes[s] = append(l.sites, &s), index
	}
	return mark(index)<<classBits | classOf(&s)
}

// knownSites returns the sites so far, by index.
func (l *Launch) knownSites() []*causality.Site {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sites
}

func (l *Launch) areaOf(a *effect.Access) *area {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.areas[spanOf(a)]
	if found == nil {
		if l.areas == nil {
			l.areas = make(map[span]*area)
		}
		found = newArea(a)
		l.areas[spanOf(a)] = found
	}
	return found
}

// describe takes any of the links up to AcrossBlocks for the barrier that the two threads lack.
func (l *Launch) describe(addr uint64, size int, earlier, later mark, link causality.Link) Race {
	sites := l.knownSites()
	side := func(m mark) Side {
		e, s := l.event(m), sites[m.site()]
		return Side{l.cluster.Locate(s.Instruction, l.block(e.Block), e.Lane), s.Kind}
	}
	r := Race{addr, size, side(earlier), side(later), link}
	switch t := l.cluster.Tiling; {
	case link > causality.AcrossBlocks:
	case r.Earlier.Block != r.Later.Block:
		r.Link = causality.AcrossBlocks
	case t.Warp(r.Earlier.Thread) != t.Warp(r.Later.Thread):
		r.Link = causality.BlockBarrier
	default:
		r.Link = causality.WarpBarrier
	}
	return r
}

func (l *Launch) block(index int) cu.Dim3 { return effect.Nth(l.cluster.Grid, index) }

// mostDisputes bounds what a launch leaves to be judged later.
const mostDisputes = 1 << 12

const manyDisputes = "the threads of a kernel have stored different values to more than 4096 words that it did not read"

// Disputes returns, once the launch has ended, the races between stores of different values that
// it never read. They are harmless unless something else does.
func (l *Launch) Disputes() (races []Race) {
	var areas []*area
	for _, a := range l.areas {
		if a.disputed {
			areas = append(areas, a)
		}
	}
	slices.SortFunc(areas, func(a, b *area) int { return int(a.address - b.address) })
	for _, a := range areas {
		for d := range a.history.disputes() {
			if len(races) == mostDisputes {
				l.order.Assume(manyDisputes)
				return races
			}
			races = append(races, l.describe(a.address+uint64(d.offset), d.size, d.earlier, d.later, causality.AcrossBlocks))
		}
	}
	return races
}
