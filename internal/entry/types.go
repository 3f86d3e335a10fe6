package entry

import (
	"fmt"
	"strings"
)

// Type is how a C type crosses into Go.
type Type struct {
	// Go is the type in our Go code.
	Go string
	// Wire is the C type that stands for it where cuda.h is not at hand. A type
	// with none is only ever pointed to.
	Wire string
}

const pointer = "void *"

// Pointer reports whether the type is passed as a pointer that Go can see. A
// plain "void *" is not: it may hold any number.
func (t Type) Pointer() bool { return t.Wire == pointer }

// Struct reports whether the type is a struct that is passed by value. Only the handles of IPC are.
func (t Type) Struct() bool { return t.Wire == "cw_ticket" }

// Types maps each C type of the table to its Go type.
type Types map[string]Type

func (types Types) declare(decl string) error {
	c, rest, ok := strings.Cut(decl, " = ")
	if !ok {
		return fmt.Errorf("%q is not C type = Go type", decl)
	}
	if _, twice := types[c]; twice {
		return fmt.Errorf("the type %s is declared twice", c)
	}
	goType, wire, _ := strings.Cut(rest, " ")
	types[c] = Type{Go: goType, Wire: wire}
	return nil
}

func (types Types) of(c string) (Type, error) {
	if t, ok := types[c]; ok {
		return t, nil
	}
	if inner, ok := strings.CutSuffix(c, "*"); ok {
		t, err := types.of(strings.TrimSpace(inner))
		return Type{Go: "*" + t.Go, Wire: pointer}, err
	}
	if inner, ok := strings.CutPrefix(c, "const "); ok {
		return types.of(inner)
	}
	return Type{}, fmt.Errorf("no type line declares %q", c)
}
