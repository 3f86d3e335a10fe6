//go:build linux && cgo

package integration

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/entry"
	"github.com/cutwin/cutwin/internal/testlib"
)

const cudartSource = "internal/thin/src/cudart/"

// probe is a C++ program that prints facts about the runtime's ABI, in two versions that must print the same.
type probe struct{ ours, theirs strings.Builder }

func (p *probe) ask(ours, theirs string) {
	const line = "printf(\"%%s: \", %q), show(%s);\n"
	fmt.Fprintf(&p.ours, line, theirs, ours)
	fmt.Fprintf(&p.theirs, line, theirs, theirs)
}

const probeFrame = `#include <cstdio>
#include <type_traits>
void show(long long value) { printf("%lld\n", value); }
template <class T> constexpr int size() { if constexpr (std::is_void_v<T>) return 0; else return sizeof(T); }
template <class T> void passed() { printf("%d%s ", size<T>(), std::is_class_v<T> && size<T>() > 8 ? " in a struct" : std::is_floating_point_v<T> ? " float" : ""); }
template <class F> struct Passing;
template <class R, class... A> struct Passing<R(A...)> { static void print() { passed<R>(), (passed<A>(), ...); } };
template <class F> void show(Passing<F>) { Passing<F>::print(), puts(""); }
template <class T, class = void> constexpr int pointee = 8;
template <class T> constexpr int pointee<T *, std::enable_if_t<std::is_object_v<T> && sizeof(T) != 0>> = sizeof(T);
template <class F> struct Pointees;
template <class R, class... A> struct Pointees<R(A...)> { static void print() { (printf("%d ", pointee<A>), ...); } };
template <class F> void show(Pointees<F>) { Pointees<F>::print(), puts(""); }
#define FIELD(type, path) __builtin_offsetof(type, path) * 1000 + sizeof(((type *)0)->path)
`

func runProbe(t *testing.T, body *strings.Builder, head string, flags ...string) []string {
	t.Helper()
	dir := t.TempDir()
	source, program := filepath.Join(dir, "probe.cc"), filepath.Join(dir, "probe")
	require.NoError(t, os.WriteFile(source, []byte(probeFrame+head+"\nint main() {\n"+body.String()+"}\n"), 0o666))
	testlib.Run(t, nil, "g++", append(flags, "-std=gnu++17", "-w", "-fpermissive", "-o", program, source)...)
	out, _ := testlib.Run(t, nil, program)
	return strings.Split(out, "\n")
}

// members returns the path of each member that is declared up to the next "}", and the tokens after that.
// The members of a side are joined to its name by "+".
func members(tokens []string, sides map[string][]string) (paths, rest []string) {
	for tokens[0] != "}" {
		var inner []string
		joint := "."
		if tokens[1] == "{" {
			inner, tokens = members(tokens[2:], sides)
		} else if tokens[0] == "struct" && strings.HasSuffix(tokens[1], "side") {
			inner, joint = sides[tokens[1]], "+"
		}
		for name := ""; ; tokens = tokens[1:] {
			if tokens[0] != "," && tokens[0] != ";" {
				name = tokens[0] + joint
				continue
			}
			for _, path := range inner {
				paths = append(paths, name+path)
			}
			if inner == nil {
				paths = append(paths, strings.TrimSuffix(name, joint))
			}
			if tokens[0] == ";" {
				break
			}
		}
		tokens = tokens[1:]
	}
	return paths, tokens[1:]
}

