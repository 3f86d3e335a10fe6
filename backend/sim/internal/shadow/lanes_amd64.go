package shadow

import "golang.org/x/sys/cpu"

var everyLane = [...]uint32{0xffffffff}

// vectors returns the offsets that fill whole vectors, their bits, and the step from one byte of those to the next.
func (l *Lanes) vectors() (offsets []uint32, active *uint32, step int) {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2:
		return nil, nil, 0
	case l.Active == nil:
		return l.Offsets[:len(l.Offsets)&^7], &everyLane[0], 0
	}
	return l.Offsets[:32*len(l.Active)], &l.Active[0], 1
}

func (l *Lanes) bounds() (least, most uint32) {
	offsets, active, step := l.vectors()
	if least, most = l.boundsFrom(len(offsets)); len(offsets) > 0 {
		lo, hi := boundsAVX2(offsets, active, step)
		least, most = min(least, lo), max(most, hi)
	}
	return least, most
}

func (l *Lanes) mark(m *marking) {
	offsets, active, step := l.vectors()
	if l.markFrom(len(offsets), m); len(offsets) > 0 {
		markAVX2(offsets, active, step, m)
	}
}

func steps(offsets *Warp, least, spare uint32) uint32 {
	if cpu.X86.HasAVX2 {
		return stepsAVX2(offsets, least, spare)
	}
	return eachStep(offsets, least, spare)
}

//go:noescape
func stepsAVX2(offsets *Warp, least, spare uint32) uint32

//go:noescape
func boundsAVX2(offsets []uint32, active *uint32, step int) (least, most uint32)

//go:noescape
func markAVX2(offsets []uint32, active *uint32, step int, m *marking)
