package vector

import "golang.org/x/sys/cpu"

// accelerate puts the AVX2 loops in place, if the processor can run them.
func accelerate(s *Set, l *loops) bool {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return false
	}
	*s = Set{
		Fill: fillAVX2, Ramp32: ramp32AVX2, Ramp64: ramp64AVX2, Locate32: locate32AVX2, Locate64: locate64AVX2,
		Stream: streamAVX2, CopyRows: copyRowsAVX2, SplatRows: splatRowsAVX2,
		Records: s.Records, Permute: permuteAVX2, Swap: swapAVX2, Gather32: gather32AVX2, Scatter32: scatter32AVX2,
	}
	s.Pick[0][0], s.Pick[1][1], s.Pick[2][0], s.Pick[2][1] = fromBytesAVX2, fromHalvesAVX2, lowByteAVX2, narrowAVX2
	s.Pick[3][2], s.Pick[4][2], s.Pick[4][3] = lowAVX2, firstOfFourAVX2, firstOfTwo64AVX2
	s.Zip, s.Shrink = [...]Func{zip8AVX2, zip16AVX2, packAVX2, zip64AVX2}, [...]Func{toBytesAVX2, toHalvesAVX2}
	*l = loops{
		add32: add32AVX2, sub32: sub32AVX2, mul32: mul32AVX2, minS32: minS32AVX2,
		maxS32: maxS32AVX2, minU32: minU32AVX2, maxU32: maxU32AVX2, and: andAVX2,
		or: orAVX2, xor: xorAVX2, shl32: shl32AVX2, shrU32: shrU32AVX2,
		shrS32: shrS32AVX2, mad32: mad32AVX2, not: notAVX2, neg32: neg32AVX2,
		abs32: abs32AVX2, narrow: narrowAVX2, mulHiS32: mulHiS32AVX2, mulHiU32: mulHiU32AVX2,
		funnelL: funnelLAVX2, funnelR: funnelRAVX2, divS32: divS32AVX2, divU32: divU32AVX2,
		remS32: remS32AVX2, remU32: remU32AVX2, add64: add64AVX2, sub64: sub64AVX2,
		neg64: neg64AVX2, mul64: mul64AVX2, mad64: mad64AVX2, shl64: shl64AVX2,
		shrU64: shrU64AVX2, shrS64: shrS64AVX2, mulWideS: mulWideSAVX2, mulWideU: mulWideUAVX2,
		madWideS: madWideSAVX2, madWideU: madWideUAVX2, signExtend: signExtendAVX2, zeroExtend: zeroExtendAVX2,
		pack: packAVX2, low: lowAVX2, high: highAVX2, select32: select32AVX2,
		select64: select64AVX2, equal32: equal32AVX2, lessS32: lessS32AVX2, equal64: equal64AVX2,
		lessS64: lessS64AVX2, lessU32: lessU32AVX2, lessU64: lessU64AVX2, addF32: addF32AVX2,
		subF32: subF32AVX2, mulF32: mulF32AVX2, divF32: divF32AVX2, fmaF32: fmaF32AVX2,
		fmaDown: fmaDownAVX2, fmaUp: fmaUpAVX2, fmaZero: fmaZeroAVX2, sqrtF32: sqrtF32AVX2,
		rcpF32: rcpF32AVX2, negF32: negF32AVX2, absF32: absF32AVX2, copysignF32: copysignF32AVX2,
		flush: flushAVX2, saturate: saturateAVX2, minF32: minF32AVX2, maxF32: maxF32AVX2,
		rint: rintAVX2, floor: floorAVX2, ceil: ceilAVX2, trunc: truncAVX2,
		floatS32: floatS32AVX2, floatU32: floatU32AVX2, truncS32: truncS32AVX2, rintS32: rintS32AVX2,
		widenF32: widenF32AVX2, narrowF64: narrowF64AVX2, addF64: addF64AVX2, subF64: subF64AVX2,
		mulF64: mulF64AVX2, divF64: divF64AVX2, fmaF64: fmaF64AVX2, sqrtF64: sqrtF64AVX2,
		rsqrtF32: rsqrtF32AVX2, exp2F32: exp2F32AVX2, negF64: negF64AVX2, absF64: absF64AVX2, doubleS32: doubleS32AVX2,
		addF16: addF16AVX2, subF16: subF16AVX2, mulF16: mulF16AVX2, fmaF16: fmaF16AVX2,
		widenF16: widenF16AVX2, narrowF16: narrowF16AVX2, sinF32: sinF32AVX2, cosF32: cosF32AVX2,
		log2F32: log2F32AVX2, rintF64: rintF64AVX2, floorF64: floorF64AVX2, ceilF64: ceilF64AVX2,
		truncF64: truncF64AVX2, truncF64S32: truncF64S32AVX2, rintF64S32: rintF64S32AVX2, extend8: extend8AVX2,
		extend16: extend16AVX2, highHalf: highHalfAVX2, zip16: zip16AVX2, lessS16: lessS16AVX2,
		mulWideS16: mulWideS16AVX2, minS16: minS16AVX2, maxS16: maxS16AVX2,
		minF64: minF64AVX2, maxF64: maxF64AVX2, rcpF64: rcpF64AVX2, roughRcpF64: roughRcpF64AVX2, roughRsqrtF64: roughRsqrtF64AVX2,
		addFlushed: addFlushedAVX2, mulFlushed: mulFlushedAVX2,
		keepsPayloads: true,
		compareF32:    floatComparisons{equalF32AVX2, unequalF32AVX2, lessF32AVX2, lessEqualF32AVX2, orderedF32AVX2},
		compareF64:    floatComparisons{equalF64AVX2, unequalF64AVX2, lessF64AVX2, lessEqualF64AVX2, orderedF64AVX2},
	}
	return true
}

