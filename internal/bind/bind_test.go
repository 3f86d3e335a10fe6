package bind_test

import (
	"bytes"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/cutwin/cutwin/internal/bind"
	"github.com/cutwin/cutwin/internal/testlib"
)

const head = ".version 8.0\n.target sm_75\n.address_size 64\n"

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// inPackage moves to a new folder that holds a Go package.
func inPackage(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "a_test.go", "package demo_test\n")
	write(t, "a_tool.go", "//go:build ignore\n\npackage main\n")
}

func bound(t *testing.T, ptx string) string {
	t.Helper()
	write(t, "k.ptx", ptx)
	require.NoError(t, bind.Job{Sources: []string{"k.ptx"}}.Write(t.Context(), io.Discard))
	return read(t, "k_bind.go")
}

func TestEveryBoundFileIsCurrent(t *testing.T) {
	require.NoError(t, bind.CheckTree("../.."))
}

func TestPTXGivesWhatTypesItHas(t *testing.T) {
	inPackage(t)
	code := bound(t, head+`// .entry commented(.param .u32 n) { }
.extern .entry elsewhere(.param .u32 n);
.entry none { ret; }
.entry by_hand(.param .u64 out, .param .u64 count, .param .s16 type, .param .f64 by_hand_scale,
  .param .align 8 .b8 blob[24], .param .u64 .ptr.global.align 16 by_hand_param_5) .maxntid 64 {
  ld.param.u64 %a, [out]; ld.param.u64 %n, [count]; add.u64 %b, %a, %n; st.global.u64 [%b+8], %n; }
.entry _Z5scaleI6__halfEvPKT_6float24PairPPiPv(.param .u64 p_param_0, .param .align 8 .b8 p_param_1[8], .param .b8 p_param_2[3],
  .param .u64 p_param_3, .param .u64 p_param_4) { ret; }
.entry _Z4tileILi1ELi23EEvv() { ret; }
.entry _Z4tileILi12ELin3EEvv() { ret; }
.entry _Z4samePKf(.param .u64 x) { ret; }
.entry _Z4samePf(.param .u64 x) { ret; }
.entry _Z4samef(.param .f32 x) { ret; }
.entry _Z3addRKi(.param .u64 x) { ret; }
.entry my_sum { ret; }
.entry mySum { ret; }
`)
	var methods []string
	for line := range strings.Lines(code) {
		if method, ok := strings.CutPrefix(line, "func (m *K) "); ok {
			methods = append(methods, strings.NewReplacer("s cu.Stream, config cu.LaunchConfig", "", " error {\n", "").Replace(method))
		}
	}
	assert.Equal(t, []string{
		"None()",
		"ByHand(, out cu.DevicePtr, count uint64, type_ int16, scale float64, blob [24]byte, arg5 cu.DevicePtr)",
		"ScaleHalf(, arg0 cu.Span[half.Float16], arg1 [2]float32, arg2 [3]byte, arg3 cu.Span[cu.DevicePtr], arg4 cu.DevicePtr)",
		"Tile1x23()", "Tile12Minus3()",
		"SameFloatConstPtr(, x cu.Span[float32])", "SameFloatPtr(, x cu.Span[float32])", "SameFloat(, x float32)", "Add(, x cu.Span[int32])",
	}, methods[1:10])
	assert.Regexp(t, `^MySum_[0-9a-f]{8}\(`, methods[10])
	assert.NotEqual(t, methods[10], methods[11])
	assert.Contains(t, code, "\npackage demo\n")
	assert.Contains(t, code, `"github.com/cutwin/cutwin/half"`)
}

func TestTextStaysText(t *testing.T) {
	inPackage(t)
	ptx := head + "// `+panic(1)+` \xff \u00e9 \ufeff \r */\n.entry k { ret; }\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", bound(t, ptx), 0)
	require.NoError(t, err)
	value := file.Decls[len(file.Decls)-1].(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Values[0]
	got, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(value))
	require.NoError(t, err)
	assert.Equal(t, ptx, constant.StringVal(got.Value))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	inPackage(t)
	ptx := head + ".entry k(.param .u32 n)\n{ ret; }\n"
	want, crlf := bound(t, ptx), strings.ReplaceAll(ptx, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, saved := range []string{crlf, "\ufeff" + ptx, wide} {
		assert.Equal(t, want, bound(t, saved))
	}
	write(t, "k_bind.go", "\ufeff"+strings.ReplaceAll(want, "\n", "\r\n"))
	require.NoError(t, bind.CheckTree("."))
}

