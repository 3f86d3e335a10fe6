package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/rundir"
)

// FromEnv is the option that the CUTWIN_ variables describe, as getenv gives
// them. A variable that is empty changes nothing. docs/simulator.md lists them.
func FromEnv(getenv func(name string) string) Option {
	return func(c *config) error {
		for _, v := range variables {
			text := strings.TrimSpace(getenv(v.name))
			if text == "" {
				continue
			}
			if err := v.apply(c, text); err != nil {
				failure := &cu.Error{Code: cu.ErrInvalidValue, Detail: err.Error()}
				errors.As(err, &failure)
				failure.Detail = fmt.Sprintf("%s=%q: %s", v.name, text, failure.Detail)
				return failure
			}
		}
		return nil
	}
}

var variables = [...]struct {
	name  string
	apply func(c *config, text string) error
}{
	{"CUTWIN_DEVICES", func(c *config, text string) error { return WithDevices(list[string](text)...)(c) }},
	{"CUTWIN_SCHEDULE", func(c *config, text string) error { return c.schedule.UnmarshalText([]byte(text)) }},
	{"CUTWIN_CHECKS", applyChecks},
	{"CUTWIN_STALL", applyStall},
	{rundir.Variable, applyRun},
	{"CUTWIN_REPORT", applyReport},
	{"CUTWIN_TIMELINE", func(c *config, path string) error { return WithTimeline(path)(c) }},
	{"CUTWIN_COVER", func(c *config, path string) error { return WithCoverage(path)(c) }},
	{"CUTWIN_STEPS", applySteps},
	{"CUTWIN_TOUCH_LIMIT", applyTouchLimit},
	{"CUDA_MODULE_LOADING", applyLoading},
}

func list[T ~string](text string) []T {
	var items []T
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, T(strings.TrimSpace(item)))
	}
	return items
}

// applyChecks reads a list from left to right. One that starts by taking a kind out starts from all.
func applyChecks(c *config, text string) error {
	if c.checks = nil; text[0] == '-' {
		c.checks = usualKinds
	}
	for _, item := range list[Kind](strings.ToLower(text)) {
		opt := WithMoreChecks(item)
		switch name, without := strings.CutPrefix(string(item), "-"); {
		case without:
			opt = WithoutChecks(Kind(strings.TrimSpace(name)))
		case item == "all":
			opt = WithMoreChecks(usualKinds...)
		case item == "none":
			opt = WithChecks()
		}
		if err := opt(c); err != nil {
			return err
		}
	}
	return nil
}

func applyStall(c *config, text string) error {
	if strings.EqualFold(text, "off") {
		return WithStall(StallOff)(c)
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return apierr.Invalid("neither off nor a duration such as 500ms or 10s")
	}
	return WithStall(d)(c)
}

func applySteps(c *config, text string) error {
	steps, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return apierr.Invalid("not a whole number")
	}
	return WithStepLimit(steps)(c)
}

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func applyTouchLimit(c *config, text string) error {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	unit, known := byteUnits[strings.ToLower(text[len(number):])]
	if err != nil || !known || n < 0 || n*unit > 1<<60 {
		return apierr.Invalid("not a size such as 512MiB or 4GiB")
	}
	return WithTouchLimit(int(math.Ceil(n * unit)))(c)
}

// applyLoading ignores what it does not know, since the variable is the driver's.
func applyLoading(c *config, text string) error {
	if c.loading = cu.LoadLazy; text == "EAGER" {
		c.loading = cu.LoadEager
	}
	return nil
}

// applyRun has findings reach "cutwin run", whatever becomes of CUTWIN_REPORT.
func applyRun(c *config, folder string) error {
	c.run = rundir.Dir(folder)
	return reportTo(c, c.run.Findings())
}

func applyReport(c *config, path string) error {
	if c.run != "" && c.run.Reaches(path) {
		return nil
	}
	return reportTo(c, path)
}

func reportTo(c *config, path string) error {
	// A path that cannot be written should fail now, not at the first finding.
	if err := rundir.Append(path, nil); err != nil {
		return err
	}
	return WithReport(func(f Finding) {
		line, err := json.Marshal(struct {
			Version int `json:"version"`
			Finding
		}{1, f})
		if err == nil {
			err = rundir.Append(path, append(line, '\n'))
		}
		if err != nil {
			c.log(fmt.Sprintf("%v\n(not written to the report: %v)", f, err))
		}
	})(c)
}
