//go:build linux && cgo

package nvidia

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/label"
)

// The parts of handle.state.
const (
	closedBit = 1
	oneUser   = 2
	destroyed = 1<<62 | closedBit
)

// handle guards one of the driver's handles against use after its destruction,
// which would crash the process. Its users are its owner until Close, each call
// under way, and each child. The last one out destroys it.
//
// Each kind of handle embeds it beside a base that holds the kind's Unimplemented
// type one level down, so that the methods of handle take precedence.
type handle struct {
	state atomic.Int64
	api   api
	drv   *driver

	kind    string
	id      uint64
	label   label.Text
	parent  *handle
	destroy func() error
	// self is set for the kinds that a node can name, so that findHandle finds them.
	self own
	// beforeClose, if set, runs while the handle is still open, and can refuse.
	beforeClose func() error
	// captures is set if it is a stream, or has some.
	captures bool
	// refusable is set if a capture's mode can forbid destroy, which then changes nothing.
	refusable bool
	// closing is held by Close. Until that returns, children may be open and closedBit may be taken back.
	closing sync.Mutex

	mu       sync.Mutex
	children map[*handle]struct{}
}

func (h *handle) base() *handle         { return h }
func (h *handle) Label() string         { return h.label.Get() }
func (h *handle) SetLabel(label string) { h.label.Set(label) }

func (h *handle) String() string {
	if h.parent == nil {
		return "the driver"
	}
	return h.label.Name(h.kind, h.id)
}

func (h *handle) closed() bool { return h.state.Load()&closedBit != 0 }

func (h *handle) errClosed(op string) error {
	return errorf(op, cu.ErrInvalidHandle, "%v is closed", h)
}

// acquire keeps the handle alive until release, unless it is closed.
func (h *handle) acquire() bool {
	if h.state.Add(oneUser)&closedBit == 0 {
		return true
	}
	h.release()
	return false
}

func (h *handle) release() {
	if h.state.Add(-oneUser) == closedBit {
		h.lastOut()
	}
}

// lastOut destroys a handle whose Close has returned, so nobody wants the error.
func (h *handle) lastOut() {
	if insideHostFunc() {
		go h.lastOut()
		return
	}
	_ = h.finish()
}

// finish destroys the handle, unless it has gained a user who will.
func (h *handle) finish() error {
	if !h.state.CompareAndSwap(closedBit, destroyed) {
		return nil
	}
	var err error
	if h.destroy != nil {
		err = h.destroy()
	}
	if h.refusable && errors.Is(err, cu.ErrStreamCaptureUnsupported) { // nobody is left to try again
		h.relaxed(func() status {
			err = h.destroy()
			return status{}
		})
	}
	if h.parent != nil {
		h.parent.release()
	}
	if cu.IsSticky(err) {
		return nil
	}
	return err
}

// relaxed makes calls on a thread that no capture's mode binds, so they spoil none.
func (h *handle) relaxed(calls func() status) status {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mode := cu.CaptureRelaxed
	if st := h.api.cuThreadExchangeStreamCaptureMode(&mode); st.code != cu.Success {
		return st
	}
	defer h.api.cuThreadExchangeStreamCaptureMode(&mode)
	return calls()
}

// guard runs body with the handle alive.
func (h *handle) guard(op string, body func() error) error {
	if !h.acquire() {
		return h.errClosed(op)
	}
	defer h.release()
	return body()
}

// do is guard for a single call of the driver.
func (h *handle) do(op string, call func() status, args func() string) error {
	if !h.acquire() {
		return h.errClosed(op)
	}
	st := call()
	h.release()
	return h.check(st, args)
}

// adopt makes a new handle a child of h, which the caller holds. If h was closed
// meanwhile, it destroys the child.
func (h *handle) adopt(op string, child *handle, kind string, destroy func() error) error {
	if child.api.table == 0 {
		child.api = h.api
	}
	child.drv, child.parent, child.kind, child.id, child.destroy = h.drv, h, kind, h.drv.lastID.Add(1), destroy
	child.state.Store(oneUser)
	h.state.Add(oneUser)
	h.mu.Lock()
	if h.closed() {
		h.mu.Unlock()
		return errors.Join(h.errClosed(op), child.shut())
	}
	if h.children == nil {
		h.children = map[*handle]struct{}{}
	}
	h.children[child] = struct{}{}
	h.mu.Unlock()
	return nil
}

func (h *handle) Close() error {
	if !h.closing.TryLock() {
		if insideHostFunc() { // the other may be waiting for it
			return errInHostFunc("Close")
		}
		h.closing.Lock()
	}
	defer h.closing.Unlock()
	switch {
	case h.closed():
		return nil
	case insideHostFunc():
		return errInHostFunc("Close")
	case h.beforeClose != nil && h.acquire():
		err := h.beforeClose()
		h.release()
		if err != nil && !cu.IsSticky(err) {
			return err
		}
	}
	if h.refusable && h.state.CompareAndSwap(oneUser, oneUser|closedBit) {
		err := h.destroy()
		if errors.Is(err, cu.ErrStreamCaptureUnsupported) {
			h.state.And(^closedBit)
			return err
		}
		h.destroy = func() error { return err }
		return h.detach()
	}
	return h.shut()
}

func (h *handle) shut() error {
	if h.state.Or(closedBit)&closedBit != 0 {
		return nil
	}
	return h.detach()
}

// detach ends the owner's use of a handle that it has marked closed.
func (h *handle) detach() error {
	if h.captures { // only now can no other begin
		h.abandonCaptures()
	}
	if p := h.parent; p != nil {
		p.mu.Lock()
		delete(p.children, h)
		p.mu.Unlock()
	}
	h.mu.Lock()
	children := slices.Collect(maps.Keys(h.children))
	h.mu.Unlock()
	var errs []error
	for _, child := range children {
		err := child.Close()
		child.closing.Lock()
		errs = append(errs, err, child.shut())
		child.closing.Unlock()
	}
	h.state.Add(-oneUser)
	return errors.Join(append(errs, h.finish())...)
}

// as implements As for the value v.
func as[T any](v T, target any) bool {
	p, ok := target.(*T)
	if ok = ok && p != nil; ok {
		*p = v
	}
	return ok
}

// own is one of this package's handles.
type own interface{ base() *handle }

// unwrap finds this package's handle in an argument.
func unwrap[T own](op string, arg cu.Handle, kind string) (T, error) {
	var v T
	switch {
	case arg == nil:
		return v, errorf(op, cu.ErrInvalidHandle, "the %s is nil", kind)
	case !arg.As(&v):
		return v, errorf(op, cu.ErrInvalidHandle, "the %s is a %T, not the nvidia backend's", kind, arg)
	}
	return v, nil
}

// hold finds the handle in an argument of a call on h, and keeps it alive. The
// caller must release it.
func hold[T own](h *handle, op string, arg cu.Handle, kind string) (T, error) {
	v, ok := arg.(T)
	if !ok {
		var err error
		if v, err = unwrap[T](op, arg, kind); err != nil {
			return v, err
		}
	}
	switch o := v.base(); {
	case o.drv != h.drv:
		return v, errorf(op, cu.ErrInvalidHandle, "the %s belongs to another Driver", kind)
	case !o.acquire():
		return v, o.errClosed(op)
	}
	return v, nil
}

// with makes a call on h that names a second handle.
func with[T own](h *handle, op string, arg cu.Handle, kind string, call func(T) status) error {
	other, err := hold[T](h, op, arg, kind)
	if err != nil {
		return err
	}
	o := other.base()
	defer o.release()
	return h.do(op, func() status { return call(other) }, o.String)
}
