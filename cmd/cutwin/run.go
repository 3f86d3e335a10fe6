package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/cutwin/cutwin/internal/rundir"
)

type runFlags struct {
	settings settings
	lib      string
	strict   bool
	ignore   ignoreFlag
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGS...]",
		Short: "Run a CUDA program on the simulator, and report what its checks find",
		Long: `Run a program, and the processes that it starts, with the simulator as libcuda.so.1
and cutwin's own CUDA runtime. Link the program with nvcc -cudart shared.

The exit status is 0 if all is well, 1 if the program failed, there was a finding that
is no warning, or the work was not checked, and 2 if the program could not be run.`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("no program to run: cutwin " + cmd.Use)
			}
			return f.run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	f.settings = addSettings(flags)
	flags.StringVar(&f.lib, "lib", "", "the simulator's library `FILE` (default: built once into the user's cache)")
	flags.BoolVar(&f.strict, "strict", false, "fail on a warning too")
	flags.Var(&f.ignore, "ignore", "leave out the findings of a kind that name a kernel or label, as `KIND:NAME`; may be repeated")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("run needs Linux")
	}
	program := exec.Command(args[0], args[1:]...)
	if _, err := exec.LookPath(args[0]); err != nil {
		return err
	}
	values, err := f.settings.resolve()
	if err != nil {
		return err
	}
	stderr := shareable(cmd.ErrOrStderr())
	libraries, err := findLibraries(cmd.Context(), f.lib, stderr)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "cutwin-run-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := libraries.offer(dir, values); err != nil {
		return err
	}
	run := rundir.Dir(dir)
	if err := run.Prepare(values[reportVariable]); err != nil {
		return err
	}

	// All processes append to a file of this run's own, so that runs which share a
	// report do not fail for each other's findings.
	found := &findings{path: run.Findings(), report: values[reportVariable], text: stderr, ignore: f.ignore}
	values[rundir.Variable], values[reportVariable] = dir, found.path
	program.Env = os.Environ()
	for name, value := range values {
		program.Env = append(program.Env, name+"="+value)
	}
	program.Stdin, program.Stdout, program.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), stderr

	out := &printer{w: stderr}
	stop := found.follow()
	ended := supervise(program)
	left, waitErr := awaitOthers(cmd.Context(), run, out)
	lost := errors.Join(stop(), waitErr)
	if exit := (*exec.ExitError)(nil); ended != nil && !errors.As(ended, &exit) {
		return ended
	}
	if ended != nil {
		out.printf("cutwin: %s failed: %v\n", args[0], ended)
	}
	unchecked, err := whyUnchecked(run, found, left)
	for _, line := range slices.Concat(unchecked, found.summary()) {
		out.printf("cutwin: %s\n", line)
	}
	switch err := errors.Join(lost, err, listTimelines(run, out)); {
	case err != nil:
		return err
	case ended != nil || len(unchecked) > 0 || found.errors > 0 || f.strict && found.warnings > 0:
		return errFound
	default:
		return nil
	}
}

// othersGrace is how long a run waits for the processes that its program left behind.
const othersGrace = 10 * time.Second

// awaitOthers returns a process that still uses the simulator after the grace, or 0.
func awaitOthers(ctx context.Context, run rundir.Dir, out *printer) (pid int, err error) {
	if pid, err = run.Running(); pid != 0 {
		out.printf("cutwin: waiting up to %v for process %d, which still uses the simulator\n", othersGrace, pid)
	}
	for polls := othersGrace / pollEvery; pid != 0 && polls > 0 && ctx.Err() == nil; polls-- {
		time.Sleep(pollEvery)
		pid, err = run.Running()
	}
	return pid, err
}

// whyUnchecked returns the reasons for which no findings would prove nothing.
func whyUnchecked(run rundir.Dir, found *findings, left int) (causes []string, err error) {
	refused, err := run.Unchecked()
	for line := range strings.Lines(refused) {
		causes = append(causes, strings.TrimSpace(line))
	}
	if left != 0 {
		causes = append(causes, fmt.Sprintf("process %d was not checked to its end: it outlived the program, which should wait for it", left))
	}
	if !found.started() {
		causes = append(causes, "nothing was checked: no process used the simulator. "+
			"The program must keep LD_LIBRARY_PATH and LD_AUDIT, and its cuInit or its first call of the runtime must succeed.")
	}
	return causes, err
}

func listTimelines(run rundir.Dir, out *printer) error {
	paths, err := run.Timelines()
	if len(paths) > 1 {
		out.printf("cutwin: %d timelines, one for each process:\n  %s\n", len(paths), strings.Join(paths, "\n  "))
	}
	return err
}

// shareable returns a writer that this process and the program can use at once.
func shareable(w io.Writer) io.Writer {
	if _, ok := w.(*os.File); ok {
		return w
	}
	return &lockedWriter{w: w}
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
