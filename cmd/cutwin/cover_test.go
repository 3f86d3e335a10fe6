package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inProject makes the working folder a new one with the given files.
func inProject(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestCoverMergesAndShows(t *testing.T) {
	inProject(t, map[string]string{
		"gpu/k.cu": "one\n</td><script>alert(1)</script>\nthree\nfour\nfive\n", "a/twin.cu": "", "b/twin.cu": "",
		"a.lcov": "#no line information:_Z4bareIiEvv\nSF:k.cu\nFN:3,_Z5scaleIfEvPT_\nFNDA:0,_Z5scaleIfEvPT_\nDA:1,2\nDA:2,0\nDA:3,0\nDA:5,0\nend_of_record\n",
		"b.lcov": "SF:/elsewhere/gpu/k.cu\nDA:1,3\nDA:2,1\nend_of_record\nSF:twin.cu\nDA:9,1\nend_of_record\nSF:<b>\x1b.cu\nDA:1,1\nend_of_record\n",
	})
	assert.Equal(t, `File          Lines  Covered  Not covered
gpu/k.cu      4      50.0%    3-5
"<b>\x1b.cu"  1      100.0%
twin.cu       1      100.0%
total         6      66.6%
never run: scale<float>(float*), gpu/k.cu:3
no line information, so not measured: bare<int>(). Compile with -lineinfo.
`, cutwin(t, 0, "cover", "--html", "page.html", "--lcov", "all.lcov", "--min", "66.6", "a.lcov", "b.lcov"))
	assert.Contains(t, contents(t, "all.lcov"), "DA:1,5\nDA:2,1\nDA:3,0\n")
	page := contents(t, "page.html")
	assert.Contains(t, page, `class="hit"><td>2</td><td>1</td><td>&lt;/td&gt;&lt;script&gt;alert(1)`)
	assert.Contains(t, page, `class="miss"><td>3</td><td>0</td><td>three`)
	assert.Contains(t, page, "<tr><td>4</td><td></td><td>four")
	assert.Contains(t, page, "The source was not found")
	assert.NotRegexp(t, `<script|<b>|<float>|<int>|http|src=|ZgotmplZ`, page)
	assert.Contains(t, cutwin(t, 1, "cover", "--min", "66.7", "all.lcov"), "coverage is 66.6%, under --min 66.7")
}

func TestCoverRunsACommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	inProject(t, nil)
	const script = `printf 'SF:k.cu\nDA:1,1\nend_of_record\n' >>"$CUTWIN_COVER"`
	assert.Contains(t, cutwin(t, 0, "cover", "--min", "100", "--", "sh", "-c", script), "100.0%")
	assert.Regexp(t, `100.0%\ncutwin: sh failed: exit status 3`, cutwin(t, 1, "cover", "--", "sh", "-c", script+"; exit 3"))
	assert.Contains(t, cutwin(t, 1, "cover", "--", "true"), "nothing was measured")
}

func TestCoverRefuses(t *testing.T) {
	inProject(t, map[string]string{"cover.out": "mode: set\n"})
	for want, args := range map[string][]string{
		"nothing to measure": {"cover"}, "put -- before it": {"cover", "go", "test"}, "line 1 is not LCOV": {"cover", "cover.out"},
		"from 0 to 100": {"cover", "--min", "NaN", "cover.out"}, "would replace": {"cover", "--html", "cover.out", "cover.out"},
		"cannot write": {"cover", "--html", "no/page.html", "--", "true"}, "not found": {"cover", "--", "no-such-command"},
	} {
		assert.Contains(t, cutwin(t, 2, args...), want)
	}
	if runtime.GOOS == "linux" {
		assert.Contains(t, cutwin(t, 2, "run", "--cover", "cover.out", "--", "true"), "line 1 is not LCOV")
		assert.Contains(t, cutwin(t, 2, "run", "--cover", "x", "--report", "x", "--", "true"), "a file of its own")
	}
}
