package block

import (
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// A bulk copy or a wgmma is an actor of its own. It follows what its threads knew when they issued it, and
// precedes whoever follows a wait for it. It uses the async proxy, which sees a thread's store only after a proxy fence.

const chunkBytes = effect.ChunkBytes

// chunk is the history of some shared memory, as far as the async proxy is concerned.
type chunk struct {
	writer  *effect.Flight
	readers [4]*effect.Flight // the latest of each of some issuers
	// unfenced is a thread's last store, until a proxy fence is known to cover it, and arrived says that it has since been loaded.
	unfenced stamp
	arrived  bool
	used     bool // threads have accessed it since the writer did
}

// follows reports whether a thread of the cluster knows that a flight has ended.
func (k *checker) follows(rank, lane int, f *effect.Flight) bool {
	for _, end := range f.Ends[:f.Ended] {
		if k.Knows(rank, lane, causality.Event{Block: k.Block(int(end.Rank)), Lane: int(end.Lane), Epoch: end.Epoch}) {
			return true
		}
	}
	return false
}

// issuer is the warps on whose behalf a flight uses a footprint.
type issuer struct {
	*effect.Footprint
	flight *effect.Flight
	me     stamp // of the first
	// What they were last found to follow.
	known [len(chunk{}.readers) + 1]*effect.Flight
	seen  stamp
}

func (k *checker) Issue(f *effect.Flight, footprints []effect.Footprint) {
	if f.Source != nil && k.kinds&GlobalRace != 0 {
		k.noteLoad(f)
	}
	if k.shadows == nil {
		return
	}
	if f.Kind == effect.Arrival {
		f.Mark = uint64(k.now())
		return
	}
	k.catchUp()
	for i := range footprints {
		k.useFootprint(f, &footprints[i])
		if f.Mbarrier != 0 && (footprints[i].Owner != f.Rank || footprints[len(footprints)-1].Owner != f.Rank) {
			k.guests(footprints[i].Owner).noteFlight(f)
		}
	}
}

func (k *checker) useFootprint(f *effect.Flight, p *effect.Footprint) {
	s, kind := &k.shadows[p.Owner], effect.Load
	if f.Kind == effect.BulkReduction && p.Write {
		kind = effect.Reduce
	} else if p.Write {
		kind = effect.Store
	}
	by := issuer{Footprint: p, flight: f, me: k.stamp(&effect.Access{Threads: effect.Threads{Rank: f.Rank}, At: f.At, Kind: kind, Size: chunkBytes}) + stamp(p.Lane)}
	f.Mark = uint64(by.me - stamp(p.Lane) + stamp(f.Lane))
	chunks, blank := s.proxied(), !p.Write && len(p.Chunks) > 0
	for _, offset := range p.Chunks {
		c := &chunks[offset/chunkBytes]
		if w := c.writer; w != nil && w != by.known[0] && (kind != effect.Reduce || w.Kind != effect.BulkReduction) {
			k.contendFlight(&by, 0, w, offset)
		}
		if c.used {
			k.contendThreads(&by, s, c, offset)
		}
		if !p.Write {
			c.addReader(f)
			blank = blank && !s.initialized.some(int(offset), chunkBytes)
			continue
		}
		for i, r := range &c.readers {
			if r != nil && r != by.known[i+1] {
				k.contendFlight(&by, i+1, r, offset)
			}
		}
		if c.used && kind == effect.Store && len(s.cells) > 0 {
			clear(s.span(int(offset), chunkBytes))
		}
		*c = chunk{writer: f, used: c.used && kind != effect.Store}
		s.initialized.add(int(offset), int(offset)+chunkBytes)
	}
	// What is written only in part may have a margin whose results are dropped.
	if blank && k.kinds&Uninitialized != 0 && p.Warps > 1 == (f.Kind == effect.Product) {
		k.suspect(by.me, uint32(s.Address)+p.Chunks[0])
	}
}

// addReader replaces the last flight of the same issuer, which ends first, or else the earliest.
func (c *chunk) addReader(f *effect.Flight) {
	for i, r := range &c.readers {
		if r == nil || r.Lane == f.Lane && r.Kind == f.Kind && r.Mbarrier == f.Mbarrier {
			c.readers[i] = f
			return
		}
	}
	copy(c.readers[:], c.readers[1:])
	c.readers[len(c.readers)-1] = f
}

// flightSide returns the stamp of a flight that reads, or writes.
func flightSide(f *effect.Flight, writes bool) stamp {
	if writes {
		return stamp(f.Mark) | stampWrites
	}
	return stamp(f.Mark) &^ stampWrites
}

// contendFlight judges a footprint against a chunk's writer, in slot 0, or one of its readers.
func (k *checker) contendFlight(by *issuer, slot int, other *effect.Flight, offset uint32) {
	by.known[slot] = other
	for i := range by.Warps {
		if other != by.flight && !k.follows(by.flight.Rank, by.Lane+i*warpSize, other) {
			k.reportAsync(by, conflict{earlier: flightSide(other, slot == 0), earlierFlight: other.Kind}, i, offset)
			return
		}
	}
}

// contendThreads judges it against what threads have done to a chunk.
func (k *checker) contendThreads(by *issuer, s *shadow, c *chunk, offset uint32) {
	if len(s.cells) > 0 {
		for _, each := range s.span(int(offset), chunkBytes) {
			for _, other := range [...]stamp{each.store, each.last, each.earlier} {
				if other >= at(k.floor) && other != by.seen && (by.Write || other == each.store || other&stampWrites != 0) {
					k.contendThread(by, other, offset)
				}
			}
		}
	}
	switch {
	case c.unfenced == 0:
	case k.Proxied(k.event(c.unfenced)):
		c.unfenced = 0
	case !by.Write || !c.arrived:
		k.reportAsync(by, conflict{earlier: c.unfenced, link: causality.ProxyFence}, 0, offset)
	}
}

func (k *checker) contendThread(by *issuer, other stamp, offset uint32) {
	by.seen = other
	theirs, mine := &k.origins[other.origin()], &k.origins[by.me.origin()]
	for i := range by.Warps {
		if k.before(other, by.me+stamp(i*warpSize)) || theirs.Instruction == nil || mine.Instruction == nil || theirs.Hoisted {
			continue
		}
		link := causality.BlockBarrier
		if other.epoch() != inFlight {
			link = k.Judge(&theirs.Site, k.event(other), &mine.Site, by.flight.Rank, by.Lane+i*warpSize, true)
		}
		if link != causality.None {
			k.reportAsync(by, conflict{earlier: other, link: link}, i, offset)
			return
		}
	}
}

func (k *checker) reportAsync(by *issuer, x conflict, warp int, offset uint32) {
	x.later, x.laterFlight, x.addr = by.me+stamp(warp*warpSize), by.flight.Kind, uint32(k.shadows[by.Owner].Address)+offset
	k.reportRace(x)
}

// crossProxy judges one warp of a thread's access against the flights, and notes it for those to come.
func (k *checker) crossProxy(a *effect.Access, first stamp, m uint32, offsets *[warpSize]uint32) {
	chunks, size := k.shadows[a.Owner].proxied(), uint32(a.Size*a.Count)
	for ; m != 0; m &= m - 1 {
		me, offset := first+stamp(effect.Lowest(m)), offsets[effect.Lowest(m)]
		for i := offset / chunkBytes; i <= (offset+size-1)/chunkBytes; i++ {
			c := &chunks[i]
			if c.writer != nil && (me&stampAtomic == 0 || c.writer.Kind != effect.BulkReduction) {
				k.contendWith(c.writer, true, me, offset)
			}
			if c.used, c.arrived = true, a.Kind != effect.Store; !writes(a) {
				continue
			}
			for _, r := range &c.readers {
				if r != nil {
					k.contendWith(r, false, me, offset)
				}
			}
			if c.unfenced = me; a.Async { // Triton, for one, puts no fence after cp.async
				c.unfenced = 0
			}
		}
	}
}

func (k *checker) contendWith(f *effect.Flight, wrote bool, me stamp, offset uint32) {
	if rank, lane := k.place(me); k.follows(rank, lane, f) {
		return
	}
	x := conflict{earlier: flightSide(f, wrote), later: me, addr: k.address(offset), earlierFlight: f.Kind}
	if k.access.At.Hoisted {
		k.reportIfUsed(me, x.addr, x)
	} else {
		k.reportRace(x)
	}
}

func (k *checker) Await(t effect.Threads, f *effect.Flight) {
	if f.Ended < len(f.Ends) {
		f.Ends[f.Ended] = effect.Moment{Rank: uint32(t.Rank), Lane: uint32(t.Warp*warpSize + t.Lanes.First()), Epoch: k.Stamp()}
		f.Ended++
	}
}

func (k *checker) Observe(rank int, mbarrier effect.SyncObject, flights []*effect.Flight) {
	if len(flights) == 0 {
		return
	}
	end := k.EndPhase(rank, mbarrier)
	for _, f := range flights {
		if f.Kind == effect.Arrival {
			k.landArrival(f)
		}
		f.Ends[0], f.Ended = effect.Moment{Rank: uint32(rank), Lane: uint32(end.Lane), Epoch: end.Epoch}, 1
	}
}

func (k *checker) UseEarly(t effect.Thread, product *effect.Flight, writes bool) {
	if k.kinds&RegisterRace == 0 || k.early == product.At {
		return
	}
	k.early = product.At // one missing wait makes many instructions early
	other := k.locate(effect.Thread{At: product.At, Rank: t.Rank, Lane: t.Lane})
	k.report(Finding{Kind: RegisterRace, Location: k.locate(t), Other: &other, Overwrites: writes})
}

func (k *checker) locate(t effect.Thread) effect.Location {
	return k.cluster.Locate(t.At, k.ids[t.Rank], t.Lane)
}
