//go:build !amd64 || !unix

package avx

import "unsafe"

// Supported says whether this machine can run the code.
var Supported = false

func mapCode([]byte) []byte { return nil }

func unmapCode([]byte) {}

func call(unsafe.Pointer, *uint64) {}
