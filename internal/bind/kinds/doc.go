// Package kinds is what bind makes of each kind of parameter, for its tests.
package kinds

//go:generate go run ../../../cmd/cutwin bind kinds.cu
