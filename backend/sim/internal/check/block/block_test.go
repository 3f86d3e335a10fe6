package block_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

var flags = effect.SyncObject{Kind: effect.SyncMbarrier, ID: 2000}

func readLater(s *script) {
	s.SyncBlock(0)
	s.load(0, 0)
}

func TestConflicts(t *testing.T) {
	playAll(t, block.SharedRace, map[string]scenario{
		"store, load":              {"2 with 1", func(s *script) { s.store(0, 0); s.load(40, 0) }},
		"load, store":              {"2 with 1", func(s *script) { s.load(0, 0); s.store(1, 0) }},
		"two loads":                {"", func(s *script) { s.load(0, 0); s.load(40, 0) }},
		"one thread":               {"", func(s *script) { s.store(3, 0); s.load(3, 0); s.store(3, 0) }},
		"next byte":                {"", func(s *script) { s.store(0, 0, size(1)); s.store(1, 1, size(1)) }},
		"a byte of a word":         {"2 with 1", func(s *script) { s.store(0, 0); s.load(1, 3, size(1)) }},
		"own words":                {"", func(s *script) { s.store(0, 0, all(4)); s.load(0, 0, all(4)) }},
		"a neighbour's word":       {"2 with 1", func(s *script) { s.store(0, 0, all(4)); s.load(0, 4, all(4)) }},
		"a reader before the last": {"3 with 1", func(s *script) { s.load(1, 0); s.load(2, 0); s.store(2, 0) }},
		"a reader of another warp": {"5 with 1", func(s *script) {
			s.load(40, 0)
			s.load(1, 0)
			s.load(2, 0)
			s.load(3, 0)
			s.SyncWarps(everyone())
			s.store(2, 0)
		}},
		"the last piece of a row":       {"2 with 1", func(s *script) { s.store(0, 0, size(16), func(a *effect.Access) { a.Count = 4 }); s.load(1, 60) }},
		"two atomics":                   {"", func(s *script) { s.do(effect.Reduce, 0, 0); s.do(effect.ReadModifyWrite, 40, 0) }},
		"atomic, load":                  {"2 with 1", func(s *script) { s.do(effect.Reduce, 0, 0); s.load(40, 0) }},
		"load, atomic":                  {"2 with 1", func(s *script) { s.load(40, 0); s.do(effect.Reduce, 0, 0) }},
		"a loop of swaps":               {"", func(s *script) { s.do(effect.ReadModifyWrite, 0, 0, compares); s.load(40, 0) }},
		"one value":                     {"", func(s *script) { s.store(0, 0, value(5)); s.store(40, 0, value(5)); s.load(40, 0); s.load(0, 0) }},
		"one value, by one instruction": {"", func(s *script) { s.store(0, 0, all(0), value(5)) }},
		"one value, twice by a thread": {"", func(s *script) {
			s.store(0, 0, value(5))
			s.store(40, 0, value(5))
			s.load(0, 0)
			s.store(40, 0, value(5))
		}},
		"one value, then again": {"", func(s *script) {
			s.store(0, 0, value(5))
			s.store(40, 0, value(5))
			s.store(40, 0, value(5))
			s.load(0, 0)
		}},
		"the old value, beside a load": {"3 with 2", func(s *script) { s.store(0, 0, value(5)); s.SyncBlock(0); s.load(40, 0); s.store(0, 0, value(5)) }},
		"the later of two readers":     {"4 with 2", func(s *script) { s.load(1, 0); s.load(2, 0); s.load(3, 0); s.SyncWarps(threads(1, 3)); s.store(3, 0) }},
		"the later of another warp's": {"4 with 2", func(s *script) {
			s.load(40, 0)
			s.Synchronize(threads(40), flags, effect.Releases)
			s.Synchronize(effect.Threads{}, flags, effect.Completes)
			s.load(41, 0)
			s.load(1, 0)
			s.Synchronize(threads(1), flags, effect.Acquires)
			s.store(1, 0)
		}},
		"two values":         {"2 with 1", func(s *script) { s.store(0, 0, value(5)); s.store(40, 0, value(6)); readLater(s) }},
		"two values, unread": {"", func(s *script) { s.store(0, 0, value(5)); s.store(40, 0, value(6)); s.SyncBlock(0); s.load(0, 4) }},
		"two values, replaced": {"", func(s *script) {
			s.store(0, 0, value(5))
			s.store(40, 0, value(6))
			s.SyncBlock(0)
			s.store(1, 0)
			readLater(s)
		}},
		"two values, then one again": {"2 with 1", func(s *script) {
			s.store(0, 0, value(5))
			s.store(40, 0, value(6))
			s.store(41, 0, value(6))
			readLater(s)
		}},
		"one value, then a sum": {"3 with 2", func(s *script) { s.store(0, 0, value(0)); s.store(40, 0, value(0)); s.do(effect.Reduce, 0, 0) }},
		"unknown values":        {"2 with 1", func(s *script) { s.store(0, 0); s.store(40, 0); readLater(s) }},
		"a new block":           {"", func(s *script) { s.store(0, 0, async); s.begin(1); s.load(40, 0) }},
	})
	playAll(t, block.SharedRace, map[string]scenario{
		"two planes": {"1 with 1", func(s *script) { s.store(0, 0, all(4)); readLater(s) }},
	}, func(c *effect.Cluster) { c.Threads = cu.Dim3{X: 32, Y: 1, Z: 2} })
}

