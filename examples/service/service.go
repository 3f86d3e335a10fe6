package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cutwin/cutwin/cu"
)

const (
	width    = 100 // numbers in a row
	maxBatch = 16
	// linger is how long the first request of a batch waits for others.
	linger = time.Millisecond
)

//go:generate go run ../../cmd/cutwin bind softmax.cu

var errClosed = errors.New("the service is closed")

type row [width]float32

// A request holds its row by value, so a caller that gives up shares no memory with a lane.
type request struct {
	ctx  context.Context
	row  row
	done chan error
}

// service computes softmax for any number of goroutines. Each of its two lanes has
// a stream, so that one batch is copied while the other is computed.
type service struct {
	kernels  *Softmax
	lanes    []*lane
	requests chan *request
	life     context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup

	// split counts the batches for which there was too little memory at once.
	batches, split atomic.Int64
}

func newService(gpu cu.Context) (*service, error) {
	kernels, err := LoadSoftmax(gpu)
	if err != nil {
		return nil, err
	}
	s := &service{kernels: kernels, requests: make(chan *request)}
	s.life, s.stop = context.WithCancel(context.Background())
	for _, label := range []string{"left", "right"} {
		l, err := newLane(gpu, kernels, label)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("making the %s lane: %w", label, err), s.Close())
		}
		s.lanes = append(s.lanes, l)
		s.workers.Go(func() { s.serve(l) })
	}
	return s, nil
}

// Softmax returns the softmax of in. It returns at once when ctx ends, and the
// other requests of the batch go on.
func (s *service) Softmax(ctx context.Context, in row) (row, error) {
	r := &request{ctx: ctx, row: in, done: make(chan error, 1)}
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return row{}, ctx.Err()
	case <-s.life.Done():
		return row{}, errClosed
	}
	select {
	case err := <-r.done:
		if err != nil {
			return row{}, err
		}
		return r.row, nil
	case <-ctx.Done():
		return row{}, ctx.Err()
	}
}

// Close fails the requests that are still waiting, and frees what the service holds.
func (s *service) Close() (err error) {
	s.stop()
	s.workers.Wait()
	for _, l := range s.lanes {
		err = errors.Join(err, l.Close())
	}
	return errors.Join(err, s.kernels.Close())
}

func (s *service) serve(l *lane) {
	for s.life.Err() == nil {
		var live []*request
		var rows []*row
		for _, r := range s.gather() {
			if r.ctx.Err() == nil {
				live, rows = append(live, r), append(rows, &r.row)
			}
		}
		if len(live) == 0 {
			continue
		}
		split, err := l.run(s.life, rows)
		if errors.Is(err, context.Canceled) {
			err = errClosed
		}
		s.batches.Add(1)
		if split {
			s.split.Add(1)
		}
		for _, r := range live {
			r.done <- err
		}
	}
}

// gather returns once the batch is full, has lingered, or the service stops.
func (s *service) gather() (batch []*request) {
	var lingered <-chan time.Time
	for len(batch) < maxBatch {
		select {
		case r := <-s.requests:
			if batch = append(batch, r); len(batch) == 1 {
				lingered = time.After(linger)
			}
		case <-lingered:
			return batch
		case <-s.life.Done():
			return batch
		}
	}
	return batch
}
