//go:build linux && cgo

package nvidia_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib/linked"
)

// The suite cannot hold this: on a card it would pin all of the machine's memory.
func TestTransfersNeedNoPinnedMemory(t *testing.T) {
	gpu := openLimited(t, linked.Libcuda(t))
	// This takes all that the simulator may pin, which follows the machine, and costs little untouched.
	for size := 1 << 45; size > 0; size /= 2 {
		var err error
		if size >= 2<<20 {
			_, err = gpu.NewPhysical(size, cu.PhysicalConfig{Location: cu.OnHost()})
		} else {
			_, err = gpu.AllocHost(size, 0)
		}
		require.Contains(t, []cu.Result{cu.Success, cu.ErrOutOfMemory}, cu.Code(err))
	}
	_, err := gpu.AllocHost(1, 0)
	require.ErrorIs(t, err, cu.ErrOutOfMemory)

	s, err := gpu.NewStream(cu.StreamConfig{})
	require.NoError(t, err)
	want, got := []byte("staged"), make([]byte, 6)
	ptr, err := gpu.Alloc(len(want))
	require.NoError(t, err)
	require.NoError(t, s.Upload(t.Context(), ptr, want))
	require.NoError(t, s.Download(t.Context(), got, ptr))
	require.Equal(t, want, got)
}
