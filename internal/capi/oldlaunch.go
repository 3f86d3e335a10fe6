//go:build linux && cgo

package capi

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// prepared is the launch that the deprecated functions build up in a function.
type prepared struct {
	mu     sync.Mutex
	config cu.LaunchConfig
	args   []byte
	size   int
}

func prepare(h abi.Function, body func(*function, *prepared) error) error {
	return functions.Use(h, func(f *function) error {
		f.prepared.mu.Lock()
		defer f.prepared.mu.Unlock()
		return body(f, &f.prepared)
	})
}

func (call) cuFuncSetBlockShape(h abi.Function, x, y, z int32) error {
	return prepare(h, func(f *function, p *prepared) error {
		most, err := f.module.owner.Device().Attribute(cu.AttrMaxThreadsPerBlock)
		if err == nil && (min(x, y, z) < 1 || int(max(x, y, z)) > most || int(x*y*z) > most) {
			err = invalid("a block of %d by %d by %d must have from 1 to %d threads", x, y, z, most)
		}
		if err == nil {
			p.config.Block = cu.Dim3{X: int(x), Y: int(y), Z: int(z)}
		}
		return err
	})
}

func (call) cuFuncSetSharedSize(h abi.Function, bytes uint32) error {
	return prepare(h, func(_ *function, p *prepared) error {
		p.config.SharedBytes = int(bytes)
		return nil
	})
}

// reach makes room for bytes of arguments at an offset.
func (p *prepared) reach(offset, bytes int) error {
	if offset < 0 || offset+bytes > cu.MaxArgBytes {
		return invalid("%d bytes at offset %d are outside the %d that arguments may take", bytes, offset, cu.MaxArgBytes)
	}
	p.args = append(p.args, make([]byte, max(0, offset+bytes-len(p.args)))...)
	return nil
}

func (call) cuParamSetSize(h abi.Function, bytes uint32) error {
	return prepare(h, func(_ *function, p *prepared) error { return give(&p.size)(int(bytes), p.reach(0, int(bytes))) })
}

func setArgument(h abi.Function, offset int32, value []byte) error {
	return prepare(h, func(_ *function, p *prepared) error {
		err := p.reach(int(offset), len(value))
		if err == nil {
			copy(p.args[offset:], value)
		}
		return err
	})
}

func (call) cuParamSeti(h abi.Function, offset int32, value uint32) error {
	return setArgument(h, offset, binary.LittleEndian.AppendUint32(nil, value))
}

func (c call) cuParamSetf(h abi.Function, offset int32, value float32) error {
	return c.cuParamSeti(h, offset, math.Float32bits(value))
}

func (call) cuParamSetv(h abi.Function, offset int32, value uintptr, bytes uint32) error {
	if value == 0 && bytes > 0 {
		return null("the value")
	}
	return setArgument(h, offset, abi.Bytes(value, int(bytes)))
}

func (c call) cuLaunch(h abi.Function) error { return c.cuLaunchGrid(h, 1, 1) }

func (c call) cuLaunchGrid(h abi.Function, width, height int32) error {
	return c.cuLaunchGridAsync(h, width, height, 0)
}

func (c call) cuLaunchGridAsync(h abi.Function, width, height int32, hs abi.Stream) error {
	return c.onStream(hs, func(s *stream) error {
		return prepare(h, func(f *function, p *prepared) error {
			config := p.config
			if config.Grid = (cu.Dim3{X: int(width), Y: int(height), Z: 1}); min(width, height) < 1 {
				return invalid("a grid of %d by %d has no blocks", width, height)
			}
			if config.Block == (cu.Dim3{}) {
				config.Block = cu.Dim3{X: 1, Y: 1, Z: 1}
			}
			return aboutCode(cu.PackedArgs(p.args[:p.size]).Launch(s.Stream, f.Function, config))
		})
	})
}
