package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/internal/entry"
	"github.com/cutwin/cutwin/internal/source"
)

const runtimeFolder = "internal/thin/src/cudart/"

// runtimeAPI is the runtime's table, joined with the driver's and with the hand-written C.
type runtimeAPI struct {
	Exports []runtimeExport
	Fields  []entry.Field
	Errors  []entry.Error
	// Attributes has the number of each attribute that a field holds.
	Attributes map[string]string
	// Targets are the functions that the exports and the C source call.
	Targets map[string]cFunction
	// Served are the names that work, and Missing holds the others by their reason.
	Served  []string
	Missing map[string][]string
}

type runtimeExport struct {
	entry.Export
	Function cFunction
}

type cFunction struct{ Params, Args, PerThread string }

var (
	ownFunction  = regexp.MustCompile(`(?m)^result (rt\w+)\((.*?)\) \{`)
	ownPrototype = regexp.MustCompile(`(?m)^int32_t (cu\w+)\(`)
	cCall        = regexp.MustCompile(`\b(cu[A-Z]\w*)\(`)
	paramName    = regexp.MustCompile(`(\w+)(?:,|$)`)
	wordStart    = regexp.MustCompile(`([a-z])([A-Z])`)
)

func readRuntime(root string, driver []entry.Entry, cu *source.Package) (api runtimeAPI, err error) {
	table, err := entry.ReadRuntime()
	if err != nil {
		return api, err
	}
	api = runtimeAPI{Fields: table.Fields, Errors: table.Errors, Attributes: map[string]string{}, Missing: map[string][]string{}}
	if api.Targets, err = readTargets(root, table, driver); err != nil {
		return api, err
	}
	for _, e := range table.Exports {
		f, ok := api.Targets[e.Target]
		if !ok && e.Target != "" {
			return api, fmt.Errorf("%s calls %s, which neither the C source nor the simulator has", e.Symbol, e.Target)
		}
		api.Exports = append(api.Exports, runtimeExport{e, f})
		if name := e.Name(); e.Why != "" && !strings.HasPrefix(e.Symbol, "__") && !slices.Contains(api.Missing[e.Why], name) {
			api.Missing[e.Why] = append(api.Missing[e.Why], name)
		} else if e.Why == "" && !strings.HasPrefix(e.Symbol, "__") {
			api.Served = append(api.Served, name)
		}
	}
	slices.Sort(api.Served)
	api.Served = slices.Compact(api.Served)
	for i, e := range api.Errors {
		api.Errors[i].Text = cmp.Or(e.Text, strings.ToLower(wordStart.ReplaceAllString(strings.TrimPrefix(e.Name, "cudaError"), "$1 $2")))
	}
	for _, field := range api.Fields {
		for _, name := range field.Attributes {
			at := slices.IndexFunc(cu.Consts, func(c source.Const) bool { return c.CName == "CU_DEVICE_ATTRIBUTE_"+name })
			if at < 0 {
				return api, fmt.Errorf("package cu has no attribute %s, for %s", name, field.Name)
			}
			api.Attributes[name] = cu.Consts[at].Value
		}
	}
	return api, nil
}

func readTargets(root string, table *entry.Runtime, driver []entry.Entry) (map[string]cFunction, error) {
	paths, err := filepath.Glob(filepath.Join(root, runtimeFolder, "*.c"))
	if err != nil {
		return nil, err
	}
	var text string
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_gen.c") }) {
		file, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text += string(file)
	}
	targets, called := map[string]cFunction{}, map[string]bool{}
	for _, m := range ownFunction.FindAllStringSubmatch(text, -1) {
		var args []string
		for _, name := range paramName.FindAllStringSubmatch(strings.TrimPrefix(m[2], "void"), -1) {
			args = append(args, name[1])
		}
		targets[m[1]] = cFunction{Params: m[2], Args: strings.Join(args, ", ")}
	}
	for _, e := range table.Exports {
		called[e.Target] = true
	}
	for _, m := range cCall.FindAllStringSubmatch(text, -1) {
		called[m[1]] = true
	}
	for _, m := range ownPrototype.FindAllStringSubmatch(text, -1) {
		called[m[1]] = false
	}
	for _, e := range driver {
		if called[e.Symbol] && e.Implemented() {
			e.Params = slices.Clone(e.Params)
			for i, p := range e.Params {
				if p.Type.Pointer() && strings.HasPrefix(p.C, "const ") && strings.Count(p.C, "*") == 1 {
					e.Params[i].Type.Wire = "const void *"
				}
			}
			targets[e.Symbol] = cFunction{cParams(e), cArgs(e), e.PerThread}
		}
	}
	return targets, nil
}

// only wraps lines of C that are for one major version, or for all if that is 0.
func only(major int, lines string) string {
	if major == 0 {
		return lines
	}
	return fmt.Sprintf("#if MAJOR == %d\n%s\n#endif", major, lines)
}
