// Package coverview shows the coverage of kernels to people: as a table, and as a page with the source.
package coverview

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/lcov"
)

// Percent is rounded down, so that only full coverage shows as 100.0%.
func Percent(covered, all int) string {
	tenths := covered * 1000 / max(all, 1)
	return fmt.Sprintf("%d.%d%%", tenths/10, tenths%10)
}

// shown returns a path as seen from root, if it lies under that.
func shown(root, path string) string {
	if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return path
}

// printable keeps a name from moving the cursor.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// gap is a run of lines whose code was never run.
type gap struct{ First, Last int }

func (g gap) String() string {
	if g.First == g.Last {
		return strconv.Itoa(g.First)
	}
	return fmt.Sprintf("%d-%d", g.First, g.Last)
}

func gaps(f *lcov.File) (all []gap) {
	open := false
	for _, line := range slices.Sorted(maps.Keys(f.Lines)) {
		switch missed := f.Lines[line] == 0; {
		case missed && open:
			all[len(all)-1].Last = line
		case missed:
			all, open = append(all, gap{line, line}), true
		default:
			open = false
		}
	}
	return all
}

// some lists the first few items, and counts the rest.
func some(items []string) string {
	const most = 12
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func unmeasured(p *lcov.Profile) (names []string) {
	for _, kernel := range slices.Sorted(maps.Keys(p.Unmeasured)) {
		names = append(names, printable(cxx.Signature(kernel)))
	}
	return names
}

// Summary writes a row for each file, and names what was never run or not measured. Paths are shown from root.
func Summary(w io.Writer, p *lcov.Profile, root string) error {
	var table, notes strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	rows := []string{"File\tLines\tCovered\tNot covered"}
	for _, path := range slices.Sorted(maps.Keys(p.Files)) {
		f, name := p.Files[path], printable(shown(root, path))
		var missed []string
		for _, g := range gaps(f) {
			missed = append(missed, g.String())
		}
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%s", name, len(f.Lines), Percent(f.Covered(), len(f.Lines)), some(missed)))
		for _, symbol := range f.FunctionNames() {
			if fn := f.Functions[symbol]; fn.Count == 0 {
				fmt.Fprintf(&notes, "never run: %s, %s:%d\n", printable(cxx.Signature(symbol)), name, fn.Line)
			}
		}
	}
	if covered, all := p.Lines(); all > 0 {
		rows = append(rows, fmt.Sprintf("total\t%d\t%s\t", all, Percent(covered, all)))
		_, _ = io.WriteString(columns, strings.Join(rows, "\n")+"\n") // to memory
		_ = columns.Flush()
	}
	if names := unmeasured(p); names != nil {
		fmt.Fprintf(&notes, "no line information, so not measured: %s. Compile with -lineinfo.\n", some(names))
	}
	var text strings.Builder
	for line := range strings.Lines(table.String() + notes.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
