package driver

import (
	"cmp"
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hostfunc"
	"github.com/cutwin/cutwin/internal/label"
)

// The bases lie one level down, so that the methods of handle take precedence.
type (
	contextBase    struct{ cu.UnimplementedContext }
	streamBase     struct{ cu.UnimplementedStream }
	eventBase      struct{ cu.UnimplementedEvent }
	hostBufferBase struct{ cu.UnimplementedHostBuffer }
)

// handle is what everything that can be closed has.
type handle struct {
	drv    *driver
	core   *contextCore // nil if it belongs to the driver itself
	kind   string
	id     uint64
	label  label.Text
	made   site.Site
	closed bool
	// in is the graph that it is, or is a node of, or else nil.
	in *gpuGraph
}

func (h *handle) init(core *contextCore, kind string) {
	h.drv, h.core, h.kind, h.id = core.dev.drv, core, kind, core.dev.drv.newID(kind)
}

func (h *handle) base() *handle         { return h }
func (h *handle) Label() string         { return h.label.Get() }
func (h *handle) SetLabel(label string) { h.label.Set(label) }
func (h *handle) String() string        { return h.label.Name(h.kind, h.id) }

// Labels implements [effect.Subject].
func (h *handle) Labels() []string { return []string{h.label.Get()} }

// newOp makes an operation that remembers the user's call.
func (h *handle) newOp(name string) *exec.Op { return exec.NewOp(name, h.drv.Here()) }

func (h *handle) ended() bool { return h.closed || h.core != nil && h.core.Sticky != nil }

// usable returns why the handle cannot be used now, if so.
func (h *handle) usable() error {
	switch {
	case h.closed:
		return apierr.New(cu.ErrInvalidHandle, "%v is closed", h)
	case h.core != nil && h.core.Sticky != nil:
		return h.core.Sticky
	case h.in == nil:
		return nil
	}
	return h.in.intact()
}

// do is the frame of a call on a handle.
func (h *handle) do(op string, body func() error) error {
	err := h.drv.enter()
	defer h.drv.leave()
	if err == nil && (len(h.drv.captures) > 0 || h.ended()) {
		err = cmp.Or(h.usable(), h.drv.admits(op))
	}
	if err == nil {
		err = body()
	}
	if h.core != nil && h.core.CheckBudget(h) && (err != nil || !allocatesFromPool(op)) {
		err = h.core.Sticky
	}
	if err == nil {
		return nil
	}
	if op != "cuMemFree" { // what clean-up returns is seldom looked at
		h.drv.returned(h.core, err)
	}
	return apierr.WithOp(op, err)
}

// allocatesFromPool reports whether a call makes memory that outlasts its context, so that its caller must get the address.
func allocatesFromPool(op string) bool {
	return op == "cuMemAllocAsync" || op == "cuMemAllocFromPoolAsync"
}

// close is the frame of a Close.
func (h *handle) close(op string, body func() error) error {
	err := h.drv.enter()
	defer h.drv.leave()
	if err == nil && !h.closed {
		if err = h.drv.admits(op); err == nil {
			err = body()
		}
	}
	return apierr.WithOp(op, err)
}

// closeNow is the Close of a handle that no work needs.
func (h *handle) closeNow(op string, ch child) error {
	return h.close(op, func() error {
		ch.drop()
		return nil
	})
}

// closeWaiting is the Close of a handle that work may be using.
func (h *handle) closeWaiting(op string, ch child) error {
	return h.close(op, func() error {
		err := h.core.drain(op)
		if err == nil && !h.closed {
			ch.drop()
		}
		return err
	})
}

// enter takes the lock, also when it refuses the call.
func (d *driver) enter() error {
	d.Sched.Lock()
	if d.Sched.Callouts() > 0 && hostfunc.Inside() {
		return apierr.New(cu.ErrNotPermitted, "a function that a stream runs may not call the driver")
	}
	if d.config.TouchLimit > 0 {
		// Closing an exported file is no call, and may have freed memory that the work will need.
		d.mem.Shares.Sweep()
	}
	return nil
}

func (d *driver) leave() {
	defer d.Sched.Unlock()
	d.Sched.Settle()
	d.checker.Settle()
}

// caller is a driver, or else a handle. It has no do, because a body that is passed to an interface is allocated.
type caller interface {
	frame() (*driver, *handle)
}

func (d *driver) frame() (*driver, *handle) { return d, nil }
func (h *handle) frame() (*driver, *handle) { return h.drv, h }

// get is do for a call that has a result.
func get[T any](c caller, op string, body func() (T, error)) (v T, err error) {
	var made bool
	keep := func() (err error) {
		v, err = body()
		made = err == nil
		return err
	}
	if d, h := c.frame(); h != nil {
		err = h.do(op, keep)
	} else {
		err = d.do(op, keep)
	}
	if made && err != nil { // it has gone past the touch limit
		return withdraw(v), err
	}
	return v, err
}

// withdraw returns no result in place of one. A handle ends with its context, but nobody would close a file.
func withdraw[T any](result T) (none T) {
	if file, ok := any(result).(*os.File); ok {
		_ = file.Close() // nothing was written
	}
	return none
}

// as implements As for the handle h.
func as[T any](h T, target any) bool {
	p, ok := target.(*T)
	if ok = ok && p != nil; ok {
		*p = h
	}
	return ok
}

// child is a handle that a context closes with itself.
type child interface {
	effect.Subject
	base() *handle
	// drop closes it without waiting.
	drop()
}

// unwrap finds the simulator's own handle in an argument. Call it before taking
// the lock: As may be the user's code.
func unwrap[T any](arg cu.Handle, kind string) (T, error) {
	if own, ok := arg.(T); ok { // which saves the allocation that As needs
		return own, nil
	}
	var own T
	switch {
	case arg == nil:
		return own, apierr.New(cu.ErrInvalidHandle, "the %s is nil", kind)
	case !arg.As(&own):
		return own, apierr.New(cu.ErrInvalidHandle, "the %s is a %T, not the simulator's", kind, arg)
	}
	return own, nil
}

// accepts returns why an argument cannot be used in a call on h, if so.
func (h *handle) accepts(arg child) error {
	switch other := arg.base(); {
	case other.drv != h.drv:
		return apierr.New(cu.ErrInvalidHandle, "%v belongs to another simulator", arg)
	case other.closed:
		return apierr.New(cu.ErrInvalidHandle, "%v is closed", arg)
	default:
		return other.in.intact()
	}
}

// with is do for a call on h that takes another handle.
func with[T child](h *handle, op string, arg cu.Handle, kind string, body func(T) error) error {
	own, err := unwrap[T](arg, kind)
	return h.do(op, func() error {
		if err == nil {
			err = h.accepts(own)
		}
		if err != nil {
			return err
		}
		return body(own)
	})
}

// deviceOf returns the simulator's own device in an argument. Call it before taking the lock.
func (d *driver) deviceOf(arg cu.Device) (*gpuDevice, error) {
	dev, err := unwrap[*gpuDevice](arg, "device")
	if err == nil && dev.drv != d {
		err = apierr.New(cu.ErrInvalidHandle, "%v belongs to another simulator", dev)
	}
	return dev, err
}

// set takes no memory while it is empty.
type set[T comparable] map[T]struct{}

func (s *set[T]) add(v T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[v] = struct{}{}
}
