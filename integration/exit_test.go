//go:build linux && cgo

package integration

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// verdict is what "cutwin run" must say of a TEST of testdata/process.
type verdict struct {
	program string
	flags   []string
	status  int
	output  string
}

// expect runs the programs at once, since most of them only wait.
func expect(t *testing.T, late string, verdicts []verdict) {
	t.Helper()
	program := process(t)
	var all sync.WaitGroup
	for _, v := range verdicts {
		all.Go(func() {
			t.Run(v.program, func(t *testing.T) {
				status, output := cutwinRun(t, append(v.flags, "env", "LATE="+late, program, v.program)...)
				assert.Equal(t, v.status, status, output)
				assert.Regexp(t, v.output, output)
			})
		})
	}
	all.Wait()
}

func TestAnExitJudgesWhatIsLeft(t *testing.T) {
	t.Parallel()
	const (
		race   = `(?s)^cutwin: race: .*\ncutwin: 1 error and 0 warnings \(1 race\)\n$`
		leak   = `(?s)^cutwin: leak \(warning\): .*1000 bytes.*0 errors and 1 warning`
		parked = `(?s)^cutwin: deadlock \(warning\): the program ends with work that cannot run.*0 errors and 1 warning`
	)
	noLeaks := []string{"--checks=all,-leak"}
	expect(t, "0", []verdict{
		{"race_then_return", noLeaks, 1, race},
		{"race_then_exit_on_a_thread", noLeaks, 1, race},
		{"race_then_exit_on_a_thread_that_made_no_call", noLeaks, 1, race},
		{"race_then_exit_in_a_host_function", []string{"--checks=race"}, 1, race},
		{"race_in_an_exit_handler", noLeaks, 1, race},
		{"race_then_fork", noLeaks, 1, race},
		{"overrun_then_return", nil, 1, `out-of-bounds: `},
		{"overrun_then_return", []string{"--ignore=out-of-bounds:overrun"}, 0, `^cutwin: 1 finding ignored\n$`},
		{"assert_then_return", nil, 1, "(?s)k.cu:7: .*Assertion `n > 0` failed.*1 fault"},
		{"leak_then_return", nil, 0, leak},
		{"leak_then_return", []string{"--strict"}, 1, leak},
		{"leak_then_return", []string{"--strict", "--checks=all,-leak"}, 0, `^$`},
		{"parked_stream_then_return", nil, 0, parked},
		{"parked_stream_then_return", []string{"--stall=off"}, 0, parked},
		{"polling_kernel_then_return", nil, 0, parked},
		{"waiting_thread_then_return", nil, 0, parked},
		{"endless_kernel_then_return", []string{"--steps=10000"}, 1, `^cutwin: fault: .*\n  step limit`},
		{"endless_kernel_then_return", []string{"--steps=0", "--stall=100ms"}, 1, `^cutwin: deadlock: exit waits for a kernel that does not end`},
	})
}

func TestAWaitFailsOnlyIfNobodyCanEndIt(t *testing.T) {
	t.Parallel()
	const (
		waitedOn = `^cutwin: still waiting: cuStreamSynchronize|^$` // A busy machine may not get that far.
		deadlock = `(?s)^cutwin: deadlock: .*\(\d deadlock\)\n$`
	)
	noLeaks := []string{"--checks=all,-leak"}
	// The default stall time is ten seconds.
	expect(t, "13000000", []verdict{
		{"thread_releases_late", noLeaks, 0, waitedOn},
		{"host_function_releases_late", noLeaks, 0, waitedOn},
		{"signal_handler_releases_late", noLeaks, 0, waitedOn},
		{"process_releases_late", noLeaks, 0, waitedOn},
		{"thread_releases_late", []string{"--checks=all,-leak", "--stall=off"}, 0, `^$`},
		{"thread_releases_late", []string{"--stall=100ms"}, 1, `(?m)^cutwin: deadlock: `},
		{"stopped_while_waiting", []string{"--checks=all,-leak", "--stall=5s"}, 0, `^$`},
		{"deadlock_of_a_lone_thread", nil, 1, deadlock},
		{"deadlock_while_main_joins", nil, 1, deadlock},
		{"deadlock_of_two_threads", nil, 1, `deadlock: `},
	})
}

func TestAThreadThatPollsMayEndAWait(t *testing.T) {
	t.Parallel()
	expect(t, "1500000", []verdict{{"polling_thread_releases_late", []string{"--checks=all,-leak"}, 0, `^$`}})
}
