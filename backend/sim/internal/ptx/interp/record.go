package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// These tell of accesses that are in bounds. Each is called only if b.watched.

// notice is for any access, and reports whether it is the Recorder's business.
func (b *block) notice(o *op, r *region) bool {
	if b.parked && (r.Device || r.Space == syntax.Shared) {
		b.reportBypass(o)
	}
	if b.phases != nil && r.Device {
		b.notePhases(o, r)
	}
	b.storedOut = b.storedOut || r.Device && len(o.Dst) == 0
	return r.Device && b.worker.recorder != nil
}

// recordLane tells the Recorder of one lane's access.
func (b *block) recordLane(a *access, o *op, lane int, r *region, offset uint64) {
	var suspect bool
	switch addr := r.Base + offset; {
	case !b.notice(o, r):
	case b.widened(o):
		b.recordWidened(a, o, lane, r, offset)
	case o.Unread != 0:
		suspect = b.recordElements(a, o, addr, rowsOf{int(a.Size), 0, 1, 1})
	default:
		suspect = b.worker.recorder.Range(a.Recorded(), addr, int(a.Size), 1)
	}
	if suspect {
		b.blame(a, o, lane, r.Base+offset)
	}
}

// recordRows tells of a dense access, whose first row is at offset.
func (b *block) recordRows(a *access, o *op, addr *value, r *region, offset uint64, rows rowsOf) {
	if b.reports(a, r) {
		b.reportRows(a, o, addr, r, int(offset), rows.bytes, rows.pitch, rows.count)
	}
	if !b.notice(o, r) {
		return
	}
	var suspect bool
	switch {
	case b.widened(o):
		for lane := range b.active.All() {
			b.recordWidened(a, o, lane, r, b.addressAt(o, lane)-r.Base)
		}
	case o.Unread != 0:
		suspect = b.recordElements(a, o, r.Base+offset, rows)
	case rows.pitch == 0:
		suspect = b.worker.recorder.Range(a.Recorded(), r.Base+offset, rows.bytes, rows.times*rows.count)
	default:
		suspect = b.worker.recorder.Rows(a.Recorded(), r.Base+offset, rows.bytes, rows.times, rows.pitch, rows.count)
	}
	for lane := b.First; suspect && lane <= b.Last; lane++ {
		suspect = !b.active.Has(lane) || !b.blame(a, o, lane, b.addressAt(o, lane))
	}
}

// recordBatch tells of a batch whose offsets are relative to its region.
func (b *block) recordBatch(a *access, o *op, part *batch) {
	r := part.region
	if b.reports(a, r) {
		b.reportBatch(a, o, part)
	}
	if !b.notice(o, r) {
		return
	}
	if b.widened(o) {
		for lane := range part.lanes.All() {
			b.recordWidened(a, o, part.lo*warpSize+lane, r, uint64(part.offsets[lane]))
		}
		return
	}
	if rows := b.fields(a, o, part); rows.Count > 0 && o.Unread == 0 {
		if !b.worker.recorder.Rows(a.Recorded(), r.Base+uint64(rows.Offset), rows.Bytes, 1, rows.Pitch, rows.Count) {
			return
		}
	} else if !b.recordScatter(a, o, r, part.offsets, part.lanes) {
		return
	}
	for lane := range part.lanes.All() {
		if b.blame(a, o, part.lo*warpSize+lane, r.Base+uint64(part.offsets[lane])) {
			return
		}
	}
}

// fields returns a row for each lane, if the batch is all that are running and each has one field of an array of small structs.
func (b *block) fields(a *access, o *op, part *batch) (rows effect.ByteRows) {
	const largest = 32
	if v := b.addresses(o); part.region.Device && !v.Varying && v.DX > a.Size && v.DX <= largest && b.inLine(&v.Value) && part.lanes.Count() == b.Count {
		rows = effect.ByteRows{Offset: int(part.offsets[b.First%warpSize]), Bytes: int(a.Size), Pitch: int(v.DX), Count: b.Count}
	}
	return rows
}

// rowsOf is count rows of memory, each of whose bytes the running lanes touch so many times.
type rowsOf struct{ bytes, pitch, count, times int }
