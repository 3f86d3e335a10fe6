package cu

import (
	"context"
	"os"
)

// Context owns memory, streams, events and modules on one device.
type Context interface {
	Labeled
	// Device returns the context's device.
	Device() Device
	// Flags returns the context's flags (cuCtxGetFlags).
	Flags() (ContextFlags, error)
	// SetFlags replaces them (cuCtxSetFlags, CUDA 12.1). Two ways to schedule, or
	// an unknown flag, are [ErrInvalidValue].
	SetFlags(flags ContextFlags) error
	// Limit returns a limit (cuCtxGetLimit). One that the card lacks is
	// [ErrUnsupportedLimit], and an unknown one [ErrInvalidValue].
	Limit(limit Limit) (int, error)
	// SetLimit sets a limit, which the driver may round up (cuCtxSetLimit). It
	// fails as Limit does, and with [ErrInvalidValue] for a value out of range.
	// Setting [LimitStackSize] waits for all work in the context. Once a kernel that
	// uses printf has been launched, setting [LimitPrintfFIFOSize] is [ErrInvalidValue];
	// so is [LimitMallocHeapSize] after one that uses malloc or free.
	SetLimit(limit Limit, value int) error
	// ResetPersistingL2 makes every persisting line of the L2 cache a normal one
	// (cuCtxResetPersistingL2Cache). The limit stays as it is. A card with no such
	// lines has nothing to do.
	ResetPersistingL2() error
	// PriorityRange returns the least and the most urgent priority
	// (cuCtxGetStreamPriorityRange).
	PriorityRange() (least, greatest Priority, err error)
	// CacheConfig returns the preference of kernels that have none of their own
	// (cuCtxGetCacheConfig).
	CacheConfig() (CacheConfig, error)
	// SetCacheConfig sets it (cuCtxSetCacheConfig). An unknown one is
	// [ErrInvalidValue].
	SetCacheConfig(config CacheConfig) error

	// Alloc returns device memory, aligned to at least 256 bytes and not cleared
	// (cuMemAlloc). A size below 1 is [ErrInvalidValue]; one that does not fit is
	// [ErrOutOfMemory].
	Alloc(bytes int) (DevicePtr, error)
	// AllocPitch returns height rows of at least width bytes (cuMemAllocPitch).
	// elemBytes is the widest access that kernels will make: 4, 8 or 16. It fails
	// as Alloc does.
	AllocPitch(width, height, elemBytes int) (Plane, error)
	// Free waits for all work in the context, then frees what Alloc or AllocPitch
	// returned (cuMemFree). It frees what [Stream.Alloc] returned without waiting.
	// Freeing 0 does nothing; any other address is [ErrInvalidValue].
	Free(ptr DevicePtr) error
	// AllocHost returns pinned host memory that the device can address, not
	// cleared (cuMemHostAlloc). It fails as Alloc does, and with
	// [ErrInvalidValue] for an unknown flag.
	AllocHost(bytes int, flags HostFlags) (HostBuffer, error)
	// AllocManaged returns memory that the CPU and every device can use, and that
	// moves to whoever does (cuMemAllocManaged). It fails as Alloc does, and with
	// [ErrInvalidValue] unless attach is [AttachGlobal] or [AttachHost]. A [MemOp] cannot
	// use it.
	AllocManaged(bytes int, attach Attach) (HostBuffer, error)
	// Advise gives a hint about the pages under a range of managed memory
	// (cuMemAdvise). Other memory is [ErrInvalidValue].
	Advise(ptr DevicePtr, bytes int, advice Advice, location Location) error
	// ManagedInfo returns the hints for such a range (cuMemRangeGetAttributes).
	ManagedInfo(ptr DevicePtr, bytes int) (ManagedInfo, error)
	// RegisterHost pins memory that Go does not manage, from mmap or C, until the
	// buffer is closed (cuMemHostRegister). Go's own memory and the driver's are
	// [ErrInvalidValue], and memory that is registered already [ErrHostMemoryAlreadyRegistered].
	RegisterHost(mem []byte, flags RegisterFlags) (HostBuffer, error)
	// MemInfo returns the device's free and total bytes (cuMemGetInfo).
	MemInfo() (free, total int, err error)
	// PointerInfo describes the allocation that holds ptr
	// (cuPointerGetAttributes). An address outside all is [ErrInvalidValue].
	PointerInfo(ptr DevicePtr) (PointerInfo, error)
	// SetSyncMemOps sets [PointerInfo.SyncMemOps] for the allocation that holds
	// ptr (cuPointerSetAttribute). Setting it waits for the plain copies and fills of
	// that memory that C code has pending. It fails as PointerInfo does.
	SetSyncMemOps(ptr DevicePtr, on bool) error
	// LabelMemory names the allocation that holds ptr. It fails as PointerInfo
	// does.
	LabelMemory(ptr DevicePtr, label string) error
	// LabelRange names some bytes of an allocation in the simulator's findings, and leaves
	// [PointerInfo.Label] alone. An empty label takes the name away. It fails as PointerInfo
	// does, and with [ErrInvalidValue] if bytes is below 1 or passes the allocation's end.
	LabelRange(ptr DevicePtr, bytes int, label string) error
	// NewArena says that an allocator of the program's own hands out bytes at ptr. They
	// must lie in one allocation, or in one reservation that is mapped at ptr, and in no
	// other arena: anything else is [ErrInvalidValue].
	NewArena(ptr DevicePtr, bytes int, config ArenaConfig) (Arena, error)

	// ExportMemory returns a ticket for the whole allocation that holds ptr
	// (cuIpcGetMemHandle). What Alloc or AllocPitch did not return is [ErrInvalidValue].
	ExportMemory(ptr DevicePtr) (MemoryTicket, error)
	// ImportMemory gives another process's allocation an address, which is the same each
	// time (cuIpcOpenMemHandle). A ticket of this process is [ErrInvalidContext]. One that
	// is damaged, or whose memory or process is gone, is [ErrInvalidValue].
	ImportMemory(ticket MemoryTicket) (ImportedMemory, error)

	// Granularity returns what the sizes of such physical memory must be a multiple
	// of, and what they had best be (cuMemGetAllocationGranularity).
	Granularity(config PhysicalConfig) (minimum, recommended int, err error)
	// NewPhysical allocates memory with no address (cuMemCreate). A size that is no
	// multiple of the granularity is [ErrInvalidValue]; one that does not fit is
	// [ErrOutOfMemory].
	NewPhysical(bytes int, config PhysicalConfig) (PhysicalMemory, error)
	// ImportPhysical returns the memory of a file from [PhysicalMemory.Export], which
	// the caller still closes (cuMemImportFromShareableHandle). Another file is
	// [ErrInvalidValue].
	ImportPhysical(file *os.File) (PhysicalMemory, error)
	// Reserve reserves addresses, aligned to align unless that is 0, and at hint if
	// they are free there (cuMemAddressReserve). A size that is no multiple of the
	// granularity is [ErrInvalidValue].
	Reserve(bytes, align int, hint DevicePtr) (Reservation, error)

	// EnablePeerAccess lets this context's kernels, fills and memory operations use
	// what peer allocates with Alloc (cuCtxEnablePeerAccess). It fails with
	// [ErrPeerAccessAlreadyEnabled] or [ErrPeerAccessUnsupported], which is also the
	// answer for the context itself. Copies need none.
	EnablePeerAccess(peer Context) error
	// DisablePeerAccess undoes that, or fails with [ErrPeerAccessNotEnabled]
	// (cuCtxDisablePeerAccess).
	DisablePeerAccess(peer Context) error

	// NewArray makes an array, not cleared (cuArray3DCreate). A wrong descriptor is
	// [ErrInvalidValue], and a feature that the card lacks [ErrNotSupported].
	NewArray(desc ArrayDesc) (Array, error)
	// NewMipmap is NewArray with levels, whose count is clamped to
	// [ArrayDesc.MaxLevels] (cuMipmappedArrayCreate).
	NewMipmap(desc ArrayDesc, levels int) (Mipmap, error)
	// NewTexture makes a texture, which must not be used once its resource is gone
	// (cuTexObjectCreate). The view may be nil, and must be for memory that is no
	// array. A wrong descriptor is [ErrInvalidValue].
	NewTexture(resource Resource, desc TextureDesc, view *ViewDesc) (Texture, error)
	// NewSurface makes a surface likewise (cuSurfObjectCreate).
	NewSurface(array Array) (Surface, error)
	// EncodeTensorMap makes a tensor map (cuTensorMapEncodeTiled and its kin). It does not
	// look at the memory. A descriptor that breaks a rule of [TensorDesc] is
	// [ErrInvalidValue]. Without [AttrTensorMapAccessSupported] it is [ErrNotSupported].
	EncodeTensorMap(desc TensorDesc) (TensorMap, error)
	// ReplaceTensorAddress returns m for a tensor at another address
	// (cuTensorMapReplaceAddress). It fails as EncodeTensorMap does.
	ReplaceTensorAddress(m TensorMap, ptr DevicePtr) (TensorMap, error)

	// DefaultStream returns the legacy default stream. Its work waits for earlier
	// work of the context's blocking streams, and theirs for it. Closing it does
	// nothing.
	DefaultStream() Stream
	// NewStream makes a stream (cuStreamCreateWithPriority).
	NewStream(config StreamConfig) (Stream, error)
	// NewEvent makes an event (cuEventCreate). An unknown flag, or
	// [EventInterprocess] with timing, is [ErrInvalidValue].
	NewEvent(flags EventFlags) (Event, error)
	// ImportEvent returns another process's event, which either may then record or wait for
	// (cuIpcOpenEventHandle). It fails as ImportMemory does.
	ImportEvent(ticket EventTicket) (Event, error)

	// LoadModule loads PTX, a fatbin or a cubin, and keeps no reference to image
	// (cuModuleLoadDataEx). It can wait for all work in the context. PTX with a
	// mistake is [ErrInvalidPTX], with the compiler's log, and PTX newer than the
	// driver [ErrUnsupportedPTXVersion]. An image with nothing for this device is
	// [ErrNoBinaryForGPU], and anything else [ErrInvalidImage].
	LoadModule(image []byte, opts ...ModuleOption) (Module, error)
	// NewLinker begins a link for the context's device (cuLinkCreate). An option that
	// is not [ModuleOption.Valid] is [ErrInvalidValue], as it is for LoadModule.
	NewLinker(opts ...ModuleOption) (Linker, error)
	// NewGraph makes an empty graph (cuGraphCreate).
	NewGraph() (Graph, error)

	// Record makes event stand for all work in the context (cuCtxRecordEvent, CUDA
	// 12.5). An event of another context is [ErrInvalidHandle].
	Record(event Event) error
	// WaitEvent makes all later work in the context wait for what event stands for
	// now (cuCtxWaitEvent, CUDA 12.5).
	WaitEvent(event Event) error
	// Err returns the sticky error that has ended the context, or nil. It is for code
	// that polls memory: it waits for nothing, orders nothing and spoils no capture.
	Err() error
	// Synchronize waits for all work submitted to the context so far, also to
	// streams since closed (cuCtxSynchronize).
	Synchronize(ctx context.Context) error
	// Close closes the handles made through this one, then destroys the context
	// (cuCtxDestroy) or gives up one retain (cuDevicePrimaryCtxRelease). Device
	// memory lasts until the context itself ends. Close can wait for all work in
	// the context.
	Close() error

	mustEmbedUnimplementedContext()
}

