package main

import (
	"context"
	"errors"

	"github.com/cutwin/cutwin/cu"
)

const (
	rowBytes = 4 * width
	warp     = 32
)

// lane runs one batch at a time on a stream of its own.
type lane struct {
	stream  cu.Stream
	kernels *Softmax
	host    *cu.Pinned[row]
	// spare holds one row, so that the lane goes on when others have taken all memory.
	spare *cu.Buffer[row]
	// busy is set while the stream may be using host, as it is after a run that failed.
	busy bool
}

func newLane(gpu cu.Context, kernels *Softmax, label string) (_ *lane, err error) {
	l := &lane{kernels: kernels}
	// Otherwise the first launch could wait for the other lane, and no context would end that.
	if err := kernels.Funcs.Softmax.Load(); err != nil && !errors.Is(err, cu.ErrNotSupported) {
		return nil, err
	}
	if l.stream, err = gpu.NewStream(cu.StreamConfig{Label: label}); err != nil {
		return nil, err
	}
	if l.host, err = cu.AllocPinned[row](gpu, maxBatch, 0); err == nil {
		l.spare, err = cu.Alloc[row](gpu, 1)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close waits for work that a cancelled run left behind.
func (l *lane) Close() error {
	return errors.Join(l.spare.Close(), l.host.Close(), l.stream.Close())
}

// run replaces each row with its softmax, and reports whether it had to split them.
func (l *lane) run(ctx context.Context, rows []*row) (split bool, err error) {
	if err := l.settle(ctx); err != nil {
		return false, err
	}
	for i, r := range rows {
		l.host.Data()[i] = *r
	}
	device, room, err := l.reserve(len(rows))
	if err != nil {
		return false, err
	}
	l.busy = true
	for first := 0; first < len(rows) && err == nil; first += room {
		err = l.submit(device, first, min(room, len(rows)-first))
	}
	if device != l.spare.Ptr() {
		err = errors.Join(err, l.stream.Free(device))
	}
	if err == nil {
		err = l.settle(ctx)
	}
	if err != nil {
		return false, err
	}
	for i, r := range rows {
		*r = l.host.Data()[i]
	}
	return room < len(rows), nil
}

func (l *lane) settle(ctx context.Context) (err error) {
	if l.busy {
		err = l.stream.Synchronize(ctx)
		l.busy = err != nil
	}
	return err
}

// reserve returns device memory for as many of n rows as fit. It allocates in stream
// order, because Context.Free would wait for the other lane.
func (l *lane) reserve(n int) (device cu.DevicePtr, room int, err error) {
	for ; n > 1; n /= 2 {
		if device, err = l.stream.Alloc(n * rowBytes); !errors.Is(err, cu.ErrOutOfMemory) {
			return device, n, err
		}
	}
	return l.spare.Ptr(), 1, nil
}

// submit queues n rows' way to the device and back, and does not wait.
func (l *lane) submit(device cu.DevicePtr, first, n int) error {
	host := l.host.Ptr().Add(first * rowBytes)
	if err := l.stream.Copy(device, host, n*rowBytes); err != nil {
		return err
	}
	rows, err := cu.BufferAt[float32](l.stream.Context(), device, n*width)
	if err != nil {
		return err
	}
	shape := cu.LaunchConfig{Grid: cu.Dim3{X: n}, Block: cu.Dim3{X: warp}}
	if err := l.kernels.Softmax(l.stream, shape, rows, width); err != nil {
		return err
	}
	return l.stream.Copy(host, device, n*rowBytes)
}
