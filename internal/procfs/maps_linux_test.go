package procfs

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func TestOnlyASharedMappingIsShared(t *testing.T) {
	for flag, want := range map[int]bool{syscall.MAP_SHARED: true, syscall.MAP_PRIVATE: false} {
		page, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE, flag|syscall.MAP_ANON)
		require.NoError(t, err)
		assert.Equal(t, want, AnyShared([]cu.Range{{Ptr: cu.DevicePtr(abi.Addr(&page[4092])), Bytes: 4}}))
		require.NoError(t, syscall.Munmap(page))
	}
}
