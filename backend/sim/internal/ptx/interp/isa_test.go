package interp_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/internal/corpus"
)

// around makes a kernel of instructions that use the names in testdata.
func around(instructions ...string) string {
	return header + `.const .align 16 .b8 c[16]; .func f() {} .func f32(.param .b32 x) {} .func f64(.param .b64 x) {}
.entry k(.param .align 16 .b8 arg[16]) {
.reg .pred p<4>; .reg .b16 h<5>; .reg .b32 r<9>; .reg .b64 mem, d<5>; .reg .b128 q<3>;
.shared .align 128 .b8 s[2048]; .local .align 16 .b8 l[16]; ld.param.u64 mem, [arg];
` + strings.Join(instructions, "\n") + "\nend: ret; }"
}

func instructionsIn(t *testing.T, file string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
	requireValid(t, around(lines...))
	return lines
}

func TestTheInstructionSetIsImplemented(t *testing.T) {
	// These fault by nature, or for want of an object to work on.
	faults := []string{"trap", "brkpt", "tex", "tld4", "suld", "sust", "mbarrier"}
	for _, text := range append(instructionsIn(t, "common.txt"), instructionsIn(t, "rare.txt")...) {
		program, err := link(around(text))
		require.NoError(t, err, text)
		d := load(t, program)
		d.watch()
		err = d.Launch(corpus.Launch{Kernel: "k", Grid: line(1), Block: line(32), Args: [][]byte{append(pointer(d.alloc(2048, false)), pointer(0)...)}})
		opcode, _, _ := strings.Cut(strings.TrimSuffix(text, ";"), ".")
		if fault := new(*watch.Fault); errors.As(err, fault) {
			assert.Contains(t, faults, opcode, "%s: %v", text, err)
		} else {
			assert.NoError(t, err, text)
		}
	}
}

func TestWhatIsNotImplementedIsNotCalledInvalid(t *testing.T) {
	for _, text := range instructionsIn(t, "unsupported.txt") {
		if program, err := link(around(text)); assert.NoError(t, err, text) {
			assert.ErrorIs(t, program.Kernel("k").Compile(), errors.ErrUnsupported, text)
		}
	}
}
