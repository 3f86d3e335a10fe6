// Package dl loads shared libraries. It is empty but on Linux with cgo.
package dl
