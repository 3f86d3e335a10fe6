// Package symbol turns the return addresses of this process's C and C++ into the user's functions and lines.
// It reads files only when a stack is first shown.
package symbol

import (
	"encoding/binary"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/procfs"
	"github.com/cutwin/cutwin/internal/simext"
)

// Stack is return addresses, from the innermost, as 64-bit words in the machine's order.
type Stack struct{ words string }

// mostStacks bounds those that are kept for sharing, since recursion can make any number.
const mostStacks = 1 << 14

var interned = struct {
	sync.Mutex
	stacks map[string]*Stack
}{stacks: map[string]*Stack{}}

// Intern returns the stack of some words, and allocates nothing for one that it has lately seen.
func Intern(words []byte) *Stack {
	interned.Lock()
	defer interned.Unlock()
	s := interned.stacks[string(words)]
	if s == nil {
		if len(interned.stacks) == mostStacks {
			clear(interned.stacks)
		}
		s = &Stack{string(words)}
		interned.stacks[s.words] = s
	}
	return s
}

var (
	// Frames in these are passed over.
	system = regexp.MustCompile(`^(lib(cuda|cudart|cublas\w*|cutwin[\w-]*|c|pthread|dl|m|gcc_s|stdc\+\+|c\+\+\w*|gomp|omp|[atl]san|ubsan)|ld)([.-]|$)`)
	// A call through these comes from code that has no frames of its own.
	interpreter = regexp.MustCompile(`/(lib)?(python[\d.]*\w?|pypy[\d.]*|ffi|jvm|julia|node|ruby|perl)([.-][^/]*)?$|/(site|dist)-packages/|/lib-dynload/`)
	// nvcc's code for a launch and for a module, and that which starts a program.
	generated = regexp.MustCompile(`^(__(wrapper__)?device_stub_|__cuda|__nv_|__sti__|_start$|__libc_|cuda[A-Z]\w*$|(std|__gnu_cxx|thrust|cub|cuda)::)`)
)

// Frames implements [simext.Stack].
func (s *Stack) Frames(launched string) (frames []simext.Frame) {
	process.Lock()
	defer process.Unlock()
	for i := 0; i < len(s.words) && len(frames) < simext.MostFrames; i += 8 {
		// The byte before a return address is in the call.
		at := process.placeOf(binary.NativeEndian.Uint64([]byte(s.words[i:i+8])) - 1)
		if at.ends {
			break
		}
		for _, c := range at.calls {
			name := cxx.Name(c.Function)
			switch {
			case c.File != "" && cxx.Foreign(c.File), generated.MatchString(name):
			case len(frames) == 0 && launched != "" && cxx.Unqualified(c.Function) == cxx.Unqualified(launched):
				launched = "" // a function of the user's may have that name too
			default:
				c.Function = name
				if frames = append(frames, c); name == "main" {
					return frames
				}
			}
		}
	}
	return frames
}

// place is what lies at an address.
type place struct {
	// calls holds more than one where functions are inlined. Their names are mangled.
	calls []simext.Frame
	// ends says that the frames from here on would not help.
	ends bool
}

type addressSpace struct {
	sync.Mutex
	places  map[uint64]place
	objects map[string]*object
}

var process = addressSpace{places: map[uint64]place{}, objects: map[string]*object{}}

func (p *addressSpace) placeOf(addr uint64) place {
	at, known := p.places[addr]
	if !known {
		at = p.find(addr)
		p.places[addr] = at
	}
	return at
}

func (p *addressSpace) find(addr uint64) place {
	file, offset, ok := mappingAt(addr)
	switch {
	case !ok || interpreter.MatchString(file):
		return place{ends: true}
	case system.MatchString(path.Base(file)) && strings.Contains(path.Base(file), ".so"):
		return place{}
	}
	if p.objects[file] == nil {
		p.objects[file] = open(file)
	}
	return p.objects[file].placeAt(offset)
}

// mappingAt returns the file that is mapped at an address, and the address's offset in it.
func mappingAt(addr uint64) (file string, offset uint64, ok bool) {
	maps, _ := procfs.Mappings() // without them no address is known
	for _, m := range maps {
		if uint64(m.Start) <= addr && addr < uint64(m.End) {
			return m.File, addr - uint64(m.Start) + m.Offset, strings.HasPrefix(m.File, "/")
		}
	}
	return "", 0, false
}
