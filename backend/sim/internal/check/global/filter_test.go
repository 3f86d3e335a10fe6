package global

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

func TestCombsSetTheBitsOfTheirRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		pitch := 2 + rng.IntN(31)
		rows := effect.ByteRows{Offset: rng.IntN(200), Bytes: 1 + rng.IntN(pitch-1), Pitch: pitch, Count: 1 + rng.IntN(40)}
		got, want := newFilter(2000, 1), newFilter(2000, 1)
		require.Zero(t, got.setComb(stored, &rows))
		for i := range rows.Count {
			want.setRange(stored, uint32(rows.Offset+i*pitch), uint32(rows.Bytes))
		}
		for i := range wordsPerPage {
			require.Equal(t, want.pages[0].Load()[i][stored].Load(), got.pages[0].Load()[i][stored].Load(), "%+v", rows)
		}
	}
}
