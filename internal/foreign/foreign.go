// Package foreign is what a stream's As gives to this module's libraries over both backends, such as blas.
package foreign

import "github.com/cutwin/cutwin/internal/simext"

// Lender is a stream of the nvidia backend.
type Lender interface {
	// Lend calls f with the CUstream, on a thread whose current context is the stream's.
	Lend(f func(stream uintptr) error) error
	// Simulator returns the path of the driver if that is cutwin's own library, or else "".
	Simulator() string
}

// Queue is a stream of the simulator.
type Queue interface {
	// Routine is that of [simext.Extension].
	Routine(op string, run func(simext.Memory) error) error
}