func TestOrder(t *testing.T) {
	between := func(want string, reader int, sync func(s *script)) scenario {
		return scenario{want, func(s *script) { s.store(0, 0); sync(s); s.load(reader, 0) }}
	}
	pass := func(from, to effect.SyncObject) func(*script) {
		return func(s *script) {
			s.Synchronize(threads(0), from, effect.Releases)
			s.Synchronize(effect.Threads{}, from, effect.Completes)
			s.Synchronize(threads(40), to, effect.Acquires)
		}
	}
	named := func(id uint64) effect.SyncObject { return effect.SyncObject{Kind: effect.SyncBarrier, ID: id} }
	mbarrier := func(id uint64) effect.SyncObject { return effect.SyncObject{Kind: effect.SyncMbarrier, ID: id} }
	const race = "2 with 1"
	playAll(t, block.SharedRace, map[string]scenario{
		"the block":          between("", 40, func(s *script) { s.SyncBlock(0) }),
		"a warp":             between("", 1, func(s *script) { s.SyncWarps(everyone()) }),
		"another warp":       between(race, 40, func(s *script) { s.SyncWarps(everyone()) }),
		"part of a warp":     between("", 1, func(s *script) { s.SyncWarps(threads(0, 1)) }),
		"another part":       between(race, 2, func(s *script) { s.SyncWarps(threads(0, 1)) }),
		"a chain of parts":   between("", 2, func(s *script) { s.SyncWarps(threads(0, 1)); s.SyncWarps(threads(1, 2)) }),
		"a flag":             between("", 40, pass(flags, flags)),
		"a named barrier":    between("", 40, pass(named(1), named(1))),
		"two named barriers": between(race, 40, pass(named(1), named(2))),
		"an mbarrier":        between("", 40, pass(mbarrier(8), mbarrier(8))),
		"a phase that has not ended": between(race, 40, func(s *script) {
			s.Synchronize(threads(0), flags, effect.Releases)
			s.Synchronize(threads(40), flags, effect.Acquires)
		}),
		"two mbarriers":           between(race, 40, pass(mbarrier(8), mbarrier(16))),
		"two kinds of object":     between(race, 40, pass(flags, effect.SyncObject{Kind: effect.SyncClusterBarrier})),
		"an atomic of all":        between("", 40, func(s *script) { s.do(effect.ReadModifyWrite, 0, 8, all(0), orders) }),
		"an atomic of each's own": {"3 with 1", between("", 40, func(s *script) { s.do(effect.ReadModifyWrite, 0, 8, all(4), orders) }).play},
		"a release alone":         between(race, 40, func(s *script) { s.Synchronize(everyone(), flags, effect.Releases) }),
		"a store after it":        {race, func(s *script) { pass(flags, flags)(s); s.store(0, 0); s.load(40, 0) }},
	})

	remote := func(a *effect.Access) { a.Rank = 1 }
	playAll(t, block.SharedRace, map[string]scenario{
		"within one block of two":    between("", 40, func(s *script) { s.SyncBlock(0) }),
		"each block's barrier":       {race, func(s *script) { s.store(0, 0); s.SyncBlock(0); s.SyncBlock(1); s.load(0, 0, remote) }},
		"one offset of two memories": {"", func(s *script) { s.store(0, 0); s.load(0, 0, remote, func(a *effect.Access) { a.Owner = 1 }) }},
	}, func(c *effect.Cluster) {
		c.Shared = append(c.Shared, effect.Memory{Address: 1<<24 + base, Bytes: make([]byte, 2048)})
	})
}

