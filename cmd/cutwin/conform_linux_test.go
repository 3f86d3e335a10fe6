package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/conformance"
)

func TestARunThatEndsEarlyKeepsWhatItHas(t *testing.T) {
	t.Parallel()
	const running = "memop/wait32/geq/wraps"
	if signal.Ignored(syscall.SIGHUP) { // under nohup; a signal that is handled here has its default in a child
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	to := func(whom string, signal syscall.Signal) string { return fmt.Sprint(int(signal), " ", whom) }
	for name, c := range map[string]struct {
		trouble   string
		inProcess bool
		// prints is set if the command lives to print its report.
		prints bool
	}{
		"a crash in the process": {"crash", true, false},
		"SIGKILL":                {to("parent", syscall.SIGKILL), false, false},
		"SIGHUP":                 {to("parent", syscall.SIGHUP), false, false},
		"SIGTERM":                {to("parent", syscall.SIGTERM), false, true},
		"SIGTERM to the worker":  {to("self", syscall.SIGTERM), false, true},
		"SIGINT in the process":  {to("self", syscall.SIGINT), true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			junit, recording := tempFile(t, "old"), tempFile(t, "old")
			cmd := exec.CommandContext(t.Context(), os.Args[0], "conform", "--json", "--junit", junit, "--record", recording,
				fmt.Sprint("--in-process=", c.inProcess), "--run=^(driver/version|"+running+"|probe/device/memory)$")
			cmd.Env = append(os.Environ(), childVariable+"=false 13000", troubleVariable+"="+c.trouble)
			stdout, err := cmd.Output()
			require.Error(t, err)

			paths := []string{recording}
			if c.prints {
				paths = append(paths, tempFile(t, string(stdout)))
			}
			for _, path := range paths {
				r, err := conformance.ReadReport(path)
				require.NoError(t, err)
				assert.Equal(t, running, r.Interrupted)
				assert.Equal(t, []int{1, 1, 0}, []int{r.Passed, r.Failed, len(r.Probes)})
				assert.Contains(t, cutwin(t, 1, "diff", path, path), "interrupted during "+running)
			}
			assert.Contains(t, cutwin(t, 1, "diff", recording), "b: finished")
			assert.Regexp(t, `(?s)failures="1".*"driver/version".*"`+running+`".*<failure.*interrupted during this case, with 1 more`, contents(t, junit))
		})
	}
}
