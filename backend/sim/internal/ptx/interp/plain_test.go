package interp_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/internal/corpus"
	"github.com/cutwin/cutwin/internal/testlib"
)

// The tests here run random kernels with the engine's short cuts and without.

// traffic writes kernels whose threads use memory and talk to each other.
type traffic struct {
	generator
	block     corpus.Dim3
	space     string
	spanBytes uint64
	unwatched bool
	metered   bool // else traces may tell of a load twice
	tidy      bool // threads mostly keep to their own records
}

const trafficBytes = 8192

func (g *traffic) printf(format string, args ...any) { fmt.Fprintf(&g.Builder, format, args...) }

func (g *traffic) number(choices ...int) int { return choices[g.IntN(len(choices))] }

// guard sets p to the threads that take part.
func (g *traffic) guard() {
	n := g.block.X * g.block.Y * g.block.Z
	g.printf(g.pick("setp.ge.s32 p, t, -%d;", "setp.ge.s32 p, t, -%d;", "setp.lt.u32 p, t, %d;", "setp.ge.u32 p, t, %d;", "setp.eq.u32 p, t, %d;",
		"setp.ne.u32 p, x, %d;", "and.b32 i, t, %d; setp.eq.u32 p, i, 0;", "shl.b32 i, y, 5; setp.le.u32 p, i, %d;",
		"setp.ne.u32 p, x, 0; setp.lt.and.u32 p, x, 7, p; setp.le.and.u32 p, y, %d, p;", "and.b32 i, x, 31; setp.lt.u32 p, i, %d;"), g.IntN(n))
}

// address sets a to each thread's address, for records of a size.
func (g *traffic) address(size int) {
	x := g.block.X
	steps := [][2]int{{1, x}, {1, x}, {1, x + 1}, {0, 1}, {1, 0}, {0, 0}, {g.block.Y, 1}, {2, 2 * x}, {-1, -x}, {1, -x - 3}, {3, 3 * x}}[g.IntN(11)]
	base := g.number(0, 0, 1, 7, 128, 256) + 200*int(bit(steps[1] < 0))
	if g.tidy && g.IntN(8) > 0 {
		steps, base = [2]int{16 / size, x * 16 / size}, g.IntN(16/size)+g.IntN(2)*4096/size
	}
	g.printf("mad.lo.s32 i, x, %d, %d; mad.lo.s32 i, y, %d, i;", steps[0], base, steps[1])
	g.WriteString(g.pick("", "", "", "", "xor.b32 i, i, 5; xor.b32 i, i, 5;", "xor.b32 i, i, 1;", "and.b32 a0, i, 31; shr.u32 i, i, 5; mad.lo.u32 i, i, 32, a0;"))
	g.printf("mad.wide.s32 a, i, %d, base;", size)
}

func bit(set bool) uint32 { return choose(set, 1, 0) }

func (g *traffic) transfer(write bool) {
	width, n := g.number(8, 16, 32, 32, 32, 64), g.number(1, 1, 1, 2, 4)
	n = min(n, 128/width)
	register := g.pick("h", "r", "r", "r", "d")
	if width > 16 && register == "h" || width > 32 {
		register = map[int]string{32: "r", 64: "d"}[width]
	}
	regs, modifiers := []string{register + "0", register + "1", register + "2", register + "3"}[:n], ""
	if g.space != "local" {
		modifiers = g.pick("", "", "", "", "", ".volatile")
	}
	if modifiers += "." + g.space; n > 1 {
		modifiers += fmt.Sprint(".v", n)
	}
	modifiers += fmt.Sprint(".", g.pick("u", "s"), width)
	g.address(n * width / 8)
	switch {
	case !write && g.IntN(2) == 0: // loads that share an address, in one run of code
		g.printf("@!p bra past%d;", g.Len())
		label := g.String()[strings.LastIndex(g.String(), "past") : g.Len()-1]
		for range 3 {
			g.printf("ld%s {%s}, [a+%d]; cvt.u64.u32 e, r0; add.u64 sum, sum, e; cvt.u64.u16 e, h0; xor.b64 e, e, d0; mad.lo.u64 sum, sum, 31, e;\n",
				modifiers, strings.Join(regs, ","), g.number(0, 1, 2, 3, 9)*n*width/8)
		}
		for range g.IntN(3) { // and fields of other sizes
			bits := min(g.number(8, 16, 32), n*width)
			g.printf("ld.%s.%s%d r0, [a+%d]; cvt.u64.u32 e, r0; mad.lo.u64 sum, sum, 31, e;\n", g.space, g.pick("u", "s"), bits, g.IntN(6)*bits/8)
		}
		g.printf("%s:\n", label)
	case write:
		g.printf("@p st%s [a], {%s};\n", modifiers, strings.Join(regs, ","))
	default:
		g.printf("@p ld%s {%s}, [a];\n", modifiers, strings.Join(regs, ","))
	}
}

