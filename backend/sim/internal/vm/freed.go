package vm

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

// freed is what reports need of a region, so that neither the bytes nor their shadow are kept.
type freed struct {
	name  effect.Text
	size  int
	addr  cu.DevicePtr
	made  site.Site
	freed *site.Site
	// region says the same, once somebody has asked.
	region *effect.Region
}

const maxFreed = 1 << 14

// graveyard has the latest freed allocations, for reports. Few programs ask for one, so it sorts them only then.
type graveyard struct {
	// all is in the order of the frees. The first so many of them have been put in byAddr.
	all     []*freed
	indexed int
	byAddr  memory.Space[*freed]
}

func (g *graveyard) add(a *Allocation) {
	var f *freed
	if len(g.all) < maxFreed {
		f = new(freed)
	} else if f, g.all = g.all[0], g.all[1:]; g.indexed > 0 {
		// Its address may be a later one's by now.
		if at, _, _ := g.byAddr.Before(uint64(f.addr)); at == f {
			g.byAddr.Remove(uint64(f.addr))
		}
		g.indexed--
	}
	*f = freed{name: effect.TextOf(a.Name), size: a.Size, addr: a.Addr, made: a.Made, freed: a.Freed}
	g.all = append(g.all, f)
}

func (g *graveyard) index() *memory.Space[*freed] {
	for _, f := range g.all[g.indexed:] {
		g.byAddr.Insert(uint64(f.addr), f.size, f)
	}
	g.indexed = len(g.all)
	return &g.byAddr
}

// forget drops those that overlap a range which is in use again.
func (g *graveyard) forget(addr cu.DevicePtr, size int) {
	for _, f := range g.index().Within(uint64(addr), size) {
		g.byAddr.Remove(uint64(f.addr))
	}
}
