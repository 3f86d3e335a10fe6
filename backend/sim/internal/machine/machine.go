// Package machine keeps the process from growing past the memory that it can have.
//
// It measures the process and keeps no accounts, so everything counts: all simulators,
// the records of their checks, and the program's own data.
package machine

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// stride is how far the process may grow between two measurements.
const stride = 4 << 20

var (
	// mu makes a measurement and the allocation that it allows one step.
	mu sync.Mutex
	// unmeasured is the growth that was announced since the last measurement.
	unmeasured atomic.Int64
	pretended  atomic.Int64
	// shared is the bytes in use that other processes have too, which Linux counts as a file's.
	shared atomic.Int64
)

var realSize = sync.OnceValue(func() int { return least(memlimit.FromSystem, memlimit.FromCgroup) })

// least returns the lowest of the limits that are known.
func least(limits ...memlimit.Provider) int {
	size := uint64(math.MaxInt)
	for _, limit := range limits {
		if n, err := limit(); err == nil && n > 0 {
			size = min(size, n)
		}
	}
	return int(size)
}

// Size returns the memory of the machine, or the limit of the process's cgroup if that is less.
func Size() int {
	if size := pretended.Load(); size != 0 {
		return int(size)
	}
	return realSize()
}

// Limit returns how much live memory the process may have. The rest is for garbage and for the system.
func Limit() int { return Size() / 4 * 3 }

// Pretend is for tests. Until undo, the machine is so small that the process may grow by room bytes.
// Only Go's memory counts then, because the race detector's own is never given back.
func Pretend(room int) (undo func()) {
	debug.FreeOSMemory()
	pretended.Store(int64((heldByGo() + room) / 3 * 4))
	return func() { pretended.Store(0) }
}

// Make returns n new bytes, or nil if there is no room for them.
func Make(n int) []byte {
	if !due(n) {
		return make([]byte, n)
	}
	mu.Lock()
	defer mu.Unlock()
	if !measure(n) {
		return nil
	}
	return make([]byte, n)
}

// Grow announces that the process is about to grow by some n bytes, and reports whether there is room.
func Grow(n int) bool {
	if !due(n) {
		return true
	}
	mu.Lock()
	defer mu.Unlock()
	return measure(n)
}

// Share notes that the process uses n more bytes of shared memory, or fewer if n is negative.
func Share(n int) { shared.Add(int64(n)) }

func due(n int) bool { return unmeasured.Add(int64(n)) >= stride }

func measure(n int) bool {
	// Garbage has room above the limit, or a process near it would do nothing but collect.
	fits := held()+n <= Size()/5*4
	if !fits {
		debug.FreeOSMemory()
		fits = held()+n <= Limit()
	}
	if unmeasured.Store(0); !fits {
		// A full process may still do a little, such as clean up.
		unmeasured.Store(stride - stride/16)
	}
	return fits
}

// held returns the memory that the process has, garbage included.
func held() int {
	if pretended.Load() != 0 {
		return heldByGo()
	}
	return max(heldByGo(), resident()) + int(shared.Load())
}

func heldByGo() int {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// resident returns what Linux says that the process has, with C's memory and without files. Elsewhere it is 0.
func resident() int {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0
	}
	var size, pages, files int
	if _, err := fmt.Sscan(string(statm), &size, &pages, &files); err != nil {
		return 0
	}
	return (pages - files) * os.Getpagesize()
}
