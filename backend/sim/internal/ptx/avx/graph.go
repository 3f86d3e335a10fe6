// Package avx generates loops over lanes in AVX2, and runs them. It knows nothing of PTX.
//
// A [Graph] is the body of a loop that takes eight lanes at a time. Its arguments are words of a [Frame].
package avx

// Lanes is how many a turn of the loop takes.
const Lanes = 8

// Value is a vector of 256 bits. Zero is none.
type Value int32

// Arg is the index of a word in a Frame.
type Arg int32

// The words that every loop has.
const (
	// First and End bound the lanes, and are multiples of Lanes.
	First Arg = iota
	End
	// Active points to a bit for each lane. Eight lanes that have none are skipped.
	Active
	// Xs and Ys point to each lane's 32-bit column and row.
	Xs
	Ys
	failed
	fixedArgs
)

// kind is what a node does, if it is not one instruction.
type kind uint8

const (
	instruction kind = iota
	constant
	argument
	load
	loadHalf
	loadBits
	fetched
	store // this and the rest give no value
	storeHalf
	storeBits
	fetch
	require
)

type node struct {
	kind    kind
	op      Op
	a, b, c Value
	imm     int32
	arg     Arg
}

// Graph is a loop's body. Equal nodes are made once, and those that nothing needs are dropped.
type Graph struct {
	nodes     []node
	invariant []bool
	known     map[node]Value
	constants [][Lanes]uint32
	indexes   map[[Lanes]uint32]int32
	fetches   []Fetch
	demanded  map[Value]bool
	required  [2]Value // what varies, and what does not
	args      Arg
}

// NewGraph returns an empty one.
func NewGraph() *Graph {
	return &Graph{
		nodes: make([]node, 1), invariant: []bool{true}, known: make(map[node]Value), indexes: make(map[[Lanes]uint32]int32),
		demanded: make(map[Value]bool), args: fixedArgs,
	}
}

func (g *Graph) add(n node) Value {
	v, ok := g.known[n]
	if !ok {
		v = Value(len(g.nodes))
		g.nodes, g.known[n] = append(g.nodes, n), v
		g.invariant = append(g.invariant, n.kind <= argument && g.invariant[n.a] && g.invariant[n.b] && g.invariant[n.c])
	}
	return v
}

// NewArgs returns the first of n new words.
func (g *Graph) NewArgs(n int) Arg {
	g.args += Arg(n)
	return g.args - Arg(n)
}

// Vector returns a constant.
func (g *Graph) Vector(words [Lanes]uint32) Value {
	i, ok := g.indexes[words]
	if !ok {
		i = int32(len(g.constants))
		g.constants, g.indexes[words] = append(g.constants, words), i
	}
	return g.add(node{kind: constant, imm: i})
}

// Word returns a constant with x in each lane.
func (g *Graph) Word(x uint32) Value { return g.Vector([Lanes]uint32{x, x, x, x, x, x, x, x}) }

// Wide returns a constant with x in each 64 bits.
func (g *Graph) Wide(x uint64) Value {
	lo, hi := uint32(x), uint32(x>>32)
	return g.Vector([Lanes]uint32{lo, hi, lo, hi, lo, hi, lo, hi})
}

// Known returns the word that v has in every lane, if it is such a constant.
func (g *Graph) Known(v Value) (x uint32, ok bool) {
	if n := &g.nodes[v]; n.kind == constant {
		c := g.constants[n.imm]
		return c[0], c == [Lanes]uint32{c[0], c[0], c[0], c[0], c[0], c[0], c[0], c[0]}
	}
	return 0, false
}

// Invariant reports whether v is computed once, before the loop.
func (g *Graph) Invariant(v Value) bool { return g.invariant[v] }

// Splat returns the lower or the upper 32 bits of an argument in each lane.
func (g *Graph) Splat(a Arg, half int) Value {
	return g.add(node{kind: argument, arg: a, imm: int32(half)})
}

// Load returns the lanes of the 32-bit array that an argument points to.
func (g *Graph) Load(a Arg) Value { return g.add(node{kind: load, arg: a}) }

// LoadHalf is Load for 64 bits. Half 0 has the lanes 0, 1, 4 and 5, so that no shuffle to or from words crosses the middle.
func (g *Graph) LoadHalf(a Arg, half int) Value {
	return g.add(node{kind: loadHalf, arg: a, imm: int32(half)})
}