func (g *traffic) statement() {
	g.guard()
	switch kind := g.IntN(12); {
	case kind < 7 || g.space == "local":
		g.transfer(kind%2 == 1)
	case kind < 9:
		g.address(4)
		g.printf("@p "+g.pick("atom.%s.add.u32 r0, [a], r1;", "red.%s.add.u32 [a], r1;", "atom.%s.add.f32 r0, [a], r1;", "atom.%s.cas.b32 r0, [a], r1, r2;",
			"red.%s."+g.pick("or.b32", "and.b32", "xor.b32", "min.s32", "max.u32", "inc.u32", "add.f32")+" [a], r1;")+"\n", g.space)
	case kind == 9:
		g.WriteString("bar.sync 0;\n")
	default:
		g.WriteString("and.b32 i, r1, 3; " + g.pick(
			"shfl.sync."+g.pick("up", "down", "bfly", "idx")+".b32 r0|p, r2, "+g.pick("1", "16", "r1")+", "+g.pick("0", "31", "0x181f")+", -1; @p not.b32 r3, r3;",
			"shfl.sync."+g.pick("up", "down", "bfly", "idx")+".b32 r2, "+g.pick("r2", "y", "7")+", "+g.pick("1", "12", "16", "r1")+", "+g.pick("0", "31")+", -1;",
			"vote.sync.ballot.b32 r0, p, -1;", "vote.sync."+g.pick("any", "all", "uni")+".pred p, !p, -1; @p not.b32 r3, r3;", "@p activemask.b32 r0;",
			"match.any.sync.b32 r0, i, -1;", "match.all.sync.b32 r0, y, -1;", "redux.sync.add.u32 r0, r1, -1;", "bar.warp.sync -1;",
		) + "\n")
	}
	for i := range 4 {
		g.printf("cvt.u64.u32 a, r%d; add.u64 a, a, d%[1]d; mad.lo.u64 sum, sum, 1000003, a; cvt.u64.u16 a, h%[1]d; add.u64 sum, sum, a; ", i)
	}
}

func (g *traffic) kernel() string {
	g.printf(`%s.entry k(.param .u64 out, .param .u64 mem) { .shared .align 16 .b8 s[%d]; .local .align 16 .b8 l[%[2]d];
		.reg .b32 x, y, t, i, a0, r<4>; .reg .b16 h<4>; .reg .b64 a, e, base, sum, d<4>; .reg .pred p;
		mov.u32 x, %%tid.x; mov.u32 y, %%tid.y; mad.lo.u32 t, %%tid.z, %%ntid.y, y; mad.lo.u32 t, t, %%ntid.x, x; mov.u64 sum, 0;
		`, header, trafficBytes)
	g.WriteString(map[string]string{"global": "ld.param.u64 base, [mem];", "shared": "mov.u64 base, s;", "local": "mov.u64 base, l;"}[g.space])
	for i := range 4 {
		g.printf("mul.lo.u32 r%d, t, %d; cvt.u16.u32 h%[1]d, r%[1]d; mul.wide.u32 d%[1]d, r%[1]d, r%[1]d;\n", i, g.Uint32()>>g.number(0, 0, 20))
	}
	if g.space == "shared" && g.IntN(2) == 0 {
		g.printf("mov.u32 i, t; fill: mad.wide.u32 a, i, 4, base; st.shared.u32 [a], i; add.u32 i, i, %d; setp.lt.u32 p, i, %d; @p bra fill; bar.sync 0;\n",
			g.block.X*g.block.Y*g.block.Z, trafficBytes/4)
	}
	for range 2 + g.IntN(8) {
		g.statement()
	}
	g.WriteString("ld.param.u64 a, [out]; mad.wide.u32 a, t, 8, a; st.global.u64 [a], sum; }")
	return g.String()
}

