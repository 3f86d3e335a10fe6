package main

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cutwin/cutwin/internal/thin"
)

const (
	libraryName = thin.Driver
	// keepUnused is how long the cache keeps a library that no run asks for.
	keepUnused = 7 * 24 * time.Hour
)

var buildFlags = []string{"-buildmode=c-shared", "-ldflags=-extldflags=-Wl,-soname," + libraryName}

// findLibrary returns the absolute path of the simulator's library: the given one,
// or else one built from the same source as this command.
func findLibrary(ctx context.Context, given string, notes io.Writer) (string, error) {
	if given != "" {
		if info, err := os.Stat(given); err == nil && info.IsDir() {
			given = filepath.Join(given, libraryName)
		}
		if err := checkLibrary(given); err != nil {
			return "", fmt.Errorf("--lib: %w", err)
		}
		return filepath.Abs(given)
	}
	src, err := ownSource()
	if err == nil {
		given, err = cachedLibrary(ctx, src, notes)
	}
	if err != nil {
		return "", fmt.Errorf("cannot build %s: %w\nIt needs Go and a C compiler. Or pass --lib, with what this makes in a checkout:\n\tgo build %s -o %[1]s ./cmd/libcuda",
			libraryName, err, strings.Join(buildFlags, " "))
	}
	return given, nil
}

// checkLibrary refuses NVIDIA's own driver among others, on which a run would find
// nothing and seem clean.
func checkLibrary(path string) error {
	found, err := exports(path, "cutwinSimulator")
	if err == nil && !found {
		return fmt.Errorf("%s is not cutwin's simulator", path)
	}
	return err
}

func exports(library, symbol string) (bool, error) {
	file, err := os.Open(library)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var symbols []elf.Symbol
	lib, err := elf.NewFile(file)
	if err == nil {
		symbols, err = lib.DynamicSymbols()
	}
	if err != nil {
		return false, fmt.Errorf("%s is not a whole shared library: %w", library, err)
	}
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == symbol }), nil
}

func cachedLibrary(ctx context.Context, src source, notes io.Writer) (string, error) {
	whole := func(dir string) bool { return checkLibrary(filepath.Join(dir, libraryName)) == nil }
	dir, err := cached(src.id, []string{libraryName}, whole, func(dir, work string) error {
		_, _ = fmt.Fprintf(notes, "cutwin: building %s from %v, once\n", filepath.Join(dir, libraryName), src)
		root, err := src.root(ctx, work)
		if err != nil {
			return err
		}
		args := slices.Concat([]string{"build", "-mod=readonly", "-buildvcs=false"}, buildFlags, []string{"-o", filepath.Join(work, libraryName), "./cmd/libcuda"})
		_, err = goCommand(ctx, root, args...)
		return err
	})
	return filepath.Join(dir, libraryName), err
}

// findThin returns the folder of the libraries that go over library, or "" if it can serve none.
// They are those beside it, or else are compiled from the C source that this command holds.
func findThin(ctx context.Context, library string) (string, error) {
	whole := func(dir string) bool {
		return !slices.ContainsFunc(thin.Files(), func(name string) bool {
			_, err := exports(filepath.Join(dir, name), "")
			return err != nil
		})
	}
	if dir := filepath.Dir(library); whole(dir) {
		return dir, nil
	}
	if serves, err := exports(library, thin.Hook); !serves {
		return "", err
	}
	id, err := thin.ID()
	if err != nil {
		return "", err
	}
	dir, err := cached("thin-"+id, thin.Files(), whole, func(_, work string) error { return thin.Build(ctx, work) })
	if err != nil {
		return "", fmt.Errorf("cannot build the CUDA runtime: %w\nIt needs a C compiler. Or pass --lib, with a folder that \"cutwin libs\" filled elsewhere", err)
	}
	return dir, nil
}

// cached returns the cache's folder for id. Unless that is whole, build first makes its files in work.
func cached(id string, files []string, whole func(dir string) bool, build func(dir, work string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "cutwin", "lib")
	dir := filepath.Join(cache, runtime.GOARCH+"-"+id)
	if whole(dir) {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // A cache that is read-only still serves.
		return dir, nil
	}
	trim(cache)
	if err := os.MkdirAll(cache, 0o777); err != nil {
		return "", err
	}
	// Runs that start together each build apart, and a library appears only whole.
	work, err := os.MkdirTemp(cache, "build-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }() // What stays is trimmed later.
	if err := build(dir, work); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for _, name := range files {
		if err := os.Rename(filepath.Join(work, name), filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// trim removes what it can of the libraries that have gone out of use.
func trim(cache string) {
	entries, _ := os.ReadDir(cache)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(cache, e.Name()))
		}
	}
}

// goCommand runs go for this machine, whatever the user last built for.
func goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "CGO_ENABLED=1", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	out, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		err = fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(string(exit.Stderr)+string(out)))
	}
	return out, err
}
