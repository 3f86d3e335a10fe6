package ir

import "strings"

// decoderOf returns the decoder of an opcode. It takes the modifiers that it
// knows; any that it leaves make the instruction invalid.
func decoderOf(opcode string) func(*spelling) form {
	switch opcode {
	case "mov":
		return decodeMove
	case "cvta", "isspacep", "mapa", "getctarank":
		return decodeAddressing
	case "ld", "ldu", "st":
		return decodeTransfer
	case "atom", "red":
		return decodeAtomic
	case "bra", "brx", "ret", "exit", "trap", "brkpt":
		return decodeControl
	case "call":
		return decodeCall
	case "alloca", "stacksave", "stackrestore":
		return decodeStack
	case "bar", "barrier":
		return decodeBarrier
	case "shfl", "vote", "match", "redux", "activemask", "elect":
		return decodeWarp
	case "cp":
		return decodeAsyncCopy
	case "mbarrier":
		return decodeMbarrier
	case "wmma", "mma", "ldmatrix", "stmatrix", "movmatrix":
		return decodeMatrix
	case "nanosleep", "createpolicy", "membar", "fence", "prefetch", "prefetchu", "applypriority",
		"discard", "pmevent", "setmaxnreg":
		return decodeHint
	case "griddepcontrol":
		return decodeGridControl
	case "tex", "tld4":
		return decodeSampling
	case "suld", "sust", "sured":
		return decodeSurface
	case "txq", "suq":
		return decodeQuery
	case "istypep":
		return decodeImageTest
	case "wgmma":
		return decodeWarpgroup
	case "tensormap":
		return decodeTensorMap
	case "tcgen05", "multimem", "clusterlaunchcontrol":
		return func(s *spelling) form { return s.unsupported("the " + opcode + " family") }
	}
	return decodeArithmetic
}

func decode(mnemonic string) form {
	words := strings.Split(mnemonic, ".")
	s := &spelling{mnemonic: mnemonic, opcode: words[0], modifiers: words[1:]}
	f := decoderOf(s.opcode)(s)
	if len(s.modifiers) > 0 {
		s.fail("unexpected modifier .%s", s.modifiers[0])
	}
	if s.err != nil {
		return refusal(s.err)
	}
	return fenced(strings.Split(mnemonic, "."), f)
}
