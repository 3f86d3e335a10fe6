package cover

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/lcov"
)

// sourceMap says which of the user's lines each basic block of a program stands for.
type sourceMap struct {
	// functions holds those that a kernel can reach, and that have such lines.
	functions map[*ir.Function]*function
	// unmeasured lists the kernels that have no lines at all.
	unmeasured []string
}

type function struct {
	name   string
	lines  []line  // each once, and first the one at which it begins
	blocks [][]int // indexes of those
	// own says that it begins in the user's source, and is no library's function into which some is inlined.
	own bool
}

type line struct {
	path   string
	number int
}

// mapOf is first called as the program is loaded, so that the user's code is on the stack.
func mapOf(p *ir.Program) *sourceMap {
	return ir.Derived(p, func(p *ir.Program) *sourceMap {
		m, paths := &sourceMap{functions: map[*ir.Function]*function{}}, finder{folders: searchPath(), found: map[string]string{}}
		mapped := map[*ir.Function]bool{}
		// Planning a kernel is costly, and of no use if no file is named.
		named := slices.ContainsFunc(p.Functions, func(fn *ir.Function) bool { return len(fn.Files) > 0 })
		for _, k := range p.Kernels {
			if !named || len(k.Plan().Functions) == 0 || !hasLines(k.Plan().Functions[0]) {
				m.unmeasured = append(m.unmeasured, k.Name)
			}
			if !named {
				continue
			}
			for _, from := range k.Plan().Functions {
				if mapped[from] {
					continue
				}
				mapped[from] = true
				if fn := newFunction(from, &paths); len(fn.lines) > 0 {
					m.functions[from] = fn
				}
			}
		}
		return m
	})
}

func hasLines(fn *ir.Function) bool { return fn.Files[fn.Begins.File] != "" && fn.Begins.Line > 0 }

func newFunction(from *ir.Function, paths *finder) *function {
	fn, index := &function{name: from.Name, blocks: make([][]int, len(from.Blocks))}, map[line]int{}
	add := func(block int, file, number int32) {
		at := line{paths.find(from.Files[file]), int(number)}
		if at.path == "" || at.number == 0 {
			return
		}
		i, known := index[at]
		if !known {
			i, index[at], fn.lines = len(fn.lines), len(fn.lines), append(fn.lines, at)
		}
		fn.blocks[block] = append(fn.blocks[block], i)
	}
	add(0, from.Begins.File, from.Begins.Line)
	fn.own = len(fn.lines) > 0
	for block := range from.Blocks {
		for _, at := range from.Blocks[block].Lines {
			add(block, at.File, at.Line)
		}
		slices.Sort(fn.blocks[block])
		fn.blocks[block] = slices.Compact(fn.blocks[block])
	}
	return fn
}

func (fn *function) addTo(p *lcov.Profile, entered uint64, counts []uint64) {
	for i, at := range fn.lines {
		p.File(at.path).AddLine(at.number, counts[i])
	}
	if fn.own {
		p.File(fn.lines[0].path).AddFunction(fn.name, fn.lines[0].number, entered)
	}
}

// finder turns the names that PTX has for files into paths that hold in any folder.
type finder struct {
	folders []string
	found   map[string]string
}

// searchPath returns the folders of the Go code on the stack, where an embedded image has its source, and the working folder.
func searchPath() (folders []string) {
	var pcs [64]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs[:])])
	for f, more := frames.Next(); more; f, more = frames.Next() {
		if filepath.IsAbs(f.File) {
			folders = append(folders, filepath.Dir(f.File))
		}
	}
	if dir, err := os.Getwd(); err == nil {
		folders = append(folders, dir)
	}
	return slices.Compact(folders)
}

// find returns "" for a file that is not the user's, and the name itself for one that is not found.
func (f *finder) find(name string) string {
	path, known := f.found[name]
	if !known {
		path = f.search(name)
		f.found[name] = path
	}
	return path
}

func (f *finder) search(name string) string {
	if name == "" || cxx.Foreign(name) {
		return ""
	}
	if !filepath.IsAbs(name) {
		for _, dir := range f.folders {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(dir, name)
			}
		}
	}
	return filepath.Clean(name)
}
