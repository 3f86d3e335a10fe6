package allocator

import (
	"cmp"
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/machine"
	"github.com/cutwin/cutwin/backend/sim/internal/managed"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/gomem"
	"github.com/cutwin/cutwin/internal/label"
)

// Allocation is memory that has an address, with what only the API knows of it. It is its region's Name.
type Allocation struct {
	vm.Allocation
	ID     uint64
	Label  *label.Text
	Device *Device
	// Owner is nil for memory that belongs to no context.
	Owner      *Owner
	HostFlags  cu.HostFlags
	SyncMemOps bool
	// Plain holds each stream's latest plain copy or fill of it, from C.
	Plain []*exec.Op

	// At most one of these is set.
	Mapping *Mapping
	Pool    *Pool
	OfGraph *GraphMemory

	// allocatedBy begins the life of memory from a pool, unless that was imported.
	allocatedBy *exec.Op
	// freeing is set by the call that frees it in stream order.
	freeing bool
	// symbol says that it is a module's variable, whose label may be mangled.
	symbol bool
	hints  *managed.Hints
	slices map[slice]string
	// segment is set once other processes can have it, and imports counts the handles of one that is theirs.
	segment *share.Segment
	imports int
}

// newAllocation returns memory that the user's current call makes, for the caller to track.
func (d *Device) newAllocation(kind vm.Kind, block *memory.Block, addr cu.DevicePtr) *Allocation {
	a := &Allocation{Device: d}
	a.Kind, a.Managed = kind, kind == vm.Managed
	a.Region = effect.Region{Name: a, Size: block.Size(), Addr: addr, Block: block, Host: block.Flat() != nil, Made: d.all.Machine.Here(), Parts: d.all}
	return a
}

// newMemory returns device memory with an address, for the caller to track.
func (d *Device) newMemory(kind vm.Kind, bytes int) (*Allocation, error) {
	addr, err := d.all.Machine.Space.NewAddress(bytes)
	if err != nil {
		return nil, err
	}
	return d.newAllocation(kind, d.all.Machine.Budget.NewBlock(bytes), addr), nil
}

// NewHostMemory returns memory that the CPU can use, for the caller to track.
func (d *Device) NewHostMemory(kind vm.Kind, bytes int) (*Allocation, error) {
	if err := d.all.checkPinned(bytes); err != nil {
		return nil, err
	}
	block := d.all.Machine.Budget.NewPinned(bytes)
	if block == nil {
		return nil, errNoHostMemory(bytes)
	}
	return d.newAllocation(kind, block, cu.DevicePtr(block.Addr())), nil
}

// Register pins the user's memory, for the caller to track.
func (d *Device) Register(mem []byte, flags cu.RegisterFlags) (*Allocation, error) {
	block, readOnly := memory.Wrap(mem), flags&cu.RegisterReadOnly != 0
	switch taken := d.all.Machine.Space.Within(cu.DevicePtr(block.Addr()), len(mem)); {
	case flags >= cu.RegisterReadOnly<<1:
		return nil, apierr.Invalid("%v has an unknown flag", flags)
	case len(mem) == 0:
		return nil, apierr.Invalid("the size must be at least 1")
	case len(taken) > 0 && taken[0].Host && taken[0].Kind != vm.Registered:
		return nil, apierr.Invalid("%d bytes at %#x overlap %v, which the driver allocated", len(mem), block.Addr(), taken[0].Name)
	case len(taken) > 0 && taken[0].Host:
		return nil, apierr.New(cu.ErrHostMemoryAlreadyRegistered, "%d bytes at %#x overlap %v", len(mem), block.Addr(), taken[0].Name)
	case flags&cu.RegisterIOMemory != 0:
		return nil, apierr.New(cu.ErrNotSupported, "the simulator cannot register another device's memory")
	}
	if err := cmp.Or(d.Needs(true, cu.AttrHostRegisterSupported), d.Needs(readOnly, cu.AttrReadOnlyHostRegisterSupported),
		machine.CheckMapped(block.Addr(), len(mem), !readOnly), d.all.checkPinned(len(mem))); err != nil {
		return nil, err
	}
	if gomem.Holds(&mem[0]) {
		return nil, apierr.Invalid("the slice is Go's own memory: use AllocHost, or memory from mmap or C")
	}
	a := d.newAllocation(vm.Registered, block, cu.DevicePtr(block.Addr()))
	a.ReadOnly, a.HostFlags = readOnly, cu.HostFlags(flags&cu.RegisterPortable)
	return a, nil
}

// Of returns the allocation that a region of the address space is.
func Of(r *effect.Region) *Allocation { return r.Name.(*Allocation) }

