package interp_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

func TestFaults(t *testing.T) {
	const at = "; kernel k, block (0,0,0), thread "
	for _, c := range []struct {
		snippet
		want string
	}{
		{snippet{name: "null", body: `mov.u64 %d0, 0; ld.u32 %res, [%d0+8];`},
			"illegal address: 4-byte read at global address 0x8" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "one past the end", body: `mad.wide.u32 %d0, %t, 4, %mem; st.global.u32 [%d0+3844], 1;`},
			"illegal address: 4-byte write at global address 0x10000001200" + at + "(63,0,0), PTX line 10"},
		{snippet{name: "one wild lane", body: `setp.eq.u32 %p0, %t, 37; selp.u64 %d0, -16, %mem, %p0; ld.global.v2.u64 {%d1, %d2}, [%d0];`},
			"illegal address: 16-byte read at global address 0xfffffffffffffff0" + at + "(37,0,0), PTX line 10"},
		{snippet{name: "misaligned", body: `mad.wide.u32 %d0, %t, 6, %mem; ld.global.u32 %res, [%d0];`},
			"misaligned address: 4-byte read at global address 0x10000000206" + at + "(1,0,0), PTX line 10"},
		{snippet{name: "past shared", body: `.shared .u32 s[60]; mov.u32 %r0, s; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], 1;`},
			"illegal address: 4-byte write at shared address 0x4f0: its 240 bytes start at 0x400" + at + "(60,0,0), PTX line 10"},
		{snippet{name: "before shared", body: `.shared .u32 s; ld.u32 %res, [s+-4];`},
			"illegal address: 4-byte read at shared address 0x3fc: its 4 bytes start at 0x400" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "past local", body: `.local .u32 l[8]; mov.u64 %d0, l; mad.wide.u32 %d0, %t, 4, %d0; st.local.u32 [%d0], 1;`},
			"illegal address: 4-byte write at local address 0x20: its 32 bytes start at 0x0" + at + "(8,0,0), PTX line 10"},
		{snippet{name: "write to a parameter", body: `cvta.param.u64 %d0, mem; st.u32 [%d0], 1;`},
			"illegal address: 4-byte write at param address 0x8: a kernel's parameters are read-only" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "atomic on local", body: `.local .u32 l; cvta.local.u64 %d0, l; red.add.u32 [%d0], 1;`},
			"invalid address space: 4-byte write at local address 0x0: the instruction needs global or shared memory" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "use after free", block: 1, decls: `.extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);`,
			body: `call (%d0), malloc, (8); st.u32 [%d0], 1; call free, (%d0); st.u32 [%d0], 1;`},
			"illegal address: 4-byte write at global address 0x10000001300" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "bad free", decls: `.extern .func free(.param .b64 p);`, body: `call free, (%mem);`},
			"illegal address: free of 0x10000000200, which malloc did not return or which is already free" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "trap", grid: 3, body: `setp.eq.u32 %p0, %t, 133; @%p0 trap;`},
			"trap; kernel k, block (2,0,0), thread (5,0,0), PTX line 10"},
		{snippet{name: "assert", decls: `.global .b8 a[2] = {120}, b[2] = {102}, c[2] = {103}; ` +
			`.extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 s);`,
			body: `mov.u64 %d0, a; mov.u64 %d1, b; mov.u64 %d2, c; call __assertfail, (%d0, %d1, 12, %d2, 1);`},
			"assertion failed: f:12: g: x" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "endless recursion", decls: `.func f() { .local .b8 l[48]; call f; }`, body: `call f;`},
			"stack overflow: 18 calls deep, with a stack limit of 1024 bytes" + at + "(0,0,0), PTX line 4 in f"},
		{snippet{name: "wild call", body: `P: .callprototype _ (); call %mem, P;`},
			"invalid program counter: call to 0x10000000200, which is not a function" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "wild brx", body: `T: .branchtargets A, A; brx.idx %t, T; A:`},
			"invalid program counter: index 2 in a table of 2 labels" + at + "(2,0,0), PTX line 10"},
		{snippet{name: "barrier number", body: `mov.u32 %r0, 16; bar.sync %r0;`},
			"illegal instruction: barrier 16 for 0 threads; the number must be below 16, and the count a multiple of 32" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "matrix in part of a warp", block: 40, body: `movmatrix.sync.aligned.m8n8.trans.b16 %res, %t;`},
			"illegal instruction: a matrix instruction needs all 32 threads of a warp, and has the lanes 0x000000ff" + at + "(32,0,0), PTX line 10"},
		{snippet{name: "different barriers", body: "setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 1;\n@!%p0 bar.sync 2;"},
			"barrier deadlock: 32 of the block's 64 remaining threads wait at barrier 1 for threads that never come" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "a member that skips the shuffle", body: "setp.lt.u32 %p0, %t, 8; @%p0 shfl.sync.idx.b32 %res, %t, 0, 31, -1;\nbarrier.sync 0;"},
			"barrier deadlock: 8 of the block's 64 remaining threads wait at a warp-wide instruction for threads that never come" + at + "(0,0,0), PTX line 10"},
		{snippet{name: "endless loop", body: `L: bra L;`},
			"step limit reached: the block has not ended after 1000000 steps" + at + "(0,0,0), PTX line 10"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, portable := range []bool{false, true} {
				st := c.stage(t)
				st.options.Portable, st.options.StepLimit = portable, 1_000_000
				require.EqualError(t, st.Launch(st.launch), c.want)
			}
		})
	}
}

