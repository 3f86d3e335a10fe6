package block

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// barrierChecker reports threads that meet at two different __syncthreads, and threads that go round
// one, use memory in the code that follows it, and exit. Threads that leave by a way of their own are in order.
type barrierChecker struct {
	*reporter
	cluster *effect.Cluster
	ids     []cu.Dim3
	blocks  []divergence // by rank; nil until some threads wait
}

// divergence is what one block has done.
type divergence struct {
	bypassed effect.Mask     // the threads that have gone round the barrier
	at       effect.Location // the last to join them
	reported bool            // one mistake throws all later barriers out of step
}

func (k *barrierChecker) Begin(ids []cu.Dim3) {
	k.ids = append(k.ids[:0], ids...)
	for rank := range k.blocks {
		k.blocks[rank].reported = false
	}
}

func (k *barrierChecker) block(rank int) *divergence {
	for len(k.blocks) < len(k.ids) {
		k.blocks = append(k.blocks, divergence{bypassed: make(effect.Mask, len(k.cluster.X)/warpSize)})
	}
	return &k.blocks[rank]
}

func (k *barrierChecker) Bypass(e effect.Bypass) {
	d := k.block(e.Rank)
	// Threads in a shared tail may have returned early, unless they have left the barrier's loop.
	if known := d.bypassed[e.Warp:][:len(e.Lanes)]; !e.Lanes.Within(known) && (!e.SharedTail || e.LeftLoop) {
		known.Add(e.Lanes)
		d.at = k.cluster.Locate(e.At, k.ids[e.Rank], e.Warp*warpSize+e.Lanes.First())
	}
}

func (k *barrierChecker) Exit(t effect.Threads, waiting []effect.Waiter) {
	d := k.block(t.Rank)
	if some, _ := t.Lanes.Overlap(d.bypassed[t.Warp:]); some {
		k.diverged(t.Rank, earliest(waiting), d.at, d.bypassed.Count(), "go round the barrier and on to the code after it")
	}
}

func (k *barrierChecker) Complete(rank int, waiting []effect.Waiter) {
	for _, w := range waiting {
		if first := earliest(waiting); w.At != first.At && (!k.cluster.Lockstep || splitsWarp(w, waiting)) {
			k.diverged(rank, first, k.cluster.Locate(w.At, k.ids[rank], w.Lanes.First()), w.Lanes.Count(), "at a different barrier instruction")
		}
	}
	clear(k.block(rank).bypassed)
}

// splitsWarp reports whether some of a waiter's warps also wait elsewhere. Before sm_70 PTX forbade only that.
func splitsWarp(w effect.Waiter, waiting []effect.Waiter) bool {
	for _, other := range waiting {
		for i := 0; other.At != w.At && i < len(w.Lanes); i++ {
			if w.Lanes[i] != 0 && other.Lanes[i] != 0 {
				return true
			}
		}
	}
	return false
}

func earliest(waiting []effect.Waiter) effect.Waiter {
	return slices.MinFunc(waiting, func(a, b effect.Waiter) int { return a.At.Line - b.At.Line })
}

func (k *barrierChecker) diverged(rank int, w effect.Waiter, other effect.Location, others int, how string) {
	if d := k.block(rank); !d.reported {
		d.reported = true
		k.report(Finding{
			Kind: Barrier, Location: k.cluster.Locate(w.At, k.ids[rank], w.Lanes.First()), Other: &other,
			Detail: fmt.Sprintf("%d of the block's threads wait here, and %d %s", w.Lanes.Count(), others, how),
		})
	}
}

func (k *barrierChecker) Miscount(m *effect.Miscount) {
	other := k.cluster.Locate(m.Copy.At, k.ids[m.Copy.Rank], m.Copy.Lane)
	k.report(Finding{
		Kind: Barrier, Miscounts: true, Location: k.cluster.Locate(m.Expecter.At, k.ids[m.Expecter.Rank], m.Expecter.Lane), Other: &other, Detail: m.String(),
	})
}
