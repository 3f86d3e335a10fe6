// Package cu is one Go interface to the CUDA driver. Package backend/nvidia
// implements it on real cards, backend/sim in pure Go, and mocks with gomock.
//
// A program opens a [Driver], takes a [Device]'s primary [Context], and adds work
// to a [Stream] of that. A test gets its context from backend/cutest.
//
// # Handles
//
// Any goroutine may call any method. There is no current context: a handle
// knows its own. A closed or nil handle, or one from another [Driver], gives
// [ErrInvalidHandle].
//
// Close closes the handles made from the receiver first, works after a sticky
// error, and does nothing the second time. It may race with other calls, and
// waits for a Close that is under way. No finalizer closes a handle, and
// the simulator reports what is left open as a leak.
//
// # Errors
//
// A call that fails returns an [*Error] and changes nothing. Match it with
// errors.Is(err, cu.ErrOutOfMemory). After an error for which [IsSticky] is
// true, every call in that context fails with it.
//
// A method's comment lists the errors of its own. Any method can also give
// [ErrInvalidHandle], a sticky error of earlier work, or [ErrNotSupported] if the
// driver is older than the CUDA version that the comment names. One that makes a
// handle can give [ErrOutOfMemory], and a card can give any [Result].
//
// # Waiting
//
// A method that takes a [context.Context] waits for the device. When the
// context ends first it returns the context's error and the stream stays
// usable. Only the wait is cancelled: the work still runs, so its memory is in
// use until a later wait succeeds.
//
// No other method waits for the device unless its comment says so, with one
// exception: a call that adds work to a stream waits while about a thousand
// operations are pending there.
//
// # Memory
//
// The driver never keeps Go memory after a call returns, so asynchronous
// copies take only a [DevicePtr]: device memory, or pinned host memory. [Buffer],
// [Pinned] and [HostFlag] add types to both.
//
// # Implementing the interfaces
//
// The interfaces will gain methods. To wrap a handle, embed its interface. To
// implement one, embed its base, such as [UnimplementedStream]. Structs will gain
// fields, so name the fields in a literal. Enums will gain values, and sum types
// such as [StreamAttr] members, so give a switch a default.
package cu

//go:generate go run ../internal/gen
