package block

import (
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/check/global"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// checker finds a cluster's races on shared memory, and its uses of what nothing wrote there.
type checker struct {
	*causality.Order
	*reporter
	global  *global.Checker   // nil if nothing is told of that
	warps   int               // of each block
	start   uint32            // what the order's epochs count from
	floor   uint32            // what happened before it is ordered before everything to come
	words   []causality.Words // by rank
	cluster *effect.Cluster
	ids     []cu.Dim3
	shadows []shadow // by rank; nil if shared memory is not checked
	backlog backlog

	origins    []origin
	indexes    map[*effect.Instruction]uint16
	recent     [256]uint16 // indexes, by a hash
	raced      map[[2]int]bool
	racedSince uint32 // the floor at the last report
	suspects   []suspect
	conflicts  map[effect.Taint]conflict // the races that count if traced loads are used
	disputes   disputes
	begun      int      // how many clusters it has checked
	copies     []copies // by thread
	flying     int      // the copies in flight

	owed  map[uint64]*owedPage // by number
	loads []*effect.Flight     // the bulk copies that may have yet to read global memory
	maps  map[uint64]editedMap // by address
	early *effect.Instruction  // the last wgmma whose result was used too soon

	access    *effect.Access // the one being checked
	outline   outline        // of that
	contended bool           // it has met an access of another thread that it would race with, but for values, or for order other than that of barriers
	traces    []effect.Trace // of that

	// Scratch space. Between uses, bits is zero.
	offsets [warpSize]uint32
	bits    []uint64
	pieces  []piece
}

// origin is an instruction that has touched shared memory.
type origin struct {
	causality.Site
	raced, suspected bool
	repeats          bool // it has followed a precedent
	// For how many lanes and clusters its values have been traced, and the last such cluster.
	lanes, clusters, tracedIn int
}

// conflict is a race at an address.
type conflict struct {
	earlier, later             stamp
	addr                       uint32
	link                       causality.Link
	earlierFlight, laterFlight effect.FlightKind // of a side that is no thread
}

// suspect is a use of uninitialized memory. It is held back, because it may turn out to be one side of a race.
type suspect struct {
	origin  int
	finding Finding
}

// copies is one thread's asynchronous copies.
type copies struct {
	flights []flight
	groups  int // how many it has committed
}

// flight is a copy that its thread has not waited for.
type flight struct {
	shadow              *shadow
	offset, size, group int
	epoch               uint32 // in which it began
}

func newChecker(c *effect.Cluster, l *launch, shared bool) *checker {
	k := &checker{
		Order: l.order.NewOrder(c), reporter: &l.reporter, cluster: c, warps: len(c.X) / warpSize, words: make([]causality.Words, len(c.Shared)),
	}
	if l.global != nil {
		k.global = l.global.NewChecker(k.Order)
	}
	if shared {
		k.origins, k.indexes, k.raced = make([]origin, 1), make(map[*effect.Instruction]uint16), make(map[[2]int]bool)
		for _, m := range c.Shared {
			k.shadows = append(k.shadows, newShadow(m))
		}
	}
	return k
}
