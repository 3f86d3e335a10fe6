package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

func (c *gpuContext) EncodeTensorMap(desc cu.TensorDesc) (cu.TensorMap, error) {
	return c.tensorMap(tensormap.Encoder(desc.Box), func() (cu.TensorMap, error) { return tensormap.Encode(desc) })
}

func (c *gpuContext) ReplaceTensorAddress(m cu.TensorMap, ptr cu.DevicePtr) (cu.TensorMap, error) {
	return c.tensorMap("cuTensorMapReplaceAddress", func() (cu.TensorMap, error) { return tensormap.Move(m, ptr) })
}

func (c *gpuContext) tensorMap(op string, encode func() (cu.TensorMap, error)) (cu.TensorMap, error) {
	return get(c, op, func() (cu.TensorMap, error) {
		if err := c.core.dev.Needs(true, cu.AttrTensorMapAccessSupported); err != nil {
			return cu.TensorMap{}, err
		}
		return encode()
	})
}
