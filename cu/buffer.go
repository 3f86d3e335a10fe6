package cu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
)

// Span is elements of type T that a device can address: a [*Buffer] or a
// [*Pinned].
type Span[T any] interface {
	// Ptr returns the address of the first element, or 0 after Close.
	Ptr() DevicePtr
	// Len returns the number of elements.
	Len() int
	holds(T)
}

// OrNull returns span as a kernel's argument, or a null pointer if the interface is nil.
// A nil or closed buffer stays an error of the launch.
func OrNull[T any](span Span[T]) any {
	if span == nil {
		return DevicePtr(0)
	}
	return span
}

// Copy copies all of src to the start of dst, as [Stream.Copy] does. A dst
// shorter than src is [ErrInvalidValue]. To copy a part, pass a slice of src.
func Copy[T any](s Stream, dst, src Span[T]) error {
	const op = "cu.Copy"
	if src == nil || src.Ptr() == 0 {
		return errorf(op, ErrInvalidHandle, "the source is nil or closed")
	}
	to, err := transferAddr(op, s, dst, src.Len())
	if err != nil {
		return err
	}
	return s.Copy(to, src.Ptr(), src.Len()*sizeOf[T]())
}

// transferAddr returns the address of span, if s can move n elements of it.
func transferAddr[T any](op string, s Stream, span Span[T], n int) (DevicePtr, error) {
	var ptr DevicePtr
	if span != nil {
		ptr = span.Ptr()
	}
	switch {
	case s == nil:
		return 0, nilHandle(op, "stream")
	case ptr == 0:
		return 0, errorf(op, ErrInvalidHandle, "the buffer is nil or closed")
	case n > span.Len():
		return 0, errorf(op, ErrInvalidValue, "%d elements overrun a buffer of %d", n, span.Len())
	}
	return ptr, nil
}

func spanString[T any](kind string, span Span[T]) string {
	return fmt.Sprintf("%s[%v]{Ptr:%v Len:%d}", kind, reflect.TypeFor[T](), span.Ptr(), span.Len())
}

func checkSlice(op string, open bool, lo, hi, n int) error {
	switch {
	case !open:
		return errorf(op, ErrInvalidHandle, "the buffer is nil or closed")
	case lo < 0 || hi < lo || hi > n:
		return errorf(op, ErrInvalidValue, "[%d:%d] is not within %d elements", lo, hi, n)
	}
	return nil
}

// Buffer is device memory that holds elements of type T. Once it is closed, work that
// names it is [ErrInvalidHandle].
type Buffer[T any] struct {
	mem *deviceMemory
	ptr DevicePtr
	len int
	// view says that it does not own its memory, and slice that it came from Slice.
	view, slice bool
}

// deviceMemory is shared by a buffer and its slices.
type deviceMemory struct {
	gpu    Context
	closed atomic.Bool
	// pooled memory is freed without a wait, so Close has to make one.
	pooled bool
}

// Alloc returns a buffer of n elements, not cleared. It fails as
// [Context.Alloc] does, and with [ErrInvalidValue] if n is below 1 or T holds Go pointers.
func Alloc[T any](gpu Context, n int) (*Buffer[T], error) {
	const op = "cu.Alloc"
	if gpu == nil {
		return nil, nilHandle(op, "context")
	}
	ptr, err := allocN[T](op, n, gpu.Alloc)
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{mem: &deviceMemory{gpu: gpu}, ptr: ptr, len: n}, nil
}

// AllocOn is [Alloc] in stream order, as [Stream.Alloc] is: it does not wait, and work
// may use the buffer once s has got here. [Buffer.FreeOn] is its counterpart.
func AllocOn[T any](s Stream, n int) (*Buffer[T], error) {
	const op = "cu.AllocOn"
	if s == nil {
		return nil, nilHandle(op, "stream")
	}
	ptr, err := allocN[T](op, n, s.Alloc)
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{mem: &deviceMemory{gpu: s.Context(), pooled: true}, ptr: ptr, len: n}, nil
}

// BufferAt returns the n elements at ptr, in memory that something else owns: a module's
// variable, a mapping, another library's allocation. Closing it does nothing. It refuses
// T and n as [Alloc] does, and an address that is 0 or not aligned for T is
// [ErrInvalidValue]. The memory itself is checked when it is used.
func BufferAt[T any](gpu Context, ptr DevicePtr, n int) (*Buffer[T], error) {
	const op = "cu.BufferAt"
	if gpu == nil {
		return nil, nilHandle(op, "context")
	}
	if _, err := sizeOfN[T](op, n); err != nil {
		return nil, err
	}
	if align := reflect.TypeFor[T]().Align(); ptr == 0 || ptr%DevicePtr(align) != 0 {
		return nil, errorf(op, ErrInvalidValue, "%v is no address for elements that are aligned to %d bytes", ptr, align)
	}
	return &Buffer[T]{mem: &deviceMemory{gpu: gpu}, ptr: ptr, len: n, view: true}, nil
}

// Global returns a variable of a module in gpu as elements of T. It fails as [Module.Global]
// and [BufferAt] do, and with [ErrInvalidValue] if the variable is no whole number of them.
func Global[T any](gpu Context, module Module, name string) (*Buffer[T], error) {
	const op = "cu.Global"
	if module == nil {
		return nil, nilHandle(op, "module")
	}
	ptr, bytes, err := module.Global(name)
	if err != nil {
		return nil, err
	}
	size := max(sizeOf[T](), 1)
	if bytes%size != 0 {
		return nil, errorf(op, ErrInvalidValue, "%q has %d bytes, and an element has %d", name, bytes, size)
	}
	return BufferAt[T](gpu, ptr, bytes/size)
}

func (*Buffer[T]) holds(T) {}

