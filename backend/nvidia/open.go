package nvidia

import (
	"errors"

	"github.com/cutwin/cutwin/cu"
)

// The causes of an error from [Open] for which CUDA has no code of its own.
var (
	ErrNoCgo    = errors.New("this program cannot load a CUDA driver")
	ErrNoDriver = errors.New("no CUDA driver")
)

// Option is a setting for [Open].
type Option func(*config)

type config struct{ library string }

// WithLibrary loads the driver from path, and not libcuda.so.1 from the dynamic
// loader's search path.
func WithLibrary(path string) Option { return func(c *config) { c.library = path } }

// Open loads and initializes the driver (cuInit). It never falls back to the
// simulator. Its errors say what to do, and match one of these:
//
//   - [ErrNoCgo]: the program was built without cgo, or not for Linux
//   - [ErrNoDriver]: the library is missing, or is no CUDA driver
//   - [cu.ErrStubLibrary]: the library is the toolkit's stub
//   - [cu.ErrCallRequiresNewerDriver]: the driver is older than CUDA 12.0
//   - [cu.ErrNoDevice]: there is no GPU
//   - whatever else cuInit returns
func Open(opts ...Option) (cu.Driver, error) {
	c := config{library: "libcuda.so.1"}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	return open(c)
}

// Library says which library a driver loaded. Get it from the As of the driver or of a stream.
type Library struct {
	Path string
	// Simulated is set for cutwin's own cmd/libcuda.
	Simulated bool
}

// Raw is the driver's own handles, for another library. Convert each to its C
// type with unsafe.Pointer.
type Raw struct {
	Context uintptr // a CUcontext
	Stream  uintptr // a CUstream, which is also a cudaStream_t
}

// Do calls f with the stream's raw handles, and returns f's error. While f runs
// its goroutine keeps to one thread, the stream's context is current there, and
// neither handle is destroyed. On the simulator, sim.Do stands in for it.
func Do(s cu.Stream, f func(raw Raw) error) error { return lend(s, f) }

// BorrowContext returns a handle to a CUcontext that another library made. A raw
// of 0 means the context that is current on the calling thread. Closing the handle
// closes what was made through it, but never destroys the context, which must
// outlive it.
func BorrowContext(drv cu.Driver, raw uintptr) (cu.Context, error) { return borrowContext(drv, raw) }

// BorrowStream returns a handle to a CUstream that another library made in gpu.
// Closing it never destroys the stream, which must outlive it. A stream of
// another context is [cu.ErrInvalidContext], and the per-thread stream, which a
// goroutine cannot keep to, is [cu.ErrInvalidValue].
func BorrowStream(gpu cu.Context, raw uintptr) (cu.Stream, error) { return borrowStream(gpu, raw) }
