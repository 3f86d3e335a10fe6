// Package cxx knows the names and the headers of CUDA C++.
package cxx

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

const (
	// longest is the length past which a name loses its parameters, and then its template arguments.
	longest = 160
	// A short symbol can stand for a name of exponential length, so that is cut at 2 to this power.
	lengthBits = 14
	anonymous  = "(anonymous namespace)::"
)

// forms returns a symbol's signature, its name with template arguments and its bare name, or nil if it is not C++.
func forms(symbol string) []string {
	if !strings.HasPrefix(symbol, "_Z") {
		return nil
	}
	tree, err := demangle.ToAST(symbol, demangle.NoClones)
	if err != nil {
		return nil
	}
	name := tree
	if typed, ok := tree.(*demangle.Typed); ok {
		if f, ok := typed.Type.(*demangle.FunctionType); ok {
			f.Return = nil
		}
		name = typed.Name
	}
	limit := demangle.MaxLength(lengthBits)
	all := []string{demangle.ASTToString(tree, limit), demangle.ASTToString(name, limit), demangle.ASTToString(name, limit, demangle.NoTemplateParams)}
	for i := range all {
		all[i] = strings.ReplaceAll(all[i], anonymous, "")
	}
	// nvcc spells a file's own namespace in a way of its own.
	for i := range all {
		all[i] = fileScope.ReplaceAllString(all[i], "")
	}
	return all
}

var fileScope = regexp.MustCompile(`_(INTERNAL|GLOBAL__N)(_\w+)?::`)

// Signature returns a symbol as its source spells it, such as "scale<float>(float*, int)", but shorter if that is very long.
func Signature(symbol string) string {
	all := forms(symbol)
	for i, name := range all {
		if len(name) <= longest || i == len(all)-1 {
			return name
		}
	}
	return symbol
}

// Name returns a symbol with no parameters and no template arguments.
func Name(symbol string) string {
	if all := forms(symbol); all != nil {
		return all[2]
	}
	return symbol
}

// Unqualified is Name with no namespace, class or function before it.
func Unqualified(symbol string) string {
	name := Name(symbol)
	return name[strings.LastIndexByte(name, ':')+1:]
}

// Spellings returns all that a user may call a symbol: itself, and each shorter form that is not very long.
func Spellings(symbol string) []string {
	all := slices.DeleteFunc(forms(symbol), func(name string) bool { return len(name) > longest })
	return slices.Compact(slices.Concat([]string{symbol}, all, []string{Name(symbol), Unqualified(symbol)}))
}

// System is the folder in which a bound image puts the headers that are not the project's, wherever they were.
const System = "<system>/"

// A toolkit is known by the folder that holds its headers, or by their names where paths were removed.
var foreign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`^` + System + `|^/usr/(include|lib)/|(^|/)((local|opt)/cuda(-[\d.]+)?(/bin/\.\.)?|targets/[\w-]+|CUDA/v[\d.]+|nvidia/\w+|lib/clang/[\d.]+)/+include/|` +
			`/include/(c\+\+|crt|cccl|cub|thrust|cute|cutlass|cuda/(std|__\w+)|cooperative_groups)/|/include/cuda/\w+$|/site-packages/|` +
			`(^|/)(sm_\d+_\w+|device_(\w+_)?functions|math_functions|vector_functions|(texture|surface)_\w*functions|mma|cooperative_groups|` +
			`cuda_(fp\d+|bf16|runtime|ptx_\w+|device_runtime_api|pipeline\w*|awbarrier\w*)|curand_\w+|__clang_cuda_\w+)\.h(pp)?$|\.cudafe1\.\w+(\.c)?$`)
})

// Foreign reports whether a source file is the toolkit's or the system's, and so not the user's.
func Foreign(file string) bool { return foreign().MatchString(strings.ReplaceAll(file, `\`, "/")) }
