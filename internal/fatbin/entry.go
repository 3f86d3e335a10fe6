package fatbin

import (
	"encoding/binary"
	"fmt"

	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

// Kind says what an entry holds.
type Kind uint16

// The kinds, with the container's numbers.
const (
	KindPTX   Kind = 1
	KindCubin Kind = 2
	KindLTO   Kind = 8
)

// String names the kind in a few words.
func (k Kind) String() string {
	switch k {
	case KindPTX:
		return "PTX"
	case KindCubin:
		return "machine code"
	case KindLTO:
		return "link-time IR"
	default:
		return fmt.Sprintf("code of kind %d", uint16(k))
	}
}

// Scope says which newer devices can run a target's PTX.
type Scope int

// The scopes, widest first.
const (
	Portable Scope = iota // all of them: sm_90
	Family                // those of the same major version: sm_100f
	Specific              // none: sm_90a
)

// Target is the architecture that an entry was compiled for.
type Target struct {
	Capability int // 10*major + minor
	Scope      Scope
}

// String returns the target as PTX spells it.
func (t Target) String() string {
	return fmt.Sprintf("sm_%d%s", t.Capability, map[Scope]string{Family: "f", Specific: "a"}[t.Scope])
}

// RunsOn reports whether a device of the given compute capability can run PTX for the target.
func (t Target) RunsOn(capability int) bool {
	switch t.Scope {
	case Specific:
		return capability == t.Capability
	case Family:
		return capability >= t.Capability && capability/10 == t.Capability/10
	default:
		return capability >= t.Capability
	}
}

// runsNativelyOn is RunsOn for machine code, which never serves another major version.
func (t Target) runsNativelyOn(capability int) bool {
	return t.RunsOn(capability) && capability/10 == t.Capability/10
}

// Version is the version of an entry's format: for PTX, of the ISA.
type Version struct{ Major, Minor int }

// Entry is one piece of code in a fatbin.
type Entry struct {
	Kind        Kind
	Target      Target
	Version     Version
	Compression Compression

	stored []byte // aliases the image
	size   uint64 // once decompressed, as the header claims
}

// String returns the entry's kind and target.
func (e Entry) String() string { return fmt.Sprintf("%v for %v", e.Kind, e.Target) }

// Entries lists what a fatbin holds. The entries alias image.
func Entries(image []byte) ([]Entry, error) {
	records, err := layout.Records(image)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(records))
	for i, r := range records {
		entries[i] = newEntry(r)
	}
	return entries, nil
}

// Where an entry's header keeps its fields.
const (
	kindAt       = 0
	packedSizeAt = 16
	minorAt      = 24
	majorAt      = 26
	capabilityAt = 28
	flagsAt      = 40
	sizeAt       = 56
)

// Its flags.
const (
	flagLZ4      = 1 << 13
	flagZstd     = 1 << 15
	flagSpecific = 1 << 20
	flagFamily   = 1 << 21
)

func newEntry(r layout.Record) Entry {
	le, h := binary.LittleEndian, r.Header
	e := Entry{
		Kind:    Kind(le.Uint16(h[kindAt:])),
		Target:  Target{Capability: int(le.Uint32(h[capabilityAt:]))},
		Version: Version{int(le.Uint16(h[majorAt:])), int(le.Uint16(h[minorAt:]))},
		stored:  r.Payload,
	}
	flags := le.Uint64(h[flagsAt:])
	switch {
	case flags&flagSpecific != 0:
		e.Target.Scope = Specific
	case flags&flagFamily != 0:
		e.Target.Scope = Family
	}
	switch {
	case flags&flagZstd != 0:
		e.Compression = Zstd
	case flags&flagLZ4 != 0:
		e.Compression = LZ4
	}
	if e.Compression != Plain {
		e.stored, e.size = r.Payload[:le.Uint32(h[packedSizeAt:])], le.Uint64(h[sizeAt:])
	}
	return e
}
