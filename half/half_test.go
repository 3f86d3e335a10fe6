package half_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

// roundsAsIEEE tries each number, and each side of the midpoint between it and the next.
func roundsAsIEEE[H half.Number](t *testing.T, fromBits func(uint16) H, round func(float64) H, infinity uint16) {
	t.Helper()
	value := func(bits uint16) float64 { return float64(fromBits(bits).Float32()) }
	for bits := range infinity {
		step := value(bits+1) - value(bits)
		if bits+1 == infinity {
			step = value(bits) - value(bits-1)
		}
		middle := value(bits) + step/2
		got := [...]H{round(value(bits)), round(math.Nextafter(middle, 0)), round(middle), round(math.Nextafter(middle, 1e300)), round(-middle)}
		even := bits + bits&1
		if want := [...]H{fromBits(bits), fromBits(bits), fromBits(even), fromBits(bits + 1), fromBits(even | 0x8000)}; got != want {
			require.Equal(t, want, got, "around %#x", bits)
		}
		if text, err := strconv.ParseFloat(fmt.Sprint(fromBits(bits)), 64); err != nil || round(text) != fromBits(bits) {
			require.Failf(t, "it does not read back", "%#x prints as %v", bits, fromBits(bits))
		}
	}
	assert.Equal(t, fromBits(infinity), round(1e300))
	assert.Equal(t, fromBits(infinity), round(math.Inf(1)))
	assert.Equal(t, fromBits(0), round(1e-300))
	assert.True(t, math.IsNaN(float64(round(math.NaN()).Float32())))
}

func TestRounding(t *testing.T) {
	roundsAsIEEE(t, half.Float16FromBits, half.F16, 0x7c00)
	roundsAsIEEE(t, half.BFloat16FromBits, half.BF16, 0x7f80)
	assert.Equal(t, [2]uint16{0x3c00, 0x3f80}, [2]uint16{half.F16(1.0).Bits(), half.BF16(float32(1)).Bits()})
}

func TestPrinting(t *testing.T) {
	tenth := half.F16(0.1)
	assert.Equal(t, "0.1 0.1 0.099976 0.09998 [  0.1] 0.1", fmt.Sprintf("%v %s %f %.4g [%5v] %#v", tenth, tenth, tenth, tenth, tenth, tenth))
	assert.Equal(t, "[65504 -0 +Inf NaN 6e-08]", fmt.Sprint(half.F16s([]float64{65504, math.Copysign(0, -1), 1e5, math.NaN(), 6e-8})))
	assert.Equal(t, "3.14 3.14", half.BF16(math.Pi).String()+" "+half.F16(math.Pi).String())
}

func TestComparing(t *testing.T) {
	zeros, nan := []float64{0, math.Copysign(0, -1)}, math.NaN()
	assert.True(t, cmp.Equal(half.F16s(zeros), half.F16s([]float32{0, 0})))
	assert.True(t, cmp.Equal(half.BF16s(zeros), half.BF16s([]float32{0, 0})))
	assert.False(t, half.F16(nan).Equal(half.F16(nan)) || half.BF16(nan).Equal(half.BF16(nan)))
	assert.Contains(t, cmp.Diff(half.F16(1.5), half.F16(2.5)), "2.5")
	mixed, sorted := []float32{1, -2, 0.5, -0.25}, []float32{-2, -0.25, 0.5, 1}
	assert.Equal(t, sorted, half.Float32s(slices.SortedFunc(slices.Values(half.F16s(mixed)), half.Float16.Compare)))
	assert.Equal(t, sorted, half.Float32s(slices.SortedFunc(slices.Values(half.BF16s(mixed)), half.BFloat16.Compare)))
}

func TestJSON(t *testing.T) {
	type pair struct {
		F half.Float16
		B half.BFloat16
	}
	want, got := pair{half.F16(0.1), half.BF16(-1e30)}, pair{}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `{"F":0.1,"B":-1e30}`, string(text))
	require.NoError(t, json.Unmarshal(text, &got))
	require.NoError(t, json.Unmarshal([]byte(`{"F":null}`), &got))
	require.ErrorContains(t, json.Unmarshal([]byte(`{"F":70000}`), &got), "70000 is too large for a half.Float16")
	require.Error(t, json.Unmarshal([]byte(`{"B":"1"}`), &got))
	assert.Equal(t, want, got)
	_, err = json.Marshal(half.F16(math.NaN()))
	require.Error(t, err)
}

func TestAsArguments(t *testing.T) {
	args, err := cu.NewArgs(half.F16(1.0), [2]half.BFloat16{half.BF16(1.0), half.BF16(-2.0)})
	require.NoError(t, err)
	assert.Equal(t, []byte{0x00, 0x3c, 0x80, 0x3f, 0x00, 0xc0}, args.Bytes())
}
