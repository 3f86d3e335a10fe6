package interp_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/corpus"
	"github.com/cutwin/cutwin/internal/testlib"
)

// generator writes kernels in which threads branch, loop and call, but never share anything.
type generator struct {
	*rand.Rand
	strings.Builder
	labels int
	calls  bool
}

const generatedRegisters = 5

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// emit writes a line with a random operand for each of R, D and P (registers of
// 32, 64 and 1 bits), A and B (sources of 32 and 64 bits) and S (a small number).
func (g *generator) emit(pattern string) {
	for _, c := range pattern {
		switch c {
		case 'A', 'B':
			if g.IntN(3) == 0 {
				g.WriteString(g.pick("0", "1", "-1", "3", "16", "-20", "256", "0x7ffffff0", "0x80000000", "0xfffffff8", "0x100000000"))
				continue
			}
			c = map[rune]rune{'A': 'R', 'B': 'D'}[c]
			fallthrough
		case 'R', 'D', 'P':
			fmt.Fprintf(&g.Builder, "%c%d", c+'a'-'A', g.IntN(generatedRegisters))
		case 'S':
			g.WriteString(g.pick("0", "1", "2", "5", "31", "32", "70"))
		default:
			g.WriteRune(c)
		}
	}
	g.WriteByte('\n')
}

func (g *generator) instruction() {
	sign, test := g.pick("s", "u"), g.pick("eq", "ne", "lt", "le", "gt", "ge")
	guard := g.pick("", "", "", "", "@P ", "@!P ")
	g.emit(guard + g.pick(
		"mov.b32 R, x;", "mov.b32 R, y;", "mov.b32 R, A;", "mov.b64 D, B;", "mad.lo.s32 R, y, A, x;",
		g.pick("add", "sub", "mul.lo", "min", "max", "div", "rem")+"."+sign+"32 R, A, A;",
		g.pick("div", "rem", "min")+"."+sign+"32 R, x, S;", "and.b32 R, x, "+g.pick("15", "31", "63", "48", "-32")+";", g.pick("not.b32", "neg.s32", "mov.b32")+" R, R;",
		g.pick("add", "sub", "mul.lo", "max", "div", "rem")+"."+sign+"64 D, B, B;", "shr."+sign+"64 D, B, S;", "and.b64 D, B, B;",
		g.pick("or", "and", "xor")+".b32 R, A, A;", "or.b64 D, B, B;", "and.pred P, P, !P;",
		"shl.b32 R, A, S;", "shl.b64 D, B, S;", "shr."+sign+"32 R, A, S;", "mad.lo.s64 D, B, B, B;",
		"mul.wide."+sign+"32 D, A, A;", "mad.wide."+sign+"32 D, A, A, B;", "cvt.s64."+sign+"32 D, R;", "cvt.u32.u64 R, D;",
		"setp."+test+"."+sign+"32 P, A, A;", "setp."+test+"."+sign+"32 P, x, S;", "setp."+test+"."+sign+"64 P, B, B;",
		"selp.b32 R, A, A, P;", "selp.b64 D, B, B, P;", "add.cc.u32 R, A, A;", "addc.u32 R, A, A;",
		"fma.rn.ftz.f32 R, R, R, R;", "add.ftz.f32 r0, R, 0f00000009; mul.ftz.f32 R, r0, R; min.ftz.f32 R, r0, 0f3f800000;", "setp.gtu.ftz.f32 P, R, R;", "mul.f64 D, D, D;", "neg.f64 D, D;", "bfi.b32 R, A, A, S, S;",
		"st.global.u32 [own], A;", "ld.global.u32 R, [own];", "st.local.v2.u32 [spill], {A, A};", "ld.local.s16 D, [spill+2];",
	))
}

func (g *generator) statements(depth int) {
	for range 2 + g.IntN(6) {
		g.labels++
		switch label, kind := fmt.Sprint("l", g.labels), g.IntN(12); {
		case kind < 2 && depth < 3:
			g.emit("@P bra " + label + "else;")
			g.statements(depth + 1)
			g.emit("bra " + label + ";\n" + label + "else:")
			g.statements(depth + 1)
			g.emit(label + ":")
		case kind == 2 && depth < 2:
			g.emit(fmt.Sprintf("and.b32 n%d, R, 3;\n%s:", depth, label))
			g.statements(depth + 1)
			g.emit(fmt.Sprintf("sub.s32 n%d, n%[1]d, 1; setp.lt.s32 stop, n%[1]d, 0; @stop bra %send; @P bra %[2]s;", depth, label))
			g.statements(depth + 1)
			g.emit("bra " + label + ";\n" + label + "end:")
		case kind == 3 && g.calls && depth < 2:
			g.emit(g.pick("call (R), f, (R, y, own);",
				"{ .param .b32 u, w; .param .b64 v; st.param.b32 [u], "+g.pick("R", "D")+"; st.param.b64 [v], own; "+g.pick("", "st.param.b8 [u+1], R;")+
					"call (w), g, (u, v); ld.param.s32 "+g.pick("R", "D")+", [w]; "+g.pick("", "ld.param.u8 R, [w+2];")+"}"))
		case kind == 4 && g.calls:
			g.emit("barrier.sync 0;")
		default:
			g.instruction()
		}
	}
}

