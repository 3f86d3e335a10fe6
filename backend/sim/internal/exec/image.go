package exec

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Image is a texture or a surface as kernels see it.
type Image struct {
	// Number is 0 once it is closed. Launches read it with no lock.
	Number atomic.Uint64
	// Life stands for the object itself.
	Life effect.Region
	in   *Context
	// One of these two is set while it is open.
	Texture *texture.Texture
	Surface *texture.Surface
	// One of these two is set likewise.
	Store  *command.Storage
	Linear *Linear
	// closed is the last submission that may still use it, and quiet says that such a use is no mistake.
	closed hb.Time
	quiet  bool
}

// ReferenceName names the image that is bound to a texture or surface reference.
type ReferenceName string

func (n ReferenceName) String() string { return fmt.Sprintf("reference %q", string(n)) }

// Labels implements [effect.Subject].
func (n ReferenceName) Labels() []string { return []string{string(n)} }

// Images is a machine's textures and surfaces: the open ones, and the latest closed.
type Images struct {
	byNumber map[uint64]*Image
	closed   []uint64
	last     uint64
}

const closedImages = 1 << 12

// Add gives an image of c its number.
func (all *Images) Add(c *Context, im *Image) {
	if all.byNumber == nil {
		all.byNumber = map[uint64]*Image{}
	}
	all.last++
	im.in, all.byNumber[all.last] = c, im
	im.Number.Store(all.last)
}

// Remove closes an image, whose Life is freed. As on cards, the work that is pending can still use it.
// Unless quiet is set, such a use is reported.
func (all *Images) Remove(im *Image, quiet bool) {
	number, pending := im.Number.Swap(0), im.in.Group.Tails()
	im.closed, im.quiet = im.in.Machine.Host.Now(), quiet
	left := len(pending) + 1
	ended := func() {
		if left--; left == 0 {
			all.forget(im, number)
		}
	}
	for _, op := range pending {
		Of(op).OnEnd(ended)
	}
	ended()
}

// forget makes an image let go of its memory.
func (all *Images) forget(im *Image, number uint64) {
	im.Texture, im.Surface, im.Store, im.Linear, im.Life.Shadow = nil, nil, nil, nil, nil
	if all.closed = append(all.closed, number); len(all.closed) > closedImages {
		delete(all.byNumber, all.closed[0])
		all.closed = all.closed[1:]
	}
}

// Linear is the memory under a texture. As on a card, that is whatever lies at its
// address when a kernel runs.
type Linear struct {
	Resource cu.Resource
	Desc     cu.TextureDesc
	// at is what was last found there, for the kernel of user.
	at   vm.Place
	user *Op
}

// Find returns the memory that lies under the texture now.
func (l *Linear) Find(space *vm.Space) (texture.Resource, error) {
	var rows texture.Pitched
	var bytes int
	linear, isLinear := l.Resource.(cu.LinearResource)
	if r, isPitched := l.Resource.(cu.PitchedResource); isPitched {
		rows = texture.Pitched{Width: r.Width, Height: r.Height, Pitch: r.Plane.Pitch}
		rows.Ptr, rows.Format, rows.Channels = r.Plane.Ptr, r.Format, r.Channels
		bytes = (r.Height-1)*r.Plane.Pitch + r.Width*r.Format.ElementBytes(r.Channels)
	} else {
		rows.Ptr, rows.Format, rows.Channels, bytes = linear.Ptr, linear.Format, linear.Channels, linear.Bytes
	}
	p, err := space.Resolve(rows.Ptr, bytes)
	if err != nil {
		// The texture unit says better what is wrong with the size.
		if p, err = space.Resolve(rows.Ptr, 0); err != nil {
			return nil, err
		}
	}
	l.at = p
	if rows.Block, rows.Offset = p.Block, p.Offset; isLinear {
		return texture.Linear{Memory: rows.Memory, Bytes: linear.Bytes}, nil
	}
	return rows, nil
}

// reopen readies a texture over memory for op's kernel.
func (im *Image) reopen(op *Op) error {
	l := im.Linear
	if l.user == op && l.at.Pieces == nil && l.at.Freed == nil {
		return nil
	}
	source, err := l.Find(op.in.Machine.Space)
	if err != nil {
		return err
	}
	t, err := texture.New(source, l.Desc, nil, op.in.Card.Attr)
	if err = cmp.Or(err, op.in.Permits(l.at, false)); err == nil {
		im.Texture, l.user = t, op
	}
	return err
}

