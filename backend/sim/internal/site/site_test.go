package site

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/internal/simext"
)

func thisLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("site_test.go:%d", line)
}

func both() (fast, portable Site, line string) { return Here(nil), Site{walkPortably()}, thisLine() }

func deep(n int) (Site, Site, string) {
	if n == 0 {
		return both()
	}
	return deep(n - 1)
}

func TestBothWalksFindTheCallers(t *testing.T) {
	// At some depth the stack moves during the walk.
	for depth := range 200 {
		clear(recentTrails[:])
		allTrails.Clear()
		done := make(chan struct{})
		go func() {
			defer close(done)
			fast, portable, want := deep(depth)
			assert.Equal(t, want, fast.Line())
			assert.Equal(t, fast.Phrase("made"), portable.Phrase("made"))
			assert.Len(t, Mention{Site: fast}.Frames(), min(depth+3, simext.MostFrames))
		}()
		<-done
	}
}

func TestAStackHasOnlyTheUsersFrames(t *testing.T) {
	assert.Equal(t, ", made at "+thisLine(), Here(nil).Phrase("made"))
	var inner string
	var at Site
	helper := func() { at, inner = Here(nil), thisLine() }
	outer, _ := thisLine(), sync.OnceValue(func() bool { helper(); return true })()
	assert.Equal(t, fmt.Sprintf(", made at %s (from %s, %s)", inner, outer, outer), at.Phrase("made"))
}

func TestAStackThatWasSeenCostsNoMemory(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() { Here(nil) }))
}

type symbols []simext.Frame

func (s symbols) Frames(string) []simext.Frame { return s }

func TestPhraseOfACallFromC(t *testing.T) {
	phrase := func(c Call) string { return Here(func() Call { return c }).Phrase("made") }
	assert.Empty(t, phrase(Call{}))
	assert.Equal(t, ", made in call 7 (cuInit)", phrase(Call{"cuInit", 7, nil}))
	assert.Equal(t, ", made in call 7 (cuInit) at a.c:3 in f (from a.out+0x10 in g, b.so+0x20)", phrase(Call{"cuInit", 7, symbols{
		{Function: "f", File: "/src/a.c", Line: 3}, {Function: "g", Object: "/bin/a.out", Offset: 16}, {Object: "b.so", Offset: 32},
	}}))
}
