package syntax_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

const header = ".version 8.0\n.target sm_80\n"

const sample = `// A comment.
.version 7.8
.target sm_90a, debug
.address_size 64
.file 1 "dir" "a\\b.cu", 1700000000, 99
/* Another,
   over lines. */ .extern .shared .align 16 .b8 dyn[];
.weak .global .v2 .u32 pairs[] = {{1, 2}, {3}}, lone;
.visible .entry k(.param .u64 .ptr.global.align 32 p) .maxntid 8, 4
{
	.reg.pred %p<2>;
	.pragma "nounroll";
# 12 "preprocessed.ptx"
L:	.loc 1 7 3, function_name $L__info+4, inlined_at 1 20 1
	@!%p1 ld .shared::cta .v2.f32 {a, _}, [p+-8];
	{ setp.lt.s32 %p0|%p1, -x.b0, 5; }
}
.section .debug_info { .b32 L-L .b8 1, 2 $L__info: .b64 .debug_abbrev+3 }
`

var ignorePositions = cmp.Options{cmpopts.IgnoreTypes(syntax.Pos{}), cmpopts.IgnoreUnexported(syntax.Operand{})}

func typ(t *testing.T, name string) syntax.Type {
	parsed, ok := syntax.ParseType(name)
	require.True(t, ok)
	return parsed
}

func TestParse(t *testing.T) {
	m, err := syntax.Parse([]byte(sample))
	require.NoError(t, err)
	name := func(s string) syntax.Operand { return syntax.Operand{Name: s} }
	integer := func(n uint64) syntax.Operand { return syntax.Operand{Kind: syntax.Integer, Bits: n} }
	loc := syntax.Loc{File: 1, Line: 7}
	inlined := &syntax.Frame{Loc: loc, Caller: &syntax.Frame{Loc: syntax.Loc{File: 1, Line: 20}}}
	want := &syntax.Module{
		Version: syntax.Version{Major: 7, Minor: 8}, Target: "sm_90a", SM: 90, Debug: true, AddressSize: 64,
		Files: map[int32]string{1: `dir/a\b.cu`},
		Variables: []*syntax.Variable{
			{Name: "dyn", Linkage: syntax.Extern, Space: syntax.Shared, Type: typ(t, "b8"), Vector: 1, Align: 16, Dims: []int64{0}},
			{
				Name: "pairs", Linkage: syntax.Weak, Space: syntax.Global, Type: typ(t, "u32"), Vector: 2, Align: 8, Dims: []int64{2},
				Init: []syntax.Initializer{{Index: 0, Value: integer(1)}, {Index: 1, Value: integer(2)}, {Index: 2, Value: integer(3)}},
			},
			{Name: "lone", Linkage: syntax.Weak, Space: syntax.Global, Type: typ(t, "u32"), Vector: 2, Align: 8},
		},
		Functions: []*syntax.Function{{
			Name: "k", Linkage: syntax.Visible, Entry: true, Directives: map[string][]int{"maxntid": {8, 4}},
			Params: []*syntax.Variable{{Name: "p", Space: syntax.Param, Type: typ(t, "u64"), Vector: 1, Align: 8}},
			Body: &syntax.Block{Begins: loc, Statements: []syntax.Statement{
				&syntax.Variable{Name: "%p", Space: syntax.Reg, Type: typ(t, "pred"), Vector: 1, Align: 1, Count: 2},
				&syntax.Label{Name: "L"},
				&syntax.Instruction{Loc: loc, Inlined: inlined, Guard: &syntax.Operand{Name: "%p1", Not: true}, Mnemonic: "ld.shared::cta.v2.f32", Operands: []syntax.Operand{
					{Kind: syntax.Vector, Elems: []syntax.Operand{name("a"), name("_")}},
					{Kind: syntax.Address, Elems: []syntax.Operand{{Name: "p", Bits: math.MaxUint64 - 7}}},
				}},
				&syntax.Block{Statements: []syntax.Statement{&syntax.Instruction{Loc: loc, Inlined: inlined, Mnemonic: "setp.lt.s32", Operands: []syntax.Operand{
					{Kind: syntax.Pair, Elems: []syntax.Operand{name("%p0"), name("%p1")}}, {Name: "x.b0", Minus: true}, integer(5),
				}}}},
			}},
		}},
	}
	require.Empty(t, cmp.Diff(want, m, ignorePositions))
	require.Equal(t, syntax.Pos{Line: 7, Column: 49}, m.Variables[0].Pos)
	require.Equal(t, syntax.Pos{Line: 15, Column: 8}, m.Functions[0].Body.Statements[2].(*syntax.Instruction).Pos)
}

