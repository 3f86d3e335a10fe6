package symbol

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/internal/simext"
)

// object is a program or a shared library. What could not be read of it is missing.
type object struct {
	path      string
	segments  []elf.ProgHeader
	functions []elf.Symbol // by address
	debug     *dwarf.Data
	entry     uint64
	// ours says that it is the simulator, and inGo that it is some other Go program.
	ours, inGo bool
}

// mostDebugBytes bounds the debugging information that is read into memory.
const mostDebugBytes = 1 << 30

func open(path string) *object {
	o := &object{path: path}
	f, err := elf.Open(path)
	if err != nil {
		return o
	}
	defer func() { _ = f.Close() }()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			o.segments = append(o.segments, p.ProgHeader)
		}
	}
	o.entry = f.Entry
	exported, _ := f.DynamicSymbols()
	o.ours = slices.ContainsFunc(exported, func(s elf.Symbol) bool { return s.Name == "cuInit" && s.Section != elf.SHN_UNDEF })
	if o.inGo = f.Section(".go.buildinfo") != nil; o.ours || o.inGo {
		return o
	}
	all, _ := f.Symbols()
	o.functions = slices.DeleteFunc(append(all, exported...), func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	slices.SortStableFunc(o.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	var debugBytes uint64
	for _, s := range f.Sections {
		if strings.HasPrefix(s.Name, ".debug_") {
			debugBytes += s.Size
		}
	}
	if debugBytes <= mostDebugBytes {
		o.debug, _ = f.DWARF()
	}
	return o
}

func (o *object) placeAt(offset uint64) place {
	if o.ours || o.inGo {
		return place{ends: !o.ours}
	}
	addr := offset
	for _, s := range o.segments {
		if offset-s.Off < s.Filesz {
			addr = offset - s.Off + s.Vaddr
		}
	}
	bare := simext.Frame{Object: o.path, Offset: addr}
	after, _ := slices.BinarySearchFunc(o.functions, addr+1, func(s elf.Symbol, addr uint64) int { return cmp.Compare(s.Value, addr) })
	if after > 0 && addr-o.functions[after-1].Value < o.functions[after-1].Size {
		bare.Function = o.functions[after-1].Name
	}
	// In a stripped program only its place tells the code that calls main.
	const startBytes = 48
	if bare.Function == "" && addr-o.entry < startBytes {
		return place{ends: true}
	}
	calls := o.callsAt(addr)
	if calls == nil {
		return place{calls: []simext.Frame{bare}}
	}
	// A symbol has the namespace of a function that is not exported, and says what a copy such as "f.isra.0" is of.
	if outer := &calls[len(calls)-1]; strings.HasPrefix(bare.Function, "_Z") || outer.Function == "" {
		outer.Function = bare.Function
	}
	return place{calls: calls}
}

// callsAt returns the line at an address, and then those of the calls that it is inlined into, or nil.
func (o *object) callsAt(addr uint64) (calls []simext.Frame) {
	if o.debug == nil {
		return nil
	}
	// The program's own findings matter more than a parser's complaint about its file.
	defer func() {
		if recover() != nil {
			calls = nil
		}
	}()
	entries := o.debug.Reader()
	unit, err := entries.SeekPC(addr)
	if err != nil {
		return nil
	}
	lines, err := o.debug.LineReader(unit)
	if err != nil || lines == nil {
		return nil
	}
	at, ok := lineAt(lines, addr)
	if !ok {
		return nil
	}
	files, scopes := lines.Files(), o.scopesAt(entries, addr)
	// For DWARF 5, the reader leaves a relative name as it is.
	folder, _ := unit.Val(dwarf.AttrCompDir).(string)
	defer func() {
		for i := range calls {
			if !path.IsAbs(calls[i].File) && path.IsAbs(folder) {
				calls[i].File = path.Join(folder, calls[i].File)
			}
		}
	}()
	for _, scope := range slices.Backward(scopes) {
		at.Function = o.nameOf(scope)
		calls = append(calls, at)
		file, _ := scope.Val(dwarf.AttrCallFile).(int64)
		line, _ := scope.Val(dwarf.AttrCallLine).(int64)
		if scope.Tag != dwarf.TagInlinedSubroutine || file < 0 || file >= int64(len(files)) || files[file] == nil {
			return calls
		}
		at = simext.Frame{File: files[file].Name, Line: int(line)}
	}
	return append(calls, at)
}

// lineAt reads the whole table, since its sequences need not be in order.
func lineAt(lines *dwarf.LineReader, addr uint64) (at simext.Frame, ok bool) {
	var row dwarf.LineEntry
	for before := (dwarf.LineEntry{EndSequence: true}); lines.Next(&row) == nil; before = row {
		if !before.EndSequence && before.Address <= addr && addr < row.Address && before.File != nil {
			at, ok = simext.Frame{File: before.File.Name, Line: before.Line}, before.Line > 0
		}
	}
	return at, ok
}

// scopesAt returns the function of a unit that holds an address, and then those that are inlined there.
// A function may be declared inside another that does not hold it, as a lambda is.
func (o *object) scopesAt(entries *dwarf.Reader, addr uint64) (scopes []*dwarf.Entry) {
	for {
		e, err := entries.Next()
		if err != nil || e == nil || e.Tag == dwarf.TagCompileUnit {
			return scopes
		}
		if e.Tag != dwarf.TagSubprogram && e.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := o.debug.Ranges(e)
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] != 0 && r[0] <= addr && addr < r[1] }) {
			if e.Tag == dwarf.TagSubprogram {
				scopes = nil
			}
			scopes = append(scopes, e)
		}
	}
}

// nameOf follows a function to its declaration, and prefers its mangled name.
func (o *object) nameOf(e *dwarf.Entry) (name string) {
	const longestChain = 4
	for range longestChain {
		if mangled, ok := e.Val(dwarf.AttrLinkageName).(string); ok {
			return mangled
		}
		if plain, ok := e.Val(dwarf.AttrName).(string); ok {
			if name = plain; !strings.HasPrefix(plain, "operator") {
				name, _, _ = strings.Cut(plain, "<")
			}
		}
		from, ok := cmp.Or(e.Val(dwarf.AttrAbstractOrigin), e.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !ok {
			break
		}
		entries := o.debug.Reader()
		entries.Seek(from)
		if e, _ = entries.Next(); e == nil {
			break
		}
	}
	return name
}
