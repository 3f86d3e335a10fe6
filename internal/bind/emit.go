package bind

import (
	"bytes"
	"debug/dwarf"
	_ "embed"
	"fmt"
	"go/format"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

//go:embed bound.tmpl
var boundTemplate string

var usesHalf = regexp.MustCompile(`half\.B?Float16`)

// emit returns the Go file for units, from its package clause on.
func emit(pkg string, units []*unit) ([]byte, error) {
	t := &types{names: scope{}, written: map[[2]string]goType{}, known: map[dwarf.Type]goType{}}
	var modules []*module
	var typeNames []string
	for _, u := range units {
		m, err := t.module(u)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", u.source, err)
		}
		modules = append(modules, m)
		for _, v := range m.Variables {
			typeNames = append(typeNames, v.Element)
		}
		for _, k := range m.Kernels {
			for _, p := range k.Params {
				typeNames = append(typeNames, p.Type)
			}
		}
	}
	for _, m := range modules {
		name := exported(stem(m.Source))
		if t.names[name] {
			name += "Module"
		}
		m.Type, m.Source = t.names.take(name), comment(filepath.Base(m.Source))
		m.Load, m.New, m.Constant = t.names.take("Load"+m.Type), t.names.take("New"+m.Type), t.names.take(unexported(m.Type)+"PTX")
	}
	for _, declaration := range t.Declarations {
		for line := range strings.Lines(declaration) {
			code, _, _ := strings.Cut(line, "//")
			typeNames = append(typeNames, code)
		}
	}
	var code bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{"literal": literal}).Parse(boundTemplate)).Execute(&code, struct {
		Package      string
		Half         bool
		Modules      []*module
		Declarations []string
	}{pkg, slices.ContainsFunc(typeNames, usesHalf.MatchString), modules, t.Declarations})
	if err != nil {
		return nil, err
	}
	return format.Source(code.Bytes())
}

var needsQuotes = regexp.MustCompile("[^\t\n -_a-~]+")

// literal returns a string constant that shows text line by line.
func literal(text []byte) string {
	return "`" + needsQuotes.ReplaceAllStringFunc(string(bytes.TrimRight(text, "\x00")), func(odd string) string {
		return "` + " + strconv.QuoteToASCII(odd) + " + `"
	}) + "`"
}