func TestEncodingsLoadTheSame(t *testing.T) {
	want, err := syntax.Parse([]byte(sample))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"NULs": sample + "\x00\x00\x00",
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "tabs": strings.ReplaceAll(sample, " ", "\t"),
	} {
		got, err := syntax.Parse([]byte(text))
		require.NoError(t, err, name)
		require.Empty(t, cmp.Diff(want, got, cmpopts.IgnoreUnexported(syntax.Operand{})), name)
	}
}

func TestConstantExpressions(t *testing.T) {
	for text, want := range map[string]float64{
		"0x1E": 30, "017": 15, "0b101": 5, "7U": 7, "WARP_SZ": 32, "1e+2": 100, ".5": 0.5, "-0f3F800000": -1, "0d4004000000000000": 2.5,
		"1 + 2 * 3 - 4": 3, "(1 + 2) * 3": 9, "-7 / 2": -3, "7 % 4": 3, "1 << 4 | 3 & 1 ^ 2": 19, "~0 >> 60": 15, "-16 >> 2": -4,
		"-1 < 0": 1, "-1 < 0U": 0, "(.s64)0xffffffffffffffff": -1, "!5 || 0 && 1": 0, "2 >= 2 ? 0 ? 1 : 2 : 3": 2, "1.5 * 4 == 6.0": 1,
	} {
		m, err := syntax.Parse([]byte(header + ".func f() { mov.b64 a, " + text + "; }"))
		require.NoError(t, err, text)
		require.InDelta(t, want, m.Functions[0].Body.Statements[0].(*syntax.Instruction).Operands[1].Float(), 0, text)
	}
}

func TestErrors(t *testing.T) {
	deep := func(s string) string { return header + ".func f() {" + strings.Repeat(s, 1<<20) }
	for text, want := range map[string]string{
		"":                                              `line 1, column 1: expected ".version", found the end of the text`,
		"\x7fELF":                                       `line 1, column 1: unexpected character "\x7f"`,
		".version 8":                                    "line 1, column 10: expected a version such as 8.0",
		".version 8.0 .target gfx900":                   `line 1, column 22: unknown target "gfx900"`,
		header + ".address_size 48":                     "line 3, column 1: the address size must be 32 or 64",
		header + "/* open":                              "line 3, column 1: comment is not closed",
		header + `.file 1 "open`:                        "line 3, column 9: string is not closed",
		header + "\x00.global .u32 a;":                  `line 3, column 1: unexpected character "\x00"`,
		header + ".global .u33 a;":                      "line 3, column 9: unknown type .u33",
		header + ".global .align 3 .u8 a;":              "line 3, column 16: alignment 3 is not a power of two",
		header + ".global .u8 a[1] = {1, 2};":           "line 3, column 24: too many initial values for a",
		header + ".global .u8 a = 1 / 0;":               "line 3, column 19: division by zero",
		header + ".global .u8 a = 09;":                  `line 3, column 17: malformed number "09"`,
		header + ".shared .u8 a = 1;":                   "line 3, column 13: shared variable a cannot have an initial value",
		header + ".global .u8 a[1<<30][1<<30];":         "line 3, column 13: a is too large; the limits are 1099511627776 bytes and 256 dimensions",
		header + ".func f() { .reg .b8 r<0x2000000>; }": "line 3, column 24: a register count must be an integer from 0 to 16777216",
		header + ".func f() { mov.u32 a, b\nret; }":     `line 4, column 1: expected ";", found "ret"`,
		header + ".func f() { mov.u32 a, b * 2; }":      `line 3, column 26: "*" needs constants`,
		header + ".func f() { ret;":                     `line 3, column 17: expected "}", found the end of the text`,
		header + ".entry k()":                           `line 3, column 11: expected "{", found the end of the text`,
		deep("{"):                                       "line 3, column 267: nested more than 256 deep",
		deep("a["):                                      "line 3, column 522: nested more than 256 deep",
		header + ".global .u8 a = " + strings.Repeat("-", 1<<20): "line 3, column 273: nested more than 256 deep",
	} {
		_, err := syntax.Parse([]byte(text))
		require.EqualError(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(header + `.global .u8 a[2][2] = {{0xff(generic(b)+1)}, {1 ? 2.0 : ~3}}; .alias f, g;
		.func (.reg .u32 r) f(.param .b8 x[]) { T: .callprototype _ (); U: .branchtargets A; call (r), f, (a[1]), T; }`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := syntax.Parse(text)
		if err == nil {
			require.NotEmpty(t, m.Target)
			return
		}
		var located *syntax.Error
		require.ErrorAs(t, err, &located)
		require.Positive(t, located.Line)
		require.Positive(t, located.Column)
	})
}
