package lcov

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecordsOfOneFileAddUp(t *testing.T) {
	p, err := Parse([]byte("\ufeffTN:x\r\nSF:C:\\a b.cu\r\nFN:3,9,f<a, b>\r\nFNDA:0,f<a, b>\r\nDA:4,1,sum\r\nDA:3,0\r\nBRDA:3,0,0,-\r\nend_of_record\r\n" +
		"#no line information:k\n# other\nSF:C:\\a b.cu\nDA:4,18446744073709551615\nend_of_record"))
	require.NoError(t, err)
	assert.EqualValues(t, math.MaxInt64, p.Files[`C:\a b.cu`].Lines[4])
	const want = "#no line information:k\nTN:\nSF:C:\\a b.cu\nFN:3,f<a, b>\nFNDA:0,f<a, b>\nFNF:1\nFNH:0\nDA:3,0\nDA:4,9223372036854775807\nLF:2\nLH:1\nend_of_record\n"
	assert.Equal(t, want, string(p.Marshal()))
	again, err := Parse([]byte(want))
	require.NoError(t, err)
	assert.Equal(t, p, again)
}

func TestWhatIsNotLCOVIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"mode: set": "line 1", "DA:1,1": "line 1", "SF:\n": "line 1", "SF:a\nDA:0,1": "line 2", "SF:a\nDA:1,-1": "line 2",
		"SF:a\nFN:x,f": "line 2", "SF:a\nFNDA:1": "line 2", "SF:a\nSF:b": "line 2", "SF:a\nDA:1,1\n": "cut short",
	} {
		_, err := Parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestProcessesTakeTurns(t *testing.T) {
	const variable, processes, turns = "LCOV_TEST_FILE", 3, 40
	var one Profile
	one.File("new\nline.cu").AddLine(1, 1)
	if path := os.Getenv(variable); path != "" {
		for range turns {
			require.NoError(t, one.AddTo(path))
		}
		return
	}
	path := filepath.Join(t.TempDir(), "all.lcov")
	var all []*exec.Cmd
	for range processes {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env, all = append(os.Environ(), variable+"="+path, "GORACE=atexit_sleep_ms=0"), append(all, cmd)
		require.NoError(t, cmd.Start())
	}
	for _, cmd := range all {
		require.NoError(t, cmd.Wait())
	}
	p, err := ReadFile(path)
	require.NoError(t, err)
	assert.EqualValues(t, processes*turns, p.Files["new?line.cu"].Lines[1])
}

func TestLinesAsEditorsSaveThem(t *testing.T) {
	for _, end := range []string{"\r", "\r\n", " \n\t\n"} {
		p, err := Parse([]byte("TN:" + end + "SF:k.cu" + end + "DA:7,2" + end + "end_of_record" + end))
		require.NoError(t, err, "%q", end)
		assert.Equal(t, uint64(2), p.File("k.cu").Lines[7], "%q", end)
	}
}
