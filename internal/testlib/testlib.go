// Package testlib builds what tests of the C boundary load and run: cmd/libcuda,
// Go programs and C fixtures. Each is built once for a test binary, whose TestMain
// must call [Main].
package testlib

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/thin"
)

var (
	root, outputs string
	// builds maps a command line to the function that runs it once.
	builds sync.Map
)

// Main runs the tests with none of the caller's CUTWIN_ settings, and removes what
// they built.
func Main(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "testlib:", err)
		os.Exit(2)
	}
	code := m.Run()
	if err := os.RemoveAll(outputs); err != nil {
		fmt.Fprintln(os.Stderr, "testlib:", err)
	}
	os.Exit(code)
}

func setUp() error {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if name == "CUDA_VISIBLE_DEVICES" || strings.HasPrefix(name, "CUTWIN_") && !strings.HasPrefix(name, "CUTWIN_TEST_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root = filepath.Dir(strings.TrimSpace(string(goMod)))
	outputs, err = os.MkdirTemp("", "cutwin-test-")
	return err
}

// watchSources lists every folder of the module. go test caches a result until a
// file that the test itself opened changes, and cannot see what a compiler reads.
var watchSources = sync.OnceValue(func() error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != root && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
})

// Path returns the path of a file given from the module's root.
func Path(t testing.TB, name string) string {
	t.Helper()
	require.NotEmpty(t, root, "TestMain must call testlib.Main")
	require.NoError(t, watchSources())
	return filepath.Join(root, filepath.FromSlash(name))
}

// Command returns a command that runs in the module's root with env added to its
// environment, and is killed if it outlives the test or hangs.
func Command(t testing.TB, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = Path(t, "."), append(os.Environ(), env...)
	return cmd
}

// Run runs a [Command] that must succeed, and returns what it wrote.
func Run(t testing.TB, env []string, name string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := Command(t, env, name, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	require.NoError(t, cmd.Run(), "%s %q\n%s\n%s", name, args, &out, &errOut)
	return out.String(), errOut.String()
}

// build runs tool with "-o" and a new path before args, and returns that path.
func build(t testing.TB, file string, env, tool, args []string) string {
	t.Helper()
	dir := Path(t, ".")
	once, _ := builds.LoadOrStore(fmt.Sprintf("%q", [][]string{{file}, env, tool, args}), sync.OnceValues(func() (string, error) {
		folder, err := os.MkdirTemp(outputs, "") //nolint:usetesting // other tests share it
		if err != nil {
			return "", err
		}
		path := filepath.Join(folder, file)
		// Other tests share the result, so this one's end must not stop the build.
		cmd := exec.Command(tool[0], tool[1:]...)
		cmd.Args = append(append(cmd.Args, "-o", path), args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
		return path, nil
	}))
	path, err := once.(func() (string, error))()
	require.NoError(t, err)
	return path
}

// Thorough reports whether CUTWIN_TEST_BUILDS is set, as it is in CI.
func Thorough() bool { return os.Getenv("CUTWIN_TEST_BUILDS") != "" }

// Rounds returns how many of n random cases to try: all in a [Thorough] run, and otherwise a quarter.
func Rounds(n int) int {
	if Thorough() {
		return n
	}
	return n / 4
}

// SlowBuild skips a test that compiles everything anew, or repeats another at great cost, unless the run is [Thorough].
func SlowBuild(t testing.TB) {
	t.Helper()
	if !Thorough() {
		t.Skip("CUTWIN_TEST_BUILDS is not set")
	}
}

// Go builds a program with no debugging information, which is half of a link. The last of args is its package.
func Go(t testing.TB, env []string, args ...string) string {
	t.Helper()
	return build(t, filepath.Base(args[len(args)-1]), env, []string{"go", "build", "-buildvcs=false", "-ldflags=-w"}, args)
}

// C builds file with the C compiler, which runs in the module's root.
func C(t testing.TB, file string, args ...string) string {
	t.Helper()
	return build(t, file, nil, []string{"gcc", "-std=gnu11", "-Wall", "-Werror"}, args)
}

// File returns the path of a file with some text, which is the same for all tests that give that name.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(outputs, name)
	once, _ := builds.LoadOrStore(path, sync.OnceValue(func() error { return os.WriteFile(path, []byte(text), 0o600) }))
	require.NoError(t, once.(func() error)())
	return path
}

// BuildsLibcuda reports whether the run is [Thorough], has a toolkit whose programs need the library, or has
// the race detector, whose check of pointers refuses those that come back from C as numbers.
func BuildsLibcuda() bool {
	info, _ := debug.ReadBuildInfo()
	return Thorough() || os.Getenv("CUTWIN_TEST_CUDA") != "" || info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Libcuda returns the path of cmd/libcuda, built as libcuda.so.1. It skips the test unless the run [BuildsLibcuda].
func Libcuda(t testing.TB) string {
	t.Helper()
	if !BuildsLibcuda() {
		t.Skip("neither CUTWIN_TEST_BUILDS nor CUTWIN_TEST_CUDA is set")
	}
	// A shared library needs all its packages compiled anew, so what only debuggers need is left out.
	// Of two test binaries that want it at once, the second then finds it in Go's cache.
	defer lock(t, Path(t, "cmd/libcuda"))()
	return build(t, "libcuda.so.1", []string{"CGO_CFLAGS=-O2"}, []string{"go", "build", "-buildvcs=false", "-gcflags=all=-dwarf=false"},
		[]string{"-buildmode=c-shared", "-ldflags=-w -extldflags=-Wl,-soname,libcuda.so.1", "./cmd/libcuda"})
}

// Thin returns a folder with the library of [Libcuda] and all those of package thin.
func Thin(t testing.TB) string {
	t.Helper()
	dir := filepath.Dir(Libcuda(t))
	flags := []string{"-Werror"}
	if !Thorough() {
		flags = append(flags, "-O0") // which compiles in half the time
	}
	once, _ := builds.LoadOrStore("thin", sync.OnceValue(func() error { return thin.Build(context.Background(), dir, flags...) }))
	require.NoError(t, once.(func() error)())
	return dir
}

// Using returns the environment in which a program finds library, plus more.
func Using(library string, more ...string) []string {
	return append([]string{"LD_LIBRARY_PATH=" + filepath.Dir(library)}, more...)
}
