package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/internal/lcov"
	"github.com/cutwin/cutwin/internal/rundir"
)

const (
	coverVariable    = "CUTWIN_COVER"
	devicesVariable  = "CUTWIN_DEVICES"
	reportVariable   = "CUTWIN_REPORT"
	timelineVariable = "CUTWIN_TIMELINE"
)

// settings maps each of the simulator's variables to its flag's value.
type settings map[string]*string

func addSettings(flags *pflag.FlagSet) settings {
	s := settings{}
	for name, usage := range map[string]string{
		"devices":     "a `LIST` of profile names or files, one for each device",
		"schedule":    "the `ORDER` in which ready work runs: late, eager or a seed",
		"checks":      "the `KINDS` of finding to report: all, none or a list, such as all,-leak or all,nan",
		"stall":       "the `TIME` after which a wait with nothing moving is a deadlock, or off",
		"steps":       "the `COUNT` of instructions after which a block times out, or 0",
		"touch-limit": "the `SIZE` of device memory that may be touched, such as 4GiB",
		"report":      "append findings to `FILE` as lines of JSON, in place of printing them",
		"cover":       "add the coverage of kernels to `FILE`, as LCOV",
		"timeline":    "write a Perfetto timeline to `FILE`",
	} {
		variable := "CUTWIN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		s[variable], usage = new(string), usage+" ($"+variable+")"
		if variable == reportVariable || variable == timelineVariable || variable == coverVariable {
			flags.Var((*outputFlag)(s[variable]), name, usage)
		} else {
			flags.StringVar(s[variable], name, "", usage)
		}
	}
	return s
}

// resolve returns the variables for the program, with paths that hold in any folder.
// A bad one is refused here, where the program would see only a failed cuInit.
func (s settings) resolve() (map[string]string, error) {
	values := map[string]string{}
	for variable, flag := range s {
		if value := strings.TrimSpace(cmp.Or(*flag, os.Getenv(variable))); value != "" {
			values[variable] = value
		}
	}
	drv, err := sim.New(sim.FromEnv(func(variable string) string {
		if variable == reportVariable || variable == timelineVariable || variable == coverVariable || variable == rundir.Variable {
			return ""
		}
		return cmp.Or(values[variable], os.Getenv(variable))
	}))
	if err != nil {
		return nil, err
	}
	if err := drv.Close(); err != nil {
		return nil, err
	}
	if list := values[devicesVariable]; list != "" {
		if values[devicesVariable], err = absoluteDevices(list); err != nil {
			return nil, err
		}
	}
	if path := values[timelineVariable]; path != "" {
		if values[timelineVariable], err = filepath.Abs(path); err != nil {
			return nil, err
		}
		if sameOutput(values[reportVariable], path) {
			return nil, fmt.Errorf("the report and the timeline are the same file, %s", path)
		}
		if err := checkWritable(path); err != nil {
			return nil, err
		}
	}
	if path := values[coverVariable]; path != "" {
		if sameOutput(values[reportVariable], path) || sameOutput(values[timelineVariable], path) {
			return nil, fmt.Errorf("coverage needs a file of its own, not %s", path)
		}
		if values[coverVariable], err = filepath.Abs(path); err == nil {
			err = new(lcov.Profile).AddTo(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if path := values[reportVariable]; path != "" {
		err = rundir.Append(path, nil)
	}
	return values, err
}

func absoluteDevices(list string) (string, error) {
	devices := strings.Split(list, ",")
	for i, name := range devices {
		if name = strings.TrimSpace(name); slices.Contains(sim.ProfileNames(), strings.ToLower(name)) {
			continue
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return "", err
		}
		// A list cannot hold a comma, so such a path stays relative.
		if !strings.Contains(path, ",") {
			devices[i] = path
		}
	}
	return strings.Join(devices, ","), nil
}
