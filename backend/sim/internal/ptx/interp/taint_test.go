package interp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
)

func (s snippet) findings(t *testing.T) []block.Finding {
	t.Helper()
	requireValid(t, s.source())
	st := s.stage(t)
	st.watch()
	require.NoError(t, st.Launch(st.launch))
	return st.findings
}

func TestUnwrittenSharedMemoryIsReportedWhenUsed(t *testing.T) {
	const (
		decls = `.func (.param .b32 y) same(.param .b32 x) { .reg .b32 r; ld.param.b32 r, [x]; st.param.b32 [y], r; } ` +
			`.func (.param .b16 y) narrow(.param .b16 x) { .reg .b16 r; ld.param.b16 r, [x]; st.param.b16 [y], r; }`
		// The first 40 threads have written their words, and all load one.
		load = `.shared .u32 s[64], other[64]; .local .u32 l; setp.lt.u32 %p0, %t, 40; mov.u32 %r0, s; mad.lo.u32 %r0, %t, 4, %r0; ` +
			`@%p0 st.shared.u32 [%r0], %t; bar.sync 0; ld.shared.u32 %r3, [%r0];` + "\n"
	)
	// Each takes the value from %r3 to %r4.
	for name, way := range map[string]string{
		"a move":       `mov.u32 %r4, %r3;`,
		"arithmetic":   `max.s32 %r4, %r3, 5; add.u32 %r4, %r4, %t;`,
		"a comparison": `setp.eq.u32 %p1, %r3, 1; selp.u32 %r4, 7, 8, %p1;`,
		"a loop":       `mov.u32 %r4, 0; mov.u32 %r5, 0; more: add.u32 %r4, %r4, %r3; add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, %t; @%p1 bra more;`,
		"guarded code": `mov.u32 %r4, 0; setp.gt.u32 %p1, %t, 9; @%p1 add.u32 %r4, %r3, 1;`,
		"shuffles": `shfl.sync.bfly.b32 %r5, %r3, 31, 31, -1; setp.lt.u32 %p1, %t, 50; @%p1 shfl.sync.bfly.b32 %r4, %r5, 31, 31, -1; ` +
			`@!%p1 shfl.sync.bfly.b32 %r4, %r5, 31, 31, -1;`,
		"the stack":     `st.local.u32 [l], %r3; ld.local.u32 %r4, [l];`,
		"shared memory": `mov.u32 %r5, other; mad.lo.u32 %r5, %t, 4, %r5; st.shared.u32 [%r5], %r3; bar.sync 0; ld.shared.u32 %r4, [%r5];`,
		"a call":        `{ .param .b32 x, y; st.param.b32 [x], %r3; call (y), same, (x); ld.param.b32 %r4, [y]; }`,
		"a narrow call": `{ .param .b16 x, y; st.param.b16 [x], %r3; call (y), narrow, (x); ld.param.u16 %r4, [y]; }`,
	} {
		for end, used := range map[string]bool{
			``:                            false,
			`selp.u32 %res, %r4, 0, %p0;`: false,
			`@%p0 mov.u32 %res, %r4;`:     false,
			`@!%p0 mov.u32 %r4, 0; mov.u32 %res, %r4;`:                                       false,
			`setp.eq.u32 %p2, %r4, 3; and.pred %p2, %p2, %p0; @%p2 st.global.u32 [%mem], 1;`: false,
			`st.local.u32 [l], %r4; @!%p0 st.local.u32 [l], 0; ld.local.u32 %res, [l];`:      false,
			`mov.u32 %res, %r4;`:                   true,
			`selp.u32 %res, 0, %r4, %p0;`:          true,
			`st.u32 [%out], 0; mov.u32 %res, %r4;`: true,
			`st.u32 [%out], %r4; ret;`:             true,
			`red.global.add.u32 [%mem], %r4;`:      true,
			`setp.eq.u32 %p2, %r4, 3; or.pred %p2, %p2, %p0; @%p2 st.global.u32 [%mem], 1;`:    true,
			`and.b32 %r4, %r4, 15; mad.wide.u32 %d0, %r4, 4, %mem; ld.global.u32 %res, [%d0];`: true,
		} {
			got := strings.Join(describe(snippet{decls: decls, body: load + way + end}.findings(t)), "\n")
			want := ""
			if used {
				want = "uninitialized read: 4-byte read at shared address 0x4a0 by kernel k, block (0,0,0), thread (40,0,0), PTX line 10"
			}
			assert.Equal(t, want, got, "%s, then %s", name, end)
		}
	}
}