// The first blocks set a precedent, which holds only for those that have the same warp barriers.
func TestPrecedentsHaveWarpBarriers(t *testing.T) {
	last := func(meet func(s *script)) func(s *script) {
		return func(s *script) {
			store, load := s.instruction(), s.instruction()
			for x := range 4 {
				s.begin(x)
				if s.store(0, 0, at(store)); x < 3 {
					s.SyncWarps(threads(0, 1))
				} else {
					meet(s)
				}
				s.load(1, 0, at(load))
			}
		}
	}
	playAll(t, block.SharedRace, map[string]scenario{
		"the same":    {"", last(func(s *script) { s.SyncWarps(threads(0, 1)) })},
		"none":        {"2 with 1", last(func(*script) {})},
		"other lanes": {"2 with 1", last(func(s *script) { s.SyncWarps(threads(1, 2)) })},
	})
}

func TestAsynchronousCopies(t *testing.T) {
	me := threads(0)
	playAll(t, block.SharedRace, map[string]scenario{
		"no wait":                  {"2 with 1", func(s *script) { s.store(0, 0, async); s.load(0, 0) }},
		"a barrier":                {"2 with 1", func(s *script) { s.store(0, 0, async); s.SyncBlock(0); s.load(40, 0) }},
		"a volatile load":          {"2 with 1", func(s *script) { s.store(0, 0, async); s.do(effect.StrongLoad, 1, 0) }},
		"a store over it":          {"2 with 1", func(s *script) { s.store(0, 0, async); s.store(0, 0) }},
		"a wait after the barrier": {"2 with 1", func(s *script) { s.store(0, 0, async); s.SyncBlock(0); s.AwaitCopies(me, -1); s.load(40, 0) }},
		"another thread's wait": {"3 with 2", func(s *script) {
			s.store(0, 0, async, value(5))
			s.store(40, 0, async, value(5))
			s.AwaitCopies(me, -1)
			s.SyncBlock(0)
			s.store(40, 0, value(6))
		}},
		"a wait for all":     {"", func(s *script) { s.store(0, 0, async); s.AwaitCopies(me, -1); s.load(0, 0) }},
		"a wait, no commit":  {"2 with 1", func(s *script) { s.store(0, 0, async); s.AwaitCopies(me, 0); s.load(0, 0) }},
		"a wait, no barrier": {"2 with 1", func(s *script) { s.store(0, 0, async); s.AwaitCopies(me, -1); s.load(40, 0) }},
		"all but the latest": {"4 with 2", func(s *script) {
			for offset := range 2 {
				s.store(0, 4*offset, async)
				s.CommitCopies(me)
			}
			s.AwaitCopies(me, 1)
			s.load(0, 0)
			s.load(0, 4)
		}},
		"more than are kept": {"", func(s *script) {
			for offset := range 1025 {
				s.store(0, offset, size(1), async)
			}
			s.load(0, 0)
		}},
	})
}

