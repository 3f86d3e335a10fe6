#include "textflag.h"
#include "go_asm.h"
#include "avx2_amd64.h"

#define BEGINRAMP(BROADCAST) \
	MOVQ d+0(FP), DI          \
	MOVQ x+8(FP), SI          \
	MOVQ y+16(FP), DX         \
	BROADCAST base+24(FP), Y4 \
	BROADCAST dx+32(FP), Y5   \
	BROADCAST dy+40(FP), Y6   \
	MOVQ warps+48(FP), CX     \
	SHLQ $5, CX               \
	XORL AX, AX

#define BEGINLOCATE(BROADCAST) \
	MOVQ offsets+0(FP), DI            \
	MOVQ hit+8(FP), BX                \
	MOVQ addrs+16(FP), SI             \
	MOVQ w+24(FP), DX                 \
	MOVQ warps+32(FP), CX             \
	BROADCAST    Window_Bias(DX), Y4  \
	VPBROADCASTD Window_Limit(DX), Y5 \
	VPBROADCASTD Window_Skew(DX), Y6  \
	VPBROADCASTD Window_Align(DX), Y7 \
	ZERO(Y8)                          \
	SHLQ $5, CX                       \
	XORL AX, AX

#define BEGINROWS \
	MOVQ r+0(FP), BX           \
	MOVQ Rows_Dst(BX), DI      \
	MOVQ Rows_Src(BX), SI      \
	MOVQ Rows_DstPitch(BX), R8 \
	MOVQ Rows_SrcPitch(BX), R9 \
	MOVQ Rows_Bytes(BX), CX    \
	MOVQ Rows_Count(BX), DX

TEXT ·fillAVX2(SB), NOSPLIT, $0-24
	MOVQ d+0(FP), DI
	MOVQ pattern+8(FP), AX
	MOVQ n+16(FP), CX
	VMOVQ AX, X0
	VPBROADCASTQ X0, Y0

loop:
	VMOVDQU Y0, (DI)
	VMOVDQU Y0, 32(DI)
	VMOVDQU Y0, 64(DI)
	VMOVDQU Y0, 96(DI)
	ADDQ $128, DI
	SUBQ $128, CX
	JA loop
	VZEROUPPER
	RET

TEXT ·ramp32AVX2(SB), NOSPLIT, $0-56
	BEGINRAMP(VPBROADCASTD)

loop:
	VPMULLD A32, Y5, Y0
	VPMULLD B32, Y6, Y1
	VPADDD Y4, Y0, Y0
	VPADDD Y1, Y0, Y0
	END32

TEXT ·ramp64AVX2(SB), NOSPLIT, $0-56
	BEGINRAMP(VPBROADCASTQ)
	VPSRLQ $32, Y5, Y7
	VPSRLQ $32, Y6, Y8

loop:
	VPMOVZXDQ A32, Y0
	VPMOVZXDQ B32, Y1
	VPMULUDQ Y7, Y0, Y2
	VPMULUDQ Y8, Y1, Y3
	VPMULUDQ Y5, Y0, Y0
	VPMULUDQ Y6, Y1, Y1
	VPADDQ Y3, Y2, Y2
	VPADDQ Y1, Y0, Y0
	VPSLLQ $32, Y2, Y2
	VPADDQ Y4, Y0, Y0
	VPADDQ Y2, Y0, Y0
	END64

// FLAWS makes Y1 nonzero where the offset in Y0 is too great or misaligned.
#define FLAWS \
	VPMAXUD Y5, Y0, Y1 \
	VPADDD  Y6, Y0, Y2 \
	VPXOR   Y5, Y1, Y1 \
	VPAND   Y7, Y2, Y2 \
	VPOR    Y2, Y1, Y1

#define ENDLOCATE VPCMPEQD Y8, Y1, Y1; VMOVMSKPS Y1, R8; MOVB R8, (BX); INCQ BX; END32

TEXT ·locate32AVX2(SB), NOSPLIT, $0-40
	BEGINLOCATE(VPBROADCASTD)

loop:
	VPADDD A32, Y4, Y0
	FLAWS
	ENDLOCATE

TEXT ·locate64AVX2(SB), NOSPLIT, $0-40
	BEGINLOCATE(VPBROADCASTQ)

loop:
	VPADDQ A64, Y4, Y1
	VPADDQ 32 A64, Y4, Y2
	VSHUFPS $0x88, Y2, Y1, Y0
	VSHUFPS $0xdd, Y2, Y1, Y3
	VPERMQ $0xd8, Y0, Y0
	VPERMQ $0xd8, Y3, Y3
	FLAWS
	VPOR Y3, Y1, Y1
	ENDLOCATE

#define ENDROWS \
	VMOVDQU Y0, (DI)(AX*1) \
	NEXT(32)    \
	ADDQ R8, DI \
	ADDQ R9, SI \
	DECQ DX     \
	JNE  row    \
	VZEROUPPER  \
	RET

// UNEVEN leaves rows that are not whole vectors to Go.
#define UNEVEN(plain) \
	TESTQ $31, CX \
	JEQ   even    \
	JMP   plain(SB) \
	PCALIGN $64   \
even:

TEXT ·copyRowsAVX2(SB), NOSPLIT, $0-8
	BEGINROWS
	UNEVEN(·copyRows)

row:
	XORL AX, AX
	PREFETCHT0 (SI)(CX*1) // the next block's tile
	PREFETCHT0 (DI)(CX*1)
	PREFETCHT0 64(SI)(CX*1)
	PREFETCHT0 64(DI)(CX*1)

loop:
	VMOVDQU (SI)(AX*1), Y0
	ENDROWS

TEXT ·splatRowsAVX2(SB), NOSPLIT, $0-16
	BEGINROWS
	MOVQ size+8(FP), R10
	UNEVEN(·splatRows)

row:
	XORL AX, AX
	VPBROADCASTD (SI), Y0
	CMPQ R10, $4
	JEQ loop
	VPBROADCASTQ (SI), Y0

loop:
	ENDROWS

TEXT ·streamAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  src+8(FP), SI
	MOVQ  memory+16(FP), DX
	MOVQ  n+24(FP), CX
	TESTQ $63, CX
	JEQ   even
	JMP   ·stream(SB)
even:
	ADDQ CX, DX
	XORL AX, AX
loop:
	PREFETCHT0 (DX)(AX*1)
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    32(SI)(AX*1), Y1
	VMOVDQU    Y0, (DI)(AX*1)
	VMOVDQU    Y1, 32(DI)(AX*1)
	END(64)
