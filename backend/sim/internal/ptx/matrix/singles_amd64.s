#include "go_asm.h"
#include "textflag.h"

// Powers of two are compared as integers.

#define SPLAT(bits, x, y) \
	MOVL         $bits, R8 \
	VMOVD        R8, x     \
	VPBROADCASTD x, y

// BOUNDS readies POWERS, which also takes the least normal number in Y13 and the bounds in Y12 and Y11.
#define BOUNDS \
	SPLAT(0x7f800000, X15, Y15) \
	VPXOR Y14, Y14, Y14         \
	VPXOR Y10, Y10, Y10

// POWERS leaves in Y0 those of eight numbers, and marks in Y10 the ones that are out of bounds.
#define POWERS(from) \
	VMOVDQU  from, Y0    \
	VPADDD   Y0, Y0, Y1  \
	VPCMPEQD Y14, Y1, Y1 \
	VPAND    Y15, Y0, Y0 \
	VPMAXSD  Y13, Y0, Y0 \
	VPCMPGTD Y0, Y12, Y2 \
	VPCMPGTD Y11, Y0, Y3 \
	VPOR     Y2, Y3, Y2  \
	VPANDN   Y2, Y1, Y2  \
	VPOR     Y2, Y10, Y10 \
	VPANDN   Y0, Y1, Y0

// func powersWithin(powers, values *float32, n int, leastNormal, lo, hi float32) bool
TEXT ·powersWithin(SB), NOSPLIT, $0-41
	MOVQ         powers+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS leastNormal+24(FP), Y13
	VBROADCASTSS lo+28(FP), Y12
	VBROADCASTSS hi+32(FP), Y11
	BOUNDS

next:
	POWERS(-32(SI)(CX*4))
	VMOVDQU Y0, -32(DI)(CX*4)
	SUBQ    $8, CX
	JG      next
	VPTEST  Y10, Y10
	SETEQ   ret+40(FP)
	VZEROUPPER
	RET

// func sumsWithin(sums *Words, lo, hi float32) bool
TEXT ·sumsWithin(SB), NOSPLIT, $0-17
	MOVQ         sums+0(FP), SI
	VBROADCASTSS lo+8(FP), Y12
	VBROADCASTSS hi+12(FP), Y11
	VPXOR        Y13, Y13, Y13
	BOUNDS
	POWERS((SI))
	POWERS(32(SI))
	POWERS(64(SI))
	POWERS(96(SI))
	VPTEST       Y10, Y10
	SETEQ        ret+16(FP)
	VZEROUPPER
	RET

// ALIGN raises Y1 to the power of a term's products. The term is at an offset from the one in hand.
#define ALIGN(at) \
	MOVL         at(R11)(CX*4), R8  \
	VBROADCASTSS at(R10)(CX*4), Y2  \
	VMULPS       (R13)(R8*1), Y2, Y2 \
	VPMAXSD      Y2, Y1, Y1

// ADD cuts its products at the scale Y4, and adds them to Y3.
#define ADD(at) \
	MOVL         at(R11)(CX*4), R8  \
	VBROADCASTSS at(R9)(CX*4), Y2   \
	VMULPS       (R12)(R8*1), Y2, Y2 \
	VMULPS       Y4, Y2, Y2         \
	VCVTTPS2DQ   Y2, Y2             \
	VPADDD       Y2, Y3, Y3

// FINISH adds four sums to their products, which may need 33 bits, cuts them, and scales them back.
#define FINISH(sums, products, last, to) \
	VCVTDQ2PD  sums, Y5     \
	VCVTDQ2PD  products, Y6 \
	VADDPD     Y5, Y6, Y5   \
	VANDPD     Y11, Y5, Y5  \
	VCVTPD2PSY Y5, X5       \
	VMULPS     last, X5, X5 \
	VMOVUPS    X5, to

// func addRows(r *eightRows)
TEXT ·addRows(SB), NOSPLIT, $0-8
	MOVQ         r+0(FP), AX
	MOVQ         eightRows_even(AX), SI
	MOVQ         eightRows_odd(AX), DI
	MOVQ         eightRows_a(AX), R9
	MOVQ         eightRows_aPower(AX), R10
	MOVQ         eightRows_places(AX), R11
	MOVQ         eightRows_b(AX), R12
	MOVQ         eightRows_bPower(AX), R13
	MOVQ         eightRows_depth(AX), DX
	SPLAT(0x7f800000, X15, Y15)
	SPLAT(0x7f000000, X14, Y14)
	VBROADCASTSS eightRows_floor(AX), Y13
	VBROADCASTSS eightRows_grain(AX), Y12
	VBROADCASTSD eightRows_keep(AX), Y11
	XORL         BX, BX

row:
	VMOVUPS     (SI)(BX*1), X0
	VINSERTF128 $1, (DI)(BX*1), Y0, Y0
	VPAND       Y15, Y0, Y1
	VPMAXSD     Y13, Y1, Y1
	XORL        CX, CX

align:
	ALIGN(0)
	ALIGN(4)
	ALIGN(8)
	ALIGN(12)
	ADDQ $4, CX
	CMPQ CX, DX
	JB   align

	// Y1 becomes the weight of the last bit, and Y4 its reciprocal.
	VMULPS     Y12, Y1, Y1
	VPSUBD     Y1, Y14, Y4
	VMULPS     Y4, Y0, Y0
	VCVTTPS2DQ Y0, Y0
	VPXOR      Y3, Y3, Y3
	XORL       CX, CX

add:
	ADD(0)
	ADD(4)
	ADD(8)
	ADD(12)
	ADDQ $4, CX
	CMPQ CX, DX
	JB   add

	FINISH(X0, X3, X1, (SI)(BX*1))
	VEXTRACTI128 $1, Y0, X0
	VEXTRACTI128 $1, Y3, X3
	VEXTRACTI128 $1, Y1, X1
	FINISH(X0, X3, X1, (DI)(BX*1))
	LEAQ         (R9)(DX*4), R9
	LEAQ         (R10)(DX*4), R10
	LEAQ         (R11)(DX*4), R11
	ADDQ         $16, BX
	CMPQ         BX, $128
	JB           row
	VZEROUPPER
	RET
