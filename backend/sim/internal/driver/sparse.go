package driver

import (
	"cmp"
	"context"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

// tiled is an array or a mipmap.
type tiled interface {
	child
	// whole returns all that the handle stands for, which a level cannot.
	whole() (*allocator.Storage, error)
}

func (a *gpuArray) whole() (*allocator.Storage, error) {
	if a.owner == nil {
		return nil, apierr.Invalid("%v is a level of %v; it must be the mipmap itself", a, a.store)
	}
	return a.store, nil
}

func (m *mipmap) whole() (*allocator.Storage, error) { return m.store, nil }

func sparseOf(a tiled, op string) (cu.SparseProperties, error) {
	return get(a.base(), op, func() (cu.SparseProperties, error) {
		s, err := a.whole()
		if err != nil {
			return cu.SparseProperties{}, err
		}
		return s.Sparse()
	})
}

func (a *gpuArray) Sparse() (cu.SparseProperties, error) {
	return sparseOf(a, "cuArrayGetSparseProperties")
}

func (m *mipmap) Sparse() (cu.SparseProperties, error) {
	return sparseOf(m, "cuMipmappedArrayGetSparseProperties")
}

func requirementsOf(a tiled, op string) (bytes, align int, err error) {
	err = a.base().do(op, func() error {
		s, err := a.whole()
		if err == nil {
			bytes, align, err = s.Requirements()
		}
		return err
	})
	return bytes, align, err
}

func (a *gpuArray) Requirements() (bytes, align int, err error) {
	return requirementsOf(a, "cuArrayGetMemoryRequirements")
}

func (m *mipmap) Requirements() (bytes, align int, err error) {
	return requirementsOf(m, "cuMipmappedArrayGetMemoryRequirements")
}

// tileOp is an entry of a list of mappings: first its handles, and once checked the rest.
type tileOp struct {
	array tiled
	pool  *physical // nil to unmap

	command.TileOp
}

func (t *tileOp) unwrap(op cu.TileOp) (err error) {
	if a := (*gpuArray)(nil); op.Array != nil && op.Array.As(&a) {
		t.array = a
	} else if t.array, err = unwrap[*mipmap](op.Array, "array"); err != nil {
		return err
	}
	if op.Pool != nil {
		t.pool, err = unwrap[*physical](op.Pool, "pool")
	}
	return err
}

func (t *tileOp) check(s *stream, op cu.TileOp) (err error) {
	if err := s.accepts(t.array); err != nil {
		return err
	}
	if dev := t.array.base().core.dev; dev != s.core.dev {
		return apierr.Invalid("%v is on %v; it must be on the stream's %v", t.array, dev, s.core.dev)
	}
	store, err := t.array.whole()
	if err != nil {
		return err
	}
	t.In = &store.Storage
	var to array.Backing
	if p := t.pool; p != nil {
		switch err := s.accepts(p); {
		case err != nil:
			return err
		case !p.mem.Config.TilePool:
			return apierr.Invalid("%v was not made as a tile pool", p)
		case p.mem.Device != s.core.dev.mem:
			return apierr.Invalid("%v is on %v; it must be on the stream's %v", p, p.mem.Device, s.core.dev)
		}
		t.Pool, to = p.mem, array.Backing{Pool: p.mem.Block, Offset: op.Offset}
	}
	switch part := op.Part.(type) {
	case cu.Region:
		t.Mapping, err = store.MapTiles(part, to)
	case cu.MipTail:
		t.Mapping, err = store.MapTail(part.Layer, part.Offset, part.Bytes, to)
	case cu.WholeArray:
		t.Mapping, err = store.MapWhole(to)
	default:
		err = apierr.Invalid("Part is a %T; it must be a cu.Region, a cu.MipTail or cu.WholeArray", part)
	}
	return err
}

func (s *stream) MapTiles(ops ...cu.TileOp) error {
	op := s.newOp("cuMemMapArrayAsync")
	w, foreign := make([]tileOp, len(ops)), error(nil)
	for i := 0; i < len(ops) && foreign == nil; i++ {
		if foreign = w[i].unwrap(ops[i]); foreign != nil {
			foreign = apierr.Within(foreign, "entry %d", i)
		}
	}
	return s.do(op.Name, func() error {
		if len(ops) == 0 {
			return apierr.Invalid("the list must have at least one entry")
		}
		// The wait for room comes first, so that no pool is closed between its check and its use.
		if err := cmp.Or(foreign, s.makeRoom(context.Background(), op.Name)); err != nil {
			return err
		}
		cmd := make(command.MapTiles, len(w))
		for i := range w {
			if err := w[i].check(s, ops[i]); err != nil {
				return apierr.Within(err, "entry %d", i)
			}
			cmd[i] = w[i].TileOp
		}
		if err := s.submit(op, cmd); err != nil {
			return err
		}
		eachPool(cmd, command.TilePool.Retain)
		op.OnEnd(func() { eachPool(cmd, command.TilePool.Release) })
		return nil
	})
}

func eachPool(cmd command.MapTiles, f func(command.TilePool)) {
	for i := range cmd {
		if p := cmd[i].Pool; p != nil {
			f(p)
		}
	}
}
