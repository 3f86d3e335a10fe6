package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/bench/internal/peer"
)

// absent fills a cell that has no figure.
const absent = "–"

// report is what a run prints.
type report struct {
	machine string
	peers   []string
	// The rows of the tables.
	targets, perKernel, tenfold [][]string
	perUnseen, perTuned         [][]string
	notes                       []string
}

// target is the bound that a figure must keep to.
type target struct {
	bound   float64
	atLeast bool
	format  func(float64) string
}

func timesAtMost(bound float64) target { return target{bound, false, withUnit("× the time")} }

func speedAtLeast(bound float64) target { return target{bound, true, withUnit("× the speed")} }

func withUnit(unit string) func(float64) string {
	return func(v float64) string { return number(v) + unit }
}

func (t target) String() string {
	if t.atLeast {
		return "≥ " + t.format(t.bound)
	}
	return "≤ " + t.format(t.bound)
}

// judge takes a figure that is NaN if it was not measured.
func (t target) judge(figure float64) (measured, verdict string) {
	switch {
	case math.IsNaN(figure):
		return absent, "not measured"
	case figure == t.bound, figure > t.bound == t.atLeast:
		return t.format(figure), "yes"
	}
	return t.format(figure), "**no**"
}

// row adds a row to the table of targets. ours and theirs are in nanoseconds, or NaN.
func (r *report) row(work string, ours float64, beside string, theirs, figure float64, t target) {
	measured, verdict := t.judge(figure)
	r.targets = append(r.targets, []string{work, duration(ours), beside, duration(theirs), measured, t.String(), verdict})
}

// ratio adds a row whose figure is a ratio of its two times.
func (r *report) ratio(work string, ours float64, beside string, theirs float64, t target) {
	figure := ours / theirs
	if t.atLeast {
		figure = theirs / ours
	}
	r.row(work, ours, beside, theirs, figure, t)
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// found records a peer's version, or that it is missing, by the error of its start. It
// returns any other error.
func (r *report) found(name string, err error, version func() string) error {
	switch {
	case errors.Is(err, peer.ErrMissing):
		r.note("**%s is not installed, and was not measured.**", name)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	default:
		r.peers = append(r.peers, name+" "+version())
	}
	return nil
}

func (r *report) markdown() string {
	parts := []string{"Machine: " + r.machine + "."}
	if len(r.peers) > 0 {
		parts[0] += "\nPeers: " + strings.Join(r.peers, ", ") + "."
	}
	parts = append(parts, r.notes...)
	parts = append(parts, table("Targets", "", []string{"Work", "cutwin", "Beside", "Its time", "Measured", "Target", "Holds"}, r.targets)...)
	parts = append(parts, table("Unseen kernels", everydayCaption, everydayColumns, r.perUnseen)...)
	parts = append(parts, table("Kernels that the engine was tuned with", "", everydayColumns, r.perTuned)...)
	parts = append(parts, table("The eight kernels", kernelCaption, kernelColumns, r.perKernel)...)
	parts = append(parts, table("Ten times the size", growthCaption, growthColumns, r.tenfold)...)
	return strings.Join(parts, "\n\n") + "\n"
}

// table returns the paragraphs of a section, or none if it has no rows.
func table(title, caption string, columns []string, rows [][]string) []string {
	if len(rows) == 0 {
		return nil
	}
	lines := []string{"| " + strings.Join(columns, " | ") + " |", strings.Repeat("|---", len(columns)) + "|"}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return slices.DeleteFunc([]string{"### " + title, caption, strings.Join(lines, "\n")}, func(s string) bool { return s == "" })
}

// number gives three significant digits, with no exponent.
func number(v float64) string {
	if math.IsNaN(v) {
		return absent
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	if rounded >= 1000 {
		return count(int(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// count puts commas between thousands.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func duration(ns float64) string {
	if math.IsNaN(ns) {
		return absent
	}
	for _, unit := range []string{" ns", " µs", " ms"} {
		if ns < 999.5 {
			return number(ns) + unit
		}
		ns /= 1000
	}
	return number(ns) + " s"
}

// procField returns the value of the first line with that name in a file under /proc.
func procField(file, name string) (string, error) {
	text, err := os.ReadFile("/proc/" + file)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("/proc/%s has no %s", file, name)
}

func describeMachine() string {
	text := fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if model, err := procField("cpuinfo", "model name"); err == nil {
		text = model + ", " + text
	}
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		lastMinute, _, _ := strings.Cut(string(load), " ")
		text += ", load " + lastMinute + " at the start"
	}
	return text
}
