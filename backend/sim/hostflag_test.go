package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// besideManaged returns a kernel that runs body, which has a word of managed memory in b and another in the variable v.
func (r *rig) besideManaged(body string) cu.Function {
	return r.function([]byte(ptxHead+`.global .attribute(.managed) .u32 v;
	.entry k(.param .u64 pa, .param .u64 pb) { .reg .u64 a, b; .reg .u32 x, y; .reg .pred p;
	ld.param.u64 a, [pa]; ld.param.u64 b, [pb];
	`+body+"\nret; }"), "k")
}

const bump = "ld.global.u32 y, [a]; add.u32 y, y, 1; st.global.u32 [a], y;"

func TestAWordOfManagedMemoryHidesNoRace(t *testing.T) {
	for name, body := range map[string]string{
		"a counter":            bump + "ld.global.u32 x, [b]; add.u32 x, x, 1; st.global.u32 [b], x;",
		"a counter far inside": bump + "ld.global.u32 x, [b+1024]; add.u32 x, x, 1; st.global.u32 [b+1024], x;",
		"a variable":           bump + "ld.global.u32 x, [v]; add.u32 x, x, 1; st.global.u32 [v], x;",
		"a parameter":          "ld.global.u32 x, [b]; st.global.u32 [a], x;",
		"a ticket":             "atom.global.add.u32 x, [b], 1; st.global.u32 [a], x;",
		"a variable's ticket":  "atom.global.inc.u32 x, [v], 99; st.global.u32 [a], x;",
		"a loop of cas":        bump + "ld.global.u32 x, [b]; again: mov.u32 y, x; atom.global.cas.b32 x, [b], y, 9; setp.ne.u32 p, x, y; @p bra again;",
		"a result":             "ld.global.v2.u32 {x, y}, [a]; add.u32 x, x, y; ld.global.u32 y, [a+8]; add.u32 x, x, y; st.global.u32 [b], x;",
	} {
		t.Run(name, func(t *testing.T) {
			underEachSchedule(t, func(_ *testing.T, r *rig) {
				f, s, other, word := r.besideManaged(body), r.stream(""), r.stream(""), r.managed("word", 2048)
				use := func(label string, between func()) {
					data := r.words(label, 0, 0, 0, 0)
					clear(word.Bytes()) // before the launch, so it tells the kernel nothing
					word.Bytes()[0] = 7
					r.ok(s.Launch(f, threads(1), data, word.Ptr()))
					between()
					r.ok(other.Upload(r.t.Context(), data, make([]byte, 16)))
					r.ok(other.Synchronize(r.t.Context()))
					r.ok(s.Synchronize(r.t.Context()))
				}
				use("ordered", func() { r.ok(s.Synchronize(r.t.Context())) })
				r.findsNothing()
				use("data", func() {})
				r.onlyFinds(sim.Race, `"data"`)
			})
		})
	}
}

func TestAnEarlierKernelsStoreIsNotTheCPUs(t *testing.T) {
	underEachSchedule(t, func(_ *testing.T, r *rig) {
		f := r.besideManaged(bump + "ld.global.u32 x, [b]; add.u32 x, x, 1; st.global.u32 [b], x;")
		s, data, word := r.stream(""), r.words("data", 0, 0, 0, 0), r.managed("word", 4)
		r.ok(s.Launch(f, threads(1), r.words("", 0), word.Ptr()))
		r.ok(s.Launch(f, threads(1), data, word.Ptr()))
		r.read(r.stream(""), data, 16)
		r.onlyFinds(sim.Race, `"data"`)
	})
}

func TestAKernelThatPollsTheCPUFollowsIt(t *testing.T) {
	for name, read := range map[string]string{
		"plain":    "membar.sys; ld.global.u32 x, [b];",
		"unfenced": "ld.global.u32 x, [b];",
		"volatile": "ld.volatile.global.u32 x, [b];",
		"sum of 0": "atom.global.add.u32 x, [b], 0;",
		"maximum":  "cvt.u32.u64 y, b; and.b32 y, y, 1; atom.global.max.u32 x, [b], y;",
		"swap":     "atom.global.cas.b32 x, [b], 1, 0;",
	} {
		for _, pause := range []time.Duration{0, 20 * time.Millisecond} {
			t.Run(name+"/"+pause.String(), func(t *testing.T) {
				underEachSchedule(t, func(_ *testing.T, r *rig) {
					f := r.besideManaged("poll: " + read + "setp.eq.u32 p, x, 0; @p bra poll;" + bump)
					data, flag := r.words("", 0, 0, 0, 0), r.flag()
					r.ok(r.stream("").Launch(f, threads(1), data, flag))
					r.pause(pause)
					r.read(r.stream(""), data, 16)
					r.ok(flag.Store(1))
					r.findsNothing()
				})
			})
		}
	}
}