func TestBadInputLeavesTheOldFile(t *testing.T) {
	inPackage(t)
	old := bound(t, head+".entry k { ret; }")
	for ptx, want := range map[string]string{
		"":                                     "k.ptx: it is not PTX",
		"\x7fELF\x00.version":                  "it is not PTX",
		head:                                   "it defines no kernel",
		head + ".entry k { re":                 "cut short",
		head + ".entry k(.param .texref t) {}": "kernel k has a parameter that cannot be bound: .param .texref t",
		head + ".entry k {}\n.section .debug_info\n{\n.b8 1,2\n}\n": "debugging information is damaged",
	} {
		write(t, "k.ptx", ptx)
		require.ErrorContains(t, bind.Job{Sources: []string{"k.ptx"}}.Write(t.Context(), io.Discard), want)
	}
	for want, job := range map[string]bind.Job{
		"neither a .cu nor a .ptx":       {Sources: []string{"k.cubin"}},
		"no such file":                   {Sources: []string{"k.cu"}},
		"was not written by cutwin bind": {Sources: []string{"k.ptx"}, Output: "a_test.go"},
		"no name for a Go package":       {Sources: []string{"k.ptx"}, Package: "a-b"},
	} {
		require.ErrorContains(t, job.Write(t.Context(), io.Discard), want)
	}
	assert.Equal(t, old, read(t, "k_bind.go"))
	assert.Equal(t, "package demo_test\n", read(t, "a_test.go"))
}

func TestCheck(t *testing.T) {
	inPackage(t)
	job, ptx := bind.Job{Sources: []string{"k.ptx"}}, head+".entry k { ret; }"
	isStale := func(err error, why string) {
		t.Helper()
		require.ErrorIs(t, err, bind.ErrStale)
		require.ErrorContains(t, err, why)
	}
	require.ErrorContains(t, bind.CheckTree("."), "nothing was checked")
	isStale(job.Check(), "does not exist")
	code := bound(t, ptx)
	require.NoError(t, job.Check())
	isStale(bind.Job{Sources: job.Sources, Flags: []string{"-DX"}}.Check(), "flags")
	isStale(bind.Job{Sources: []string{"k.ptx", "l.ptx"}}.Check(), "made from")
	write(t, "k.ptx", ptx+"\n")
	isStale(job.Check(), "k.ptx has changed")
	isStale(bind.CheckTree("."), "k.ptx has changed")
	require.NoError(t, os.Remove("k.ptx"))
	isStale(job.Check(), "k.ptx is gone")
	write(t, "k_bind.go", strings.Replace(code, "ret;", "trap;", 1))
	isStale(job.Check(), "edited")
	write(t, "k_bind.go", strings.Replace(code, `"version":1`, `"version":2`, 1))
	require.ErrorContains(t, job.Check(), "version 2")
}

func TestAnotherFolderGivesTheSameFile(t *testing.T) {
	job := bind.Job{Sources: []string{"kinds.cu"}, NVCC: testlib.NVCC(t)}
	from, err := filepath.Abs("kinds")
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "my k\u00e9rnels")
	require.NoError(t, os.CopyFS(dir, os.DirFS(from)))
	t.Chdir(dir)
	require.NoError(t, os.Remove("kinds_bind.go"))
	require.NoError(t, job.Write(t.Context(), os.Stderr))
	assert.Equal(t, read(t, filepath.Join(from, "kinds_bind.go")), read(t, "kinds_bind.go"))

	write(t, "shapes.cuh", "int broken = ;\n")
	require.ErrorContains(t, job.Check(), "shapes.cuh has changed")
	var log bytes.Buffer
	require.ErrorContains(t, job.Write(t.Context(), &log), "nvcc did not compile kinds.cu")
	assert.Contains(t, log.String(), "shapes.cuh(1): error: expected an expression")
	assert.Equal(t, read(t, filepath.Join(from, "kinds_bind.go")), read(t, "kinds_bind.go"))
}

func TestSourcesShareTheirTypes(t *testing.T) {
	job := bind.Job{Sources: []string{"cuda/pair.cu", "cuda/b.cu"}, Output: "all.go", NVCC: testlib.NVCC(t)}
	var codes []string
	for _, flags := range [][]string{nil, nil, {"-G"}, {"-G"}} {
		job.Flags = append([]string{"-Iinclude"}, flags...)
		inPackage(t)
		write(t, "include/pair.h", "struct Pair { int a; struct { float x; } at; enum { OFF, ON } state; };\n")
		// With no name of external linkage, nvcc makes one up for each run.
		write(t, "cuda/pair.cu", "#include <pair.h>\nnamespace { __global__ void k(Pair p, int *out) { *out = p.a; } }\nstatic auto keep __attribute__((used)) = k;\n")
		write(t, "cuda/b.cu", "#include <pair.h>\nnamespace n { struct Pair { char c; }; }\n__global__ void k(Pair p, n::Pair q, int *out) { *out = p.a + q.c; }\n")
		require.NoError(t, job.Write(t.Context(), os.Stderr))
		codes = append(codes, read(t, "all.go"))
	}
	assert.Equal(t, codes[0], codes[1])
	assert.Equal(t, codes[2], codes[3])
	for _, want := range []string{
		"(m *PairModule) K(s cu.Stream, config cu.LaunchConfig, p Pair, out ", "(m *B) K(s cu.Stream, config cu.LaunchConfig, p Pair, q Pair2, out ",
		"At    PairAt\n", "PairStateON ", `"include/pair.h":`, `"cuda/b.cu"` + "\n",
	} {
		assert.Contains(t, codes[0], want)
	}
}
