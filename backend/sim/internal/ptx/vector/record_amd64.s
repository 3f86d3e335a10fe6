#include "textflag.h"
#include "avx2_amd64.h"

TEXT ·fromBytesAVX2(SB), NOSPLIT, $0-40
	BEGIN
	VPMOVZXBD (SI)(AX*1), Y0
	END32

TEXT ·fromHalvesAVX2(SB), NOSPLIT, $0-40
	BEGIN
	VPMOVZXWD (SI)(AX*2), Y0
	END32

TEXT ·lowByteAVX2(SB), NOSPLIT, $0-40
	SPLAT32(0xff, X1, Y1)
	BEGIN
	VPAND A32, Y1, Y0
	END32

TEXT ·firstOfFourAVX2(SB), NOSPLIT, $0-40
	BEGIN
	VMOVDQU (SI), X0
	VMOVDQU 16(SI), X1
	VMOVDQU 32(SI), X2
	VMOVDQU 48(SI), X3
	VINSERTI128 $1, 64(SI), Y0, Y0
	VINSERTI128 $1, 80(SI), Y1, Y1
	VINSERTI128 $1, 96(SI), Y2, Y2
	VINSERTI128 $1, 112(SI), Y3, Y3
	VPUNPCKLDQ Y1, Y0, Y0
	VPUNPCKLDQ Y3, Y2, Y2
	VPUNPCKLQDQ Y2, Y0, Y0
	ADDQ $128, SI
	END32

TEXT ·firstOfTwo64AVX2(SB), NOSPLIT, $0-40
	BEGIN
	VMOVDQU (SI), Y0
	VPUNPCKLQDQ 32(SI), Y0, Y0
	VPERMQ $0xd8, Y0, Y0
	ADDQ $64, SI
	END64

TEXT ·zip8AVX2(SB), NOSPLIT, $0-40
	SPLAT32(0xff, X4, Y4)
	BEGIN
	VPAND A32, Y4, Y0
	VPAND B32, Y4, Y1
	VPSLLD $8, Y1, Y1
	VPOR Y1, Y0, Y0
	END32

TEXT ·zip16AVX2(SB), NOSPLIT, $0-40
	BEGIN
	VMOVDQU B32, Y0
	VPSLLD $16, Y0, Y0
	VPBLENDW $0x55, A32, Y0, Y0
	END32

TEXT ·zip64AVX2(SB), NOSPLIT, $0-40
	BEGIN
	VPERMQ $0xd8, A64, Y0
	VPERMQ $0xd8, B64, Y1
	VPUNPCKLQDQ Y1, Y0, Y2
	VPUNPCKHQDQ Y1, Y0, Y3
	VMOVDQU Y2, (DI)
	VMOVDQU Y3, 32(DI)
	ADDQ $64, DI
	END(4)

// SQUEEZE leaves the masked lanes in X0, as eight halves.
#define SQUEEZE(mask) SPLAT32(mask, X4, Y4); BEGIN; VPAND A32, Y4, Y0; VEXTRACTI128 $1, Y0, X1; VPACKUSDW X1, X0, X0

TEXT ·toBytesAVX2(SB), NOSPLIT, $0-40
	SQUEEZE(0xff)
	VPACKUSWB X0, X0, X0
	VMOVQ X0, (DI)(AX*1)
	END(8)

TEXT ·toHalvesAVX2(SB), NOSPLIT, $0-40
	SQUEEZE(0xffff)
	VMOVDQU X0, (DI)(AX*2)
	END(8)

// SOURCE loads eight indexes, and points to the eight lanes that they name.
#define SOURCE(at, Y, R) VMOVDQU at(DX), Y; MOVL at(DX), R; ANDL $24, R; LEAQ (SI)(R*4), R

// FROM picks, for the indexes in I, among the 32 lanes in Y4 to Y7.
#define FROM(I, at) \
	VPSLLD    $28, I, Y12     \
	VPSLLD    $27, I, Y13     \
	VPERMD    Y4, I, Y0       \
	VPERMD    Y5, I, Y1       \
	VPERMD    Y6, I, Y2       \
	VPERMD    Y7, I, Y3       \
	VBLENDVPS Y12, Y1, Y0, Y0 \
	VBLENDVPS Y12, Y3, Y2, Y2 \
	VBLENDVPS Y13, Y2, Y0, Y0 \
	VMOVDQU   Y0, at D32