func TestAPlainFlagOrdersOnlyWhatCameBeforeTheCPUsStore(t *testing.T) {
	inBubble(t, func(_ *testing.T, r *rig) {
		f := r.besideManaged("poll: ld.global.u32 x, [b]; setp.eq.u32 p, x, 0; @p bra poll;" + bump)
		data, flag := r.words("data", 0, 0, 0, 0), r.flag()
		r.ok(flag.Store(1))
		r.ok(r.stream("").Launch(f, threads(1), data, flag))
		r.read(r.stream(""), data, 16)
		r.onlyFinds(sim.Race, `"data"`)
	})
}

func TestWhichPlainStoresTellTheCPU(t *testing.T) {
	for body, tells := range map[string]bool{
		"st.global.u32 [b], 1;":                                                                true,
		"ld.global.u32 x, [a]; st.global.u32 [b], x;":                                          true,
		bump + "membar.gl; st.global.u32 [b], 1;":                                              true,
		bump + "membar.sys; st.global.u32 [b], 1; st.global.u32 [b+16], 1;":                    true,
		bump + "st.global.u32 [b], 1;":                                                         false,
		"ld.global.u32 x, [b]; add.u32 x, x, 1; st.global.u32 [b], x;":                         false,
		"ld.global.u32 x, [a]; ld.global.u32 y, [a+8]; add.u32 x, x, y; st.global.u32 [b], x;": false,
	} {
		t.Run(body, func(t *testing.T) {
			inBubble(t, func(t *testing.T, r *rig) {
				f, s, data, word := r.besideManaged(body), r.stream(""), r.words("data", 0, 0, 0, 0), r.managed("word", 64)
				clear(word.Bytes())
				r.ok(s.Fill(data, cu.Pattern8(1), 16))
				r.ok(s.Launch(f, threads(1), r.words("", 1, 0, 0), word.Ptr()))
				r.pause(time.Second)
				assert.EqualValues(t, 1, word.Bytes()[0])
				if r.read(r.stream(""), data, 16); tells {
					r.findsNothing()
				} else {
					r.onlyFinds(sim.Race, `"data"`)
				}
			})
		})
	}
}

func TestAWordThatIsGatheredFromALargeTableTellsTheCPU(t *testing.T) {
	inBubble(t, func(_ *testing.T, r *rig) {
		f := r.besideManaged(`ld.global.u32 x, [a]; xor.b32 y, %laneid, 3; mul.lo.u32 y, y, x; mad.wide.u32 a, y, 4, a;
			ld.global.u32 x, [a]; st.global.u32 [b], x;`)
		s, data, table := r.stream(""), r.words("", 0, 0, 0, 0), r.words("", make([]uint32, 4096)...)
		word := r.managed("", 64)
		r.ok(s.Fill(data, cu.Pattern8(1), 16))
		r.ok(s.Launch(f, threads(8), table, word.Ptr()))
		r.pause(time.Second)
		r.read(r.stream(""), data, 16)
		r.findsNothing()
	})
}

func TestPastTooManyPointersAPlainLoadMayBeOfAFlag(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		f := r.besideManaged("poll: ld.global.u32 x, [b]; setp.eq.u32 p, x, 0; @p bra poll;" + bump)
		s, data, flags := r.stream(""), r.words("", 0, 0, 0, 0), r.managed("flags", 300*64)
		clear(flags.Bytes())
		for i := range 300 {
			r.ok(s.Launch(f, threads(1), data, flags.Ptr().Add(64*i)))
		}
		r.read(r.stream(""), data, 16)
		for i := range 300 {
			flags.Bytes()[64*i] = 1
		}
		r.findsNothing()
		assert.Contains(t, r.log(), "128 places")
	})
}
