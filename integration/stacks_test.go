//go:build linux && cgo

package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/internal/testlib"
)

func raceOf(t *testing.T, library, program string) (f sim.Finding) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report")
	testlib.Run(t, testlib.Using(library, "CUTWIN_REPORT="+path, "CUTWIN_CHECKS=race"), program)
	line, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(line, &f), "%s", line)
	require.Len(t, f.Stacks, 3)
	return f
}

func TestACProgramGetsItsOwnFunctionsAndLines(t *testing.T) {
	t.Parallel()
	const withLines = `at stacks.c:12 in submit \(from stacks.c:16 in fill, stacks.c:2[67] in main\)\n`
	for flags, want := range map[string]string{
		"-O0 -g": withLines, "-O2 -g -fomit-frame-pointer": withLines, "-O2 -gdwarf-4 -no-pie": withLines,
		"-O2":    `at stacks\+0x\w+ in fill \(from stacks\+0x\w+ in main\)\n`,
		"-O2 -s": `at stacks\+0x\w+ \(from stacks\+0x\w+\)\n`,
	} {
		library := testlib.Libcuda(t)
		f := raceOf(t, library, testlib.C(t, "stacks", append(strings.Fields(flags), "integration/testdata/stacks.c", library)...))
		assert.Regexp(t, `submitted in call 8 \(cuMemsetD32Async\) `+want+`.*submitted in call 9 \(cuMemsetD32Async\) `+want, f.Message, flags)
		assert.NotEqual(t, f.Stacks[0].Frames, f.Stacks[1].Frames, flags)
		if want == withLines {
			file := testlib.Path(t, "integration/testdata/stacks.c")
			assert.Equal(t, sim.Frame{Function: "main", File: file, Line: 26}, f.Stacks[0].Frames[2], flags)
			assert.Equal(t, sim.Stack{
				Action: "allocated", Subject: "buffer 2", Call: "cuMemAlloc", Number: 5, Frames: []sim.Frame{{Function: "main", File: file, Line: 22}},
			}, f.Stacks[2], flags)
		}
	}
}
