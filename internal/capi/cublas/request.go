package cublas

import (
	"cmp"
	"strings"

	"github.com/cutwin/cutwin/internal/linalg"
)

// Request is a call of a routine that is made in Go. Its arguments go by their names in the table,
// less any "[]", and those that the function lacks are ignored. A result goes to the device.
type Request struct {
	Symbol  string
	Words   map[string]uint64
	Scalars map[string][]byte
}

// Arguments returns a word for each parameter, and the scalars by their places.
func (r *Request) Arguments() (words []uint64, scalars map[int][]byte) {
	scalars = map[int][]byte{}
	for i, name := range bySymbol()[r.Symbol].Params {
		if words = append(words, r.Words[strings.TrimSuffix(name, "[]")]); r.Scalars[name] != nil {
			scalars[i] = r.Scalars[name]
		}
	}
	return words, scalars
}

// Routine returns what our libcublas would make of the call, and its verdict on the arguments.
func (r *Request) Routine() (linalg.Routine, error) {
	c := &call{Function: bySymbol()[r.Symbol], given: r.Scalars}
	c.words, _ = r.Arguments()
	c.modes[pointerMode] = onDevice
	routine := routines[c.Routine](c)
	return routine, cmp.Or(c.err, routine.Check())
}
