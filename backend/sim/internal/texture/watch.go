package texture

// Access is a way to use texels.
type Access uint8

// The ways. Only surfaces write and reduce.
const (
	Read Access = iota
	Write
	Reduce
)

// Watcher is told of an access of n bytes. Offsets count in the array's layout, or in
// the block of memory. A place counts whether or not it is mapped; a border, or a
// place out of bounds, does not.
type Watcher func(off, n int, how Access)

// Watched returns a copy that tells watch of each texel with a weight, or of its
// whole block if it is compressed. One instruction may tell of the same bytes twice.
func (t *Texture) Watched(watch Watcher) *Texture {
	watched := *t
	watched.watch = watch
	return &watched
}

// WatchAll gives a copy from Watched a quicker way to tell of reading n bytes at base plus each offset. It may use either.
func (t *Texture) WatchAll(watch func(base int, offsets []uint32, n int)) { t.watchAll = watch }

// Watched returns a copy that tells watch of each access.
func (s *Surface) Watched(watch Watcher) *Surface {
	watched := *s
	watched.watch = watch
	return &watched
}

func (s *source) report(im *image, x, y, z, n int, how Access) {
	if im.level == nil {
		s.watch(s.offset+y*im.pitch+x, n, how)
	} else {
		s.watch(im.level.Offset(x, y, z), n, how)
	}
}
