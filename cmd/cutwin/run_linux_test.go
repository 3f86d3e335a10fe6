//go:build cgo

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Shell lines that do to the report what a simulator does.
const (
	start = `: >>"$CUTWIN_REPORT"; `
	race  = `printf '%s\n' '{"version":1,"kind":"race","warning":false,"message":"two \"writes\""}' >>"$CUTWIN_REPORT"; `
	warn  = `printf '%s\n' '{"version":1,"kind":"window","warning":true,"message":"too wide"}' >>"$CUTWIN_REPORT"; `
)

func compile(t *testing.T, code string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "any name.so")
	gcc := exec.Command("gcc", "-shared", "-xc", "-o", path, "-")
	gcc.Stdin = strings.NewReader(code)
	out, err := gcc.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return path
}

// marked returns a library that passes for the simulator. integration runs the real one.
func marked(t *testing.T) string {
	for _, variable := range []string{"DEVICES", "SCHEDULE", "REPORT", "TIMELINE"} {
		t.Setenv("CUTWIN_"+variable, "")
	}
	return compile(t, "const int cutwinSimulator = 1;")
}

func runScript(t *testing.T, script string, flags ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = execute(t.Context(), append(append([]string{"run"}, flags...), "--", "sh", "-c", script), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestRunStatus(t *testing.T) {
	lib := "--lib=" + marked(t)
	for _, c := range []struct {
		name, script, flag string
		status             int
		stderr             string
	}{
		{"clean", start, lib, 0, `^$`},
		{"no driver call", "true", lib, 1, `nothing was checked: no process used the simulator`},
		{"failure", start + "echo oops >&2; exit 3", lib, 1, "^oops\ncutwin: sh failed: exit status 3\n$"},
		{"crash", start + "kill -KILL $$", lib, 1, `sh failed: signal: killed`},
		{"finding", race, lib, 1, `^cutwin: race: two "writes"\ncutwin: 1 error and 0 warnings \(1 race\)\n$`},
		{"warning", warn, lib, 0, `too wide\n.*0 errors and 1 warning `},
		{"strict warning", warn, "--strict", 1, `too wide`},
		{"children elsewhere", "(cd /; " + race + ") & (" + race + warn + ") & wait", lib, 1, `\(2 race, 1 window\)`},
		{"line in two writes", `printf '{"kind":' >>"$CUTWIN_REPORT"; sleep 0.1; echo '"leak"}' >>"$CUTWIN_REPORT"`, lib, 1, `1 leak`},
		{"cut off", `printf '{"kind":' >>"$CUTWIN_REPORT"`, lib, 2, `no finding`},
	} {
		t.Run(c.name, func(t *testing.T) {
			status, _, stderr := runScript(t, c.script, lib, c.flag)
			assert.Equal(t, c.status, status)
			assert.Regexp(t, c.stderr, stderr)
		})
	}
}

func TestRunAppendsToTheReportAndCountsOnlyItsOwn(t *testing.T) {
	lib, report := "--lib="+marked(t), filepath.Join(t.TempDir(), "my report")
	status, _, stderr := runScript(t, race, lib, "--report", report)
	assert.Equal(t, 1, status)
	assert.Equal(t, "cutwin: 1 error and 0 warnings (1 race) in "+report+"\n", stderr)
	t.Setenv("CUTWIN_REPORT", report)
	status, _, _ = runScript(t, warn, lib)
	assert.Equal(t, 0, status)
	assert.Regexp(t, `^{.*"race".*}\n{.*"window".*}\n$`, contents(t, report))
}

func TestRunIgnoresByKindAndName(t *testing.T) {
	lib, report := "--lib="+marked(t), filepath.Join(t.TempDir(), "report")
	script := `printf '%s\n' '{"kind":"race","message":"one","labels":["in","ns::k<1, 2>"]}' ` +
		`'{"kind":"leak","message":"not \"in\"","labels":["out"]}' >>"$CUTWIN_REPORT"`
	for _, c := range []struct {
		flags  []string
		status int
		stderr string
	}{
		{[]string{"--ignore=race:ns::k<1, 2>", "--ignore= Leak : out", "--ignore=race:in"}, 0, `^cutwin: 2 findings ignored\n$`},
		{[]string{"--ignore=race:in"}, 1, `^cutwin: leak: .*\n.*\(1 leak\)\ncutwin: 1 finding ignored\n$`},
		{[]string{"--ignore=leak:in", "--ignore=race:i"}, 1, `\(1 leak, 1 race\)\n.*"leak:in" matched nothing\n.*"race:i" matched nothing\n$`},
		{[]string{"--ignore=race:in", "--report", report}, 1, `1 finding ignored`},
	} {
		status, _, stderr := runScript(t, script, append(c.flags, lib)...)
		assert.Equal(t, c.status, status, c.flags)
		assert.Regexp(t, c.stderr, stderr)
	}
	assert.Regexp(t, `^{"kind":"leak".*\n$`, contents(t, report))
}

func TestRunEnvironment(t *testing.T) {
	lib := marked(t)
	profile := tempFile(t, cutwin(t, 0, "info", "--backend=sim", "--json"))
	t.Chdir(filepath.Dir(profile))
	t.Setenv("LD_LIBRARY_PATH", "/mine")
	t.Setenv("CUTWIN_SCHEDULE", "eager")
	t.Setenv("CUTWIN_STALL", "overridden")
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	status, stdout, stderr := runScript(t, start+`printenv CUTWIN_SCHEDULE CUTWIN_STALL CUTWIN_DEVICES CUTWIN_TIMELINE
		echo "${LD_LIBRARY_PATH#*:}"; cd "${LD_LIBRARY_PATH%:*}"; readlink -f libcuda.so.1 libcuda.so`,
		"--lib", lib, "--stall=2s", "--devices=T4,my file.json", "--timeline=t.json")
	require.Equal(t, 0, status, stderr)
	assert.Equal(t, []string{"eager", "2s", "T4," + profile, filepath.Join(filepath.Dir(profile), "t.json"), "/mine", lib, lib, ""},
		strings.Split(stdout, "\n"))
	assert.NoError(t, os.Remove(scratch), "the run left files")
}

func TestRunLeavesTheProgramItsFlags(t *testing.T) {
	var stdout strings.Builder
	require.Equal(t, 0, execute(t.Context(), []string{"run", "--lib", marked(t), "sh", "-c", start + `printf '%s|' "$@"`, "sh", "--stall", "a b", "$HOME"}, &stdout, io.Discard))
	assert.Equal(t, "--stall|a b|$HOME|", stdout.String())
}

func TestRunCannotRun(t *testing.T) {
	lib, dir := marked(t), t.TempDir()
	missing, ran := filepath.Join(dir, "missing", "file"), filepath.Join(dir, "ran")
	for _, c := range [][]string{
		{"CUTWIN_SCHEDULE", "--schedule=soon"},
		{`"h1000"`, "--devices=h1000"},
		{`"races"`, "--checks=races"},
		{"KIND:NAME", "--ignore=race"},
		{"KIND:NAME", "--ignore=race: "},
		{"KIND:NAME", "--ignore=:scale"},
		{`unknown kind "races"`, "--ignore=races:scale"},
		{missing, "--report", missing},
		{missing, "--timeline", missing},
		{"same file", "--timeline", dir + "/a", "--report", dir + "/./a"},
		{"name of a file", "--report"},
		{"name of a file", "--timeline="},
		{missing, "--lib", missing},
		{"not a whole shared library", "--lib", tempFile(t, "text")},
		{"not cutwin's simulator", "--lib", compile(t, "int cuInit;")},
	} {
		assert.Contains(t, cutwin(t, 2, append(append([]string{"run", "--lib", lib}, c[1:]...), "--", "touch", ran)...), c[0])
	}
	assert.NoFileExists(t, ran)
	assert.Contains(t, cutwin(t, 2, "run", "--"), "no program")
	assert.Contains(t, cutwin(t, 2, "run", "--", missing), missing)
	assert.Contains(t, cutwin(t, 2, "run", "--", tempFile(t, "")), "permission denied")

	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("PATH", dir)
	assert.Regexp(t, `(?s)"go".*--lib`, cutwin(t, 2, "run", "--", "/bin/sh"))
}

// startRun starts the command as a process, and returns its standard error.
func startRun(t *testing.T, script string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "run", "--lib", marked(t), "--", "sh", "-c", script)
	cmd.Env = append(os.Environ(), childVariable+"=run", "TMPDIR="+t.TempDir())
	// The script may wait on its input, which stays open.
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return cmd, bufio.NewReader(stderr)
}

func TestRunReportsAtOnceAndPassesSignalsOn(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		if signal.Ignored(s) {
			continue
		}
		cmd, stderr := startRun(t, `trap 'echo caught >&2; exit 0' `+strconv.Itoa(int(s))+"; "+warn+"while :; do sleep 0.01; done")
		line, err := stderr.ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, line, "too wide")
		require.NoError(t, cmd.Process.Signal(s))
		rest, err := io.ReadAll(stderr)
		require.NoError(t, err)
		assert.Contains(t, string(rest), "caught", s)
		require.NoError(t, cmd.Wait(), s)
	}
}

func TestRunTakesTheProgramWithItWhenKilled(t *testing.T) {
	cmd, stderr := startRun(t, "echo >&2; read -r line")
	_, err := stderr.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Kill())
	// The pipe ends only once the program, which holds it too, is gone.
	_, err = io.ReadAll(stderr)
	require.NoError(t, err)
	require.ErrorContains(t, cmd.Wait(), "killed")
}
