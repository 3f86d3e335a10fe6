package loader

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

// maxLinkInputs bounds the pieces of one link.
const maxLinkInputs = 1 << 16

// Link gathers inputs into one image.
type Link struct {
	sources []source
	// members come from static libraries, and join the link only if it needs them.
	members      []source
	maxRegisters int
	log          strings.Builder
}

// NewLink begins a link.
func NewLink(opts []cu.ModuleOption) (*Link, error) {
	return &Link{maxRegisters: registerLimit(opts)}, checkModuleOptions(opts)
}

// Input is a file that has been read for a link, or why it could not be.
type Input struct {
	name             string
	sources, members []source
	lacking, err     error
}

// ParseInput reads a file for a link. It is slow, and apart from Add so that it needs no lock.
func (d Target) ParseInput(name string, image []byte) (in Input) {
	if in.name, image = name, bytes.Clone(image); layout.IsArchive(image) {
		in.members, in.lacking, in.err = d.readArchive(name, image)
	} else {
		in.sources, in.err = d.readInput(name, image)
	}
	return in
}

// Add takes an input, or logs why it cannot.
func (l *Link) Add(in Input) error {
	switch {
	case in.err != nil:
		return l.logged(in.err)
	case len(l.sources)+len(l.members)+len(in.sources)+len(in.members) >= maxLinkInputs:
		return apierr.Invalid("a link has fewer than %d inputs", maxLinkInputs)
	case in.lacking != nil:
		l.log.WriteString(apierr.Detail(in.lacking) + "\n")
	}
	if in.lacking != nil || slices.ContainsFunc(in.members, definesGridSync) {
		barrier, err := gridSync()
		if err != nil {
			return err
		}
		in.members = append([]source{{name: in.name, text: gridSyncPTX, parsed: barrier}}, in.members...)
	}
	l.sources, l.members = append(l.sources, in.sources...), append(l.members, in.members...)
	return nil
}

// Complete returns the linked image. Errors call the link by the given name.
func (l *Link) Complete(name fmt.Stringer) ([]byte, error) {
	if len(l.sources) == 0 {
		return nil, apierr.Invalid("no device code was added to %v, other than in static libraries", name)
	}
	sources := withNeeded(l.sources, l.members)
	if _, err := link(sources, cu.ErrNotFound); err != nil {
		return nil, apierr.New(cu.Code(l.logged(err)), "%s", strings.TrimSpace(l.log.String()))
	}
	return bundle(sources, l.maxRegisters), nil
}

// Log returns what the link has had to say.
func (l *Link) Log() string { return l.log.String() }

// Drop lets go of the inputs, and keeps the log.
func (l *Link) Drop() { l.sources, l.members = nil, nil }

func (l *Link) logged(err error) error {
	l.log.WriteString(apierr.Detail(err) + "\n")
	return err
}

// readInput needs no lock.
func (d Target) readInput(name string, image []byte) (sources []source, err error) {
	if layout.IsObject(image) {
		sources, err = d.readObject(name, image)
	} else {
		sources, err = d.read(name, image, false)
	}
	if err == nil {
		// Only a link checks the instructions. A later input may define what this one lacks.
		if _, err = link(sources, cu.ErrNotFound); errors.Is(err, cu.ErrNotFound) {
			err = nil
		}
	}
	return sources, err
}