TEXT ·permuteAVX2(SB), NOSPLIT, $0-40
	BEGIN
	VMOVDQU (DX), Y8
	VMOVDQU 32(DX), Y9
	VMOVDQU 64(DX), Y10
	VMOVDQU 96(DX), Y11
	VMOVDQU A32, Y4
	VMOVDQU 32 A32, Y5
	VMOVDQU 64 A32, Y6
	VMOVDQU 96 A32, Y7
	FROM(Y8, 0)
	FROM(Y9, 32)
	FROM(Y10, 64)
	FROM(Y11, 96)
	END(32)

TEXT ·swapAVX2(SB), NOSPLIT, $0-40
	MOVQ b+16(FP), DX
	MOVQ a+8(FP), SI
	SOURCE(0, Y8, R8)
	SOURCE(32, Y9, R9)
	SOURCE(64, Y10, R10)
	SOURCE(96, Y11, R11)
	BEGIN
	VPERMD  (R8)(AX*4), Y8, Y0
	VPERMD  (R9)(AX*4), Y9, Y1
	VPERMD  (R10)(AX*4), Y10, Y2
	VPERMD  (R11)(AX*4), Y11, Y3
	VMOVDQU Y0, D32
	VMOVDQU Y1, 32 D32
	VMOVDQU Y2, 64 D32
	VMOVDQU Y3, 96 D32
	END(32)

// wordOffsets holds 4*i in lane i.
DATA wordOffsets<>+0(SB)/8, $0x0000000400000000
DATA wordOffsets<>+8(SB)/8, $0x0000000c00000008
DATA wordOffsets<>+16(SB)/8, $0x0000001400000010
DATA wordOffsets<>+24(SB)/8, $0x0000001c00000018
GLOBL wordOffsets<>(SB), RODATA|NOPTR, $32

// BEGINMOVE goes to apart, with the mask of eight lanes in R8, unless all eight
// are on and touch adjacent words. Then the first one's offset is in R9.
#define BEGINMOVE \
	VMOVDQU wordOffsets<>(SB), Y4 \
	BEGIN                   \
	MOVBLZX (BX), R8        \
	INCQ    BX              \
	CMPL    R8, $0xff       \
	JNE     apart           \
	MOVL    B32, R9         \
	VPBROADCASTD B32, Y0    \
	VPADDD  Y4, Y0, Y0      \
	VPXOR   B32, Y0, Y0     \
	VPTEST  Y0, Y0          \
	JNE     apart

#define EIGHT(MOVE) MOVE(0); MOVE(4); MOVE(8); MOVE(12); MOVE(16); MOVE(20); MOVE(24); MOVE(28)

// ENDMOVE serves the lanes that are apart, one at a time. R11 and R12 point to their values and offsets.
#define ENDMOVE(MOVE) \
next:                       \
	END(8)                  \
apart:                      \
	LEAQ  D32, R11          \
	LEAQ  B32, R12          \
	CMPL  R8, $0xff         \
	JNE   some              \
	EIGHT(MOVE)             \
	JMP   next              \
some:                       \
	TESTL R8, R8            \
	JEQ   next              \
lane:                       \
	TZCNTL R8, R10          \
	ADDQ  AX, R10           \
	LEAQ  (DI)(R10*4), R11  \
	LEAQ  (DX)(R10*4), R12  \
	MOVE(0)                 \
	LEAL  -1(R8), R9        \
	ANDL  R9, R8            \
	JNE   lane              \
	JMP   next

#define LOAD(at) MOVL at(R12), R9; MOVL (SI)(R9*1), R9; MOVL R9, at(R11)
#define STORE(at) MOVL at(R12), R9; MOVL at(R11), R10; MOVL R10, (SI)(R9*1)

TEXT ·gather32AVX2(SB), NOSPLIT, $0-40
	BEGINMOVE
	VMOVDQU (SI)(R9*1), Y0
	VMOVDQU Y0, D32
	ENDMOVE(LOAD)

TEXT ·scatter32AVX2(SB), NOSPLIT, $0-40
	BEGINMOVE
	VMOVDQU D32, Y0
	VMOVDQU Y0, (SI)(R9*1)
	ENDMOVE(STORE)
