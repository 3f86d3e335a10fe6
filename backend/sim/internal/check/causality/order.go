// Package causality is happens-before among the threads of one launch, after the memory consistency
// model of the PTX ISA, and the rules for which of their accesses conflict. It serves every state space.
//
// Barriers only move epochs. Vector clocks come into being where threads meet in other ways.
package causality

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

const warpSize = effect.WarpSize

// Launch is what the clusters of a launch share.
type Launch struct {
	grid      cu.Dim3
	levels    int // of its clocks
	lastEpoch uint32
	// Assume is told of a bound that has made the checks assume order. Several goroutines may call it at once.
	Assume func(bound string)

	credit        atomic.Int64 // the steps that the clocks of words may still take
	narrowFence   atomic.Bool  // some fence has had the scope of a block or a cluster
	globalProxied atomic.Bool
	releases      sync.Map // by block, its cluster's *releases
}

// NewLaunch returns the order of a grid whose epochs have so many bits.
func NewLaunch(grid cu.Dim3, epochBits int, assume func(bound string)) *Launch {
	const mostEpochBits = 30
	l := &Launch{
		grid: grid, levels: (bits.Len(uint(grid.Count()-1)) + fanBits - 1) / fanBits,
		lastEpoch: 1<<min(max(epochBits, 0), mostEpochBits) - 1, Assume: assume,
	}
	l.credit.Store(firstCredit)
	return l
}

// Order is what the threads of one resident cluster know. A thread is a rank in it and a lane of that block.
type Order struct {
	// Now is the epoch. It starts at 0 for each cluster.
	Now uint32

	launch   *Launch
	warps    int // of each block
	lockstep bool
	blocks   []block
	objects  map[object]*clock
	proxied  *clock    // what proxy fences have covered
	active   bool      // it has made an access that is checked
	released *releases // nil until it does
	earned   int64     // credit that is not yet in the launch's
	joiner
	scratch []lanesAt
}

type object struct {
	effect.SyncObject
	rank      int
	completed bool // of an mbarrier: what its completed phases have released, and not the current one
}

// block is what the threads of one block know.
type block struct {
	index int    // in the grid
	floor uint32 // the epoch of its last barrier
	warps []warp // nil until one has met
	// exchanged is the epoch of each warp's last shuffle or vote.
	exchanged [warpSize]uint32

	common *clock   // what all of its threads have acquired
	clocks []*clock // by lane, if apart: that and more, or nil
	apart  bool
	fences *fences

	// relayed is, if apart, what each warp's lanes had acquired by its last shuffle or vote. That orders none of
	// their accesses, but a flag may be computed from it. unrelayed has a bit for each warp that has acquired since.
	relayed   [warpSize]*clock
	unrelayed uint32
}

// warp is what the lanes of a warp know of each other through __syncwarp.
type warp struct {
	floor uint32
	lanes *[warpSize][warpSize]uint32 // by reader and lane, once only some have met
}

// NewOrder returns the order of a cluster. It begins with [Order.Begin].
func (l *Launch) NewOrder(c *effect.Cluster) *Order {
	return &Order{launch: l, warps: len(c.X) / warpSize, lockstep: c.Lockstep, blocks: make([]block, len(c.Shared))}
}

// Begin forgets all, for new blocks.
func (o *Order) Begin(ids []cu.Dim3) {
	o.Now, o.active, o.released, o.earned = 0, false, nil, o.earned+blockCredit
	clear(o.objects)
	o.proxied = nil
	for rank, id := range ids {
		b, grid := &o.blocks[rank], &o.launch.grid
		b.reunite(nil)
		clear(b.warps)
		clear(b.exchanged[:o.warps])
		b.index, b.floor, b.fences = (id.Z*grid.Y+id.Y)*grid.X+id.X, 0, nil
	}
}

// Block returns the index in the grid of the block with a rank.
func (o *Order) Block(rank int) int { return o.blocks[rank].index }

// Stamp returns the epoch of an access that is checked.
func (o *Order) Stamp() uint32 {
	o.active = true
	return o.Now
}

