package bind

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// entry is a kernel as PTX declares it.
type entry struct {
	name   string
	params []slot
}

// slot is a parameter as PTX declares it.
type slot struct {
	name string
	// kind is the type's letter: b, u, s or f.
	kind           byte
	size           int64
	array, address bool
}

var (
	commentOrString = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"`)
	entryHead       = regexp.MustCompile(`\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?([^;{]*)([;{])`)
	slotForm        = regexp.MustCompile(`^\s*\.param\s*(?:\.align\s+\w+\s*)?\.([busf])(8|16|32|64|128)\b(\s*\.ptr[.\w\s]*?)?\s+([\w$%]+)\s*(?:\[\s*(\d{1,6})\s*\])?\s*$`)
	variableForm    = regexp.MustCompile(`(?m)^(?:\.(?:visible|weak)\s+)?\.(?:global|const)\s[^=;\[\n]*\s([\w$]+)\s*[=;\[]`)
)

// declarations returns the kernels that ptx defines, and the names of its variables.
func declarations(ptx []byte) (entries []entry, variables map[string]bool, err error) {
	if bytes.IndexByte(bytes.TrimRight(ptx, "\x00"), 0) >= 0 || !bytes.Contains(ptx, []byte(".version")) {
		return nil, nil, errors.New("it is not PTX: it has no .version, or is not text")
	}
	text := commentOrString.ReplaceAllString(string(ptx), " ")
	if strings.Count(text, "{") != strings.Count(text, "}") {
		return nil, nil, errors.New("its braces do not match: is it cut short?")
	}
	heads := entryHead.FindAllStringSubmatchIndex(text, -1)
	for i, at := range heads {
		e, end := entry{name: text[at[2]:at[3]]}, len(text)
		if text[at[8]] == ';' {
			continue
		}
		if i+1 < len(heads) {
			end = heads[i+1][0]
		}
		if at[4] >= 0 && strings.TrimSpace(text[at[4]:at[5]]) != "" {
			addresses := addressParams(text[at[1]:end])
			for declared := range strings.SplitSeq(text[at[4]:at[5]], ",") {
				s, ok := parseSlot(declared)
				if !ok {
					return nil, nil, fmt.Errorf("kernel %s has a parameter that cannot be bound: %s", e.name, strings.TrimSpace(declared))
				}
				s.address = s.address || addresses[s.name]
				e.params = append(e.params, s)
			}
		}
		entries = append(entries, e)
	}
	variables = map[string]bool{}
	for _, m := range variableForm.FindAllStringSubmatch(text, -1) {
		variables[m[1]] = true
	}
	return entries, variables, nil
}

func parseSlot(declared string) (s slot, ok bool) {
	m := slotForm.FindStringSubmatch(declared)
	if m == nil {
		return s, false
	}
	bits, _ := strconv.ParseInt(m[2], 10, 64)
	s = slot{name: m[4], kind: m[1][0], size: bits / 8, address: m[3] != "", array: m[5] != ""}
	if s.array {
		count, _ := strconv.ParseInt(m[5], 10, 64)
		s.size *= count
	}
	return s, s.size > 0
}

var (
	loadsParam  = regexp.MustCompile(`ld\.param[.\w:]*\s+([%\w$]+)\s*,\s*\[\s*([%\w$]+)`)
	usesAddress = regexp.MustCompile(`(?:cvta[.\w]*\s+[%\w$]+\s*,|(?:ld|st|atom|red)\.(?:global|volatile|relaxed|[busfv]\d)[^;\[]*\[)\s*([%\w$]+)`)
	offsets     = regexp.MustCompile(`(?:add|mov)\.[busf]64\s+([%\w$]+)\s*,\s*([%\w$]+)|mad\.[.\w]+\s+([%\w$]+)\s*,[^;]*,\s*([%\w$]+)`)
)

// addressParams returns the parameters from which a kernel's body makes an address.
func addressParams(body string) map[string]bool {
	bases, reached := map[string][]string{}, map[string]bool{}
	for _, m := range loadsParam.FindAllStringSubmatch(body, -1) {
		bases[m[1]] = append(bases[m[1]], m[2])
	}
	for _, m := range offsets.FindAllStringSubmatch(body, -1) {
		bases[m[1]+m[3]] = append(bases[m[1]+m[3]], m[2]+m[4])
	}
	var pending []string
	for _, m := range usesAddress.FindAllStringSubmatch(body, -1) {
		pending = append(pending, m[1])
	}
	for i := 0; i < len(pending); i++ {
		if name := pending[i]; !reached[name] {
			reached[name], pending = true, append(pending, bases[name]...)
		}
	}
	return reached
}

// debugInfo assembles the DWARF that nvcc -G leaves in PTX. It returns nil if there is none.
func debugInfo(ptx []byte) (*dwarf.Data, error) {
	sections, current := map[string][]byte{}, ""
	for line := range bytes.Lines(ptx) {
		line, _, _ = bytes.Cut(line, []byte("//"))
		words := strings.Fields(strings.ReplaceAll(string(line), ",", " "))
		if len(words) < 2 {
			continue
		}
		if words[0] == ".section" {
			current = words[1]
		}
		size := map[string]int{".b8": 1, ".b16": 2, ".b32": 4, ".b64": 8}[words[0]]
		for _, word := range words[1:] {
			// A label counts as 0: the types need only offsets from the start of a section.
			value, _ := strconv.ParseInt(word[strings.IndexByte(word, '+')+1:], 0, 64)
			for i := range size {
				sections[current] = append(sections[current], byte(value>>(8*i)))
			}
		}
	}
	if len(sections[".debug_info"]) == 0 {
		return nil, nil
	}
	referencesToPointers(sections[".debug_abbrev"])
	return dwarf.New(sections[".debug_abbrev"], nil, nil, sections[".debug_info"], nil, nil, nil, nil)
}

// referencesToPointers retags C++'s references, which are passed as pointers, and which package dwarf does not follow.
func referencesToPointers(abbreviations []byte) {
	next := func() uint64 {
		value, n := binary.Uvarint(abbreviations)
		abbreviations = abbreviations[max(n, 0):]
		return value
	}
	for next() != 0 {
		at := abbreviations
		if tag := dwarf.Tag(next()); tag == dwarf.TagReferenceType || tag == dwarf.TagRvalueReferenceType {
			at[0] = byte(dwarf.TagPointerType)
		}
		next() // whether it has children
		for attribute := uint64(1); attribute != 0; next() {
			attribute = next()
		}
	}
}
