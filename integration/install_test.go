//go:build linux && cgo

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

const (
	modulePath = "github.com/cutwin/cutwin"
	release    = "v0.1.0"
)

// stranger is a user with empty caches, but for Go's build cache, and no network.
type stranger struct {
	home string
	env  []string
}

func newStranger(t *testing.T, proxies []string, env ...string) stranger {
	t.Helper()
	home := filepath.Join(t.TempDir(), "my home")
	require.NoError(t, os.CopyFS(home, os.DirFS(testlib.Path(t, "integration/testdata/stranger"))))
	return stranger{home, append([]string{
		"GOPROXY=file://" + strings.Join(proxies, ",file://"), "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off", "CUTWIN_REPORT=",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		// With no paths in what is compiled, the build cache serves every stranger and every run.
		"GOFLAGS=-modcacherw -trimpath '" + quickly + "'", "GOCACHE=" + goEnv(t, "GOCACHE"),
		"GOMODCACHE=" + filepath.Join(home, ".modules"), "GOBIN=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
	}, env...)}
}

func goEnv(t *testing.T, name string) string {
	t.Helper()
	value, _ := testlib.Run(t, nil, "go", "env", name)
	return strings.TrimSpace(value)
}

func (s stranger) with(env ...string) stranger { return stranger{s.home, slices.Concat(s.env, env)} }

// run runs a command that must end with status, and returns all that it printed.
func (s stranger) run(t *testing.T, status int, name string, args ...string) string {
	t.Helper()
	cmd := testlib.Command(t, s.env, name, args...)
	cmd.Dir = s.home
	out, err := cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s %q: %v\n%s", name, args, err, out)
	return string(out)
}

func (s stranger) testsPass(t *testing.T) {
	t.Helper()
	assert.Regexp(t, `(?s)PASS: TestSimulator.*PASS: TestMock`, s.run(t, 0, "go", "test", "-vet=off", "-count=1", "-v"))
}

// files lists all that goes into the stranger's programs from this module.
func (s stranger) files(t *testing.T) string {
	t.Helper()
	const format = `{{if and .Module (eq .Module.Path "` + modulePath + `")}}` +
		`{{.ImportPath}} {{.GoFiles}} {{.CgoFiles}} {{.CFiles}} {{.HFiles}} {{.SFiles}} {{.EmbedFiles}}{{end}}`
	return s.run(t, 0, "go", "list", "-deps", "-f", format,
		modulePath+"/backend/cutest", modulePath+"/mocks", modulePath+"/cmd/cutwin", modulePath+"/cmd/libcuda")
}

func (s stranger) gets(t *testing.T) {
	t.Helper()
	s.run(t, 0, "go", "mod", "init", "example.com/stranger")
	s.run(t, 0, "go", "get", modulePath+"/backend/cutest@"+release, modulePath+"/mocks@"+release)
	s.run(t, 0, "go", "get", "-tool", modulePath+"/cmd/cutwin@"+release, modulePath+"/cmd/libcuda@"+release)
}

// uses runs a test with the library, and a program with the command.
func (s stranger) uses(t *testing.T) {
	s.testsPass(t)

	s.run(t, 0, "go", "build")
	s.run(t, 0, "go", "install", modulePath+"/cmd/cutwin@"+release)
	first := s.with("GOPROXY=off").run(t, 0, "./cutwin", "run", "--", "./stranger")
	assert.Regexp(t, `^cutwin: building .*/my home/.cache/cutwin/.* from `+modulePath+"@"+release+", once\n$", first)

	noGo := s.with("PATH=")
	assert.Empty(t, noGo.run(t, 0, "./cutwin", "run", "--", "./stranger"))
	found := noGo.run(t, 1, "./cutwin", "run", "--", "/bin/sh", "-c", "./stranger leak; ./stranger leak")
	assert.Regexp(t, `(?s)^cutwin: leak: .*64 bytes.*2 errors and 0 warnings \(2 leak\)\n$`, found)
	assert.Empty(t, noGo.run(t, 0, "./cutwin", "run", "--", runtimeClient(t), "launches"))

	s.run(t, 0, "./cutwin", "libs", "my libs")
	bare := noGo.with("XDG_CACHE_HOME=" + t.TempDir())
	assert.Empty(t, bare.run(t, 0, "./cutwin", "run", "--lib", "my libs", "--", runtimeClient(t), "launches"))
}

// publish returns a git repository that holds the working tree as a release.
func publish(t *testing.T) string {
	t.Helper()
	repo := t.TempDir()
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_DIR=" + repo, "GIT_INDEX_FILE=" + filepath.Join(repo, "index")}
	testlib.Run(t, env, "git", "init", "-q", "--bare")
	for _, args := range [][]string{{"add", "-A"}, {"commit", "-qm", "Release"}, {"tag", release}} {
		testlib.Run(t, env, "git", append([]string{"--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	return repo
}

// TestInstall fetches the module from git, as a zip file and into a vendor folder, and uses each.
func TestInstall(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	testlib.SlowBuild(t)
	t.Parallel()
	// A module cache is laid out as a proxy is.
	testlib.Run(t, nil, "go", "mod", "download")
	others := filepath.Join(goEnv(t, "GOMODCACHE"), "cache", "download")

	git := newStranger(t, []string{others}, "GONOPROXY="+modulePath, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+publish(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	git.run(t, 0, "go", "mod", "download", modulePath+"@"+release)
	proxy, versions := t.TempDir(), filepath.Join(modulePath, "@v")
	require.NoError(t, os.CopyFS(filepath.Join(proxy, versions), os.DirFS(filepath.Join(git.home, ".modules/cache/download", versions))))
	zip := newStranger(t, []string{proxy, others})

	want := stranger{home: testlib.Path(t, ".")}.files(t)
	require.Contains(t, want, "h100.json")
	for _, s := range []stranger{git, zip} {
		s.gets(t)
		assert.Equal(t, want, s.files(t))
	}
	vendored := newStranger(t, []string{proxy, others}).with("GOMODCACHE=" + filepath.Join(zip.home, ".modules"))
	vendored.gets(t)
	vendored.run(t, 0, "go", "mod", "vendor")
	vendored = vendored.with("GOPROXY=off", "GOMODCACHE="+t.TempDir())
	assert.Equal(t, want, vendored.files(t))

	for name, use := range map[string]func(*testing.T){"git": git.uses, "zip": zip.uses, "tutorial": zip.followsTheTutorial, "vendor": func(t *testing.T) {
		vendored.testsPass(t)
		vendored.run(t, 0, "go", "build")
		assert.Regexp(t, "^cutwin: building .*, once\n$",
			vendored.with("GOPROXY=file://"+proxy+",file://"+others).run(t, 0, "go", "tool", "cutwin", "run", "--", "./stranger"))
	}} {
		t.Run(name, use)
	}
}
