package nvrtc

import "github.com/cutwin/cutwin/internal/toolkit"

// sonames lists the libraries whose functions have the signatures that we call, newest first.
var sonames = []string{"libnvrtc.so.13", "libnvrtc.so.12"}

// Open loads the first working libnvrtc that it finds: under $CUDA_HOME, $CUDA_PATH or $CONDA_PREFIX,
// on the system loader's path, or under /usr/local/cuda. Its error is a [*LoadError].
//
// Open makes one trial compilation. In the first of a process NVRTC handles SIGINT and SIGTERM itself, for
// some tens of milliseconds; Open puts the program's handlers back before it returns.
func Open() (*Compiler, error) {
	s := toolkit.Search{Sonames: sonames}
	s.AddUsual()
	return openFirst(s)
}

// OpenPath is like [Open] but looks only at path: the library's file, its folder, or a toolkit's root.
func OpenPath(path string) (*Compiler, error) {
	s := toolkit.Search{Sonames: sonames}
	s.AddPath(path)
	return openFirst(s)
}

func openFirst(s toolkit.Search) (*Compiler, error) {
	if err := checkBuild(); err != nil {
		return nil, &LoadError{Err: err}
	}
	for _, candidate := range s.Candidates {
		c, err := load(candidate)
		if err == nil {
			return c, nil
		}
		s.Attempts = append(s.Attempts, err)
	}
	return nil, &LoadError{Err: ErrNotFound, Attempts: s.Attempts}
}
