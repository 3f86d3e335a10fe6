// Package lcov reads, merges and writes line coverage in the format of LCOV's tracefiles.
package lcov

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Profile is the coverage of some source files. The zero Profile is empty.
type Profile struct {
	Files map[string]*File // by path
	// Unmeasured holds the kernels that have no line information.
	Unmeasured map[string]bool
}

// File is the coverage of one source file.
type File struct {
	Lines     map[int]uint64 // how often each line that has code was run
	Functions map[string]Function
}

// Function is where a function begins, and how often it was entered.
type Function struct {
	Line  int
	Count uint64
}

// File returns the file at a path, which it adds if need be.
func (p *Profile) File(path string) *File {
	// A record ends with its line.
	path = strings.ReplaceAll(strings.ReplaceAll(path, "\n", "?"), "\r", "?")
	if p.Files == nil {
		p.Files = map[string]*File{}
	}
	if p.Files[path] == nil {
		p.Files[path] = &File{Lines: map[int]uint64{}, Functions: map[string]Function{}}
	}
	return p.Files[path]
}

// AddUnmeasured notes a kernel that has no line information.
func (p *Profile) AddUnmeasured(kernel string) {
	if p.Unmeasured == nil {
		p.Unmeasured = map[string]bool{}
	}
	p.Unmeasured[kernel] = true
}

// sum stops where other readers' integers end.
func sum(a, b uint64) uint64 { return min(min(a, math.MaxInt64)+min(b, math.MaxInt64), math.MaxInt64) }

// AddLine adds to a line's count.
func (f *File) AddLine(line int, count uint64) { f.Lines[line] = sum(f.Lines[line], count) }

// AddFunction adds to a function's count. The line may be 0 if it is not known.
func (f *File) AddFunction(name string, line int, count uint64) {
	old := f.Functions[name]
	f.Functions[name] = Function{cmp.Or(line, old.Line), sum(old.Count, count)}
}

// Add adds other's counts to f's.
func (f *File) Add(other *File) {
	for line, count := range other.Lines {
		f.AddLine(line, count)
	}
	for name, fn := range other.Functions {
		f.AddFunction(name, fn.Line, fn.Count)
	}
}

// Add adds other's counts to p's.
func (p *Profile) Add(other *Profile) {
	for path, f := range other.Files {
		p.File(path).Add(f)
	}
	for kernel := range other.Unmeasured {
		p.AddUnmeasured(kernel)
	}
}

// Covered returns how many lines were run.
func (f *File) Covered() (n int) {
	for _, count := range f.Lines {
		n += int(min(count, 1))
	}
	return n
}

// Lines returns how many lines were run, and how many have code.
func (p *Profile) Lines() (covered, all int) {
	for _, f := range p.Files {
		covered, all = covered+f.Covered(), all+len(f.Lines)
	}
	return covered, all
}

// FunctionNames returns the functions in the order of the source.
func (f *File) FunctionNames() []string {
	return slices.SortedFunc(maps.Keys(f.Functions), func(a, b string) int {
		return cmp.Or(cmp.Compare(f.Functions[a].Line, f.Functions[b].Line), cmp.Compare(a, b))
	})
}

// unmeasured begins a comment, since the format has no record for this.
const unmeasured = "#no line information"

// Marshal returns the tracefile. Equal profiles give equal bytes.
func (p *Profile) Marshal() (text []byte) {
	for _, kernel := range slices.Sorted(maps.Keys(p.Unmeasured)) {
		text = fmt.Appendf(text, "%s:%s\n", unmeasured, kernel)
	}
	for _, path := range slices.Sorted(maps.Keys(p.Files)) {
		f, entered := p.Files[path], 0
		text = fmt.Appendf(text, "TN:\nSF:%s\n", path)
		names := f.FunctionNames()
		for _, name := range names {
			text = fmt.Appendf(text, "FN:%d,%s\n", f.Functions[name].Line, name)
		}
		for _, name := range names {
			text = fmt.Appendf(text, "FNDA:%d,%s\n", f.Functions[name].Count, name)
			entered += int(min(f.Functions[name].Count, 1))
		}
		text = fmt.Appendf(text, "FNF:%d\nFNH:%d\n", len(names), entered)
		for _, line := range slices.Sorted(maps.Keys(f.Lines)) {
			text = fmt.Appendf(text, "DA:%d,%d\n", line, f.Lines[line])
		}
		text = fmt.Appendf(text, "LF:%d\nLH:%d\nend_of_record\n", len(f.Lines), f.Covered())
	}
	return text
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads a tracefile. Records of one file add up, and branches are left out.
func Parse(text []byte) (*Profile, error) {
	r, number := reader{profile: new(Profile)}, 0
	for line := range strings.Lines(lineEnds.Replace(string(bytes.TrimPrefix(text, []byte("\ufeff"))))) {
		number++
		if line = strings.TrimSpace(line); !r.take(line) {
			return nil, fmt.Errorf("line %d is not LCOV: %.60q", number, line)
		}
	}
	if r.file != nil {
		return nil, errors.New("it is cut short: the last record has no end_of_record")
	}
	return r.profile, nil
}

type reader struct {
	profile *Profile
	file    *File // of the open record
}

func (r *reader) take(line string) bool {
	key, value, _ := strings.Cut(line, ":")
	first, rest, _ := strings.Cut(value, ",")
	switch {
	case key == unmeasured:
		r.profile.AddUnmeasured(value)
	case line == "" || line[0] == '#' || key == "TN":
	case r.file == nil:
		if key == "SF" && value != "" {
			r.file = r.profile.File(value)
		}
		return r.file != nil
	case line == "end_of_record":
		r.file = nil
	case key == "DA":
		counted, _, _ := strings.Cut(rest, ",") // a checksum may follow
		at, err := strconv.ParseUint(first, 10, 31)
		count, countErr := strconv.ParseUint(counted, 10, 64)
		r.file.AddLine(int(at), count)
		return err == nil && countErr == nil && at > 0
	case key == "FN":
		if end, name, ok := strings.Cut(rest, ","); ok && strings.Trim(end, "0123456789") == "" {
			rest = name
		}
		at, err := strconv.ParseUint(first, 10, 31)
		r.file.AddFunction(rest, int(at), 0)
		return err == nil && rest != ""
	case key == "FNDA":
		count, err := strconv.ParseUint(first, 10, 64)
		r.file.AddFunction(rest, 0, count)
		return err == nil && rest != ""
	default:
		return slices.Contains([]string{"FNF", "FNH", "FNL", "FNA", "LF", "LH", "BRDA", "BRF", "BRH", "MCDC", "MCF", "MCH", "VER"}, key)
	}
	return true
}

// ReadFile reads the tracefile at path, to which others may be adding.
func ReadFile(path string) (*Profile, error) {
	text, err := lockedfile.Read(path)
	if err != nil {
		return nil, err
	}
	p, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// AddTo adds p to the tracefile at path, or makes one. Processes take turns by a lock on the file.
// One that is no tracefile is left as it is.
func (p *Profile) AddTo(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so coverage cannot be added to it", path)
	}
	return lockedfile.Transform(path, func(old []byte) ([]byte, error) {
		all, err := Parse(old)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all.Add(p)
		return all.Marshal(), nil
	})
}
