//go:build unix

#include "textflag.h"

// The code uses no stack and calls nothing, and returns straight to Go.
TEXT ·call(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ entry+0(FP), AX
	MOVQ frame+8(FP), DI
	JMP  AX