// Hints returns the advice that managed memory was given.
func (a *Allocation) Hints() *managed.Hints {
	if a.hints == nil {
		a.hints = new(managed.Hints)
	}
	return a.hints
}

func (a *Allocation) isUnnamedMapping() bool { return a.Mapping != nil && a.Label.Get() == "" }

func (a *Allocation) String() string {
	if a.isUnnamedMapping() {
		return fmt.Sprintf("%v at offset %d of %v", a.Mapping.Physical.Name, int(a.Addr-a.Mapping.base), a.Mapping.in)
	}
	if label := a.Label.Get(); a.symbol && label != cxx.Signature(label) {
		return fmt.Sprintf("%v %q", a.Kind, cxx.Signature(label))
	}
	return a.Label.Name(a.Kind.String(), a.ID)
}

// Labels implements [effect.Subject].
func (a *Allocation) Labels() []string {
	if a.isUnnamedMapping() {
		return append(a.Mapping.Physical.Name.Labels(), a.Mapping.in.Labels()...)
	}
	if a.symbol {
		return cxx.Spellings(a.Label.Get())
	}
	return []string{a.Label.Get()}
}

func (a *Allocation) leak(kind string) check.Leak {
	return check.Leak{Name: a, Kind: kind, ID: a.ID, Made: a.Made, Bytes: a.Size}
}

// Info returns what a program can ask about its addresses.
func (a *Allocation) Info() cu.PointerInfo {
	info := cu.PointerInfo{
		Type: cu.MemoryDevice, Base: a.Addr, Bytes: a.Block.Size(), Device: a.Device.Ordinal,
		BufferID: a.ID, SyncMemOps: a.SyncMemOps, Label: a.Label.Get(), Managed: a.Managed,
	}
	if a.Host && !info.Managed {
		info.Type = cu.MemoryHost
	}
	if a.Mapping != nil {
		// As on a card, the range is the reservation's.
		info.Base, info.Bytes = a.Mapping.base, a.Mapping.span
	}
	return info
}

// Track makes a live. Its owner may be nil.
func (a *Allocation) Track(owner *Owner) {
	m := a.Device.all
	if a.Label == nil {
		a.ID, a.Label = m.IDs.Next("buffer"), new(label.Text)
	}
	if a.Home = a.Device.Device; !a.IsAlias() {
		m.Checker.Track(&a.Region)
	}
	if a.Owner = owner; owner != nil {
		if owner.memory == nil {
			owner.memory = map[*Allocation]struct{}{}
		}
		a.Context, owner.memory[a] = &owner.exec.Context, struct{}{}
	}
	m.Machine.Space.Insert(&a.Allocation)
	a.account(1)
}

func (a *Allocation) account(sign int) {
	switch {
	case a.borrowed():
	case a.Host:
		a.Device.all.pinned += sign * a.Size
	case a.Kind == vm.Pooled || a.Kind == vm.OfGraph: // it lies in what its pool holds
	case a.Kind == vm.Heap:
		a.Owner.heapUsed += sign * heapFootprint(a.Size)
	default:
		a.Device.used += sign * memory.Footprint(a.Size)
	}
}

// MarkFreed notes that r is freed by the call at a site, once no slice is using it.
func (m *Allocator) MarkFreed(r *effect.Region, at site.Site) {
	m.Machine.Sched.Claim(r)
	r.Freed = &at
}

// Release frees a. Work of other contexts that uses it keeps its bytes alive.
func (a *Allocation) Release() {
	m := a.Device.all
	if m.Machine.Sched.Claim(&a.Region); a.Freed == nil { // the slice may free it itself
		m.MarkFreed(&a.Region, m.Machine.Here())
		a.endArenas()
		a.disinherit()
		a.unplace()
	}
}

// endArenas is for a call that frees a. Those of a mapping last as long as its reservation.
func (a *Allocation) endArenas() {
	if a.Mapping == nil {
		a.Device.all.Checker.Pieces.Free(a.Addr, a.Size)
	}
}

// disinherit takes a from its owner, and gives back the memory that it counts for.
func (a *Allocation) disinherit() {
	if a.Owner != nil {
		delete(a.Owner.memory, a)
	}
	a.account(-1)
}

// unplace takes a freed allocation's address away.
func (a *Allocation) unplace() {
	m := a.Device.all.Machine
	m.Sched.Claim(&a.Region)
	if m.Space.Remove(&a.Allocation); !a.IsAlias() {
		a.Block.Release()
	}
	if a.Kind == vm.Registered {
		// The memory is the user's again, who may unmap it under another context's work.
		a.Block.Detach()
	}
}
