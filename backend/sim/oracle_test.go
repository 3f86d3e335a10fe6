package sim_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
	"github.com/cutwin/cutwin/internal/testlib"
)

// The oracle numbers the bytes of its array after those of its buffer.
const (
	oracleBytes               = 1024
	oracleWidth, oracleHeight = 32, 8
)

// step is an operation as the oracle sees it: every step before it, and a bit for every byte.
type step struct {
	before        map[int]bool
	reads, writes *big.Int
}

// pick calls choose until the step writes no byte that it reads, which no copy or kernel may.
func (s *step) pick(choose func()) {
	for choose(); new(big.Int).And(s.reads, s.writes).Sign() != 0; choose() {
		s.reads, s.writes = new(big.Int), new(big.Int)
	}
}

func mark(bytes *big.Int, at, n int) {
	for i := range n {
		bytes.SetBit(bytes, at+i, 1)
	}
}

// oracle submits a random program, and works out its races by brute force.
type oracle struct {
	*rig
	rng     *rand.Rand
	mem     cu.DevicePtr
	streams []cu.Stream // the default one, a blocking one, and others
	events  []cu.Event
	flags   []cu.DevicePtr // each is written by the stream of its index
	// call numbers the steps for reports.
	call *uint64
	// accesses are the kinds of work that the program has. Each adds a step to stream n.
	accesses []func(o *oracle, n int)
	// room is how much of the buffer they use.
	room    int
	texels  cu.Array
	onto    cu.Surface
	kernels cu.Module

	steps    []step
	last     map[int]int // by stream
	recorded map[int]int // by event
	raised   map[int][]int
	seen     []int // by the host
}

func (o *oracle) add(stream int, after ...int) *step {
	after = append(after, o.seen...)
	for other, last := range o.last {
		if other == stream || other+stream == 1 {
			after = append(after, last)
		}
	}
	s := step{before: map[int]bool{}, reads: new(big.Int), writes: new(big.Int)}
	for _, i := range after {
		s.before[i] = true
		for j := range o.steps[i].before {
			s.before[j] = true
		}
	}
	o.last[stream], o.steps, *o.call = len(o.steps), append(o.steps, s), uint64(len(o.steps)+1)
	return &o.steps[len(o.steps)-1]
}

func (o *oracle) submit() {
	n, other := o.rng.IntN(len(o.streams)), o.rng.IntN(len(o.streams))
	switch s := o.streams[n]; o.rng.IntN(12) {
	case 0, 1, 2:
		o.accesses[o.rng.IntN(len(o.accesses))](o, n)
	case 3, 4:
		o.add(n)
		o.recorded[other] = o.last[n]
		o.ok(s.Record(o.events[other]))
	case 5, 6:
		if record, ok := o.recorded[other]; ok {
			o.add(n, record)
			o.ok(s.WaitEvent(o.events[other]))
		}
	case 7, 8:
		o.add(n)
		o.raised[n] = append(o.raised[n], o.last[n])
		o.ok(s.MemOps(cu.Write32(o.flags[n], uint32(len(o.raised[n])))))
	case 9, 10:
		if writes := o.raised[other]; len(writes) > 0 {
			i := o.rng.IntN(len(writes))
			o.add(n, writes[i])
			o.ok(s.MemOps(cu.Wait32(o.flags[other], cu.GEQ, uint32(i+1))))
		}
	default:
		if record, ok := o.recorded[other]; ok {
			o.ok(o.events[other].Synchronize(o.t.Context()))
			o.seen = append(o.seen, record)
		}
	}
}

// races returns the bytes on which step i races with the later step j.
func (o *oracle) races(i, j int) *big.Int {
	a, b, bytes := &o.steps[i], &o.steps[j], new(big.Int)
	if b.before[i] {
		return bytes
	}
	bytes.And(a.writes, bytes.Or(b.reads, b.writes))
	return bytes.Or(bytes, new(big.Int).And(a.reads, b.writes))
}

func (o *oracle) racy() bool {
	for j := range o.steps {
		for i := range j {
			if o.races(i, j).Sign() != 0 {
				return true
			}
		}
	}
	return false
}

func newOracle(t *testing.T, seed uint64, opts ...sim.Option) *oracle {
	o := &oracle{
		rig: newRig(t, opts...), rng: rand.New(rand.NewPCG(seed, 0)), call: new(uint64),
		last: map[int]int{}, recorded: map[int]int{}, raised: map[int][]int{},
	}
	var x simext.Extension
	require.True(t, o.drv.As(&x))
	x.NameCalls(func() (string, uint64, simext.Stack) { return "step", *o.call, nil })
	o.mem = o.words("", make([]uint32, oracleBytes/4)...)
	o.texels = o.array("", cu.ArrayDesc{Width: oracleWidth, Height: oracleHeight, Format: cu.FormatUint8, Channels: 1, Flags: cu.ArraySurface})
	o.onto = o.surface(o.texels)
	o.loadKernels()
	blocking, err := o.gpu.NewStream(cu.StreamConfig{Blocking: true})
	o.ok(err)
	o.streams = []cu.Stream{o.gpu.DefaultStream(), blocking, o.stream(""), o.stream("")}
	for range o.streams {
		e, err := o.gpu.NewEvent(0)
		o.ok(err)
		o.events, o.flags = append(o.events, e), append(o.flags, o.words("", 0))
	}
	return o
}

