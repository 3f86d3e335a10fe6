package shadow

import "golang.org/x/sys/cpu"

func (l *Lanes) bounds() (least, most uint32) {
	if l.Active == nil || !cpu.X86.HasAVX2 {
		return l.boundsPortably()
	}
	return boundsAVX2(l.Offsets[:32*len(l.Active)], &l.Active[0])
}

//go:noescape
func boundsAVX2(offsets []uint32, active *uint32) (least, most uint32)
