package interp_test

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

type allocation struct {
	base uint64
	data []byte
	heap bool
}

// device is a small GPU with one program loaded: an interp.Environment and a corpus.Device.
type device struct {
	program     *ir.Program
	instance    *ir.Instance
	variables   []uint64
	options     interp.Launch // what every launch starts from
	checks      block.Kind
	globalRaces bool
	spanBytes   uint64

	mu           sync.RWMutex
	allocations  []allocation
	next         uint64
	output       strings.Builder
	instructions int64
	findings     []block.Finding
	reads        []read
}

func link(sources ...string) (*ir.Program, error) {
	var modules []*syntax.Module
	for _, src := range sources {
		m, err := syntax.Parse([]byte(src))
		if err != nil {
			return nil, err
		}
		modules = append(modules, m)
	}
	return ir.Link(modules...)
}

func newDevice(t testing.TB, sources ...string) *device {
	t.Helper()
	program, err := link(sources...)
	require.NoError(t, err)
	return load(t, program)
}

// newPlainDevice is newDevice with no optimizer and no short cuts.
func newPlainDevice(t testing.TB, sources ...string) *device {
	t.Helper()
	d := newDevice(t, sources...)
	d.program.Plain = true
	return d
}

func load(t testing.TB, program *ir.Program) *device {
	t.Helper()
	d := &device{program: program, next: 1 << 40, spanBytes: 1 << 20, options: interp.Launch{SMCount: 4, StepLimit: 1 << 30, Eager: true}}
	for _, v := range program.Variables {
		d.variables = append(d.variables, d.alloc(int(v.Size), false))
	}
	var err error
	d.instance, err = program.Load(d.variables)
	require.NoError(t, err)
	for i, addr := range d.variables {
		copy(d.bytes(addr), d.instance.InitialBytes(i))
	}
	return d
}

func (d *device) alloc(size int, heap bool) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	words := make([]uint64, size/8+2)
	a := allocation{d.next, unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size), heap}
	d.allocations, d.next = append(d.allocations, a), d.next+uint64(size+511)&^255
	return a.base
}

func (d *device) find(addr uint64) *allocation {
	i := sort.Search(len(d.allocations), func(i int) bool { return d.allocations[i].base > addr }) - 1
	if i < 0 || addr-d.allocations[i].base >= uint64(len(d.allocations[i].data)) {
		return nil
	}
	return &d.allocations[i]
}

// bytes returns the memory from addr to the end of its allocation.
func (d *device) bytes(addr uint64) []byte {
	if a := d.find(addr); a != nil {
		return a.data[addr-a.base:]
	}
	return nil
}

func (d *device) words(addr uint64) []uint32 {
	data := d.bytes(addr)
	return unsafe.Slice((*uint32)(unsafe.Pointer(&data[0])), len(data)/4)
}

func (d *device) Span(addr uint64, _ launch.Want) (uint64, []byte, *atomic.Bool, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	a := d.find(addr)
	if a == nil {
		return 0, nil, nil, false
	}
	chunk := addr &^ (d.spanBytes - 1)
	lo, hi := max(a.base, chunk), min(a.base+uint64(len(a.data)), chunk+d.spanBytes)
	return lo, a.data[lo-a.base : hi-a.base], nil, true
}

func (*device) SetConditional(uint64, uint32) string { return "is no conditional handle" }

func (d *device) Malloc(size uint64) uint64 {
	if size > 8<<20 {
		return 0
	}
	return d.alloc(int(size), true)
}

func (d *device) Free(addr uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.find(addr)
	if a == nil || a.base != addr || !a.heap {
		return false
	}
	a.data = nil
	return true
}

func (d *device) Print(text []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.output.Write(text)
}

func (d *device) Alloc(size int) (uint64, error) { return d.alloc(size, false), nil }

func (d *device) Write(addr uint64, src []byte) error {
	if copy(d.bytes(addr), src) < len(src) {
		return fmt.Errorf("write of %d bytes at %#x is out of bounds", len(src), addr)
	}
	return nil
}

func (d *device) Read(dst []byte, addr uint64) error {
	if copy(dst, d.bytes(addr)) < len(dst) {
		return fmt.Errorf("read of %d bytes at %#x is out of bounds", len(dst), addr)
	}
	return nil
}

func (d *device) Global(name string) (uint64, error) {
	for i, v := range d.program.Variables {
		if v.Name == name {
			return d.variables[i], nil
		}
	}
	return 0, fmt.Errorf("no variable %s", name)
}

func (d *device) start(c corpus.Launch) (*interp.Run, error) {
	k := d.program.Kernel(c.Kernel)
	if k == nil || len(k.Params) != len(c.Args) {
		return nil, fmt.Errorf("no kernel %s with %d parameters", c.Kernel, len(c.Args))
	}
	l := d.options
	l.Grid, l.Block, l.DynamicShared, l.Cooperative = cu.Dim3(c.Grid), cu.Dim3(c.Block), c.SharedBytes, c.Cooperative
	l.Extent = func(uint64) (lo, hi uint64, ok bool) { return 0, math.MaxUint64, true }
	if !d.globalRaces { // most kernels here let every block write the same results
		d.checks &^= block.GlobalRace
	}
	l.Sinks, l.Params = block.New(d.checks, d.report), make([]byte, k.ParamBytes)
	for i, p := range k.Params {
		if len(c.Args[i]) != p.Size {
			return nil, fmt.Errorf("%d bytes for parameter %s of %d", len(c.Args[i]), p.Name, p.Size)
		}
		copy(l.Params[p.Offset:], c.Args[i])
	}
	return interp.Start(d.instance, d, k, l)
}

var errStalled = errors.New("the kernel is only spinning")

func (d *device) Launch(c corpus.Launch) error {
	run, err := d.start(c)
	for status := interp.Progress; err == nil && status != interp.Done; {
		if status, err = run.Step(1 << 21); status == interp.Spinning {
			at, _ := run.Where()
			err = fmt.Errorf("%w: %s", errStalled, at)
		}
	}
	if err == nil {
		d.instructions += run.Instructions()
	}
	return err
}
