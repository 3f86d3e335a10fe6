package exec

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/ordered"
)

// A card may deliver a transfer to pinned memory at any time before the host learns that it
// is done. We deliver as late as that, so a host that reads too early gets wrong bytes.

// A CPU that polls makes no call, so it gets the bytes after a grace time. That shrinks for
// a buffer which proves to be polled, and more slowly for the next ones.
const (
	longestGrace  = time.Second
	shortestGrace = time.Millisecond
)

// maxSpare bounds the room that is kept from one parcel for the next.
const maxSpare = 1 << 20

// parcel is the bytes of a transfer that have yet to reach pinned memory.
type parcel struct {
	op  *Op
	dst effect.Span
	// bytes has the rows with no gaps. It is nil once they are delivered.
	bytes *memory.Block
	due   time.Time
	// looked says that the CPU has used the buffer through its handle.
	looked bool
}

// parcels is all that a machine withholds.
type parcels struct {
	// byAddress has parcels whose spans, from first byte to last, do not overlap.
	byAddress ordered.Map[uint64, *parcel]
	some      atomic.Bool
	spare     *memory.Block
	// polled counts the buffers whose grace has run out.
	polled int
	timer  *time.Timer
	alarm  time.Time // when that fires, or zero
}

func addressOf(s *effect.Span) uint64 { return uint64(s.Region.Addr) + uint64(s.Offset) }

// divert returns what to apply in place of a command that is starting, and the parcel that this fills, if any.
func (op *Op) divert(cmd command.Applier) (command.Applier, *parcel) {
	m := op.in.Machine
	t, ok := cmd.(command.Transfer)
	if !ok || t.Target().Region == nil || !t.Target().Region.Host {
		return cmd, nil
	}
	dst := t.Target()
	p, live := m.Space.Find(dst.Region.Addr)
	if !live || p.Managed || p.Shared || op.Awaited() || m.Sched.Watches(addressOf(dst), dst.End()-dst.Offset) {
		return cmd, nil
	}
	m.Need(dst) // which may leave its room
	bytes := m.parcels.spare
	if size := dst.Width * dst.Height * dst.Depth; bytes == nil || bytes.Size() != size {
		bytes = m.Budget.NewScratch(size)
	}
	if m.parcels.spare = nil; bytes == nil {
		return cmd, nil
	}
	return t.Into(bytes), &parcel{op: op, dst: *dst, bytes: bytes}
}

// prepare readies host memory for a batch that is starting. Unless its stores are withheld, the CPU may see them.
func (m *Machine) prepare(b *effect.Batch, op *Op) {
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Region != nil && e.Region.Exposed() {
			if m.Need(&e.Span); e.Stores() && b.Withheld == nil {
				m.glimpse(&op.Clock)
			}
		}
	}
}

// glimpse is the host's Glimpse. Clocks know of flags only if the sink follows memory.
func (m *Machine) glimpse(c *hb.Clock) {
	if !m.Watched {
		c = nil
	}
	m.Host.Glimpse(c)
}

// see is likewise the host's See.
func (m *Machine) see(c *hb.Clock) {
	if !m.Watched {
		m.Host.Glimpse(nil)
	}
	m.Host.See(c)
}

// within returns the last parcel that overlaps a span, or nil.
func (all *parcels) within(s *effect.Span) (found *parcel) {
	if all.byAddress.Len() > 0 && s.Region.Addr != 0 {
		all.byAddress.Descend(uint64(s.Region.Addr)+uint64(s.End())-1, func(_ uint64, p *parcel) bool {
			// Its region may be one that was registered at the same address before.
			if uint64(p.dst.Region.Addr)+uint64(p.dst.End()) > addressOf(s) {
				found = p
			}
			return false
		})
	}
	return found
}

// Need delivers what is withheld from a span.
func (m *Machine) Need(s *effect.Span) {
	for p := m.parcels.within(s); p != nil; p = m.parcels.within(s) {
		p.deliver()
	}
}

func (m *Machine) needAll(r *effect.Region) {
	if r.Host {
		all := effect.Line(r, 0, r.Size)
		m.Need(&all)
	}
}

// deliver is Glimpsed, after the same for all that the parcel follows.
func (p *parcel) deliver() {
	p.op.in.Machine.glimpse(&p.op.Clock)
	p.Glimpsed()
}

// Look is told, with no lock held, that the CPU is about to use r. To look twice is to poll.
func (m *Machine) Look(r *effect.Region) {
	if !m.parcels.some.Load() {
		return
	}
	m.Sched.Lock()
	defer m.Sched.Unlock()
	all := effect.Line(r, 0, r.Size)
	if p := m.parcels.within(&all); p != nil && p.looked {
		m.Need(&all)
	} else if p != nil {
		p.looked = true
	}
}

