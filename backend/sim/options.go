package sim

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/rundir"
)

// MaxDevices is the most devices that one simulator has.
const MaxDevices = device.Max

// Option is a setting for [New]. A later one overrides an earlier one.
type Option func(*config) error

type config struct {
	devices  []*device.Device // with no ordinals
	schedule Schedule
	stall    time.Duration
	// A limit that is negative follows the machine.
	pinnedLimit, touchLimit int
	checks                  []Kind
	reports                 []func(Finding)
	log                     func(string)
	timeline, coverage      string
	run                     rundir.Dir
	loading                 cu.LoadingMode
	stepLimit               int64
	output                  io.Writer
	goKernels               map[string]*goKernel
	traffic                 func(Traffic)

	// stallSet says that the user chose stall.
	stallSet bool
}

func configure(opts []Option) (*config, error) {
	c := &config{
		stall: 10 * time.Second, pinnedLimit: -1, touchLimit: -1, checks: usualKinds, log: logToStderr,
		loading: cu.LoadLazy, stepLimit: 1 << 30, output: os.Stdout,
	}
	for _, opt := range opts {
		if opt == nil {
			continue
		}
		if err := opt(c); err != nil {
			return c, err
		}
	}
	if c.devices == nil {
		return c, WithDevices("h100")(c)
	}
	return c, nil
}

func logToStderr(text string) { fmt.Fprintln(os.Stderr, "cutwin: "+text) }

// WithDevices gives the simulator a device for each argument: the name of a
// built-in profile, or the path of a profile file. The default is one "h100".
func WithDevices(namesOrFiles ...string) Option {
	return func(c *config) error {
		if err := checkDeviceCount(len(namesOrFiles)); err != nil {
			return err
		}
		c.devices = make([]*device.Device, len(namesOrFiles))
		for i, name := range namesOrFiles {
			var err error
			if c.devices[i], err = cardNamed(name); err != nil {
				return err
			}
		}
		return nil
	}
}

// WithProfiles is [WithDevices] for profiles made or changed in Go.
func WithProfiles(profiles ...*Profile) Option {
	return func(c *config) error {
		if err := checkDeviceCount(len(profiles)); err != nil {
			return err
		}
		c.devices = make([]*device.Device, len(profiles))
		for i, p := range profiles {
			if err := p.validate(); err != nil {
				return apierr.Invalid("profile %d: %v", i, err)
			}
			c.devices[i] = p.card()
		}
		return nil
	}
}

func checkDeviceCount(n int) error {
	if n < 1 || n > MaxDevices {
		return apierr.Invalid("%d devices: a simulator has 1 to %d", n, MaxDevices)
	}
	return nil
}

// WithSchedule sets the order in which ready work runs. The default is [Late].
func WithSchedule(s Schedule) Option {
	return func(c *config) error {
		c.schedule = s
		return nil
	}
}

// StallOff is the stall time with which no wait fails for lasting too long.
const StallOff time.Duration = math.MaxInt64

// WithStall sets how long the host may wait with nothing moving before the simulator
// asks who could end the wait. The default is ten seconds. Setting it also says that
// no other goroutine takes longer than that to help: see [ErrStalled].
func WithStall(d time.Duration) Option {
	return func(c *config) error {
		if d <= 0 {
			return apierr.Invalid("the stall time must be above zero, not %v", d)
		}
		c.stall, c.stallSet = d, true
		return nil
	}
}

// WithPinnedLimit sets the most pinned memory, which is real memory of the
// process. Past it allocation is [cu.ErrOutOfMemory]. The default is what the machine
// has room for, or the touch limit if that is more.
func WithPinnedLimit(bytes int) Option {
	return func(c *config) error {
		if bytes < 0 || bytes > 1<<40 {
			return apierr.Invalid("the pinned limit must be from 0 to 1 TiB, not %d bytes", bytes)
		}
		c.pinnedLimit = bytes
		return nil
	}
}

