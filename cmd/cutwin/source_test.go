package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/cutwin/cutwin"

func TestSourceOf(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	for _, c := range []struct{ name, version, sum, dir, want string }{
		{"go build", "(devel)", "", checkout, checkout},
		{"go build at a tag", "v1.0.0", "", checkout, checkout},
		{"go install", "v1.0.0", "h1:a", checkout, modulePath + "@v1.0.0"},
		{"vendored", "v1.0.0", "", t.TempDir(), modulePath + "@v1.0.0"},
		{"trimpath", "v1.0.0", "", modulePath, modulePath + "@v1.0.0"},
		{"trimpath with changes", "v1.0.0+dirty", "", modulePath, ""},
		{"moved checkout", "(devel)", "", t.TempDir(), ""},
	} {
		src, err := sourceOf(debug.Module{Path: modulePath, Version: c.version, Sum: c.sum}, c.dir)
		if c.want == "" {
			require.ErrorContains(t, err, "cannot find", c.name)
			continue
		}
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, src.String(), c.name)
	}
}

func TestHashFollowsTheLibrarysSource(t *testing.T) {
	hash := func(changed string) string {
		tree := fstest.MapFS{"go.mod": {}, "cu/a.go": {}, "half/a.go": {}, "internal/a.go": {}, "backend/sim/a.go": {}, "cmd/libcuda/a.go": {}}
		tree[changed] = &fstest.MapFile{Data: []byte("new")}
		id, err := hashTree(tree)
		require.NoError(t, err)
		return id
	}
	for name, matters := range map[string]bool{
		"go.mod": true, "cu/a.go": true, "cmd/libcuda/b.c": true, "backend/sim/profiles/a.json": true,
		"cu/a_test.go": false, "cu/testdata/a.go": false, "backend/nvidia/a.go": false,
	} {
		assert.Equal(t, matters, hash(name) != hash("README.md"), name)
	}
}

func TestHashCoversAllThatTheLibraryImports(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../libcuda").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), modulePath)
	for pkg := range strings.FieldsSeq(string(out)) {
		if dir, ours := strings.CutPrefix(pkg, modulePath+"/"); ours {
			assert.True(t, slices.ContainsFunc(libraryInputs, func(top string) bool { return strings.HasPrefix(dir+"/", top+"/") }), dir)
		}
	}
}

func TestTrimKeepsWhatIsInUse(t *testing.T) {
	cache := t.TempDir()
	for name, age := range map[string]time.Duration{"old": keepUnused + time.Hour, "recent": keepUnused - time.Hour} {
		require.NoError(t, os.Mkdir(filepath.Join(cache, name), 0o700))
		require.NoError(t, os.Chtimes(filepath.Join(cache, name), time.Time{}, time.Now().Add(-age)))
	}
	trim(cache)
	assert.NoDirExists(t, filepath.Join(cache, "old"))
	assert.DirExists(t, filepath.Join(cache, "recent"))
}
