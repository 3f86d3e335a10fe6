//go:build !amd64

package shadow

func (l *Lanes) bounds() (least, most uint32) { return l.boundsPortably() }
