package causality

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Site is an instruction's way of accessing memory.
type Site struct {
	*effect.Instruction
	Kind effect.AccessKind
	Size int
	// Lands says that it is a bulk store.
	Lands bool
}

// Writes reports whether it may change memory.
func (s *Site) Writes() bool { return s.Kind != effect.Load && s.Kind != effect.StrongLoad }

func (s *Site) strong() bool { return s.Kind != effect.Load && s.Kind != effect.Store }

// Drops reports whether nothing reads n bytes at addr of what it loads.
func (s *Site) Drops(addr uint64, n int) bool {
	return (uint32(1)<<n-1)<<(addr&uint64(s.Size-1))&^uint32(s.Unread) == 0
}

// Event is when a thread made an access. Its Block is an index in the grid.
type Event struct {
	Block, Lane int
	Epoch       uint32
}

// Link is what two accesses lack.
type Link uint8

// The links.
const (
	None         Link = iota // they do not race
	WarpBarrier              // they are in one warp
	BlockBarrier             // they are in one block
	AcrossBlocks             // nothing joins their blocks
	Fence                    // a flag or an atomic does, with no fence before it
	WiderFence               // likewise, but the kernel has fences of a narrower scope
	WiderScope               // both are strong, and the scope of one leaves out the other
	ProxyFence               // they are in order, but the later one uses the async proxy
	MapFence                 // likewise, and it reads a tensor map
)

const manyEpochs = "a block has synchronized more often than its launch can count"

// Follows reports whether an event happens before what the lane of a rank does now. A load has its
// value by the time that its thread writes a flag, so only a write needs a fence to cross blocks.
func (o *Order) Follows(rank, lane int, e Event, wrote bool) bool {
	seen, visible := o.relate(rank, lane, e)
	return visible || seen && !wrote
}

func (o *Order) relate(rank, lane int, e Event) (seen, visible bool) {
	b := &o.blocks[rank]
	if e.Block == b.index && (e.Epoch < b.floor || e.Lane == lane || e.Lane/warpSize == lane/warpSize && o.WarpKnows(rank, lane, e.Lane%warpSize, e.Epoch)) {
		return true, true
	}
	l := b.clock(lane).of(o.launch.levels, e.Block)
	if l == nil || !l.has(e.Lane, e.Epoch) {
		return false, false
	}
	o.earned += usefulClock
	f := l.fences
	return true, e.Block == b.index || f != nil && (f.device.has(e.Lane, e.Epoch) || f.cluster.has(e.Lane, e.Epoch) && o.inCluster(e.Block))
}

// WarpKnows reports whether __syncwarp has ordered a lane after what another of its warp did in an epoch.
func (o *Order) WarpKnows(rank, lane, other int, epoch uint32) bool {
	warps := o.blocks[rank].warps
	if warps == nil {
		return false
	}
	w := &warps[lane/warpSize]
	return epoch < w.floor || w.lanes != nil && epoch < w.lanes[lane%warpSize][other]
}

func (o *Order) inCluster(block int) bool {
	for rank := range o.blocks {
		if o.blocks[rank].index == block {
			return true
		}
	}
	return false
}

// Judge returns what an earlier access lacks to be ordered before one that the lane of a rank makes now,
// to bytes that they share. With flag, those have been acquired: who sees a strong write there has seen its value.
func (o *Order) Judge(theirs *Site, e Event, mine *Site, rank, lane int, flag bool) Link {
	b, link := &o.blocks[rank], AcrossBlocks
	if e.Block == b.index {
		if link = BlockBarrier; e.Lane/warpSize == lane/warpSize {
			link = WarpBarrier
		}
	}
	switch {
	case o.tolerate(theirs, mine, link) || o.tolerate(mine, theirs, link):
		return None
	case link == WarpBarrier && theirs.Shown && !theirs.Writes() && e.Epoch < b.exchanged[lane/warpSize]:
		return None // the shuffle had to wait for that load
	case !theirs.strong() || !mine.strong() || link == WarpBarrier && exchange(theirs, mine):
	case link != AcrossBlocks:
		return None
	default:
		if scope := max(theirs.Scope, mine.Scope); scope == effect.DeviceScope || scope == effect.ClusterScope && o.inCluster(e.Block) {
			return None
		}
		link = WiderScope
	}

	needsFence := e.Block != b.index && theirs.Writes() && (link == WiderScope || theirs.Kind != effect.ReadModifyWrite && (!theirs.strong() || !flag))
	seen, visible := o.relate(rank, lane, e)
	switch {
	case visible || seen && !needsFence || o.assumes(b.clock(lane), e, needsFence):
		return None
	case !seen || link == WiderScope:
		return link
	case o.launch.narrowFence.Load():
		return WiderFence
	}
	return Fence
}

// assumes reports whether a bound has made it unknown if a clock covers an event.
func (o *Order) assumes(c *clock, e Event, needsFence bool) bool {
	switch {
	case e.Epoch == o.launch.lastEpoch:
		o.launch.Assume(manyEpochs)
	case o.mayKnow(c, e, needsFence):
		o.launch.Assume(vagueWords)
	default:
		return false
	}
	return true
}

// tolerate reports whether two accesses may be made in no order, whatever their strength.
func (o *Order) tolerate(a, b *Site, link Link) bool {
	switch {
	case !a.Writes() && !b.Writes():
		return true
	case a.Kind == effect.Load && b.Settles && !a.Inert: // a look that the atomic makes harmless if it is stale
		return true
	case a.Widened && b.Size < a.Size: // it may leave those bytes alone
		return true
	}
	return o.lockstep && link == WarpBarrier && a.Instruction != b.Instruction
}

// exchange reports whether lanes pass data through volatile memory, as if their warp kept in step.
func exchange(a, b *Site) bool { return a.Volatile && b.Volatile && (a.Inert || b.Inert) }

// mayKnow reports whether a vague clock may cover an event.
func (o *Order) mayKnow(c *clock, e Event, needsFence bool) bool {
	if c == nil || !c.vague {
		return false
	}
	found, _ := o.launch.releases.Load(e.Block)
	r, ok := found.(*releases)
	return ok && e.Epoch < r.released.Load() && (!needsFence || e.Epoch < r.fenced.Load())
}