func TestCopiedPaddingIsNotReported(t *testing.T) {
	// A struct of three words is copied, as builds with -G do it, and only the word at one offset was set.
	const body = `.shared .align 4 .b8 s[768]; mov.u32 %%r0, s; mad.lo.u32 %%r0, %%t, 12, %%r0; st.shared.u32 [%%r0+%d], 1;
		add.u32 %%r1, %%r0, 4; ld.shared.u32 %%r5, [%%r1+4]; ld.shared.u32 %%r4, [%%r1]; ld.shared.u32 %%r3, [%%r0];
		mad.wide.u32 %%d0, %%t, 12, %%mem; st.global.u32 [%%d0], %%r3; st.global.u32 [%%d0+4], %%r4; st.global.u32 [%%d0+8], %%r5; %s`
	assert.Empty(t, describe(snippet{body: fmt.Sprintf(body, 0, "")}.findings(t)))
	assert.Empty(t, describe(snippet{body: fmt.Sprintf(body, 4, "")}.findings(t)), "any member may be the one that is set")
	assert.NotEmpty(t, snippet{body: strings.Replace(fmt.Sprintf(body, 0, ""), "st.shared.u32 [%r0+0], 1;", "", 1)}.findings(t), "none is set")
	assert.Len(t, snippet{body: fmt.Sprintf(body, 0, "add.u32 %res, %r5, 1;")}.findings(t), 1, "padding is not computed with")

	for use, want := range map[string]int{"": 0, "add.u32 %res, %r4, 1;": 1} {
		st := snippet{body: `ld.global.u32 %r3, [%mem]; ld.global.u32 %r4, [%mem+4]; st.global.v2.u32 [%mem+8], {%r3, %r4};` + use}.stage(t)
		st.keepLedger().unwritten = st.mem + 4
		require.NoError(t, st.Launch(st.launch))
		assert.Len(t, st.reads, want, "in device memory, with %q", use)
	}
}

func TestCallsAndShufflesOfUnwrittenValues(t *testing.T) {
	const (
		decls = `.func f() {} .extern .func (.param .b64 p) malloc(.param .b64 n);`
		load  = `.shared .u32 s; ld.shared.u32 %r3, [s]; mul.wide.u32 %d1, %r3, 0;`
	)
	expectKinds(t, block.Uninitialized, map[string]snippet{
		"a function's address": {decls: decls, body: load + `mov.u64 %d0, f; add.u64 %d0, %d0, %d1; type: .callprototype _ (); call %d0, type;`},
		"an argument of printf": {decls: `.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 args); .global .b8 text[3] = {37, 100, 0};`,
			body: load + `.local .align 8 .u32 l; st.local.u32 [l], %r3; cvta.local.u64 %d0, l; cvta.global.u64 %d2, text; call (%r4), vprintf, (%d2, %d0);`},
		"a size for malloc": {decls: decls, body: load + `{ .param .b64 n, p; st.param.b64 [n], %d1; call (p), malloc, (n); }`},
	})
	expectKinds(t, 0, map[string]snippet{
		"an earlier shuffle of a thread that now takes no part": {block: 32, body: load + `shfl.sync.idx.b32 %r4, %r3, 0, 31, -1;
			setp.lt.u32 %p0, %t, 16; @%p0 shfl.sync.idx.b32 %res, %t, 20, 31, 0xffff;`},
	})
}

