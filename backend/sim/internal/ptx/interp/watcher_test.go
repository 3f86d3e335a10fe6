package interp_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/internal/corpus"
)

// watch turns on every check, with a recorder that suspects nothing.
func (d *device) watch() { d.options.Watcher, d.checks = d, block.All }

func (d *device) NewRecorder() watch.Recorder { return trusting{} }

// read is a read of uninitialized device memory.
type read struct {
	effect.Location
	Access watch.Access
}

func (d *device) UninitializedRead(at effect.Location, what watch.Access) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reads = append(d.reads, read{at, what})
}

func (d *device) report(f block.Finding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.findings = append(d.findings, f)
}

type trusting struct{}

func (trusting) Range(effect.AccessKind, uint64, int, int) bool                     { return false }
func (trusting) Rows(effect.AccessKind, uint64, int, int, int, int) bool            { return false }
func (trusting) Scatter(effect.AccessKind, uint64, []uint32, effect.Mask, int) bool { return false }
func (trusting) Unwritten(uint64, int) uint16                                       { return 0 }
func (trusting) Lacks(uint64) bool                                                  { return false }
func (trusting) Used(watch.Access)                                                  {}
func (trusting) Undefine(uint64, int)                                               {}
func (trusting) Copied(uint64, int, effect.Location, watch.Access) bool             { return false }

// ledger is a watcher that counts the touches of each byte.
type ledger struct {
	*device
	trusting
	touches   map[touch]int
	unwritten uint64 // one byte's address
}

type touch struct {
	kind effect.AccessKind
	addr uint64
}

func (d *device) keepLedger() *ledger {
	l := &ledger{device: d, touches: make(map[touch]int)}
	d.options.Watcher, d.options.Metered = l, true
	return l
}

func (l *ledger) NewRecorder() watch.Recorder { return l }

func (l *ledger) Range(t effect.AccessKind, addr uint64, n, times int) bool {
	for i := range uint64(n) {
		l.touches[touch{t, addr + i}] += times
	}
	return l.unwritten-addr < uint64(n)
}

func (l *ledger) Rows(t effect.AccessKind, addr uint64, n, times, pitch, count int) (suspect bool) {
	for i := range count {
		suspect = l.Range(t, addr+uint64(i*pitch), n, times) || suspect
	}
	return suspect
}

func (l *ledger) Scatter(t effect.AccessKind, base uint64, offsets []uint32, lanes effect.Mask, size int) (suspect bool) {
	for i, offset := range offsets {
		suspect = (lanes == nil || lanes.Has(i)) && l.Range(t, base+uint64(offset), size, 1) || suspect
	}
	return suspect
}

func (l *ledger) Unwritten(addr uint64, size int) uint16 {
	if l.unwritten-addr < uint64(size) {
		return 1<<size - 1
	}
	return 0
}

func TestRecorderIsExact(t *testing.T) {
	instructions := []struct {
		text string
		kind effect.AccessKind
		size int
	}{
		{"ld.global.u32 %res, [%d0]", effect.Load, 4}, {"ld.u8 %res, [%d0]", effect.Load, 1},
		{"ld.global.v2.u32 {%res, %r10}, [%d0]", effect.Load, 8}, {"st.global.u32 [%d0], %t", effect.Store, 4},
		{"st.u64 [%d0], %d0", effect.Store, 8}, {"ld.volatile.u32 %res, [%d0]", effect.StrongLoad, 4},
		{"st.release.gpu.u32 [%d0], %t", effect.StrongStore, 4}, {"atom.add.u32 %res, [%d0], 1", effect.ReadModifyWrite, 4},
		{"atom.add.u32 %r9, [%d0], 1", effect.Reduce, 4}, {"red.global.max.u32 [%d0], 1", effect.Reduce, 4},
		{"atom.exch.b32 %r9, [%d0], 1", effect.StrongStore, 4}, {"atom.exch.b32 %res, [%d0], 1", effect.Exchange, 4},
		{"ld.global.v2.u32 {%res, %r9}, [%d0]", effect.Load, 8}, {"cp.async.ca.shared.global [%r11], [%d0], 8; ld.shared.u32 %res, [%r11]", effect.Load, 8},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 40 * len(instructions) {
		in := instructions[i%len(instructions)]
		width := []int{8, 16, 24, 32}[rng.IntN(4)]
		dx, dy, lo, hi := rng.IntN(3), []int{0, 1, width, 40}[rng.IntN(4)], rng.IntN(2)*rng.IntN(4*width), 4*width-rng.IntN(2)*rng.IntN(width)
		st := snippet{block: 4 * width, body: fmt.Sprintf(`.shared .b64 s[128]; mov.u32 %%r3, %%tid.y; mad.lo.u32 %%r4, %%r3, %d, %%r2;
			mov.u32 %%r11, s; mad.lo.u32 %%r11, %%r4, 8, %%r11;
			mul.lo.u32 %%r5, %%r2, %d; mad.lo.u32 %%r5, %%r3, %d, %%r5; mad.wide.u32 %%d0, %%r5, %d, %%mem;
			setp.ge.u32 %%p0, %%r4, %d; setp.lt.and.u32 %%p0, %%r4, %d, %%p0; @%%p0 %s; add.u32 %%res, %%res, %%r10; setp.eq.u32 %%p1, %%res, 77; @%%p1 ret; ret;`,
			width, dx, dy, in.size, lo, hi, in.text)}.stage(t)
		st.launch.Block, st.spanBytes = corpus.Dim3{X: width, Y: 4, Z: 1}, 64<<(6*rng.IntN(2))
		l, want := st.keepLedger(), make(map[touch]int)
		addressOf := func(lane int) uint64 { return st.mem + uint64((lane%width*dx+lane/width*dy)*in.size) }
		for lane := lo; lane < hi; lane++ {
			for b := range uint64(in.size) >> strings.Count(in.text, "%r9}") { // an element that nothing reads does not count
				want[touch{in.kind, addressOf(lane) + b}]++
			}
		}
		l.unwritten = addressOf(hi - 1)
		require.NoError(t, st.Launch(st.launch))

		require.Equal(t, want, l.touches, "case %d: %s", i, in.text)
		if strings.HasPrefix(in.text, "atom.exch") || strings.HasPrefix(in.text, "st.") {
			require.Empty(t, st.reads, "an exchange, like a store, is a way to initialize memory")
			continue
		}
		require.Len(t, st.reads, min(len(want), 1), "case %d: %s", i, in.text)
		for _, f := range st.reads {
			require.Equal(t, l.unwritten, f.Access.Address)
			require.Equal(t, l.unwritten, addressOf(f.Thread.Y*width+f.Thread.X))
		}
	}
}
