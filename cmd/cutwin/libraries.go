package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cutwin/cutwin/internal/thin"
)

// libraries are all that a program is given in place of NVIDIA's.
type libraries struct {
	// files has the path of each by its name, and links the name that each name with no version stands for.
	files, links map[string]string
}

func findLibraries(ctx context.Context, given string, notes io.Writer) (libraries, error) {
	driver, err := findLibrary(ctx, given, notes)
	if err != nil {
		return libraries{}, err
	}
	l := libraries{files: map[string]string{libraryName: driver}, links: map[string]string{}}
	dir, err := findThin(ctx, driver)
	if err != nil && given != "" { // A program of the driver API can do without them.
		_, _ = fmt.Fprintf(notes, "cutwin: only the driver API is served: %v\n", err)
		err = nil
	}
	if dir != "" {
		l.links = thin.Links()
		for _, name := range thin.Files() {
			l.files[name] = filepath.Join(dir, name)
		}
	}
	l.links["libcuda.so"] = libraryName
	return l, err
}

// place has put make each file in dir, and links the other names to them.
func (l libraries) place(dir string, put func(from, to string) error) error {
	for name, path := range l.files {
		if err := put(path, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for name, target := range l.links {
		_ = os.Remove(filepath.Join(dir, name)) // If it stays, the next line fails.
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// offer links the libraries into dir, and adds to env the variables by which a program takes them from there.
func (l libraries) offer(dir string, env map[string]string) error {
	if strings.ContainsAny(dir, ":;$") {
		return fmt.Errorf("the dynamic loader cannot search %s: set TMPDIR to a folder with no ':', ';' or '$' in its path", dir)
	}
	putFirst := func(variable, value string) { env[variable] = strings.TrimSuffix(value+":"+os.Getenv(variable), ":") }
	putFirst("LD_LIBRARY_PATH", dir)
	if l.files[thin.Audit] != "" {
		putFirst("LD_AUDIT", filepath.Join(dir, thin.Audit))
		// With an auditor, glibc may size static thread-local storage before it has seen the
		// program's libraries, and have too little for allocators such as jemalloc.
		putFirst("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192")
	}
	// A program that runs nvcc itself, as PyCUDA does, asks for cubins. With this flag they carry their PTX.
	if _, set := os.LookupEnv("NVCC_APPEND_FLAGS"); !set {
		env["NVCC_APPEND_FLAGS"] = "-lineinfo"
	}
	return l.place(dir, os.Symlink)
}

func libsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "libs FOLDER",
		Short: "Put the simulator's C libraries in a folder",
		Long: `Put libcuda.so.1, the CUDA runtime and the other libraries that "cutwin run" uses in a folder.

On a machine with no Go and no C compiler, pass that folder to "cutwin run --lib".`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if runtime.GOOS != "linux" {
				return errors.New("libs needs Linux")
			}
			l, err := findLibraries(cmd.Context(), "", cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			return l.place(args[0], copyLibrary)
		},
	}
}

// copyLibrary replaces a file rather than write into it, since a process may have it mapped.
func copyLibrary(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to+".new", content, 0o777); err != nil {
		return err
	}
	return os.Rename(to+".new", to)
}
