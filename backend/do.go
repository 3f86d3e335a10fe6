package backend

import (
	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// Do puts another library's work on a stream of either backend. On a card it is [nvidia.Do] of
// call, and returns call's error. On the simulator it is [sim.Do] of standIn, which runs when the
// stream gets there. Either function being nil is [cu.ErrInvalidValue] on both.
func Do(s cu.Stream, call func(raw nvidia.Raw) error, standIn func(mem *sim.Memory) error) error {
	switch {
	case call == nil || standIn == nil:
		return &cu.Error{Op: "backend.Do", Code: cu.ErrInvalidValue, Detail: "it needs both the call for a card and its stand-in"}
	case s != nil && s.As(new(nvidia.Library)):
		return nvidia.Do(s, call)
	}
	return sim.Do(s, standIn)
}
