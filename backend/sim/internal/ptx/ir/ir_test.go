package ir_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func compile(t *testing.T, body string) *ir.Kernel {
	t.Helper()
	m, err := syntax.Parse([]byte(`.version 8.3
.target sm_90
.address_size 64
.entry k(.param .u64 out) { .reg .pred p; .reg .b32 r<4>; .reg .b64 a; ld.param.u64 a, [out]; ` + body + "}"))
	require.NoError(t, err)
	p, err := ir.Link(m)
	require.NoError(t, err)
	require.NoError(t, p.Kernel("k").Compile())
	return p.Kernel("k")
}

// listing gives a kernel as another reader of this package sees it.
func listing(k *ir.Kernel) (lines []string) {
	for i, bb := range k.Plan().Functions[0].Blocks {
		line := fmt.Sprint(i, ":")
		for _, o := range bb.Ops {
			switch x := o.Inst.(type) {
			case *ir.Arith:
				line += " " + x.Mnemonic
			case ir.Simple:
				line += " " + map[ir.Simple]string{ir.Move: "move", ir.Jump: "jump", ir.Repeat: "repeat", ir.Branch: "branch", ir.Exit: "exit"}[x]
			default:
				line += fmt.Sprintf(" %T/%d", x, len(o.Dst))
			}
		}
		lines = append(lines, fmt.Sprint(line, " ", bb.Succs))
	}
	return lines
}

func TestAKernelIsOptimizedData(t *testing.T) {
	k := compile(t, `mov.u32 r0, 0; mul.lo.u32 r3, r0, 7;
		more: add.u32 r0, r0, %tid.x; atom.global.add.u32 r1, [a], r0; setp.lt.u32 p, r0, 100; @p bra more;
		bar.sync 0; ld.shared.u32 r2, [1024]; st.global.u32 [a], r2;`)
	require.Equal(t, []string{
		"0: move jump [1]", "1: add.u32 *ir.Atomic/0 setp.lt.u32 branch [2 3]", "2: repeat [1]", "3: ir.Barrier/0 [4]", "4: *ir.Transfer/1 *ir.Transfer/0 exit []",
	}, listing(k))
}

func TestEachReaderDerivesOnce(t *testing.T) {
	p, calls := compile(t, "").Program(), 0
	count := func(*ir.Program) *int { calls++; return new(int) }
	first := ir.Derived(p, count)
	require.Same(t, first, ir.Derived(p, count))
	require.Equal(t, 1, calls)
	require.Equal(t, "sm_90", *ir.Derived(p, func(p *ir.Program) *string { return &p.Target }))
}

func TestAFusedProductKeepsAFactorThatIsOverwritten(t *testing.T) {
	const load = "ld.global.b32 r0, [a]; ld.global.b32 r1, [a+4];"
	for name, c := range map[string]struct {
		body string
		same bool // the first factor's register is the addend's
	}{
		"left alone":     {"mul.f32 r2, r0, r1; add.f32 r3, r2, r0;", true},
		"by a load":      {"mul.f32 r2, r0, r1; ld.global.b32 r0, [a+8]; add.f32 r3, r2, r0;", false},
		"by the product": {"mul.f32 r0, r0, r1; mov.b32 r2, r0; ld.global.b32 r0, [a+8]; add.f32 r3, r2, r0;", false},
	} {
		ops := compile(t, load+c.body+"st.global.b32 [a], r3;").Plan().Functions[0].Blocks[0].Ops
		fma := ops[len(ops)-3]
		require.Equal(t, "fma.rn.f32", fma.Inst.(*ir.Arith).Mnemonic, name)
		require.Equal(t, c.same, fma.Src[0] == fma.Src[2], name)
	}
}
