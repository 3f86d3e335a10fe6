package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Context is the memory that ends with a context.
type Context struct {
	device   *Device
	exec     *exec.Context
	memory   map[*Allocation]struct{}
	heapUsed int
}

// NewContext returns the memory of c, which has none yet.
func (d *Device) NewContext(c *exec.Context) Context {
	return Context{device: d, exec: c}
}

// Leaks lists the plain allocations that nobody has freed.
func (c *Context) Leaks() (all []check.Leak) {
	for a := range c.memory {
		if a.Kind == vm.Device {
			all = append(all, a.leak("buffer"))
		}
	}
	return all
}

// Destroy frees all of it.
func (c *Context) Destroy() {
	for a := range c.memory {
		a.Release()
	}
	c.device.all.TrimPools()
	c.device.all.resetLingering()
}

// Owner allocates in a context for one handle of that, which may since have been closed.
type Owner struct {
	*Context
	Handle cu.Context
}

// Alloc returns new device memory.
func (o *Owner) Alloc(kind vm.Kind, bytes int) (*Allocation, error) {
	if bytes < 1 {
		return nil, errNoBytes(bytes)
	}
	if err := o.device.makeRoom(bytes); err != nil {
		return nil, err
	}
	return o.place(kind, bytes)
}

func (o *Owner) place(kind vm.Kind, bytes int) (*Allocation, error) {
	a, err := o.device.newMemory(kind, bytes)
	if err == nil {
		a.Track(o)
	}
	return a, err
}

// heapFootprint returns what a kernel's malloc takes of the heap.
func heapFootprint(size int) int { return device.RoundUp(size, 16) + 16 }

// Malloc implements [command.Heap].
func (o *Owner) Malloc(size uint64, at site.Site) uint64 {
	free := o.exec.Limits[cu.LimitMallocHeapSize] - o.heapUsed
	if size == 0 || size > uint64(max(free, 0)) || heapFootprint(int(size)) > free {
		return 0
	}
	a, err := o.place(vm.Heap, int(size))
	if err != nil {
		return 0
	}
	a.Made = at
	return uint64(a.Addr)
}

// Free implements [command.Heap].
func (o *Owner) Free(addr uint64, at site.Site) bool {
	p, ok := o.device.all.Find(cu.DevicePtr(addr))
	if ok = ok && p.Kind == vm.Heap && p.Offset == 0; ok {
		p.Release()
		*p.Freed = at
	}
	return ok
}