func TestUnwrittenRowsOfATileAreReportedWhenUsed(t *testing.T) {
	// Only the first rows of A are written, of 32 bytes each. B is all ones, and lane 4r holds row r of the product.
	const fill = `.shared .align 32 .b8 s[512], sums[1024]; mov.u32 %%r0, s; mad.lo.u32 %%r1, %%t, 16, %%r0; setp.lt.u32 %%p0, %%t, %d;
		@%%p0 st.shared.v4.u32 [%%r1], {0, 0, 0, 0}; bar.sync 0; mov.u32 %%r8, 0x3c003c00; mov.f32 %%f0, 0.0;`
	const byLdmatrix = `and.b32 %r2, %t, 15; shr.u32 %r3, %t, 4; mad.lo.u32 %r1, %r2, 32, %r0; mad.lo.u32 %r1, %r3, 16, %r1;
		ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r1];`
	const mma = `mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f1, %f2, %f3, %f4}, {%r4, %r5, %r6, %r7}, {%r8, %r8}, {%f0, %f0, %f0, %f0};`
	const keep = `setp.lt.u32 %p1, %t, 24; @%p1 mov.b32 %res, %f1;` // six rows
	wmma := func(from string) string {
		return `wmma.load.a.sync.aligned.row.m16n16k16.` + from + `, 16; wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16 {%r1, %r2, %r3, %r4},
			{%r4, %r5, %r6, %r7, %r9, %r10, %r11, %r12}, {%r8, %r8, %r8, %r8, %r8, %r8, %r8, %r8}, {%r8, %r8, %r8, %r8};
			wmma.store.d.sync.aligned.row.m16n16k16.shared.f16 [sums], {%r1, %r2, %r3, %r4}, 16; bar.sync 0;
			mov.u32 %r1, sums; mad.lo.u32 %r1, %t, 8, %r1; ld.shared.f32 %f1, [%r1];` + keep
	}
	const fragment = `.f16 {%r4, %r5, %r6, %r7, %r9, %r10, %r11, %r12}, `
	for name, way := range map[string]string{
		"ldmatrix": byLdmatrix + mma + keep,
		"plain loads": `shr.u32 %r2, %t, 2; and.b32 %r3, %t, 3; mad.lo.u32 %r1, %r2, 32, %r0; mad.lo.u32 %r1, %r3, 4, %r1;
			ld.shared.u32 %r4, [%r1]; ld.shared.u32 %r5, [%r1+256]; ld.shared.u32 %r6, [%r1+16]; ld.shared.u32 %r7, [%r1+272];` + mma + keep,
		"integers": byLdmatrix + `mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%r9, %r10, %r11, %r12}, {%r4, %r5, %r6, %r7}, {%r8, %r8}, {%t, %t, %t, %t};
			mov.b32 %f1, %r9;` + keep,
		"wmma": wmma("shared" + fragment + "[s]"),
	} {
		for rows, want := range map[int]int{5: 1, 6: 0} {
			found := snippet{block: 32, body: fmt.Sprintf(fill, 2*rows) + way}.findings(t)
			assert.Equal(t, want, min(len(found), 1), "%s, with %d rows: %v", name, rows, describe(found))
		}
	}
	for row, want := range map[uint64]int{5: 1, 6: 0} {
		st := snippet{block: 32, body: fmt.Sprintf(fill, 0) + wmma("global"+fragment+"[%mem]")}.stage(t)
		st.keepLedger().unwritten = st.mem + 32*row
		require.NoError(t, st.Launch(st.launch))
		assert.Len(t, st.reads, want, "row %d in device memory", row)
	}
	assert.Empty(t, describe(snippet{block: 32, body: fmt.Sprintf(fill, 0) + byLdmatrix + `mov.u32 %r8, 0;
		mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%res, %r10, %r11, %r12}, {%r4, %r5, %r6, %r7}, {%r8, %r8}, {%t, %t, %t, %t};`}.findings(t)), "integers times zero")
}
