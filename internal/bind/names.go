package bind

import (
	"fmt"
	"go/token"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"
)

// symbol is a name in PTX, taken apart.
type symbol struct {
	Symbol                      string
	full                        string
	namespaces, base, arguments string
	// params is nil if the name is not mangled.
	params []string
}

// Signature returns the name as C++ spells it.
func (s symbol) Signature() string { return comment(s.full) }

// split cuts text at each separator that is inside no brackets.
func split(text, separator string) (parts []string) {
	depth, start := 0, 0
	for i := range len(text) {
		switch {
		case strings.IndexByte("<([{", text[i]) >= 0:
			depth++
		case strings.IndexByte(">)]}", text[i]) >= 0:
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(text[i:], separator):
			parts, start = append(parts, text[start:i]), i+len(separator)
		}
	}
	return append(parts, text[start:])
}

func parseSymbol(mangled string) symbol {
	longest := demangle.MaxLength(16)
	s, name := symbol{Symbol: mangled, full: demangle.Filter(mangled, longest)}, demangle.Filter(mangled, demangle.NoParams, longest)
	path := slices.DeleteFunc(split(name, "::"), func(part string) bool { return part == "(anonymous namespace)" || part == "_INTERNAL" })
	if len(path) > 0 {
		s.namespaces = strings.Join(path[:len(path)-1], " ")
		s.base, s.arguments, _ = strings.Cut(path[len(path)-1], "<")
	}
	if _, list, ok := strings.Cut(s.full, name+"("); ok {
		s.params = split(strings.TrimSuffix(list, ")"), ", ")
	}
	return s
}

func (s symbol) ofToolkit() bool {
	outermost, _, _ := strings.Cut(s.namespaces, " ")
	return slices.Contains([]string{"cuda", "thrust", "cub", "cute", "std", "cooperative_groups"}, outermost) || strings.HasPrefix(s.base, "__")
}

// nameMethods gives each kernel the shortest name that tells it from the others.
func nameMethods(kernels []*kernel) {
	for _, k := range kernels {
		k.Method = exported(brief(k.base + "<" + k.arguments))
	}
	for _, longer := range []func(k *kernel, alike []*kernel) string{
		func(k *kernel, alike []*kernel) string {
			if slices.ContainsFunc(alike, func(other *kernel) bool { return other.namespaces != k.namespaces }) {
				return exported(k.namespaces + " " + k.Method)
			}
			return k.Method
		},
		byParams(func(p string) string { return strings.TrimRight(qualifiers.Replace(p), "*") }),
		byParams(func(p string) string { return strings.Join(indirection.FindAllString(p, -1), " ") }),
		func(k *kernel, _ []*kernel) string {
			return fmt.Sprintf("%s_%08x", k.Method, crc32.ChecksumIEEE([]byte(k.Symbol)))
		},
	} {
		groups := map[string][]*kernel{}
		for _, k := range kernels {
			groups[k.Method] = append(groups[k.Method], k)
		}
		for _, alike := range groups {
			if len(alike) > 1 {
				for _, k := range alike {
					k.Method = longer(k, alike)
				}
			}
		}
	}
	methods := scope{}
	for _, k := range kernels {
		if slices.Contains([]string{"Close", "Module", "Funcs", "Vars"}, k.Method) {
			k.Method += "Kernel"
		}
		k.Method = methods.take(k.Method)
	}
}

var indirection = regexp.MustCompile(`\*|\b(const|volatile)\b`)

// byParams adds to a kernel's name some part of each parameter in which it differs from those alike.
func byParams(part func(string) string) func(k *kernel, alike []*kernel) string {
	return func(k *kernel, alike []*kernel) string {
		var differing string
		for i, p := range k.params {
			if slices.ContainsFunc(alike, func(other *kernel) bool { return i >= len(other.params) || other.params[i] != p }) {
				differing += " " + part(p)
			}
		}
		return exported(brief(k.Method + "<" + differing))
	}
}

// brief drops a template's arguments if they are too long to read.
func brief(name string) string {
	if base, arguments, _ := strings.Cut(name, "<"); len(camel(arguments)) > 48 {
		return base
	}
	return name
}

var punctuation = strings.NewReplacer("*", " ptr ", "<-", " minus ", ", -", " minus ", ",-", " minus ")

// camel joins the words of a C name, each with a capital. Numbers stay apart, so that <1, 23> is not <12, 3>.
func camel(name string) string {
	var joined []rune
	for _, word := range strings.FieldsFunc(punctuation.Replace(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 2 && word == strings.ToUpper(word) && strings.Contains(name, "_") {
			word = strings.ToLower(word)
		}
		runes := []rune(word)
		if len(joined) > 0 && unicode.IsDigit(joined[len(joined)-1]) && unicode.IsDigit(runes[0]) {
			joined = append(joined, 'x')
		}
		joined = append(append(joined, unicode.ToUpper(runes[0])), runes[1:]...)
	}
	return string(joined)
}

func exported(name string) string {
	if name = camel(name); !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// local keeps the C name of parameter i where Go allows that.
func local(name string, i int) string {
	switch name = strings.Trim(name, "%$"); {
	case token.IsKeyword(name):
		return name + "_"
	case !token.IsIdentifier(name) || name == "_":
		return fmt.Sprint("arg", i)
	}
	return name
}

func unexported(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToLower(first)) + name[size:]
}

// scope is the names that are taken.
type scope map[string]bool

// take returns name, with a number if it is taken.
func (s scope) take(name string) string {
	free := name
	for n := 2; s[free]; n++ {
		free = fmt.Sprint(name, n)
	}
	s[free] = true
	return free
}

// comment keeps text to one line of a Go comment.
func comment(text string) string {
	const longest = 300
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
