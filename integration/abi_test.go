//go:build linux && cgo

package integration

import (
	"debug/elf"
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/source"
	"github.com/cutwin/cutwin/internal/testlib"
)

const module = "github.com/cutwin/cutwin/"

// claims collects statements about cuda.h for the C compiler to judge.
type claims struct {
	lines []string
}

func (c *claims) add(about, format string, args ...any) {
	c.lines = append(c.lines, fmt.Sprintf("_Static_assert(%s, %q);", fmt.Sprintf(format, args...), about))
}

// like claims that a C expression has the size of a Go type, and is a float if that is.
func (c *claims) like(about, expr string, typ types.Type) {
	basic, _ := typ.Underlying().(*types.Basic)
	c.add(about+": size", "sizeof(%s) == %d", expr, sizes.Sizeof(typ))
	c.add(about+": float or not", "IS_FLOAT(%s) == %t", expr, basic != nil && basic.Info()&types.IsFloat != 0)
}

// compile returns the compiler's complaints. The macro uncovers the old versions of functions.
func (c *claims) compile(t *testing.T, include string) string {
	t.Helper()
	cmd := testlib.Command(t, []string{"LC_ALL=C"}, "gcc", "-fsyntax-only", "-w", "-fno-diagnostics-show-caret", "-ftrack-macro-expansion=0", "-I", include, "-xc", "-")
	cmd.Stdin = strings.NewReader(`#define __CUDA_API_VERSION_INTERNAL
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <cudaTypedefs.h>
#define IS_FLOAT(x) (__builtin_classify_type(x) == __builtin_classify_type(1.0f))
#define SAME __builtin_types_compatible_p
#line 1
` + strings.Join(c.lines, "\n"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%s%v", out, err)
	}
	return ""
}

func (c *claims) check(t *testing.T, atLeast int) {
	t.Helper()
	assert.GreaterOrEqual(t, len(c.lines), atLeast, "the source was not read as this test expects")
	if complaints := c.compile(t, testlib.FindToolkit(t).Include); complaints != "" {
		t.Error(complaints)
	}
	t.Run("CUDA 12.0", c.checkOldest)
}

const oldestCUDA = 12000

// changedSinceOldest holds the claims that are false of CUDA 12.0, and why that does no harm.
var changedSinceOldest = map[string]string{
	"lookup.c: VERSION":  "cmd/libcuda is a driver for CUDA 13.0",
	"abi.JITOptionCount": "only cmd/libcuda uses it",
}

var complaint = regexp.MustCompile(`(?m)^<stdin>:(\d+):\d+: error: (?:static assertion failed: "(.*)")?`)

// checkOldest passes over a claim that does not compile: it names something that came later.
func (c *claims) checkOldest(t *testing.T) {
	later := map[string]bool{}
	found := complaint.FindAllStringSubmatch(c.compile(t, testlib.OldestHeaders(t)), -1)
	for _, m := range found {
		later[m[1]] = later[m[1]] || m[2] == ""
	}
	for _, m := range found {
		if !later[m[1]] {
			assert.Contains(t, changedSinceOldest, m[2])
		}
	}
	t.Logf("%d of %d claims hold", len(c.lines)-len(later), len(c.lines))
	assert.Less(t, len(later), len(c.lines)/3, "too little was checked")
}

var sizes = types.SizesFor("gc", runtime.GOARCH)

// compiled returns packages cu and abi as the compiler saw them.
func compiled(t *testing.T) map[string]*types.Package {
	t.Helper()
	stdout, _ := testlib.Run(t, nil, "go", "list", "-export", "-f", "{{.Export}}", "./cu", "./internal/abi")
	paths, packages := strings.Split(stdout, "\n"), map[string]*types.Package{"unsafe": types.Unsafe}
	for i, path := range []string{"cu", "internal/abi"} {
		open := func(string) (io.ReadCloser, error) { return os.Open(paths[i]) }
		pkg := must(importer.ForCompiler(token.NewFileSet(), "gc", open).Import(module + path))(t)
		packages[pkg.Name()] = pkg
	}
	return packages
}

func TestFalseClaimsAreCaught(t *testing.T) {
	t.Parallel()
	var c claims
	c.add("wrong number", "CU_LIMIT_STACK_SIZE == 1")
	c.like("wrong type", "((CUaccessPolicyWindow *)0)->hitRatio", types.Typ[types.Int32])
	complaints := c.compile(t, testlib.FindToolkit(t).Include)
	assert.Contains(t, complaints, "wrong number")
	assert.Contains(t, complaints, "wrong type: float or not")
}

// inC matches an enumerator of ours whose comment is its name in cuda.h.
var inC = regexp.MustCompile(`(?m)^\s*([A-Z]\w*) = (\w+), +// (CU\w+)$`)

func TestConstantsMatchCudaH(t *testing.T) {
	t.Parallel()
	var c claims
	packages := compiled(t)
	for _, dir := range []string{"cu", "internal/abi"} {
		pkg := packages[filepath.Base(dir)]
		for _, k := range must(source.Read(testlib.Path(t, dir)))(t).Consts {
			value := k.Value
			if exported, ok := pkg.Scope().Lookup(k.Name).(*types.Const); ok {
				value = exported.Val().ExactString()
			}
			c.add(pkg.Name()+"."+k.Name, "(long long)(%s) == (long long)(%s)", k.CName, value)
		}
	}
	c.check(t, 300)

	c = claims{}
	for _, dir := range []string{"backend/nvidia", "internal/capi", "internal/capi/process"} {
		for _, path := range must(filepath.Glob(testlib.Path(t, dir+"/*.*")))(t) {
			for _, m := range inC.FindAllStringSubmatch(string(must(os.ReadFile(path))(t)), -1) {
				c.add(filepath.Base(path)+": "+m[1], "(long long)(%s) == %s", m[3], m[2])
			}
		}
	}
	c.check(t, 15)
}

var namedInDoc = regexp.MustCompile(`^\w+ is (?:an?|the union) (CU\w+)`)

// cNames returns the C type that the comment of each type of package abi names.
func cNames(t *testing.T) map[string]string {
	t.Helper()
	fset := token.NewFileSet()
	var files []*ast.File
	for _, path := range must(filepath.Glob(testlib.Path(t, "internal/abi/*.go")))(t) {
		files = append(files, must(parser.ParseFile(fset, path, nil, parser.ParseComments))(t))
	}
	names := map[string]string{}
	for _, typ := range must(doc.NewFromFiles(fset, files, module+"internal/abi"))(t).Types {
		if m := namedInDoc.FindStringSubmatch(typ.Doc); m != nil {
			names[typ.Name] = m[1]
		}
	}
	return names
}

// layout checks structs by their "c" tags. A tag lists the members that the field
// stands for. The tag of a struct with no C name of its own is a prefix to its fields'.
type layout struct {
	claims
	cNames map[string]string
	seen   map[string]bool
}

func (l *layout) fields(t *testing.T, cType, prefix string, start int64, typ *types.Named) {
	t.Helper()
	l.seen[typ.Obj().Name()] = true
	s, ok := typ.Underlying().(*types.Struct)
	if !ok {
		return
	}
	for i, offset := range sizes.Offsetsof(slices.Collect(s.Fields())) {
		field := s.Field(i)
		about, members := typ.Obj().Name()+"."+field.Name(), strings.Fields(reflect.StructTag(s.Tag(i)).Get("c"))
		assert.True(t, len(members) > 0 || field.Name() == "_", "%s has no c tag", about)
		for _, member := range members {
			if inner, ok := field.Type().(*types.Named); ok && isTagged(inner) && l.cNames[inner.Obj().Name()] == "" {
				l.fields(t, cType, prefix+member, start+offset, inner)
				continue
			}
			l.add(about+": offset", "offsetof(%s, %s) == %d", cType, prefix+member, start+offset)
			l.like(about, fmt.Sprintf("((%s *)0)->%s", cType, prefix+member), field.Type())
		}
	}
}

func isTagged(typ types.Type) bool {
	s, ok := typ.Underlying().(*types.Struct)
	return ok && strings.Contains(s.String(), `"c:`)
}

func TestStructsMatchCudaH(t *testing.T) {
	t.Parallel()
	l := layout{cNames: cNames(t), seen: map[string]bool{}}
	scope := compiled(t)["abi"].Scope()
	for name, cType := range l.cNames {
		typ := scope.Lookup(name).Type().(*types.Named)
		l.add(name+": size", "sizeof(%s) == %d", cType, sizes.Sizeof(typ))
		l.add(name+": alignment", "_Alignof(%s) <= %d", cType, sizes.Alignof(typ))
		l.fields(t, cType, "", 0, typ)
	}
	for _, name := range scope.Names() {
		if obj, ok := scope.Lookup(name).(*types.TypeName); ok && isTagged(obj.Type()) {
			assert.True(t, l.seen[name], `abi.%s is not checked: start its comment with "%[1]s is a CU..."`, name)
		}
	}
	l.check(t, 150)
}

func TestTableTypesMatchCudaH(t *testing.T) {
	t.Parallel()
	var c claims
	packages := compiled(t)
	frame := must(os.ReadFile(testlib.Path(t, "backend/nvidia/call.h")))(t)
	ticket := regexp.MustCompile(`typedef struct {[^}]*} cw_ticket;`).Find(frame)
	c.lines = append(c.lines, strings.ReplaceAll(string(ticket), "\n", " "))
	for cType, typ := range table(t).Types {
		scope, name := types.Universe, typ.Go
		if pkg, rest, qualified := strings.Cut(name, "."); qualified {
			scope, name = packages[pkg].Scope(), rest
		}
		obj := scope.Lookup(name)
		require.NotNil(t, obj, typ.Go)
		c.like(cType+" as "+typ.Go, fmt.Sprintf("*(%s *)0", cType), obj.Type())
		if typ.Wire != "" {
			c.like(typ.Wire+" as "+typ.Go, fmt.Sprintf("*(%s *)0", typ.Wire), obj.Type())
		}
	}
	c.check(t, 100)
}

func header(t *testing.T, name string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(testlib.FindToolkit(t).Include, name)))(t))
}

