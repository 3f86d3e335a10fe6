package ir

import (
	"math"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

var reductions = []string{"add", "min", "max", "inc", "dec", "and", "or", "xor"}

// reducer returns the combiner of an asynchronous reduction, or nil if there is none for the type.
func reducer(operation, typ string, to syntax.Space, flushes bool) *alu.Combiner {
	types := map[string]string{
		"add": "u32 s32 u64 f16 bf16 f32 f64", "min": "u32 s32 u64 s64 f16 bf16", "max": "u32 s32 u64 s64 f16 bf16",
		"inc": "u32", "dec": "u32", "and": "b32 b64", "or": "b32 b64", "xor": "b32 b64",
	}[operation]
	narrow := strings.HasSuffix(typ, "32") && typ != "f32" || operation == "add" && typ == "u64"
	if !slices.Contains(strings.Fields(types), typ) || to == syntax.Shared && !narrow {
		return nil
	}
	modifiers := []string{operation, typ}
	if strings.HasSuffix(typ, "f16") {
		modifiers = append(modifiers, "noftz", "v2")
	} else if !flushes {
		modifiers = append(modifiers, "shared")
	}
	c, err := alu.LookupCombiner("red", modifiers)
	if err != nil {
		return nil
	}
	return &c
}

// tensorReducers returns an operation's combiner for each type of a tensor.
func tensorReducers(operation string) map[cu.TensorType]*alu.Combiner {
	all := make(map[cu.TensorType]*alu.Combiner)
	for t, name := range map[cu.TensorType]string{
		cu.TensorUint32: "u32", cu.TensorInt32: "s32", cu.TensorUint64: "u64", cu.TensorInt64: "s64",
		cu.TensorFloat16: "f16", cu.TensorBFloat16: "bf16", cu.TensorFloat64: "f64",
		cu.TensorFloat32: "f32", cu.TensorFloat32FTZ: "f32", cu.TensorTFloat32: "f32", cu.TensorTFloat32FTZ: "f32",
	} {
		if t < cu.TensorFloat16 && slices.Contains([]string{"and", "or", "xor"}, operation) {
			name = "b" + name[1:]
		}
		all[t] = reducer(operation, name, syntax.Global, t == cu.TensorFloat32FTZ || t == cu.TensorTFloat32FTZ)
	}
	return all
}

func decodeBulk(s *spelling) form {
	s.choice("async")
	if s.option("cp_mask", "tile::gather4", "tile::scatter4", "im2col::w", "im2col::w::128", "cta_group::1", "cta_group::2") != "" {
		return s.unsupported("the bulk copies of targets after sm_90")
	}
	switch s.option("commit_group", "wait_group") {
	case "commit_group":
		return plain(CommitBulk)
	case "wait_group":
		onlyRead := s.flag("read")
		return formFunc(func(l *lowerer, operands []syntax.Operand) {
			l.emit(AwaitBulk{l.groupCount(operands), onlyRead}, nil, nil)
		})
	}
	f := &bulkForm{prefetch: s.flag("prefetch")}
	if f.prefetch {
		s.choice("L2")
		s.choice("global")
		f.From = syntax.Global
	} else {
		f.decodeSpaces(s)
	}
	if s.flag("tensor") {
		f.decodeTensor(s)
	}
	if s.flag("reduce") {
		f.decodeReduction(s)
	}
	f.hints = int(bit(s.flag("L2::cache_hint")))
	return f
}

// plain is the form of an instruction with no operands.
func plain(x Inst) form {
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 0, 0) {
			l.emit(x, nil, nil)
		}
	})
}

// groupCount returns the only operand of a wait_group.
func (l *lowerer) groupCount(operands []syntax.Operand) int {
	if !l.count(operands, 1, 1) {
		return 0
	}
	return l.number(&operands[0], 0, math.MaxInt32)
}

// number returns an operand that must be a constant.
func (l *lowerer) number(o *syntax.Operand, least, most int) int {
	n := int(int64(o.Bits))
	if o.Kind != syntax.Integer || n < least || n > most {
		l.invalid(o.Pos, "%s needs a constant from %d to %d here", l.in.Mnemonic, least, most)
		return least
	}
	return n
}

// pointer returns a memory operand as one register.
func (l *lowerer) pointer(o *syntax.Operand, space syntax.Space) Reg {
	a := l.address(o, space)
	if a.base >= 0 && l.fn.Classes[a.base] == ClassWord {
		return l.add(a.base, 32, a.offset)
	}
	return l.add(a.base, 64, a.offset)
}

// bulkForm is cp.async.bulk or cp.reduce.async.bulk, with or without a tensor map.
type bulkForm struct {
	BulkCopy
	prefetch bool
	hints    int
}

func (f *bulkForm) decodeSpaces(s *spelling) {
	f.Multicast = s.flag("multicast::cluster")
	if f.Multicast && !slices.Contains(s.modifiers, "shared::cluster") {
		s.fail("a multicast goes to .shared::cluster")
	}
	f.To, f.From = s.space(), s.space()
	if f.To != syntax.Shared && (f.To != syntax.Global || f.From != syntax.Shared) || f.From != syntax.Shared && f.From != syntax.Global {
		s.fail("copies to shared memory, or from there to global memory")
	}
	if f.Multicast && f.From != syntax.Global {
		s.fail("a multicast comes from global memory")
	}
	if f.To == syntax.Global {
		s.choice("bulk_group")
	} else {
		s.choice("mbarrier::complete_tx::bytes")
	}
}

