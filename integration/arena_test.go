//go:build linux && cgo

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
)

func TestOneCProgramDeclaresItsPiecesOnTheSimulatorAndOnACard(t *testing.T) {
	t.Parallel()
	const source = "integration/testdata/arena.c"
	card := testlib.C(t, "libcuda.so.1", "-DCARD", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source)
	program := testlib.C(t, "arena", "-Iinclude", "-Wpedantic", source, card, "-ldl")
	simulator := testlib.Using(testlib.Libcuda(t), "CUTWIN_REPORT=")
	for bug, want := range map[string]string{
		"none":      `^$`,
		"overrun":   `^cutwin: out-of-bounds: .*1001 bytes.* piece "first".*\n.*\n.*arena "heap", declared in call \d+ \(cutwinArenaDeclare\) at .*\n.*\n$`,
		"stale":     `^cutwin: use-after-free: .*piece "first".*\n.*\n.*returned on stream 1 in call \d+ \(cutwinArenaReturnOn\) at .*\n.*\n$`,
		"unordered": `(?s)^cutwin: race: .*piece "second".*piece "first"`,
	} {
		_, stderr := testlib.Run(t, simulator, program, bug)
		assert.Regexp(t, want, stderr, bug)
	}
	codes, _ := testlib.Run(t, simulator, program, "refusals")
	assert.Equal(t, "1 1 1 1 1 400 400", codes)

	codes, _ = testlib.Run(t, testlib.Using(card), program, "refusals")
	assert.Equal(t, "0 0 0 0 0 0 0", codes)
}

// Each driver keeps books of its own, so only the library can know of the other's arena.
func TestTheCgoBackendTellsTheSimulatorOfItsArenas(t *testing.T) {
	one, _ := newContext(t, openLibrary(t, libcuda(t)), 0)
	other, _ := newContext(t, openLibrary(t, libcuda(t)), 0)
	ptr := must(one.Alloc(64))(t)
	arena := must(one.NewArena(ptr, 64, cu.ArenaConfig{}))(t)
	_, err := other.NewArena(ptr, 64, cu.ArenaConfig{})
	require.ErrorIs(t, err, cu.ErrInvalidValue)

	require.NoError(t, arena.Declare(ptr, 8, ""))
	require.NoError(t, other.Free(ptr))
	require.ErrorIs(t, arena.Return(ptr), cu.ErrInvalidValue)
	require.ErrorIs(t, arena.Declare(ptr, 8, ""), cu.ErrInvalidValue)
}
