package softfloat

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

// fma is the reference for sums and products too.
func (m model) fma(x, y, z float64, r Rounding) float64 {
	switch {
	case !finite(x, y):
		return float64(x*y) + z
	case !finite(z):
		return z
	}
	product := exact().Mul(big.NewFloat(x), big.NewFloat(y))
	sum := exact().Add(product, big.NewFloat(z))
	if sum.Sign() == 0 && product.Signbit() != math.Signbit(z) && r == Down {
		return math.Copysign(0, -1)
	}
	return m.round(sum, r)
}

func (m model) mul(x, y float64, r Rounding) float64 {
	if !finite(x, y) {
		return x * y
	}
	return m.round(exact().Mul(big.NewFloat(x), big.NewFloat(y)), r)
}

// enough is a precision at which no inexact quotient or root of doubles looks like a tie or an exact result.
const enough = 256

func (m model) div(x, y float64, r Rounding) float64 {
	if !finite(x, y) || y == 0 {
		return x / y
	}
	return m.round(new(big.Float).SetPrec(enough).Quo(big.NewFloat(x), big.NewFloat(y)), r)
}

func (m model) sqrt(x float64, r Rounding) float64 {
	if !finite(x) || x <= 0 {
		return math.Sqrt(x)
	}
	root := new(big.Float).SetPrec(2 * enough).Sqrt(big.NewFloat(x))
	return m.round(root.SetPrec(enough), r)
}

func TestArithmeticIsCorrectlyRounded(t *testing.T) {
	for _, m := range computed {
		t.Run(m.name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(m.Format)))
			for i := range testlib.Rounds(20_000) {
				r := modes[i%4]
				a := m.draw(rng, 0)
				b := m.draw(rng, a)
				c := m.draw(rng, m.Mul(a, b, r))
				x, y, z := m.value(a), m.value(b), m.value(c)
				m.expect(t, m.fma(x, 1, y, r), m.Add(a, b, r), "add", r, a, b)
				m.expect(t, m.fma(x, 1, -y, r), m.Sub(a, b, r), "sub", r, a, b)
				m.expect(t, m.mul(x, y, r), m.Mul(a, b, r), "mul", r, a, b)
				m.expect(t, m.fma(x, y, z, r), m.FMA(a, b, c, r), "fma", r, a, b, c)
				m.expect(t, m.div(x, y, r), m.Div(a, b, r), "div", r, a, b)
				if i%5 == 0 {
					m.expect(t, m.div(1, x, r), m.Rcp(a, r), "rcp", r, a)
					m.expect(t, m.sqrt(x, r), m.Sqrt(a, r), "sqrt", r, a)
					square := m.Mul(b, b, r)
					m.expect(t, m.sqrt(m.value(square), r), m.Sqrt(square, r), "sqrt", r, square)
				}
			}
		})
	}
}

// A double has more than twice the digits of these formats, so the host's quotient and root round as the true ones do.
func TestEverySixteenBitRootAndReciprocal(t *testing.T) {
	for _, m := range []model{half, bfloat} {
		for a := range uint64(1 << 16) {
			x := m.value(a)
			for _, r := range modes[:4] {
				m.expect(t, m.value(m.FromFloat64(math.Sqrt(x), r)), m.Sqrt(a, r), "sqrt", r, a)
				m.expect(t, m.value(m.FromFloat64(1/x, r)), m.Rcp(a, r), "rcp", r, a)
			}
		}
	}
}

func TestNativePathsGiveTheSameBits(t *testing.T) {
	const r = NearestEven
	rng := rand.New(rand.NewPCG(2, 2))
	for range testlib.Rounds(200_000) {
		for _, m := range []model{single, double} {
			a := m.draw(rng, 0)
			b := m.draw(rng, a)
			c := m.draw(rng, m.Mul(a, b, r))
			got := [...]uint64{Add64(a, b), Sub64(a, b), Mul64(a, b), Div64(a, b), Sqrt64(a), FMA64(a, b, c)}
			if m == single {
				got = [...]uint64{Add32(a, b), Sub32(a, b), Mul32(a, b), Div32(a, b), Sqrt32(a), FMA32(a, b, c)}
			}
			want := [...]uint64{m.Add(a, b, r), m.Sub(a, b, r), m.Mul(a, b, r), m.Div(a, b, r), m.Sqrt(a, r), m.FMA(a, b, c, r)}
			if got != want {
				require.Equal(t, want, got, "%s %#x %#x %#x", m.name, a, b, c)
			}
		}
	}
}

