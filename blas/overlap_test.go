package blas

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

type address cu.DevicePtr

func (a address) Ptr() cu.DevicePtr { return cu.DevicePtr(a) }
func (address) Len() int            { return 1 << 20 }

func TestOverlapsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(count int) layout {
		l := dense[float32](address(4096+4*random.IntN(24)), random.IntN(4), random.IntN(5))
		l.lead, l.count, l.stride = l.lead+random.IntN(8), count, random.IntN(16)
		return l
	}
	meet := func(a layout, i int, b layout, j int) bool {
		element := func(l layout, member, n int) int {
			return int(l.Ptr())/4 + member*l.stride + n/l.rows*l.lead + n%l.rows
		}
		for m := range a.rows * a.columns {
			for n := range b.rows * b.columns {
				if element(a, i, m) == element(b, j, n) {
					return true
				}
			}
		}
		return false
	}
	for range 5000 {
		in, out := some(3), some(3)
		require.Equal(t, meet(in, 0, out, 0) || meet(in, 1, out, 1) || meet(in, 2, out, 2), in.overlaps(out), "%+v %+v", in, out)
		require.Equal(t, meet(out, 0, out, 1) || meet(out, 0, out, 2), out.overlapsItself(), "%+v", out)
	}
}