// DeliverAll delivers all that is withheld, and reports whether there was any.
func (m *Machine) DeliverAll() bool {
	all := m.parcels.byAddress.Values()
	for _, p := range all {
		p.deliver()
	}
	if t := m.parcels.timer; t != nil {
		t.Stop()
		m.parcels.alarm = time.Time{}
	}
	return len(all) > 0
}

// rows calls f with each row of the destination, and the bytes that it is to get.
func (p *parcel) rows(f func(at int, fresh []byte)) {
	rest := p.bytes.Flat()
	for y, z := range p.dst.Rows() {
		f(p.dst.At(y, z), rest[:p.dst.Width])
		rest = rest[p.dst.Width:]
	}
}

// spoil poisons each 8 bytes that would be right already. The others stay stale, as does a lone
// word, so a CPU that polls for a change sees none before the real one.
func (p *parcel) spoil() {
	const unit, poison = 8, uint64(memory.Poison)<<32 | uint64(memory.Poison)
	if p.bytes.Size() <= unit || p.dst.Region.Freed != nil {
		return
	}
	p.rows(func(at int, fresh []byte) {
		old := p.dst.Region.Block.Flat()[at:][:len(fresh)]
		for i := -(int(p.dst.Region.Addr) + at) & (unit - 1); i+unit <= len(old); i += unit {
			if binary.LittleEndian.Uint64(old[i:]) == binary.LittleEndian.Uint64(fresh[i:]) {
				binary.LittleEndian.PutUint64(old[i:], poison)
			}
		}
	})
}

// withhold keeps a parcel whose transfer is done.
func (m *Machine) withhold(p *parcel) {
	all, r := &m.parcels, p.dst.Region
	m.Need(&p.dst)
	all.byAddress.Set(addressOf(&p.dst), p)
	all.some.Store(true)
	grace := max(longestGrace>>min(all.polled, 4)>>(2*r.Polls), shortestGrace)
	p.due = time.Now().Add(grace)
	m.setAlarm(p.due)
	m.Host.Watch(&p.op.Clock, p)
	if m.Sched.Watches(addressOf(&p.dst), p.dst.End()-p.dst.Offset) {
		p.deliver()
	}
}

func (m *Machine) setAlarm(at time.Time) {
	switch all := &m.parcels; {
	case !all.alarm.IsZero() && !all.alarm.After(at):
	case all.timer == nil:
		all.alarm, all.timer = at, time.AfterFunc(time.Until(at), m.endGrace)
	default:
		all.alarm = at
		all.timer.Reset(time.Until(at))
	}
}

func (m *Machine) endGrace() {
	m.Sched.Lock()
	defer m.Sched.Unlock()
	m.parcels.alarm = time.Time{}
	now, polled := time.Now(), map[*effect.Region]bool{}
	for _, p := range m.parcels.byAddress.Values() {
		switch {
		case p.bytes == nil:
		case p.due.After(now):
			m.setAlarm(p.due)
		default:
			polled[p.dst.Region] = true
			p.deliver()
		}
	}
	if m.Sched.Waiters() == 0 { // a host that waits for other work is not polling
		for r := range polled {
			if r.Polls == 0 {
				m.parcels.polled++
			}
			r.Polls = min(r.Polls+1, 8)
		}
	}
	m.Sched.HandOff()
}

// Glimpsed implements [hb.Watcher]. It delivers the bytes.
func (p *parcel) Glimpsed() {
	if p.bytes == nil {
		return
	}
	m, r := p.op.in.Machine, p.dst.Region
	m.parcels.byAddress.Delete(addressOf(&p.dst))
	m.parcels.some.Store(m.parcels.byAddress.Len() > 0)
	if r.Freed == nil {
		from := 0
		p.rows(func(at int, fresh []byte) {
			memory.Copy(r.Block, at, p.bytes, from, len(fresh))
			from += len(fresh)
		})
	}
	if p.bytes.Size() <= maxSpare {
		m.parcels.spare = p.bytes
	}
	p.bytes = nil
	// Another batch may be under way, and the sink may deliver more.
	b := m.spareBatch()
	b.Add(effect.Write, p.dst)
	m.emit(b, &p.op.Actor, effect.Delivered)
	m.spare(b)
}

// maxSpareBatches is more than are usually under way at once.
const maxSpareBatches = 16

// spare takes back a batch whose last effects have been emitted.
func (m *Machine) spare(b *effect.Batch) {
	if b.Reset(); len(m.spareBatches) < maxSpareBatches {
		m.spareBatches = append(m.spareBatches, b)
	}
}

func (m *Machine) spareBatch() (b *effect.Batch) {
	last := len(m.spareBatches) - 1
	if last < 0 {
		return new(effect.Batch)
	}
	b, m.spareBatches = m.spareBatches[last], m.spareBatches[:last]
	return b
}
