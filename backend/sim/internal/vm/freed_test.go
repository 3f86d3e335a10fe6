package vm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

func TestOnlyTheLatestFreesAreKnown(t *testing.T) {
	for _, askedEarly := range []bool{false, true} {
		s := New(0)
		free := func(addr cu.DevicePtr, size int) {
			a := &Allocation{Region: effect.Region{Name: effect.Textf("buffer"), Addr: addr, Size: size, Host: true}}
			if askedEarly {
				s.Insert(a)
			}
			s.Remove(a)
		}
		sizeAt := func(addr cu.DevicePtr) int {
			if r, _ := s.FindFreed(addr); r != nil {
				return r.Size
			}
			return 0
		}
		free(16, 1)
		free(32, 2)
		free(32, 3)
		for i := range maxFreed - 1 {
			free(cu.DevicePtr(64+16*i), 4)
		}
		assert.Zero(t, sizeAt(16))
		assert.Equal(t, 3, sizeAt(32), "the address was used again")
		assert.Equal(t, 4, sizeAt(64))
	}
}
