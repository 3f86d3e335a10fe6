//go:build !amd64

package shadow

func (l *Lanes) bounds() (least, most uint32) { return l.boundsFrom(0) }

func (l *Lanes) mark(m *marking) { l.markFrom(0, m) }

func steps(offsets *Warp, least, spare uint32) uint32 { return eachStep(offsets, least, spare) }
