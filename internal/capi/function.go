//go:build linux && cgo

package capi

import (
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

var functions = newTable[abi.Function]("function", func(f *function) *liveContext { return f.module.owner })

type function struct {
	cu.Function
	module   *module
	name     cName
	prepared prepared
}

// onFunction calls body with the function of h. That may be a CUkernel, which stands
// for its function in the context of a stream.
func (c call) onFunction(h abi.Function, hs abi.Stream, body func(*function) error) error {
	if kernels.Marks(uintptr(h)) {
		if err := c.onStream(hs, func(s *stream) error { return resolve(s.owner, &h) }); err != nil {
			return err
		}
	}
	return functions.Use(h, body)
}

func (call) cuFuncGetAttribute(value *int32, attr cu.FuncAttr, h abi.Function) error {
	return functions.Use(h, func(f *function) error { return giveInt(value)(f.Attribute(attr)) })
}

func (call) cuFuncSetAttribute(h abi.Function, attr cu.FuncAttr, value int32) error {
	return functions.Use(h, func(f *function) error { return f.SetAttribute(attr, int(value)) })
}

func (call) cuFuncSetCacheConfig(h abi.Function, config cu.CacheConfig) error {
	return functions.Use(h, func(f *function) error { return f.SetCacheConfig(config) })
}

func (call) cuFuncGetModule(out *abi.Module, h abi.Function) error {
	return asInvalid(functions.Use(h, func(f *function) error { return give(out)(f.module.handle, nil) }))
}

func (call) cuFuncGetName(name **byte, h abi.Function) error {
	return asInvalid(functions.Use(h, func(f *function) error { return f.name.give(name) }))
}

func giveParam(index int, offset, size *int, list func() ([]cu.Param, error)) error {
	params, err := list()
	switch {
	case err != nil:
		return err
	case index < 0 || index >= len(params):
		return invalid("there is no parameter %d among %d", uint(index), len(params))
	}
	set(size, params[index].Size)
	*offset = params[index].Offset
	return nil
}

func (call) cuFuncGetParamInfo(h abi.Function, index int, offset, size *int) error {
	return asInvalid(functions.Use(h, func(f *function) error { return giveParam(index, offset, size, f.Params) }))
}

func (call) cuFuncIsLoaded(state *int32, h abi.Function) error {
	return functions.Use(h, func(f *function) error {
		loaded, err := f.Loaded()
		return give(state)(abi.Bool(loaded)*abi.FunctionLoaded, err)
	})
}

func (call) cuFuncLoad(h abi.Function) error { return functions.Use(h, (*function).Load) }

func (c call) cuCtxGetCacheConfig(config *cu.CacheConfig) error {
	return c.inContext(func(gpu cu.Context) error { return give(config)(gpu.CacheConfig()) })
}

func (c call) cuCtxSetCacheConfig(config cu.CacheConfig) error {
	return c.inContext(func(gpu cu.Context) error { return gpu.SetCacheConfig(config) })
}

// Every simulated card has banks of four bytes, which no setting changes.

func checkBankSize(config int32) error {
	if config < 0 || config > abi.BanksOfEight {
		return invalid("there is no configuration of shared memory %d", config)
	}
	return nil
}

func (c call) cuCtxGetSharedMemConfig(config *int32) error {
	return c.inContext(func(cu.Context) error { return give(config)(abi.BanksOfFour, nil) })
}

func (c call) cuCtxSetSharedMemConfig(config int32) error {
	return c.inContext(func(cu.Context) error { return checkBankSize(config) })
}

func (call) cuFuncSetSharedMemConfig(h abi.Function, config int32) error {
	return functions.Use(h, func(*function) error { return checkBankSize(config) })
}
