//go:build linux && cgo

package nvidia

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/label"
)

// checkSize keeps a negative size from reaching the driver as a huge one.
func checkSize(op string, sizes ...int) error {
	for _, n := range sizes {
		if n < 0 {
			return errorf(op, cu.ErrInvalidValue, "the size %d is negative", n)
		}
	}
	return nil
}

func (c *gpuContext) Alloc(bytes int) (cu.DevicePtr, error) {
	const op = "Context.Alloc"
	return made(&c.handle, op, func() (ptr cu.DevicePtr, err error) {
		if err := checkSize(op, bytes); err != nil {
			return 0, err
		}
		err = c.check(c.api.cuMemAlloc(&ptr, bytes), func() string { return fmt.Sprintf("%d bytes", bytes) })
		return ptr, err
	})
}

func (c *gpuContext) AllocPitch(width, height, elemBytes int) (cu.Plane, error) {
	const op = "Context.AllocPitch"
	return made(&c.handle, op, func() (p cu.Plane, err error) {
		if err := checkSize(op, width, height); err != nil {
			return p, err
		}
		err = c.check(c.api.cuMemAllocPitch(&p.Ptr, &p.Pitch, width, height, toUint32(elemBytes)),
			func() string { return fmt.Sprintf("%d rows of %d bytes in elements of %d", height, width, elemBytes) })
		return p, err
	})
}

func (c *gpuContext) Free(ptr cu.DevicePtr) error {
	return c.free("Context.Free", ptr, func() status { return c.api.cuMemFree(ptr) })
}

// free makes a call that frees ptr.
func (h *handle) free(op string, ptr cu.DevicePtr, call func() status) error {
	return h.guard(op, func() error {
		named := h.drv.labels.get(ptr)
		if named != nil && named.bufferID == 0 {
			// The driver would free managed memory under its buffer.
			return errorf(op, cu.ErrInvalidValue, "%v belongs to a HostBuffer: close that", ptr)
		}
		err := h.drv.arenas.free(ptr, func() error { return h.check(call(), ptr.String) })
		if err == nil {
			h.drv.labels.drop(ptr, named)
		}
		return err
	})
}

func (c *gpuContext) MemInfo() (free, total int, err error) {
	err = c.do("Context.MemInfo", func() status { return c.api.cuMemGetInfo(&free, &total) }, nil)
	return free, total, err
}

func (c *gpuContext) PointerInfo(ptr cu.DevicePtr) (cu.PointerInfo, error) {
	const op = "Context.PointerInfo"
	return made(&c.handle, op, func() (cu.PointerInfo, error) { return c.pointerInfo(op, ptr) })
}

// pointerInfo needs the context held, as it is by any child's call.
func (c *gpuContext) pointerInfo(op string, ptr cu.DevicePtr) (cu.PointerInfo, error) {
	attrs := [...]abi.PointerAttr{
		abi.PointerMemoryType, abi.PointerRangeStart, abi.PointerRangeSize, abi.PointerDeviceOrdinal,
		abi.PointerBufferID, abi.PointerIsManaged, abi.PointerSyncMemOps,
	}
	// Each answer gets eight zero bytes, of which the driver fills what it needs.
	var answers [len(attrs)]uint64
	var places [len(attrs)]uintptr
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&answers)
	for i := range places {
		places[i] = abi.Addr(&answers[i])
	}
	err := c.check(c.api.cuPointerGetAttributes(uint32(len(attrs)), &attrs[0], &places[0], ptr), ptr.String)
	if err != nil {
		return cu.PointerInfo{}, err
	}
	if answers[0] == 0 {
		return cu.PointerInfo{}, errorf(op, cu.ErrInvalidValue, "%v is neither device memory nor pinned memory", ptr)
	}
	info := cu.PointerInfo{
		Type: cu.MemoryType(answers[0]), Base: cu.DevicePtr(answers[1]), Bytes: int(answers[2]), Device: int(int32(answers[3])),
		BufferID: answers[4], Managed: answers[5] != 0, SyncMemOps: answers[6] != 0,
	}
	if l := c.drv.labels.of(info); l != nil {
		info.Label = l.text.Get()
	}
	return info, nil
}

