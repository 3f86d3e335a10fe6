package conformance

import (
	"bytes"
	"math"
	"strconv"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

func memoryCases() []Case {
	return []Case{
		rule("memory/alloc/apart", "allocations are aligned to 256 bytes and do not overlap", documented, func(t *scene) {
			held := map[cu.DevicePtr][]byte{}
			for i, size := range []int{1, 3, 255, 256, 257, 4097, 1<<20 + 1} {
				data := noise(size, uint8(i))
				held[t.holding(data)] = data
			}
			assert.Len(t, held, 7)
			for ptr, data := range held {
				assert.Zero(t, ptr%256)
				t.holds(ptr, data)
			}
		}),
		rule("memory/alloc/size", "a size of 0 or less is an invalid value", documented, func(t *scene) {
			for _, size := range []int{0, -1, math.MinInt} {
				t.invalid(errOf(t.gpu.Alloc(size)), "size %d", size)
			}
		}),
		rule("memory/alloc/too-much", "more than the card has is out of memory, which is not sticky", documented, func(t *scene) {
			for _, size := range []int{must(t.dev.TotalMem()) + 1, 1 << 46} {
				err := errOf(t.gpu.Alloc(size))
				t.refused(cu.ErrOutOfMemory, err, "size %d", size)
				require.ErrorContains(t, err, strconv.Itoa(size))
				assert.False(t, cu.IsSticky(err))
			}
			t.alloc(1)
		}),
		rule("memory/info", "an allocation takes free memory, and freeing gives it back", documented, func(t *scene) {
			const size = 256 << 20
			free := func() int {
				n, _, err := t.gpu.MemInfo()
				ok(err)
				return n
			}
			// Half the size leaves room for what other processes do with the card.
			before := free()
			ptr := t.alloc(size)
			during := free()
			ok(t.gpu.Free(ptr))
			assert.Greater(t, before-during, size/2)
			assert.Greater(t, free()-during, size/2)
		}),
		rule("memory/free/zero", "freeing 0 does nothing", reported("an RTX 3060"), func(t *scene) { ok(t.gpu.Free(0)) }),
		rule("memory/free/twice", "freeing twice is an invalid value", documented, func(t *scene) { t.invalid(t.gpu.Free(t.freed())) }),
		rule("memory/free/not-a-start", "freeing any other address is an invalid value, and frees nothing", documented, func(t *scene) {
			want := noise(1024, 1)
			ptr := t.holding(want)
			for _, bad := range []cu.DevicePtr{ptr.Add(256), wild} {
				t.invalid(t.gpu.Free(bad), "%v", bad)
			}
			t.holds(ptr, want)
		}),
		rule("memory/free/waits", "Free waits for the work of every stream", reported("several cards"), func(t *scene) {
			ptr := t.alloc(4 << 20)
			t.waitsFor(t.hold(t.s), func() error { return t.gpu.Free(ptr) })
		}),
		rule("memory/pitch/rows", "pitched rows are aligned, wide enough and all there", documented, func(t *scene) {
			plane := must(t.gpu.AllocPitch(1000, 7, 4))
			assert.GreaterOrEqual(t, plane.Pitch, 1000)
			assert.Zero(t, plane.Pitch%t.attr(cu.AttrTexturePitchAlignment))
			last, want := plane.At(0, 6).Ptr, noise(1000, 1)
			ok(t.s.Upload(t.ctx, last, want))
			t.holds(last, want)
			ok(t.gpu.Free(plane.Ptr))
		}),
		rule("memory/pitch/refused", "the element size is 4, 8 or 16, and the sides are not negative", documented, func(t *scene) {
			for _, args := range [][3]int{{64, 4, 3}, {64, 4, 32}, {64, 4, 1<<32 + 4}, {-64, 4, 4}, {64, -4, 4}} {
				t.invalid(errOf(t.gpu.AllocPitch(args[0], args[1], args[2])), "%v", args)
			}
			t.refused(cu.ErrOutOfMemory, errOf(t.gpu.AllocPitch(1<<20, 1<<24, 4)))
		}),
		rule("memory/pinned/shared", "the CPU and the device see the same pinned bytes, whatever the flags", documented, func(t *scene) {
			for _, flags := range []cu.HostFlags{0, cu.HostPortable | cu.HostDeviceMap, cu.HostWriteCombined | cu.HostDeviceMap} {
				buf, ptr := keep(t, must(t.gpu.AllocHost(300, flags))), t.alloc(300)
				require.Len(t, buf.Bytes(), 300)
				want := noise(300, 1)
				copy(buf.Bytes(), want)
				ok(t.s.Copy(ptr, buf.Ptr(), 300))
				ok(t.s.Fill(buf.Ptr(), cu.Pattern8(7), 300))
				t.holds(ptr, want)
				assert.Equal(t, bytes.Repeat([]byte{7}, 300), buf.Bytes(), "%v", flags)
			}
		}),
		rule("memory/pinned/refused", "an unknown flag or a size below 1 is an invalid value", contract, func(t *scene) {
			t.invalid(errOf(t.gpu.AllocHost(64, 0x100)))
			t.invalid(errOf(t.gpu.AllocHost(0, 0)))
			t.invalid(errOf(t.gpu.AllocHost(-1, 0)))
			t.invalid(t.words.Access(nil))
		}),
		rule("memory/pinned/close-waits", "closing pinned memory waits for the work of every stream", contract, func(t *scene) {
			buf := t.pinned(make([]byte, 64))
			t.waitsFor(t.hold(t.s), buf.Close)
		}),
		rule("memory/pointer/info", "any address in an allocation tells its kind, range and device", documented, func(t *scene) {
			ids := map[uint64]bool{}
			for typ, base := range map[cu.MemoryType]cu.DevicePtr{cu.MemoryDevice: t.alloc(4096), cu.MemoryHost: t.pinned(make([]byte, 4096)).Ptr()} {
				for _, offset := range []int{0, 4095} {
					got := must(t.gpu.PointerInfo(base.Add(offset)))
					ids[got.BufferID] = true
					want := cu.PointerInfo{Type: typ, Base: base, Bytes: 4096, Device: t.dev.Ordinal(), BufferID: got.BufferID}
					assert.Empty(t, cmp.Diff(want, got))
				}
			}
			assert.Len(t, ids, 2, "each allocation has one buffer id")
		}),
		rule("memory/pointer/unknown", "an address outside every allocation is an invalid value", documented, func(t *scene) {
			for _, bad := range []cu.DevicePtr{0, wild, t.freed()} {
				t.invalid(errOf(t.gpu.PointerInfo(bad)), "%v", bad)
				t.invalid(t.gpu.SetSyncMemOps(bad, true), "%v", bad)
				t.invalid(t.gpu.LabelMemory(bad, "x"), "%v", bad)
			}
		}),
		rule("memory/pointer/sync-mem-ops", "SyncMemOps reads back as set", documented, func(t *scene) {
			ptr := t.alloc(4096)
			for _, on := range []bool{true, false} {
				ok(t.gpu.SetSyncMemOps(ptr, on))
				assert.Equal(t, on, must(t.gpu.PointerInfo(ptr)).SyncMemOps)
			}
		}),
		rule("memory/pointer/label-range", "the label of a range leaves that of its allocation alone, and the range must lie in it", contract, func(t *scene) {
			ptr := t.alloc(4096)
			ok(t.gpu.LabelMemory(ptr, "arena"))
			ok(t.gpu.LabelRange(ptr.Add(96), 4000, "keys"))
			assert.Equal(t, "arena", must(t.gpu.PointerInfo(ptr.Add(96))).Label)
			t.invalid(t.gpu.LabelRange(ptr.Add(96), 4001, "keys"), "past the end")
			t.invalid(t.gpu.LabelRange(ptr, 0, "keys"), "empty")
			t.invalid(t.gpu.LabelRange(wild, 4, "keys"), "wild")
		}),
		rule("memory/pointer/label", "a label belongs to its allocation, and ends with it", contract, func(t *scene) {
			ptr, buf := t.alloc(4096), t.pinned(make([]byte, 64))
			ok(t.gpu.LabelMemory(ptr.Add(100), "weights"))
			buf.SetLabel("inbox")
			assert.Equal(t, "weights", must(t.gpu.PointerInfo(ptr)).Label)
			assert.Equal(t, "inbox", must(t.gpu.PointerInfo(buf.Ptr())).Label)
			ok(t.gpu.Free(ptr))
			assert.Empty(t, must(t.gpu.PointerInfo(t.alloc(4096))).Label)
		}),
	}
}