func TestExcusedRaces(t *testing.T) {
	playAll(t, block.SharedRace, map[string]scenario{
		"a volatile store in a warp": {"2 with 1", func(s *script) { s.do(effect.StrongStore, 0, 0); s.load(1, 0) }},
		"volatile data in a warp": {"2 with 1", func(s *script) {
			s.do(effect.StrongStore, 0, 0, volatile)
			s.do(effect.StrongLoad, 1, 0, volatile, inert)
		}},
		"a volatile flag in a warp": {"", func(s *script) { s.do(effect.StrongStore, 0, 0, volatile); s.do(effect.StrongLoad, 1, 0, volatile) }},
		"volatile data between warps": {"", func(s *script) {
			s.do(effect.StrongStore, 0, 0, volatile)
			s.do(effect.StrongLoad, 40, 0, volatile, inert)
		}},
		"a look before a maximum":   {"", func(s *script) { s.do(effect.Reduce, 0, 0, compares); s.load(40, 0) }},
		"a maximum as a result":     {"2 with 1", func(s *script) { s.do(effect.Reduce, 0, 0, compares); s.load(40, 0, inert) }},
		"a volatile load in a warp": {"2 with 1", func(s *script) { s.store(0, 0); s.do(effect.StrongLoad, 1, 0) }},
		"volatile between warps":    {"2 with 1", func(s *script) { s.store(0, 0); s.do(effect.StrongLoad, 40, 0) }},
		"unread bytes, later":       {"", func(s *script) { s.store(0, 8); s.load(40, 0, halfRead) }},
		"unread bytes, earlier":     {"", func(s *script) { s.load(40, 0, halfRead); s.store(0, 8) }},
		"bytes that are read":       {"2 with 1", func(s *script) { s.store(0, 4); s.load(40, 0, halfRead) }},
		"hoisted, earlier":          {"", func(s *script) { s.load(40, 0, hoisted); s.store(0, 0) }},
		"hoisted and dropped":       {"", func(s *script) { s.store(0, 0); s.load(40, 0, hoisted) }},
		"hoisted and used":          {"2 with 1", func(s *script) { s.store(0, 0); s.Use(s.load(40, 0, hoisted)) }},
	})
	playAll(t, block.SharedRace, map[string]scenario{
		"in step": {"", func(s *script) { s.store(0, 0); s.load(1, 0) }},
		"one instruction": {"1 with 1", func(s *script) {
			s.store(0, 0, all(0), func(a *effect.Access) { a.Threads = threads(0, 1) })
			readLater(s)
		}},
	}, func(c *effect.Cluster) { c.Lockstep = true })
	playAll(t, block.All, map[string]scenario{
		"reserved":    {"", func(s *script) { s.load(0, 1020); s.store(40, 1020) }},
		"after those": {"2 with 1", func(s *script) { s.load(0, 1024); s.store(40, 1024) }},
	}, func(c *effect.Cluster) { c.Reserved = 1024 })
}

func TestUninitialized(t *testing.T) {
	rows := func(a *effect.Access) { a.Rows = effect.ByteRows{Bytes: 256, Count: 1} }
	harmless := func(blocks, loads int) func(*script) {
		return func(s *script) {
			ld := at(&effect.Instruction{Line: 1, Traceable: true})
			for x := range blocks {
				for range loads {
					s.load(0, 0, all(4), ld)
				}
				s.begin(x + 1)
			}
			s.Use(s.load(0, 0, ld))
		}
	}
	playAll(t, block.All, map[string]scenario{
		"a load":                 {"1", func(s *script) { s.load(0, 0) }},
		"an atomic":              {"1", func(s *script) { s.do(effect.Reduce, 0, 0); s.load(0, 0) }},
		"an exchange":            {"", func(s *script) { s.do(effect.ReadModifyWrite, 0, 0, blind); s.load(0, 0) }},
		"one byte is set":        {"", func(s *script) { s.store(0, 1, size(1)); s.load(0, 0) }},
		"inside rows":            {"", func(s *script) { s.store(0, 0, all(4), rows); s.load(0, 0, all(4), rows) }},
		"after rows":             {"2", func(s *script) { s.store(0, 0, all(4), rows); s.load(0, 256) }},
		"the last block's":       {"2", func(s *script) { s.store(0, 0); s.begin(1); s.load(0, 0) }},
		"volatile":               {"", func(s *script) { s.do(effect.StrongLoad, 0, 0) }},
		"dropped":                {"", func(s *script) { s.load(0, 0, traceable) }},
		"used":                   {"1", func(s *script) { s.Use(s.load(0, 0, traceable)) }},
		"a race explains it":     {"2 with 1", func(s *script) { s.load(0, 0); s.Pause(false); s.store(40, 0) }},
		"harmless in 15 blocks":  {"1", harmless(15, 1)},
		"harmless in 16 blocks":  {"", harmless(16, 1)},
		"harmless in many lanes": {"", harmless(1, 256)},
	})
	playAll(t, block.Uninitialized, map[string]scenario{"races are off": {"1", func(s *script) { s.load(0, 0); s.store(40, 0) }}})
}

