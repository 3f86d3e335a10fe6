package bind

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/internal/cxx"
)

func (j Job) findNVCC() (string, error) {
	if j.NVCC != "" {
		return exec.LookPath(j.NVCC)
	}
	home := cmp.Or(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda")
	for _, name := range []string{"nvcc", filepath.Join(home, "bin", "nvcc")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("a .cu file needs nvcc, which is neither on PATH nor in CUDA_HOME: name it with --nvcc")
}

var choosesTarget = regexp.MustCompile(`^(-arch|--gpu-architecture|-gencode|--generate-code)(=|$)`)

// dwarfSection matches what -G adds, which has the machine's paths. ptxas wants the sections, and takes them empty.
var dwarfSection = regexp.MustCompile(`(\.section\s+\.debug_(?:abbrev|info|loc|ranges|macinfo|pubnames|pubtypes)\s*)\{[^}]*\}`)

// compile runs nvcc twice: for the image, and with -G for the names and layouts, which only DWARF has.
func (j Job) compile(ctx context.Context, source, dir string, log io.Writer) (*unit, error) {
	if _, err := os.Stat(source); err != nil {
		return nil, err
	}
	nvcc, err := j.findNVCC()
	if err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "cutwin-bind-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	// An assert keeps the path that the compiler was given.
	name := relative(".", source)
	if strings.ContainsAny(name, "$`\"\\\n") {
		return nil, fmt.Errorf("nvcc would hand the name %q to a shell: rename the file", name)
	}
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	flags := slices.Clone(j.Flags)
	if !slices.ContainsFunc(flags, choosesTarget.MatchString) {
		flags = append(flags, "-arch=compute_75")
	}
	run := func(log io.Writer, more ...string) ([]byte, error) {
		out := filepath.Join(work, "out.ptx")
		cmd := exec.CommandContext(ctx, nvcc, slices.Concat(flags, more, []string{"-x", "cu", "-ptx", "-o", out, name})...)
		cmd.Stdout, cmd.Stderr = log, log
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("nvcc did not compile %s: %w", source, err)
		}
		ptx, err := readText(out)
		return ptx, err
	}
	u, rules := &unit{source: source}, filepath.Join(work, "rules")
	lines := []string{"-lineinfo"}
	debug := slices.Contains(flags, "-G") || slices.Contains(flags, "--device-debug")
	if debug {
		lines = nil
	}
	if u.image, err = run(log, append(lines, "-MD", "-MF", rules, "-MT", "ptx")...); err != nil {
		return nil, err
	}
	var again bytes.Buffer // Its warnings have been shown.
	if debug {
		u.debug, u.image = u.image, dwarfSection.ReplaceAll(u.image, []byte("$1{ }"))
	} else if u.debug, err = run(&again, "-G", "-w"); err != nil {
		_, _ = again.WriteTo(log)
		return nil, fmt.Errorf("with -G, which gives the types, %w", err)
	}
	made, err := readText(rules)
	if err != nil {
		return nil, err
	}
	u.image = renameInlined(withoutPathHashes(u.image))
	u.inputs = append(projectFiles(string(made), projectRoot(dir)), source)
	u.image = oldestVersion(ctx, filepath.Join(filepath.Dir(nvcc), "ptxas"), work, withoutMachinePaths(u.image, u.inputs, dir))
	return u, nil
}

var ruleWord = regexp.MustCompile(`(\\ |\S)+`)

// projectFiles returns the prerequisites of a make rule that lie under root, or that were named by a relative path.
func projectFiles(rule, root string) (files []string) {
	_, rule, _ = strings.Cut(strings.ReplaceAll(rule, "\\\n", " "), ":")
	for _, word := range ruleWord.FindAllString(rule, -1) {
		if path := strings.ReplaceAll(word, `\ `, " "); !filepath.IsAbs(path) || filepath.IsLocal(relative(root, path)) {
			files = append(files, path)
		}
	}
	return files
}

// internalName matches the start of a name of internal linkage, with the length that mangling gives it.
var internalName = regexp.MustCompile(`(\d?)(\d\d)((_GLOBAL__N__|_INTERNAL_)[0-9a-f]{8}_(\d+)_\w+)`)

// withoutPathHashes renames the namespaces that nvcc names for the file's path and the process.
func withoutPathHashes(ptx []byte) []byte {
	return internalName.ReplaceAllFunc(ptx, func(match []byte) []byte {
		parts := internalName.FindSubmatch(match)
		before, name := string(parts[1]), parts[3]
		length, _ := strconv.Atoi(string(parts[2]))
		// A third digit ends the name before, unless two are too few for the file's name.
		if file, _ := strconv.Atoi(string(parts[5])); length <= len(parts[4])+len("01234567__")+len(parts[5])+file {
			length, _ = strconv.Atoi(before + string(parts[2]))
			before = ""
		}
		if length > len(name) {
			return match
		}
		plain := map[string]string{"_GLOBAL__N__": "12_GLOBAL__N_1", "_INTERNAL_": "9_INTERNAL"}[string(parts[4])]
		return append([]byte(before+plain), withoutPathHashes(name[length:])...)
	})
}

var (
	inlinedName = regexp.MustCompile(`(\$L__info_string\d+:\n)((?:\.b8 [\d,]+\n)+)`)
	byteValue   = regexp.MustCompile(`[ ,](\d+)`)
)

// renameInlined is withoutPathHashes for the names of inlined functions, which PTX spells as numbers.
func renameInlined(ptx []byte) []byte {
	return inlinedName.ReplaceAllFunc(ptx, func(match []byte) []byte {
		parts := inlinedName.FindSubmatch(match)
		var name []byte
		for _, value := range byteValue.FindAllSubmatch(parts[2], -1) {
			c, _ := strconv.ParseUint(string(value[1]), 10, 8)
			name = append(name, byte(c))
		}
		text := slices.Clone(parts[1])
		for line := range slices.Chunk(withoutPathHashes(name), 40) {
			text = fmt.Appendf(text, ".b8 %s\n", strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", line), "[]"), " ", ","))
		}
		return text
	})
}

var fileDirective = regexp.MustCompile(`(?m)^([ \t]*\.file\s+\d+\s+)"(.*)".*$`)

// withoutMachinePaths names the project's files from dir, and others by their last element, as the system's.
func withoutMachinePaths(ptx []byte, project []string, dir string) []byte {
	root, own := projectRoot(dir), map[string]bool{}
	for _, path := range project {
		own[absolute(path)] = true
	}
	return fileDirective.ReplaceAllFunc(ptx, func(line []byte) []byte {
		parts := fileDirective.FindSubmatch(line)
		path := string(parts[2])
		if plain, err := strconv.Unquote(`"` + path + `"`); err == nil {
			path = plain
		}
		// A #line directive may name a file that the compiler did not read.
		if own[absolute(path)] || filepath.IsLocal(relative(root, path)) {
			path = relative(dir, path)
		} else {
			path = cxx.System + filepath.Base(path)
		}
		var quoted []byte
		for _, c := range []byte(path) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				quoted = fmt.Appendf(quoted, `\%03o`, c)
			} else {
				quoted = append(quoted, c)
			}
		}
		return fmt.Appendf(nil, `%s"%s"`, parts[1], quoted)
	})
}

var (
	versionDirective = regexp.MustCompile(`(?m)^\.version\s+\S+`)
	targetDirective  = regexp.MustCompile(`(?m)^\.target\s+(\w+)`)
)

// oldestVersion marks ptx as CUDA 12.0's if ptxas agrees, since a driver refuses PTX that is newer than it is.
func oldestVersion(ctx context.Context, ptxas, work string, ptx []byte) []byte {
	old, path := versionDirective.ReplaceAll(ptx, []byte(".version 8.0")), filepath.Join(work, "old.ptx")
	target := targetDirective.FindSubmatch(ptx)
	if target == nil || os.WriteFile(path, old, 0o600) != nil ||
		exec.CommandContext(ctx, ptxas, "-O0", "-arch="+string(target[1]), "-o", filepath.Join(work, "cubin"), path).Run() != nil {
		return ptx
	}
	return old
}
