#include "textflag.h"

DATA laneBits<>+0(SB)/8, $0x0000000200000001
DATA laneBits<>+8(SB)/8, $0x0000000800000004
DATA laneBits<>+16(SB)/8, $0x0000002000000010
DATA laneBits<>+24(SB)/8, $0x0000008000000040
GLOBL laneBits<>(SB), RODATA|NOPTR, $32

// FOLD leaves the extreme of Y in its first lane.
#define FOLD(OP, Y, X) \
	VEXTRACTI128 $1, Y, X2; OP X2, X, X \
	VPSHUFD $0x4e, X, X2; OP X2, X, X   \
	VPSHUFD $0xb1, X, X2; OP X2, X, X

TEXT ·boundsAVX2(SB), NOSPLIT, $0-40
	MOVQ     offsets_base+0(FP), SI
	MOVQ     offsets_len+8(FP), CX
	MOVQ     active+24(FP), DX
	VMOVDQU  laneBits<>(SB), Y4
	VPXOR    Y5, Y5, Y5
	VPCMPEQD Y0, Y0, Y0
	VPXOR    Y1, Y1, Y1

loop:
	VPBROADCASTB (DX), Y2
	VPAND        Y4, Y2, Y2
	VPCMPEQD     Y5, Y2, Y2
	VPOR         (SI), Y2, Y3
	VPANDN       (SI), Y2, Y2
	VPMINUD      Y3, Y0, Y0
	VPMAXUD      Y2, Y1, Y1
	INCQ         DX
	ADDQ         $32, SI
	SUBQ         $8, CX
	JA           loop
	FOLD(VPMINUD, Y0, X0)
	FOLD(VPMAXUD, Y1, X1)
	VMOVD        X0, AX
	VMOVD        X1, BX
	MOVL         AX, least+32(FP)
	MOVL         BX, most+36(FP)
	VZEROUPPER
	RET
