package simext

// Frame is one call in a stack. What is not known is zero.
type Frame struct {
	Function, File string
	Line           int
	// Object is the program or library that holds machine code with no lines, and Offset the call's address in it.
	Object string
	Offset uint64
}

// MostFrames is how many of the user's frames a report gives for one call.
const MostFrames = 4

// Stack is the return addresses of a call from C.
type Stack interface {
	// Frames returns the user's, from the innermost. It may be slow. launched is the kernel
	// that the call launched through the runtime, whose function on the host is nvcc's, or "".
	Frames(launched string) []Frame
}
