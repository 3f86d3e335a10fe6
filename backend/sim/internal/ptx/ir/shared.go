package ir

// SharedVariable is a variable in shared memory. A dynamic one has the size that its launch gives.
type SharedVariable struct {
	Name    string
	Size    int
	Dynamic bool
}

// SharedAt returns the variable that starts nearest below a shared address of any block, or else
// the first, and the address's offset from it. It is false if the kernel has none.
func (p *Plan) SharedAt(addr uint64, capability int) (v SharedVariable, offset int, ok bool) {
	// An index that is negative borrows from the block's rank.
	const spare = 64 - RankShift
	at := int(int64(addr<<spare)>>spare) + p.SharedBias(capability)
	for s, start := range p.SharedOffsets {
		switch o := at - start; {
		case !ok, o >= 0 && (offset < 0 || o < offset), o < 0 && offset < o, o == offset && s.name < v.Name:
			v, offset, ok = SharedVariable{s.name, int(s.variable.Size()), s.dynamicShared()}, o, true
		}
	}
	return v, offset, ok
}
