package effect

import (
	"fmt"
)

// Flight is one asynchronous operation. It forks from the threads that issue it, and
// joins those that wait for it. Its address is its identity.
type Flight struct {
	At         *Instruction
	Kind       FlightKind
	Rank, Lane int    // of the first thread that issued it
	Lanes      uint32 // of an Arrival: the threads of that one's warp that have a part in it
	Mbarrier   uint32 // the shared address of the one that it signals, or 0
	// Source reports whether it has yet to read some of a range of global memory. It is nil once there is none.
	Source func(addr uint64, bytes int) bool

	// The rest is the sink's own. Ends has the first waits for it: one for each warp of a warpgroup, at most.
	Mark  uint64
	Ends  [4]Moment
	Ended int
}

// Moment is a point in a thread's life.
type Moment struct{ Rank, Lane, Epoch uint32 }

// FlightKind is a kind of asynchronous operation. Zero is none.
type FlightKind uint8

// The kinds. All but the last use the async proxy.
const (
	BulkCopy FlightKind = iota + 1
	BulkReduction
	Product // wgmma
	Arrival // an mbarrier's signal for the Async accesses that its threads have made
)

// ChunkBytes is the unit in which the async proxy uses shared memory.
const ChunkBytes = 16

// Footprint is some shared memory that a Flight reads or writes.
type Footprint struct {
	Owner  int
	Write  bool
	Chunks []uint32 // offsets
	// It is used on behalf of a lane, and of the same lane in the next Warps-1 warps.
	Lane, Warps int
}

// MapStep is a step on the way of a tensor map that a kernel changes in global memory.
type MapStep uint8

// The steps, in the order that they must have.
const (
	MapEdited   MapStep = iota + 1
	MapReleased         // with no address, it is for every map that the cluster has edited
	MapAcquired
	MapUsed
)

// AsyncSink is the part of a MemorySink that hears of asynchronous operations.
type AsyncSink interface {
	// Issue begins a flight.
	Issue(*Flight, []Footprint)
	// Await says that some threads have waited for a flight's group. It no longer uses shared memory.
	Await(Threads, *Flight)
	// Observe comes before the first acquire at an mbarrier after some flights' phase has completed.
	Observe(rank int, mbarrier SyncObject, flights []*Flight)
	// Owe says that a flight has yet to write some global memory, or that it now has.
	Owe(f *Flight, addr uint64, bytes int, owed bool)
	// ProxyFence is fence.proxy.async, for global or else for shared memory.
	ProxyFence(t Threads, global bool)
	// TensorMap is a step for the map at a global address.
	TensorMap(t Thread, addr uint64, step MapStep)
	// UseEarly says that a thread reads or writes an accumulator of a product that it has not waited for.
	UseEarly(t Thread, product *Flight, writes bool)
}

// Miscount is a phase of an mbarrier whose copies bring other bytes than it was told to expect.
type Miscount struct {
	Expected, Brought int
	// Expecter is the last thread to add to the count or, if none has, to arrive. Copy is the last to bring bytes, or nil.
	Expecter Thread
	Copy     *Flight
}

func (m *Miscount) String() string {
	return fmt.Sprintf("a phase of an mbarrier expects %s, and its copies bring %d", Count(m.Expected, "byte"), m.Brought)
}

// Thread is one thread of a cluster at an instruction.
type Thread struct {
	At         *Instruction
	Rank, Lane int
}