var (
	inBuffer = regexp.MustCompile(`(?s)accesses to bytes? (\d+)(?: to (\d+))? of.*?call (\d+).*?call (\d+)`)
	inArray  = regexp.MustCompile(`(?s)accesses to (\d+) bytes? from texel \((\d+), (\d+)\).*?call (\d+).*?call (\d+)`)
)

// parseRace returns the bytes and the two steps that a report names.
func parseRace(t *testing.T, f sim.Finding) (bytes *big.Int, i, j int) {
	t.Helper()
	match, bytes := inBuffer.FindStringSubmatch(f.Message), new(big.Int)
	if match == nil {
		match = inArray.FindStringSubmatch(f.Message)
	}
	require.NotNil(t, match, f.Message)
	var n []int
	for _, text := range match[1:] {
		v, _ := strconv.Atoi(text) // one byte has no last
		n = append(n, v)
	}
	if len(n) == 4 {
		mark(bytes, n[0], max(n[1]-n[0], 0)+1)
	} else {
		mark(bytes, oracleBytes+n[2]*oracleWidth+n[1], n[0])
	}
	return bytes, n[len(n)-2] - 1, n[len(n)-1] - 1
}

func TestRacesAgreeWithABruteForceOracle(t *testing.T) {
	for name, kind := range map[string]struct {
		programs int
		room     int
		accesses []func(*oracle, int)
	}{
		"copies":  {600, 96, []func(*oracle, int){(*oracle).fill, (*oracle).copy, (*oracle).download}},
		"kernels": {200, oracleBytes, []func(*oracle, int){(*oracle).move, (*oracle).move, (*oracle).fill, (*oracle).download}},
		"arrays":  {200, 512, []func(*oracle, int){(*oracle).toArray, (*oracle).fromArray, (*oracle).onSurface, (*oracle).download}},
	} {
		t.Run(name, func(t *testing.T) {
			racy, programs := 0, uint64(testlib.Rounds(kind.programs))
			for seed := range programs {
				for _, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(seed)} {
					synctest.Test(t, func(t *testing.T) {
						o := newOracle(t, seed, sim.WithSchedule(schedule), sim.WithChecks(sim.Race))
						o.room, o.accesses = kind.room, kind.accesses
						for range 10 + seed%60 {
							o.submit()
						}
						racy += min(o.check(t, fmt.Sprintf("program %d, schedule %v", seed, schedule)), 1)
					})
				}
			}
			require.InDelta(t, 0.5, float64(racy)/float64(3*programs), 0.3, "programs of both kinds are needed")
		})
	}
}

// check holds the simulator's reports to the oracle, and returns their count.
func (o *oracle) check(t *testing.T, which string) int {
	t.Helper()
	o.ok(o.gpu.Synchronize(t.Context()))
	found := o.found(sim.Race)
	require.Equal(t, o.racy(), len(found) > 0, "%s: %v", which, found)
	for _, f := range found {
		bytes, i, j := parseRace(t, f)
		require.Zero(t, bytes.AndNot(bytes, o.races(i, j)).Sign(), "%s: some bytes do not race in %v", which, f)
	}
	return len(found)
}

// The bytes of a program with races show the order in which its work ran.
func TestChecksChangeNoByteErrorOrSchedule(t *testing.T) {
	type outcome struct {
		Idle   []bool
		Bytes  []byte
		Errors []string
	}
	run := func(seed uint64, opts ...sim.Option) (out outcome, findings int) {
		synctest.Test(t, func(t *testing.T) {
			o := newOracle(t, seed, opts...)
			o.room, o.accesses = 512, []func(*oracle, int){(*oracle).fill, (*oracle).copy, (*oracle).move, (*oracle).toArray, (*oracle).fromArray, (*oracle).onSurface}
			for i := range 100 {
				if o.submit(); i%10 == 0 {
					idle, err := o.streams[i/10%len(o.streams)].Query()
					o.ok(err)
					out.Idle = append(out.Idle, idle)
				}
			}
			s := o.streams[2]
			o.ok(o.gpu.Synchronize(t.Context()))
			out.Bytes = append(o.read(s, o.mem, oracleBytes), o.read(s, o.unwrittenWords(1), 4)...)
			stray := o.withTwoPointers(fmt.Sprintf("st.global.u32 [a+%d], 1;", []int{1, oracleBytes}[seed%2]))
			for _, err := range []error{s.Launch(stray, threads(1), o.mem, o.mem), s.Synchronize(t.Context()), o.drv.Close()} {
				out.Errors = append(out.Errors, fmt.Sprint(err))
			}
			findings = len(o.found(sim.Race))
		})
		return out, findings
	}
	races, orders := 0, 0
	for seed := range uint64(20) {
		var first outcome
		for i, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(seed)} {
			on, found := run(seed, sim.WithSchedule(schedule))
			off, _ := run(seed, sim.WithSchedule(schedule), sim.WithChecks())
			require.Equal(t, on, off, "program %d, schedule %v", seed, schedule)
			if races += found; i == 0 {
				first = on
			} else if !slices.Equal(first.Bytes, on.Bytes) {
				orders++
			}
		}
	}
	require.Positive(t, races)
	require.Positive(t, orders, "the bytes must depend on the schedule")
}
