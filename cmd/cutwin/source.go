package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// source is the code that this command was built from: a checkout, or else a
// version of the module.
type source struct {
	checkout string
	module   debug.Module
	// id changes when the code does.
	id string
}

func ownModule() debug.Module {
	if info, ok := debug.ReadBuildInfo(); ok {
		return *cmp.Or(info.Main.Replace, &info.Main)
	}
	return debug.Module{}
}

func ownVersion() string { return cmp.Or(ownModule().Version, "(devel)") }

func ownSource() (source, error) {
	_, file, _, _ := runtime.Caller(0)
	return sourceOf(ownModule(), filepath.Join(filepath.Dir(file), "..", ".."))
}

// sourceOf chooses between a build's module and the folder in which it was compiled.
func sourceOf(module debug.Module, dir string) (source, error) {
	// Only a module that was downloaded has a sum, and a vendored one has no go.mod.
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil && module.Sum == "" && filepath.IsAbs(dir) {
		id, err := hashTree(os.DirFS(dir))
		return source{checkout: dir, id: id}, err
	}
	if !strings.HasPrefix(module.Version, "v") || strings.HasSuffix(module.Version, "+dirty") {
		return source{}, errors.New("this command came from a checkout that it cannot find")
	}
	sum := sha256.Sum256([]byte(module.Path + " " + module.Sum))
	return source{module: module, id: fmt.Sprintf("%s-%x", module.Version, sum[:4])}, nil
}

func (s source) String() string { return cmp.Or(s.checkout, s.module.Path+"@"+s.module.Version) }

// root returns the folder that holds the code, which go downloads if its own cache
// has lost it. work is an empty folder.
func (s source) root(ctx context.Context, work string) (string, error) {
	if s.checkout != "" {
		return s.checkout, nil
	}
	out, err := goCommand(ctx, work, "mod", "download", "-json", s.String())
	if err != nil {
		return "", err
	}
	var got struct{ Dir, Sum string }
	if err := json.Unmarshal(out, &got); err != nil {
		return "", err
	}
	if s.module.Sum != "" && got.Sum != s.module.Sum {
		return "", fmt.Errorf("%v now has the checksum %s, and this command was built from %s", s, got.Sum, s.module.Sum)
	}
	return got.Dir, nil
}

// hashTree hashes the files of a checkout that the library's build can read.
func hashTree(tree fs.FS) (string, error) {
	hash := sha256.New()
	visit := func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == "testdata":
			return fs.SkipDir
		case d.IsDir() || strings.HasPrefix(d.Name(), ".") || strings.HasSuffix(name, "_test.go"):
			return nil
		case !slices.Contains([]string{".go", ".c", ".h", ".s", ".json", ".txt", ".mod"}, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		_, _ = fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(text))
		return err
	}
	for _, top := range libraryInputs {
		if err := fs.WalkDir(tree, top, visit); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("checkout-%x", hash.Sum(nil)[:8]), nil
}

var libraryInputs = []string{"go.mod", "cu", "half", "internal", "backend/sim", "cmd/libcuda"}
