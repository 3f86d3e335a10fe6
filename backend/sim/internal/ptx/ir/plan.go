package ir

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func newPlan(k *Kernel) Plan {
	p := Plan{SharedOffsets: make(map[*Symbol]int), stacks: make(map[*Function]int)}
	program := k.program
	program.mu.Lock()
	defer program.mu.Unlock()
	if !program.widened {
		program.noteWidened(slices.DeleteFunc(slices.Clone(program.Functions), func(fn *Function) bool { return fn.Blocks == nil }))
		program.widened = true
	}
	if program.deferral != nil {
		if p.Err = program.deferral.lower(program, k.entry); p.Err != nil {
			return p
		}
	}
	p.StackBytes = p.visit(k.program, k.entry)
	registers := 0
	for _, fn := range p.Functions {
		if err := fn.compile(k.program.Plain); err != nil && p.Err == nil {
			named := *err
			named.Kernel = k.Name
			p.Err = &named
		}
		registers = max(registers, fn.registers())
		fn.eachOp(func(o *Op) {
			switch x := o.Inst.(type) {
			case *BulkCopy, *Product:
				p.AsyncProxy, p.Signals = true, true
			case *Transfer:
				p.Signals = p.Signals || x.Coherent && x.Space != syntax.Shared
			case Simple:
				p.Signals, p.Timed = p.Signals || x >= FenceBlock && x <= FenceSystem, p.Timed || x == Sleep
			case ReadClock:
				p.Timed = true
			case *Atomic:
				p.ReadsAtomics = p.ReadsAtomics || len(o.Dst) > 0 && x.Space != syntax.Shared
			case *Surface:
				p.Signals = true
			}
			barrier, _ := o.Inst.(Barrier)
			p.Triggers, p.SyncsBlock = p.Triggers || o.Inst == LaunchDependents, p.SyncsBlock || barrier.Whole
		})
		p.UsesReserved, p.PollsAtomically = p.UsesReserved || fn.reservedShared, p.PollsAtomically || fn.pollsAtomically
		for _, c := range fn.Constants {
			if s := c.Symbol; s != nil && s.Space() == syntax.Global && program.Variables[s.index].Managed {
				p.Managed = append(p.Managed, c)
			}
		}
		p.Resources.LocalBytes += fn.LocalBytes
	}
	p.Resources.LocalBytes = min(p.Resources.LocalBytes, p.StackBytes)
	p.Resources.Registers = k.boundRegisters(registers)
	p.layOutShared()
	for _, v := range k.program.Variables {
		if v.Space == syntax.Const {
			p.Resources.ConstBytes = alignUp(p.Resources.ConstBytes, int(v.Align)) + int(v.Size)
		}
	}
	p.stacks = nil
	return p
}

// visit lists the functions that fn can reach and returns the stack of its deepest chain of calls.
func (p *Plan) visit(program *Program, fn *Function) int {
	if !fn.defined && fn.Builtin != 0 && !slices.Contains(p.supplied, fn.Name) {
		p.supplied = append(p.supplied, fn.Name)
	}
	if bytes, seen := p.stacks[fn]; seen || !fn.defined {
		return bytes
	}
	p.stacks[fn], p.Functions = 0, append(p.Functions, fn)
	deepest := 0
	for _, callee := range fn.callees {
		deepest = max(deepest, p.visit(program, callee)+CallOverhead)
	}
	if fn.callsPointers {
		if program.deferral != nil {
			program.deferral.lowerAll(program)
		}
		for _, callee := range program.Functions {
			if callee.addressTaken && !callee.kernel {
				deepest = max(deepest, p.visit(program, callee)+CallOverhead)
			}
		}
	}
	p.stacks[fn] = fn.LocalBytes + deepest
	return p.stacks[fn]
}

// sharedOrder returns the key by which ptxas sorts shared variables. What other modules can see comes first,
// and in each part the module's variables precede the functions' own. The rest is the order of declaration.
func sharedOrder(s *Symbol) []int {
	top := cmp.Or(s.owner, s)
	return []int{
		int(bit(top.linkage == syntax.Internal)), int(bit(s.owner != nil)), top.module,
		int(top.first.Line), int(top.first.Column), int(s.pos.Line), int(s.pos.Column),
	}
}

func (p *Plan) layOutShared() {
	var used []*Symbol
	for _, fn := range p.Functions {
		used = append(used, fn.shared...)
	}
	slices.SortFunc(used, func(a, b *Symbol) int { return slices.Compare(sharedOrder(a), sharedOrder(b)) })
	var dynamic []*Symbol
	end, align := ReservedShared, MaxAccess
	for _, s := range slices.Compact(used) {
		if p.sharedAlign = max(p.sharedAlign, s.variable.Align); s.dynamicShared() {
			dynamic, align = append(dynamic, s), max(align, s.variable.Align)
		} else {
			p.SharedOffsets[s] = alignUp(end, s.variable.Align)
			end = p.SharedOffsets[s] + int(s.variable.Size())
		}
	}
	p.Resources.SharedBytes, p.DynamicOffset = end-ReservedShared, alignUp(end, align)
	for _, s := range dynamic {
		p.SharedOffsets[s] = p.DynamicOffset
	}
}

// SharedBias returns how far a device's shared addresses lie below SharedOffsets: before sm_90 they start at 0.
func (p *Plan) SharedBias(capability int) int {
	if capability == 0 || capability >= 90 || p.UsesReserved || p.sharedAlign > ReservedShared {
		return 0
	}
	return ReservedShared
}

// registers estimates a card's registers from the most that are live at once.
func (fn *Function) registers() int {
	n := 2 // the stack pointer and one that ptxas keeps
	for _, c := range fn.Classes {
		n += LaneBytes[c] / 4
	}
	return n
}

// boundRegisters keeps an estimate where ptxas would, by spilling.
func (k *Kernel) boundRegisters(n int) int {
	const fewest, most, perSM, unbounded = 8, 255, 64 << 10, 64
	if k.MaxRegisters > 0 {
		n = min(n, k.MaxRegisters)
	}
	threads := max(k.MaxThreads.Count(), k.RequiredThreads.Count())
	if threads <= 0 {
		// PTX holds values for longer than machine code does, and an
		// overestimate would refuse large blocks that a card accepts.
		return max(min(n, unbounded), fewest)
	}
	fits := perSM / alignUp(min(threads, MaxBlockThreads), warpSize) / max(k.MinBlocksPerSM, 1) &^ 7
	return max(min(n, fits, most), fewest)
}

// Resources compiles the kernel if need be, and returns what it uses.
func (k *Kernel) Resources() Resources { return k.Plan().Resources }

// Calls reports whether the kernel can reach a function that the driver supplies, such as malloc.
func (k *Kernel) Calls(name string) bool { return slices.Contains(k.Plan().supplied, name) }

// Compile prepares the kernel ahead of its first launch. It returns the
// error that a launch would.
func (k *Kernel) Compile() error { return k.Plan().Err }

// Plan compiles the kernel if need be.
func (k *Kernel) Plan() *Plan {
	k.once.Do(func() { k.plan = newPlan(k) })
	return &k.plan
}
