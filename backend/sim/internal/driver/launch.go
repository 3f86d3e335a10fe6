package driver

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/cu"
)

// launch is a kernel with a shape and arguments that fit it. It never changes, so a
// graph can run it many times.
type launch struct {
	command.Launch
	f *function
}

func (s *stream) Launch(arg cu.Function, config cu.LaunchConfig, values ...any) error {
	op := s.newOp("cuLaunchKernel")
	if len(config.Attrs) > 0 {
		op.Name = "cuLaunchKernelEx"
	}
	// These may call the user's code, so they come before the lock.
	f, err := unwrap[*function](arg, "function")
	var args *cu.Args
	var events []*event
	if err == nil {
		args, err = argsOf(values)
	}
	if err == nil {
		events, err = launchEvents(config.Attrs)
	}
	return s.do(op.Name, func() error {
		if err == nil {
			err = s.checkLaunchEvents(events)
		}
		if err != nil {
			return err
		}
		l, err := s.prepareLaunch(f, config, args, s.attrs)
		if err != nil {
			return err
		}
		if s.captured != nil {
			return s.captureLaunch(op, f, config, args, events)
		}
		f.use(op.Name)
		if err := s.submit(op, l.named(op)); err != nil {
			return err
		}
		s.core.launched(op, l, s.streamCore)
		for _, e := range events {
			if err := s.record(s.newOp(op.Name), e); err != nil {
				return err
			}
			e.mark.Programmatic = len(events) == 1 && slices.ContainsFunc(config.Attrs, device.Programmatic)
		}
		return nil
	})
}

func argsOf(values []any) (*cu.Args, error) {
	if len(values) == 1 {
		if args, ok := values[0].(*cu.Args); ok && args != nil {
			return args, nil
		}
	}
	return cu.NewArgs(values...)
}

// launchEvents returns the events that a launch is to record.
func launchEvents(attrs []cu.LaunchAttr) (events []*event, err error) {
	for _, attr := range attrs {
		var arg cu.Event
		switch v := attr.(type) {
		case cu.ProgrammaticEvent:
			arg = v.Event
		case cu.StartEvent:
			arg = v.Event
		default:
			continue
		}
		e, err := unwrap[*event](arg, "event")
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (h *handle) checkLaunchEvents(events []*event) error {
	for _, e := range events {
		err := h.accepts(e)
		if err == nil {
			err = h.recordable(e)
		}
		if err == nil && e.flags&(cu.EventDisableTiming|cu.EventInterprocess) != cu.EventDisableTiming {
			err = apierr.Invalid("a launch can record %v only if it was made with %v and without %v", e, cu.EventDisableTiming, cu.EventInterprocess)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareLaunch checks a launch in h's context. The config's attributes override attrs.
func (h *handle) prepareLaunch(f *function, config cu.LaunchConfig, args *cu.Args, attrs device.StreamAttrs) (*launch, error) {
	if err := h.accepts(f.module); err != nil {
		return nil, apierr.Within(err, "%v", f)
	}
	if h.core != nil && f.module.core != h.core {
		return nil, apierr.New(cu.ErrInvalidHandle, "%v and %v belong to different contexts", f, h)
	}
	v, l := f.view(), &launch{f: f}
	l.Kernel, l.Instance, l.Heap = f.Entry, f.module.variables.Instance, &f.module.owner.mem
	var err error
	if l.Shape, err = v.Shape(config, attrs); err != nil {
		return nil, err
	}
	if most := v.ResidentBlocks(l.Block, l.Shared); l.Cooperative && l.Grid.Count() > most {
		return nil, apierr.New(cu.ErrCooperativeLaunchTooLarge, "the grid has %d blocks, and %d of that size can be resident", l.Grid.Count(), most)
	}
	if err := args.Check(f.Entry.Name, f.Entry.Params); err != nil {
		return nil, apierr.New(cu.Code(err), "%s", apierr.Detail(err))
	}
	l.Params = command.LayOutArgs(args, f.Entry.Params)
	if f.StandIn {
		return l, nil
	}
	return l, v.CheckCode(l.Block)
}

// named gives op the kernel's name, and returns the command.
func (l *launch) named(op *exec.Op) command.Command {
	op.Kernel = (*effect.Kernel)(&l.Kernel.Name)
	return &l.Launch
}

// launched notes a launch that has been submitted. s is the stream whose window it may be under, or nil.
func (c *contextCore) launched(op *exec.Op, l *launch, s *streamCore) {
	c.FixLimits(l.Kernel)
	window, traffic := l.Attrs.Window, c.dev.drv.config.Traffic
	if window.Bytes == 0 && traffic == nil {
		return
	}
	var kept **check.Window
	if s != nil && s.attrs.Window == window {
		kept = &s.window
	}
	use, meter := c.windows.Use(&op.Actor, window, kept, c.Limits[cu.LimitPersistingL2Size]), &effect.Meter{Window: window}
	if use != nil || traffic != nil {
		op.Measure(meter)
		op.OnEnd(func() {
			if traffic != nil && meter.Complete {
				traffic(l.Kernel.Name, meter)
			}
			use.Ended(meter)
		})
	}
}
