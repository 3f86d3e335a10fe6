// Package ir checks PTX, links it, and turns it into basic blocks of instructions that are plain data.
//
// [Link] makes a [Program] of modules. [Kernel.Plan] optimizes the functions that a kernel reaches, and
// [Program.Load] gives the variables addresses. Nothing here changes while a kernel runs.
// docs/kernels-engine.md describes the design and its limits.
package ir

import (
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

// Program is linked PTX. It is safe for concurrent use; treat its fields as read-only.
type Program struct {
	Version syntax.Version // the highest among the modules
	Target  string         // likewise
	SM      int            // the number in Target

	Kernels   []*Kernel
	Variables []*Variable // those in .global and .const, which need device memory

	Functions []*Function // indexed by their ID

	// Plain, if it is set before any kernel is compiled, forgoes the optimizer and asks whoever
	// runs the program to take no fast path. That is the reference that tests compare with.
	Plain bool

	kernels map[string]*Kernel
	// A sync.Map here would be compiled again in each package that can reach a Program.
	deriving sync.Mutex
	derived  []any

	// mu is held while a kernel is planned.
	mu       sync.Mutex
	deferral *deferral // nil if all functions were lowered by Link
	widened  bool
}

// Derived returns what a reader of a program, such as an interpreter, has built from it. There is one
// value of each type, which lives as long as the program. build must not call Derived.
func Derived[T any](p *Program, build func(*Program) *T) *T {
	p.deriving.Lock()
	defer p.deriving.Unlock()
	for _, v := range p.derived {
		if found, ok := v.(*T); ok {
			return found
		}
	}
	built := build(p)
	p.derived = append(p.derived, built)
	return built
}

// Kernel returns the kernel with the given name, or nil.
func (p *Program) Kernel(name string) *Kernel {
	return p.kernels[name]
}

// Variable is a module variable in device memory.
type Variable struct {
	Name        string // not unique, if several modules or functions keep theirs private
	Space       syntax.Space
	Size, Align int64
	Managed     bool
	// Reference is "texref" or "surfref" for a variable whose address is the object that is bound to it, or 0.
	Reference string

	decl    *syntax.Variable
	targets []*Symbol // what each of decl.Init takes the address of, if any does
}

// Param is a parameter of a kernel.
type Param struct {
	Name                string
	Type                string // such as ".u64" or ".b8[16]"
	Offset, Size, Align int
}

// Kernel is an entry point. A bound that the PTX does not state is zero.
type Kernel struct {
	Name       string
	Params     []Param
	ParamBytes int

	MaxThreads      cu.Dim3 // .maxntid, which bounds only the product
	RequiredThreads cu.Dim3 // .reqntid
	RequiredCluster cu.Dim3 // .reqnctapercluster
	ExplicitCluster bool    // .explicitcluster
	MaxClusterRank  int     // .maxclusterrank
	MinBlocksPerSM  int     // .minnctapersm
	MaxRegisters    int     // .maxnreg

	program *Program
	entry   *Function
	once    sync.Once
	plan    Plan
}

// Resources is what a kernel, with all that it calls, needs of a card.
type Resources struct {
	Registers   int // an estimate, for each thread, that respects the kernel's bounds
	SharedBytes int // static
	LocalBytes  int // for each thread, recursion aside
	ConstBytes  int // of the whole program
}

// Program returns the program that the kernel is part of.
func (k *Kernel) Program() *Program { return k.program }

// Plan is what all launches of a kernel have in common.
type Plan struct {
	Err       error       // an *UnsupportedError, the *syntax.Error of a deferred body, or nil
	Functions []*Function // those with a body that it can reach, and first the kernel itself
	Resources Resources

	SharedOffsets map[*Symbol]int
	DynamicOffset int  // where dynamic shared memory starts
	UsesReserved  bool // whether it may touch the reserved shared memory
	Triggers      bool // whether it may run griddepcontrol.launch_dependents
	SyncsBlock    bool // whether it may run __syncthreads
	AsyncProxy    bool // it has bulk copies or wgmma
	StackBytes    int  // the stack used with no recursion, as a stack limit counts it

	// PollsAtomically says that it uses the result of an atomic that does more than count among the device's threads.
	PollsAtomically bool
	// ReadsAtomics says that it uses the result of one outside shared memory.
	ReadsAtomics bool
	// Signals says that it has fences, or ways to order accesses outside shared memory other than atomics.
	Signals bool
	// Timed says that it may sleep or read the clock.
	Timed bool
	// Managed is the addresses in managed variables that it names.
	Managed []Constant

	sharedAlign int      // the strictest of a shared variable
	supplied    []string // the driver's functions that it can reach
	stacks      map[*Function]int
}

// Limits of a launch. A card's own may be tighter.
const (
	MaxBlockThreads  = 1024
	MaxClusterBlocks = 16
)