// outcome is all that can be seen of a run.
type outcome struct {
	sums, memory []byte
	findings     []string
	touches      map[touch]int
	err          error
}

func (g *traffic) run(d *device) (o outcome) {
	out, mem := d.alloc(8*256, false), d.alloc(trafficBytes, false)
	for i := range d.bytes(mem) {
		d.bytes(mem)[i] = byte(i * i >> 3)
	}
	d.spanBytes = g.spanBytes
	l := d.keepLedger()
	d.checks, l.unwritten, d.options.Metered = block.All, mem+1031, g.metered
	d.options.Exclusive = func(uint64) int { return trafficBytes * int(bit(g.tidy)) }
	if g.unwatched {
		d.checks, d.options.Watcher, l.touches = 0, nil, nil
	}
	o.err = d.Launch(corpus.Launch{Kernel: "k", Grid: line(2), Block: g.block, Args: [][]byte{pointer(out), pointer(mem)}})
	o.sums, o.memory, o.findings, o.touches = d.bytes(out), d.bytes(mem), describe(d.findings), l.touches
	for each := range o.touches {
		if !g.metered {
			o.touches[each] = 1
		}
	}
	for _, r := range d.reads {
		o.findings = append(o.findings, fmt.Sprint(r.Access, r.Location))
	}
	return o
}

func TestShortCutsChangeNoResultAndNoFinding(t *testing.T) {
	blocks := []corpus.Dim3{line(128), line(70), {X: 16, Y: 8, Z: 1}, {X: 8, Y: 8, Z: 1}, {X: 12, Y: 5, Z: 1}, {X: 32, Y: 2, Z: 2}, {X: 1, Y: 40, Z: 1}}
	silent, races, faults := 0, 0, 0
	seeds := testlib.Rounds(400)
	for seed := range uint64(seeds) {
		g := &traffic{generator: generator{Rand: rand.New(rand.NewPCG(seed, 1))}}
		g.block, g.space, g.tidy = blocks[g.IntN(len(blocks))], g.pick("global", "global", "shared", "shared", "shared", "shared", "local"), g.IntN(2) == 0
		g.spanBytes = uint64(g.number(1<<20, 1<<20, 1024, 64))
		g.metered = seed%5 == 0
		source := g.kernel()
		want, d := g.run(newPlainDevice(t, source)), newDevice(t, source)
		d.options.Portable = seed%3 == 0
		got := g.run(d)
		if want.err != nil { // how far the other lanes got is open
			require.Equal(t, want.err, got.err, "seed %d", seed)
			faults++
			continue
		}
		require.Equal(t, want.findings, got.findings, "seed %d, block %v:\n%s", seed, g.block, source)
		require.True(t, reflect.DeepEqual(want, got), "seed %d, block %v:\n%s", seed, g.block, source)
		if seed%4 == 0 {
			g.unwatched = true
			bare := g.run(newDevice(t, source))
			require.True(t, reflect.DeepEqual(outcome{sums: got.sums, memory: got.memory}, bare), "with no checks, seed %d", seed)
		}
		silent += int(bit(g.space == "shared" && len(d.findings) == 0))
		races += int(bit(strings.Contains(fmt.Sprint(got.findings), "race")))
	}
	require.Greater(t, min(silent, races), seeds/20, "the kernels must be both right and wrong")
	require.Less(t, faults, seeds/5)
}
