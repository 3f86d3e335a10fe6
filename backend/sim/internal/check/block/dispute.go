package block

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Stores of different values in no order are harmless while nothing reads the result: code that
// compacts sends what it drops to one spare slot. So they are reported when something does.

// dispute is two such stores.
type dispute struct{ earlier, later stamp }

// disputes is a cluster's, by the address of each byte.
type disputes struct {
	at     map[uint32]dispute
	lo, hi uint32 // bound them
}

func (d *disputes) add(addr uint32, n int, x dispute) {
	if len(d.at) == 0 {
		d.at, d.lo, d.hi = make(map[uint32]dispute), addr, addr
	}
	d.lo, d.hi = min(d.lo, addr), max(d.hi, addr+uint32(n))
	for i := range uint32(n) {
		d.at[addr+i] = x
	}
}

// settleDisputes is for one warp of an access. Lane 0's stamp is first.
func (k *checker) settleDisputes(first stamp, m uint32, offsets *[warpSize]uint32, size uint32) {
	d, mine := &k.disputes, &k.origins[first.origin()]
	for ; m != 0; m &= m - 1 {
		me, start := first+stamp(effect.Lowest(m)), k.address(offsets[effect.Lowest(m)])
		for addr := max(start, d.lo); addr < min(start+size, d.hi); addr++ {
			switch x, ok := d.at[addr]; {
			case !ok || mine.Instruction == nil || mine.Drops(uint64(addr), 1):
			case mine.Kind == effect.Store || mine.Kind == effect.StrongStore || k.access.Blind:
				if k.before(x.earlier, me) && k.before(x.later, me) {
					delete(d.at, addr)
				}
			case mine.Traceable:
				k.reportIfUsed(me, addr, conflict{earlier: x.earlier, later: x.later, addr: addr, link: k.linkOf(x.earlier, x.later)})
				addr = d.hi
			default:
				k.reportRace(conflict{earlier: x.earlier, later: x.later, addr: addr, link: k.linkOf(x.earlier, x.later)})
			}
		}
	}
}
