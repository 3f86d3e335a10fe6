//go:build linux && cgo

package integration

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

// layers lists the module's folders from the bottom up. A package may import its
// own folder and those before it, outside tests.
var layers = []string{
	"cu", "half", "internal", "blas", "backend/sim", "backend/nvidia", "backend/internal", "backend/fault", "backend/trace", "backend",
	"backend/cutest", "mocks", "conformance", "internal/replaytest", "internal/testlib/linked", "cmd", "examples", "docs", "integration",
}

// layer returns the place of the longest folder that holds pkg, or -1.
func layer(pkg string) int {
	found := -1
	for i, folder := range layers {
		if strings.HasPrefix(pkg+"/", module+folder+"/") && (found < 0 || len(folder) > len(layers[found])) {
			found = i
		}
	}
	return found
}

var (
	listing sync.Once
	listed  string
)

// dependencies returns all that each package links, but for the standard library.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing.Do(func() {
		listed, _ = testlib.Run(t, nil, "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	})
	require.NotEmpty(t, listed)
	deps := map[string][]string{}
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		deps[fields[0]] = slices.DeleteFunc(fields[1:], func(path string) bool {
			host, _, _ := strings.Cut(path, "/")
			return !strings.Contains(host, ".")
		})
	}
	return deps
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	deps := dependencies(t)
	require.Contains(t, deps, module+"cu")
	assert.Empty(t, deps[module+"cu"])
	for pkg, linked := range deps {
		assert.GreaterOrEqual(t, layer(pkg), 0, "%s is in no layer", pkg)
		for _, dep := range linked {
			assert.LessOrEqual(t, layer(dep), layer(pkg), "%s imports %s", pkg, dep)
		}
	}
	for pkg, banned := range map[string]string{
		"conformance": module + "backend", "mocks": module + "backend", "cmd/libcuda": module + "backend/nvidia",
	} {
		assert.NotContains(t, strings.Join(deps[module+pkg], " "), banned, pkg)
	}
}

// simLayers lists the folders of backend/sim/internal from the bottom up. Those of one row do not
// know each other, and a package may import its own folder and the rows before it.
var simLayers = [][]string{
	{"apierr", "hb", "ordered", "site", "ptx/syntax", "ptx/softfloat", "ptx/flow", "ptx/cprintf", "ptx/ptxastest", "ptx/avx"},
	{"machine", "shadow", "share", "tensormap", "ptx/alu", "ptx/vector", "ptx/isa"},
	{"memory", "ptx/affine", "ptx/collective", "ptx/matrix"},
	{"effect", "texture", "ptx/ir"},
	{"ptx/taint", "ptx/scalar", "ptx/watch", "ptx/spin"},
	{"ptx/imaging", "ptx/async", "ptx/nonfinite", "ptx/fuse"},
	{"ptx/launch"},
	{"ptx/space", "ptx/register"},
	{"report", "cover", "sched", "device", "ptx/interp"},
	{"check", "vm", "loader", "managed", "capturing"},
	{"command"},
	{"exec", "graph"},
	{"deadlock", "ipcevent", "mempool"},
	{"allocator"},
	{"driver"},
}

const simInternal = module + "backend/sim/internal/"

// simLayer returns the folder that holds pkg, and its row or -1.
func simLayer(pkg string) (folder string, row int) {
	for row, folders := range simLayers {
		for _, folder := range folders {
			if strings.HasPrefix(pkg+"/", simInternal+folder+"/") {
				return folder, row
			}
		}
	}
	return "", -1
}

func TestTheSimulatorsImportsPointDown(t *testing.T) {
	t.Parallel()
	// What a folder may not reach, though it lies below.
	apart := map[string]string{
		"check": `^(sched|device|texture|ptx/)`, "sched": `^(texture|ptx/)`, "command": `^(check|report|sched|ptx/interp)`,
		"exec": `^check`, "graph": `^(check|sched)`, "ptx/ir": `^(memory|shadow)`,
	}
	deps := dependencies(t)
	require.Contains(t, deps[simInternal+"check"], simInternal+"effect")
	for pkg, linked := range deps {
		if !strings.HasPrefix(pkg, simInternal) {
			continue
		}
		folder, row := simLayer(pkg)
		assert.GreaterOrEqual(t, row, 0, "%s is in no layer", pkg)
		for _, dep := range linked {
			if other, below := simLayer(dep); below >= 0 && other != folder {
				assert.Less(t, below, row, "%s imports %s", pkg, dep)
				if banned, ok := apart[folder]; ok {
					assert.NotRegexp(t, banned, other, "%s imports %s", pkg, dep)
				}
			}
		}
	}
}

func TestTheSimulatorsPackagesStaySmall(t *testing.T) {
	t.Parallel()
	root, lines := testlib.Path(t, "backend/sim"), map[string]int{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		if !bytes.HasPrefix(text, []byte("// Code generated ")) {
			lines[filepath.Dir(path)] += bytes.Count(text, []byte("\n"))
		}
		return err
	}))
	assert.Positive(t, lines[root])
	assert.LessOrEqual(t, lines[root], 2500, "the public package only wires the others together")
	for folder, n := range lines {
		assert.LessOrEqual(t, n, 7000, "%s has more than one job", folder)
	}
}

func TestProductionLinksNoSimulatorOrTestLibrary(t *testing.T) {
	t.Parallel()
	linked := dependencies(t)[module+"backend/nvidia"]
	require.Contains(t, linked, module+"cu")
	for _, dep := range linked {
		if !strings.HasPrefix(dep, "golang.org/x/text/") {
			assert.Contains(t, []int{layer(module + "cu"), layer(module + "internal")}, layer(dep), dep)
		}
	}
}

// The compiler builds a generic type's methods again in each package whose imports can reach it.
func TestTheSimulatorsTreesAreCompiledOnce(t *testing.T) {
	testlib.SlowBuild(t)
	t.Parallel()
	for pkg, want := range map[string]bool{
		"./backend/sim/internal/ordered": true, "./backend/sim/internal/sched": true,
		"./backend/sim/internal/driver": false, "./backend/sim": false, "./backend/cutest": false,
	} {
		object, _ := testlib.Run(t, nil, "go", "list", "-export", "-f", "{{.Export}}", pkg)
		code, err := os.ReadFile(strings.TrimSpace(object))
		require.NoError(t, err)
		assert.Equal(t, want, bytes.Contains(code, []byte("btree.(*")), pkg)
	}
}

// quickly is for builds that start from nothing, and whose speed is not under test.
const quickly = "-gcflags=all=-N -l -dwarf=false"

// A cold build of the standard library takes long, so two targets stand for the
// three systems and two processors. TestProgramStartsWithNoDriver builds for Linux.
func TestPureGoCrossBuilds(t *testing.T) {
	testlib.SlowBuild(t)
	t.Parallel()
	for _, target := range [][]string{{"GOOS=darwin", "GOARCH=arm64"}, {"GOOS=windows", "GOARCH=amd64"}} {
		testlib.Run(t, append(target, "CGO_ENABLED=0"), "go", "build", "-buildvcs=false", quickly, "./backend/...", "./cmd/cutwin")
	}
}
