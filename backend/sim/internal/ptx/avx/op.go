package avx

// Op is an instruction, by its VEX encoding.
type Op struct {
	prefix, table, code uint8
	form                form
	flags               uint8
	digit               uint8 // which shift it is
}

// form is an instruction's operands.
type form uint8

const (
	binaryForm form = iota
	unaryForm
	shiftForm    // by an immediate
	selectForm   // its third source is named in the immediate
	fusedForm    // its third source is also its result
	reversedForm // it is unary, and its result is where a source usually is
)

const (
	hasImmediate = 1 << iota
	setsW
	commutes
	keepsWithZero // a second source of zero gives the first
	short         // it works on 128 bits
)

// The values of the fields pp and mmmmm.
const (
	bare, p66, pF3, pF2 = 0, 1, 2, 3
	t0F, t38, t3A       = 1, 2, 3
)

func binary(prefix, table, code, flags uint8) Op {
	return Op{prefix, table, code, binaryForm, flags, 0}
}
func unary(prefix, table, code, flags uint8) Op { return Op{prefix, table, code, unaryForm, flags, 0} }
func shift(code, digit uint8) Op                { return Op{p66, t0F, code, shiftForm, hasImmediate, digit} }

// The instructions. They work on 32-bit lanes unless their names say otherwise.
var (
	Add      = binary(p66, t0F, 0xfe, commutes|keepsWithZero)
	Sub      = binary(p66, t0F, 0xfa, keepsWithZero)
	Add64    = binary(p66, t0F, 0xd4, commutes|keepsWithZero)
	Sub64    = binary(p66, t0F, 0xfb, keepsWithZero)
	Mul      = binary(p66, t38, 0x40, commutes)
	MulEvenU = binary(p66, t0F, 0xf4, commutes)
	MulEvenS = binary(p66, t38, 0x28, commutes)
	Dot16    = binary(p66, t0F, 0xf5, commutes)
	And      = binary(p66, t0F, 0xdb, commutes)
	AndNot   = binary(p66, t0F, 0xdf, 0) // it inverts the first
	Or       = binary(p66, t0F, 0xeb, commutes|keepsWithZero)
	Xor      = binary(p66, t0F, 0xef, commutes|keepsWithZero)
	MinS     = binary(p66, t38, 0x39, commutes)
	MaxS     = binary(p66, t38, 0x3d, commutes)
	MinU     = binary(p66, t38, 0x3b, commutes)
	MaxU     = binary(p66, t38, 0x3f, commutes)
	Equal    = binary(p66, t0F, 0x76, commutes)
	Greater  = binary(p66, t0F, 0x66, 0)
	Greater8 = binary(p66, t0F, 0x64, 0)
	Abs      = unary(p66, t38, 0x1e, 0)
	// Select gives the second source where the sign of the third is set, and else the first. Select8 goes by bytes.
	Select  = Op{p66, t3A, 0x4a, selectForm, 0, 0}
	Select8 = Op{p66, t3A, 0x4c, selectForm, 0, 0}

	Left       = shift(0x72, 6)
	RightU     = shift(0x72, 2)
	RightS     = shift(0x72, 4)
	Left16     = shift(0x71, 6)
	RightU16   = shift(0x71, 2)
	RightS16   = shift(0x71, 4)
	Left64     = shift(0x73, 6)
	RightU64   = shift(0x73, 2)
	LeftBy     = binary(p66, t38, 0x47, 0)
	RightUBy   = binary(p66, t38, 0x45, 0)
	RightSBy   = binary(p66, t38, 0x46, 0)
	Left64By   = binary(p66, t38, 0x47, setsW)
	RightU64By = binary(p66, t38, 0x45, setsW)

	ZipLow       = binary(p66, t0F, 0x62, 0)
	ZipHigh      = binary(p66, t0F, 0x6a, 0)
	ZipLow64     = binary(p66, t0F, 0x6c, 0)
	ZipHigh64    = binary(p66, t0F, 0x6d, 0)
	ShuffleWords = binary(bare, t0F, 0xc6, hasImmediate)
	ShuffleBytes = binary(p66, t38, 0x00, 0)
	Permute64    = unary(p66, t3A, 0x00, hasImmediate|setsW)
	Blend        = binary(p66, t3A, 0x02, hasImmediate)
	Insert128    = binary(p66, t3A, 0x38, hasImmediate)
	Pack16       = binary(p66, t38, 0x2b, 0)
	Unpack16     = unary(p66, t38, 0x33, 0)
	Unpack32     = unary(p66, t38, 0x35, 0)

	// These convert between 128 bits of the narrower type and 256 of the wider.
	SingleToDouble = unary(bare, t0F, 0x5a, 0)
	DoubleToSingle = unary(p66, t0F, 0x5a, 0)
	IntToDouble    = unary(pF3, t0F, 0xe6, 0)
	HalfToSingle   = unary(p66, t38, 0x13, 0)
	SingleToHalf   = Op{p66, t3A, 0x1d, reversedForm, hasImmediate, 0}
	IntToSingle    = unary(bare, t0F, 0x5b, 0)
	SingleToInt    = unary(pF3, t0F, 0x5b, 0) // it truncates

	Single = floats(bare, 0x08, 0)
	Double = floats(p66, 0x09, setsW)
)

// Floats is the instructions of one precision.
type Floats struct{ Add, Sub, Mul, Div, Min, Max, Sqrt, Round, Compare, Fused Op }

func floats(prefix, round, w uint8) Floats {
	return Floats{
		Add: binary(prefix, t0F, 0x58, commutes), Sub: binary(prefix, t0F, 0x5c, 0), Mul: binary(prefix, t0F, 0x59, commutes),
		Div: binary(prefix, t0F, 0x5e, 0), Min: binary(prefix, t0F, 0x5d, 0), Max: binary(prefix, t0F, 0x5f, 0),
		Sqrt: unary(prefix, t0F, 0x51, 0), Round: unary(p66, t3A, round, hasImmediate),
		Compare: binary(prefix, t0F, 0xc2, hasImmediate), Fused: Op{p66, t38, 0xb8, fusedForm, w | commutes, 0},
	}
}

var (
	moveIn, moveOut       = unary(pF3, t0F, 0x6f, 0), unary(pF3, t0F, 0x7f, 0)
	moveIn128, moveOut128 = unary(pF3, t0F, 0x6f, short), unary(pF3, t0F, 0x7f, short)
	extract128, signs     = unary(p66, t3A, 0x39, hasImmediate), unary(bare, t0F, 0x50, 0)
	unpack8               = unary(p66, t38, 0x31, 0)
	// splats is by the size of what is repeated.
	splats = [...]Op{1: unary(p66, t38, 0x78, 0), 2: unary(p66, t38, 0x79, 0), 4: unary(p66, t38, 0x58, 0), 8: unary(p66, t38, 0x59, 0), 16: unary(p66, t38, 0x5a, 0)}
)
