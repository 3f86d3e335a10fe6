package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/cutwin/cutwin/internal/coverview"
	"github.com/cutwin/cutwin/internal/lcov"
)

type coverFlags struct {
	html, lcov outputFlag
	least      float64
}

func coverCommand() *cobra.Command {
	var f coverFlags
	cmd := &cobra.Command{
		Use:   "cover [flags] [FILE...] [-- COMMAND [ARGS...]]",
		Short: "Show which lines of the kernels were run on the simulator",
		Long: `Run a command, such as "go test ./...", and show which lines of its kernels were run.
Or show that for LCOV files, which CUTWIN_COVER and "cutwin run --cover" write.
Kernels must be compiled with -lineinfo or -G.

The exit status is 0 if all is well, 1 if the command failed, nothing was measured
or coverage is under --min, and 2 if it could not be run.`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 {
				dash = len(args)
			}
			return f.run(cmd, args[:dash], args[dash:])
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.html, "html", "write a page with the source to `FILE`")
	flags.Var(&f.lcov, "lcov", "write the merged coverage to `FILE`, as LCOV")
	flags.Float64Var(&f.least, "min", 0, "fail if less than this `PERCENT` of the lines was run")
	return cmd
}

func (f *coverFlags) check(files, command []string) error {
	switch {
	case len(files)+len(command) == 0:
		return errors.New("nothing to measure: name LCOV files, or a command after --, such as go test")
	case !(f.least >= 0 && f.least <= 100):
		return fmt.Errorf("--min is a percentage from 0 to 100, not %v", f.least)
	}
	for _, other := range append([]string{string(f.lcov)}, files...) {
		if sameOutput(string(f.html), other) {
			return fmt.Errorf("the page would replace the LCOV file %s", other)
		}
	}
	return errors.Join(checkWritable(string(f.html)), checkWritable(string(f.lcov)))
}

func (f *coverFlags) run(cmd *cobra.Command, files, command []string) error {
	if err := f.check(files, command); err != nil {
		return err
	}
	all := new(lcov.Profile)
	for _, path := range files {
		p, err := lcov.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) && len(command) == 0 {
			return fmt.Errorf("%w; to run a command, put -- before it", err)
		} else if err != nil {
			return err
		}
		all.Add(p)
	}
	var failures []string
	if len(command) > 0 {
		ended := measure(cmd, command, all)
		if exit := (*exec.ExitError)(nil); errors.As(ended, &exit) {
			failures = append(failures, fmt.Sprintf("%s failed: %v", command[0], ended))
		} else if ended != nil {
			return ended
		}
	}
	if err := f.show(cmd.OutOrStdout(), all); err != nil {
		return err
	}
	switch covered, lines := all.Lines(); {
	case lines == 0:
		failures = append(failures, "nothing was measured: no simulator loaded a kernel that has line information")
	case float64(covered)*100 < f.least*float64(lines):
		failures = append(failures, fmt.Sprintf("coverage is %s, under --min %v", coverview.Percent(covered, lines), f.least))
	}
	out := &printer{w: cmd.OutOrStdout()}
	for _, line := range failures {
		out.printf("cutwin: %s\n", line)
	}
	if out.err == nil && failures != nil {
		return errFound
	}
	return out.err
}

// measure runs a command, and adds what it covers to all, even if it fails.
func measure(cmd *cobra.Command, command []string, all *lcov.Profile) error {
	// A new name also keeps go test from answering out of its cache.
	dir, err := os.MkdirTemp("", "cutwin-cover-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path, err := filepath.Abs(filepath.Join(dir, "lcov"))
	if err == nil {
		err = new(lcov.Profile).AddTo(path)
	}
	if err != nil {
		return err
	}
	program := exec.Command(command[0], command[1:]...)
	program.Env = append(os.Environ(), coverVariable+"="+path)
	program.Stdin, program.Stdout, program.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	run := supervise
	if runtime.GOOS != "linux" {
		run = (*exec.Cmd).Run
	}
	ended := run(program)
	p, err := lcov.ReadFile(path)
	if err != nil {
		return err
	}
	all.Add(p)
	return ended
}

func (f *coverFlags) show(w io.Writer, all *lcov.Profile) error {
	root, err := os.Getwd()
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return err
	}
	*all = *coverview.Locate(all, root)
	return errors.Join(
		coverview.Summary(w, all, root),
		save(string(f.lcov), func(w io.Writer) error { _, err := w.Write(all.Marshal()); return err }),
		save(string(f.html), func(w io.Writer) error { return coverview.Page(w, all, root) }),
	)
}
