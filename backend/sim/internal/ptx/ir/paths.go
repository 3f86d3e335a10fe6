package ir

// Paths remembers which basic blocks lead to which, in compiled functions. The zero value knows none.
type Paths struct{ reached map[*Block][]bool }

// LeadsTo reports whether a way leads from one basic block to a later one.
func (p *Paths) LeadsTo(fn *Function, from, to int32) bool { return to >= from && p.from(fn, from)[to] }

// LeadsToLine reports whether a way leads from a basic block to one that ends at a PTX line.
func (p *Paths) LeadsToLine(fn *Function, from, line int32) bool {
	for pc, reached := range p.from(fn, from) {
		if ops := fn.Blocks[pc].Ops; reached && ops[len(ops)-1].Line == line {
			return true
		}
	}
	return false
}

func (p *Paths) from(fn *Function, from int32) []bool {
	reached := p.reached[&fn.Blocks[from]]
	if reached == nil {
		reached = make([]bool, len(fn.Blocks))
		for work := []int32{from}; len(work) > 0; work = work[1:] {
			if pc := work[0]; !reached[pc] {
				reached[pc], work = true, append(work, fn.Blocks[pc].Succs...)
			}
		}
		if p.reached == nil {
			p.reached = make(map[*Block][]bool)
		}
		p.reached[&fn.Blocks[from]] = reached
	}
	return reached
}