// image returns the image that a kernel of op names, ready for use, or else why it is not.
// Both are nil if it has never existed in op's context.
func (op *Op) image(number uint64) (*Image, *effect.Fault) {
	im := op.in.Machine.Images.byNumber[number]
	freed := func(r *effect.Region) *effect.Fault {
		return &effect.Fault{Cause: effect.FreedTexels, Region: r, What: effect.Textf("%v is used through %v after it was freed", r.Name, im.Life.Name)}
	}
	switch {
	case im == nil || im.in != op.in:
		return nil, nil
	case im.Life.Freed != nil && (op.Submitted > im.closed || im.Store == nil && im.Linear == nil):
		return nil, &effect.Fault{Cause: effect.ClosedObject, Region: &im.Life}
	case im.Store != nil && im.Store.Region.Freed != nil:
		return nil, freed(&im.Store.Region)
	case im.Store != nil:
		return im, nil
	}
	before := im.Linear.at
	switch err := im.reopen(op); {
	case err == nil:
		return im, nil
	case before.Freed != nil:
		return nil, freed(&before.Region)
	default:
		why, _ := vm.Why(err)
		return nil, &effect.Fault{Cause: effect.UnreachableTexels, Verb: "used", What: effect.Textf("%v cannot read its memory: %v", im.Life.Name, why)}
	}
}

// late returns the fault of using an image that has been closed since the work was submitted, or nil. It stops nothing.
func (im *Image) late() *effect.Fault {
	if im.Life.Freed == nil || im.quiet {
		return nil
	}
	return &effect.Fault{Cause: effect.ClosedObject, Region: &im.Life}
}

// each calls f with the regions that a use of im needs. Its Life is shared, as arrays and their pools are.
func (im *Image) each(f func(*effect.Region)) {
	if f(&im.Life); im.Linear != nil {
		f(&im.Linear.at.Region)
	}
}

// texelFunc hears of an access to [lo, hi) of a watched region. used says that their value matters.
type texelFunc func(r *effect.Region, access effect.AccessKind, lo, hi int, used bool)

// watcher returns what passes the accesses to an image's texels on to note, if they are
// watched, and to m, which may be nil. It is nil if neither wants them.
func (im *Image) watcher(note texelFunc, m *effect.Meter) texture.Watcher {
	var tell texture.Watcher
	if im.Life.Watched() {
		tell = im.teller(note)
	}
	// An array has no address, so no window can cover it.
	if m == nil || im.Linear == nil {
		return tell
	}
	origin := uint64(im.Linear.at.Addr)
	return func(off, n int, how texture.Access) {
		if m.Add(origin+uint64(off), n, 1); tell != nil {
			tell(off, n, how)
		}
	}
}

func (im *Image) teller(note texelFunc) texture.Watcher {
	kinds := [...]effect.AccessKind{texture.Read: effect.Load, texture.Write: effect.Store, texture.Reduce: effect.Reduce}
	store := im.Store
	if store == nil {
		r := &im.Linear.at.Region
		if r.Pieces == nil {
			return func(off, n int, _ texture.Access) { note(r, effect.Load, off, off+n, true) }
		}
		return func(off, n int, _ texture.Access) {
			part := r.Piece(off, n) // a texel is aligned, so it lies in one mapping
			note(part.Region, effect.Load, part.Offset, part.Offset+n, true)
		}
	}
	if !store.Mapped() {
		return func(off, n int, how texture.Access) {
			note(&store.Region, kinds[how], off, off+n, how != texture.Write)
		}
	}
	return func(off, n int, how texture.Access) {
		for end := off + n; off < end; off += n {
			at, run := store.Locate(off)
			n = min(run, end-off)
			note(&store.Region, effect.Load, at.Tile, at.Tile+1, false)
			if pool := store.Behind(at); pool != nil {
				note(pool, kinds[how], at.Offset, at.Offset+n, how != texture.Write)
			}
		}
	}
}

// unit is a texture or a surface.
type unit[T any] interface {
	comparable
	Watched(texture.Watcher) T
}

func textureOf(im *Image) *texture.Texture { return im.Texture }
func surfaceOf(im *Image) *texture.Surface { return im.Surface }
