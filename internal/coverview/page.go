package coverview

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/lcov"
)

//go:embed page.html
var pageText string

type share struct{ Covered, All int }

func (s share) Percent() string { return Percent(s.Covered, s.All) }

type pageFile struct {
	share
	Name      string
	Gaps      []gap
	NeverRun  []pageFunction
	Lines     []pageLine
	Complaint string
}

type pageFunction struct {
	Name string
	Line int
}

type pageLine struct {
	Number int
	// Class is "hit", "miss" or, for a line with no code, empty, as Count then is.
	Class, Count, Text string
}

// Page writes one HTML page that has each file's source, and needs nothing else. Paths are shown from root.
func Page(w io.Writer, p *lcov.Profile, root string) error {
	var page struct {
		share
		Files      []pageFile
		Unmeasured []string
	}
	page.Covered, page.All = p.Lines()
	page.Unmeasured = unmeasured(p)
	for _, path := range slices.Sorted(maps.Keys(p.Files)) {
		f := p.Files[path]
		file := pageFile{share: share{f.Covered(), len(f.Lines)}, Name: shown(root, path), Gaps: gaps(f)}
		for _, symbol := range f.FunctionNames() {
			if fn := f.Functions[symbol]; fn.Count == 0 {
				file.NeverRun = append(file.NeverRun, pageFunction{cxx.Signature(symbol), fn.Line})
			}
		}
		file.Lines, file.Complaint = annotate(path, f)
		page.Files = append(page.Files, file)
	}
	t, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}

const mostSourceBytes = 16 << 20

// annotate returns the file's lines. Those that have code are there even if its source is not.
func annotate(path string, f *lcov.File) (lines []pageLine, complaint string) {
	var source []byte
	switch info, err := os.Stat(path); {
	case err != nil || !info.Mode().IsRegular():
		complaint = "The source was not found. Run cutwin cover in a folder above it."
	case info.Size() > mostSourceBytes:
		complaint = fmt.Sprintf("The source is not shown, since it has over %d MiB.", mostSourceBytes>>20)
	default:
		if source, err = os.ReadFile(path); err != nil {
			complaint = err.Error()
		}
	}
	add := func(number int, text string) {
		line := pageLine{Number: number, Text: text}
		if count, code := f.Lines[number]; code {
			if line.Class, line.Count = "hit", strconv.FormatUint(count, 10); count == 0 {
				line.Class = "miss"
			}
		}
		lines = append(lines, line)
	}
	for text := range strings.Lines(strings.ToValidUTF8(string(source), "\ufffd")) {
		add(len(lines)+1, strings.TrimRight(text, "\r\n"))
	}
	last := len(lines)
	for _, number := range slices.Sorted(maps.Keys(f.Lines)) {
		if number > last {
			if add(number, ""); complaint == "" {
				complaint = "The source has changed since it was compiled: it has fewer lines."
			}
		}
	}
	return lines, complaint
}
