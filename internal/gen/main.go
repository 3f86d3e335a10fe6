// Command gen writes every generated file of the module. Run it with
// "go generate ./cu".
package main

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/cutwin/cutwin/internal/entry"
	"github.com/cutwin/cutwin/internal/source"
)

//go:embed templates
var templates embed.FS

// outputs maps each generated file to its template.
var outputs = map[string]string{
	"cu/enum_gen.go":                           "enum.go.tmpl",
	"cu/unimplemented_gen.go":                  "unimplemented.go.tmpl",
	"backend/nvidia/api_gen.go":                "api.go.tmpl",
	"backend/nvidia/api_gen.h":                 "api.h.tmpl",
	"backend/internal/wrap/handles_gen.go":     "wrap.go.tmpl",
	"internal/capi/exports_gen.go":             "exports.go.tmpl",
	"internal/capi/exports_gen.c":              "exports.c.tmpl",
	runtimeFolder + "types_gen.h":              "cudart_types.h.tmpl",
	runtimeFolder + "declarations_gen.h":       "cudart_declarations.h.tmpl",
	runtimeFolder + "exports_gen.c":            "cudart_exports.c.tmpl",
	"internal/thin/src/cublas/exports_gen.c":   "cublas.c.tmpl",
	"internal/thin/src/cublasLt/exports_gen.c": "cublaslt.c.tmpl",
	"docs/coverage.md":                         "coverage.md.tmpl",
}

type input struct {
	CU       *source.Package
	Entries  []entry.Entry
	Coverage coverage
	Runtime  runtimeAPI
	BLAS     blasAPI
}

func main() {
	// go generate runs in the folder of package cu.
	if err := generate(".."); err != nil {
		log.Fatal(err)
	}
}

func generate(root string) error {
	var in input
	var err error
	if in.CU, err = source.Read(filepath.Join(root, "cu")); err != nil {
		return err
	}
	table, err := entry.Read()
	if err != nil {
		return err
	}
	in.Entries, in.BLAS = table.Entries, readBLAS()
	if in.Coverage, err = readCoverage(root, in.Entries); err != nil {
		return err
	}
	if in.Runtime, err = readRuntime(root, in.Entries, in.CU); err != nil {
		return err
	}
	all, err := template.New("").Funcs(funcs).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	for path, name := range outputs {
		var out bytes.Buffer
		if err := all.ExecuteTemplate(&out, name, in); err != nil {
			return err
		}
		if err := write(filepath.Join(root, path), out.Bytes()); err != nil {
			return err
		}
	}
	return generateMocks(root, in.CU.Sealed)
}

func write(path string, text []byte) (err error) {
	if strings.HasSuffix(path, ".go") {
		if text, err = format.Source(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return os.WriteFile(path, text, 0o666)
}
