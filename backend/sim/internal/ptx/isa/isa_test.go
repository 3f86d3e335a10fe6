package isa_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		dialect
		form, want string
	}{
		{dialect{"7.0", "sm_75"}, "redux.sync.add.u32 b32,b32,-1", "line 5, column 2: redux.sync.add.u32 needs .target sm_80 or later; the module has .version 7.0 and .target sm_75"},
		{dialect{"7.0", "sm_80"}, "add.bf16 b16,b16,b16", "needs .version 7.8 or later and .target sm_90 or later"},
		{dialect{"8.0", "sm_90"}, "wgmma.fence.sync.aligned", "needs .target sm_90a"},
		{dialect{"8.0", "sm_89"}, "mov.b32 b32,%clusterid.x", "%clusterid needs .target sm_90 or later"},
		{dialect{"7.4", "sm_80"}, "cp.async.ca.shared.global [b32],[b64],4,p", "needs .version 7.5 or later"},
		{dialect{"6.4", "sm_70"}, "vote.any.pred p,p", "is not valid from .version 6.4 and .target sm_70 on: it needs .sync"},
		{dialect{"7.0", "sm_90"}, "ret", "sm_90 needs .version 7.8 or later"},
		{dialect{"7.9", "sm_80"}, "ret", "there is no PTX of .version 7.9"},
		{dialect{"7.0", "sm_73"}, "ret", "there is no .target sm_73"},
		{newest, "ld.acquire.b32 b32,[b64]", "ld.acquire.b32 is not valid: an ordering needs a scope"},
		{newest, "add.f32 f32,f32,1", "add.f32 needs a float here, not an integer"},
		{newest, "ld.u32 f32,[b64]", "ld.u32 needs an integer here, not a float"},
		{newest, "membar.gl.sc", "it takes only a level"},
	} {
		err := load(c.kernel(c.form))
		require.ErrorContains(t, err, c.want)
		assert.NotErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestTheFirstDialectOfAFormTakesIt(t *testing.T) {
	for form, d := range map[string]dialect{
		"redux.sync.add.u32 b32,b32,-1":               {"7.0", "sm_80"},
		"cp.async.ca.shared.global [b32],[b64],4,b32": {"7.0", "sm_80"},
		"vote.any.pred p,p":                           {"6.3", "sm_75"},
		"shfl.up.b32 b32,b32,1,0":                     {"9.0", "compute_62"},
	} {
		assert.NoError(t, load(d.kernel(form)), form)
	}
}

func TestARangeOfRegistersHasTheTypeOfItsScope(t *testing.T) {
	const head = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { .reg .f32 %f<2>; { .reg .u32 %x<2>; add.u32 %x1, %x1, 1; }"
	require.NoError(t, load(head+"{ .reg .s32 %x<2>; add.u32 %x1, %x1, 1; } }"))
	require.ErrorContains(t, load(head+"{ .reg .f32 %x<2>; add.u32 %x1, %x1, 1; } }"), "needs an integer here, not a float")
}
