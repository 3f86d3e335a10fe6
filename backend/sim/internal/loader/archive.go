package loader

import (
	_ "embed"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

// readObject is read for the fatbins in a host's object file.
func (d Target) readObject(name string, object []byte) (sources []source, err error) {
	fatbins, err := layout.Fatbins(object)
	if err != nil {
		return nil, apierr.New(cu.ErrInvalidImage, "%q: %v", name, err)
	}
	for _, image := range fatbins {
		more, err := d.read(name, image, false)
		if err != nil {
			return nil, err
		}
		sources = append(sources, more...)
	}
	return sources, nil
}

// readArchive returns the members of a static library that have PTX for the device, and
// why others have none. That matters only if the link needs one of them.
func (d Target) readArchive(name string, archive []byte) (members []source, lacking, err error) {
	objects, err := layout.Objects(archive)
	if err != nil {
		return nil, nil, apierr.New(cu.ErrInvalidImage, "%q: %v", name, err)
	}
	for _, object := range objects {
		switch more, err := d.readObject(name, object); {
		case errors.Is(err, cu.ErrNoBinaryForGPU):
			lacking = apierr.Within(err, "a member of %q is left out", name)
		case err != nil:
			return nil, nil, err
		default:
			members = append(members, more...)
		}
	}
	return members, lacking, nil
}

//go:embed gridsync.ptx
var gridSyncPTX []byte

// gridSync stands in for the grid's barrier in NVIDIA's libcudadevrt.a, which is machine code,
// or PTX that calls private functions of NVIDIA's driver.
var gridSync = sync.OnceValues(func() (*syntax.Module, error) { return syntax.Parse(gridSyncPTX) })

func definesGridSync(s source) bool {
	return slices.ContainsFunc(s.parsed.Functions, func(f *syntax.Function) bool { return f.Name == "cudaCGSynchronize" && f.Defined() })
}

// sharedNames yields each name that other inputs can see, and whether s defines it.
func (s *source) sharedNames() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, v := range s.parsed.Variables {
			if v.Linkage != syntax.Internal && !yield(v.Name, v.Linkage != syntax.Extern) {
				return
			}
		}
		for _, f := range s.parsed.Functions {
			if f.Linkage != syntax.Internal && !yield(f.Name, f.Defined()) {
				return
			}
		}
	}
}

// withNeeded adds to sources the first member that defines each name that they lack, and
// so on for what those members lack.
func withNeeded(sources, members []source) []source {
	offered, defined := map[string]source{}, map[string]bool{}
	for _, member := range slices.Backward(members) {
		for name, defines := range member.sharedNames() {
			if defines {
				offered[name] = member
			}
		}
	}
	var all []source
	take := func(s source) {
		all = append(all, s)
		for name, defines := range s.sharedNames() {
			defined[name] = defined[name] || defines
		}
	}
	for _, s := range sources {
		take(s)
	}
	for i := 0; i < len(all); i++ {
		for name := range all[i].sharedNames() {
			if member, ok := offered[name]; ok && !defined[name] {
				take(member)
			}
		}
	}
	return all
}
