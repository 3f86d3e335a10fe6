package conformance_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/conformance"
	"github.com/cutwin/cutwin/internal/testlib"
)

// provoked lists the cases whose rule is about a mistake, or about something risky.
var provoked = map[sim.Kind][]string{
	sim.Misaligned: {"fault/misaligned"},
	sim.OutOfBounds: {
		"fault/peer/disabled", "fault/peer/no-access", "fault/peer/one-way", "fault/peer/pool", "fault/sticky",
		"fault/vmm/no-access", "fault/vmm/read-only", "fault/vmm/unmapped", "fault/wild",
	},
	// A context or driver ends with handles open, or fails and can free nothing.
	sim.Leak: {
		"array/closed", "capture/mode/driver-closed", "context/close/frees", "context/primary/last-release", "fault/peer/pool", "graph/closed/context",
		"handle/closed/context", "handle/closed/driver", "library/params/no-context", "linker/closed", "module/closed", "peer/enable/once",
		"pool/close/refuses", "vmm/close/refuses",
	},
	// The wait comes first, to show that the write ends it.
	sim.WaitOrder: {
		"launch/releases-wait", "memop/release/all", "memop/release/copy", "memop/release/fill", "memop/release/write",
		"vmm/map/twice-wakes",
	},
	// The window is only read back.
	sim.Window: {"graph/node/kernel/attrs"},
}

func TestTheChecksReportOnlyWhatACaseProvokes(t *testing.T) {
	t.Parallel()
	schedules := []sim.Schedule{sim.Late()}
	if testlib.Thorough() {
		schedules = append(schedules, sim.Eager(), sim.Seeded(1))
	}
	for _, schedule := range schedules {
		var mu sync.Mutex
		var found []sim.Finding
		var surprises strings.Builder
		got := map[sim.Kind][]string{}
		execute(t, conformance.Config{
			Match: regexp.MustCompile("^([^p]|p[^r]|program/)"), // no probe
			Skip:  sweeps,
			Open: simulator(sim.WithDevices("h100", "h100"), sim.WithSchedule(schedule), sim.WithReport(func(f sim.Finding) {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, f)
			})),
			Progress: func(r conformance.Result) {
				mu.Lock()
				defer mu.Unlock()
				for _, f := range found {
					got[f.Kind] = slices.Compact(append(got[f.Kind], r.Name))
					if !slices.Contains(provoked[f.Kind], r.Name) {
						surprises.WriteString(r.Name + ": " + f.String() + "\n")
					}
				}
				found = nil
			},
		})
		assert.Empty(t, cmp.Diff(provoked, got), "schedule %v\n%s", schedule, &surprises)
	}
}
