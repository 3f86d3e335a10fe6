package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend"
	"github.com/cutwin/cutwin/backend/fault"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/conformance"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
)

func onSimulator(t *testing.T, devices string) {
	t.Setenv("CUTWIN_BACKEND", "sim")
	t.Setenv("CUTWIN_DEVICES", devices)
	t.Cleanup(func() { openBackend = backend.Open })
}

func inject(faults ...*fault.Fault) {
	openBackend = func(name string, opts ...sim.Option) (cu.Driver, error) {
		drv, err := backend.Open(name, opts...)
		if err != nil {
			return nil, err
		}
		return fault.Wrap(drv, faults...)
	}
}

func on(device int, method string) fault.Calls {
	return fault.Methods(method).Where("", func(c fault.Call) bool { return c.Device == device })
}

func reportOf(t *testing.T, status int, args ...string) *conformance.Report {
	t.Helper()
	r, err := conformance.ReadReport(tempFile(t, cutwin(t, status, append([]string{"conform", "--json"}, args...)...)))
	require.NoError(t, err)
	return r
}

func TestDevicesAndLinksAreAllOrThoseChosen(t *testing.T) {
	onSimulator(t, "h100,h100,h100")
	for flags, want := range map[string]string{
		"":                         "[0] [0 1] [0 2] [1] [1 2] [1 0] [2] [2 0] [2 1] ",
		"--device 0,2":             "[0] [0 2] [2] [2 0] ",
		"--device 1":               "[1] [1 2] [1 0] ",
		"--device 0-1 --peer 2":    "[0] [0 2] [1] [1 2] ",
		"--device 1-2 --peer none": "[1] [1] [2] [2] ",
	} {
		var got strings.Builder
		for _, c := range reportOf(t, 0, append(strings.Fields(flags), "--run=^(device/ordinal|peer/copy/line)$")...).Cases {
			fmt.Fprint(&got, c.Devices, " ")
		}
		assert.Equal(t, want, got.String(), flags)
	}
}

func TestWorkersRunEachCaseWhereItIsPlaced(t *testing.T) {
	onSimulator(t, "l4,h100,h100")
	useStandIn(t, false, 13000)
	out := cutwin(t, 1, "conform", "--preflight", "--skip=memory", "--require", "link/access")
	assert.Regexp(t, `(?s)FAIL   health/link/access on link 0>1.*it is required.*ok     health/link/access on link 1>2\nFAIL   health/link/access on link 1>0`, out)
	assert.Contains(t, out, "11 passed, 4 failed")
}

func TestAReportSaysWhereItWasMade(t *testing.T) {
	onSimulator(t, "h100,t4")
	host, err := os.Hostname()
	require.NoError(t, err)
	junit := tempFile(t, "")
	r := reportOf(t, 0, "--run=^driver/version$", "--junit", junit)
	assert.Equal(t, host, r.Host)
	info := cutwin(t, 0, "info", "--device=1")
	for _, fact := range []string{r.Devices[1].UUID, r.Devices[1].PCIAddress, r.Devices[1].Name} {
		require.NotEmpty(t, fact)
		assert.Contains(t, info, fact)
		assert.Contains(t, contents(t, junit), fact)
	}
	assert.Contains(t, contents(t, junit), `"driver/version on device 1"`)
	assert.NotRegexp(t, `"host"|"uuid"`, cutwin(t, 0, "conform", "--run=^driver/version$", "--json", "--anonymous"))

	assert.Equal(t, "535.104.05", driverRelease("NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19\nGCC version:  gcc version 12.3.0 \n"))
	assert.Equal(t, "580.65", driverRelease("NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  580.65  Release Build\n"))
}

func TestSkipAndRequire(t *testing.T) {
	onSimulator(t, "h100")
	run := []string{"conform", "--run", fewCases}
	assert.Contains(t, cutwin(t, 0, append(run, "--skip=flush", "--skip=^probe/")...), "0 probes answered\n1 passed, 0 failed, 0 skipped")
	assert.Contains(t, cutwin(t, 1, append(run, "--require=^memop/")...), "it is required, and was skipped: needs CU_DEVICE_ATTRIBUTE_CAN_FLUSH")
	assert.Contains(t, cutwin(t, 1, "conform", "--preflight", "--require=CAN_FLUSH_REMOTE_WRITES"), "FAIL   require/")
	cutwin(t, 0, "conform", "--preflight", "--require=CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH")
	assert.Contains(t, cutwin(t, 0, "conform", "--run=^streamattr/window/", "--require=."), "needs a card without")
}

func TestASoakCatchesWhatFailsOnce(t *testing.T) {
	onSimulator(t, "h100")
	inject(fault.Nth(2, fault.Methods("Stream.WaitEvent"), cu.ErrECCUncorrectable))
	// The first round is always whole.
	r := reportOf(t, 0, "--soak=1ns", "--memory=1", "--run=^health/engines")
	require.Len(t, r.Cases, 2)
	assert.Equal(t, "health/memory", r.Cases[1].Name)
	assert.Contains(t, cutwin(t, 1, "conform", "--soak=1ns", "--memory=1", "--run=^health/engines"), "health/engines on device 0 failed 1 of 1 runs")
}

func TestAPreflightEndsInTime(t *testing.T) {
	onSimulator(t, "h100")
	defer func(old time.Duration) { preflightLimit = old }(preflightLimit)
	preflightLimit = 0
	assert.Contains(t, cutwin(t, 2, "conform", "--preflight"), "the preflight ran out of time, during health/engines")
}