func (f *bulkForm) decodeTensor(s *spelling) {
	f.Rank = int(s.choice("1d", "2d", "3d", "4d", "5d")[0] - '0')
	columns := "im2col"
	if f.To == syntax.Global {
		columns = "im2col_no_offs"
	}
	if s.option("tile", columns) == columns {
		f.Mode = tensormap.Im2col
	}
	if f.To == f.From || f.Mode == tensormap.Im2col && f.Rank < 3 {
		s.fail("a tensor is in global memory, and has at least 3 dimensions for .im2col")
	}
}

func (f *bulkForm) decodeReduction(s *spelling) {
	f.Operation = s.choice(reductions...)
	if f.From != syntax.Shared {
		s.fail("a reduction reads shared memory")
	}
	if f.Rank > 0 {
		f.ByType = tensorReducers(f.Operation)
		return
	}
	typ := s.anyTypeName()
	if f.Operation == "add" && strings.HasSuffix(typ, "f16") {
		s.choice("noftz")
	}
	if f.Reduce = reducer(f.Operation, typ, f.To, true); f.Reduce == nil {
		s.fail(".%s does not go with .%s there", f.Operation, typ)
	}
}

func (s *spelling) anyTypeName() string {
	return s.choice("b32", "u32", "s32", "b64", "u64", "s64", "f16", "bf16", "f32", "f64")
}

func (f *bulkForm) lower(l *lowerer, operands []syntax.Operand) {
	signals, offsets := f.To == syntax.Shared, f.Mode == tensormap.Im2col && f.From == syntax.Global
	n := 1 + int(bit(!f.prefetch)+bit(f.Rank == 0)+bit(signals)+bit(offsets)+bit(f.Multicast)) + f.hints
	if !l.count(operands, n, n) {
		return
	}
	next := func() *syntax.Operand {
		o := &operands[0]
		operands = operands[1:]
		return o
	}
	src := slices.Repeat([]Reg{l.immediate(32, 0)}, BulkCoordinates)
	for i, space := range [...]syntax.Space{BulkTo: f.To, BulkFrom: f.From} {
		switch {
		case space == syntax.Generic: // a prefetch has no destination
		case space == syntax.Global && f.Rank > 0:
			base, coordinates := l.tensor(next(), f.Rank)
			src[i] = base
			src = append(src, coordinates...)
		default:
			src[i] = l.pointer(next(), space)
		}
	}
	if f.Rank == 0 {
		size := next()
		if src[BulkBytes] = l.source(size, wordOperand); size.Kind == syntax.Integer && size.Bits%MaxAccess != 0 {
			l.invalid(size.Pos, "the size of a bulk copy must be a multiple of %d", MaxAccess)
		}
	}
	if signals {
		src[BulkMbarrier] = l.pointer(next(), syntax.Shared)
	}
	braced := func(vector bool) *syntax.Operand {
		o := next()
		if (o.Kind == syntax.Vector) != vector {
			l.invalid(o.Pos, "the offsets of %s are in braces, and its mask is not", l.in.Mnemonic)
		}
		return o
	}
	if offsets {
		src = append(src, ids(l.vector(braced(true), f.Rank-2, operand{width: 16}, l.sized))...)
	}
	if f.Multicast {
		src[BulkRanks] = l.source(braced(false), operand{width: 16})
	}
	if !f.prefetch {
		l.emit(&f.BulkCopy, nil, src)
	}
}

// tensor resolves [map, {coordinates}].
func (l *lowerer) tensor(o *syntax.Operand, rank int) (base Reg, coordinates []Reg) {
	if o.Kind != syntax.Address || len(o.Elems) != 2 {
		l.invalid(o.Pos, "%s needs a tensor map and its coordinates in brackets here", l.in.Mnemonic)
		return l.temp(64), nil
	}
	at := syntax.Operand{Pos: o.Pos, Kind: syntax.Address, Elems: o.Elems[:1]}
	return l.pointer(&at, syntax.Generic), ids(l.vector(&o.Elems[1], rank, wordOperand, l.sized))
}

// decodeAsyncStore decodes st.async and red.async.
func decodeAsyncStore(s *spelling) form {
	if s.option("global", "mmio", "release") != "" {
		return s.unsupported("asynchronous stores to global memory")
	}
	s.choice("mbarrier::complete_tx::bytes")
	x, length, name := &AsyncStore{}, 1, s.anyTypeName()
	if s.option("shared::cluster", "shared") != "" {
		x.Space = syntax.Shared
	}
	typ, _ := syntax.ParseType(name)
	if s.opcode == "red" {
		s.choice("relaxed")
		s.choice("cluster")
		if x.Reduce = reducer(s.choice(reductions...), strings.Replace(name, "s64", "u64", 1), syntax.Shared, false); x.Reduce == nil {
			s.fail("the operation does not go with .%s", name)
		}
	} else {
		s.option("weak", "cluster")
		length = s.length()
	}
	if x.Size = typ.Size(); x.Size < 4 || length*x.Size > MaxAccess {
		s.fail("stores up to 128 bits, in elements of 32 or 64")
	}
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 3, 3) {
			src := []Reg{l.pointer(&operands[0], x.Space), l.pointer(&operands[2], x.Space)}
			l.emit(x, nil, append(src, ids(l.vector(&operands[1], length, operandOf(typ), l.sized))...))
		}
	})
}
