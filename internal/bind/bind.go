// Package bind writes Go code that embeds CUDA kernels, and launches them with typed arguments.
package bind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cutwin/cutwin/internal/atomicfile"
	"github.com/cutwin/cutwin/internal/textfile"
)

// Suffix ends the default name of a bound file.
const Suffix = "_bind.go"

// maxFileBytes bounds a source, its headers and its PTX.
const maxFileBytes = 256 << 20

// Job says what to bind. Relative paths start at the working directory.
type Job struct {
	// Sources are .cu and .ptx files.
	Sources []string
	// Output is the Go file, by default named for the first source.
	Output string
	// Package is by default that of the other Go files beside Output.
	Package string
	// NVCC is the compiler, by default the one on PATH or in CUDA_HOME. It gets Flags.
	NVCC  string
	Flags []string
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (j Job) output() string {
	if j.Output != "" {
		return j.Output
	}
	// The go command skips a file that starts with one of these.
	return strings.TrimLeft(stem(j.Sources[0]), "._") + Suffix
}

// Write binds the sources, and replaces the output whole or not at all. What the compiler says goes to log.
func (j Job) Write(ctx context.Context, log io.Writer) error {
	output := j.output()
	old, err := readText(output)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(old) > 0 && !bytes.Contains(old, []byte(generated)) {
		return fmt.Errorf("%s was not written by cutwin bind, so it stays: name another file with --output", output)
	}
	code, err := j.generate(ctx, log)
	if err != nil || bytes.Equal(code, old) {
		return err
	}
	return atomicfile.Write(output, code)
}

func (j Job) generate(ctx context.Context, log io.Writer) ([]byte, error) {
	dir := filepath.Dir(j.output())
	pkg, err := j.packageName(dir)
	if err != nil {
		return nil, err
	}
	var units []*unit
	for _, source := range j.Sources {
		var u *unit
		switch strings.ToLower(filepath.Ext(source)) {
		case ".cu":
			u, err = j.compile(ctx, source, dir, log)
		case ".ptx":
			u = &unit{source: source, inputs: []string{source}}
			u.image, err = readText(source)
			u.debug = u.image
		default:
			err = fmt.Errorf("%s is neither a .cu nor a .ptx file", source)
		}
		if err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	code, err := emit(pkg, units)
	if err != nil {
		return nil, err
	}
	return j.seal(units, code)
}

// unit is one source, compiled.
type unit struct {
	source string
	// inputs are the source and those of its headers that belong to the project.
	inputs []string
	// image is the PTX to embed, and debug is PTX that may have the C types.
	image, debug []byte
}

func (j Job) packageName(dir string) (string, error) {
	name := j.Package
	if name == "" {
		name = packageIn(dir, filepath.Base(j.output()))
	}
	if !token.IsIdentifier(name) || name == "_" {
		return "", fmt.Errorf("%q is no name for a Go package: give one with --package", name)
	}
	return name, nil
}

// packageIn returns the package of dir's Go files but for skip, or else the folder's name.
func packageIn(dir, skip string) string {
	entries, _ := os.ReadDir(dir) // Writing the output reports a bad folder.
	var ofTests string
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || name == skip || name[0] == '.' || name[0] == '_' {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.PackageClauseOnly|parser.ParseComments)
		switch {
		case err != nil || len(file.Comments) > 0 && file.Comments[0].List[0].Text == "//go:build ignore":
		case strings.HasSuffix(name, "_test.go"):
			ofTests = strings.TrimSuffix(file.Name.Name, "_test")
		default:
			return file.Name.Name
		}
	}
	if ofTests != "" {
		return ofTests
	}
	return strings.ToLower(camel(filepath.Base(absolute(dir))))
}

// projectRoot returns the folder of dir's Go module, or else dir.
func projectRoot(dir string) string {
	for at := absolute(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, "go.mod")); err == nil {
			return at
		}
	}
	return absolute(dir)
}

// absolute resolves links too, as the compiler's own paths do.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		if info, err := os.Stat(resolved); err == nil && info.IsDir() {
			return resolved
		}
	}
	return path
}

// relative returns path as seen from dir, with slashes.
func relative(dir, path string) string {
	if rel, err := filepath.Rel(absolute(dir), absolute(path)); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// readText gives the same text for a file however a checkout or an editor has saved it.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	data, err = textfile.Decode(data)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}
