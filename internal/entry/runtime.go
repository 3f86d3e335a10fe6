package entry

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

//go:embed runtime.txt
var runtimeText string

// Runtime is the table of the CUDA runtime, from which its exports, cudaDeviceProp, its errors and
// its part of the coverage page are generated. runtime.txt has these lines:
//
//	symbol[@major] [per-thread suffix] [= target]
//	field name[@major] C-TYPE [= device attributes, one for each element]
//	error code name [text]
//
// With no major version, a line holds for all. A target is a driver function with the same parameters,
// or a function rtName in internal/thin/src/cudart. One of these comes before each run of symbols:
//
//	needs nothing|driver|context   what is started before the target is called
//	direct                         the C source has the export itself
//	why REASON                     the export answers "not supported"
type Runtime struct {
	Exports []Export
	Fields  []Field
	Errors  []Error
}

// Export is one symbol of the runtime.
type Export struct {
	Symbol string
	// Major is the only version that has it, or 0.
	Major                         int
	PerThread, Target, Needs, Why string
	Direct                        bool
}

// Name returns the name that the program's source has for it.
func (e Export) Name() string {
	return strings.TrimPrefix(versionSuffix.ReplaceAllString(e.Symbol, ""), "__")
}

// Field is one of cudaDeviceProp.
type Field struct {
	Name, Type string
	Major      int
	// Attributes are named without CU_DEVICE_ATTRIBUTE_.
	Attributes []string
}

// Error is a value of cudaError_t.
type Error struct {
	Code       int
	Name, Text string
}

var (
	exportLine = regexp.MustCompile(`^(\w+)(?:@(\d+))?(?: (_pt\w\w))?(?: = (\w+))?$`)
	fieldLine  = regexp.MustCompile(`^field ([\w\[\]]+)(?:@(\d+))? (\w+)(?: = ([\w ]+))?$`)
	errorLine  = regexp.MustCompile(`^error (\d+) (\w+)(?: (.+))?$`)
)

// ReadRuntime returns the runtime's table.
func ReadRuntime() (*Runtime, error) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits)
		return n
	}
	var t Runtime
	var run Export
	for n, line := range strings.Split(runtimeText, "\n") {
		keyword, rest, _ := strings.Cut(line, " ")
		if m := fieldLine.FindStringSubmatch(line); m != nil {
			t.Fields = append(t.Fields, Field{Name: m[1], Major: number(m[2]), Type: m[3], Attributes: strings.Fields(m[4])})
			continue
		}
		if m := errorLine.FindStringSubmatch(line); m != nil {
			t.Errors = append(t.Errors, Error{Code: number(m[1]), Name: m[2], Text: m[3]})
			continue
		}
		switch m := exportLine.FindStringSubmatch(line); {
		case keyword == "#":
		case keyword == "" || keyword == "direct":
			run = Export{Direct: keyword != ""}
		case keyword == "needs":
			run = Export{Needs: rest}
		case keyword == "why":
			run = Export{Why: rest}
		case m != nil && run != (Export{}) && (m[4] == "") == (run.Needs == ""):
			e := run
			e.Symbol, e.Major, e.PerThread, e.Target = m[1], number(m[2]), m[3], m[4]
			t.Exports = append(t.Exports, e)
		default:
			return nil, fmt.Errorf("runtime.txt:%d: cannot read %q", n+1, line)
		}
	}
	return &t, nil
}
