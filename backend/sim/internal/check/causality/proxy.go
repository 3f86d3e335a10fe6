package causality

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// EndPhase returns an event that is known to just those who acquire at an mbarrier from now on. It stands
// for the end of the operations that have signalled it, and belongs to a lane of its own, beyond the block's.
func (o *Order) EndPhase(rank int, mbarrier effect.SyncObject) Event {
	const offsets, size = 1 << 24, 8
	e := Event{Block: o.Block(rank), Lane: o.warps*warpSize + int(mbarrier.ID%offsets/size), Epoch: o.Stamp()}
	o.Tick()
	end := &leaf{view: view{lanes: []lanesAt{{uint32(e.Lane / warpSize), 1 << (e.Lane % warpSize), o.Now}}}}
	done := object{SyncObject: mbarrier, completed: true}
	o.put(done, o.with(o.objects[done], o.launch.levels, e.Block, end))
	return e
}

// Knows reports whether the lane of a rank has learnt of an event, or may have.
func (o *Order) Knows(rank, lane int, e Event) bool {
	seen, _ := o.relate(rank, lane, e)
	return seen || o.assumes(o.blocks[rank].clock(lane), e, false)
}

// ProxyFence shows the async proxy all that some threads have done and know.
func (o *Order) ProxyFence(t effect.Threads, global bool) {
	if global {
		o.launch.globalProxied.Store(true)
		return
	}
	o.Tick()
	o.proxied = o.join(o.proxied, o.release(t))
}

// Proxied reports whether a proxy fence has followed an event, or may have.
func (o *Order) Proxied(e Event) bool {
	l := o.proxied.of(o.launch.levels, e.Block)
	return l != nil && l.has(e.Lane, e.Epoch) || o.assumes(o.proxied, e, false)
}

// GlobalProxied reports whether any thread has made a proxy fence for global memory, which then counts for all.
func (l *Launch) GlobalProxied() bool { return l.globalProxied.Load() }
