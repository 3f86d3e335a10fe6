package interp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
)

var debugHeader = strings.Replace(header, "sm_90", "sm_90, debug", 1)

func kinds(findings []block.Finding) (all []block.Kind) {
	for _, f := range findings {
		all = append(all, f.Kind)
	}
	return all
}

func TestLoadsThatAnOptimizerAddsDoNotRace(t *testing.T) {
	const (
		start  = `.shared .align 16 .u32 s[4]; st.shared.v4.u32 [s], {0, 0, 0, 0}; bar.sync 0; setp.eq.u32 %p0, %t, 0;`
		store  = `@%p0 st.shared.u32 [s+4], 7;`
		load   = `ld.shared.u32 %r3, [s+4]; add.u32 %r4, %r3, 1;`
		vector = `ld.shared.v4.u32 {%r3, %r4, %r5, %r6}, [s];`
	)
	for body, races := range map[string]bool{
		store + load + `selp.u32 %res, %r4, 0, %p0;`:                                                false,
		load + store + `selp.u32 %res, %r4, 0, %p0;`:                                                false,
		store + load + `setp.eq.u32 %p1, %r4, 8; and.pred %p2, %p1, %p0; @%p2 add.u32 %res, %t, 1;`: false,
		store + vector + `add.u32 %res, %r3, %r5;`:                                                  false,
		vector + store + `add.u32 %res, %r3, %r5;`:                                                  false,
		store + load + `selp.u32 %res, 0, %r4, %p0;`:                                                true,
		load + store + `add.u32 %res, %r4, %t;`:                                                     true,
		store + vector + `add.u32 %res, %r3, %r4;`:                                                  true,
		vector + store + `add.u32 %res, %r3, %r4;`:                                                  true,
	} {
		var want []block.Kind
		race := []block.Kind{block.SharedRace}
		if races {
			want = race
		}
		assert.Equal(t, want, kinds(snippet{body: start + body}.findings(t)), body)
		if !strings.Contains(body, vector) { // a build with -G hoists nothing, but loads whole vectors too
			want = race
		}
		assert.Equal(t, want, kinds(snippet{header: debugHeader, body: start + body}.findings(t)), "with -G: %s", body)
	}
}

func TestAMergedEarlyReturnIsNoDivergentBarrier(t *testing.T) {
	const (
		// if (t >= 40) { out[t] = 0; return; } __syncthreads(); out[t] = t;
		early = `setp.ge.u32 %p0, %t, 40; @%p0 bra end;
			bar.sync 0;
			mov.u32 %res, %t; end:`
		loop = `mov.u32 %r3, %t; more:
			bar.sync 0;
			add.u32 %res, %res, %r3; add.u32 %r3, %r3, 64; setp.lt.u32 %p1, %r3, 104; @%p1 bra more; end:`
	)
	barrier := []block.Kind{block.Barrier}
	assert.Empty(t, kinds(snippet{body: early}.findings(t)))
	assert.Empty(t, kinds(snippet{body: "bar.sync 0;\n" + early}.findings(t)), "after another barrier")
	assert.Empty(t, kinds(snippet{body: "setp.ge.u32 %p0, %t, 40; @%p0 bra end;" + loop}.findings(t)), "before a loop")
	assert.Equal(t, barrier, kinds(snippet{body: loop}.findings(t)), "some threads leave the loop sooner")
	assert.Equal(t, barrier, kinds(snippet{header: debugHeader, body: early}.findings(t)), "with -G")
}

func TestBeforeVoltaWholeWarpsMayMeetAtDifferentBarriers(t *testing.T) {
	old, barrier := strings.Replace(header, "sm_90", "sm_52", 1), []block.Kind{block.Barrier}
	split := func(at string) string {
		return "setp.lt.u32 %p0, %t, " + at + "; @%p0 bra other; bar.sync 0; ret; other: bar.sync 0;"
	}
	assert.Empty(t, kinds(snippet{header: old, body: split("32")}.findings(t)))
	assert.Equal(t, barrier, kinds(snippet{header: old, body: split("40")}.findings(t)))
	assert.Equal(t, barrier, kinds(snippet{body: split("32")}.findings(t)))
}

