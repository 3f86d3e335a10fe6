package driver

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

func (s *stream) HostFunc(f func()) error {
	return s.hostFunc(s.newOp("cuLaunchHostFunc"), f, simext.Callback{})
}

func (s *stream) hostFunc(op *exec.Op, f func(), callback simext.Callback) error {
	return s.do(op.Name, func() error {
		if f == nil {
			return apierr.Invalid("the function is nil")
		}
		if s.captured != nil && op.Always { // which a card refuses, and goes on with the capture
			return cmp.Or(s.captured.Intact(), apierr.New(cu.ErrStreamCaptureUnsupported, "a callback cannot be captured: use cuLaunchHostFunc"))
		}
		if s.captured != nil {
			return s.captureWork(op, &request{params: cu.HostNode{Func: f}, callback: callback})
		}
		return s.submit(op, command.HostFunc(f))
	})
}

// Do queues a stand-in on a simulated stream. Errors call it by name.
func Do(name string, s cu.Stream, f exec.StandIn) error {
	return submitCode(name, s, f, f != nil)
}

func (extension) Routine(op string, s cu.Stream, run func(simext.Memory) error) error {
	return submitCode(op, s, exec.Routine(run), run != nil)
}

func (s *stream) Routine(op string, run func(simext.Memory) error) error {
	return extension{}.Routine(op, s, run)
}

func submitCode(name string, s cu.Stream, f command.Command, given bool) error {
	own, err := unwrap[*stream](s, "stream")
	if err != nil {
		return apierr.WithOp(name, err)
	}
	op := own.newOp(name)
	return own.do(name, func() error {
		if !given {
			return apierr.Invalid("the function is nil")
		}
		if own.captured != nil {
			return own.captureWork(op, &request{foreign: f})
		}
		return own.submit(op, f)
	})
}