func TestSixteenBitShortcutsGiveTheSameBits(t *testing.T) {
	const r = NearestEven
	rng := rand.New(rand.NewPCG(5, 5))
	for i := range uint64(4 << 16) {
		for _, m := range []model{half, bfloat} {
			a := i & 0xffff
			b, wide := m.draw(rng, a), single.draw(rng, m.Widen(a))
			c := m.draw(rng, m.Mul(a, b, r))
			x, y := m.Widen(a), m.Widen(b)
			got := [...]uint64{x, m.Narrow(wide), m.Narrow(Add32(x, y)), m.Narrow(Mul32(x, y)), m.NarrowFMA(a, b, c)}
			want := [...]uint64{F32.Convert(m.Format, a, r), m.Convert(F32, wide, r), m.Add(a, b, r), m.Mul(a, b, r), m.FMA(a, b, c, r)}
			if got != want {
				require.Equal(t, want, got, "%s %#x %#x %#x %#x", m.name, a, b, c, wide)
			}
		}
	}
}

func TestFMA32RoundsOnce(t *testing.T) {
	bits := func(x float32) uint64 { return uint64(math.Float32bits(x)) }
	for _, c := range [][4]float32{
		{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80, 1 + 0x1p-11 + 0x1p-23},
		{1 + 0x1p-23, 0x1p-24 - 0x1p-47, 1 + 0x1p-23, 1 + 0x1p-23},
		{0x1p-75 + 0x1p-98, 0x1p-75 - 0x1p-98, 0x1p-127 + 0x1p-149, 0x1p-127 + 0x1p-149},
	} {
		require.NotEqual(t, c[3], float32(float64(c[0])*float64(c[1])+float64(c[2])), "rounding twice must go wrong")
		assert.Equal(t, bits(c[3]), FMA32(bits(c[0]), bits(c[1]), bits(c[2])))
	}
}

func TestNaNResults(t *testing.T) {
	const r, signalling, other = NearestEven, 0x7ff0000000000123, 0xfff8000000000456
	for i, c := range [][2]uint64{
		{0x7fff, F16.Add(0xfe01, 0, r)},
		{0x7fff, BF16.Mul(BF16.Inf(), 0, r)},
		{0x7fffffff, Sqrt32(0xbf800000)},
		{0x7fffffff, Add32(0xffc00001, 0)},
		{0xfff8000000000000, Div64(0, 0)},
		{0xfff8000000000000, FMA64(F64.Inf(), 0, 0)},
		{0x7ff8000000000123, Add64(signalling, other)},
		{other, Sub64(0, other)},
		{other, FMA64(F64.Inf(), 0, other)},
		{0xfff8000020000000, F64.Convert(F32, 0xff800001, r)},
		{0xffc00001, F32.Convert(F64, 0xfff0000020000000, r)},
		{0x7fffffff, F32.Convert(F16, 0xfe01, r)},
		{0x7f, E4M3.Convert(F32, 0xffc00000, r)},
		{0xfff8000000000000, F64.FromFloat64(math.NaN(), r)},
	} {
		assert.Equal(t, c[0], c[1], "case %d", i)
	}
}

func BenchmarkFMA(b *testing.B) {
	const x, y, z = 0x3fc12345, 0x40254321, 0x3e9abcde
	b.Run("nearest", func(b *testing.B) {
		for b.Loop() {
			FMA32(x, y, z)
		}
	})
	b.Run("directed", func(b *testing.B) {
		for b.Loop() {
			F32.FMA(x, y, z, Down)
		}
	})
}