func (c *gpuContext) SetSyncMemOps(ptr cu.DevicePtr, on bool) error {
	value := abi.Bool(on)
	return c.do("Context.SetSyncMemOps", func() status {
		return c.api.cuPointerSetAttribute(unsafe.Pointer(&value), abi.PointerSyncMemOps, ptr)
	}, ptr.String)
}

func (c *gpuContext) LabelMemory(ptr cu.DevicePtr, text string) error {
	info, err := c.PointerInfo(ptr)
	if err != nil {
		return err
	}
	l := c.drv.labels.of(info)
	if l == nil {
		l = &memoryLabel{context: c.api.context, bufferID: info.BufferID, text: new(label.Text)}
		c.drv.labels.put(info.Base, l)
	}
	l.text.Set(text)
	return nil
}

// LabelRange keeps nothing, since a card has no findings.
func (c *gpuContext) LabelRange(ptr cu.DevicePtr, bytes int, _ string) error {
	info, err := c.PointerInfo(ptr)
	if offset := int(ptr - info.Base); err == nil && (bytes < 1 || bytes > info.Bytes-offset) {
		return errorf("Context.LabelRange", cu.ErrInvalidValue, "%d bytes at offset %d are no range of an allocation of %d", bytes, offset, info.Bytes)
	}
	return err
}

// pinned is memory that the CPU and devices can address.
type pinned struct {
	host uintptr
	ptr  cu.DevicePtr
	size int
}

func (p pinned) bytes() []byte { return abi.Bytes(p.host, p.size) }

func (c *gpuContext) allocPinned(bytes int, flags cu.HostFlags) (pinned, error) {
	p := &pinned{size: bytes}
	args := func() string { return fmt.Sprintf("%d bytes with %v", bytes, flags) }
	if err := c.check(c.api.cuMemHostAlloc(&p.host, bytes, uint32(flags)), args); err != nil {
		return pinned{}, err
	}
	if p.host == 0 {
		// Some drivers answer a size of 0 with success and no memory.
		return pinned{}, errorf("cuMemHostAlloc", cu.ErrInvalidValue, "%s: the size must be at least 1", args())
	}
	if err := c.check(c.api.cuMemHostGetDevicePointer(&p.ptr, p.host, 0), args); err != nil {
		return pinned{}, errors.Join(err, c.freePinned(*p))
	}
	return *p, nil
}

func (c *gpuContext) freePinned(p pinned) error {
	return c.check(c.api.cuMemFreeHost(p.host), p.ptr.String)
}

type hostBufferBase struct{ cu.UnimplementedHostBuffer }

type hostBuffer struct {
	hostBufferBase
	handle
	mem pinned
}

func (c *gpuContext) AllocHost(bytes int, flags cu.HostFlags) (cu.HostBuffer, error) {
	const op = "Context.AllocHost"
	return made(&c.handle, op, func() (cu.HostBuffer, error) {
		if err := checkSize(op, bytes); err != nil {
			return nil, err
		}
		mem, err := c.allocPinned(bytes, flags)
		if err != nil {
			return nil, err
		}
		return c.adoptBuffer(op, "pinned buffer", mem, func() error { return c.freePinned(mem) })
	})
}

func (c *gpuContext) adoptBuffer(op, kind string, mem pinned, free func() error) (cu.HostBuffer, error) {
	b := &hostBuffer{mem: mem}
	// The wait comes while the buffer is open, so that a store to it can still
	// release a stream.
	b.beforeClose = c.drainContext
	named := &memoryLabel{context: c.api.context, text: &b.label}
	c.drv.labels.put(mem.ptr, named)
	return b, c.adopt(op, &b.handle, kind, func() error {
		c.drv.labels.drop(mem.ptr, named)
		return c.drv.arenas.free(mem.ptr, free)
	})
}

func (b *hostBuffer) As(target any) bool { return as(b, target) }

func (b *hostBuffer) Bytes() []byte {
	if b.closed() {
		return nil
	}
	return b.mem.bytes()
}

func (b *hostBuffer) Ptr() cu.DevicePtr {
	if b.closed() {
		return 0
	}
	return b.mem.ptr
}

func (b *hostBuffer) Access(f func(mem []byte)) error {
	const op = "HostBuffer.Access"
	return b.guard(op, func() error {
		if f == nil {
			return errorf(op, cu.ErrInvalidValue, "the function is nil")
		}
		f(b.mem.bytes())
		return nil
	})
}
