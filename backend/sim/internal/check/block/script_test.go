package block_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// script plays the part of an interpreter, for blocks of 64 threads in a row.
type script struct {
	effect.MemorySink
	barriers effect.BarrierSink
	cluster  *effect.Cluster
	sinks    effect.BlockSinks
	line     int
	found    []block.Finding
}

const base = 0x400

func newScript(kinds block.Kind, options ...func(*effect.Cluster)) *script {
	s := &script{cluster: &effect.Cluster{
		Tiling: effect.Tiling{Block: cu.Dim3{X: 64, Y: 1, Z: 1}, Tile: cu.Dim3{X: 64, Y: 1, Z: 1}},
		Kernel: "k", Grid: cu.Dim3{X: 64, Y: 1, Z: 1}, Threads: cu.Dim3{X: 64, Y: 1, Z: 1}, Shared: []effect.Memory{{Address: base, Bytes: make([]byte, 2048)}},
	}}
	for _, option := range options {
		option(s.cluster)
	}
	for lane := range 64 {
		id := effect.Nth(s.cluster.Threads, lane)
		s.cluster.X, s.cluster.Y = append(s.cluster.X, uint32(id.X)), append(s.cluster.Y, uint32(id.Y))
	}
	s.sinks = block.New(kinds, func(f block.Finding) { s.found = append(s.found, f) })
	s.MemorySink, s.barriers = s.sinks.Cluster(s.cluster)
	s.begin(0)
	return s
}

func (s *script) begin(x int) {
	ids := []cu.Dim3{{X: x}, {X: x + 1}}[:len(s.cluster.Shared)]
	if s.MemorySink != nil {
		s.Begin(ids)
	}
	if s.barriers != nil {
		s.barriers.Begin(ids)
	}
}

func threads(lanes ...int) effect.Threads {
	t := effect.Threads{Lanes: make(effect.Mask, 2)}
	for _, lane := range lanes {
		t.Lanes[lane/32] |= 1 << (lane % 32)
	}
	return t
}

func everyone() effect.Threads {
	return effect.Threads{Lanes: effect.Mask{math.MaxUint32, math.MaxUint32}}
}

// instruction returns a new one, on the next line.
func (s *script) instruction() *effect.Instruction {
	s.line++
	return &effect.Instruction{Function: "k", Line: s.line}
}

type change func(*effect.Access)

// do is an access of one word at an offset by a thread, but for the changes.
func (s *script) do(kind effect.AccessKind, thread, offset int, changes ...change) []effect.Taint {
	a := &effect.Access{
		Threads: threads(thread), At: s.instruction(), Kind: kind, Size: 4, Count: 1, Affine: effect.AffineOffsets{Valid: true, First: int32(offset)},
	}
	for _, c := range changes {
		c(a)
	}
	var taints []effect.Taint
	for _, t := range s.Access(a) {
		taints = append(taints, t.Taint)
	}
	if a.Orders {
		s.Done(a)
	}
	if len(a.Data) > 0 {
		copy(s.cluster.Shared[a.Owner].Bytes[offset:], a.Data[0].Bytes)
	}
	return taints
}

func (s *script) load(thread, offset int, changes ...change) []effect.Taint {
	return s.do(effect.Load, thread, offset, changes...)
}

func (s *script) store(thread, offset int, changes ...change) {
	s.do(effect.Store, thread, offset, changes...)
}

func size(n int) change { return func(a *effect.Access) { a.Size = n } }

func at(i *effect.Instruction) change { return func(a *effect.Access) { a.At = i } }

// all makes it an access by every thread, each so many bytes after the one before.
func all(step int32) change {
	return func(a *effect.Access) { a.Threads, a.Affine.DX = everyone(), step }
}

func value(x byte) change {
	return func(a *effect.Access) { a.Data = []effect.Column{{Bytes: []byte{x, 0, 0, 0}, Size: 4}} }
}

func async(a *effect.Access)     { a.Async = true }
func compares(a *effect.Access)  { a.At.Settles = true }
func orders(a *effect.Access)    { a.Orders = true }
func volatile(a *effect.Access)  { a.At.Volatile = true }
func inert(a *effect.Access)     { a.At.Inert = true }
func blind(a *effect.Access)     { a.Blind = true }
func traceable(a *effect.Access) { a.At.Traceable = true }
func hoisted(a *effect.Access)   { a.At.Traceable, a.At.Hoisted = true, true }

// halfRead makes it a load of 16 bytes, of which nothing reads the last 8.
func halfRead(a *effect.Access) { a.Size, a.At.Unread = 16, 0xff00 }

// summary ends the turn, and gives the lines of each finding.
func (s *script) summary() string {
	if s.MemorySink != nil {
		s.Pause(true)
	}
	var all []string
	for _, f := range s.found {
		text := fmt.Sprint(f.Line)
		if f.Other != nil {
			text += fmt.Sprint(" with ", f.Other.Line)
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

type scenario struct {
	want string // a summary
	play func(s *script)
}

func playAll(t *testing.T, kinds block.Kind, scenarios map[string]scenario, options ...func(*effect.Cluster)) {
	t.Helper()
	for name, c := range scenarios {
		for _, plain := range []bool{false, true} {
			s := newScript(kinds, append(options, func(c *effect.Cluster) { c.Plain = plain })...)
			c.play(s)
			assert.Equal(t, c.want, s.summary(), "%s, plain=%v", name, plain)
		}
	}
}
