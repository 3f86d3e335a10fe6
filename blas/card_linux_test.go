//go:build cgo

package blas

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// besideDriver lends stream 7 of a driver at that path.
type besideDriver string

func (besideDriver) Lend(f func(stream uintptr) error) error { return f(7) }
func (d besideDriver) Simulator() string                     { return string(d) }

// The simulator's products ignore the mode, so only a library that remembers it can show it.
func TestACardsProductsSumInFullPrecision(t *testing.T) {
	dir := t.TempDir()
	gcc := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-o", filepath.Join(dir, "libcublas.so.13"), "-xc", "-")
	gcc.Stdin = strings.NewReader(`static struct handle { long stream; int mode; } only;
		int cublasCreate_v2(struct handle **h) { *h = &only; return 0; }
		int cublasSetStream_v2(struct handle *h, long stream) { h->stream = stream; return 0; }
		int cublasSetMathMode(struct handle *h, int mode) { h->mode = mode; return 0; }
		int stream(struct handle *h) { return h->stream; }
		int mode(struct handle *h) { return h->mode; }`)
	out, err := gcc.CombinedOutput()
	require.NoError(t, err, "%s", out)
	c, err := openCard("blas.New", besideDriver(filepath.Join(dir, "libcuda.so.1")))
	require.NoError(t, err)
	const defaultMath, disallowReducedPrecisionReduction = 0, 16
	for what, want := range map[string]int32{"stream": 7, "mode": defaultMath | disallowReducedPrecisionReduction} {
		_, got, err := c.library.call(what, []uint64{c.handle}, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got, what)
	}
}
