package interp_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/internal/testlib"
)

// A random kernel is a list of steps. Some threads of some blocks run each, and a block's threads run them in
// order. The oracle keeps for each thread the set of all accesses that it knows of, and looks at every pair.

const (
	oracleBlocks, oracleThreads = 3, 64
	// The flags lie after the data, and each is raised once.
	oracleFlags = 3 << 10
)

type stepKind int

const (
	stepLoad stepKind = iota
	stepStore
	stepSum
	stepBarrier
	stepWarpBarrier
	stepShuffle
	stepFence
	stepBlockFence
	stepRaise
	stepAwait
)

type step struct {
	kind        stepKind
	block       int // -1 for all
	first, last int // its threads
	// A thread's address is base plus stride times its index in the grid, or in its block if shared.
	shared             bool
	base, stride, size int
	gathered           bool // the address is hidden from the fast paths
}

func (s step) runs(blk, thread int) bool {
	return (s.block < 0 || s.block == blk) && s.first <= thread && thread <= s.last
}

func (s step) ptx(n int) string {
	space, index, origin := "global", "%t", "%mem"
	if s.shared {
		space, index, origin = "shared", "%r2", "%d1"
	}
	addr := fmt.Sprintf("mad.wide.s32 %%d0, %s, %d, %s;", index, s.stride, origin)
	if s.gathered {
		addr = fmt.Sprintf("brev.b32 %%r4, %s; brev.b32 %%r4, %%r4; mad.wide.s32 %%d0, %%r4, %d, %s;", index, s.stride, origin)
	}
	at := fmt.Sprintf("[%%d0+%d]", s.base)
	body := [...]string{
		stepLoad:        fmt.Sprintf("%s ld.%s.u%d %%r5, %s; add.u32 %%res, %%res, %%r5;", addr, space, 8*s.size, at),
		stepStore:       fmt.Sprintf("%s add.u32 %%r5, %%t, %d; st.%s.u%d %s, %%r5;", addr, 1, space, 8*s.size, at),
		stepSum:         fmt.Sprintf("%s red.%s.add.u32 %s, 1;", addr, space, at),
		stepBarrier:     "bar.sync 0;",
		stepWarpBarrier: "bar.warp.sync -1;",
		stepShuffle:     "shfl.sync.bfly.b32 %res, %res, 1, 31, -1;",
		stepFence:       "fence.acq_rel.gpu;",
		stepBlockFence:  "fence.acq_rel.cta;",
		stepRaise:       fmt.Sprintf("st.relaxed.gpu.global.u32 [%%mem+%d], 1;", s.base),
		stepAwait:       fmt.Sprintf("W%d: ld.relaxed.gpu.global.u32 %%r5, [%%mem+%d]; setp.eq.u32 %%p1, %%r5, 0; @%%p1 bra W%[1]d;", n, s.base),
	}[s.kind]
	return fmt.Sprintf("setp.ge.u32 %%p0, %%r2, %d; setp.le.and.u32 %%p0, %%r2, %d, %%p0; setp.%s.and.s32 %%p0, %%r0, %d, %%p0; @!%%p0 bra S%d; %s S%[5]d:\n",
		s.first, s.last, map[bool]string{true: "ne", false: "eq"}[s.block < 0], s.block, n, body)
}

// randomSteps makes accesses by a few parties, with links between them of which most are whole.
func randomSteps(rng *rand.Rand) (steps []step) {
	party := func() step {
		s := step{block: rng.IntN(oracleBlocks), first: rng.IntN(oracleThreads)}
		switch s.last = s.first; rng.IntN(5) {
		case 0:
			s.first, s.last = 0, oracleThreads-1
		case 1:
			s.first, s.last = s.first&^31, s.first|31
		case 2:
			s.block = 0
		}
		return s
	}
	everyone := func(kind stepKind) step { return step{kind: kind, block: -1, last: oracleThreads - 1} }
	shared, stride, who := rng.IntN(4) == 0, []int{0, 4, 4, 4, 8, -4}[rng.IntN(6)], party()
	for flag := range 1 + rng.IntN(3) {
		if flag > 0 {
			next := party()
			if shared || rng.IntN(3) == 0 {
				next.block = who.block
			}
			switch links := []stepKind{stepBarrier, stepWarpBarrier, stepShuffle}; {
			case rng.IntN(3) == 0:
				steps = append(steps, everyone(links[rng.IntN(3)]))
			default:
				raise := step{kind: stepRaise, block: max(who.block, 0), first: who.first, last: who.first, base: oracleFlags + 4*flag}
				fence, await := raise, next
				fence.kind, await.kind, await.base = []stepKind{stepFence, stepFence, stepBlockFence, stepShuffle}[rng.IntN(4)], stepAwait, raise.base
				if rng.IntN(2) == 0 {
					steps = append(steps, everyone(links[rng.IntN(2)]))
				}
				if fence.kind != stepShuffle {
					steps = append(steps, fence)
				}
				steps = append(steps, raise, await)
			}
			who = next
		}
		for range 1 + rng.IntN(2) {
			s := who
			s.kind, s.shared, s.stride, s.size, s.gathered = stepKind(rng.IntN(3)), shared, stride, 4, rng.IntN(3) == 0
			if rng.IntN(6) == 0 && flag == 0 {
				s.block = -1
			}
			// Mostly it lands on the same few words, whoever makes it.
			index := s.first + max(s.block, 0)*oracleThreads*int(bit(!shared))
			if s.base = 1536 + 4*rng.IntN(2); s.block >= 0 {
				s.base -= stride * index
			}
			if s.kind != stepSum && rng.IntN(4) == 0 {
				s.size, s.base = 1, s.base+rng.IntN(4)
			}
			steps = append(steps, s)
		}
	}
	return steps
}

