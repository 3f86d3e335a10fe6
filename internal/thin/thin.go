// Package thin builds the libraries that are plain C over libcuda.so.1, such as the CUDA runtime.
// Each Go library has a runtime and globals of its own, so only libcuda.so.1 may hold Go.
package thin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

//go:embed src
var sources embed.FS

// A library is built from src/NAME, once for each major version.
type library struct {
	name   string
	majors []int // ascending
}

var libraries = []library{
	{name: "cudart", majors: []int{12, 13}},
	{name: "cublas", majors: []int{12, 13}},
	{name: "cublasLt", majors: []int{12, 13}},
}

const (
	// Driver is the file name of the library that the others call.
	Driver = "libcuda.so.1"
	// Audit is the file that LD_AUDIT names. It has the loader take each library that lies beside it from there.
	Audit = "libcutwin-audit.so"
	// Hook is the export of Driver without which it cannot serve the others.
	Hook = "cutwinCallAs"
)

func (l library) file(major int) string { return fmt.Sprintf("lib%s.so.%d", l.name, major) }

// Files returns the names of the files that Build makes.
func Files() []string {
	files := []string{Audit}
	for _, l := range libraries {
		for _, major := range l.majors {
			files = append(files, l.file(major))
		}
	}
	return files
}

// Links maps each name with no version to the newest file that it stands for.
func Links() map[string]string {
	links := map[string]string{}
	for _, l := range libraries {
		links["lib"+l.name+".so"] = l.file(slices.Max(l.majors))
	}
	return links
}

var flags = []string{"-std=gnu11", "-O1", "-g0", "-Wall", "-fPIC", "-shared", "-fvisibility=hidden", "-pipe"}

// ID returns a name that changes when the result of Build would.
func ID() (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, libraries, flags)
	err := fs.WalkDir(sources, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := sources.ReadFile(name)
		_, _ = fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(text))
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:8]), err
}

// Build compiles [Files] into dir with $CC, or else gcc or cc. It needs no Go, and no Driver.
func Build(ctx context.Context, dir string, moreFlags ...string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "cutwin-thin-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	if err := os.CopyFS(work, sources); err != nil {
		return err
	}
	compile := func(path, folder string, args ...string) error {
		files, err := fs.Glob(sources, "src/"+folder+"/*.c")
		if err != nil {
			return err
		}
		return cc(ctx, work, slices.Concat(flags, moreFlags, []string{"-o", path, "-Wl,-soname," + filepath.Base(path)}, files, args))
	}
	// An empty library of the driver's name is enough to record the need for it.
	if err := cc(ctx, work, []string{"-shared", "-o", Driver, "-Wl,-soname," + Driver, "-xc", os.DevNull}); err != nil {
		return err
	}
	var all sync.WaitGroup
	errs := make([]error, len(Files()))
	all.Go(func() { errs[0] = compile(filepath.Join(dir, Audit), "audit", "-ldl") })
	for _, l := range libraries {
		for _, major := range l.majors {
			// As in NVIDIA's libraries, each symbol has the file's name as its version.
			all.Go(func() {
				errs[slices.Index(Files(), l.file(major))] = compile(filepath.Join(dir, l.file(major)), l.name, fmt.Sprint("-DMAJOR=", major),
					"-Wl,--default-symver,-Bsymbolic,-z,nodelete,-rpath,$ORIGIN", "-pthread", "-lm", "-Wl,--no-as-needed", "./"+Driver)
			})
		}
	}
	all.Wait()
	return cmp.Or(errs...)
}

func cc(ctx context.Context, dir string, args []string) error {
	compiler := strings.Fields(os.Getenv("CC"))
	if len(compiler) == 0 {
		compiler = []string{"gcc"}
		if _, err := exec.LookPath("gcc"); err != nil {
			compiler = []string{"cc"}
		}
	}
	cmd := exec.CommandContext(ctx, compiler[0], slices.Concat(compiler[1:], args)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", compiler[0], err, out)))
	}
	return nil
}
