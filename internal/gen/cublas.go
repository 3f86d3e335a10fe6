package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/internal/capi/cublas"
)

// blasAPI is what the templates need of libcublas and libcublasLt.
type blasAPI struct {
	// Exports and LtExports are lines of C.
	Exports, LtExports []string
	// Simulated and Missing are families of functions, for the coverage page.
	Simulated, Missing []string
}

func readBLAS() (api blasAPI) {
	all := cublas.Functions()
	for _, f := range all {
		exports, families := &api.Exports, &api.Simulated
		if f.InLt() {
			exports = &api.LtExports
		}
		switch f.Routine {
		case "native":
		case "":
			name := f.Name()
			if slices.ContainsFunc(all, func(newer *cublas.Function) bool { return newer.Symbol == f.Symbol+"_v2" }) {
				name += " of the legacy cublas.h"
			}
			*exports, families = append(*exports, fmt.Sprintf("MISSING(%s, %q)", f.Symbol, name)), &api.Missing
		default:
			var params, names []string
			for _, p := range f.Params {
				name := strings.TrimSuffix(p, "[]")
				params, names = append(params, f.CType(p)+" "+name), append(names, name)
			}
			*exports = append(*exports, fmt.Sprintf("FORWARD(%s, %q, (%s), %s)", f.Symbol, f.Name(), strings.Join(params, ", "), strings.Join(names, ", ")))
		}
		if !slices.Contains(*families, f.Family) {
			*families = append(*families, f.Family)
		}
	}
	return api
}
