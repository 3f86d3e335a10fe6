package block

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Package global judges a bulk store when it lands, as its thread's. Until then, no thread of the cluster may use its bytes.

// owedPage is the chunks of some global memory that bulk stores have yet to write.
type owedPage [64]*effect.Flight

const owedPageBytes = uint64(len(owedPage{}) * chunkBytes)

func (k *checker) Owe(f *effect.Flight, addr uint64, bytes int, owed bool) {
	if k.owed == nil {
		k.owed = make(map[uint64]*owedPage)
	}
	// The last chunk of a row may be shared with what follows the tensor's edge.
	for end := addr + uint64(bytes); addr+chunkBytes <= end; {
		number := addr / owedPageBytes
		page := k.owed[number]
		if page == nil {
			page = new(owedPage)
			k.owed[number] = page
		}
		for ; addr+chunkBytes <= end && addr/owedPageBytes == number; addr += chunkBytes {
			if c := &page[addr%owedPageBytes/chunkBytes]; owed {
				*c = f
			} else if *c == f {
				*c = nil
			}
		}
		if !owed && *page == (owedPage{}) {
			delete(k.owed, number)
		}
	}
}

// contendOwed judges an access to global memory.
func (k *checker) contendOwed(a *effect.Access) {
	if a.At.Hoisted || a.Lands {
		return
	}
	var page *owedPage
	var number uint64
	for i, m := range a.Lanes {
		if m == 0 {
			continue
		}
		for offsets := k.cluster.WarpOffsets(a, i, &k.offsets); m != 0; m &= m - 1 {
			start := a.Global.Address + uint64(offsets[effect.Lowest(m)])
			for addr := start; addr < start+uint64(a.Size*a.Count); addr += chunkBytes {
				if addr/owedPageBytes != number {
					number, page = addr/owedPageBytes, k.owed[addr/owedPageBytes]
				}
				if page == nil {
					continue
				}
				if f := page[addr%owedPageBytes/chunkBytes]; f != nil && (f.Kind == effect.BulkCopy || a.Kind == effect.Load || a.Kind == effect.Store) {
					k.reportUnder(f, true, a, (a.Warp+i)*warpSize+effect.Lowest(m), addr)
					return
				}
			}
		}
	}
}

// It judges a bulk load when it is issued. From then until it lands, no thread of the cluster may write its bytes.

// mostLoads is more than the deepest pipeline has under way.
const mostLoads = 64

func (k *checker) noteLoad(f *effect.Flight) {
	k.loads = slices.DeleteFunc(k.loads, func(old *effect.Flight) bool { return old.Source == nil })
	if len(k.loads) < mostLoads {
		k.loads = append(k.loads, f)
	}
}

// contendLoads judges a write to global memory.
func (k *checker) contendLoads(a *effect.Access) {
	for n, f := range k.loads {
		if f.Source == nil || !f.Source(a.Global.Address, len(a.Global.Bytes)) {
			continue
		}
		for i, m := range a.Lanes {
			if m == 0 {
				continue
			}
			for offsets := k.cluster.WarpOffsets(a, i, &k.offsets); m != 0; m &= m - 1 {
				if addr := a.Global.Address + uint64(offsets[effect.Lowest(m)]); f.Source(addr, a.Size*a.Count) {
					k.reportUnder(f, false, a, (a.Warp+i)*warpSize+effect.Lowest(m), addr)
					k.loads = slices.Delete(k.loads, n, n+1)
					return
				}
			}
		}
	}
}

// reportUnder reports a lane's access to global memory that a flight has yet to read, or to write.
func (k *checker) reportUnder(f *effect.Flight, writes bool, a *effect.Access, lane int, addr uint64) {
	other := k.locate(effect.Thread{At: f.At, Rank: f.Rank, Lane: f.Lane})
	k.report(Finding{
		Kind: GlobalRace, Location: k.locate(effect.Thread{At: a.At, Rank: a.Rank, Lane: lane}),
		Access: newAccess(addr, a.Size, a.Kind), Other: &other, OtherAccess: &Access{Address: addr, Size: a.Size, Write: writes, Flight: f.Kind},
	})
}

// editedMap is a tensor map in global memory that the cluster has changed, and not yet acquired.
type editedMap struct {
	by   effect.Thread
	step effect.MapStep
}

func (k *checker) TensorMap(t effect.Thread, addr uint64, step effect.MapStep) {
	switch m, edited := k.maps[addr]; {
	case step == effect.MapEdited:
		if k.maps == nil {
			k.maps = make(map[uint64]editedMap)
		}
		k.maps[addr] = editedMap{t, step}
	case step == effect.MapReleased:
		for each, m := range k.maps {
			if addr == 0 || addr == each {
				k.maps[each] = editedMap{m.by, step}
			}
		}
	case step == effect.MapAcquired && m.step == effect.MapReleased:
		delete(k.maps, addr)
	case step == effect.MapUsed && edited && k.kinds&GlobalRace != 0:
		const size = 128
		other := k.locate(m.by)
		k.report(Finding{
			Kind: GlobalRace, Link: causality.MapFence, Location: k.locate(t), Access: newAccess(addr, size, effect.Load),
			Other: &other, OtherAccess: newAccess(addr, size, effect.Store),
		})
	}
}
