// Package simext is the simulator's private interface, for internal/capi and cutest.
// It is internal so that it can follow the C API, and is promised to nobody.
package simext

import (
	"errors"
	"os"

	"github.com/cutwin/cutwin/cu"
)

// Extension is what the C API can say and package cu rightly cannot. Get it from a
// simulator's As.
type Extension interface {
	// Copy is an asynchronous copy that may involve pageable memory. As on a card, a
	// pageable source is staged before Copy returns, and Copy waits for a pageable
	// destination. op is the driver function's name.
	Copy(op string, s cu.Stream, dst, src Side, size cu.Extent) error
	// NotePlain says that the latest work of s is a plain copy or fill at these addresses,
	// which [cu.Context.SetSyncMemOps] must wait for.
	NotePlain(s cu.Stream, ptrs ...cu.DevicePtr) error
	// AddCallback is HostFunc for a function that also runs after a sticky error,
	// which it is given (cuStreamAddCallback).
	AddCallback(s cu.Stream, f func(sticky error)) error
	// Routine queues the work of a library's call, which is named op. A capture makes a kernel's node of it.
	// run is called on another goroutine with no lock held, and must return.
	Routine(op string, s cu.Stream, run func(Memory) error) error
	// Poison gives a context a sticky error, as a kernel's fault would, with no finding.
	Poison(gpu cu.Context, sticky error)
	// Sweep says that a context is about to be reset, which is a way to free what it has.
	Sweep(gpu cu.Context)
	// Find returns the allocation that holds ptr.
	Find(ptr cu.DevicePtr) (Allocation, bool)
	// Explain says what is known of an address that Find does not find.
	Explain(ptr cu.DevicePtr) string
	// MayBePageable reports whether an address that Find does not find could be the
	// process's own memory: it is not in the first page, nor where devices' memory
	// lies, nor in pinned memory that was lately freed.
	MayBePageable(ptr cu.DevicePtr) bool
	// NameCalls makes reports give the name and number of a call from C in place of a
	// source line. current returns those of the calling thread's call, or the number 0.
	// Call it before any other use of the simulator.
	NameCalls(current func() (name string, number uint64, stack Stack))
	// Unattended says that nobody will see a hang, so a wait that cannot be cancelled fails
	// when no goroutine looks able to end it. Call it before any other use of the simulator.
	Unattended()
	// Exit takes the place of the driver's Close, which a C program never calls. It runs the
	// work that is still queued, but no host function.
	Exit()
	// CheckFreed reports the stores that the CPU has made so far to freed pinned memory.
	// Unlike Exit it concludes nothing that the program could still prove wrong.
	CheckFreed()
	// NoteRepeats gives f the message and labels of each finding that is held back, after the message of the
	// first one of the same mistake. f must not call the simulator.
	NoteRepeats(f func(first, again string, labels []string))

	// SetThread says that the calls come from the threads of a C program, which own
	// their captures. Call it before any other use of the simulator.
	SetThread(thread Thread)
	// WatchThreads gives the simulator a way to ask, while a call waits, whether another
	// thread of the C program could still make a call or a store. A running host function
	// counts as a thread. The answer is true when in doubt, so ask again later. It reads
	// /proc, does not call the simulator, and may be asked from any goroutine. Call
	// WatchThreads before any other use of the simulator.
	WatchThreads(othersMayAct func() bool)
	// NewGraph makes a graph that belongs to no context.
	NewGraph() (cu.Graph, error)
	// NewCondition is [cu.Graph.NewCondition] for any context.
	NewCondition(arg cu.Graph, in cu.Context, config cu.ConditionConfig) (cu.Condition, error)
	// Params is [cu.Node.Params] with the rest.
	Params(arg cu.Node) (p Placed, err error)
	// HostFunc is [cu.Stream.HostFunc] for a function that a capture must be able to name.
	HostFunc(s cu.Stream, f func(), callback Callback) error
	// CaptureEvent adds an event's node to the capture of s, where the event would be an edge.
	CaptureEvent(op string, s cu.Stream, params cu.NodeParams) error
	// Retain gives a graph references, which its clones, executable graphs and their
	// launches take too.
	Retain(arg cu.Graph, object UserObject, count int) error
	// Release takes references from a graph.
	Release(arg cu.Graph, object UserObject, n int) error
	// OnClose has f called, with the simulator's lock held, when the graph ends in any way.
	OnClose(arg cu.Graph, f func()) error
	// EdgeData returns the data of an edge between nodes that the simulator returned, and SetEdgeData gives it some.
	EdgeData(e cu.Edge) EdgeData
	SetEdgeData(e cu.Edge, data EdgeData)
	// GraphOf returns the graph of a node that the simulator returned.
	GraphOf(n cu.Node) cu.Graph

	// Bind says what a module's reference stands for in the launches that follow.
	Bind(op string, m cu.Module, r Reference) error
	// ParamsOn is [cu.Kernel.Params] for one device.
	ParamsOn(arg cu.Kernel, dev cu.Device) ([]cu.Param, error)

	// Granularity is [cu.Context.Granularity] for any memory.
	Granularity() int
	// NewPhysical is [cu.Context.NewPhysical] with no context, and so no default location.
	NewPhysical(bytes int, config cu.PhysicalConfig) (cu.PhysicalMemory, error)
	// ImportPhysical is [cu.Context.ImportPhysical] with no context.
	ImportPhysical(file *os.File) (cu.PhysicalMemory, error)
	// PhysicalAt is [cu.Reservation.Physical] for an address.
	PhysicalAt(ptr cu.DevicePtr) (cu.PhysicalMemory, error)
	// PhysicalID returns a number that all handles to the same memory have, and no other.
	PhysicalID(mem cu.PhysicalMemory) (uint64, error)
	// Reserve is [cu.Context.Reserve] with no context.
	Reserve(bytes, align int, hint cu.DevicePtr) (cu.DevicePtr, error)
	// Unreserve frees exactly what Reserve returned, in which nothing may be mapped.
	Unreserve(ptr cu.DevicePtr, bytes int) error
	// Map is [cu.Reservation.Map] for an address.
	Map(ptr cu.DevicePtr, bytes int, mem cu.PhysicalMemory) error
	// Unmap is [cu.Reservation.Unmap] for an address.
	Unmap(ptr cu.DevicePtr, bytes int) error
	// SetAccess is [cu.Reservation.SetAccess] for an address.
	SetAccess(ptr cu.DevicePtr, bytes int, grants []cu.Grant) error
	// Access is [cu.Reservation.Access] for an address.
	Access(ptr cu.DevicePtr, by cu.Location) (cu.Protection, error)
	// Protection returns what a context may itself do at ptr.
	Protection(gpu cu.Context, ptr cu.DevicePtr) (cu.Protection, error)
}

