package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/backend/fault"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
	"github.com/cutwin/cutwin/internal/lcov"
)

func primary(t *testing.T, drv cu.Driver) cu.Context {
	t.Helper()
	dev, err := drv.Device(0)
	require.NoError(t, err)
	gpu, err := dev.PrimaryContext()
	require.NoError(t, err)
	return gpu
}

func start(t *testing.T, w weights[table], opts ...sim.Option) *model {
	t.Helper()
	cutest.FailOnWarnings(t)
	m, err := newModel(t.Context(), primary(t, cutest.OpenDriver(t, opts...)), w)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return m
}

func TestItAgreesWithTheCPU(t *testing.T) {
	cutest.Explore(t, 3, func(t *testing.T) {
		w := randomWeights(2)
		m := start(t, w, sim.WithMoreChecks(sim.NaN))
		for _, text := range []string{sample, "\xff", "shorter"} {
			require.NoError(t, check(t.Context(), m, w, []byte(text)))
		}
		w.key = w.query
		require.ErrorContains(t, check(t.Context(), m, w, []byte(sample)), "on the CPU", "the tolerance is too wide to show a wrong weight")
	})
}

func TestEveryLineOfTheKernelsRuns(t *testing.T) {
	file, w := filepath.Join(t.TempDir(), "kernels.lcov"), randomWeights(2)
	drv, err := sim.New(sim.WithCoverage(file))
	require.NoError(t, err)
	m, err := newModel(t.Context(), primary(t, drv), w)
	require.NoError(t, err)
	require.NoError(t, check(t.Context(), m, w, []byte(sample)))
	require.NoError(t, m.Close())
	require.NoError(t, drv.Close())
	profile, err := lcov.ReadFile(file)
	require.NoError(t, err)
	covered, all := profile.Lines()
	assert.Greater(t, all, 15)
	assert.Equal(t, all, covered)
}

func TestAFindingNamesTheCallerOfABoundKernel(t *testing.T) {
	w := randomWeights(2)
	w.positions.values[0], w.up.values[0] = half.F16(1e4), half.F16(6e4)
	_, err := start(t, w, sim.WithMoreChecks(sim.NaN)).logits(t.Context(), []byte("a"))
	require.NoError(t, err)
	cutest.Expect(t, sim.NaN, "gelu")
	assert.Regexp(t, `(?s)cvt.rn.f16.f32 .* at model.go:\d+ .*layers.cu:31`, cutest.Findings(t)[0].Message)
}

func TestAFailedSetupLeaksNothing(t *testing.T) {
	cutest.FailOnWarnings(t)
	drv, err := fault.Wrap(cutest.OpenDriver(t), fault.MemoryLimit(64<<10))
	require.NoError(t, err)
	_, err = newModel(t.Context(), primary(t, drv), randomWeights(2))
	require.ErrorIs(t, err, cu.ErrOutOfMemory)
}

func TestItServesManyClients(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	go func() { stdout.CloseWithError(run(ctx, []string{"--listen", "127.0.0.1:0"}, stdout)) }()
	var url string
	lines := bufio.NewScanner(output)
	for found := false; !found && lines.Scan(); {
		url, found = strings.CutPrefix(lines.Text(), "serving  ")
	}
	require.NoError(t, lines.Err())
	var clients sync.WaitGroup
	for text, status := range map[string]int{"one": 200, "two": 200, sample: 200, "": 400, sample + ".": 400} {
		clients.Go(func() {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(text))
			response, err := http.DefaultClient.Do(request)
			if !assert.NoError(t, err) { //nolint:testifylint // this is not the test's goroutine
				return
			}
			defer response.Body.Close()
			var got answer
			if assert.Equal(t, status, response.StatusCode) && status == http.StatusOK && assert.NoError(t, json.NewDecoder(response.Body).Decode(&got)) {
				assert.InDeltaSlice(t, reference(randomWeights(1), []byte(text)), got.Logits, tolerance)
			}
		})
	}
	clients.Wait()
	http.DefaultClient.CloseIdleConnections()
	stop()
	assert.False(t, lines.Scan())
	require.NoError(t, lines.Err())
}