// WithTouchLimit sets the most device memory, of all devices together, that may be
// touched, and so become real memory of the process. Work that goes past it leaves its
// context failing with [cu.ErrOutOfMemory]. 0 is no limit. Without this option, that
// happens when the whole process outgrows three quarters of the machine, or of its cgroup.
//
// It protects the machine that runs the test. To make allocations fail, use
// MemoryLimit of package fault, or a [Profile] with less TotalMem.
func WithTouchLimit(bytes int) Option {
	return func(c *config) error {
		if bytes < 0 {
			return apierr.Invalid("the touch limit %d is negative", bytes)
		}
		c.touchLimit = bytes
		return nil
	}
}

// WithChecks reports only the given kinds of finding. The default is all but [NaN].
func WithChecks(checks ...Kind) Option {
	return func(c *config) error {
		for _, k := range checks {
			if err := k.check(); err != nil {
				return err
			}
		}
		c.checks = slices.Clone(checks)
		return nil
	}
}

// WithMoreChecks adds the given kinds, such as [NaN], to those that are reported.
func WithMoreChecks(checks ...Kind) Option {
	return func(c *config) error { return WithChecks(slices.Concat(c.checks, checks)...)(c) }
}

// WithoutChecks takes the given kinds out of those that are reported.
func WithoutChecks(checks ...Kind) Option {
	return func(c *config) error {
		for _, k := range checks {
			if err := k.check(); err != nil {
				return err
			}
		}
		c.checks = slices.DeleteFunc(slices.Clone(c.checks), func(k Kind) bool { return slices.Contains(checks, k) })
		return nil
	}
}

// WithReport sends findings to f and not to the log. Each such option adds a
// receiver. f must not call the simulator.
func WithReport(f func(Finding)) Option {
	return func(c *config) error {
		if f == nil {
			return apierr.Invalid("the report function is nil")
		}
		c.reports = append(c.reports, f)
		return nil
	}
}

// WithTimeline writes what each stream does to a file that Perfetto opens. The file
// is whole at all times. Of one process's simulators with one path, the last one keeps it.
// While another process writes it, this one's has its process id before the extension.
func WithTimeline(path string) Option {
	return func(c *config) error {
		c.timeline = path
		return nil
	}
}

// WithCoverage adds to an LCOV file the lines of the kernels that are loaded, and how often each is run.
// Any number of simulators and processes may share the file. Kernels must be compiled with -lineinfo or -G.
func WithCoverage(path string) Option {
	return func(c *config) (err error) {
		if c.coverage = path; path != "" {
			c.coverage, err = filepath.Abs(path)
		}
		return err
	}
}

// WithLoading sets when kernels are loaded. The default is [cu.LoadLazy], as on a card.
func WithLoading(mode cu.LoadingMode) Option {
	return func(c *config) error {
		if mode != cu.LoadLazy && mode != cu.LoadEager {
			return apierr.Invalid("there is no %v", mode)
		}
		c.loading = mode
		return nil
	}
}

// WithStepLimit stops a kernel with the sticky [cu.ErrLaunchTimeout] once the warps
// of one block have executed that many instructions, polling aside. The default is
// 2^30, and 0 means no limit.
func WithStepLimit(steps int64) Option {
	return func(c *config) error {
		if steps < 0 {
			return apierr.Invalid("the step limit %d is negative", steps)
		}
		c.stepLimit = steps
		return nil
	}
}

// WithOutput sends what kernels print to w and not to standard output. w must not
// call the simulator.
func WithOutput(w io.Writer) Option {
	return func(c *config) error {
		if w == nil {
			return apierr.Invalid("the output is nil")
		}
		c.output = w
		return nil
	}
}

// WithLog sends the simulator's notes to f and not to standard error. f must not
// call the simulator.
func WithLog(f func(text string)) Option {
	return func(c *config) error {
		if f == nil {
			return apierr.Invalid("the log function is nil")
		}
		c.log = f
		return nil
	}
}
