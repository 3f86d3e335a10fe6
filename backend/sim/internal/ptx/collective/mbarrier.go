package collective

// mbarrier is the opaque 64-bit word of an mbarrier, unpacked. Each count is modulo its field.
type mbarrier struct{ expected, pending, bytes, phase uint64 }

const (
	field = 21
	ones  = 1<<field - 1
)

func unpack(word uint64) mbarrier {
	return mbarrier{word & ones, word >> field & ones, word >> (2 * field) & ones, word >> 63}
}

func (m *mbarrier) pack() uint64 {
	return m.expected&ones | m.pending&ones<<field | m.bytes&ones<<(2*field) | m.phase<<63
}

func (m *mbarrier) arrive(count uint64) {
	if m.pending -= count; (m.pending|m.bytes)&ones == 0 {
		m.pending, m.phase = m.expected, m.phase^1
	}
}

// Pending is mbarrier.pending_count.
func Pending(state uint64) uint64 { return unpack(state).pending }

// Phase returns the parity of an mbarrier's current phase.
func Phase(word uint64) uint64 { return unpack(word).phase }

// Outstanding returns the bytes that the phase still expects. They are negative if more have come.
func Outstanding(word uint64) int {
	return int(int64(unpack(word).bytes) << (64 - field) >> (64 - field))
}

// MbarrierAction is what an instruction does to an mbarrier.
type MbarrierAction uint8

// The actions, each with what its operand is.
const (
	Init       MbarrierAction = iota // a count
	Invalidate                       // 0
	ExpectTx                         // bytes
	CompleteTx                       // bytes
	Arrive                           // a count, or with Expects bytes
	Defer                            // a count of further arrivals that this phase needs
	TestState                        // the state that an arrival returned
	TestParity                       // a phase's parity
)

// Mbarrier is an operation on an mbarrier.
type Mbarrier struct {
	Action         MbarrierAction
	Drops, Expects bool // of an arrival
}

// Tests reports whether the operation only reads.
func (x Mbarrier) Tests() bool { return x.Action >= TestState }

// Apply returns the mbarrier's new word, and the instruction's result.
func (x Mbarrier) Apply(word, operand uint64) (next, result uint64) {
	m := unpack(word)
	switch x.Action {
	case Init, Invalidate:
		m = mbarrier{expected: operand, pending: operand}
	case ExpectTx:
		m.bytes += operand
	case CompleteTx:
		m.bytes -= operand
		m.arrive(0)
	case Arrive:
		if x.Expects {
			m.bytes, operand = m.bytes+operand, 1
		}
		m.expected -= operand * uint64(bit(x.Drops))
		result = m.pack()
		m.arrive(operand)
	case Defer:
		m.pending += operand
	case TestState:
		result = operand>>63 ^ m.phase
	case TestParity:
		result = operand&1 ^ m.phase
	}
	return m.pack(), result
}
