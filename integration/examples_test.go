//go:build linux && cgo

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

// varying is the lines that name the backend or depend on timing.
var varying = regexp.MustCompile(`(?m)^(backend|batches) .*\n`)

// The examples check their own results. Here they must also agree, and report nothing, across the C boundary.
func TestExamplesDoTheSameOnBothBackends(t *testing.T) {
	testlib.SlowBuild(t)
	t.Parallel()
	testlib.Thin(t)
	programs := t.TempDir()
	testlib.Run(t, nil, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", programs, "./examples/...")
	picture := testlib.Path(t, "docs/timeline.png")
	for name, args := range map[string][]string{
		"pipeline":    {picture},
		"allreduce":   {"--elements=1000"},
		"service":     {"--requests=100"},
		"transformer": nil,
		"blur":        {"--sigma=0.5", picture, "out.png"},
		"paging":      {"--size=2048", "--width=64"},
	} {
		run := func(backend string) map[string]string {
			env := testlib.Using(testlib.Libcuda(t), "CUTWIN_DEVICES=h100,h100,h100,h100", "CUTWIN_REPORT=")
			cmd := testlib.Command(t, env, filepath.Join(programs, name), append([]string{"--backend", backend}, args...)...)
			cmd.Dir = t.TempDir()
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s on %s: %s", name, backend, output)
			assert.Regexp(t, "backend +"+backend, string(output), name)
			assert.NotContains(t, string(output), "cutwin:", "%s on %s", name, backend)
			made := map[string]string{"output": varying.ReplaceAllString(string(output), "")}
			for _, file := range must(os.ReadDir(cmd.Dir))(t) {
				made[file.Name()] = string(must(os.ReadFile(filepath.Join(cmd.Dir, file.Name())))(t))
			}
			return made
		}
		assert.Empty(t, cmp.Diff(run("sim"), run("nvidia")), name)
	}
}
