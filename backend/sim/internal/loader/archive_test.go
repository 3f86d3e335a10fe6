package loader

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

func TestTheGridsBarrierStandsInForTheDeviceRuntimesPTX(t *testing.T) {
	const barrier = ".func (.param .b32 e) cudaCGSynchronize(.param .b64 h, .param .b32 flags)"
	parse := func(body string) []source {
		text := []byte(".version 8.0\n.target sm_75\n.address_size 64\n" + body)
		parsed, err := syntax.Parse(text)
		require.NoError(t, err)
		return []source{{name: "input", text: text, parsed: parsed}}
	}
	l, err := NewLink(nil)
	require.NoError(t, err)
	require.NoError(t, l.Add(Input{sources: parse(".extern " + barrier + `;
		.visible .entry k() { .param .b64 h; .param .b32 flags; .param .b32 e; call (e), cudaCGSynchronize, (h, flags); ret; }`)}))
	require.NoError(t, l.Add(Input{members: parse(".extern .func ofTheDriver();\n.visible " + barrier + "{ call ofTheDriver, (); ret; }")}))
	image, err := l.Complete(cu.Success)
	require.NoError(t, err)
	assert.Contains(t, string(image), "cudaCGGetIntrinsicHandle")
	assert.NotContains(t, string(image), "ofTheDriver")
}