func TestFaultNamesTheSourceLineAndSticks(t *testing.T) {
	st := snippet{decls: `.file 1 "/src/scale.cu", 0, 0`, body: ".loc 1 41 7\nst.u16 [%mem+1], 0;"}.stage(t)
	run, err := st.start(st.launch)
	require.NoError(t, err)
	_, err = run.Step(1000)
	var fault *watch.Fault
	require.ErrorAs(t, err, &fault)
	require.Empty(t, cmp.Diff(&watch.Fault{
		Kind:     watch.MisalignedAddress,
		Location: effect.Location{Kernel: "k", Function: "k", Line: 11, SourceFile: "/src/scale.cu", SourceLine: 41},
		Access:   &watch.Access{Space: syntax.Global, Address: st.mem + 1, Size: 2, Write: true},
	}, fault))
	require.ErrorContains(t, err, "PTX line 11 (/src/scale.cu:41)")
	_, again := run.Step(1000)
	require.Same(t, fault, again)
}

func TestUnsupportedKernelLeavesTheOthers(t *testing.T) {
	const prefix = "kernel other needs "
	for body, want := range map[string]string{
		`tex.2dms.v4.f32.s32 {f, f, f, f}, [d, {r}];`: "tex.2dms.v4.f32.s32 at PTX line 5, which is valid but not implemented: multisample textures, which CUDA cannot make",
		`multimem.st.relaxed.gpu.b32 [d], r;`:         "multimem.st.relaxed.gpu.b32 at PTX line 5, which is valid but not implemented: the multimem family",
		`call cudaGraphLaunch, (d, r);`:               "call at PTX line 5, which is valid but not implemented: the device runtime's cudaGraphLaunch",
	} {
		st := snippet{body: `mov.u32 %res, 1;`, decls: `.extern .func cudaGraphLaunch(.param .b64 h, .param .b32 v);
			.func helper() { .reg .f32 f; .reg .b64 d; .reg .b32 r; ` + body + ` } .entry other() { call helper; }`}.stage(t)
		require.NoError(t, st.Launch(st.launch))
		require.EqualValues(t, 1, st.words(st.out)[0])

		st.launch.Kernel, st.launch.Args = "other", nil
		err := st.Launch(st.launch)
		require.EqualError(t, err, prefix+want)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.Equal(t, err, st.program.Kernel("other").Compile())
	}
}