// ContextFlags is a set of CUctx_flags, with at most one way to schedule a
// thread that waits for the device.
//
//cu:flags
type ContextFlags uint32

// The flags of a context.
const (
	ContextSchedAuto          ContextFlags = 0x00 // CU_CTX_SCHED_AUTO
	ContextSchedSpin          ContextFlags = 0x01 // CU_CTX_SCHED_SPIN
	ContextSchedYield         ContextFlags = 0x02 // CU_CTX_SCHED_YIELD
	ContextSchedBlockingSync  ContextFlags = 0x04 // CU_CTX_SCHED_BLOCKING_SYNC
	ContextMapHost            ContextFlags = 0x08 // CU_CTX_MAP_HOST
	ContextLmemResizeToMax    ContextFlags = 0x10 // CU_CTX_LMEM_RESIZE_TO_MAX
	ContextCoredumpEnable     ContextFlags = 0x20 // CU_CTX_COREDUMP_ENABLE
	ContextUserCoredumpEnable ContextFlags = 0x40 // CU_CTX_USER_COREDUMP_ENABLE
	ContextSyncMemOps         ContextFlags = 0x80 // CU_CTX_SYNC_MEMOPS
)

// Limit is a CUlimit: a resource limit of a context.
//
//cu:enum
type Limit int32

// The limits. [LimitSharedMemSize] and [LimitCIGEnabled] can only be read.
const (
	LimitStackSize            Limit = 0 // CU_LIMIT_STACK_SIZE
	LimitPrintfFIFOSize       Limit = 1 // CU_LIMIT_PRINTF_FIFO_SIZE
	LimitMallocHeapSize       Limit = 2 // CU_LIMIT_MALLOC_HEAP_SIZE
	LimitSyncDepth            Limit = 3 // CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH
	LimitPendingLaunchCount   Limit = 4 // CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT
	LimitL2FetchGranularity   Limit = 5 // CU_LIMIT_MAX_L2_FETCH_GRANULARITY
	LimitPersistingL2Size     Limit = 6 // CU_LIMIT_PERSISTING_L2_CACHE_SIZE
	LimitSharedMemSize        Limit = 7 // CU_LIMIT_SHMEM_SIZE
	LimitCIGEnabled           Limit = 8 // CU_LIMIT_CIG_ENABLED
	LimitCIGSharedMemFallback Limit = 9 // CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED
)

// Limits returns every [Limit], in ascending order.
func Limits() []Limit { return limitNames.all() }
