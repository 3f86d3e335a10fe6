package command

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/cu"
)

// MemOps takes a step for each entry, because a batch is not atomic.
type MemOps struct {
	Entries []MemOp
	single  [1]MemOp // saves an allocation for the commonest batch
	// Disposable says that only one operation knows it, so that it can be used again.
	Disposable bool
}

// MemOp is an entry. A flush or a barrier has no word, and nothing to do: simulated memory is coherent.
type MemOp struct {
	Type cu.MemOpType
	effect.Word
}

func (m *MemOps) make(n int) {
	switch {
	case n <= cap(m.Entries):
		m.Entries = m.Entries[:n]
	case n == 1:
		m.Entries = m.single[:]
	default:
		m.Entries = make([]MemOp, n)
	}
}

// Reset empties the batch, so that it keeps nothing alive but a little room.
func (m *MemOps) Reset() {
	const keep = 4
	for i := range m.Entries {
		m.Entries[i] = MemOp{}
	}
	if m.Disposable = false; cap(m.Entries) > keep {
		m.Entries = nil
	}
}

// Declare implements Command.
func (m *MemOps) Declare(b *effect.Batch) {
	for i := range m.Entries {
		m.Entries[i].Declare(b)
	}
}

// Doing implements Command.
func (m *MemOps) Doing() string { return m.DoingAt(0).String() }

// DoingAt is Doing once the batch has got to an entry.
func (m *MemOps) DoingAt(i int) effect.Text {
	e := &m.Entries[i]
	if !e.IsWait() {
		return effect.Textf("is about to run %v", e.Type)
	}
	if e.Region.Addr == 0 {
		return effect.Textf("waits for another process's record of %v", e.Region.Name)
	}
	now, comparisons := e.Load(), [...]string{cu.GEQ: "GEQ", cu.EQ: "EQ", cu.AND: "AND", cu.NOR: "NOR"}
	t := effect.Textf("waits for %s %d on the %d-bit word at %v, which holds %d (%#x)",
		comparisons[e.Cond], e.Value, 8*e.Size, e.Region.At(e.Offset), now, now)
	if uint32(now) == memory.Poison {
		t = t.Addf(" and seems never to have been written")
	}
	if len(m.Entries) > 1 {
		t = t.Addf("; entry %d of a batch of %d", i, len(m.Entries))
	}
	return t
}

// IsWait reports whether the entry waits.
func (e *MemOp) IsWait() bool { return e.Type == cu.OpWait32 || e.Type == cu.OpWait64 }

// IsWrite reports whether the entry writes.
func (e *MemOp) IsWrite() bool { return e.Type == cu.OpWrite32 || e.Type == cu.OpWrite64 }

// Declare adds the entry's effect, if it has one.
func (e *MemOp) Declare(b *effect.Batch) {
	if e.IsWait() {
		b.AddWord(effect.Wait, &e.Word)
	} else if e.IsWrite() {
		b.AddWord(effect.Signal, &e.Word)
	}
}

// MemOpsName returns the driver function that submits such a batch.
func MemOpsName(ops []cu.MemOp) string {
	if len(ops) == 1 {
		switch ops[0].Type() {
		case cu.OpWait32:
			return "cuStreamWaitValue32"
		case cu.OpWait64:
			return "cuStreamWaitValue64"
		case cu.OpWrite32:
			return "cuStreamWriteValue32"
		case cu.OpWrite64:
			return "cuStreamWriteValue64"
		}
	}
	return "cuStreamBatchMemOp"
}
