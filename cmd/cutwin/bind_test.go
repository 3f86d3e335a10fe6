package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBindExitsByWhatItFinds(t *testing.T) {
	const source = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry warm_up(.param .u32 n) { ret; }\n"
	inProject(t, map[string]string{"k.ptx": source, "doc.go": "package kernels\n"})
	assert.Contains(t, cutwin(t, 2, "bind"), "needs a .cu or a .ptx file")
	assert.Contains(t, cutwin(t, 1, "bind", "--check", "k.ptx"), "k_bind.go")
	cutwin(t, 0, "bind", "k.ptx")
	assert.Regexp(t, `(?s)package kernels\n.*\) WarmUp\(`, contents(t, "k_bind.go"))
	cutwin(t, 0, "bind", "--check")
	require.NoError(t, os.WriteFile("k.ptx", []byte(source+".visible .entry more() { ret; }\n"), 0o600))
	assert.Contains(t, cutwin(t, 1, "bind", "--check"), "go generate")
}
