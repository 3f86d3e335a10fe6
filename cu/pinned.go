package cu

// Pinned is a [HostBuffer] that holds elements of type T. [Copy] moves them to and
// from a [Buffer] without waiting.
type Pinned[T any] struct {
	gpu      Context
	buf      HostBuffer
	off, len int
	view     bool
}

// AllocPinned returns n elements of pinned memory, not cleared. It fails as
// [Context.AllocHost] does, and with [ErrInvalidValue] if T holds Go pointers.
func AllocPinned[T any](gpu Context, n int, flags HostFlags) (*Pinned[T], error) {
	return newPinned[T]("cu.AllocPinned", gpu, n, func(bytes int) (HostBuffer, error) { return gpu.AllocHost(bytes, flags) })
}

// AllocManaged is [AllocPinned] for the memory of [Context.AllocManaged].
func AllocManaged[T any](gpu Context, n int, attach Attach) (*Pinned[T], error) {
	return newPinned[T]("cu.AllocManaged", gpu, n, func(bytes int) (HostBuffer, error) { return gpu.AllocManaged(bytes, attach) })
}

func newPinned[T any](op string, gpu Context, n int, alloc func(bytes int) (HostBuffer, error)) (*Pinned[T], error) {
	if gpu == nil {
		return nil, nilHandle(op, "context")
	}
	buf, err := allocN[T](op, n, alloc)
	if err != nil {
		return nil, err
	}
	return &Pinned[T]{gpu: gpu, buf: buf, len: n}, nil
}

func (*Pinned[T]) holds(T) {}

func (p *Pinned[T]) allocated() bool { return p != nil && p.buf != nil }

// Data returns the elements, or nil after Close. The slice dies with p: using
// it later can crash the process.
func (p *Pinned[T]) Data() []T {
	if !p.allocated() {
		return nil
	}
	mem := p.buf.Bytes()
	if mem == nil {
		return nil
	}
	return recast[T](mem)[p.off:][:p.len:p.len]
}

// Ptr returns the device's address of the first element, or 0 after Close.
func (p *Pinned[T]) Ptr() DevicePtr {
	if !p.allocated() {
		return 0
	}
	base := p.buf.Ptr()
	if base == 0 {
		return 0
	}
	return base.Add(p.off * sizeOf[T]())
}

// Len returns the number of elements.
func (p *Pinned[T]) Len() int {
	if p == nil {
		return 0
	}
	return p.len
}

// Size returns the number of bytes.
func (p *Pinned[T]) Size() int { return p.Len() * sizeOf[T]() }

// String returns the element's type, the length and the address.
func (p *Pinned[T]) String() string { return spanString[T]("Pinned", p) }

// Slice returns elements lo to hi of p. The slice ends with p, and closing it
// does nothing. Bounds outside it, or in the wrong order, are [ErrInvalidValue].
func (p *Pinned[T]) Slice(lo, hi int) (*Pinned[T], error) {
	if err := checkSlice("Pinned.Slice", p.Ptr() != 0, lo, hi, p.Len()); err != nil {
		return nil, err
	}
	return &Pinned[T]{gpu: p.gpu, buf: p.buf, off: p.off + lo, len: hi - lo, view: true}, nil
}

// SetLabel names the allocation. Of a slice it names only those elements, as [Context.LabelRange] does.
func (p *Pinned[T]) SetLabel(label string) error {
	if p.Ptr() == 0 {
		return errorf("Pinned.SetLabel", ErrInvalidHandle, "the buffer is nil or closed")
	}
	if p.view {
		return labelSlice(p.gpu, p.Ptr(), p.Size(), label)
	}
	p.buf.SetLabel(label)
	return nil
}

// Close frees the memory, and waits as [HostBuffer.Close] does.
func (p *Pinned[T]) Close() error {
	if !p.allocated() || p.view {
		return nil
	}
	return p.buf.Close()
}
