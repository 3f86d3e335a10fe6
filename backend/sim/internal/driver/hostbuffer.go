package driver

import (
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

type hostBuffer struct {
	hostBufferBase
	handle
	owner      *gpuContext
	memoryKind vm.Kind
	// These are nil once closed. They are read with no lock, because the CPU's use of
	// pinned memory is no driver call.
	mem   atomic.Pointer[allocator.Allocation]
	bytes atomic.Pointer[[]byte]
	// users counts the calls of Access, whose memory a Close must leave alone.
	users atomic.Int32
}

func (c *gpuContext) AllocHost(bytes int, flags cu.HostFlags) (cu.HostBuffer, error) {
	return get(c, "cuMemHostAlloc", func() (cu.HostBuffer, error) {
		if flags&^(cu.HostPortable|cu.HostDeviceMap|cu.HostWriteCombined) != 0 {
			return nil, apierr.Invalid("%v has an unknown flag", flags)
		}
		a, err := c.core.dev.mem.NewHostMemory(vm.Pinned, bytes)
		if err != nil {
			return nil, err
		}
		a.HostFlags = flags
		return c.newHostBuffer(a), nil
	})
}

// newHostBuffer tracks a, and returns its handle.
func (c *gpuContext) newHostBuffer(a *allocator.Allocation) *hostBuffer {
	b := &hostBuffer{owner: c, memoryKind: a.Kind}
	c.adopt(b, "buffer")
	a.ID, a.Label = b.id, &b.label
	a.Track(&c.mem)
	bytes := a.Block.Flat()
	b.mem.Store(a)
	b.bytes.Store(&bytes)
	return b
}

func (b *hostBuffer) As(target any) bool { return as(b, target) }

func (b *hostBuffer) String() string { return b.label.Name(b.memoryKind.String(), b.id) }

func (b *hostBuffer) heldBytes() int { return len(b.Bytes()) }

func (b *hostBuffer) Bytes() []byte {
	if bytes := b.bytes.Load(); bytes != nil {
		return *bytes
	}
	return nil
}

func (b *hostBuffer) Ptr() cu.DevicePtr {
	if a := b.mem.Load(); a != nil {
		return a.Addr
	}
	return 0
}

func (b *hostBuffer) Access(f func(mem []byte)) error {
	const op = "HostBuffer.Access"
	b.users.Add(1)
	defer b.users.Add(-1)
	mem := b.Bytes()
	switch {
	case mem == nil:
		return apierr.WithOp(op, apierr.New(cu.ErrInvalidHandle, "%v is closed", b))
	case f == nil:
		return apierr.WithOp(op, apierr.Invalid("the function is nil"))
	}
	if a := b.mem.Load(); a != nil {
		b.drv.Look(&a.Region)
	}
	f(mem)
	return nil
}

func (b *hostBuffer) drop() {
	if a := b.mem.Swap(nil); a != nil {
		b.bytes.Store(nil)
		b.owner.disown(b)
		a.Release()
	}
}

func (b *hostBuffer) Close() error {
	op := allocator.BufferEnds[b.memoryKind]
	return b.close(op, func() error {
		err := b.core.drain(op)
		if a := b.mem.Load(); err == nil && a != nil {
			if b.drop(); a.Kind != vm.Registered && b.users.Load() == 0 {
				b.drv.checker.Quarantine(&a.Region)
			}
		}
		return err
	})
}

func (c *gpuContext) RegisterHost(mem []byte, flags cu.RegisterFlags) (cu.HostBuffer, error) {
	return get(c, "cuMemHostRegister", func() (cu.HostBuffer, error) {
		a, err := c.core.dev.mem.Register(mem, flags)
		if err != nil {
			return nil, err
		}
		return c.newHostBuffer(a), nil
	})
}
