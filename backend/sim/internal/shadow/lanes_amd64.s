#include "textflag.h"
#include "go_asm.h"

DATA laneBits<>+0(SB)/8, $0x0000000200000001
DATA laneBits<>+8(SB)/8, $0x0000000800000004
DATA laneBits<>+16(SB)/8, $0x0000002000000010
DATA laneBits<>+24(SB)/8, $0x0000008000000040
GLOBL laneBits<>(SB), RODATA|NOPTR, $32

DATA lanePlaces<>+0(SB)/8, $0x0000000100000000
DATA lanePlaces<>+8(SB)/8, $0x0000000300000002
DATA lanePlaces<>+16(SB)/8, $0x0000000500000004
DATA lanePlaces<>+24(SB)/8, $0x0000000700000006
GLOBL lanePlaces<>(SB), RODATA|NOPTR, $32

// FOLD leaves the extreme of Y in its first lane.
#define FOLD(OP, Y, X) \
	VEXTRACTI128 $1, Y, X2; OP X2, X, X \
	VPSHUFD $0x4e, X, X2; OP X2, X, X   \
	VPSHUFD $0xb1, X, X2; OP X2, X, X

#define MARK(at) \
	MOVWLZX (at+2)(SP), AX  \
	MOVWLZX (at+32)(SP), BX \
	MOVQ    (DI)(AX*8), AX  \
	MOVL    (at+64)(SP), R9 \
	ORL     R9, (AX)(BX*4)

// RUN sets the low bits of R9 in the word that holds the byte in R12.
#define RUN \
	MOVL    R12, AX        \
	SHRL    $16, AX        \
	MOVWLZX R12, BX        \
	SHRL    $5, BX         \
	MOVQ    (DI)(AX*8), AX \
	ORL     R9, (AX)(BX*4)

// MARKS sets the bits in Y1 of the 32-bit words that hold the bytes in Y0.
#define MARKS \
	VMOVDQU Y0, (SP)   \
	VPSRLW  $5, Y0, Y2 \
	VMOVDQU Y2, 32(SP) \
	VMOVDQU Y1, 64(SP) \
	MARK(0); MARK(16); MARK(4); MARK(20); MARK(8); MARK(24); MARK(12); MARK(28)

// STEPS adds to AX the eight lanes from one on.
#define STEPS(lane) \
	VMOVDQU   (4*lane)(SI), Y0       \
	VPSUBD    (4*lane-4)(SI), Y0, Y0 \
	VPSUBD    Y1, Y0, Y0             \
	VPMAXUD   Y2, Y0, Y0             \
	VPCMPEQD  Y2, Y0, Y0             \
	VMOVMSKPS Y0, BX                 \
	SHLL      $lane, BX              \
	ORL       BX, AX

TEXT ·stepsAVX2(SB), NOSPLIT, $0-20
	MOVQ         offsets+0(FP), SI
	MOVL         least+8(FP), AX
	MOVL         spare+12(FP), BX
	VMOVD        AX, X1
	VMOVD        BX, X2
	VPBROADCASTD X1, Y1
	VPBROADCASTD X2, Y2
	XORL         AX, AX
	STEPS(1); STEPS(8); STEPS(16); STEPS(24)
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET

TEXT ·boundsAVX2(SB), NOSPLIT, $0-48
	MOVQ     offsets_base+0(FP), SI
	MOVQ     offsets_len+8(FP), CX
	MOVQ     active+24(FP), DX
	MOVQ     step+32(FP), R8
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
	ADDQ         R8, DX
	ADDQ         $32, SI
	SUBQ         $8, CX
	JA           loop
	FOLD(VPMINUD, Y0, X0)
	FOLD(VPMAXUD, Y1, X1)
	VMOVD        X0, AX
	VMOVD        X1, BX
	MOVL         AX, least+40(FP)
	MOVL         BX, most+44(FP)
	VZEROUPPER
	RET

// A lane that does not count stands in for one that does.
TEXT ·markAVX2(SB), NOSPLIT, $96-48
	MOVQ         offsets_base+0(FP), SI
	MOVQ         offsets_len+8(FP), CX
	MOVQ         active+24(FP), DX
	MOVQ         step+32(FP), R8
	MOVQ         m+40(FP), AX
	MOVQ         marking_masks(AX), DI
	VMOVDQU      laneBits<>(SB), Y4
	VPBROADCASTD marking_origin(AX), Y5
	VPBROADCASTD marking_least(AX), Y6
	VPBROADCASTD marking_size(AX), Y7
	VPCMPEQD     Y8, Y8, Y8
	VPSRLD       $27, Y8, Y9  // 31
	VPSUBD       Y8, Y9, Y10  // 32
	VPSLLVD      Y7, Y8, Y11
	VPXOR        Y8, Y11, Y11 // as many ones as the size
	VPMULLD      lanePlaces<>(SB), Y7, Y12
	VPADDD       Y8, Y7, Y7
	MOVL         marking_size(AX), R10
	SHLL         $3, R10      // the bytes of eight lanes that follow each other
	MOVQ         $-1, R11
	BZHIQ        R10, R11, R11

loop:
	CMPB         (DX), $0
	JEQ          next
	VPBROADCASTB (DX), Y2
	VPAND        Y4, Y2, Y2
	VPCMPEQD     Y4, Y2, Y2
	VPBLENDVB    Y2, (SI), Y6, Y0
	VPADDD       Y5, Y0, Y0
	VPBROADCASTD X0, Y2
	VPADDD       Y12, Y2, Y2
	VPXOR        Y0, Y2, Y2
	VPTEST       Y2, Y2
	JNE          apart
	CMPL         R10, $32
	JA           apart
	VMOVD        X0, R12
	MOVL         R12, AX
	ANDL         $31, AX
	SHLXQ        AX, R11, R9
	RUN
	SHRQ         $32, R9
	LEAL         -1(R12)(R10*1), R12
	RUN
	JMP          next

apart:
	VPAND        Y9, Y0, Y3
	VPSLLVD      Y3, Y11, Y1
	MARKS
	VPSUBD       Y3, Y10, Y3
	VPSRLVD      Y3, Y11, Y1
	VPTEST       Y1, Y1
	JEQ          next
	VPADDD       Y7, Y0, Y0
	MARKS

next:
	ADDQ R8, DX
	ADDQ $32, SI
	SUBQ $8, CX
	JA   loop
	VZEROUPPER
	RET
