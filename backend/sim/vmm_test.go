package sim_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

const grain = 2 << 20

// poke stores a word at the address that it is given.
const poke = ptxHead + `.entry poke(.param .u64 p) {
	.reg .u64 a;
	ld.param.u64 a, [p];
	st.global.u32 [a], 1;
	ret;
}`

// writers holds the ways to write the word at an address.
var writers = map[string]func(r *rig) func(cu.Stream, cu.DevicePtr){
	"fill": func(r *rig) func(cu.Stream, cu.DevicePtr) {
		return func(s cu.Stream, ptr cu.DevicePtr) { r.ok(s.Fill(ptr, cu.Pattern32(1), 1)) }
	},
	"kernel": func(r *rig) func(cu.Stream, cu.DevicePtr) {
		f := r.function([]byte(poke), "poke")
		return func(s cu.Stream, ptr cu.DevicePtr) { r.ok(s.Launch(f, threads(1), ptr)) }
	},
	"Go": func(r *rig) func(cu.Stream, cu.DevicePtr) {
		return func(s cu.Stream, ptr cu.DevicePtr) {
			r.ok(sim.Do(s, func(m *sim.Memory) error { return sim.Write(m, ptr, []uint32{1}) }))
		}
	},
}

func withEachWriter(t *testing.T, body func(t *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr))) {
	t.Helper()
	for name, writer := range writers {
		t.Run(name, func(t *testing.T) {
			underEachSchedule(t, func(t *testing.T, r *rig) { body(t, r, writer(r)) })
		})
	}
}

// order makes later work of then follow what first holds.
func (r *rig) order(first, then cu.Stream) {
	e, err := first.Context().NewEvent(0)
	r.ok(err)
	r.ok(first.Record(e))
	r.ok(then.WaitEvent(e))
	r.close(e)
}

func (r *rig) grainOf(label string) cu.PhysicalMemory {
	mem, err := r.gpu.NewPhysical(grain, cu.PhysicalConfig{})
	r.ok(err)
	mem.SetLabel(label)
	return mem
}

// view maps the grains one after another, with room for one more.
func (r *rig) view(label string, all ...cu.PhysicalMemory) cu.Reservation {
	v, err := r.gpu.Reserve((len(all)+1)*grain, 0, 0)
	r.ok(err)
	v.SetLabel(label)
	for i, mem := range all {
		r.ok(v.Map(i*grain, grain, mem))
	}
	r.ok(v.SetAccess(0, len(all)*grain, cu.Grant{Location: cu.OnDevice(0), Protection: cu.ProtReadWrite}))
	return v
}

func TestARaceShowsThroughTwoAddresses(t *testing.T) {
	withEachWriter(t, func(_ *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr)) {
		mem, a, b := r.grainOf("page"), r.stream("a"), r.stream("b")
		one, two := r.view("one", mem).Ptr(), r.view("two", mem).Ptr()
		write(a, one)
		write(b, two.Add(4))
		r.order(a, b)
		write(b, two)
		r.findsNothing()
		write(a, one.Add(8))
		write(b, two.Add(8))
		r.onlyFinds(sim.Race, `bytes 8 to 11 of physical memory "page" at offset 0 of reservation`, `stream "a"`, `stream "b"`)
	})
}

func TestAWriteAtOneAddressEndsAWaitAtTheOther(t *testing.T) {
	withEachWriter(t, func(t *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr)) {
		mem, waiter, s := r.grainOf(""), r.stream(""), r.stream("")
		one, two := r.view("", mem).Ptr().Add(64), r.view("", r.grainOf(""), mem).Ptr().Add(grain+64)
		r.ok(s.Upload(t.Context(), one, make([]byte, 4)))
		r.ok(waiter.MemOps(cu.Wait32(one, cu.EQ, 1)))
		time.Sleep(time.Second)
		write(s, two)
		require.NoError(t, waiter.Synchronize(t.Context()))
	})
}

func TestChecksFollowWorkAcrossMappings(t *testing.T) {
	seam := func(r *rig) cu.DevicePtr { return r.view("both", r.grainOf("low"), r.grainOf("high")).Ptr().Add(grain) }
	t.Run("race", func(t *testing.T) {
		underEachSchedule(t, func(_ *testing.T, r *rig) {
			at, a, b := seam(r), r.stream("a"), r.stream("b")
			r.ok(a.Fill2D(cu.Plane{Ptr: at.Add(-108), Pitch: 100}, cu.Pattern8(1), 16, 3))
			r.ok(b.Fill(at.Add(8), cu.Pattern8(2), 84))
			r.findsNothing()
			r.ok(a.Fill(at.Add(-grain), cu.Pattern8(1), 2*grain))
			r.ok(b.Fill(at.Add(100), cu.Pattern8(2), 16))
			r.onlyFinds(sim.Race, `bytes 100 to 115 of physical memory "high"`)
		})
	})
	t.Run("written", func(t *testing.T) {
		underEachSchedule(t, func(t *testing.T, r *rig) {
			from, to, s := seam(r), seam(r), r.stream("")
			r.ok(sim.Do(s, func(m *sim.Memory) error { return sim.Write(m, from.Add(-4), []uint32{7, 7}) }))
			r.ok(s.Copy(to.Add(-20), from.Add(-32), 64))
			assert.Equal(t, bytes.Repeat([]byte{7, 0, 0, 0}, 2), r.read(s, to.Add(8), 8))
			r.read(s, to.Add(-20), 64)
			r.findsNothing()
			r.read(s, to.Add(-20), 28)
			r.onlyFinds(sim.Uninitialized, `"low"`, "downloaded")
		})
	})
}