// The coefficients of (e^x - 1) / x, and of sin(x) / x and atanh(x) / x in x^2.
//
//nolint:unused // read by assembly
var (
	exp2Terms  = [...]float64{1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800}
	sineTerms  = [...]float64{1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800, -1. / 1307674368000}
	atanhTerms = [...]float64{1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13, 1. / 15}
)

func fillAVX2(d ptr, pattern uint64, n int)
func ramp32AVX2(d, x, y ptr, base, dx, dy uint64, warps int)
func ramp64AVX2(d, x, y ptr, base, dx, dy uint64, warps int)
func locate32AVX2(offsets, hit, addrs ptr, w *Window, warps int)
func locate64AVX2(offsets, hit, addrs ptr, w *Window, warps int)
func streamAVX2(dst, src, memory ptr, n int)
func copyRowsAVX2(r *Rows)
func splatRowsAVX2(r *Rows, size int)

func add32AVX2(d, a, b, c ptr, warps int)
func sub32AVX2(d, a, b, c ptr, warps int)
func mul32AVX2(d, a, b, c ptr, warps int)
func minS32AVX2(d, a, b, c ptr, warps int)
func maxS32AVX2(d, a, b, c ptr, warps int)
func minU32AVX2(d, a, b, c ptr, warps int)
func maxU32AVX2(d, a, b, c ptr, warps int)
func andAVX2(d, a, b, c ptr, warps int)
func orAVX2(d, a, b, c ptr, warps int)
func xorAVX2(d, a, b, c ptr, warps int)
func shl32AVX2(d, a, b, c ptr, warps int)
func shrU32AVX2(d, a, b, c ptr, warps int)
func shrS32AVX2(d, a, b, c ptr, warps int)
func mad32AVX2(d, a, b, c ptr, warps int)
func notAVX2(d, a, b, c ptr, warps int)
func neg32AVX2(d, a, b, c ptr, warps int)
func abs32AVX2(d, a, b, c ptr, warps int)
func narrowAVX2(d, a, b, c ptr, warps int)
func mulHiS32AVX2(d, a, b, c ptr, warps int)
func mulHiU32AVX2(d, a, b, c ptr, warps int)
func funnelLAVX2(d, a, b, c ptr, warps int)
func funnelRAVX2(d, a, b, c ptr, warps int)
func divS32AVX2(d, a, b, c ptr, warps int)
func divU32AVX2(d, a, b, c ptr, warps int)
func remS32AVX2(d, a, b, c ptr, warps int)
func remU32AVX2(d, a, b, c ptr, warps int)
func add64AVX2(d, a, b, c ptr, warps int)
func sub64AVX2(d, a, b, c ptr, warps int)
func neg64AVX2(d, a, b, c ptr, warps int)
func mul64AVX2(d, a, b, c ptr, warps int)
func mad64AVX2(d, a, b, c ptr, warps int)
func shl64AVX2(d, a, b, c ptr, warps int)
func shrU64AVX2(d, a, b, c ptr, warps int)
func shrS64AVX2(d, a, b, c ptr, warps int)
func mulWideSAVX2(d, a, b, c ptr, warps int)
func mulWideUAVX2(d, a, b, c ptr, warps int)
func madWideSAVX2(d, a, b, c ptr, warps int)
func madWideUAVX2(d, a, b, c ptr, warps int)
func signExtendAVX2(d, a, b, c ptr, warps int)
func zeroExtendAVX2(d, a, b, c ptr, warps int)
func packAVX2(d, a, b, c ptr, warps int)
func lowAVX2(d, a, b, c ptr, warps int)
func highAVX2(d, a, b, c ptr, warps int)
func select32AVX2(d, a, b, c ptr, warps int)
func select64AVX2(d, a, b, c ptr, warps int)
func equal32AVX2(d, a, b, c ptr, warps int)
func lessS32AVX2(d, a, b, c ptr, warps int)
func equal64AVX2(d, a, b, c ptr, warps int)
func lessS64AVX2(d, a, b, c ptr, warps int)
func lessU32AVX2(d, a, b, c ptr, warps int)
func lessU64AVX2(d, a, b, c ptr, warps int)
func addFlushedAVX2(d, a, b, c ptr, warps int)
func mulFlushedAVX2(d, a, b, c ptr, warps int)
func addF32AVX2(d, a, b, c ptr, warps int)
func subF32AVX2(d, a, b, c ptr, warps int)
func mulF32AVX2(d, a, b, c ptr, warps int)
func divF32AVX2(d, a, b, c ptr, warps int)
func fmaF32AVX2(d, a, b, c ptr, warps int)
func fmaDownAVX2(d, a, b, c ptr, warps int)
func fmaUpAVX2(d, a, b, c ptr, warps int)
func fmaZeroAVX2(d, a, b, c ptr, warps int)
func sqrtF32AVX2(d, a, b, c ptr, warps int)
func rcpF32AVX2(d, a, b, c ptr, warps int)
func negF32AVX2(d, a, b, c ptr, warps int)
func absF32AVX2(d, a, b, c ptr, warps int)
func copysignF32AVX2(d, a, b, c ptr, warps int)
func flushAVX2(d, a, b, c ptr, warps int)
func saturateAVX2(d, a, b, c ptr, warps int)
func minF32AVX2(d, a, b, c ptr, warps int)
func maxF32AVX2(d, a, b, c ptr, warps int)
func rintAVX2(d, a, b, c ptr, warps int)
func floorAVX2(d, a, b, c ptr, warps int)
func ceilAVX2(d, a, b, c ptr, warps int)
func truncAVX2(d, a, b, c ptr, warps int)
func floatS32AVX2(d, a, b, c ptr, warps int)
func floatU32AVX2(d, a, b, c ptr, warps int)
func truncS32AVX2(d, a, b, c ptr, warps int)
func rintS32AVX2(d, a, b, c ptr, warps int)
func widenF32AVX2(d, a, b, c ptr, warps int)
func narrowF64AVX2(d, a, b, c ptr, warps int)
func addF64AVX2(d, a, b, c ptr, warps int)
func subF64AVX2(d, a, b, c ptr, warps int)
func mulF64AVX2(d, a, b, c ptr, warps int)
func divF64AVX2(d, a, b, c ptr, warps int)
func fmaF64AVX2(d, a, b, c ptr, warps int)
func sqrtF64AVX2(d, a, b, c ptr, warps int)
func equalF32AVX2(d, a, b, c ptr, warps int)
func unequalF32AVX2(d, a, b, c ptr, warps int)
func lessF32AVX2(d, a, b, c ptr, warps int)
func lessEqualF32AVX2(d, a, b, c ptr, warps int)
func orderedF32AVX2(d, a, b, c ptr, warps int)
func equalF64AVX2(d, a, b, c ptr, warps int)
func unequalF64AVX2(d, a, b, c ptr, warps int)
func lessF64AVX2(d, a, b, c ptr, warps int)
func lessEqualF64AVX2(d, a, b, c ptr, warps int)
func orderedF64AVX2(d, a, b, c ptr, warps int)
func rsqrtF32AVX2(d, a, b, c ptr, warps int)
func exp2F32AVX2(d, a, b, c ptr, warps int)
func negF64AVX2(d, a, b, c ptr, warps int)
func absF64AVX2(d, a, b, c ptr, warps int)
func doubleS32AVX2(d, a, b, c ptr, warps int)
func addF16AVX2(d, a, b, c ptr, warps int)
func subF16AVX2(d, a, b, c ptr, warps int)
func mulF16AVX2(d, a, b, c ptr, warps int)
func fmaF16AVX2(d, a, b, c ptr, warps int)
func widenF16AVX2(d, a, b, c ptr, warps int)
func narrowF16AVX2(d, a, b, c ptr, warps int)
func sinF32AVX2(d, a, b, c ptr, warps int)
func cosF32AVX2(d, a, b, c ptr, warps int)
func log2F32AVX2(d, a, b, c ptr, warps int)
func rintF64AVX2(d, a, b, c ptr, warps int)
func floorF64AVX2(d, a, b, c ptr, warps int)
func ceilF64AVX2(d, a, b, c ptr, warps int)
func truncF64AVX2(d, a, b, c ptr, warps int)
func truncF64S32AVX2(d, a, b, c ptr, warps int)
func rintF64S32AVX2(d, a, b, c ptr, warps int)
func extend8AVX2(d, a, b, c ptr, warps int)
func extend16AVX2(d, a, b, c ptr, warps int)
func highHalfAVX2(d, a, b, c ptr, warps int)
func zip16AVX2(d, a, b, c ptr, warps int)
func lessS16AVX2(d, a, b, c ptr, warps int)
func mulWideS16AVX2(d, a, b, c ptr, warps int)
func minS16AVX2(d, a, b, c ptr, warps int)
func maxS16AVX2(d, a, b, c ptr, warps int)
func fromBytesAVX2(d, a, b, c ptr, warps int)
func fromHalvesAVX2(d, a, b, c ptr, warps int)
func lowByteAVX2(d, a, b, c ptr, warps int)
func firstOfFourAVX2(d, a, b, c ptr, warps int)
func firstOfTwo64AVX2(d, a, b, c ptr, warps int)
func zip8AVX2(d, a, b, c ptr, warps int)
func zip64AVX2(d, a, b, c ptr, warps int)
func toBytesAVX2(d, a, b, c ptr, warps int)
func toHalvesAVX2(d, a, b, c ptr, warps int)
func permuteAVX2(d, a, b, c ptr, warps int)

//go:noescape
func swapAVX2(d, a, b, c ptr, warps int)
func gather32AVX2(d, a, b, c ptr, warps int)
func scatter32AVX2(d, a, b, c ptr, warps int)
func minF64AVX2(d, a, b, c ptr, warps int)
func maxF64AVX2(d, a, b, c ptr, warps int)
func rcpF64AVX2(d, a, b, c ptr, warps int)
func roughRcpF64AVX2(d, a, b, c ptr, warps int)
func roughRsqrtF64AVX2(d, a, b, c ptr, warps int)
