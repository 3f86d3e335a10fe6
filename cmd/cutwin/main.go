// Command cutwin describes devices, runs the conformance suite on a card or on
// the simulator, compares runs, and runs other programs on the simulator.
//
// It exits with 0 if all is well, 1 for a failure, a difference or a finding, and
// 2 if it could not run.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cutwin/cutwin/backend"
	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
)

// errFound ends a command that ran, and has reported that something is wrong.
var errFound = errors.New("found a failure")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a case release its waits; the second ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "cutwin",
		Short:         "Check a CUDA card, or the simulator, against the same rules",
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       ownVersion(),
		// Every command is kept for good, so there are none but the documented ones.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.Flags().Bool("version", false, "print cutwin's version") // Cobra's own flag would take -v.
	root.AddCommand(bindCommand(), infoCommand(), conformCommand(), diffCommand(), runCommand(), coverCommand(), libsCommand())
	refuseUnknownTopics(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return 1
	default:
		_, _ = fmt.Fprintln(stderr, "cutwin:", err)
		return 2
	}
}

// refuseUnknownTopics makes "help" fail for what is no command, where cobra's ends well.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "help" {
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
}

// target is the flag that chooses a backend.
type target struct{ backend string }

func (t *target) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.backend, "backend", "", "sim or nvidia (default $CUTWIN_BACKEND, or else nvidia)")
}

// openBackend is a variable so that tests can stand in for a card.
var openBackend = backend.Open

func (t *target) open() (cu.Driver, error) { return openBackend(t.backend) }

// origin is what answers a driver's calls.
type origin struct {
	library  string
	hardware bool
}

func originOf(drv cu.Driver) origin {
	var lib nvidia.Library
	if !drv.As(&lib) {
		return origin{}
	}
	return origin{lib.Path, !lib.Simulated}
}

func (o origin) String() string {
	switch {
	case o.hardware:
		return "hardware, through " + o.library
	case o.library != "":
		return "the simulator, through " + o.library
	default:
		return "the simulator"
	}
}

// printer keeps the first error of a series of writes.
type printer struct {
	w   io.Writer
	err error
}

func (p *printer) printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.w, format, args...)
	}
}
