package fuse

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// spell expands patterns such as "add.{s,u}32".
func spell(patterns string) (all []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		head, rest, found := strings.Cut(pattern, "{")
		if !found {
			all = append(all, pattern)
			continue
		}
		choices, tail, _ := strings.Cut(rest, "}")
		for choice := range strings.SplitSeq(choices, ",") {
			all = append(all, spell(head+choice+tail)...)
		}
	}
	return all
}

const (
	compiled = `{add,sub,mul.lo,mad.lo,min,max,shr}.{s,u}{16,32,64} {mul,mad}.{hi,wide}.{s,u}{16,32} {div,rem}.{s,u}{16,32} {neg,abs}.s{16,32,64}
		{and,or,xor,not}.{pred,b16,b32,b64} {shl,shr}.b{16,32,64} selp.{b16,s32,f32,u64,f64} {popc,clz,brev,prmt,lop3}.b32 bfe.{s,u}32
		shf.{l,r}.{wrap,clamp}.b32 {dp4a,dp2a.lo,dp2a.hi}.{s,u}32.{s,u}32 {mul24.lo,mad24.lo,sad}.{s,u}32 copysign.f32
		setp.{eq,ne,lt,le,gt,ge}.{s16,u16,s32,u32,s64,u64,f32,ftz.f32,f64} setp.{lo,ls,hi,hs}.u32 setp.lt.{and,or,xor}.{s32,f32}
		setp.{equ,neu,ltu,leu,gtu,geu,num,nan}.{f32,ftz.f32,f64} {add,sub,mul,add.rn,fma.rn}{,.ftz}{,.sat}.f32
		{add,sub,mul,fma}.{rz,rm,rp}{,.ftz}.f32
		{div.rn,div.full,div.approx,sqrt.rn,sqrt.approx,rcp.rn,rcp.approx,rsqrt.approx,ex2.approx,neg,abs,min,max}{,.ftz}.f32
		{add,sub,mul,fma.rn,div.rn,sqrt.rn,rcp.rn,neg,abs,min,max}.f64 cvt.{s,u}{8,16,32,64}.{s,u}{8,16,32,64} cvt.rn.f{32,64}.{s,u}{8,16,32}
		cvt.{rni,rmi,rpi,rzi}{,.ftz}{,.sat}.{f32,s32,u32,s16,u16,s8,u8}.f32 cvt{,.ftz}.sat.f32.f32 cvt{,.ftz}.f64.f32 cvt.rn.{f16,bf16}{,x2}.f32
		cvt.f32.{f16,bf16} cvt.rn.f32.f64`
	// These resemble some that are, and must be either refused or right.
	similar = `{add,sub}.sat.s32 mad.hi.sat.s32 {mul.hi,div,rem}.{s,u}64 {add,min,max}.{s,u}16x2 max.relu.s32 {popc,clz,brev}.b64 bfe.u64 prmt.b32.{f4e,rc8}
		{add,mul,fma,div,sqrt}.{rz,rm}.f{32,64} {min,max}.{NaN,xorsign.abs}.f32 {add,mul,neg,abs,min}.{f16,f16x2,bf16} setp.lt.{f16,bf16} copysign.f64
		{rcp,rsqrt}.approx.ftz.f64 rsqrt.approx.f64 {lg2,sin,tanh}.approx.f32 cvt.sat.{u8,s16}.s32 cvt.rz.f32.{s32,f64} cvt.rn.{ftz,sat}.f32.{s32,f64}
		cvt.rn.f32.{s,u}64 cvt.rn.f16.s32 cvt.rn.{relu,satfinite,sat,ftz}.f16.f32 cvt.rn.relu.f16x2.f32 cvt.rzi.{s64.f32,s32.f64,f64.f64,s32.f16}
		cvt{,.ftz}.f32.f32 cvt.sat.f32.f16 cvt.rna.tf32.f32 mul24.hi.s32 set.lt.{u32,f32}.{s32,f32} slct.{s32,f32}.{s32,f32} testp.finite.f32 cnot.b32 bfind.u32`
)

var edges = []uint64{
	0, 1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x7c00, 0x7e01, 1<<31 - 1, 1 << 31, 1<<31 + 1, 1<<32 - 1, 1 << 32, 1<<63 - 1, 1 << 63,
	math.MaxUint64, 0x007fffff, 0x00800000, 0x3f000000, 0x3f800000, 0x3fc00000, 0xbf000000, 0x4f000000, 0x4f800000, 0xcf000000, 0x7e800000, 0x7e800001, 0x7f000000,
	0x7f7fffff, 0x7f800000, 0xff800000, 0x7f800001, 0xffc12345, 0x3ff << 52, 0x7ff << 52, 0xfff<<52 | 5,
}

func draw(r *rand.Rand, width int) uint64 {
	x := r.Uint64() >> (r.IntN(2) * r.IntN(64))
	switch r.IntN(4) {
	case 0, 1:
		x = edges[r.IntN(len(edges))]
	case 2:
		if f := r.NormFloat64() * 100; width == 64 {
			x = math.Float64bits(f)
		} else {
			x = uint64(math.Float32bits(float32(f)))
		}
	}
	return x & ir.WidthMask(width)
}

