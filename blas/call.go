package blas

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/capi/cublas"
	"github.com/cutwin/cutwin/internal/linalg"
)

// call gathers the arguments of a function of cuBLAS, which both backends are given alike. It keeps the first mistake.
type call struct {
	cublas.Request
	op string
	// out is the operand that is written, whose type and batch the others follow.
	out layout
	// names has the caller's name of an operand that has changed places.
	names map[string]string
	// operands has those that were given, by name.
	operands map[string]layout
	wide     bool // a size needs more than 32 bits
	err      error
}

func newCall(name string, out layout) *call {
	c := &call{op: "blas." + name, out: out, operands: map[string]layout{}, Request: cublas.Request{Words: map[string]uint64{}, Scalars: map[string][]byte{}}}
	c.size("batch", out.count)
	return c
}

func (c *call) fail(code cu.Result, format string, args ...any) {
	c.err = cmp.Or(c.err, errorf(c.op, code, format, args...))
}

func (c *call) require(holds bool, format string, args ...any) {
	if !holds {
		c.fail(cu.ErrInvalidValue, format, args...)
	}
}

func (c *call) called(name string) string { return cmp.Or(c.names[name], name) }

func (c *call) size(name string, n int) {
	c.Words[name], c.wide = uint64(n), c.wide || n != int(int32(n))
}

func (c *call) choice(name string, second bool) {
	if second {
		c.Words[name] = 1
	}
}

func (c *call) address(name string, m memory, needed float64) {
	switch {
	case m == nil || m.Ptr() == 0:
		c.fail(cu.ErrInvalidHandle, "the memory of %s is nil or closed", c.called(name))
	case needed > float64(m.Len()):
		c.fail(cu.ErrInvalidValue, "%s spans %.0f elements, and its memory has %d", c.called(name), needed, m.Len())
	default:
		c.Words[name] = uint64(m.Ptr())
	}
}

func (c *call) operand(name string, l layout) {
	c.require(min(l.rows, l.columns, l.count, l.stride) >= 0, "%s has a negative size or stride", c.called(name))
	c.require(l.indirect == c.out.indirect, "%s and the output must both be batches of addresses, or neither", c.called(name))
	c.require(l.count == c.out.count || l.count == 1 && !l.indirect, "%s is a batch of %d, and the output of %d", c.called(name), l.count, c.out.count)
	if l.count > 1 {
		c.Words["stride"+name] = uint64(l.stride)
	}
	// In floats it cannot overflow, and is exact for any memory.
	needed := float64(l.count-1)*float64(l.stride) + float64(l.columns-1)*math.Abs(float64(l.lead)) + float64(l.rows)
	if l.indirect {
		needed = float64(l.count)
	} else if min(l.rows, l.columns, l.count) == 0 {
		needed = 0
	}
	c.address(name, l.memory, needed)
	c.Words[name+"Type"], c.operands[name] = uint64(l.typ), l
}

func (c *call) matrix(name string, l layout) {
	c.require(l.lead >= max(l.rows, 1), "the lead of %s is %d, and must be at least %d", c.called(name), l.lead, max(l.rows, 1))
	c.operand(name, l)
	c.size("ld"+strings.ToLower(name), l.lead)
	switch {
	case l.conjugate && !l.transposed:
		c.fail(cu.ErrNotSupported, "cuBLAS cannot conjugate %s in this order: store it as the output is", c.called(name))
	case l.conjugate:
		c.Words["op"+name] = uint64(linalg.ConjTrans)
	default:
		c.choice("op"+name, l.transposed)
	}
}

// plain is matrix for one that cuBLAS takes only as it is stored.
func (c *call) plain(name string, l layout) {
	c.require(!l.conjugate, "%s must not be a conjugate", c.called(name))
	c.matrix(name, l)
}

func (c *call) vector(name string, l layout) {
	c.require(l.lead != 0, "the step of %s is 0", c.called(name))
	c.operand(name, l)
	c.size("inc"+name, l.lead)
}

func (c *call) triangle(name string, l layout, upper bool) {
	c.require(l.rows == l.columns, "%s is %s, and must be square", c.called(name), l.size())
	c.choice("fill", upper != l.transposed)
}

// apart refuses an output that overlaps itself or an input, which on a card gives other results from run to run.
func (c *call) apart(inputs ...string) {
	c.require(c.err != nil || !c.out.overlapsItself(), "the members of the output's batch overlap, at a stride of %d", c.out.stride)
	for _, name := range inputs {
		c.require(c.err != nil || !c.operands[name].overlaps(c.out), "%s overlaps the output", c.called(name))
	}
}

func (c *call) single() {
	if c.out.count != 1 || c.out.indirect {
		c.fail(cu.ErrNotSupported, "it takes no batch")
	}
}

func (c *call) result(m memory, t linalg.Type) {
	c.address("result", m, 1)
	c.Words["resultType"] = uint64(t)
}

func scalar[S Scalar](c *call, name string, s S, t linalg.Type) {
	var v complex128
	switch s := any(s).(type) {
	case int:
		v = complex(float64(s), 0)
	case int32:
		v = complex(float64(s), 0)
	case float32:
		v = complex(float64(s), 0)
	case float64:
		v = complex(s, 0)
	case complex64:
		v = complex128(s)
	case complex128:
		v = s
	}
	c.Scalars[name], c.Words[name+"Type"] = linalg.Encode(t, v), uint64(t)
	c.require(imag(v) == 0 || t != t.Real(), "%s is %v, and must be real", name, s)
	c.require(t != linalg.Int32 || linalg.Decode(t, c.Scalars[name]) == v, "%s is %v, and must be an int32", name, s)
}

// lettered returns, of a function's names for float32, float64, complex64, complex128 and the halves, that for the output.
func (c *call) lettered(names string) string {
	place, known := map[linalg.Type]int{linalg.Float32: 0, linalg.Float64: 1, linalg.Complex64: 2, linalg.Complex128: 3}[c.out.typ]
	if !known {
		place, c.Words["execution"] = 4, uint64(linalg.Float32)
	}
	return strings.Fields(names)[place]
}

// batched returns the name of the form that takes the output's batch.
func (c *call) batched(plain, strided, indirect string) string {
	switch {
	case c.out.indirect:
		return indirect
	case c.out.count != 1:
		return strided
	}
	return plain
}

func (c *call) submit(h *Handle, function string) error {
	if h == nil {
		return errorf(c.op, cu.ErrInvalidHandle, "the handle is nil")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return errorf(c.op, cu.ErrInvalidHandle, "the handle is closed")
	case c.err != nil:
		return c.err
	}
	if c.Symbol = "cublas" + function; c.wide {
		c.Symbol += "_64"
	}
	routine, err := c.Routine()
	if refusal := (*cu.Error)(nil); errors.As(err, &refusal) {
		// Only the simulator is limited in size, and a card may know more types.
		if h.card == nil || refusal.Code != cu.ErrNotSupported {
			return errorf(c.op, refusal.Code, "%s", refusal.Detail)
		}
	}
	if h.card != nil {
		return h.card.submit(c.op, h.stream.Context(), &c.Request)
	}
	return h.queue.Routine(c.op, routine.Run)
}
