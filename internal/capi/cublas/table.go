package cublas

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/internal/linalg"
)

// A line of the table is "names [| routine [| parameters]]". Names lack the prefix "cublas". One stands for
// a function of each letter in its brackets, which is that function's type. A "+" adds the twin whose name
// ends in _64. The routine "native" is written in C, and a function with none is not simulated.
//
//go:embed table.txt
var table string

// Function is an export of libcublas or libcublasLt.
type Function struct {
	Symbol string
	// Family is the name as the table has it.
	Family  string
	Routine string
	// Params holds their names. That of an array of addresses ends in "[]".
	Params []string

	typ  linalg.Type
	wide bool // its sizes have 64 bits
}

var (
	bracketed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w*)\[(\w+)\](\w*)$`) })
	letters   = map[string]linalg.Type{"S": linalg.Float32, "D": linalg.Float64, "C": linalg.Complex64, "Z": linalg.Complex128, "H": linalg.Float16}
)

// Functions returns the table's functions in its order.
func Functions() (all []*Function) {
	for line := range strings.Lines(table) {
		fields := append(strings.Split(line, "|"), "", "")
		for family := range strings.FieldsSeq(fields[0]) {
			name, twinned := strings.CutSuffix(family, "+")
			parts := bracketed().FindStringSubmatch(name)
			if parts == nil {
				parts = []string{name, name, " ", ""}
			}
			for letter := range strings.SplitSeq(parts[2], "") {
				f := Function{
					Symbol: "cublas" + parts[1] + strings.TrimSpace(letter) + parts[3], Family: "cublas" + name,
					Routine: strings.TrimSpace(fields[1]), Params: strings.Fields(fields[2]), typ: letters[strings.ToUpper(letter)],
				}
				if all = append(all, &f); twinned {
					twin := f
					twin.Symbol, twin.wide = f.Symbol+"_64", true
					all = append(all, &twin)
				}
			}
		}
	}
	return all
}

var bySymbol = sync.OnceValue(func() map[string]*Function {
	all := map[string]*Function{}
	for _, f := range Functions() {
		all[f.Symbol] = f
	}
	return all
})

// Name returns the name by which programs call the function.
func (f *Function) Name() string { return strings.Replace(f.Symbol, "_v2", "", 1) }

// InLt reports whether libcublasLt has the function.
func (f *Function) InLt() bool { return strings.HasPrefix(f.Symbol, "cublasLt") }

// CType returns the type of a parameter, as far as the calling convention cares.
func (f *Function) CType(param string) string {
	among := func(names string) bool { return slices.Contains(strings.Fields(names), param) }
	switch size := among("m n k lda ldb ldc incx incy batch element"); {
	case size && f.wide, param == "bytes", strings.HasPrefix(param, "stride"):
		return "int64_t"
	case size, strings.HasSuffix(param, "Type"), among("opA opB side fill diag compute execution algorithm value"):
		return "int32_t"
	default:
		return "uintptr_t"
	}
}