func TestAReportedLoadIsNoLongerTraced(t *testing.T) {
	s := newScript(block.All)
	ld := at(&effect.Instruction{Traceable: true})
	taints := s.load(0, 0, ld)
	s.Use(taints)
	assert.Empty(t, s.load(1, 4, ld))
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Use(taints) }), "nor do further uses pile up")
}

func TestOneMistakeIsOneFinding(t *testing.T) {
	playAll(t, block.SharedRace, map[string]scenario{
		"one missing barrier": {"3 with 1", func(s *script) { s.store(0, 0); s.store(0, 4); s.load(40, 0); s.load(40, 4) }},
		"two":                 {"2 with 1, 4 with 3", func(s *script) { s.store(0, 0); s.load(40, 0); s.SyncBlock(0); s.store(0, 0); s.load(40, 0) }},
		"one store": {"3 with 1", func(s *script) {
			st := at(s.instruction())
			for range 2 {
				s.store(0, 0, st)
				s.load(40, 0)
				s.SyncBlock(0)
			}
		}},
		"an old race hides no new one": {"2 with 1, 8 with 7", func(s *script) {
			st, ld := at(s.instruction()), at(s.instruction())
			for range 2 {
				s.SyncBlock(0)
				s.store(0, 0, st)
				s.load(40, 0, ld)
			}
			s.store(0, 4)
			s.load(40, 4)
		}},
		"nor does that of a hoisted load": {"2 with 1, 7 with 6", func(s *script) {
			st, ld := at(s.instruction()), at(s.instruction())
			s.store(0, 0, st)
			taints := s.load(40, 0, ld, hoisted)
			s.Use(taints)
			s.SyncBlock(0)
			s.Use(taints)
			s.line++
			s.store(0, 4)
			s.load(40, 4)
		}},
	})
}

func TestInstructionsPastTheBoundAreNotJudged(t *testing.T) {
	s := newScript(block.All)
	early := at(s.instruction())
	s.store(0, 8, early)
	for range 1 << 15 {
		s.store(0, 0)
	}
	s.store(40, 0, early)
	s.load(40, 8)
	s.load(40, 4)
	require.Len(t, s.found, 1)
	assert.Equal(t, block.Assumed, s.found[0].Kind, "the run says so")
}

func TestFindingsCarryBothSides(t *testing.T) {
	s := newScript(block.All)
	s.begin(7)
	s.store(1, 8, size(8))
	s.load(40, 13, size(1))
	assert.Equal(t, []block.Finding{{
		Kind: block.SharedRace, Link: causality.BlockBarrier,
		Location: effect.Location{Kernel: "k", Function: "k", Block: cu.Dim3{X: 7}, Thread: cu.Dim3{X: 40}, Line: 2}, Access: &block.Access{Address: base + 13, Size: 1},
		Other: &effect.Location{Kernel: "k", Function: "k", Block: cu.Dim3{X: 7}, Thread: cu.Dim3{X: 1}, Line: 1}, OtherAccess: &block.Access{Address: base + 8, Size: 8, Write: true},
	}}, s.found)
}

