package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cutwin/cutwin/cu"
)

//go:generate go run ../../cmd/cutwin bind add.ptx

// ring sums a vector over several GPUs, and leaves the sum on each. The vector is cut
// into a chunk for each GPU. Each chunk goes round once to gather its sum, and once
// more to hand that out.
type ring struct {
	ranks   []*rank
	closers []io.Closer
}

// rank is one GPU's part.
type rank struct {
	gpu         cu.Context
	stream      cu.Stream
	kernels     *Add
	data, inbox *cu.Buffer[float32]
	// A neighbour raises each flag, and this rank lowers it: room says that the next
	// rank's inbox is free, and full that its own is filled.
	room, full cu.DevicePtr
	prev, next *rank
	exec       cu.GraphExec
}

// newRing takes the contexts of two or more GPUs that can access their neighbours.
func newRing(ctx context.Context, gpus []cu.Context, elements int) (*ring, error) {
	r := new(ring)
	if err := r.setUp(ctx, gpus, elements); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *ring) setUp(ctx context.Context, gpus []cu.Context, elements int) error {
	for i, gpu := range gpus {
		k := &rank{gpu: gpu}
		if err := r.allocate(ctx, k, i, elements, (elements+len(gpus)-1)/len(gpus)); err != nil {
			return err
		}
		r.ranks = append(r.ranks, k)
	}
	n := len(r.ranks)
	for i, k := range r.ranks {
		k.prev, k.next = r.ranks[(i+n-1)%n], r.ranks[(i+1)%n]
		for _, peer := range []*rank{k.prev, k.next} {
			if err := k.gpu.EnablePeerAccess(peer.gpu); err != nil && !errors.Is(err, cu.ErrPeerAccessAlreadyEnabled) {
				return err
			}
		}
		if err := r.record(k, i); err != nil {
			return err
		}
	}
	return nil
}

// keep has the ring close what a call made, unless that failed.
func (r *ring) keep(made io.Closer, err error) error {
	if err == nil {
		r.closers = append(r.closers, made)
	}
	return err
}

func (r *ring) allocate(ctx context.Context, k *rank, i, elements, chunk int) (err error) {
	name := func(what string) string { return fmt.Sprintf("%s %d", what, i) }
	if k.stream, err = k.gpu.NewStream(cu.StreamConfig{Label: name("rank")}); r.keep(k.stream, err) != nil {
		return err
	}
	if k.data, err = cu.Alloc[float32](k.gpu, elements); r.keep(k.data, err) != nil {
		return err
	}
	if k.inbox, err = cu.Alloc[float32](k.gpu, chunk); r.keep(k.inbox, err) != nil {
		return err
	}
	flags, err := cu.Alloc[uint32](k.gpu, 2)
	if r.keep(flags, err) != nil {
		return err
	}
	k.room, k.full = flags.Ptr(), flags.Ptr().Add(4)
	if k.kernels, err = LoadAdd(k.gpu); r.keep(k.kernels, err) != nil {
		return err
	}
	return errors.Join(flags.Upload(ctx, k.stream, []uint32{0, 0}),
		k.data.SetLabel(name("data")), k.inbox.SetLabel(name("inbox")), flags.SetLabel(name("flags")))
}

// record captures all steps of rank i as one graph.
func (r *ring) record(k *rank, i int) error {
	n := len(r.ranks)
	graph, err := cu.Capture(k.stream, cu.CaptureThreadLocal, func() error {
		for step := range 2 * (n - 1) {
			if err := k.step(k.chunk(i-step, n), k.chunk(i-step-1, n), step < n-1); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer graph.Close()
	graph.SetLabel(k.stream.Label())
	if k.exec, err = graph.Instantiate(0); r.keep(k.exec, err) != nil {
		return err
	}
	return k.stream.UploadGraph(k.exec)
}

// span is some elements of a rank's data.
type span struct {
	ptr   cu.DevicePtr
	count int
}

// chunk returns part i of n, counted round the ring. It may be empty.
func (k *rank) chunk(i, n int) span {
	i = (i%n + n) % n
	lo, hi := i*k.data.Len()/n, (i+1)*k.data.Len()/n
	return span{k.data.Ptr().Add(4 * lo), hi - lo}
}

// step sends one chunk to the next rank, and adds or stores what the previous one sent.
// A graph replays the same values, so the flags cannot count: each is lowered again.
func (k *rank) step(send, receive span, add bool) error {
	s := k.stream
	err := errors.Join(
		s.MemOps(cu.Write32(k.prev.room, 1), cu.Wait32(k.room, cu.EQ, 1), cu.Write32(k.room, 0)),
		s.Copy(k.next.inbox.Ptr(), send.ptr, 4*send.count),
		s.MemOps(cu.Write32(k.next.full, 1), cu.Wait32(k.full, cu.EQ, 1), cu.Write32(k.full, 0)))
	switch {
	case err != nil || receive.count == 0:
		return err
	case add:
		return k.kernels.Add(s, cu.Cover(cu.Dim3{X: receive.count}, cu.Dim3{X: 256}), receive.ptr, k.inbox.Ptr(), uint32(receive.count))
	default:
		return s.Copy(receive.ptr, k.inbox.Ptr(), 4*receive.count)
	}
}

// AllReduce replaces each rank's vector with the sum of all.
func (r *ring) AllReduce(ctx context.Context, vectors [][]float32) error {
	for i, k := range r.ranks {
		if err := k.data.Upload(ctx, k.stream, vectors[i]); err != nil {
			return err
		}
	}
	// Every rank waits for the others, so all are launched before the host waits for any.
	for _, k := range r.ranks {
		if err := k.stream.LaunchGraph(k.exec); err != nil {
			return err
		}
	}
	for i, k := range r.ranks {
		if err := k.data.Download(ctx, k.stream, vectors[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *ring) Close() error {
	var errs []error
	for _, c := range slices.Backward(r.closers) {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
