package interp

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// These compute the results of warp-wide instructions, once their threads have met.

// companions returns the threads that take part with the first of some lanes of warp w,
// and those of the lanes that have the very same companions.
func (b *block) companions(named *value, w int, lanes uint32) (members, alike uint32) {
	first := lanes & -lanes
	members = uint32(b.lane(named, w*warpSize+lowest(lanes)))&b.party[w] | first
	if named.Uniform() && uint32(named.Base)&first != 0 && !b.plain {
		return members, lanes & members
	}
	return members, first
}

func perParty(f collective.LaneFunc) func(*block, *op, *value) error {
	return func(b *block, o *op, shown *value) error {
		buf := &b.worker.staging
		for w := b.Lo; w < b.Hi; w++ {
			in := &buf[0]
			if shown != nil {
				in = b.readWarp(shown, w, in)
			}
			for rest := b.active[w]; rest != 0; {
				members, alike := b.companions(&b.regs[o.Src[0]], w, rest)
				x, p, same := f(in, members, lowest(rest))
				m := alike&same | rest&-rest
				for rest &^= m; m != 0; m &= m - 1 {
					buf[1][lowest(m)], buf[2][lowest(m)] = x, bit(p)
				}
			}
			for n := range o.Dst {
				b.writeWarp(b.result(o, n), w, &buf[n+1])
			}
		}
		b.commitResults(o)
		return nil
	}
}

type vote collective.Vote

func (v vote) finish(b *block, o *op, shown *value) error {
	out := b.result(o, 0)
	for w := b.Lo; w < b.Hi; w++ {
		var yes uint32
		if shown != nil {
			b.load(shown)
			yes = shown.Lanes[w]
		}
		for rest := b.active[w]; rest != 0; {
			members, m := b.companions(&b.regs[o.Src[0]], w, rest)
			x := collective.Vote(v).Of(yes&members, members)
			switch rest &^= m; {
			case out.Class == ir.ClassPred:
				out.Lanes[w] = out.Lanes[w]&^m | -x&m
			case m == b.active[w]:
				b.loops.Fill(out.Warp(w), uint64(x)<<32|uint64(x), 4*warpSize)
			default:
				for words := out.Words(w); m != 0; m &= m - 1 {
					words[lowest(m)] = x
				}
			}
		}
	}
	b.commitResults(o)
	return nil
}

type shuffle collective.Shuffle

func (mode shuffle) finish(b *block, o *op, shown *value) error {
	if b.worker.wirings == nil {
		b.worker.wirings = new([warpSize]wiring)
	}
	lanes, clamps := &b.regs[o.Src[2]], &b.regs[o.Src[3]]
	warps, key := 1, uint32(0) // how many warps one wiring serves
	if lanes.Uniform() && clamps.Uniform() && !b.plain {
		warps, key = b.Hi-b.Lo, uint32(mode)<<24|uint32(clamps.Base&0x1f1f)<<8|uint32(lanes.Base&31)
	}
	// Each lane reads the very one that it names.
	broadcasts := key == 0 && mode == shuffle(collective.Index) && clamps.Uniform() && clamps.Base&0x1f1f == warpSize-1 && len(o.Dst) == 1 && b.taints == nil && !b.plain
	r := &b.worker.wirings[key&0xff]
	b.load(shown)
	out := b.result(o, 0)
	for w := b.Lo; w < b.Hi; w += warps {
		if key == 0 && b.active[w] == 0 {
			continue
		}
		if key == 0 || r.key != key {
			if b.load(lanes); broadcasts && b.party[w] == math.MaxUint32 {
				b.loops.Permute(out.Warp(w), shown.Warp(w), lanes.Warp(w), nil, 1)
				continue
			}
			b.load(clamps)
			collective.Shuffle(mode).Wire(&r.Wiring, lanes.Words(w), clamps.Words(w))
			r.key = key
		}
		b.loops.Permute(out.Warp(w), shown.Warp(w), unsafe.Pointer(&r.From), nil, warps)
		for i := w; i < w+warps; i++ {
			// PTX leaves undefined what is read from a thread that does not take part.
			for m := b.active[i]; m != 0 && b.party[i] != math.MaxUint32; m &= m - 1 {
				if b.party[i]>>r.From[lowest(m)]&1 == 0 {
					out.Words(i)[lowest(m)] = Poison * 0x01010101
				}
			}
		}
		if b.taints != nil {
			b.followWiring(o, r, w, w+warps)
		}
		if len(o.Dst) > 1 {
			mask(b.result(o, 1).Lanes[w : w+warps]).Fill(r.Valid)
		}
	}
	b.commitResults(o)
	return nil
}

// shuffleAll serves whole warps.
func (x *warpOp) shuffleAll(b *block, o *op) {
	x.report(b, o, b.active)
	if shown := &b.regs[o.Src[1]]; shown.Uniform() {
		b.setAffine(o.Dst[0], shown.Value)
	} else {
		in, out, permute := b.input(shown), b.target(o.Dst[0]), b.loops.Permute
		if x.wiring.InEights {
			permute = b.loops.Swap
		}
		permute(b.start(out), in, unsafe.Pointer(&x.wiring.From), nil, b.Hi-b.Lo)
		b.settle(o.Dst[0], out)
	}
}