func TestBarriers(t *testing.T) {
	wait := func(s *script, lanes ...int) []effect.Waiter {
		return []effect.Waiter{{At: s.instruction(), Lanes: threads(lanes...).Lanes}}
	}
	bypass := func(s *script, e effect.Bypass) {
		waiting := wait(s, 0)
		e.Threads, e.At = threads(40), s.instruction()
		s.barriers.Bypass(e)
		e.At = s.instruction()
		s.barriers.Bypass(e)
		s.barriers.Exit(e.Threads, waiting)
	}
	two := func(s *script) {
		first := wait(s, 0)
		s.barriers.Complete(0, append(wait(s, 40), first...))
	}
	playAll(t, block.Barrier, map[string]scenario{
		"one instruction":    {"", func(s *script) { s.barriers.Complete(0, wait(s, 0, 40)) }},
		"two instructions":   {"1 with 2", two},
		"once in a block":    {"1 with 2, 5 with 6", func(s *script) { two(s); two(s); s.begin(1); two(s) }},
		"an early exit":      {"", func(s *script) { s.barriers.Exit(threads(40), wait(s, 0)) }},
		"round the barrier":  {"1 with 2", func(s *script) { bypass(s, effect.Bypass{}) }},
		"into a shared tail": {"", func(s *script) { bypass(s, effect.Bypass{SharedTail: true}) }},
		"out of its loop":    {"1 with 2", func(s *script) { bypass(s, effect.Bypass{SharedTail: true, LeftLoop: true}) }},
		"round, and back to it": {"", func(s *script) {
			s.barriers.Bypass(effect.Bypass{Threads: threads(40), At: s.instruction()})
			s.barriers.Complete(0, wait(s, 0, 40))
			s.barriers.Exit(threads(40), wait(s, 0))
		}},
	})
}

func TestWhatNoCheckWantsHasNoSink(t *testing.T) {
	assert.Nil(t, block.New(0, nil))
	assert.Nil(t, newScript(block.Barrier).MemorySink)
	assert.Nil(t, newScript(block.SharedRace).barriers)
	assert.Nil(t, newScript(block.All, func(c *effect.Cluster) { c.Reserved = 2048 }).MemorySink)
}

// The oracle looks at every pair of accesses between two barriers.
func TestRacesAgreeWithAnOracle(t *testing.T) {
	type use struct {
		thread int
		write  bool
	}
	races := 0
	const seeds = 1000
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 0))
		extent := []cu.Dim3{{X: 64, Y: 1, Z: 1}, {X: 8, Y: 8, Z: 1}, {X: 8, Y: 4, Z: 2}}[rng.IntN(3)]
		s, want, uses := newScript(block.SharedRace, func(c *effect.Cluster) { c.Threads = extent }), false, map[int][]use{}
		readAll := func() { // two stores race only if their bytes are read
			s.SyncBlock(0)
			s.load(0, 0, size(16), func(a *effect.Access) { a.Count = 128 })
			s.SyncBlock(0)
		}
		for range 3 {
			if rng.IntN(4) == 0 {
				readAll()
				clear(uses)
			}
			n, first, write := 1<<rng.IntN(3), rng.IntN(64), rng.IntN(2) == 0
			dx, origin := 4*rng.IntN(3), 512+n*rng.IntN(3)
			dy, lanes := []int{0, 8 * dx, 8 * dx, -64}[rng.IntN(4)], threads()
			offsetOf := func(lane int) int { return origin + dx*int(s.cluster.X[lane]) + dy*int(s.cluster.Y[lane]) }
			for lane, end := first, min(64, first+1+rng.IntN(40)); lane < end; lane++ {
				lanes.Lanes.Add(threads(lane).Lanes)
				for at := offsetOf(lane); at < offsetOf(lane)+n; at++ {
					want = want || slices.ContainsFunc(uses[at], func(u use) bool { return u.thread != lane && (u.write || write) })
					uses[at] = append(uses[at], use{lane, write})
				}
			}
			s.do(map[bool]effect.AccessKind{true: effect.Store}[write], first, offsetOf(first), size(n), func(a *effect.Access) {
				a.Threads, a.Affine.DX, a.Affine.DY = lanes, int32(dx), int32(dy)
			})
		}
		readAll()
		require.Equal(t, want, s.summary() != "", "seed %d", seed)
		if want {
			races++
		}
	}
	require.InDelta(t, seeds/2, races, seeds*0.4, "the lists must be both right and wrong")
}

func TestEpochsDoNotRunOut(t *testing.T) {
	s := newScript(block.SharedRace)
	block.SetEpoch(s.MemorySink, math.MaxUint32-4)
	s.begin(1)
	for range 4 {
		s.store(0, 0)
		s.SyncWarps(everyone())
		s.load(1, 0)
		s.SyncWarps(everyone())
	}
	s.store(0, 0)
	s.load(1, 0)
	assert.Equal(t, "10 with 9", s.summary())
}