// body writes statements between a set-up of all registers and a digest of them in sum.
func (g *generator) body() {
	g.emit(".reg .b32 r<5>, n<3>; .reg .b64 d<5>, all; .reg .pred p<5>, stop; .local .align 8 .b8 spill[8];")
	g.emit("st.local.u64 [spill], 0; add.cc.u32 sum, 0, 0; mov.u64 all, 0;")
	for i := range generatedRegisters {
		g.emit(fmt.Sprintf("mad.lo.s32 r%d, %s, S, %s; cvt.s64.s32 d%[1]d, r%[1]d; setp.lt.s32 p%[1]d, r%[1]d, S;", i, g.pick("x", "y"), g.pick("x", "y", "-9")))
	}
	for range 3 {
		g.statements(0)
	}
	for i := range generatedRegisters {
		g.emit(fmt.Sprintf("mad.lo.u64 all, all, 1000003, d%d; mad.lo.u32 sum, sum, 31, r%[1]d; @p%[1]d not.b32 sum, sum;", i))
	}
	g.emit("mov.b64 {r0, r1}, all; xor.b32 r0, r0, r1; add.u32 sum, sum, r0;")
}

func randomKernel(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.WriteString(header + ".func (.reg .b32 sum) f(.reg .b32 x, .reg .b32 y, .reg .b64 own) {\n")
	g.body()
	g.WriteString(`}
		.func (.param .b32 out) g(.param .b32 in, .param .b64 at) { .reg .b32 x, y, sum; .reg .b64 own;
		ld.param.b32 x, [in]; ld.param.b64 own, [at];` + g.pick("mov.b32 y, x;", "ld.param.u8 y, [in+1];"))
	g.body()
	g.WriteString("st.param.b32 [out], sum;" + g.pick("", "st.param.b8 [out], y;") + `}
		.entry k(.param .u64 out) { .reg .b32 x, y, i, sum; .reg .b64 own;
		mad.lo.u32 x, %ctaid.x, %ntid.x, %tid.x; mad.lo.u32 y, %ctaid.y, %ntid.y, %tid.y; mad.lo.u32 i, y, 48, x;
		ld.param.u64 own, [out]; mad.wide.u32 own, i, 4, own;`)
	g.calls = true
	g.body()
	g.WriteString("st.global.u32 [own], sum; }")
	return g.String()
}

// In blocks of one thread nothing diverges and every value is uniform, so package alu
// alone computes the results. The optimizer, shapes, vector loops and masks must agree.
func TestRandomKernelsMatchOneThreadAtATime(t *testing.T) {
	const width, height = 48, 4
	for seed := range uint64(testlib.Rounds(60)) {
		source := randomKernel(seed)
		d := newDevice(t, source)
		// To take its address keeps a parameter on the stack.
		stacked := strings.NewReplacer("call (w)", "mov.u64 all, u; mov.u64 all, v; mov.u64 all, w; mov.u64 all, 0; call (w)",
			"ld.param.b32 x", "mov.u64 own, in; mov.u64 own, at; mov.u64 own, out; ld.param.b32 x").Replace(source)
		run := func(d *device, x, y int) []uint32 {
			out := d.alloc(4*width*height, false)
			require.NoError(t, d.Launch(corpus.Launch{
				Kernel: "k", Grid: corpus.Dim3{X: width / x, Y: height / y, Z: 1}, Block: corpus.Dim3{X: x, Y: y, Z: 1}, Args: [][]byte{pointer(out)},
			}), "seed %d", seed)
			return d.words(out)
		}
		want := run(newPlainDevice(t, stacked), 1, 1)
		for i, block := range [][2]int{{48, 4}, {48, 1}, {16, 4}, {3, 2}, {24, 4}} {
			d.options.Portable = (int(seed)+i)%2 == 0
			require.Equal(t, want, run(d, block[0], block[1]), "seed %d, block %v:\n%s", seed, block, source)
		}
	}
}
