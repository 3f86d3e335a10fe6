package ir

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Instance is a Program whose variables have addresses. It is safe for concurrent use.
type Instance struct {
	Program   *Program
	addresses []uint64
}

// Load binds the program to the device address of each of p.Variables.
func (p *Program) Load(addresses []uint64) (*Instance, error) {
	if len(addresses) != len(p.Variables) {
		return nil, fmt.Errorf("got %d addresses for %d variables", len(addresses), len(p.Variables))
	}
	in := &Instance{Program: p, addresses: slices.Clone(addresses)}
	for i, v := range p.Variables {
		if v.Reference != "" {
			in.addresses[i] = 0
		}
	}
	return in, nil
}

// Bind returns an instance in which the ith variable, a reference, stands for a texture or surface object.
func (in *Instance) Bind(i int, object uint64) *Instance {
	bound := &Instance{Program: in.Program, addresses: slices.Clone(in.addresses)}
	bound.addresses[i] = object
	return bound
}

// InitialBytes returns how the ith of the program's Variables starts. The rest
// of the variable, which may be all of it, starts as zeros.
func (in *Instance) InitialBytes(i int) []byte {
	v := in.Program.Variables[i]
	inits, size := v.decl.Init, int64(v.decl.Type.Size())
	if len(inits) == 0 {
		return slices.Clone(v.decl.Bytes)
	}
	data := make([]byte, (inits[len(inits)-1].Index+1)*size)
	copy(data, v.decl.Bytes)
	for j := range inits {
		init := &inits[j]
		var value uint64
		if init.Value.Kind == syntax.Name {
			value = in.Address(v.targets[j]) + init.Value.Bits
		} else {
			value = literal(&init.Value, operandOf(v.decl.Type))
		}
		if init.Mask != 0 {
			value = value & init.Mask >> bits.TrailingZeros64(init.Mask)
		}
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], value)
		copy(data[init.Index*size:][:size], word[:])
	}
	return data
}

// Address returns the address of a function or of a variable in device memory.
func (in *Instance) Address(s *Symbol) uint64 {
	if s.fn != nil {
		return functionWindow + uint64(s.fn.ID)*functionSpacing
	}
	return in.addresses[s.index]
}

// FunctionAt returns the function that a pointer may call, or nil.
func (p *Program) FunctionAt(addr uint64) *Function {
	id := (addr - functionWindow) / functionSpacing
	if addr%functionSpacing != 0 || id >= uint64(len(p.Functions)) {
		return nil
	}
	fn := p.Functions[id]
	if !fn.addressTaken || fn.kernel || !fn.defined && (fn.Builtin == 0 || builtinParams[fn.Builtin] != len(fn.Params)) {
		return nil
	}
	return fn
}

// IsConst reports whether a device address is in a .const variable.
func (in *Instance) IsConst(addr uint64) bool {
	for i, v := range in.Program.Variables {
		if v.Space == syntax.Const && addr-in.addresses[i] < uint64(v.Size) {
			return true
		}
	}
	return false
}
