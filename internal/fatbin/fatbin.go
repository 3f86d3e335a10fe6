// Package fatbin finds the PTX in a module image: PTX text itself, a cubin that carries its PTX, or
// a fatbin, nvcc's container of code for several targets.
//
// Only the entries that are needed are decompressed, and never to more than [MaxEntryBytes].
// Package layout tells formats apart and has the other limits.
package fatbin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/internal/fatbin/layout"
	"github.com/cutwin/cutwin/internal/textfile"
)

// Every error of this package matches one of these.
var (
	ErrNoPTX    = errors.New("module has no PTX")
	ErrTarget   = errors.New("module has no PTX for this device")
	ErrDamaged  = layout.ErrDamaged
	ErrTooLarge = layout.ErrTooLarge
	ErrUnknown  = layout.ErrUnknown
)

// Code is the PTX of an image.
type Code struct {
	// Texts has one text, or one for each file that was linked into a cubin. They have no NUL, and may alias the image.
	Texts [][]byte
	// Substitute says that the device could not run this PTX, which stands for machine code that it could.
	Substitute bool
}

// PTX returns the code to run on a device of the given compute capability (10*major + minor).
//
// An image that is text is returned whatever its target, which only a parser can tell.
func PTX(image []byte, capability int) (Code, error) {
	switch layout.Identify(image) {
	case layout.Fatbin:
		return fromFatbin(image, capability)
	case layout.ELF:
		return fromCubin(image, capability)
	}
	if text, ok := asText(image); ok {
		return oneText(text)
	}
	if len(image) == 0 {
		return Code{}, fmt.Errorf("%w: it is empty", ErrUnknown)
	}
	return Code{}, cmp.Or(layout.Check(image), fmt.Errorf("%w: it starts with % x", ErrUnknown, image[:min(len(image), 8)]))
}

func asText(data []byte) (text []byte, ok bool) {
	if layout.Identify(data) == layout.Text {
		return data, true
	}
	text, err := textfile.Decode(data)
	return text, err == nil && layout.Identify(text) == layout.Text
}

func oneText(data []byte) (Code, error) {
	text, _, _ := bytes.Cut(data, []byte{0})
	if len(text) > layout.MaxTextBytes {
		return Code{}, fmt.Errorf("%w: its text has %d bytes, and the limit is %d", ErrTooLarge, len(text), layout.MaxTextBytes)
	}
	return Code{Texts: [][]byte{text}}, nil
}

func fromCubin(image []byte, capability int) (Code, error) {
	if err := layout.Check(image); err != nil {
		return Code{}, err
	}
	if layout.IsObject(image) {
		return Code{}, fmt.Errorf("%w: it is an ELF file for a CPU; %s", ErrUnknown, advice(capability))
	}
	texts, err := layout.CarriedPTX(image)
	switch target := (Target{Capability: layout.CubinCapability(image)}); {
	case err != nil:
		return Code{}, err
	case len(texts) == 0:
		return Code{}, fmt.Errorf("%w: it is a cubin, which holds only machine code; %s", ErrNoPTX, advice(capability))
	case !target.runsNativelyOn(capability):
		return Code{}, fmt.Errorf("%w: it is a cubin for %v, which compute capability %d.%d does not run; %s",
			ErrTarget, target, capability/10, capability%10, advice(capability))
	}
	return Code{Texts: texts}, nil
}

// fromFatbin returns the PTX that is nearest to what a card would run, which is machine code if any suits it.
func fromFatbin(image []byte, capability int) (Code, error) {
	entries, err := Entries(image)
	if err != nil {
		return Code{}, err
	}
	ptx := filter(entries, func(e Entry) bool { return e.Kind == KindPTX })
	usable := filter(ptx, func(e Entry) bool { return e.Target.RunsOn(capability) })
	native := filter(entries, func(e Entry) bool { return e.Kind == KindCubin && e.Target.runsNativelyOn(capability) })
	if len(native) > 0 {
		if best := slices.MaxFunc(native, byTarget); len(usable) == 0 || byTarget(best, slices.MaxFunc(usable, byTarget)) > 0 {
			if texts, err := best.carriedPTX(); err != nil || len(texts) > 0 {
				return Code{Texts: texts}, err
			}
		}
	}
	switch {
	case len(usable) > 0:
		return slices.MaxFunc(usable, byTarget).text()
	case len(ptx) == 0:
		return Code{}, fmt.Errorf("%w: its fatbin holds %s; %s", ErrNoPTX, list(entries), advice(capability))
	case len(native) == 0:
		return Code{}, fmt.Errorf("%w: compute capability %d.%d runs none of %s; %s",
			ErrTarget, capability/10, capability%10, list(ptx), advice(capability))
	}
	code, err := slices.MinFunc(ptx, byTarget).text()
	code.Substitute = true
	return code, err
}

func filter(entries []Entry, keep func(Entry) bool) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !keep(e) })
}

// byTarget orders entries from the oldest and widest target to the newest and narrowest.
func byTarget(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Target.Capability, b.Target.Capability), cmp.Compare(a.Target.Scope, b.Target.Scope))
}

func (e Entry) text() (Code, error) {
	data, err := e.Data()
	if err != nil {
		return Code{}, err
	}
	text, ok := asText(data)
	if !ok {
		return Code{}, fmt.Errorf("%w: its %v entry is not text", ErrDamaged, e)
	}
	return oneText(text)
}

func (e Entry) carriedPTX() ([][]byte, error) {
	data, err := e.Data()
	if err != nil || layout.Identify(data) != layout.ELF {
		return nil, err
	}
	return layout.CarriedPTX(data)
}

func advice(capability int) string {
	return fmt.Sprintf("give nvcc -gencode arch=compute_%d,code=compute_%[1]d to add PTX, or give it or ptxas -lineinfo, with which a cubin for sm_%[1]d carries its PTX", capability)
}

func list(entries []Entry) string {
	const most = 12
	var names []string
	for _, e := range entries[:min(len(entries), most)] {
		names = append(names, e.String())
	}
	if len(entries) > most {
		names = append(names, fmt.Sprintf("%d more", len(entries)-most))
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}
