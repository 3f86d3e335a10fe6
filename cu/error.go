package cu

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a failed call.
type Error struct {
	// Op is the driver function, such as "cuMemAlloc", or the function of this
	// module where no driver function was reached.
	Op   string
	Code Result
	// Detail gives the numbers and the rule that was broken. It is for people:
	// its wording differs between backends.
	Detail string
	// Cause is a backend's own reason, such as sim.ErrStalled, or nil.
	Cause error
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.Op != "" {
		b.WriteString(e.Op + ": ")
	}
	b.WriteString(e.Code.String())
	if e.Cause != nil && !e.repeatsCause() {
		b.WriteString(": " + e.Cause.Error())
	}
	if e.Detail != "" {
		b.WriteString(": " + e.Detail)
	}
	return b.String()
}

// repeatsCause reports whether the detail already says all that the cause does.
func (e *Error) repeatsCause() bool {
	if inner, ok := e.Cause.(*Error); ok && inner.Code == e.Code { //nolint:errorlint // a wrapped one has more to say
		return strings.Contains(e.Detail, inner.Detail)
	}
	return strings.Contains(e.Detail, e.Cause.Error())
}

// Unwrap returns the code, and the cause if there is one.
func (e *Error) Unwrap() []error {
	if e.Cause == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.Cause}
}

// Error returns CUDA's name for r.
func (r Result) Error() string { return r.String() }

// Is makes [ErrNotSupported] match [errors.ErrUnsupported].
func (r Result) Is(target error) bool {
	return r == ErrNotSupported && target == errors.ErrUnsupported
}

// IsSticky reports whether err has left its context unusable. On a card the
// cure is nearly always a new process.
func IsSticky(err error) bool {
	switch Code(err) {
	case ErrContained, ErrIllegalAddress, ErrLaunchTimeout, ErrAssert, ErrHardwareStackError,
		ErrIllegalInstruction, ErrMisalignedAddress, ErrInvalidAddressSpace, ErrInvalidPC,
		ErrLaunchFailed, ErrTensorMemoryLeak, ErrMPSClientTerminated, ErrExternalDevice:
		return true
	default:
		return false
	}
}

// Code returns the Result in err: [Success] for nil, and [ErrUnknown] for an
// error that holds none, such as that of a cancelled [context.Context].
func Code(err error) Result {
	if err == nil {
		return Success
	}
	code := ErrUnknown
	errors.As(err, &code)
	return code
}

func errorf(op string, code Result, format string, args ...any) error {
	return &Error{Op: op, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func unimplemented(method string) error {
	return errorf(method, ErrNotSupported, "this implementation does not have the method")
}