func TestUnmappingUnderWorkIsFound(t *testing.T) {
	withEachWriter(t, func(t *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr)) {
		mem, s := r.grainOf("page"), r.stream("")
		v := r.view("", mem)
		write(s, v.Ptr())
		r.ok(s.Synchronize(t.Context()))
		r.ok(v.Unmap(0, grain))
		v = r.view("", mem)
		assert.Equal(t, []byte{1, 0, 0, 0}, r.read(s, v.Ptr(), 4))
		r.findsNothing()

		write(s, v.Ptr())
		r.ok(v.Unmap(0, grain))
		_ = s.Synchronize(t.Context()) // work that is late faults
		found := r.allFound()
		require.Len(t, found, 1)
		assert.Contains(t, []sim.Kind{sim.Race, sim.UseAfterFree}, found[0].Kind)
		assert.True(t, found[0].Names("page"), found[0].Message)
	})
}

func TestUnmappingOneOfTwoAddressesUnderWorkIsFound(t *testing.T) {
	withEachWriter(t, func(t *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr)) {
		mem, s := r.grainOf("page"), r.stream("")
		one, _ := r.view("one", mem), r.view("two", mem)
		write(s, one.Ptr())
		r.ok(one.Unmap(0, grain))
		_ = s.Synchronize(t.Context()) // work that is late faults
		found := r.allFound()
		require.Len(t, found, 1)
		assert.Contains(t, []sim.Kind{sim.Race, sim.UseAfterFree}, found[0].Kind)
	})
}

func TestUnmappingOneAddressLeavesTheOtherAlone(t *testing.T) {
	withEachWriter(t, func(_ *testing.T, r *rig, write func(cu.Stream, cu.DevicePtr)) {
		mem := r.grainOf("")
		kept, other := r.view("", mem), r.view("", mem)
		write(r.stream(""), kept.Ptr())
		r.ok(other.Unmap(0, grain))
		r.findsNothing()
	})
}

func TestAFaultInAReservationSaysWhatIsMissing(t *testing.T) {
	for want, spoil := range map[string]func(r *rig, v cu.Reservation) cu.DevicePtr{
		`offset 2097152 of reservation "heap", where nothing is mapped`: func(_ *rig, v cu.Reservation) cu.DevicePtr { return v.Ptr().Add(grain) },
		"cuMemSetAccess": func(r *rig, v cu.Reservation) cu.DevicePtr {
			r.ok(v.Map(grain, grain, r.grainOf("")))
			return v.Ptr().Add(grain)
		},
		"is read-only": func(r *rig, v cu.Reservation) cu.DevicePtr {
			r.ok(v.SetAccess(0, grain, cu.Grant{Location: cu.OnDevice(0), Protection: cu.ProtRead}))
			return v.Ptr()
		},
	} {
		r := newRig(t)
		s, ptr := r.stream(""), spoil(r, r.view("heap", r.grainOf("")))
		requireMentions(t, s.Fill(ptr, cu.Pattern8(0), 4), want)
		requireMentions(t, s.Copy(ptr, r.words("", 0), 4), want)
		requireMentions(t, s.MemOps(cu.Write32(ptr, 0)), want)
		writers["kernel"](r)(s, ptr)
		require.ErrorIs(t, s.Synchronize(t.Context()), cu.ErrIllegalAddress)
		r.onlyFinds(sim.OutOfBounds, want)
	}
}

func TestAnExportedFileKeepsMemoryUntilItIsClosed(t *testing.T) {
	r := newRig(t)
	before := r.freeMemory()
	mem, err := r.gpu.NewPhysical(grain, cu.PhysicalConfig{Shareable: true})
	r.ok(err)
	file, err := mem.Export()
	if cu.Code(err) == cu.ErrNotSupported {
		t.Skip(err)
	}
	r.ok(err)
	r.close(mem)
	assert.Equal(t, before-grain, r.freeMemory())
	r.close(file)
	assert.Equal(t, before, r.freeMemory())
}

func TestMemoryThatIsOnlyMappedStillLeaks(t *testing.T) {
	r := newRig(t)
	mem := r.grainOf("")
	r.view("heap", mem)
	r.close(mem, r.gpu)
	leaks := r.found(sim.Leak)
	require.Len(t, leaks, 1)
	assert.False(t, leaks[0].Warning)
	assert.Contains(t, leaks[0].Message, `reservation "heap" is still open`)
}

func TestAGrantToANUMANodeIsForMemoryOnOneAndIgnoresItsNumber(t *testing.T) {
	const size = 2 << 20
	r, node := newRig(t), cu.Location{Type: cu.LocationHostNUMA}
	setAccess := func(home cu.Location, grants ...cu.Grant) error {
		mem, err := r.gpu.NewPhysical(size, cu.PhysicalConfig{Location: home})
		r.ok(err)
		addresses, err := r.gpu.Reserve(size, 0, 0)
		r.ok(err)
		r.ok(addresses.Map(0, size, mem))
		return addresses.SetAccess(0, size, grants...)
	}
	for _, home := range []cu.Location{cu.OnHost(), cu.OnDevice(0)} {
		require.ErrorIs(t, setAccess(home, cu.Grant{Location: node}), cu.ErrInvalidValue, home)
	}
	grants := []cu.Grant{{Location: cu.Location{Type: cu.LocationHostNUMA, ID: 7}}}
	require.NoError(t, setAccess(node, grants...))
	require.Equal(t, 7, grants[0].Location.ID)
}
