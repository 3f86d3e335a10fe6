package global

import "sync"

// A launch's filters, logs and histories are most of what it allocates, and the next launch needs the like.
var (
	spareFilters = sync.Pool{New: func() any { return new(filterPage) }}
	spareLogs    = sync.Pool{New: func() any { return new(log) }}
	sparePairs   = sync.Pool{New: func() any { return new(wordPairs) }}
)

// wordPairs is those of a page whose granule is a word.
type wordPairs = [pageBytes / 4][2]mark

func newPairs(shift int) [][2]mark {
	if pageBytes>>shift == len(wordPairs{}) {
		return sparePairs.Get().(*wordPairs)[:]
	}
	return make([][2]mark, pageBytes>>shift)
}

// Recycle is the last call, once the launch has ended.
func (l *Launch) Recycle() {
	for _, r := range l.areas {
		for i := range r.filter.pages {
			if p := r.filter.pages[i].Load(); p != nil {
				*p = filterPage{}
				spareFilters.Put(p)
			}
		}
		for _, g := range r.logs {
			*g = log{entries: g.entries[:0], words: g.words[:0]}
			spareLogs.Put(g)
		}
		for _, folder := range r.history.folders {
			for i := 0; folder != nil && i < len(folder); i++ {
				if p := folder[i]; p != nil && len(p.pairs) == len(wordPairs{}) {
					clear(p.pairs)
					sparePairs.Put((*wordPairs)(p.pairs))
				}
			}
		}
	}
	l.areas = nil
}
