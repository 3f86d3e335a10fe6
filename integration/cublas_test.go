//go:build linux && cgo

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/capi/cublas"
	"github.com/cutwin/cutwin/internal/testlib"
)

func blasClient(t *testing.T, name, major string) (program string, env []string) {
	t.Helper()
	dir := testlib.Thin(t)
	program = testlib.C(t, "cublas-"+name, "integration/testdata/cublas/"+name+".c", "-std=gnu11", "-O0", "-w", "-L", dir, "-l:libcublas.so."+major, "-l:libcuda.so.1", "-lm")
	return program, []string{"LD_LIBRARY_PATH=" + dir, "CUTWIN_DEVICES=h100", "CUTWIN_CHECKS=all,-leak", "CUTWIN_REPORT="}
}

// A call that succeeds in the sections of arithmetic must leave what plain.c's loops leave.
// The other answers are in answers.txt, which follows cuBLAS's manual: no card has given them.
func TestCublasAnswers(t *testing.T) {
	t.Parallel()
	program, env := blasClient(t, "questions", "13")
	plain := testlib.C(t, "cublas-plain", "integration/testdata/cublas/questions.c", "integration/testdata/cublas/plain.c",
		"-std=gnu11", "-O0", "-w", "-lm", "-no-pie", "-Wl,--unresolved-symbols=ignore-all")
	lines := func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
	sections, _ := testlib.Run(t, env, program)
	var others []string
	for section := range strings.FieldsSeq(sections) {
		answers, _ := testlib.Run(t, env, program, section)
		if !slices.Contains([]string{"level1", "matrices", "types", "edges"}, section) {
			others = append(others, lines(answers)...)
			continue
		}
		want, _ := testlib.Run(t, nil, plain, section)
		for _, answer := range lines(answers) {
			if !strings.Contains(answer, " = 0, ") {
				others = append(others, answer)
				continue
			}
			assert.True(t, slices.Contains(lines(want), answer), "plain loops do not give %s", answer)
			if section == "types" || section == "edges" {
				others = append(others, answer) // that the call is accepted is an answer too
			}
		}
	}
	assert.Empty(t, cmp.Diff(lines(string(must(os.ReadFile(testlib.Path(t, "integration/testdata/cublas/answers.txt")))(t))), others))
}

func TestTheChecksSeeCublas(t *testing.T) {
	t.Parallel()
	program, env := blasClient(t, "mistakes", "12")
	for mistake, wants := range map[string][]string{
		"race":      {"race:", "cublasSgemm"},
		"scalar":    {"race:", "cublasSscal"},
		"addresses": {"race:", "cublasSgemmBatched"},
		"graph":     {"race:", "of graph"},
		"unwritten": {"uninitialized:", "bytes 60 to 63", "cublasSgemm"},
		"triangle":  {"uninitialized:", "bytes 8 to 11", "cublasStrsm"},
		"overrun":   {"out-of-bounds:", "cublasSgemm"},
		"mappings":  {"out-of-bounds:", "cublasSgemm"},
		"context":   {"cublasSscal", "belongs to another device or context"},
		"arguments": {"CUBLAS_POINTER_MODE_HOST", "not in memory that the process may use", "cublasSgbmv is not supported", "is no cuBLAS handle"},
	} {
		_, stderr := testlib.Run(t, env, program, mistake)
		for _, want := range wants {
			assert.Contains(t, stderr, want, mistake)
		}
		_, stderr = testlib.Run(t, env, program, mistake, "fixed")
		assert.Empty(t, stderr, mistake)
	}
}

// The headers come in a package of hundreds of megabytes, so only scripts/programs/run provides them.
func TestTheTableOfCublasFitsItsHeaders(t *testing.T) {
	include := os.Getenv("CUTWIN_TEST_CUBLAS")
	if include == "" {
		t.Skip("CUTWIN_TEST_CUBLAS names no folder with cublas_api.h")
	}
	declared := map[string][]string{}
	for _, header := range must(filepath.Glob(filepath.Join(include, "cublas*.h")))(t) {
		text := regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(string(must(os.ReadFile(header))(t)), "")
		for _, m := range regexp.MustCompile(`CUBLASWINAPI\s+(cublas\w+)\s*\(([^)]*)\)`).FindAllStringSubmatch(text, -1) {
			declared[m[1]] = strings.Split(m[2], ",")
		}
	}
	require.NotEmpty(t, declared)
	pointer, wide := regexp.MustCompile(`[*[]|cublasHandle_t|cudaStream_t`), regexp.MustCompile(`int64_t|long long|size_t`)
	for _, f := range cublas.Functions() {
		params := declared[f.Symbol]
		if delete(declared, f.Symbol); len(f.Params) == 0 || !assert.Len(t, params, len(f.Params), f.Symbol) {
			continue
		}
		for i, param := range params {
			want := "int32_t"
			if pointer.MatchString(param) {
				want = "uintptr_t"
			} else if wide.MatchString(param) {
				want = "int64_t"
			}
			assert.Equal(t, want, f.CType(f.Params[i]), "%s: %s", f.Symbol, param)
			assert.Equal(t, strings.Contains(param, "["), strings.Contains(f.Params[i], "["), "%s: %s", f.Symbol, param)
		}
	}
	assert.Empty(t, declared, "the table lacks these")
}
