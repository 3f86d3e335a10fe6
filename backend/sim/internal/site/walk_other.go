//go:build !(amd64 || arm64) || purego

package site

func walk() *stack { return walkPortably() }
