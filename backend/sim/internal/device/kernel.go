package device

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/cu"
)

// Settings is the attributes that a program has set.
type Settings map[cu.FuncAttr]int

// Kernel is a kernel on one device, with its settings.
type Kernel struct {
	Name string
	// PTX is nil if only a Go function stands for the kernel.
	PTX     *ir.Kernel
	Program *ir.Program
	// MaxRegisters is the limit that the compiler was given, or 0.
	MaxRegisters int
	Device       *Device
	// Own takes precedence over what the library's kernel has.
	Own, Inherited Settings
}

// bounds returns what the PTX says of the kernel, which is nothing if there is none.
func (v Kernel) bounds() *ir.Kernel {
	if v.PTX == nil {
		return new(ir.Kernel)
	}
	return v.PTX
}

func (v Kernel) maxThreads() int {
	most := v.Device.Attr(cu.AttrMaxThreadsPerBlock)
	if v.PTX == nil {
		return most
	}
	for _, bound := range [...]int{v.PTX.MaxThreads.Count(), v.PTX.RequiredThreads.Count()} {
		if bound > 0 {
			most = min(most, bound)
		}
	}
	return most
}

func (v Kernel) resources() ir.Resources {
	r := ir.Resources{Registers: 32}
	if v.PTX != nil {
		r = v.PTX.Resources()
	}
	if v.MaxRegisters > 0 {
		r.Registers = min(r.Registers, v.MaxRegisters)
	}
	// An estimate must not refuse a block that a card would run.
	warps := RoundUp(v.Device.Warps(v.maxThreads()), warpGroup)
	r.Registers = min(r.Registers, v.Device.Attr(cu.AttrMaxRegistersPerBlock)/warps/registerStep*registerStep/v.Device.Attr(cu.AttrWarpSize))
	return r
}

func (v Kernel) setting(attr cu.FuncAttr, otherwise int) int {
	if value, ok := v.Own[attr]; ok {
		return value
	}
	if value, ok := v.Inherited[attr]; ok {
		return value
	}
	return otherwise
}

func (v Kernel) maxDynamicShared() int {
	room := v.Device.Attr(cu.AttrMaxSharedMemoryPerBlock)
	if v.PTX != nil {
		room -= v.PTX.Resources().SharedBytes
	}
	return v.setting(cu.FuncMaxDynamicSharedBytes, max(0, room))
}

// requiredCluster is zero if neither the PTX nor the program has set one.
func (v Kernel) requiredCluster() cu.Dim3 {
	c := v.bounds().RequiredCluster
	return cu.Dim3{X: v.setting(cu.FuncClusterWidth, c.X), Y: v.setting(cu.FuncClusterHeight, c.Y), Z: v.setting(cu.FuncClusterDepth, c.Z)}
}

// Attribute returns one of the kernel's attributes.
func (v Kernel) Attribute(attr cu.FuncAttr) (int, error) {
	switch attr {
	case cu.FuncMaxThreadsPerBlock:
		return v.maxThreads(), nil
	case cu.FuncSharedBytes:
		return v.resources().SharedBytes, nil
	case cu.FuncConstBytes:
		return v.resources().ConstBytes, nil
	case cu.FuncLocalBytes:
		return v.resources().LocalBytes, nil
	case cu.FuncRegisters:
		return v.resources().Registers, nil
	case cu.FuncPTXVersion:
		return v.Program.SM, nil
	case cu.FuncBinaryVersion:
		return v.Device.Capability(), nil
	case cu.FuncMaxDynamicSharedBytes:
		return v.maxDynamicShared(), nil
	case cu.FuncSharedCarveout:
		return v.setting(attr, -1), nil
	case cu.FuncClusterSizeMustBeSet:
		if v.bounds().ExplicitCluster {
			return 1, nil
		}
		return 0, nil
	case cu.FuncClusterWidth:
		return v.requiredCluster().X, nil
	case cu.FuncClusterHeight:
		return v.requiredCluster().Y, nil
	case cu.FuncClusterDepth:
		return v.requiredCluster().Z, nil
	case cu.FuncCacheModeCA, cu.FuncNonPortableClusterSize, cu.FuncClusterScheduling:
		return v.setting(attr, 0), nil
	}
	return 0, apierr.Invalid("there is no %v", attr)
}

// Set changes an attribute in Own.
func (v Kernel) Set(attr cu.FuncAttr, value int) error {
	least, most := 0, 1
	switch attr {
	case cu.FuncMaxDynamicSharedBytes:
		most = v.Device.Attr(cu.AttrMaxSharedMemoryPerBlockOptIn) - v.resources().SharedBytes
	case cu.FuncSharedCarveout:
		least, most = -1, 100
	case cu.FuncClusterWidth, cu.FuncClusterHeight, cu.FuncClusterDepth:
		if v.bounds().RequiredCluster.Count() > 0 {
			return apierr.New(cu.ErrNotPermitted, "the cluster size of kernel %q was set when it was compiled", v.Name)
		}
		most = ir.MaxClusterBlocks
	case cu.FuncNonPortableClusterSize:
	case cu.FuncClusterScheduling:
		most = int(cu.ClusterLoadBalancing)
	default:
		return apierr.Invalid("%v cannot be set", attr)
	}
	if value < least || value > most {
		return apierr.Invalid("%v of kernel %q must be from %d to %d on %v, not %d", attr, v.Name, least, most, v.Device, value)
	}
	v.Own[attr] = value
	return nil
}

func (v Kernel) String() string { return fmt.Sprintf("kernel %q", v.Name) }