// planes is eight lanes, by word.
type planes [2][avx.Lanes]uint32

// try compares an instruction's code with package alu, and reports whether there is any. Its last source is a constant if there is one.
func try(t *testing.T, a *ir.Arith, r *rand.Rand, constant *uint64) bool {
	t.Helper()
	b := builder{avx.NewGraph()}
	var widths []int
	var in []lanes
	args := b.NewArgs(10)
	for i, typ := range a.Src {
		if typ == alu.Const {
			continue
		}
		x := lanes{lo: b.Load(args + avx.Arg(2*i)), hi: b.Load(args + avx.Arg(2*i+1))}
		widths = append(widths, max(typ.Bits(), a.Width))
		if constant != nil && i == len(a.Src)-1 {
			*constant &= ir.WidthMask(widths[i])
			x = b.wide(*constant)
		}
		if widths[i] < 64 {
			x.hi = 0
		}
		if typ == alu.Pred {
			x = b.neg(x)
		}
		in = append(in, x)
	}
	out := b.instruction(a, in)
	if out.lo == 0 {
		return false
	}
	if out = b.exact(out); a.Dst == alu.Pred {
		out = b.neg(out)
	}
	b.Store(args+8, out.lo)
	b.Store(args+9, cmp.Or(out.hi, b.Word(0)))
	trace, s := &Trace{code: b.Compile()}, new(State)
	s.Fit(trace)
	data, active, served := escape(new([5]planes)), escape(new([1]uint32)), 0
	for i := range 10 {
		s.Frame.Point(args+avx.Arg(i), unsafe.Pointer(&data[i/2][i%2]))
	}
	const trials = 400
	for trial := range trials {
		var sources [ir.MaxSources]uint64
		lane := trial % avx.Lanes
		for i, width := range widths {
			if sources[i] = draw(r, width); constant != nil && i == len(a.Src)-1 {
				sources[i] = *constant
			}
			if i == 0 && constant != nil && trial%2 == 0 && (a.Opcode == "div" || a.Opcode == "rem") { // where a quotient changes
				sources[0] = (sources[0]/max(*constant, 1)**constant - r.Uint64N(2)) & ir.WidthMask(width)
			}
			data[i][0][lane], data[i][1][lane] = uint32(sources[i]), uint32(sources[i]>>32)
		}
		if active[0] = 1 << lane; !trace.Run(s, active[:], active[:], active[:], lane, lane) {
			continue
		}
		served++
		want, _ := a.Eval(sources[0], sources[1], sources[2], sources[3])
		if got := uint64(data[4][1][lane])<<32 | uint64(data[4][0][lane]); got != want {
			return assert.Fail(t, fmt.Sprintf("%s in %d bits of %#x is %#x, and should be %#x", a.Spelling, a.Width, sources, got, want))
		}
	}
	return constant != nil || assert.Greater(t, served, trials/4, "%s gives up too often", a.Spelling)
}

var escaped any

// escape keeps memory off the stack, which may move.
func escape[T any](p *T) *T {
	escaped = p
	return p
}

func TestCodeGivesTheBitsOfPackageALU(t *testing.T) {
	if !avx.Supported {
		t.Skip("this machine runs no generated code")
	}
	r := rand.New(rand.NewPCG(1, 2))
	for i, list := range []string{compiled, similar} {
		for _, spelling := range spell(list) {
			words := strings.Split(spelling, ".")
			o, err := alu.Lookup(words[0], words[1:])
			if err != nil && (i > 0 || words[0] == "cvt") {
				continue
			}
			require.NoError(t, err)
			a := &ir.Arith{Op: o, Opcode: words[0], Spelling: spelling, Selects: words[0] == "selp"}
			for table := range uint64(256 * bit(words[0] == "lop3")) {
				assert.True(t, try(t, a, r, &table))
			}
			if !try(t, a, r, nil) {
				assert.True(t, i > 0 || words[0] == "lop3", "%s has no code", spelling)
				continue
			}
			for _, k := range []uint64{0, 1, 3, 4, 32, 49, 0x3215, 1<<31 - 1, 1<<32 - 1, draw(r, 64), draw(r, 32)} {
				try(t, a, r, &k)
			}
			for width := 16; words[0] == "cvt" && width <= 64; width *= 2 {
				if width >= max(o.Dst.Bits(), o.Src[0].Bits()) {
					try(t, &ir.Arith{Op: o.Resized(width), Opcode: "cvt", Spelling: spelling, Width: width}, r, nil)
				}
			}
		}
	}
	for _, shape := range [][2]int{{16, 2}, {32, 2}, {32, 4}, {64, 2}, {64, 4}} {
		assert.True(t, try(t, &ir.Arith{Op: alu.Pack(shape[0], shape[1]), Opcode: "mov"}, r, nil))
		for i := range shape[1] {
			assert.True(t, try(t, &ir.Arith{Op: alu.Unpack(shape[0], shape[1], i), Opcode: "mov"}, r, nil))
		}
	}
}
