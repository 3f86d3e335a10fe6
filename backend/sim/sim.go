package sim

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/cover"
	"github.com/cutwin/cutwin/backend/sim/internal/deadlock"
	"github.com/cutwin/cutwin/backend/sim/internal/driver"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/cu"
)

// ErrStalled is the cause of a [cu.ErrTimeout] that ends a wait which nobody can
// be seen to end. It is not sticky: the work stays queued. docs/findings.md says
// how that is decided.
var ErrStalled = deadlock.ErrStalled

// New returns a simulated driver. It reads no environment unless given
// [FromEnv]. A bad option is [cu.ErrInvalidValue].
func New(opts ...Option) (cu.Driver, error) {
	c, err := configure(opts)
	var coverage *cover.Collector
	if err == nil {
		if coverage, err = cover.Open(c.coverage, c.log); err != nil {
			err = apierr.Invalid("the coverage file: %v", err)
		}
	}
	var timeline *report.Timeline
	if err == nil {
		timeline, err = report.OpenTimeline(c.timeline, c.run, c.log)
	}
	if err != nil {
		return nil, apierr.WithOp("sim.New", err)
	}
	made := driver.Config{
		Settings: exec.Settings{StepLimit: c.stepLimit, Output: c.output, Log: c.log, Coverage: coverage},
		Policy:   c.schedule.policy, Seed: c.schedule.seed, Loading: c.loading, Stall: c.stall, StallSet: c.stallSet,
		PinnedLimit: c.pinnedLimit, TouchLimit: c.touchLimit, Findings: report.Log{Emit: func(f *report.Finding) { emit(c, f) }, Timeline: timeline},
	}
	for i, card := range c.devices {
		own := *card
		own.Ordinal, made.Devices = i, append(made.Devices, &own)
	}
	if made.Findings.Wanted = usuallyWanted; !slices.Equal(c.checks, usualKinds) {
		made.Findings.Wanted = wanted(c.checks)
	}
	if len(c.goKernels) > 0 {
		made.StandIns, made.StandInArgs = map[string]func(*command.Launch, *exec.Memory) error{}, map[string]*cu.Args{}
	}
	for name, k := range c.goKernels {
		made.StandIns[name], made.StandInArgs[name] = standIn(k), k.zero
	}
	if c.traffic != nil {
		made.Traffic = func(kernel string, m *effect.Meter) { c.traffic(trafficOf(kernel, m)) }
	}
	return driver.New(made), nil
}

var usuallyWanted = wanted(usualKinds)

func wanted(checks []Kind) []report.Kind {
	all := make([]report.Kind, len(checks))
	for i, kind := range checks {
		all[i] = report.Kind(kind)
	}
	return all
}

func emit(c *config, f *report.Finding) {
	found := Finding{Kind: Kind(f.Kind), Warning: f.Warning, Message: f.String(), Labels: f.Labels(), Stacks: stacksOf(f)}
	if len(c.reports) == 0 {
		c.log(found.String())
	}
	for _, send := range c.reports {
		send(found)
	}
}
