package interp_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

func TestPhases(t *testing.T) {
	const (
		wait, trigger = "griddepcontrol.wait;", "griddepcontrol.launch_dependents;"
		load          = "ld.global.u32 %res, [%d0];"
	)
	for _, c := range []struct {
		name, body string
		threads    [watch.Phases]int
	}{
		{"no wait", load, [...]int{64, 0}},
		{"wait", wait + load, [...]int{0, 0}},
		{"late wait", load + wait, [...]int{64, 0}},
		{"one waits", "@%p0 " + wait + load, [...]int{63, 0}},
		{"one waits, then a barrier", "@%p0 " + wait + "bar.sync 0;" + load, [...]int{0, 0}},
		{"a barrier, then one waits", "bar.sync 0; @%p0 " + wait + load, [...]int{63, 0}},
		{"a poll", "ld.volatile.global.u32 %r9, [%mem];" + load, [...]int{0, 0}},
		{"trigger", wait + trigger + load, [...]int{0, 64}},
		{"late trigger", wait + load + trigger, [...]int{0, 0}},
		{"both", "@%p0 " + trigger + load, [...]int{64, 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			st := snippet{block: 64, body: ".shared .b32 s; mad.wide.u32 %d0, %t, 4, %mem; setp.eq.u32 %p0, %t, 0;" + c.body + "st.shared.u32 [s], %res; ret;"}.stage(t)
			st.keepLedger()
			var ledgers [watch.Phases]*ledger
			for phase := range ledgers {
				ledgers[phase] = &ledger{touches: map[touch]int{}}
				st.options.Phases[phase] = ledgers[phase].NewRecorder
			}
			require.NoError(t, st.Launch(st.launch))
			var threads [watch.Phases]int
			for phase, l := range ledgers {
				for lane := range uint64(64) {
					threads[phase] += l.touches[touch{effect.Load, st.mem + 4*lane}]
				}
			}
			require.Equal(t, c.threads, threads)
		})
	}
}
