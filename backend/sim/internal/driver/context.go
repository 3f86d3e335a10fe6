package driver

import (
	"cmp"
	"context"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// contextCore is a context itself. A primary one has a handle for each retain.
type contextCore struct {
	*exec.Context
	dev     *gpuDevice
	flags   cu.ContextFlags
	swept   bool // it ends by a reset
	handles set[*gpuContext]
	mem     allocator.Context

	legacy *streamCore
	// sinceLegacy holds the blocking streams that got work after the legacy stream did.
	sinceLegacy exec.Frontier
	// gate is what all new work follows, or nil.
	gate *exec.Op

	cacheConfig cu.CacheConfig
	libraries   map[*library]*module
	windows     check.Windows
}

func (d *gpuDevice) newCore(flags cu.ContextFlags) *contextCore {
	c := &contextCore{
		Context: d.drv.NewContext(d.Device), dev: d, flags: flags,
		sinceLegacy: exec.NewFrontier(1), windows: check.Windows{Log: d.drv.checker.Log, Find: d.drv.mem.RegionAt},
	}
	c.mem = d.mem.NewContext(c.Context)
	c.legacy = c.newStreamCore(cu.StreamConfig{Blocking: true})
	d.drv.contexts = append(d.drv.contexts, c)
	return c
}

func (c *contextCore) destroy() {
	d := c.dev.drv
	c.Destroy()
	c.reportUntold()
	// After a sticky error or a deadlock, a program cannot free what it has.
	if c.Failure() == nil {
		leaks := c.leaks()
		for i := range leaks {
			leaks[i].Swept = c.swept
		}
		d.checker.Leaks("its context", leaks)
	}
	c.legacy.retireWindow()
	for _, m := range c.libraries {
		m.unload()
	}
	for h := range c.handles {
		h.drop()
	}
	c.mem.Destroy()
	d.contexts = slices.DeleteFunc(d.contexts, func(other *contextCore) bool { return other == c })
	if c.dev.primary == c {
		c.dev.primary, c.dev.primaryFlags = nil, 0
	}
}

func (c *contextCore) rights() *vm.Context { return &c.Context.Context }

// returned notes that a call on c, or on no context, gives the program an error.
func (d *driver) returned(c *contextCore, err error) {
	for _, each := range d.contexts {
		if each.Untold != nil && (c == nil || c == each) && cu.Code(err) == cu.Code(each.Sticky) {
			each.Untold = nil
		}
	}
}

// reportUntold reports the failures of a context that ends before any call has returned them.
func (c *contextCore) reportUntold() {
	if err := c.HostFuncs.Take(); err != nil {
		c.dev.drv.checker.Untold(cu.Code(err), effect.Textf("%s", apierr.Detail(err)))
	}
	if c.Untold != nil {
		c.dev.drv.checker.Untold(cu.Code(c.Sticky), *c.Untold)
		c.Untold = nil
	}
}

// gpuContext is a handle to a context.
type gpuContext struct {
	contextBase
	handle
	mem           allocator.Owner
	children      set[child]
	defaultStream stream
}

func (c *contextCore) newHandle() *gpuContext {
	h := &gpuContext{}
	h.init(c, "context")
	h.mem = allocator.Owner{Context: &c.mem, Handle: h}
	h.defaultStream.owner, h.defaultStream.streamCore = h, c.legacy
	h.defaultStream.drv, h.defaultStream.core, h.defaultStream.kind = h.drv, c, "stream"
	c.handles.add(h)
	return h
}

// adopt makes a new handle a child of c.
func (c *gpuContext) adopt(ch child, kind string) {
	ch.base().init(c.core, kind)
	ch.base().made = c.drv.Here()
	c.children.add(ch)
}

// disown closes a child.
func (c *gpuContext) disown(ch child) {
	ch.base().closed = true
	delete(c.children, ch)
}

func (c *gpuContext) drop() {
	for ch := range c.children {
		ch.drop()
	}
	c.closed, c.defaultStream.closed = true, true
	delete(c.core.handles, c)
}

func (c *gpuContext) As(target any) bool { return as(c, target) }

func (c *gpuContext) Device() cu.Device { return c.core.dev }

func (c *gpuContext) DefaultStream() cu.Stream { return &c.defaultStream }

func (c *gpuContext) Err() error { return c.do("Context.Err", func() error { return nil }) }

func (c *gpuContext) Flags() (cu.ContextFlags, error) {
	return get(c, "cuCtxGetFlags", func() (cu.ContextFlags, error) {
		if dev := c.core.dev; dev.primary == c.core {
			return dev.primaryFlags | cu.ContextMapHost, nil
		}
		return c.core.flags, nil
	})
}

func (c *gpuContext) SetFlags(flags cu.ContextFlags) error {
	return c.do("cuCtxSetFlags", func() error {
		if err := device.CheckContextFlags(flags); err != nil {
			return err
		}
		// A card takes these and does not keep them.
		flags &^= cu.ContextMapHost | cu.ContextCoredumpEnable | cu.ContextUserCoredumpEnable
		if dev := c.core.dev; dev.primary == c.core {
			dev.primaryFlags = flags
		}
		c.core.flags = flags
		return nil
	})
}

func (c *gpuContext) PriorityRange() (least, greatest cu.Priority, err error) {
	greatest, err = get(c, "cuCtxGetStreamPriorityRange", func() (cu.Priority, error) {
		return c.core.dev.GreatestPriority, nil
	})
	return 0, greatest, err
}

func (c *gpuContext) CacheConfig() (cu.CacheConfig, error) {
	return get(c, "cuCtxGetCacheConfig", func() (cu.CacheConfig, error) { return c.core.cacheConfig, nil })
}

func (c *gpuContext) SetCacheConfig(config cu.CacheConfig) error {
	return c.do("cuCtxSetCacheConfig", func() error {
		err := device.CheckCacheConfig(config)
		if err == nil {
			c.core.cacheConfig = config
		}
		return err
	})
}

func (c *gpuContext) Synchronize(ctx context.Context) error {
	const op = "cuCtxSynchronize"
	return c.do(op, func() error {
		if err := cmp.Or(c.uncaptured(op), c.drv.checkMode(op)); err != nil {
			return err
		}
		err := c.synchronize(ctx, op, c.core.All.Point())
		c.drv.checker.Conclude()
		c.core.All.Shrink(c.drv.Host)
		c.core.sinceLegacy.Shrink(c.drv.Host)
		return err
	})
}

func (c *gpuContext) Close() error {
	op := "cuCtxDestroy"
	return c.close(op, func() error {
		var err error
		if len(c.core.handles) == 1 || c.holdsMemory() {
			err = c.drv.finish(op, c.core)
		}
		switch {
		case c.closed: // by the driver or another Close, during the wait
		case len(c.core.handles) == 1:
			c.core.destroy()
		default:
			c.drop()
		}
		return err
	})
}

// holdsMemory reports whether closing the children frees what work may be using.
func (c *gpuContext) holdsMemory() bool {
	for ch := range c.children {
		switch ch.(type) {
		case *stream, *event, *linker, *gpuGraph, *graphExec:
		default:
			return true
		}
	}
	return false
}
