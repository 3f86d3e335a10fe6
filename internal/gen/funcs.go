package main

import (
	"fmt"
	"strings"
	"text/template"
	"unicode"

	"github.com/cutwin/cutwin/internal/entry"
)

var funcs = template.FuncMap{
	"join":       strings.Join,
	"hasPrefix":  strings.HasPrefix,
	"unexported": unexported,
	"method":     func(symbol string) string { return strings.Replace(symbol, "_v", "V", 1) },
	"cgoType":    cgoType,
	"convert":    convert,
	"cParams":    cParams,
	"cArgs":      cArgs,
	"words":      words,
	"imports":    imports,
	"only":       only,
	"wrapped":    wrapped,
}

// unexported lowers a name's first word, which may be an initialism.
func unexported(name string) string {
	n := max(1, strings.IndexFunc(name, unicode.IsLower)-1)
	return strings.ToLower(name[:n]) + name[n:]
}

func cgoType(p entry.Param) string {
	if p.Type.Pointer() {
		return "unsafe.Pointer"
	}
	return "C." + p.Type.Wire
}

// convert gives a parameter's value another type, of C or of Go.
func convert(p entry.Param, to, value string) string {
	if p.Type.Struct() {
		return fmt.Sprintf("*(*%s)(unsafe.Pointer(&%s))", to, value)
	}
	return fmt.Sprintf("%s(%s)", to, value)
}

// cParams declares the parameters after those in first.
func cParams(e entry.Entry, first ...string) string {
	for i, p := range e.Params {
		first = append(first, fmt.Sprintf("%s a%d", p.Type.Wire, i))
	}
	if len(first) == 0 {
		return "void"
	}
	return strings.ReplaceAll(strings.Join(first, ", "), "* ", "*")
}

// cArgs passes the parameters on, after those in first.
func cArgs(e entry.Entry, first ...string) string {
	for i := range e.Params {
		first = append(first, fmt.Sprintf("a%d", i))
	}
	return strings.Join(first, ", ")
}

// knownTexts is the few words by which programs and their logs know the common errors.
var knownTexts = map[string]string{
	"CUDA_SUCCESS":                           "no error",
	"CUDA_ERROR_INVALID_VALUE":               "invalid argument",
	"CUDA_ERROR_NOT_INITIALIZED":             "initialization error",
	"CUDA_ERROR_DEINITIALIZED":               "driver shutting down",
	"CUDA_ERROR_NO_DEVICE":                   "no CUDA-capable device is detected",
	"CUDA_ERROR_INVALID_DEVICE":              "invalid device ordinal",
	"CUDA_ERROR_INVALID_IMAGE":               "device kernel image is invalid",
	"CUDA_ERROR_INVALID_CONTEXT":             "invalid device context",
	"CUDA_ERROR_NO_BINARY_FOR_GPU":           "no kernel image is available for execution on the device",
	"CUDA_ERROR_INVALID_PTX":                 "a PTX JIT compilation failed",
	"CUDA_ERROR_INVALID_HANDLE":              "invalid resource handle",
	"CUDA_ERROR_NOT_FOUND":                   "named symbol not found",
	"CUDA_ERROR_NOT_READY":                   "device not ready",
	"CUDA_ERROR_ILLEGAL_ADDRESS":             "an illegal memory access was encountered",
	"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES":     "too many resources requested for launch",
	"CUDA_ERROR_LAUNCH_TIMEOUT":              "the launch timed out and was terminated",
	"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED": "peer access is already enabled",
	"CUDA_ERROR_ASSERT":                      "device-side assert triggered",
	"CUDA_ERROR_ILLEGAL_INSTRUCTION":         "an illegal instruction was encountered",
	"CUDA_ERROR_LAUNCH_FAILED":               "unspecified launch failure",
	"CUDA_ERROR_NOT_PERMITTED":               "operation not permitted",
	"CUDA_ERROR_NOT_SUPPORTED":               "operation not supported",
	"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED":  "operation not permitted when stream is capturing",
	"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED":  "operation failed due to a previous error during capture",
	"CUDA_ERROR_UNKNOWN":                     "unknown error",
}

// words turns the name of a CUresult into a phrase.
func words(name string) string {
	if text, ok := knownTexts[name]; ok {
		return text
	}
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "CUDA_ERROR_"), "_", " "))
}
