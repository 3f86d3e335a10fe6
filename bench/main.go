// Bench runs cutwin beside its peers, and prints the ratios as Markdown. The script
// beside it installs the peers and starts it; docs/performance.md says how each row is
// measured.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/cutwin/cutwin/bench/internal/timing"
)

// group is rows that are measured together.
type group struct {
	name    string
	measure func(*bench) error
}

var groups = []group{
	{"calls", (*bench).calls},
	{"goroutines", (*bench).goroutines},
	{"batch", (*bench).batch},
	{"runtime", (*bench).runtime},
	{"handover", (*bench).handOver},
	{"memory", (*bench).memory},
	{"pinned", (*bench).pinned},
	{"coverage", (*bench).coverage},
	{"shadow", (*bench).shadow},
	{"kernels", (*bench).kernels},
	{"wgmma", (*bench).wgmma},
	{"unseen", (*bench).unseen},
	{"tuned", (*bench).tuned},
	{"load", (*bench).load},
	{"growth", (*bench).growth},
}

// bench is one run: its settings, and what it has measured.
type bench struct {
	// effort scales how long each row is measured for.
	effort float64
	// tiny shrinks all work, to test the command.
	tiny bool
	// only picks among the everyday kernels, and twoCores says to run them on two cores too.
	only     *regexp.Regexp
	twoCores bool
	// The peers' programs, or "", and whether to look for PoCL.
	gorgonia, python string
	pocl             bool
	// scratch is a folder that lasts as long as the run.
	scratch string

	report
}

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	var b bench
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	flags := flag.NewFlagSet("bench/run", flag.ContinueOnError)
	flags.SetOutput(stderr)
	rows := flags.String("rows", strings.Join(names, ","), "the `groups` of rows to measure")
	profile := flags.String("cpuprofile", "", "write a profile of this process to `file`")
	flags.Float64Var(&b.effort, "effort", 1, "measure each row for this many `times` as long, up to 100")
	quick := flags.Bool("quick", false, "measure each row for a quarter as long, and leave out Numba and the growth rows")
	flags.BoolVar(&b.tiny, "tiny", false, "shrink all work, to test the command; the figures then mean nothing")
	only := flags.String("only", "", "of the everyday kernels, run those whose names match this `regexp`")
	flags.BoolVar(&b.twoCores, "two-cores", true, "also run the everyday kernels on two cores")
	flags.StringVar(&b.gorgonia, "gorgonia", "", "the `program` built from ./gorgonia")
	flags.StringVar(&b.python, "numba", "", "a `python` that has Numba")
	flags.BoolVar(&b.pocl, "pocl", true, "run PoCL if it is installed")
	if err := flags.Parse(args); err != nil {
		return err
	}
	picked := strings.Split(*rows, ",")
	for _, name := range picked {
		if !slices.Contains(names, name) {
			return fmt.Errorf("-rows has %q: the groups are %s", name, strings.Join(names, ", "))
		}
	}
	if *quick {
		b.effort, b.python, picked = b.effort/4, "", slices.DeleteFunc(picked, func(name string) bool { return name == "growth" })
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is no flag: pick rows with -rows", flags.Arg(0))
	}
	if b.only, err = regexp.Compile(*only); err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if !(b.effort >= 0 && b.effort <= 100) {
		return fmt.Errorf("-effort is %v, and must be from 0 to 100", b.effort)
	}

	if *profile != "" {
		stop, failure := startProfile(*profile)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	if request := os.Getenv(growthVariable); request != "" {
		return serveGrowth(request, stdout)
	}
	if b.scratch, err = os.MkdirTemp("", "cutwin-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	// A group that fails does not cost the others their figures.
	b.machine = describeMachine()
	for _, g := range groups {
		if !slices.Contains(picked, g.name) {
			continue
		}
		runtime.GC()
		start := time.Now()
		if failure := g.measure(&b); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", g.name, failure))
			b.note("**The %s rows failed.**", g.name)
		}
		_, _ = fmt.Fprintf(stderr, "%s took %.0f s\n", g.name, time.Since(start).Seconds())
	}
	if b.tiny {
		b.note("**These figures are from `-tiny`, and mean nothing.**")
	}
	_, failure := io.WriteString(stdout, b.markdown())
	return errors.Join(err, failure)
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}

// plan measures a row for total, in samples that last at least sample.
func (b *bench) plan(sample, total time.Duration) timing.Plan {
	if b.tiny {
		return timing.Plan{MinRounds: 1}
	}
	return timing.Plan{Sample: sample, Total: time.Duration(b.effort * float64(total)), MinRounds: 3}
}

// size returns the size of a piece of work.
func (b *bench) size(usual int) int {
	if b.tiny {
		return usual / 256
	}
	return usual
}
