package cublas

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// The settings that are numbers. Only the first changes what a routine does.
const (
	pointerMode = iota
	mathMode
	atomicsMode
	smCountTarget
	modeCount
)

const onDevice = 1 // CUBLAS_POINTER_MODE_DEVICE

var modeNames = [modeCount]string{"PointerMode", "MathMode", "AtomicsMode", "SmCountTarget"}

type settings struct {
	stream abi.Stream
	modes  [modeCount]int32
}

// state is what a cublasHandle_t stands for.
type state struct {
	context  uint64
	mu       sync.Mutex
	settings settings
}

func (s *state) read() settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s *state) change(edit func(*settings)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.settings)
	return nil
}

// helpers are the functions that are no routine.
var helpers = map[string]func(*call) error{
	"create": func(c *call) error {
		if err := c.drv.Ready(); err != nil {
			return failed(NotInitialized, err)
		}
		made := &state{context: c.drv.Context()}
		return c.onHost("out", 8, func(out []byte) { binary.NativeEndian.PutUint64(out, uint64(c.library.handles.Add(made))) })
	},
	"destroy": func(c *call) error {
		c.library.handles.Drop(uintptr(c.word("handle")))
		return nil
	},
	"setStream": func(c *call) error {
		return c.state.change(func(s *settings) { s.stream = abi.Stream(c.word("stream")) })
	},
	"getStream": func(c *call) error {
		return c.onHost("out", 8, func(out []byte) { binary.NativeEndian.PutUint64(out, uint64(c.stream)) })
	},
	"setWorkspace": func(c *call) error {
		if ptr := c.word("workspace"); ptr%256 != 0 {
			return invalid("the workspace at %#x is not aligned to 256 bytes", ptr)
		}
		return nil
	},
	"set": (*call).set,
	"get": func(c *call) error {
		return c.onHost("out", 4, func(out []byte) { binary.NativeEndian.PutUint32(out, uint32(c.modes[c.mode()])) })
	},
	"copyVector": func(c *call) error {
		if c.int("incx") <= 0 || c.int("incy") <= 0 {
			return invalid("the increments are %d and %d, and must be positive", c.int("incx"), c.int("incy"))
		}
		return c.copy("y", "x", c.int("incy"), c.int("incx"), 1)
	},
	"copyMatrix": func(c *call) error {
		if m := c.int("m"); m < 0 || min(c.int("lda"), c.int("ldb")) < max(m, 1) {
			return invalid("the leading dimensions are %d and %d, for %d rows", c.int("lda"), c.int("ldb"), m)
		}
		return c.copy("B", "A", c.int("ldb"), c.int("lda"), c.int("m"))
	},
}

func (c *call) mode() int {
	return slices.IndexFunc(modeNames[:], func(name string) bool { return strings.Contains(c.Symbol, name) })
}

func (c *call) set() error {
	const noReducedSums, emulatedDoubles, emulatedSingles = 16, 8, 4
	mode, value := c.mode(), int32(c.word("value"))
	valid := value == 0 || value == 1
	switch mode {
	case mathMode:
		valid = value >= 0 && value&^(noReducedSums|emulatedDoubles) <= emulatedSingles
	case smCountTarget:
		valid = value >= 0
	}
	if !valid {
		return invalid("there is no %s %d", modeNames[mode], value)
	}
	return c.state.change(func(s *settings) { s.modes[mode] = value })
}

// copy moves n columns of so many rows.
func (c *call) copy(dst, src string, dstLead, srcLead, rows int) error {
	const mostBytes = 1 << 48
	n, element := c.int("n"), c.int("element")
	switch {
	case n < 0 || element <= 0 || float64(n)*float64(element)*float64(max(dstLead, srcLead)) > mostBytes:
		return invalid("there cannot be %d columns of elements of %d bytes", n, element)
	case n == 0 || rows == 0:
		return nil
	}
	plane := func(name string, lead int) cu.Plane {
		return cu.Plane{Ptr: cu.DevicePtr(c.word(name)), Pitch: lead * element}
	}
	size := cu.Extent{Width: rows * element, Height: n, Depth: 1}
	to, from := plane(dst, dstLead), plane(src, srcLead)
	if dstLead == rows && srcLead == rows {
		size.Width, size.Height, to.Pitch, from.Pitch = size.Width*n, 1, 0, 0
	}
	err := c.drv.Ready()
	if err == nil {
		err = c.drv.Copy(abi.Stream(c.word("stream")), to, from, size, !c.has("stream"))
	}
	return failed(MappingError, err)
}
