package conformance_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/conformance"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
)

// simulator opens a quiet one: the suite breaks rules on purpose.
func simulator(opts ...sim.Option) func() (cu.Driver, error) {
	return func() (cu.Driver, error) {
		return sim.New(append([]sim.Option{sim.WithLog(func(string) {})}, opts...)...)
	}
}

// execute runs on fake time, where the suite's pauses and watchdogs cost nothing.
func execute(t *testing.T, cfg conformance.Config) (report *conformance.Report) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		report, err = conformance.Execute(t.Context(), cfg)
		require.NoError(t, err)
	})
	return report
}

func only(name string) *regexp.Regexp { return regexp.MustCompile("^" + regexp.QuoteMeta(name) + "$") }

func h100With(t *testing.T, attrs map[cu.DeviceAttr]int) sim.Option {
	t.Helper()
	p, err := sim.LoadProfile("h100")
	require.NoError(t, err)
	for attr, v := range attrs {
		p.Attributes[attr] = v
	}
	return sim.WithProfiles(p, p)
}

func TestSimulator(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Config{Open: simulator(sim.WithDevices("h100", "h100")), Skip: sweeps})
}

func TestEveryProfileAndSchedule(t *testing.T) {
	t.Parallel()
	configs := map[string]conformance.Config{
		"second device": {Open: simulator(sim.WithDevices("t4", "a100")), Device: 1},
		"no sparse arrays": {Match: regexp.MustCompile("sparse/"), Open: simulator(h100With(t, map[cu.DeviceAttr]int{
			cu.AttrSparseCUDAArraySupported: 0, cu.AttrDeferredMappingCUDAArraySupported: 0,
		}))},
		"peers": {Match: regexp.MustCompile("peer[/-]|link/|register/"), Open: simulator(h100With(t, map[cu.DeviceAttr]int{
			cu.AttrReadOnlyHostRegisterSupported: 1,
		}))},
		"odd memory operations": {Match: regexp.MustCompile("memop/"), Open: simulator(h100With(t, map[cu.DeviceAttr]int{
			cu.AttrCanFlushRemoteWrites: 1, cu.AttrCanUse64BitStreamMemOps: 0, cu.AttrCanUseStreamWaitValueNOR: 0,
		}))},
	}
	for i, profile := range sim.ProfileNames() {
		for j, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(uint64(i))} {
			// Each profile and each schedule runs, and in a thorough run each pair of them.
			if name := profile + "," + schedule.String(); testlib.Thorough() || name == "h100,late" || j == (i+2)%3 {
				configs[name] = conformance.Config{Open: simulator(sim.WithDevices(profile), sim.WithSchedule(schedule))}
			}
		}
	}
	const first = "h100,late"
	ran, started := map[string]bool{}, 0
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(configs)), func(name string) bool { return name == first })
	for _, name := range slices.Insert(others, 0, first) {
		t.Run(name, func(t *testing.T) {
			cfg := configs[name]
			if started++; cfg.Match == nil && name != first {
				cfg.Match = again(ran, started)
			}
			cfg.Skip = sweeps
			for _, r := range execute(t, cfg).Results() {
				assert.NotEqual(t, conformance.Failed, r.Status, "%s: %s\n%s", r.Name, r.Rule, r.Message)
				ran[r.Name] = ran[r.Name] || r.Status != conformance.Skipped
			}
		})
	}
	if started == len(configs) {
		for _, c := range conformance.Cases() {
			// TestSweeps runs the first kind, and package integration the second.
			elsewhere := sweeps.MatchString(c.Name) || strings.HasPrefix(c.Name, "probe/c/")
			assert.True(t, ran[c.Name] || elsewhere, "%s is skipped everywhere", c.Name)
		}
	}
}

// again matches the cases that have not run, and the turn's quarter of the others, or all in a thorough run.
// The programs take long, and each waits for its one stream, so one run serves for all.
func again(ran map[string]bool, turn int) *regexp.Regexp {
	var names []string
	for i, c := range conformance.Cases() {
		if !strings.HasPrefix(c.Name, "program/") && (!ran[c.Name] || testlib.Thorough() || i%4 == turn%4) {
			names = append(names, regexp.QuoteMeta(c.Name))
		}
	}
	return regexp.MustCompile("^(" + strings.Join(names, "|") + ")$")
}

func TestCasesDescribeThemselves(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range conformance.Cases() {
		assert.False(t, seen[c.Name], "%s occurs twice", c.Name)
		seen[c.Name] = true
		assert.Regexp(t, `^[a-z0-9]+(/[^\s/]+)+$`, c.Name)
		assert.NotEmpty(t, c.Rule, c.Name)
		assert.Regexp(t, "^(documented|reported|contract|inferred|unknown)", c.Evidence, c.Name)
		assert.Equal(t, c.IsProbe(), c.Evidence == "unknown", c.Name)
	}
}

func TestExecuteCannotRun(t *testing.T) {
	broken := errors.New("no card")
	for want, cfg := range map[string]conformance.Config{
		"Open is nil":     {},
		"no card":         {Open: func() (cu.Driver, error) { return nil, broken }},
		"no case matches": {Open: simulator(), Match: only("nothing")},
		"no device 3":     {Open: simulator(), Device: 3},
	} {
		_, err := conformance.Execute(t.Context(), cfg)
		require.ErrorContains(t, err, want)
	}
}

func TestExecuteStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := 0
	report, err := conformance.Execute(ctx, conformance.Config{Open: simulator(), Progress: func(conformance.Result) {
		results++
		cancel()
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, results)
	assert.Equal(t, conformance.Cases()[1].Name, report.Interrupted)
	assert.Equal(t, []int{1, 1}, []int{report.Passed, report.Failed})
}

func TestSkipsAndProbesAreNoPasses(t *testing.T) {
	report := execute(t, conformance.Config{Open: simulator(), Match: regexp.MustCompile("^(memop/flush/|probe/memop/flags)")})
	assert.Equal(t, []int{1, 0, 1}, []int{report.Passed, report.Failed, report.Skipped})
	assert.Contains(t, report.Cases[0].Message, "CAN_FLUSH_REMOTE_WRITES")
	require.Len(t, report.Probes, 1)
	assert.Equal(t, "CUDA_ERROR_INVALID_VALUE", report.Probes[0].Answers["count 256"])
}

func TestOnlyIsolatedCasesAreHandedOver(t *testing.T) {
	report := execute(t, conformance.Config{
		Open: simulator(), Match: regexp.MustCompile("^memop/batch/(bad-entry|barrier)$"),
		Isolate: func(_ context.Context, c conformance.Case) conformance.Result {
			return conformance.Result{Name: c.Name, Status: conformance.Failed}
		},
	})
	require.Len(t, report.Cases, 2)
	for _, r := range report.Cases {
		assert.Equal(t, strings.HasSuffix(r.Name, "bad-entry"), r.Status == conformance.Failed, r.Name)
	}
}

func TestRunFailsIfItChecksNothing(t *testing.T) {
	const variable = "CUTWIN_TEST_MATCH"
	if match := os.Getenv(variable); match != "" {
		conformance.Run(t, conformance.Config{Open: simulator(), Match: regexp.MustCompile(match)})
		return
	}
	for _, match := range []string{"^nothing$", "^peer/access/"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+match)
		out, err := child.CombinedOutput()
		if errors.Is(err, syscall.ENOEXEC) {
			t.Skip("an emulator runs this test")
		}
		require.Error(t, err)
		assert.Contains(t, string(out), "nothing was checked")
	}
}
