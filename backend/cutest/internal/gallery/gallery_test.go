package gallery

import (
	"flag"
	"os"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/internal/testlib"
)

var update = flag.Bool("update", false, "rewrite the reports in testdata")

type bug struct {
	kind    sim.Kind
	program func(*scene)
}

func bugsOf(kind sim.Kind, programs ...func(*scene)) (all []bug) {
	for _, p := range programs {
		all = append(all, bug{kind, p})
	}
	return all
}

var bugs = slices.Concat(floatBugs, useBugs, arenaBugs, races, hostBugs, flagBugs, deadlocks, memoryBugs, kernelBugs, featureBugs, warnings)

func nameOf(program func(*scene)) string {
	return strings.TrimPrefix(path.Ext(runtime.FuncForPC(reflect.ValueOf(program).Pointer()).Name()), ".")
}

// play runs a program under several schedules, and gives judge the findings of each.
func play(t *testing.T, program func(*scene), fixed bool, judge func(t *testing.T, late bool, found []sim.Finding)) {
	schedules := 3
	if testlib.Thorough() {
		schedules = 6
	}
	cutest.Explore(t, schedules, func(t *testing.T) {
		drv := cutest.OpenDriver(t, sim.WithDevices("h100", "h100"), sim.WithMoreChecks(sim.NaN))
		for _, kind := range sim.Kinds() {
			cutest.Ignore(t, kind)
		}
		g := newScene(t, drv, fixed)
		g.perform(program)
		g.strike()
		g.may(drv.Close())
		judge(t, strings.HasSuffix(t.Name(), "=late"), cutest.Findings(t))
	})
}

func onSimulator(t *testing.T) {
	for _, name := range []string{"SCHEDULE", "CHECKS", "STALL", "STEPS"} {
		t.Setenv("CUTWIN_"+name, "")
	}
	t.Setenv("CUTWIN_BACKEND", "sim")
	t.Setenv("CUDA_MODULE_LOADING", "")
}

var address = regexp.MustCompile(`0x[0-9a-f]{10,}`)

func TestEachBugGivesOneReportOfItsKind(t *testing.T) {
	onSimulator(t)
	for _, b := range bugs {
		name := nameOf(b.program)
		t.Run(name, func(t *testing.T) {
			play(t, b.program, false, func(t *testing.T, late bool, found []sim.Finding) {
				require.Len(t, found, 1)
				assert.Equal(t, b.kind, found[0].Kind, found[0].Message)
				if late {
					requireGolden(t, "testdata/"+name+".txt", address.ReplaceAllString(found[0].String(), "0x…")+"\n")
				}
			})
		})
	}
}

func requireGolden(t *testing.T, file, got string) {
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got), 0o666))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "go test -update rewrites %s", file)
}

func TestTwinsAndCorrectProgramsAreSilent(t *testing.T) {
	onSimulator(t)
	programs := slices.Clone(correct)
	for _, b := range bugs {
		programs = append(programs, b.program)
	}
	for _, program := range programs {
		t.Run(nameOf(program), func(t *testing.T) {
			play(t, program, true, func(t *testing.T, _ bool, found []sim.Finding) { assert.Empty(t, found) })
		})
	}
}
