//go:build linux && cgo

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProcessesShareMemoryAndEvents(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ipc_flags_pass_data_both_ways", "ipc_event_orders_the_importer", "ipc_files_carry_allocations_and_pools"} {
		status, output := cutwinRun(t, "--strict", process(t), name)
		assert.Zero(t, status, "%s: %s", name, output)
	}
}

func TestAKilledExporterHangsNobody(t *testing.T) {
	t.Parallel()
	status, output := cutwinRun(t, process(t), "ipc_exporter_is_killed")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "nothing hung")
	assert.Contains(t, output, "a process that shared memory or events with this one has ended")
}
