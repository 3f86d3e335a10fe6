//go:build linux && cgo

package integration

import (
	"bytes"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend"
	"github.com/cutwin/cutwin/backend/fault"
	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib/bare"
)

// otherLibrary uses the driver behind our back, on the test's locked thread.
type otherLibrary struct {
	t       *testing.T
	library string
	context uintptr
}

func newOtherLibrary(t *testing.T) (*otherLibrary, cu.Driver) {
	t.Helper()
	o := &otherLibrary{t: t, library: libcuda(t)}
	drv := openLibrary(t, o.library)
	runtime.LockOSThread()
	o.context = o.make("cuCtxCreate_v2", 0, 1)
	t.Cleanup(func() {
		assert.NoError(t, drv.Close())
		assert.Equal(t, cu.Success, o.call("cuCtxDestroy_v2", o.context))
		runtime.UnlockOSThread()
	})
	return o, drv
}

func (o *otherLibrary) make(symbol string, a, b uintptr) uintptr {
	o.t.Helper()
	made, code := bare.Find(o.library, symbol).Make(a, b)
	require.Equal(o.t, cu.Success, code, symbol)
	return made
}

func (o *otherLibrary) call(symbol string, args ...uintptr) cu.Result {
	args = append(args, 0, 0, 0)
	return bare.Find(o.library, symbol).Call4(args[0], args[1], args[2], args[3])
}

func (o *otherLibrary) current() uintptr { return o.make("cuCtxGetCurrent", 0, 0) }

func load32(t *testing.T, s cu.Stream, ptr cu.DevicePtr) [4]byte {
	t.Helper()
	var got [4]byte
	require.NoError(t, s.Download(t.Context(), got[:], ptr))
	return got
}

func TestTwoDevicesBesideAnotherLibrary(t *testing.T) {
	other, drv := newOtherLibrary(t)
	var gpus [2]cu.Context
	for i := range gpus {
		gpus[i], _ = newContext(t, drv, i)
	}
	for i := range 6 {
		gpu := gpus[i%2]
		assert.Equal(t, i%2, must(gpu.PointerInfo(must(gpu.Alloc(64))(t)))(t).Device)
		require.ErrorIs(t, gpu.Free(12345), cu.ErrInvalidValue)
		assert.Equal(t, other.context, other.current())
	}
	require.NoError(t, drv.Close())
	assert.Equal(t, other.context, other.current())
}

func TestDoLendsAStream(t *testing.T) {
	other, drv := newOtherLibrary(t)
	gpu, s := newContext(t, drv, 0)
	word, failure := must(gpu.Alloc(4))(t), errors.New("the library failed")
	var lent nvidia.Raw
	err := nvidia.Do(s, func(raw nvidia.Raw) error {
		lent = raw
		assert.Equal(t, raw.Context, other.current())
		require.NoError(t, s.Close())
		assert.Equal(t, cu.Success, other.call("cuStreamWriteValue32_v2", raw.Stream, uintptr(word), 7), "the stream is held open")
		return failure
	})
	require.ErrorIs(t, err, failure)
	assert.Equal(t, other.context, other.current())
	assert.Equal(t, cu.ErrInvalidHandle, other.call("cuStreamQuery", lent.Stream), "the last one out destroys it")
	require.NoError(t, gpu.Synchronize(t.Context()))
	assert.Equal(t, [4]byte{7}, load32(t, gpu.DefaultStream(), word))

	assert.Panics(t, func() { _ = nvidia.Do(gpu.DefaultStream(), func(nvidia.Raw) error { panic("on purpose") }) })
	assert.Equal(t, other.context, other.current())
}

func TestOneDoServesBothBackends(t *testing.T) {
	other, card := newOtherLibrary(t)
	simulator := must(sim.New())(t)
	defer simulator.Close()
	for want, drv := range []cu.Driver{card, simulator, must(fault.Wrap(card))(t), must(fault.Wrap(simulator))(t)} {
		gpu, s := newContext(t, drv, 0)
		word := must(gpu.Alloc(4))(t)
		call := func(raw nvidia.Raw) error {
			assert.Equal(t, cu.Success, other.call("cuStreamWriteValue32_v2", raw.Stream, uintptr(word), 10))
			return nil
		}
		standIn := func(mem *sim.Memory) error { return sim.Write(mem, word, []uint32{11}) }
		require.NoError(t, backend.Do(s, call, standIn))
		assert.Equal(t, [4]byte{byte(10 + want%2)}, load32(t, s, word))
		require.ErrorIs(t, backend.Do(s, nil, standIn), cu.ErrInvalidValue)
		require.ErrorIs(t, backend.Do(s, call, nil), cu.ErrInvalidValue)
		require.ErrorIs(t, backend.Do(nil, call, standIn), cu.ErrInvalidHandle)
		require.NoError(t, gpu.Free(word))
		require.NoError(t, s.Close())
	}
}

