package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// Both warps wait as cuda::barrier does, with a timer. The copy has 16 bytes. Thread 0 issues
// it after some milliseconds, in each of which it uses another mbarrier.
const backoffPTX = `.version 8.0
.target sm_90
.address_size 64
.visible .entry backoff(.param .u64 from, .param .u32 bytes, .param .u32 pauses) {
	.reg .b32 t, n; .reg .b64 src, now; .reg .pred p;
	.shared .align 16 .b8 tile[16]; .shared .align 8 .b64 full, other;
	mov.u32 t, %tid.x; setp.eq.u32 p, t, 0;
	@p mbarrier.init.shared.b64 [full], 1;
	@p mbarrier.init.shared.b64 [other], 1;
	bar.sync 0;
	@!p bra wait;
	ld.param.u32 n, [bytes]; mbarrier.arrive.expect_tx.shared.b64 _, [full], n;
	ld.param.u32 n, [pauses];
pause:
	nanosleep.u32 1000000; mbarrier.arrive.shared.b64 _, [other];
	sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra pause;
	ld.param.u64 src, [from]; cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [src], 16, [full];
wait:
	mov.u64 now, %globaltimer; setp.lt.u64 p, now, 1000; selp.u32 n, 100, 1000000, p; nanosleep.u32 n;
	mbarrier.try_wait.parity.shared.b64 p, [full], 0; @!p bra wait;
	ret;
}`

func TestAWaitWithATimerShowsAWrongCountOfBytes(t *testing.T) {
	launch := func(r *rig, bytes, pauses uint32) error {
		s, config := r.stream(""), cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 64}}
		r.ok(s.Launch(r.function([]byte(backoffPTX), "backoff"), config, r.words("", 1, 2, 3, 4), bytes, pauses))
		return s.Synchronize(r.t.Context())
	}
	inBubble(t, func(t *testing.T, r *rig) {
		require.NoError(t, launch(r, 16, 3000), "a copy that only comes late")
		assert.Empty(t, r.findings)
		require.ErrorIs(t, launch(r, 32, 1), cu.ErrLaunchTimeout)
		r.onlyFinds(sim.Barrier, "expects 32 bytes, and its copies bring 16")
	})
}