// LoadBits is Load for an array of bits. A lane is all ones or zero.
func (g *Graph) LoadBits(a Arg) Value {
	each := g.Vector([Lanes]uint32{1, 2, 4, 8, 16, 32, 64, 128})
	return g.Do(Equal, g.Do(And, g.add(node{kind: loadBits, arg: a}), each), each)
}

// Store is the reverse of Load.
func (g *Graph) Store(a Arg, v Value) { g.add(node{kind: store, arg: a, a: v}) }

// StoreHalf is the reverse of LoadHalf.
func (g *Graph) StoreHalf(a Arg, half int, v Value) {
	g.add(node{kind: storeHalf, arg: a, a: v, imm: int32(half)})
}

// StoreBits is the reverse of LoadBits.
func (g *Graph) StoreBits(a Arg, v Value) { g.add(node{kind: storeBits, arg: a, a: v}) }

// Require makes the loop fail if v is zero in an active lane, and v must be that or all ones.
func (g *Graph) Require(v Value) {
	all := &g.required[0]
	if g.invariant[v] {
		all = &g.required[1]
	}
	if !g.demanded[v] {
		*all, g.demanded[v] = g.both(*all, v), true
	}
}

// MayFail reports whether anything is required.
func (g *Graph) MayFail() bool { return g.required != [2]Value{} }

func (g *Graph) both(x, y Value) Value {
	if x == 0 || y == 0 {
		return x + y
	}
	return g.Do(And, x, y)
}

// LowBits returns a value, as simple as can be, that has the same low bits as v.
func (g *Graph) LowBits(v Value, n int) Value {
	const deepest = 8
	return g.lowBits(v, n, deepest)
}

func (g *Graph) lowBits(v Value, n, depth int) Value {
	switch x := g.nodes[v]; {
	case g.invariant[v] || depth == 0:
	case x.op == Left && int(x.imm) >= n:
		return g.Word(0)
	case x.op == Add:
		if a, b := g.lowBits(x.a, n, depth-1), g.lowBits(x.b, n, depth-1); g.invariant[a] && g.invariant[b] {
			return g.Do(Add, a, b)
		}
	case x.op == Mul:
		if k, ok := g.Known(x.b); ok && k&(1<<n-1) == 0 {
			return g.Word(0)
		}
	}
	return v
}

// Do returns the result of an instruction.
func (g *Graph) Do(op Op, in ...Value) Value { return g.With(op, 0, in...) }

// With is Do for an instruction that has an immediate.
func (g *Graph) With(op Op, imm uint8, in ...Value) Value {
	var all [3]Value
	copy(all[:], in)
	a, b := all[0], all[1]
	if op.flags&commutes != 0 && g.invariant[a] && !g.invariant[b] { // only the second may be in memory
		a, b = b, a
	}
	y, known := g.Known(b)
	switch {
	case known && y == 0 && op.flags&keepsWithZero != 0, op.form == shiftForm && imm == 0, op == And && known && y == 1<<32-1:
		return a
	case known && y == 0 && (op == And || op == Mul):
		return b
	}
	return g.add(node{op: op, a: a, b: b, c: all[2], imm: int32(imm)})
}

const evenWords, oddWords = 0x88, 0xdd

// Split returns the lower and the upper words of the 64-bit lanes in two halves.
func (g *Graph) Split(halves [2]Value) (lo, hi Value) {
	if x, y := &g.nodes[halves[0]], &g.nodes[halves[1]]; x.op == ZipLow && y.op == ZipHigh && x.a == y.a && x.b == y.b {
		return x.a, x.b
	}
	return g.With(ShuffleWords, evenWords, halves[0], halves[1]), g.With(ShuffleWords, oddWords, halves[0], halves[1])
}

// WasSplit reports whether Join costs nothing.
func (g *Graph) WasSplit(lo, hi Value) bool {
	x, y := &g.nodes[lo], &g.nodes[hi]
	return x.op == ShuffleWords && y.op == ShuffleWords && x.imm == evenWords && y.imm == oddWords && x.a == y.a && x.b == y.b
}

// Join is the reverse of Split.
func (g *Graph) Join(lo, hi Value) [2]Value {
	if g.WasSplit(lo, hi) {
		return [2]Value{g.nodes[lo].a, g.nodes[lo].b}
	}
	return [2]Value{g.Do(ZipLow, lo, hi), g.Do(ZipHigh, lo, hi)}
}
