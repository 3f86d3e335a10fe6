//go:build linux && cgo

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

// followsTheTutorial saves the files that docs/kernels.md shows in an empty folder, and runs its commands.
func (s stranger) followsTheTutorial(t *testing.T) {
	path := "PATH=" + filepath.Dir(testlib.NVCC(t)) + ":" + os.Getenv("PATH")
	page, err := os.ReadFile(testlib.Path(t, "docs/kernels.md"))
	require.NoError(t, err)
	s = stranger{t.TempDir(), s.env}
	files := regexp.MustCompile("(?s)ave this as `(.*?)`.*?```\\w+\n(.*?)```").FindAllSubmatch(page, -1)
	require.Len(t, files, 2)
	for _, file := range files {
		require.NoError(t, os.WriteFile(filepath.Join(s.home, string(file[1])), file[2], 0o600))
	}
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(page)[1]
	assert.Regexp(t, `(?s)ok\s+example.com/clamp.*kernels\.cu\s+\d+\s+[\d.]+%\s+13\n`, s.with(path).run(t, 0, "sh", "-ec", string(script)))
	html, err := os.ReadFile(filepath.Join(s.home, "cover.html"))
	require.NoError(t, err)
	assert.Contains(t, string(html), "is not a number")

	wrong := regexp.MustCompile(`out, in, 3`).ReplaceAll(files[1][2], []byte("in, out, 3"))
	require.NoError(t, os.WriteFile(filepath.Join(s.home, "clamp_test.go"), wrong, 0o600))
	assert.Contains(t, s.run(t, 1, "go", "test"), "as cu.Span[half.Float16] value in argument to kernels.Clamp")
	require.NoError(t, os.WriteFile(filepath.Join(s.home, "kernels.cu"), append(files[0][2], "// more\n"...), 0o600))
	assert.Contains(t, s.run(t, 1, "go", "tool", "cutwin", "bind", "--check"), "kernels.cu has changed")
}