// Ptr returns the address of the first element, or 0 after Close.
func (b *Buffer[T]) Ptr() DevicePtr {
	if b == nil || b.mem == nil || b.mem.closed.Load() {
		return 0
	}
	return b.ptr
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int {
	if b == nil {
		return 0
	}
	return b.len
}

// Size returns the number of bytes.
func (b *Buffer[T]) Size() int { return b.Len() * sizeOf[T]() }

// String returns the element's type, the length and the address.
func (b *Buffer[T]) String() string { return spanString[T]("Buffer", b) }

// Slice returns elements lo to hi of b. The slice ends with b, and closing it
// does nothing. Bounds outside it, or in the wrong order, are [ErrInvalidValue].
func (b *Buffer[T]) Slice(lo, hi int) (*Buffer[T], error) {
	if err := checkSlice("Buffer.Slice", b.Ptr() != 0, lo, hi, b.Len()); err != nil {
		return nil, err
	}
	return &Buffer[T]{mem: b.mem, ptr: b.ptr.Add(lo * sizeOf[T]()), len: hi - lo, view: true, slice: true}, nil
}

// SetLabel names the allocation, as [Context.LabelMemory] does. Of a slice, or of a [BufferAt]
// that is not a whole allocation, it names only those elements, as [Context.LabelRange] does.
func (b *Buffer[T]) SetLabel(label string) error {
	if b.Ptr() == 0 {
		return errorf("Buffer.SetLabel", ErrInvalidHandle, "the buffer is nil or closed")
	}
	part := b.slice
	if b.view && !part {
		in, err := b.mem.gpu.PointerInfo(b.ptr)
		if err != nil {
			return err
		}
		part = in.Base != b.ptr || b.Size() < in.Bytes
	}
	if part {
		return labelSlice(b.mem.gpu, b.ptr, b.Size(), label)
	}
	return b.mem.gpu.LabelMemory(b.ptr, label)
}

func labelSlice(gpu Context, ptr DevicePtr, bytes int, label string) error {
	if bytes == 0 {
		return nil
	}
	return gpu.LabelRange(ptr, bytes, label)
}

// Upload copies src to the start of b and waits, as [Stream.Upload] does. A src
// longer than b is [ErrInvalidValue].
func (b *Buffer[T]) Upload(ctx context.Context, s Stream, src []T) error {
	ptr, err := transferAddr[T]("Buffer.Upload", s, b, len(src))
	if err != nil {
		return err
	}
	return s.Upload(ctx, ptr, recast[byte](src))
}

// Download fills dst from the start of b and waits, as [Stream.Download] does.
// A dst longer than b is [ErrInvalidValue].
func (b *Buffer[T]) Download(ctx context.Context, s Stream, dst []T) error {
	ptr, err := transferAddr[T]("Buffer.Download", s, b, len(dst))
	if err != nil {
		return err
	}
	return s.Download(ctx, recast[byte](dst), ptr)
}

// Fill sets every element to v, in stream order and without waiting. It fails as
// [Stream.Fill] does.
func (b *Buffer[T]) Fill(s Stream, v T) error {
	ptr, err := transferAddr[T]("Buffer.Fill", s, b, 0)
	if err != nil {
		return err
	}
	elem := recast[byte]([]T{v})
	unit := min(4, len(elem)&-len(elem))
	if bytes.Equal(elem[unit:], elem[:len(elem)-unit]) {
		return s.Fill(ptr, patternOf(elem[:unit]), b.Size()/unit)
	}
	// CUDA repeats at most four bytes, so a wider element is filled by columns.
	for at := 0; at < len(elem); at += unit {
		column := Plane{Ptr: ptr.Add(at), Pitch: len(elem)}
		if err := s.Fill2D(column, patternOf(elem[at:at+unit]), 1, b.len); err != nil {
			return err
		}
	}
	return nil
}

func patternOf(b []byte) Pattern {
	switch len(b) {
	case 4:
		return Pattern32(binary.LittleEndian.Uint32(b))
	case 2:
		return Pattern16(binary.LittleEndian.Uint16(b))
	default:
		return Pattern8(b[0])
	}
}

// FreeOn closes b in stream order and without waiting. It fails as [Stream.Free] does,
// and b then stays open. It does nothing the second time, or on a slice.
func (b *Buffer[T]) FreeOn(s Stream) error {
	if s == nil {
		return nilHandle("Buffer.FreeOn", "stream")
	}
	return b.free(func() error { return s.Free(b.ptr) })
}

// Close waits for all work in the context, then frees the memory ([Context.Free]). It does
// nothing the second time, on a slice, or once the context is closed or has a sticky error.
func (b *Buffer[T]) Close() error {
	var passing error
	err := b.free(func() (err error) {
		if b.mem.pooled {
			passing, err = b.mem.drain()
		}
		if err == nil {
			err = b.mem.gpu.Free(b.ptr)
		}
		if contextIsLost(err) {
			return nil
		}
		return err
	})
	return cmp.Or(passing, err)
}

func contextIsLost(err error) bool { return IsSticky(err) || errors.Is(err, ErrInvalidHandle) }

// drain waits for the context. An error that is told once, such as a host function's
// panic, is passing: it must not keep the memory from being freed.
func (m *deviceMemory) drain() (passing, lasting error) {
	err := m.gpu.Synchronize(context.Background())
	if err == nil || contextIsLost(err) || errors.Is(err, ErrTimeout) {
		return nil, err
	}
	return err, m.gpu.Synchronize(context.Background())
}

func (b *Buffer[T]) free(release func() error) error {
	if b.Ptr() == 0 || b.view || b.mem.closed.Swap(true) {
		return nil
	}
	err := release()
	if err != nil {
		b.mem.closed.Store(false)
	}
	return err
}
