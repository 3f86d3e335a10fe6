package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/cutwin/cutwin/backend"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/internal/testlib"
)

// command is a line for a shell, with the variables that are set before it.
type command struct {
	line string
	env  map[string]string
	args []string
}

var (
	fenced     = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inline     = regexp.MustCompile("`((?:\\w+=\\S+ )*(?:go|cutwin) [^`\n]*)`")
	shellWord  = regexp.MustCompile(`'[^']*'|#.*|\S+`)
	assignment = regexp.MustCompile(`^([A-Z_]+)=(.*)`)
)

func parseCommand(line string) command {
	c := command{line: line, env: map[string]string{}}
	for _, word := range shellWord.FindAllString(line, -1) {
		if m := assignment.FindStringSubmatch(word); m != nil && c.args == nil {
			c.env[m[1]] = m[2]
		} else if word[0] != '#' {
			c.args = append(c.args, strings.Trim(word, "'"))
		}
	}
	return c
}

// job has what matters of a job of GitHub Actions or GitLab.
type job struct {
	Strategy struct{ Matrix map[string][]string }
	Env      map[string]string
	Steps    []struct{ Run string }
	Script   []string
}

// linesOf returns a recipe's commands, and an assignment for each value of its variables.
func linesOf(t *testing.T, recipe string) (lines []string) {
	var file struct {
		Jobs map[string]job
		Test job
	}
	require.NoError(t, yaml.Unmarshal([]byte(recipe), &file))
	lines = file.Test.Script
	for _, j := range file.Jobs {
		for _, step := range j.Steps {
			lines = append(lines, step.Run)
		}
		for name, value := range j.Env {
			values := []string{value}
			if key, ok := strings.CutPrefix(value, "${{ matrix."); ok {
				values = j.Strategy.Matrix[strings.TrimSuffix(key, " }}")]
				require.NotEmpty(t, values, value)
			}
			for _, v := range values {
				lines = append(lines, name+"="+strings.ReplaceAll(v, "${{ github.run_number }}", "7"))
			}
		}
	}
	require.NotEmpty(t, lines, recipe)
	return lines
}

func eachCommand(t *testing.T, check func(t *testing.T, c command)) {
	eachPage(t, func(t *testing.T, _, text string) {
		var lines []string
		for _, m := range fenced.FindAllStringSubmatch(text, -1) {
			switch m[1] {
			case "sh":
				lines = append(lines, strings.Split(m[2], "\n")...)
			case "yaml":
				lines = append(lines, linesOf(t, m[2])...)
			}
		}
		for _, m := range inline.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			lines = append(lines, m[1])
		}
		for _, line := range lines {
			check(t, parseCommand(line))
		}
	})
}

func TestCommandsSetValidVariables(t *testing.T) {
	shell := strings.NewReplacer("$PWD", ".", "$RANDOM", "7", "$CI_PIPELINE_IID", "7")
	eachCommand(t, func(t *testing.T, c command) {
		if len(c.env) == 0 {
			return
		}
		t.Chdir(t.TempDir()) // Some variables name a file to write.
		if name, ok := c.env["CUTWIN_BACKEND"]; ok {
			assert.Contains(t, []string{backend.Sim, backend.Nvidia}, name, c.line)
			delete(c.env, "CUTWIN_BACKEND")
		}
		drv, err := sim.New(sim.FromEnv(func(name string) string {
			defer delete(c.env, name)
			return shell.Replace(c.env[name])
		}))
		require.NoError(t, err, c.line)
		require.NoError(t, drv.Close())
		for name := range c.env {
			assert.NotContains(t, name, "CUTWIN", "nothing reads it: %s", c.line)
		}
	})
}

// go test passes when a pattern matches nothing, so a stale one would go unseen.
func TestCommandsNameWhatExists(t *testing.T) {
	prefixes := map[string]string{"-run": "Test", "-bench": "Benchmark", "-fuzz": "Fuzz"}
	eachCommand(t, func(t *testing.T, c command) {
		var source string
		for i, arg := range c.args {
			switch {
			case i == 0 && strings.Contains(arg, "/") && arg[0] != '.':
				assert.FileExists(t, filepath.Join("..", arg), c.line)
			case c.args[0] != "go":
			case strings.HasPrefix(arg, "./"):
				dir := filepath.Join("..", strings.TrimSuffix(arg, "..."))
				assert.DirExists(t, dir, c.line)
				files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
				require.NoError(t, err)
				for _, file := range files {
					source += read(t, file)
				}
			case source != "" && prefixes[c.args[i-1]] != "" && arg != "^$":
				for name := range strings.SplitSeq(arg, "|") {
					found := regexp.MustCompile(fmt.Sprintf(`func %s\w*%s`, prefixes[c.args[i-1]], name)).MatchString(source)
					assert.True(t, found, "%s matches nothing: %s", name, c.line)
				}
			}
		}
	})
}

func TestCutwinTakesItsCommands(t *testing.T) {
	testlib.SlowBuild(t)
	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", dir+string(os.PathSeparator), "../cmd/cutwin").CombinedOutput()
	require.NoError(t, err, "%s", out)
	eachCommand(t, func(t *testing.T, c command) {
		if len(c.args) == 0 || filepath.Base(c.args[0]) != "cutwin" {
			return
		}
		// With --help the flags are parsed, and no card is needed.
		args := slices.Insert(c.args[1:], min(1, len(c.args)-1), "--help")
		out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "cutwin"), args...).CombinedOutput()
		assert.NoError(t, err, "%s\n%s", c.line, out)
	})
}