// Tick begins a new epoch.
func (o *Order) Tick() { o.Now = min(o.Now+1, o.launch.lastEpoch) }

func (b *block) clock(lane int) *clock {
	if b.apart && b.clocks[lane] != nil {
		return b.clocks[lane]
	}
	return b.common
}

func (b *block) reunite(common *clock) {
	if b.apart {
		clear(b.clocks)
		clear(b.relayed[:])
		b.unrelayed = 0
	}
	b.common, b.apart = common, false
}

// known returns all that some threads have acquired.
func (o *Order) known(t effect.Threads) *clock {
	b := &o.blocks[t.Rank]
	if !b.apart {
		return b.common
	}
	var all, last *clock
	for lane := range t.Lanes.All() {
		if c := b.clock(t.Warp*warpSize + lane); c != last {
			all, last = o.join(all, c), c
		}
	}
	return all
}

// acquire lets some threads know what c does.
func (o *Order) acquire(t effect.Threads, c *clock) {
	b := &o.blocks[t.Rank]
	if c == nil || c == b.common {
		return
	}
	if b.apart = true; b.clocks == nil {
		b.clocks = make([]*clock, o.warps*warpSize)
	}
	before, after := c, c
	for lane := range t.Lanes.All() {
		lane += t.Warp * warpSize
		if mine := b.clock(lane); mine != before {
			before, after = mine, o.join(mine, c)
		}
		b.clocks[lane] = after
		b.unrelayed |= 1 << (lane / warpSize)
	}
}

// done returns what some threads have done, and what barriers have shown them of their block.
func (o *Order) done(t effect.Threads) view {
	b, all := &o.blocks[t.Rank], o.scratch[:0]
	for i, m := range t.Lanes {
		if m == 0 {
			continue
		}
		w := uint32(t.Warp + i)
		if all = append(all, lanesAt{w, m, o.Now}); b.warps == nil || m == math.MaxUint32 {
			continue
		}
		all = append(all, lanesAt{w, math.MaxUint32, b.warps[w].floor})
		if b.warps[w].lanes != nil {
			for lane, epoch := range b.warps[w].knownTo(m) {
				all = append(all, lanesAt{w, 1 << lane, epoch})
			}
		}
	}
	o.scratch = all
	v := tidy(b.floor, all)
	v.lanes = append([]lanesAt(nil), v.lanes...)
	return v
}

// release returns all that some threads have done and know.
func (o *Order) release(t effect.Threads) *clock {
	c, b, levels := o.known(t), &o.blocks[t.Rank], o.launch.levels
	for i, m := range t.Lanes {
		if m != 0 {
			c = o.join(b.relayed[t.Warp+i], c)
		}
	}
	if !o.active {
		return c
	}
	c = o.with(c, levels, b.index, &leaf{o.done(t), b.fences})
	for rank := range o.blocks { // a fence also covers what its thread has seen of the cluster
		if other := &o.blocks[rank]; other != b && other.fences != nil {
			if l := c.of(levels, other.index); l != nil && l.fences != other.fences {
				c = o.with(c, levels, other.index, &leaf{fences: other.fences})
			}
		}
	}
	return c
}

// SyncBlock is a barrier at which all of a block's remaining threads have met.
func (o *Order) SyncBlock(rank int) {
	o.Tick()
	b := &o.blocks[rank]
	if b.floor = o.Now; !b.apart {
		return
	}
	all, last := b.common, b.common
	for _, c := range b.clocks {
		if c != nil && c != last {
			all, last = o.join(all, c), c
		}
	}
	b.reunite(all)
}

// SyncWarps says that in each warp the given lanes have met.
func (o *Order) SyncWarps(t effect.Threads) {
	o.Tick()
	b := &o.blocks[t.Rank]
	if b.warps == nil {
		b.warps = make([]warp, o.warps)
	}
	for i, members := range t.Lanes {
		if w := &b.warps[t.Warp+i]; members == math.MaxUint32 {
			w.floor = o.Now
		} else if members != 0 {
			w.syncLanes(members, o.Now)
		}
		if one := (effect.Threads{Rank: t.Rank, Warp: t.Warp + i, Lanes: t.Lanes[i : i+1]}); b.apart {
			o.acquire(one, o.known(one))
		}
	}
}