func matches(pattern, text string) map[string]bool {
	found := map[string]bool{}
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found[m[1]] = true
	}
	return found
}

const declaration = `CUresult\s+CUDAAPI\s+(cu\w+)\s*\(`

// cudaTypedefs.h has a type for each name and version that cuGetProcAddress knows.
func TestPrototypesMatchCudaH(t *testing.T) {
	t.Parallel()
	var c claims
	typedefs := matches(`\*\s*(PFN_\w+)\)`, header(t, "cudaTypedefs.h"))
	declared := matches(declaration, header(t, "cuda.h"))
	declared["cuGraphInstantiateWithFlags"] = true // as cuGraphInstantiate, which is a macro for it
	unused := maps.Clone(typedefs)
	for _, e := range table(t).Entries {
		pfn := fmt.Sprintf("PFN_%s_v%d", e.Base(), e.Since)
		twin := fmt.Sprintf("PFN_%s_v%d%s", e.Base(), e.PerThreadSince, e.PerThread)
		delete(unused, pfn)
		delete(unused, twin)
		if !declared[e.Base()] && !declared[e.Symbol] {
			assert.False(t, e.Bound || e.Implemented() && len(e.Params) > 0, "%s is not in cuda.h", e.Symbol)
			continue
		}
		if !e.Implemented() && !typedefs[pfn] {
			continue
		}
		c.add(e.Symbol+": version", "SAME(typeof(&%s), %s)", e.Symbol, pfn)
		if e.PerThread != "" {
			c.add(e.Symbol+": per-thread version", "SAME(%s, %s)", pfn, twin)
		}
		if e.Implemented() || e.Bound {
			var params []string
			for _, p := range e.Params {
				params = append(params, p.C)
			}
			if len(params) == 0 {
				params = []string{"void"}
			}
			c.add(e.Symbol+": parameters", "SAME(CUresult (*)(%s), %s)", strings.Join(params, ", "), pfn)
		}
	}
	assert.Empty(t, unused, "the table lacks these")
	c.check(t, 600)
}

