// Package toolkit finds the libraries of an installed CUDA toolkit.
package toolkit

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Search gathers what to hand to the loader, and what has gone wrong so far.
type Search struct {
	// Sonames lists the libraries that would do, the best first.
	Sonames    []string
	Candidates []string
	Attempts   []error
}

// AddUsual adds those under $CUDA_HOME, $CUDA_PATH and $CONDA_PREFIX, on the loader's path, and under /usr/local/cuda.
func (s *Search) AddUsual() {
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		if root := os.Getenv(variable); root != "" {
			s.addRoot(root)
		}
	}
	s.Candidates = append(s.Candidates, s.Sonames...)
	s.addRoot("/usr/local/cuda")
}

// AddPath adds a library's file, or those in its folder or under a toolkit's root.
func (s *Search) AddPath(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		s.Attempts = append(s.Attempts, err)
	case info.IsDir():
		s.addRoot(path)
	default:
		s.addFile(path)
	}
}

func (s *Search) addFile(path string) {
	if !strings.Contains(path, "/") {
		path = "./" + path // or the loader would search its own path for that name
	}
	s.Candidates = append(s.Candidates, path)
}

func (s *Search) addRoot(root string) {
	target := "x86_64-linux"
	if runtime.GOARCH == "arm64" {
		target = "sbsa-linux"
	}
	before := len(s.Candidates)
	for _, soname := range s.Sonames {
		for _, folder := range []string{"lib64", "lib", "targets/" + target + "/lib", "."} {
			path := filepath.Join(root, folder, soname)
			if _, err := os.Stat(path); err == nil {
				s.addFile(path)
			}
		}
	}
	if len(s.Candidates) == before {
		s.Attempts = append(s.Attempts, fmt.Errorf("%s: holds no %s", root, strings.Join(s.Sonames, " or ")))
	}
}