func TestProgressShowsOnATerminal(t *testing.T) {
	onSimulator(t, "h100,h100")
	var screen strings.Builder
	defer func(old func(io.Writer) io.Writer) { terminal = old }(terminal)
	terminal = func(io.Writer) io.Writer { return &screen }
	reportOf(t, 0, "--run=^driver/version$")
	assert.Regexp(t, `\[2/2\] \w+, 0 failed: driver/version on device 1.*\r\x1b\[K$`, screen.String())
}

func TestEachDeviceOfARecordingIsReplayed(t *testing.T) {
	onSimulator(t, "h100,t4,h100")
	path := tempFile(t, "")
	cutwin(t, 0, "conform", "--run=^(driver/version|peer/query|probe/device/memory)$", "--record", path)
	assert.Equal(t, 1, strings.Count(contents(t, path), "answers_as_first_device"))
	assert.Contains(t, cutwin(t, 0, "diff", path), "9 compared, 0 differences")
	changed := strings.Replace(contents(t, path), `"answers_as_first_device": true`, `"answers": {"total bytes": "1"}`, 1)
	assert.Contains(t, cutwin(t, 1, "diff", tempFile(t, changed)), "probe/device/memory on device 2: total bytes\n    a: 1\n")
}

// recordFleet records 500 simulated nodes, of which every fifth has another card. It returns the odd
// ones, each with a word of what is wrong there.
func recordFleet(t *testing.T, dir string, copies bool) map[string]string {
	small, err := sim.LoadProfile("h100")
	require.NoError(t, err)
	small.TotalMem -= 1 << 30
	text, err := json.Marshal(small)
	require.NoError(t, err)
	troubles := map[int]struct {
		devices, shows string
		fault          *fault.Fault
	}{
		17:  {shows: "health/engines on device 1: failed, not passed", fault: fault.From(1, on(1, "Stream.Launch"), cu.ErrECCUncorrectable)},
		123: {shows: "health/link/copy on link 1>0: failed", fault: fault.From(1, on(1, "Stream.CopyPeer"), cu.ErrUnknown)},
		250: {shows: "health/engines on device 0: failed", fault: fault.From(1, on(0, "Stream.Fill"), cu.ErrUnknown)},
		301: {shows: "devices tested: 1, not 2", devices: "h100"},
		404: {shows: "profile on device 1: total_mem", devices: "h100," + tempFile(t, string(text))},
		499: {shows: `name: Tesla T4, not NVIDIA H100`, devices: "t4,t4"},
	}
	odd := map[string]string{}
	for i := range 500 {
		host, trouble, devices, status := fmt.Sprintf("node%03d", i), troubles[i], "h100,h100", 0
		if i%5 == 0 {
			devices = "a100,a100"
		}
		if trouble.devices != "" {
			devices = trouble.devices
		}
		if onSimulator(t, devices); trouble.shows != "" {
			odd[host] = trouble.shows
		}
		if openBackend = backend.Open; trouble.fault != nil {
			inject(trouble.fault)
			status = 1
		}
		// To be quick, a healthy node may copy the first of its kind.
		path := filepath.Join(dir, host+".json")
		if like := fmt.Sprintf("node%03d", min(i%5, 1)); i > 1 && trouble.shows == "" && copies {
			require.NoError(t, os.WriteFile(path, []byte(strings.Replace(contents(t, filepath.Join(dir, like+".json")), like, host, 1)), 0o600))
			continue
		}
		cutwin(t, status, "conform", "--preflight", "--skip=memory", "--host", host, "--record", path)
	}
	return odd
}

// With CUTWIN_TEST_FLEET set to a folder, every node runs, and its recording stays there.
func TestAFleetOf500(t *testing.T) {
	kept := os.Getenv("CUTWIN_TEST_FLEET")
	if kept == "" {
		testlib.SlowBuild(t)
	}
	dir := cmp.Or(kept, t.TempDir())
	odd := recordFleet(t, dir, kept == "")
	out := cutwin(t, 1, "diff", dir)
	assert.Contains(t, out, "500 nodes in 8 groups; 6 odd, 0 unreadable")
	assert.Regexp(t, `group 0: 395 with "NVIDIA H100.*, 0 failed\n(?s:.*)group 1: 99 with "NVIDIA A100.*, 0 failed\n`, out)
	for host, shows := range odd {
		_, rest, _ := strings.Cut(out, "\n  "+host+" ")
		group, _, _ := strings.Cut(rest, "\ngroup ")
		assert.Contains(t, group, shows, host)
	}
	assert.Regexp(t, `node017.json\)\n    device 1 ".*" GPU-\S+ 0000:`, out)
}

func TestAFleetsDamagedFileIsNamedAndTheRestCompared(t *testing.T) {
	good, bad := samples+"recording-2.json", tempFile(t, `{"version": 2, "cases": [`)
	assert.Contains(t, cutwin(t, 0, "diff", good, good, good), "3 nodes in 1 group; 0 odd")
	out := cutwin(t, 2, "diff", good, bad, good)
	assert.Contains(t, out, "2 nodes in 1 group; 0 odd, 1 unreadable")
	assert.Contains(t, out, bad+": the file is cut off")
}

func TestADeviceIsNoPeerOfItself(t *testing.T) {
	var cfg conformance.Config
	s := selection{devices: []string{"1"}, peers: []string{"1"}}
	require.EqualError(t, s.chooseDevices(&cfg, 2), "--peer: device 1 is no peer of itself; name another, or none")
	s = selection{peers: []string{"1"}}
	require.NoError(t, s.chooseDevices(&cfg, 2))
	s = selection{peers: []string{"all"}}
	require.NoError(t, s.chooseDevices(&cfg, 1))
}
