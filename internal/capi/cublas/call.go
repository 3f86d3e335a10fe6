package cublas

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/linalg"
)

// call reads the arguments of one call by their names in the table. It keeps the first that is wrong.
type call struct {
	*Function
	settings
	library *Library
	drv     Driver
	words   []uint64
	state   *state
	given   map[string][]byte // the scalars of a Request

	hostResult []byte
	err        error
}

func (c *call) refuse(err error) { c.err = cmp.Or(c.err, err) }

func (c *call) has(name string) bool { return slices.Contains(c.Params, name) }

// word returns 0 for a parameter that the function lacks. C has extended the sign of a narrow one.
func (c *call) word(name string) uint64 {
	if i := slices.Index(c.Params, name); i >= 0 {
		return c.words[i]
	}
	return 0
}

func (c *call) int(name string) int { return int(c.word(name)) }

func (c *call) op(name string) linalg.Op { return linalg.Op(c.word(name)) }

func (c *call) batch() int {
	if !c.has("batch") {
		return 1
	}
	return c.int("batch")
}

// typeOf returns the type that the call gives an operand, if it gives one.
func (c *call) typeOf(name string, otherwise linalg.Type) linalg.Type {
	if c.has(name + "Type") {
		return linalg.Type(c.word(name + "Type"))
	}
	return otherwise
}

func (c *call) array(name string) linalg.Array {
	return linalg.Array{
		Ptr: cu.DevicePtr(c.word(name) | c.word(name+"[]")), Type: c.typeOf(name, c.typ), Stride: c.int("stride" + name), Indirect: c.has(name + "[]"),
	}
}

func (c *call) matrix(name string) linalg.Matrix {
	return linalg.Matrix{Array: c.array(name), Lead: c.int("ld" + strings.ToLower(name))}
}

func (c *call) vector(name string) linalg.Vector {
	return linalg.Vector{Array: c.array(name), Inc: c.int("inc" + name)}
}

func (c *call) triangular() linalg.Triangular {
	return linalg.Triangular{Matrix: c.matrix("A"), Fill: linalg.Fill(c.word("fill")), Diag: linalg.Diag(c.word("diag")), Op: c.op("opA")}
}

// onHost has use read or write the host's memory that a parameter points to. NVIDIA's library crashes where this fails.
func (c *call) onHost(name string, bytes int, use func([]byte)) (err error) {
	addr := uintptr(c.word(name))
	switch {
	case addr == 0:
		return invalid("%s is NULL", name)
	case c.drv.OnDevice(addr) && name == "out":
		return invalid("%#x is not in the host's memory", addr)
	case c.drv.OnDevice(addr):
		return invalid("%s, %#x, is not in the host's memory, and the pointer mode is CUBLAS_POINTER_MODE_HOST", name, addr)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = invalid("%s, %#x, is not in memory that the process may use", name, addr)
		}
	}()
	use(abi.Bytes(addr, bytes))
	return nil
}

func (c *call) scalar(name string, t linalg.Type) linalg.Scalar {
	s := linalg.Scalar{Type: c.typeOf(name, t)}
	switch {
	case s.Type.Size() == 0: // which the routine refuses
	case c.given != nil:
		s.Value = linalg.Decode(s.Type, c.given[name])
	case c.modes[pointerMode] == onDevice && c.word(name) != 0:
		s.Ptr = cu.DevicePtr(c.word(name))
	default:
		c.refuse(c.onHost(name, s.Type.Size(), func(raw []byte) { s.Value = linalg.Decode(s.Type, raw) }))
	}
	return s
}

func (c *call) result(t linalg.Type) linalg.Result {
	r := linalg.Result{Type: c.typeOf("result", t), Ptr: cu.DevicePtr(c.word("result"))}
	if c.modes[pointerMode] != onDevice || r.Ptr == 0 {
		c.hostResult = make([]byte, r.Type.Size())
		r.Host = c.hostResult
		c.refuse(c.onHost("result", len(r.Host), func(place []byte) { copy(r.Host, place) }))
	}
	return r
}
