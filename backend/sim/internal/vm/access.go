package vm

import (
	"errors"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// Grants says what each device may do to some memory. The key nil stands for the CPU.
type Grants map[*device.Device]cu.Protection

// Context is who accesses memory.
type Context struct {
	Card *device.Device
	// Peers holds the contexts whose memory this one may use.
	Peers map[*Context]struct{}
	// Ended is set once it is destroyed.
	Ended bool
}

// Protection returns what the context's device may itself do to a.
func (c *Context) Protection(a *Allocation) cu.Protection {
	switch {
	case a.Grants != nil:
		return a.Grants[c.Card]
	case a.ReadOnly:
		return cu.ProtRead
	case a.Host || a.Context == c:
		return cu.ProtReadWrite
	}
	if _, enabled := c.Peers[a.Context]; enabled {
		return cu.ProtReadWrite
	}
	return cu.ProtNone
}

func allows(p cu.Protection, write bool) bool {
	return p == cu.ProtReadWrite || p == cu.ProtRead && !write
}

// DeniedError is the cause of a refusal by Permits.
type DeniedError struct{ Why effect.Text }

func (*DeniedError) Error() string { return "access denied" }

func denied(format string, args ...any) error {
	why := effect.Textf(format, args...)
	return &cu.Error{Code: cu.ErrInvalidValue, Cause: &DeniedError{why}, Detail: why.String()}
}

// Why returns the detail of an error, with the labels of what it names if it is a refusal by Permits.
func Why(err error) (why effect.Text, refusal bool) {
	why = effect.Textf("%s", apierr.Detail(err))
	var cause *DeniedError
	if refusal = errors.As(err, &cause); refusal {
		why = why.About(cause.Why.Labels()...)
	}
	return why, refusal
}

// Permits returns why the context's device cannot itself read or write p, if so.
func (c *Context) Permits(p Place, write bool) error {
	for _, piece := range p.pieces {
		if err := c.Permits(Place{Allocation: piece}, write); err != nil {
			return err
		}
	}
	if p.pieces != nil {
		return nil
	}
	switch has := c.Protection(p.Allocation); {
	case allows(has, write):
		return nil
	case has == cu.ProtRead:
		return denied("%v is read-only for %v", p, c.Card)
	case p.Kind == Mapped:
		return denied("%v has no access to %v: see Reservation.SetAccess (cuMemSetAccess)", c.Card, p)
	case p.Kind == OfGraph:
		return denied("%v has no access to %v: its allocation node has no grant for it", c.Card, p)
	case p.Grants != nil:
		return denied("%v has no access to %v: see Pool.SetAccess (cuMemPoolSetAccess)", c.Card, p)
	case p.Home != c.Card:
		return denied("%v belongs to another context, on %v: see Context.EnablePeerAccess (cuCtxEnablePeerAccess, cudaDeviceEnablePeerAccess)", p, p.Home)
	default:
		return denied("%v belongs to another context, on %v", p, p.Home)
	}
}

// Routes is Permits for a side of a copy, which the driver can also hand to the device that has the memory.
func (c *Context) Routes(p Place, write bool) error {
	if p.Kind != Mapped && !p.ReadOnly {
		return nil
	}
	pieces := p.pieces
	if pieces == nil {
		pieces = []*Allocation{p.Allocation}
	}
	for _, a := range pieces {
		if !allows(a.Grants[a.Home], write) {
			if err := c.Permits(Place{a, max(0, int(p.Addr.Add(p.Offset)-a.Addr))}, write); err != nil {
				return err
			}
		}
	}
	return nil
}
