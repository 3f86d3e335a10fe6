package device

import (
	"errors"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Shape is all of a launch but its kernel and arguments.
type Shape struct {
	// cluster is zero for none. The others have no zero.
	Grid, Block, Cluster cu.Dim3
	Shared               int
	Cooperative          bool
	// Overlaps says that it needs only the trigger of the kernel ahead in its stream.
	Overlaps bool
	Attrs    StreamAttrs
}

// CheckCode compiles the kernel, and returns why it cannot run in such blocks, if so.
func (v Kernel) CheckCode(block cu.Dim3) error {
	k := v.PTX
	if err := k.Compile(); errors.Is(err, errors.ErrUnsupported) {
		return apierr.New(cu.ErrNotSupported, "%v", err)
	} else if err != nil {
		return apierr.New(cu.ErrInvalidPTX, "%v: %v", v, err)
	}
	// Code for one architecture alone may declare as much as can be opted in to.
	most := v.Device.Attr(cu.AttrMaxSharedMemoryPerBlock)
	if strings.HasSuffix(v.Program.Target, "a") {
		most = v.Device.Attr(cu.AttrMaxSharedMemoryPerBlockOptIn)
	}
	if n := k.Resources().SharedBytes; n > most {
		return apierr.New(cu.ErrInvalidPTX, "%v declares %d bytes of shared memory, and the most is %d: use dynamic shared memory", v, n, most)
	}
	if k.RequiredThreads.Count() > 0 && k.RequiredThreads != block {
		return apierr.Invalid("%v needs a block of %v, not %v", v, k.RequiredThreads, block)
	}
	return nil
}

// Shape checks all of a launch but its arguments.
func (v Kernel) Shape(config cu.LaunchConfig, attrs StreamAttrs) (Shape, error) {
	l := Shape{Grid: config.Grid.Full(), Block: config.Block.Full(), Shared: config.SharedBytes, Attrs: attrs}
	if err := v.checkSizes(config); err != nil {
		return l, err
	}
	for i, attr := range config.Attrs {
		if err := l.set(v.Device, attr); err != nil {
			return l, apierr.Within(err, "attribute %d", i)
		}
	}
	err := l.fitCluster(v)
	return l, err
}

func (v Kernel) checkSizes(config cu.LaunchConfig) error {
	d := v.Device
	within := func(size cu.Dim3, what string, x, y, z cu.DeviceAttr) error {
		most := cu.Dim3{X: d.Attr(x), Y: d.Attr(y), Z: d.Attr(z)}
		if s := size.Full(); min(s.X, s.Y, s.Z) < 1 || s.X > most.X || s.Y > most.Y || s.Z > most.Z {
			return apierr.Invalid("the %s %v must be from (1,1,1) to %v", what, size, most)
		}
		return nil
	}
	if err := within(config.Grid, "grid", cu.AttrMaxGridDimX, cu.AttrMaxGridDimY, cu.AttrMaxGridDimZ); err != nil {
		return err
	}
	if err := within(config.Block, "block", cu.AttrMaxBlockDimX, cu.AttrMaxBlockDimY, cu.AttrMaxBlockDimZ); err != nil {
		return err
	}
	if n, most := config.Block.Count(), v.maxThreads(); n > most {
		return apierr.Invalid("the block %v has %d threads, and kernel %q takes at most %d", config.Block, n, v.Name, most)
	}
	if n, most := config.SharedBytes, v.maxDynamicShared(); n < 0 || n > most {
		return apierr.Invalid("kernel %q takes 0 to %d bytes of dynamic shared memory, not %d; %v sets the most",
			v.Name, most, n, cu.FuncMaxDynamicSharedBytes)
	}
	return nil
}

func (l *Shape) set(d *Device, attr cu.LaunchAttr) error {
	switch v := attr.(type) {
	case cu.SyncPolicy:
		return apierr.Invalid("a synchronization policy belongs to a stream, not to a launch")
	case cu.Cooperative:
		l.Cooperative = bool(v)
		return d.Needs(l.Cooperative, cu.AttrCooperativeLaunch)
	case cu.Cluster:
		if l.Cluster = cu.Dim3(v); l.Cluster != (cu.Dim3{}) {
			l.Cluster = l.Cluster.Full()
		}
	case cu.ClusterScheduling:
		if v < cu.ClusterDefault || v > cu.ClusterLoadBalancing {
			return apierr.Invalid("there is no %v", v)
		}
	case cu.SharedCarveout:
		if v < -1 || v > 100 {
			return apierr.Invalid("the carveout must be from -1 to 100, not %d", v)
		}
	case cu.ProgrammaticOverlap:
		l.Overlaps = bool(v)
	case cu.ProgrammaticEvent, cu.StartEvent:
	case cu.StreamAttr:
		return l.Attrs.Set(d, v)
	default:
		return apierr.Invalid("a %T is not a launch attribute: pass one by value", attr)
	}
	return nil
}

// fitCluster settles the cluster size between the launch and the kernel.
func (l *Shape) fitCluster(v Kernel) error {
	required := v.requiredCluster()
	switch none := (cu.Dim3{}); {
	case l.Cluster == none && required == none && v.bounds().ExplicitCluster:
		return apierr.New(cu.ErrInvalidClusterSize, "%v must be launched with a cluster size", v)
	case l.Cluster == none && required == none:
		return nil
	case l.Cluster == none:
		l.Cluster = required
	case required != none && l.Cluster != required:
		return apierr.New(cu.ErrInvalidClusterSize, "%v needs clusters of %v, not %v", v, required, l.Cluster)
	}
	switch c, most := l.Cluster, v.maxCluster(); {
	case min(c.X, c.Y, c.Z) < 1 || max(c.X, c.Y, c.Z) > most || c.Count() > most:
		return apierr.New(cu.ErrInvalidClusterSize, "the cluster %v must have 1 to %d blocks", c, most)
	case c.Count() > 1 && v.Device.Attr(cu.AttrClusterLaunch) == 0:
		return apierr.New(cu.ErrInvalidClusterSize, "%v has no clusters", v.Device)
	case l.Grid.X%c.X != 0 || l.Grid.Y%c.Y != 0 || l.Grid.Z%c.Z != 0:
		return apierr.New(cu.ErrInvalidClusterSize, "the cluster %v does not divide the grid %v", c, l.Grid)
	}
	return nil
}

// OnlyForStreams reports whether attr orders a launch with other work, as edges do in a graph.
func OnlyForStreams(attr cu.LaunchAttr) bool {
	switch attr.(type) {
	case cu.ProgrammaticEvent, cu.StartEvent, cu.ProgrammaticOverlap:
		return true
	default:
		return false
	}
}

// Programmatic reports whether attr records an event that a kernel's trigger fires.
func Programmatic(attr cu.LaunchAttr) bool {
	return attr.LaunchAttrID() == cu.LaunchAttrProgrammaticEvent
}