// askLayouts asks for each size, offset and constant of types.h that the real headers have a name for.
func (p *probe) askLayouts(types, headers string) (asked, absent int) {
	known := map[string]bool{}
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(headers, -1) {
		known[word] = true
	}
	has := func(names ...string) bool {
		for _, name := range names {
			if !known[name] {
				absent++
				return false
			}
		}
		asked++
		return true
	}
	for _, m := range regexp.MustCompile(`(\w+) = `).FindAllStringSubmatch(types, -1) {
		if has(m[1]) {
			p.ask(m[1], m[1])
		}
	}
	sides := map[string][]string{}
	for _, m := range regexp.MustCompile(`(?ms)^struct (\w+) \{(.*?^\})`).FindAllStringSubmatch(types, -1) {
		name := m[1]
		paths, _ := members(regexp.MustCompile(`\b[A-Za-z_]\w*|[{},;]`).FindAllString(m[2], -1), sides)
		if sides[name] = paths; strings.HasSuffix(name, "side") || !has(name) {
			continue
		}
		p.ask("sizeof("+name+")", "sizeof("+name+")")
		for _, path := range paths {
			if theirs := strings.ReplaceAll(path, "+", ""); has(strings.Split(theirs, ".")...) {
				p.ask(fmt.Sprintf("FIELD(%s, %s)", name, strings.ReplaceAll(path, "+", ".")), fmt.Sprintf("FIELD(%s, %s)", name, theirs))
			}
		}
	}
	return asked, absent
}

func exportsOf(t *testing.T, library string) (names []string) {
	t.Helper()
	file := must(elf.Open(library))(t)
	defer file.Close()
	for _, s := range must(file.DynamicSymbols())(t) {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			names = append(names, s.Name+"@"+s.Version)
		}
	}
	return names
}

func TestRuntimeHasTheABIOfTheRealHeaders(t *testing.T) {
	t.Parallel()
	for version, find := range map[string]func(testing.TB) string{
		"12.0": testlib.OldestHeaders, "12.9": testlib.LastHeaders, "13.0": func(t testing.TB) string { return testlib.FindToolkit(t).Include },
	} {
		t.Run(version, func(t *testing.T) {
			include, major := find(t), version[:2]
			library := "libcudart.so." + major
			assert.Subset(t, exportsOf(t, filepath.Join(testlib.Thin(t), library)), exportsOf(t, filepath.Join(include, "../lib", library)))

			// A toolkit with no compiler lacks the folder crt.
			theirFlags := []string{"-I", include, "-idirafter", testlib.FindToolkit(t).Include}
			ourFlags := []string{"-I", cudartSource, "-DMAJOR=" + major}
			declared, _ := testlib.Run(t, nil, "gcc", append(theirFlags, "-E", "-P", "-dD", "-include", "cuda.h", include+"/cuda_runtime_api.h")...)
			types, _ := testlib.Run(t, nil, "gcc", append(ourFlags, "-E", "-P", cudartSource+"types.h")...)
			var p, forwards probe
			const first = "typedef int32_t result"
			_, ours, _ := strings.Cut(types, first)
			asked, absent := p.askLayouts(first+ours, declared)
			assert.Greater(t, asked, 550)
			if version == "13.0" {
				assert.Zero(t, absent)
			}

			for _, e := range must(entry.ReadRuntime())(t).Exports {
				if e.Target == "" || e.Major != 0 && fmt.Sprint(e.Major) != major || !strings.Contains(declared, " "+e.Symbol+"(") {
					continue
				}
				p.ask("Passing<decltype("+e.Target+")>()", "Passing<decltype("+e.Symbol+")>()")
				// What is passed on unread must be as large in both APIs. In 13.0, a name stands for its newest version.
				if version == "13.0" && strings.HasPrefix(e.Target, "cu") {
					forwards.ask("Pointees<decltype("+entry.Entry{Symbol: e.Target}.Base()+")>()", "Pointees<decltype("+e.Symbol+")>()")
				}
			}
			const ourHead, theirHead = "#include <types.h>\n#include <declarations_gen.h>", "#include <cuda.h>\n#include <cuda_runtime_api.h>"
			assert.Empty(t, cmp.Diff(runProbe(t, &p.theirs, theirHead, theirFlags...), runProbe(t, &p.ours, ourHead, ourFlags...)))
			if version == "13.0" {
				assert.Empty(t, cmp.Diff(runProbe(t, &forwards.theirs, theirHead, theirFlags...), runProbe(t, &forwards.ours, theirHead, theirFlags...)))
			}
		})
	}
}
