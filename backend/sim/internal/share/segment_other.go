//go:build !linux

package share

import (
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Supported says whether this system has segments.
const Supported = false

var errNoSegments = apierr.New(cu.ErrNotSupported, "the simulator shares memory between processes only on Linux")

func createFile(Token, int) (*os.File, error) { return nil, errNoSegments }
func reopen(*os.File) (*os.File, error)       { return nil, errNoSegments }
func openTicket(Ticket) (*os.File, error)     { return nil, errNoSegments }
func lock(*os.File, int64) error              { return errNoSegments }
func isLocked(*os.File, int64) bool           { return false }
func mapFile(*Segment, int) ([]byte, error)   { return nil, errNoSegments }
func detach([]byte)                           {}