func TestBorrowedHandlesAreNeverDestroyed(t *testing.T) {
	other, drv := newOtherLibrary(t)
	rawStream, word := other.make("cuStreamCreate", 1, 0), cu.DevicePtr(other.make("cuMemAlloc_v2", 4, 0))
	for i, raw := range []uintptr{0, other.context} {
		gpu := must(nvidia.BorrowContext(drv, raw))(t)
		assert.Equal(t, 1, gpu.Device().Ordinal())
		s := must(nvidia.BorrowStream(gpu, rawStream))(t)
		require.NoError(t, s.MemOps(cu.Write32(word, uint32(i+1))))
		assert.Equal(t, [4]byte{byte(i + 1)}, load32(t, s, word))
		require.NoError(t, s.Close())
		require.NoError(t, gpu.Close())
		assert.Equal(t, cu.Success, other.call("cuStreamSynchronize", rawStream))
	}
}

func TestInteropRefusals(t *testing.T) {
	other, drv := newOtherLibrary(t)
	gpu, s := newContext(t, drv, 0)
	simulator := must(sim.New())(t)
	defer simulator.Close()
	simGPU, simStream := newContext(t, simulator, 0)
	nothing := func(nvidia.Raw) error { return nil }
	errOf := func(_ cu.Handle, err error) error { return err }

	require.ErrorIs(t, nvidia.Do(s, nil), cu.ErrInvalidValue)
	require.ErrorIs(t, nvidia.Do(nil, nothing), cu.ErrInvalidHandle)
	require.ErrorIs(t, nvidia.Do(simStream, nothing), cu.ErrInvalidHandle)
	require.ErrorIs(t, errOf(nvidia.BorrowContext(simulator, 0)), cu.ErrInvalidHandle)
	require.ErrorIs(t, errOf(nvidia.BorrowStream(simGPU, 0)), cu.ErrInvalidHandle)
	require.ErrorIs(t, errOf(nvidia.BorrowStream(gpu, 2)), cu.ErrInvalidValue)
	require.ErrorIs(t, errOf(nvidia.BorrowStream(gpu, other.make("cuStreamCreate", 1, 0))), cu.ErrInvalidContext)
	require.Equal(t, cu.Success, other.call("cuCtxSetCurrent", 0))
	require.ErrorIs(t, errOf(nvidia.BorrowContext(drv, 0)), cu.ErrInvalidContext)
	require.NoError(t, s.Close())
	require.ErrorIs(t, nvidia.Do(s, nothing), cu.ErrInvalidHandle)
}

func TestGoroutinesShareAContext(t *testing.T) {
	gpu, _ := newContext(t, openLibrary(t, libcuda(t)), 0)
	var all sync.WaitGroup
	for i := range 200 {
		all.Go(func() {
			var s cu.Stream
			var ptr cu.DevicePtr
			got := make([]byte, 1)
			for _, step := range []func() error{
				func() (err error) { s, err = gpu.NewStream(cu.StreamConfig{}); return err },
				func() (err error) { ptr, err = gpu.Alloc(1); return err },
				func() error { return s.Fill(ptr, cu.Pattern8(uint8(i)), 1) },
				func() error { return s.Download(t.Context(), got, ptr) },
				func() error { return errors.Join(gpu.Free(ptr), s.Close()) },
			} {
				if err := step(); err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
			}
			assert.EqualValues(t, i, got[0])
		})
	}
	all.Wait()
}

func TestUploadedSliceMayBeCollected(t *testing.T) {
	gpu, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	// The backend stages the first size, and hands the driver Go's memory for the second.
	for _, size := range []int{1 << 10, 5 << 20} {
		ptr, src := must(gpu.Alloc(size))(t), bytes.Repeat([]byte{7}, size)
		require.NoError(t, s.Upload(t.Context(), ptr, src))
		clear(src)
		runtime.GC()
		got := make([]byte, size)
		require.NoError(t, s.Download(t.Context(), got, ptr))
		assert.Equal(t, size, bytes.Count(got, []byte{7}))
	}
}

func TestErrorsCarryTheDriversLog(t *testing.T) {
	gpu, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	s.SetLabel("feeder")
	err := s.MemOps(cu.Write32(must(gpu.Alloc(8))(t).Add(2), 1))
	require.ErrorIs(t, err, cu.ErrInvalidValue)
	assert.Regexp(t, `(?s)Write32\(0x.*"feeder".*the driver's log: .*align`, err.Error())
}