func TestAnEarlyReturnWithTheSameLastStatementsIsNoDivergentBarrier(t *testing.T) {
	const round = `.shared .u32 s; st.shared.u32 [s], 0; mad.wide.u32 %d0, %t, 4, %mem; bar.sync 0; setp.ge.u32 %p0, %t, 40; @%p0 bra end;
		st.global.u32 [%d0], 1; bar.sync 0; end:`
	barrier := []block.Kind{block.Barrier}
	for tail, want := range map[string][]block.Kind{
		``:                                  nil,
		`ld.global.u32 %res, [%out];`:       nil,
		`ld.global.u32 %res, [%d0+1024];`:   nil,
		`ld.global.u32 %res, [%d0];`:        barrier,
		`ld.shared.u32 %res, [s];`:          barrier,
		`red.global.add.u32 [%mem+512], 1;`: barrier,
	} {
		assert.Equal(t, want, kinds(snippet{body: round + tail}.findings(t)), tail)
		assert.Equal(t, barrier, kinds(snippet{header: debugHeader, body: round + tail}.findings(t)), "with -G: %s", tail)
	}
}

func TestLoadsThatNoOptimizerAddedRace(t *testing.T) {
	const (
		start  = `.shared .u32 s; st.shared.u32 [s], 0; bar.sync 0; setp.eq.u32 %p0, %t, 0; mov.u32 %r0, s;`
		store  = `@%p0 st.shared.u32 [s], 7;`
		load   = `ld.shared.u32 %r3, [s];`
		choose = `selp.u32 %res, %r3, 0, %p0;`
	)
	expectKinds(t, block.SharedRace, map[string]snippet{
		"volatile":                 {body: start + store + `ld.volatile.shared.u32 %r3, [s];` + choose},
		"from a computed address":  {body: start + store + `ld.shared.u32 %r3, [%r0];` + choose},
		"a scalar that is dropped": {body: start + store + `ld.shared.u32 %r3, [%r0];`},
		"masked by a word":         {body: start + load + store + `and.b32 %res, %r3, %t;`},
		"used under a condition":   {body: start + load + store + `mov.u32 %r4, 0; @!%p0 add.u32 %r4, %r3, 1; selp.u32 %res, %r4, 0, %p0;`},
		"used in earlier text":     {body: start + load + store + `bra A; B: st.global.u32 [%out], %r4; ret; A: add.u32 %r4, %r3, 1; bra B;`},
	})
}

func TestAByteAtomicMayOverhangSharedMemory(t *testing.T) {
	const body = `.shared .align 4 .b8 s[5]; setp.eq.u32 %%p0, %%t, 0; @%%p0 st.shared.u8 [s+4], 0; bar.sync 0; mov.u32 %%r3, s; add.u32 %%r3, %%r3, %d;
		and.b32 %%r4, %%r3, -4; and.b32 %%r5, %%r3, 3; shl.b32 %%r5, %%r5, 3; shl.b32 %%r5, 1, %%r5; atom.shared.or.b32 %%r6, [%%r4], %%r5;
		bar.sync 0; ld.shared.u8 %%res, [s+4];`
	for at, inside := range map[int]bool{4: true, 5: false} {
		st := snippet{body: fmt.Sprintf(body, at)}.stage(t)
		st.watch()
		if err := st.Launch(st.launch); inside {
			require.NoError(t, err)
			assert.Empty(t, describe(st.findings))
			assert.Equal(t, uint32(1), st.words(st.out)[0])
		} else {
			assert.ErrorContains(t, err, "its 5 bytes start at")
		}
	}
}
