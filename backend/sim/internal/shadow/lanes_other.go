//go:build !amd64

package shadow

func (l *Lanes) bounds() (least, most uint32) { return l.boundsFrom(0) }

func (l *Lanes) mark(m *marking) { l.markFrom(0, m) }