// Reference is a texture or surface reference, and what it is bound to.
type Reference struct {
	Name    string
	Surface bool
	// Resource is nil to bind nothing, and a [cu.ArrayResource] for a surface.
	Resource cu.Resource
	Desc     cu.TextureDesc
}

// Memory is a routine's view of the device. An error means that the context has failed, as by a bad address.
type Memory interface {
	// Read fills dst with rows. used says that their value matters, so that they must have one.
	Read(dst []byte, from Rows, used bool) error
	Write(to Rows, src []byte) error
}

// Rows is Height rows of Width bytes, which start Pitch bytes apart. Ptr must be aligned for an Element of so many bytes.
type Rows struct {
	Ptr                           cu.DevicePtr
	Width, Pitch, Height, Element int
}

// Thread tells the calling thread and its mode (cuThreadExchangeStreamCaptureMode).
type Thread func() (id uint64, mode cu.CaptureMode)

// Side is the source or destination of [Extension.Copy].
type Side struct {
	cu.Volume
	// Pageable, if set, takes the place of Ptr: it returns the first n bytes of
	// ordinary host memory.
	Pageable func(n int) []byte
	// Lent says that a pageable source is read in stream order, as pinned memory is.
	Lent bool
	// Peer says that the copy is a peer copy, which needs no access to another device's pool.
	Peer bool
	// Unified says that the caller left it to the driver to tell the kind of memory.
	Unified bool
	// Array, if set, takes the place of both.
	Array *cu.ArrayPlace
}

// Allocation is what the C API can ask about an address with no context current.
type Allocation struct {
	cu.PointerInfo
	// Owner is the handle that made it, or nil if it belongs to no context.
	Owner     cu.Context
	HostFlags cu.HostFlags
	// Own is the allocation itself, where PointerInfo has a mapping's reservation.
	Own cu.Range
	// Pool is the open pool that it came from, or nil.
	Pool      cu.Pool
	Shareable bool
	// Exportable says that [cu.Context.ExportMemory] takes it.
	Exportable bool
}

// EdgeData is what an edge from a kernel can say. The zero value is an ordinary edge.
type EdgeData struct {
	// Port is what of the kernel the other end waits for.
	Port         uint8
	Programmatic bool
}

// The ports of a kernel.
const (
	PortEnd = iota
	PortTrigger
	PortLaunchOrder
)

// CycleError is the cause of the error for a graph whose edges form a cycle.
type CycleError struct {
	// Node lies on the cycle.
	Node cu.Node
}

func (e *CycleError) Error() string { return "the edges form a cycle" }

// ErrUnusedCondition is the cause of the error for a graph with a condition that steers no node.
var ErrUnusedCondition = errors.New("a condition is unused")

// Callback is the C function and argument that a host node stands for.
type Callback struct{ Func, Data uintptr }

// Placed is a node's parameters with what only C can say of them.
type Placed struct {
	cu.NodeParams
	// Context runs the node, and Device has its allocation. Either may be nil.
	Context  cu.Context
	Device   cu.Device
	Callback Callback
	// Unified is [Side.Unified] of a copy's destination and source. Only [Extension.Params] sets it.
	Unified [2]bool
}

// UserObject is a CUuserObject. Its methods are called with the simulator's lock held.
type UserObject interface {
	Retain(count int)
	Release(count int)
}
