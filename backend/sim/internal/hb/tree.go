package hb

import "math/bits"

// node is a Patricia tree of epochs, keyed by slot. Its epochs never change, so
// clocks share nodes, and a merge costs only what two trees do not share.
type node struct {
	// epoch is a leaf's. For a branch it is none, or one that follows all of it.
	epoch
	prefix, bit uint64 // a branch's keys agree above bit; a leaf's bit is 0
	left, right *node

	seen  Time // when the host saw all of it, or 0
	spent bool // none of it is the tip of its slot
}

func leaf(s epoch) *node { return &node{epoch: s, prefix: s.slot.id} }

func (n *node) covers(key uint64) bool { return key&^(n.bit<<1-1) == n.prefix }

func (n *node) tickOf(l *slot) uint64 {
	for n != nil && n.bit != 0 {
		if l.id&n.bit == 0 {
			n = n.left
		} else {
			n = n.right
		}
	}
	if n == nil || n.slot != l {
		return 0
	}
	return n.tick
}

// unseen returns n, or nil if a clock that follows the host's time has no need of it.
func (n *node) unseen(host Time) *node {
	if n == nil || n.seen != 0 && n.seen <= host {
		return nil
	}
	return n
}

// leastVouched is the bit of the smallest branch that is quicker to look up than to merge.
const leastVouched = 8

// vouch gives e, which follows all of n, to the branches that have no epoch.
func (n *node) vouch(e epoch) {
	if n != nil && n.bit >= leastVouched && n.slot == nil {
		n.epoch = e
		n.left.vouch(e)
		n.right.vouch(e)
	}
}

// includes reports whether c, which may be nil, is known to hold all of a branch.
func (c *Clock) includes(n *node) bool {
	return c != nil && n.slot != nil && (n.slot == c.own.slot && n.tick <= c.own.tick || n.tick <= c.rest.tickOf(n.slot))
}

// merge returns the later epoch of each slot. Among equals it takes b's nodes, so that two clocks
// that keep meeting come to share them. ofA and ofB, which may be nil, are the clocks that the
// trees are from: what one of those holds anyway may be left out.
func merge(a, b *node, ofA, ofB *Clock, host Time) *node {
	switch a, b = a.unseen(host), b.unseen(host); {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	case a.bit == b.bit && a.prefix == b.prefix:
		if a.bit == 0 && a.tick <= b.tick || a.bit != 0 && ofB.includes(a) {
			return b
		} else if a.bit == 0 || ofA.includes(b) {
			return a
		}
		left, right := merge(a.left, b.left, ofA, ofB, host), merge(a.right, b.right, ofA, ofB, host)
		if left == b.left && right == b.right {
			return b
		}
		return a.with(left, right)
	case a.bit > b.bit && a.covers(b.prefix):
		if b.prefix&a.bit == 0 {
			return a.with(merge(a.left, b, ofA, ofB, host), a.right.unseen(host))
		}
		return a.with(a.left.unseen(host), merge(a.right, b, ofA, ofB, host))
	case b.bit > a.bit && b.covers(a.prefix):
		return merge(b, a, ofB, ofA, host)
	}
	bit := uint64(1) << (bits.Len64(a.prefix^b.prefix) - 1)
	if a.prefix&bit != 0 {
		a, b = b, a
	}
	return &node{prefix: a.prefix &^ (bit<<1 - 1), bit: bit, left: a, right: b}
}

// with returns the branch n with other children.
func (n *node) with(left, right *node) *node {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left == n.left && right == n.right:
		return n
	}
	return &node{prefix: n.prefix, bit: n.bit, left: left, right: right}
}

func (n *node) see(at Time) {
	if n == nil || n.seen != 0 {
		return
	}
	if n.seen = at; n.bit == 0 {
		n.slot.see(n.tick, at)
	}
	n.left.see(at)
	n.right.see(at)
}

// prune returns the epochs that the host had not seen at a time, and their number.
func (n *node) prune(at Time) (*node, int) {
	switch n = n.unseen(at); {
	case n == nil || n.bit == 0 && n.slot.seenBy(n.tick, at):
		return nil, 0
	case n.bit == 0:
		return n, 1
	}
	left, a := n.left.prune(at)
	right, b := n.right.prune(at)
	return n.with(left, right), a + b
}

// openLane returns a slot whose tip is in n, or nil.
func (n *node) openLane() *slot {
	if n == nil || n.spent {
		return nil
	}
	if n.bit == 0 && n.isTip() {
		return n.slot
	}
	l := n.left.openLane()
	if l == nil {
		l = n.right.openLane()
	}
	n.spent = l == nil
	return l
}