// A function must be missing from an old driver just when the table says so.
func TestVersionsMatchTheOldestCudaH(t *testing.T) {
	t.Parallel()
	text := must(os.ReadFile(filepath.Join(testlib.OldestHeaders(t), "cudaTypedefs.h")))(t)
	typedefs := matches(`\*\s*(PFN_\w+)\)`, string(text))
	for _, e := range table(t).Entries {
		if e.Bound {
			assert.Equal(t, e.Since <= oldestCUDA, typedefs[fmt.Sprintf("PFN_%s_v%d", e.Base(), e.Since)], e.Symbol)
		}
	}
}

func exports(t *testing.T, library string) map[string]bool {
	t.Helper()
	file := must(elf.Open(library))(t)
	defer file.Close()
	// The stub also has the entry points of the debugger, which start with "cudbg".
	names, api := map[string]bool{}, regexp.MustCompile(`^cu[A-Z]`)
	for _, s := range must(file.DynamicSymbols())(t) {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC && api.MatchString(s.Name) {
			names[s.Name] = true
		}
	}
	return names
}

func TestEveryFunctionIsExported(t *testing.T) {
	t.Parallel()
	wanted := exports(t, testlib.FindToolkit(t).Stub)
	maps.Copy(wanted, matches(declaration, header(t, "cuda.h")))
	require.Greater(t, len(wanted), 600)
	ours := exports(t, testlib.Libcuda(t))
	maps.DeleteFunc(wanted, func(name string, _ bool) bool { return ours[name] })
	assert.Empty(t, wanted)
}
