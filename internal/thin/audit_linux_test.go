package thin

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAuditorServesAnyThread(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("it needs gcc")
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, sources))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.c"), []byte(`#include <dlfcn.h>
#include <pthread.h>
static void *load(void *name) { return dlopen(name, RTLD_NOW); }
int main(void) {
	pthread_t other;
	void *library = 0;
	return pthread_create(&other, 0, load, "/absent/libcuda.so.580.95") || pthread_join(other, &library) || !library;
}`), 0o600))
	require.NoError(t, cc(t.Context(), dir, append([]string{"src/audit/audit.c", "-ldl", "-o", Audit}, flags...)))
	require.NoError(t, cc(t.Context(), dir, []string{"-shared", "-x", "c", os.DevNull, "-o", Driver}))
	require.NoError(t, cc(t.Context(), dir, []string{"main.c", "-pthread", "-ldl", "-o", "main"}))
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "main"))
	cmd.Env = []string{"LD_AUDIT=" + filepath.Join(dir, Audit)}
	out, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", out)
}
