//go:build linux && cgo

package nvidia

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/hostfunc"
)

// contextCore is what all handles to one context share.
type contextCore struct {
	handles   int // under driver.coresMu
	staging   stagingPool
	hostFuncs hostfunc.Failure
	// syncing admits one goroutine to cuCtxSynchronize on behalf of callers who
	// may give up, so that giving up again and again does not pile up threads.
	syncing chan struct{}

	// idle is a stream that gets no work, so that a query of it fails only if the context has.
	idleMu sync.Mutex
	idle   abi.Stream
}

func (d *driver) retainCore(raw abi.Context) *contextCore {
	d.coresMu.Lock()
	defer d.coresMu.Unlock()
	core := d.cores[raw]
	if core == nil {
		core = &contextCore{syncing: make(chan struct{}, 1)}
		d.cores[raw] = core
	}
	core.handles++
	return core
}

func (d *driver) releaseCore(raw abi.Context) (last bool) {
	d.coresMu.Lock()
	defer d.coresMu.Unlock()
	core := d.cores[raw]
	if core.handles--; core.handles == 0 {
		delete(d.cores, raw)
	}
	return core.handles == 0
}

type contextBase struct{ cu.UnimplementedContext }

type gpuContext struct {
	contextBase
	handle
	dev           *device
	core          *contextCore
	defaultStream *stream
}

// newContext wraps raw. end gives up our claim on it, and reports whether that
// ended the context; it is nil for a borrowed one.
func (d *device) newContext(op string, raw abi.Context, end func() (status, bool)) (*gpuContext, error) {
	c := &gpuContext{dev: d, core: d.drv.retainCore(raw)}
	c.api = api{table: d.drv.api.table, context: raw}
	c.captures = true
	c.defaultStream = &stream{owner: c, raw: abi.StreamLegacy, isDefault: true}
	err := d.drv.adopt(op, &c.handle, "context", func() error {
		var errs []error
		if d.drv.releaseCore(raw) {
			errs = append(errs, c.core.staging.close(c))
			if c.core.idle != 0 {
				errs = append(errs, c.check(c.api.cuStreamDestroy(c.core.idle), nil))
			}
		}
		if end != nil {
			st, ended := end()
			errs = append(errs, c.check(st, nil))
			if ended {
				dropHostFuncs(c.core)
				d.drv.labels.dropContext(raw)
			}
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return nil, err
	}
	return c, c.guard(op, func() error { return c.adopt(op, &c.defaultStream.handle, "stream", nil) })
}

func (c *gpuContext) As(target any) bool { return as(c, target) }

func (c *gpuContext) Device() cu.Device { return c.dev }

func (c *gpuContext) DefaultStream() cu.Stream { return c.defaultStream }

func (c *gpuContext) Flags() (cu.ContextFlags, error) {
	var flags uint32
	err := c.do("Context.Flags", func() status { return c.api.cuCtxGetFlags(&flags) }, nil)
	return cu.ContextFlags(flags), err
}

func (c *gpuContext) SetFlags(flags cu.ContextFlags) error {
	return c.do("Context.SetFlags", func() status { return c.api.cuCtxSetFlags(uint32(flags)) }, flags.String)
}

func (c *gpuContext) Limit(limit cu.Limit) (value int, err error) {
	err = c.do("Context.Limit", func() status { return c.api.cuCtxGetLimit(&value, limit) }, limit.String)
	return value, err
}

func (c *gpuContext) SetLimit(limit cu.Limit, value int) error {
	return c.do("Context.SetLimit", func() status { return c.api.cuCtxSetLimit(limit, value) },
		func() string { return fmt.Sprintf("%v = %d", limit, value) })
}

func (c *gpuContext) ResetPersistingL2() error {
	return c.do("Context.ResetPersistingL2", c.api.cuCtxResetPersistingL2Cache, nil)
}

func (c *gpuContext) PriorityRange() (cu.Priority, cu.Priority, error) {
	var least, greatest int32
	err := c.do("Context.PriorityRange", func() status { return c.api.cuCtxGetStreamPriorityRange(&least, &greatest) }, nil)
	return cu.Priority(least), cu.Priority(greatest), err
}

func (c *gpuContext) Err() error {
	return c.do("Context.Err", func() status { return c.relaxed(c.queryIdle) }, nil)
}

// queryIdle asks after a stream that never has work.
func (c *gpuContext) queryIdle() status {
	c.core.idleMu.Lock()
	defer c.core.idleMu.Unlock()
	if c.core.idle == 0 {
		var raw abi.Stream
		if st := c.api.cuStreamCreateWithPriority(&raw, abi.StreamNonBlocking, 0); st.code != cu.Success {
			return st
		}
		c.core.idle = raw
	}
	return c.api.cuStreamQuery(c.core.idle)
}

func (c *gpuContext) Synchronize(ctx context.Context) error {
	const op = "Context.Synchronize"
	return c.synchronize(ctx, op, c.core, func() error {
		if ctx.Done() == nil {
			return c.check(c.api.cuCtxSynchronize(), nil)
		}
		// The driver cannot query a context, and our streams are not all of its
		// work, so another goroutine blocks in the driver for us.
		select {
		case c.core.syncing <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		result := make(chan error, 1)
		go func() {
			err := c.do(op, c.api.cuCtxSynchronize, nil)
			<-c.core.syncing
			result <- err
		}()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