type oracleAccess struct {
	kind               stepKind
	blk, thread, index int
}

// oracleRaces returns whether some pair of accesses conflicts in no order, and whether one must be found. Two plain stores
// need not, nor, where a flag orders some of a byte's many accesses, one that the byte no longer remembers.
func oracleRaces(steps []step) (races, certain bool) {
	type set = map[*oracleAccess]bool
	var knows [oracleBlocks][oracleThreads]set // true where a fence came before the flag
	var fenced [oracleBlocks]set
	flags, history := map[int]set{}, map[[2]int][]*oracleAccess{}
	merge := func(to, from set) set {
		to = maps.Clone(to)
		if to == nil {
			to = set{}
		}
		for a, visible := range from {
			to[a] = to[a] || visible
		}
		return to
	}
	for n, s := range steps {
		for blk := range oracleBlocks {
			k := &knows[blk]
			if width := map[stepKind]int{stepBarrier: oracleThreads, stepWarpBarrier: 32}[s.kind]; width > 0 {
				for first := 0; first < oracleThreads; first += width {
					var all set
					for _, one := range k[first : first+width] {
						all = merge(all, one)
					}
					for t := range width {
						k[first+t] = all
					}
				}
			}
			for t := range oracleThreads {
				switch {
				case !s.runs(blk, t):
				case s.kind == stepFence:
					fenced[blk] = merge(fenced[blk], k[t])
				case s.kind == stepRaise:
					flags[s.base] = merge(nil, k[t])
					for a, visible := range k[t] {
						_, now := fenced[blk][a]
						flags[s.base][a] = visible || now && a.blk == blk
					}
				case s.kind == stepAwait:
					k[t] = merge(k[t], flags[s.base])
				case s.kind <= stepSum:
					me, index, owner := &oracleAccess{s.kind, blk, t, n}, blk*oracleThreads+t, -1
					if s.shared {
						index, owner = t, blk
					}
					for i := range s.size {
						at := [2]int{owner, s.base + s.stride*index + i}
						for _, other := range history[at] {
							visible, seen := k[t][other]
							if (other.kind != me.kind || me.kind == stepStore) && (!seen || !visible && other.blk != blk && other.kind != stepLoad) {
								races = true
								certain = certain || (other.kind != stepStore || me.kind != stepStore) && (len(history[at]) <= 2 || len(flags) == 0)
							}
						}
						history[at] = append(history[at], me)
					}
					k[t] = merge(k[t], set{me: false})
				}
			}
		}
	}
	return races, certain
}

func TestRacesInALaunchAgreeWithAnOracle(t *testing.T) {
	t.Parallel()
	seeds := testlib.Rounds(400)
	racy, silent := 0, 0
	for seed := range uint64(seeds) {
		steps := randomSteps(rand.New(rand.NewPCG(seed, 14)))
		want, certain := oracleRaces(steps)
		if want && !certain {
			continue
		}
		var body strings.Builder
		body.WriteString(".shared .align 4 .b8 s[3072]; mov.u64 %d1, s;\n")
		for n, s := range steps {
			body.WriteString(s.ptx(n))
		}
		for run := range uint64(2) {
			st := snippet{body: body.String(), grid: oracleBlocks, block: oracleThreads}.stage(t)
			st.checks, st.globalRaces, st.options.Shuffle, st.options.SMCount = block.SharedRace|block.GlobalRace, true, run*(seed+1), 1
			require.NoError(t, st.Launch(st.launch), "seed %d", seed)
			require.Equal(t, want, len(st.findings) > 0, "seed %d, run %d: %v\n%s", seed, run, st.findings, body.String())
		}
		racy, silent = racy+int(bit(want)), silent+int(bit(!want && len(steps) > 3))
	}
	require.Greater(t, min(racy, silent), seeds/6, "the kernels must be both right and wrong")
}
