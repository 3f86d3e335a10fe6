package interp

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/cprintf"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// builtins are the functions that the driver supplies. Each is called for one thread at a time.
var builtins = [...]func(t thread, args []uint64) (uint64, error){
	ir.Printf: printf, ir.AssertFail: assertFail, ir.Malloc: malloc, ir.Free: free, ir.SetConditional: setConditional,
}

// thread is one lane at one op.
type thread struct {
	*block
	op   *op
	lane int
}

// read fills p from a generic address.
func (t thread) read(addr uint64, p []byte) error {
	return t.copyBytes(access{Align: 1, Unwatched: true}, t.op, t.lane, addr, p)
}

func (b *block) callBuiltin(o *op, c *ir.Call, fn ir.Builtin) error {
	for _, p := range c.Args {
		b.spill(side{b.frame, c.Args, o.Src}, p, b.frame.top)
	}
	args := make([]uint64, len(c.Args))
	for lane := range b.active.All() {
		// Each is a scalar, whatever alignment the caller gave it.
		variable := func(e ir.Place) []byte {
			stack := b.localMemory(b.frame.top)
			return stack.Slice(lane*stack.Stride+b.frame.base+e.Offset, min(e.Size, 8))
		}
		for i, e := range c.Args {
			args[i] = 0
			for j, x := range variable(e) {
				args[i] |= uint64(x) << (8 * j)
			}
		}
		result, err := builtins[fn](thread{b, o, lane}, args)
		if err != nil {
			return err
		}
		for _, e := range c.Results {
			for j, out := 0, variable(e); j < len(out); j++ {
				out[j] = byte(result >> (8 * j))
			}
		}
	}
	for _, p := range c.Results {
		b.fill(side{b.frame, c.Results, o.Dst}, p, b.frame.top)
	}
	b.cluster.acted = true
	b.jump(b.at.Succs[0])
	return nil
}

func printf(t thread, args []uint64) (uint64, error) {
	text, result, err := cprintf.Format(t.read, args[0], args[1])
	if err == nil && len(text) > 0 {
		t.run.memory.Env.Print(text)
	}
	return uint64(result), err
}

// assertFail takes the condition, the file, the line, the function and the size of a character.
func assertFail(t thread, args []uint64) (uint64, error) {
	var text [3]string
	for i, addr := range []uint64{args[0], args[1], args[3]} {
		if addr == 0 {
			continue
		}
		var err error
		if text[i], err = cprintf.String(t.read, addr); err != nil {
			return 0, err
		}
	}
	where := fmt.Sprintf("%s:%d: %s", text[1], uint32(args[2]), text[2])
	f := t.fault(watch.Assert, t.op, t.lane, "%s: %s", where, text[0])
	for lane := range t.active.All() {
		id := effect.Nth(t.run.launch.Block, lane)
		f.Output = fmt.Appendf(f.Output, "%s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.\n",
			where, t.id.X, t.id.Y, t.id.Z, id.X, id.Y, id.Z, text[0])
	}
	return 0, f
}

func malloc(t thread, args []uint64) (uint64, error) { return t.run.memory.Env.Malloc(args[0]), nil }

func free(t thread, args []uint64) (uint64, error) {
	if args[0] == 0 {
		return 0, nil
	}
	if !t.run.memory.Env.Free(args[0]) {
		return 0, t.fault(watch.IllegalAddress, t.op, t.lane, "free of %#x, which malloc did not return or which is already free", args[0])
	}
	t.worker.spans.Reset(&t.run.memory)
	return 0, nil
}

func setConditional(t thread, args []uint64) (uint64, error) {
	if refusal := t.run.memory.Env.SetConditional(args[0], uint32(args[1])); refusal != "" {
		return 0, t.fault(watch.IllegalAddress, t.op, t.lane, "cudaGraphSetConditional of %#x, which %s", args[0], refusal)
	}
	return 0, nil
}