// Exchange says that some lanes of each warp have shuffled or voted.
func (o *Order) Exchange(t effect.Threads) {
	o.Tick()
	b := &o.blocks[t.Rank]
	for i, members := range t.Lanes {
		w := t.Warp + i
		if members == 0 {
			continue
		}
		if b.exchanged[w] = o.Now; b.unrelayed>>w&1 != 0 {
			b.relayed[w] = o.join(b.relayed[w], o.known(effect.Threads{Rank: t.Rank, Warp: w, Lanes: t.Lanes[i : i+1]}))
			if members == math.MaxUint32 {
				b.unrelayed &^= 1 << w
			}
		}
	}
}

func (w *warp) knownTo(members uint32) (all [warpSize]uint32) {
	for m := members; m != 0; m &= m - 1 {
		for lane, epoch := range &w.lanes[effect.Lowest(m)] {
			all[lane] = max(all[lane], epoch)
		}
	}
	return all
}

func (w *warp) syncLanes(members, now uint32) {
	if w.lanes == nil {
		w.lanes = new([warpSize][warpSize]uint32)
	}
	all := w.knownTo(members)
	for m := members; m != 0; m &= m - 1 {
		all[effect.Lowest(m)] = now
	}
	for m := members; m != 0; m &= m - 1 {
		w.lanes[effect.Lowest(m)] = all
	}
}

// Synchronize is a release or an acquire at a barrier or an mbarrier. Those that a cluster shares fence for it.
func (o *Order) Synchronize(t effect.Threads, at effect.SyncObject, how effect.Ordering) {
	key, own := object{SyncObject: at}, at.Kind == effect.SyncBarrier || at.Kind == effect.SyncWarpgroup
	if own {
		key.rank = t.Rank
	}
	switch how {
	case effect.Acquires:
		key.completed = at.Kind == effect.SyncMbarrier
		o.acquire(t, o.objects[key])
	case effect.Completes:
		done := object{SyncObject: at, completed: true}
		o.put(done, o.join(o.objects[done], o.objects[key]))
	case effect.Releases:
		if o.Tick(); !own && len(o.blocks) > 1 {
			o.fence(t, effect.ClusterScope)
		}
		o.put(key, o.join(o.objects[key], o.release(t)))
	}
}

func (o *Order) put(key object, c *clock) {
	if o.objects == nil {
		o.objects = make(map[object]*clock)
	}
	o.objects[key] = c
}

// Fence makes what some threads have done, and have seen of their cluster, visible in a scope.
// Another block's thread still has to see it, through a flag that is written later.
func (o *Order) Fence(t effect.Threads, scope effect.Scope) {
	if scope != effect.DeviceScope && !o.launch.narrowFence.Load() {
		o.launch.narrowFence.Store(true)
	}
	if scope != effect.BlockScope {
		o.Tick()
		o.fence(t, scope)
	}
}

func (o *Order) fence(t effect.Threads, scope effect.Scope) {
	if !o.active {
		return
	}
	known := o.known(t)
	for rank := range o.blocks {
		b := &o.blocks[rank]
		var seen view
		l := known.of(o.launch.levels, b.index)
		if rank == t.Rank {
			seen = o.done(t)
		} else if l == nil || scope != effect.DeviceScope {
			continue
		}
		if l != nil {
			seen = seen.join(&l.view)
		}
		next := new(fences)
		if b.fences != nil {
			*next = *b.fences
		}
		wider := &next.cluster
		if scope == effect.DeviceScope {
			wider = &next.device
		}
		*wider, next.count, b.fences = wider.join(&seen), next.count+1, next
	}
	o.releases().fenced.Store(o.Now)
}
