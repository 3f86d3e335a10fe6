//go:build linux && cgo

package abuse

import (
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
	"github.com/cutwin/cutwin/internal/testlib/linked"
)

var (
	stepsFlag = flag.Int("steps", testlib.Rounds(10_000), "the calls that each random test makes on each backend")
	seedFlag  = flag.Uint64("seed", 1, "the seed of the first episode")
	callsFlag = flag.Bool("calls", false, "print each call before it is made")
)

func TestMain(m *testing.M) { testlib.Main(m) }

const (
	// stall is short, because random calls often wait for what never comes.
	stall     = 10 * time.Millisecond
	stepLimit = 100_000
	// deviceBytes bounds what a call with a large but valid size can cost.
	deviceBytes = 256 << 20
	touchLimit  = 64 << 20
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var profile = sync.OnceValue(func() *sim.Profile {
	p := must(sim.LoadProfile("h100"))
	p.TotalMem = deviceBytes
	return p
})

// opener opens a driver with two devices.
type opener func(seed uint64) cu.Driver

func openSim(seed uint64) cu.Driver {
	schedule := []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(seed)}[seed%3]
	return must(sim.New(sim.WithProfiles(profile(), profile()), sim.WithSchedule(schedule), sim.WithStall(stall),
		sim.WithStepLimit(stepLimit), sim.WithTouchLimit(touchLimit), sim.WithLog(func(string) {}), sim.WithOutput(io.Discard)))
}

// throughC returns the cgo backend over cmd/libcuda, whose one simulator starts with
// these settings and serves the whole process.
func throughC(t *testing.T) opener {
	path := filepath.Join(t.TempDir(), "small.json")
	require.NoError(t, os.WriteFile(path, must(json.Marshal(profile())), 0o600))
	t.Setenv("CUTWIN_DEVICES", path+","+path)
	t.Setenv("CUTWIN_STALL", stall.String())
	t.Setenv("CUTWIN_STEPS", strconv.Itoa(stepLimit))
	t.Setenv("CUTWIN_TOUCH_LIMIT", strconv.Itoa(touchLimit))
	t.Setenv("CUTWIN_REPORT", os.DevNull)
	library := linked.Libcuda(t)
	return func(uint64) cu.Driver { return must(nvidia.Open(nvidia.WithLibrary(library))) }
}

// onBoth runs test on each backend, and then looks for goroutines that it has left behind.
func onBoth(t *testing.T, test func(t *testing.T, open opener)) {
	for _, name := range []string{"sim", "nvidia"} {
		t.Run(name, func(t *testing.T) {
			open := openSim
			if name == "nvidia" {
				open = throughC(t)
			}
			others := goleak.IgnoreCurrent()
			test(t, open)
			goleak.VerifyNone(t, others)
		})
	}
}

// held is what a process with no open driver should have the same of at all times.
type held struct {
	files     int
	freeBytes [2]int
	active    [2]bool
}

func holdings(open opener) (h held) {
	drv := open(0)
	for i := range h.freeBytes {
		dev := must(drv.Device(i))
		_, h.active[i], _ = dev.PrimaryState()
		h.freeBytes[i], _, _ = must(dev.NewContext(0)).MemInfo()
	}
	if err := drv.Close(); err != nil {
		panic(err)
	}
	h.files = len(must(os.ReadDir("/proc/self/fd")))
	return h
}
