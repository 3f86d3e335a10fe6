package conformance

import (
	"cmp"
	"fmt"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/cu"
)

// tensor is a descriptor whose box can be changed in place.
type tensor struct {
	cu.TensorDesc
	tiled  cu.TiledBox
	im2col *cu.Im2colBox
}

// tensor returns a sound descriptor of 32-bit elements.
func (t *scene) tensor(rank int, im2col bool) *tensor {
	x := &tensor{tiled: cu.TiledBox{Size: []int{8, 2, 2, 2, 2}[:rank]}, TensorDesc: cu.TensorDesc{
		Type: cu.TensorUint32, Ptr: t.words.Ptr(), Dims: []int{64, 64, 64, 64, 64}[:rank],
		Strides: []int{1 << 10, 1 << 16, 1 << 22, 1 << 28}[:rank-1], Steps: []int{1, 1, 1, 1, 1}[:rank],
	}}
	if im2col {
		x.im2col = &cu.Im2colBox{Lower: make([]int, max(rank-2, 0)), Upper: make([]int, max(rank-2, 0)), Channels: 8, Pixels: 16}
	}
	return x
}

func (x *tensor) desc() cu.TensorDesc {
	if x.Box = x.tiled; x.im2col != nil {
		x.Box = *x.im2col
	}
	return x.TensorDesc
}

// row gives the box's innermost dimension n elements.
func (x *tensor) row(n int) {
	if x.tiled.Size[0] = n; x.im2col != nil {
		x.im2col.Channels = n
	}
}

// tensorLimit is a field with the values on either side of its limits.
type tensorLimit struct {
	name, rule string
	evidence   Evidence
	// rank is 3 unless it is set. With neither mode set, it holds for both.
	rank           int
	tiled, im2col  bool
	set            func(x *tensor, v int)
	taken, refused []int
}

func tensorLimits() []tensorLimit {
	interleaved := func(x *tensor) { x.Interleave, x.Swizzle = cu.Interleave32, cu.Swizzle32 }
	all := []tensorLimit{
		{name: "type", rule: "the type is one of the thirteen that are not packed", evidence: documented,
			set: func(x *tensor, v int) { x.Type = cu.TensorType(v); x.row(16) }, taken: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, refused: []int{-1, 16}},
		{name: "address", rule: "the address is a multiple of 16", evidence: documented,
			set: func(x *tensor, v int) { x.Ptr = x.Ptr.Add(v) }, taken: []int{16}, refused: []int{1, 8}},
		{name: "address/interleaved", rule: "with 32 bytes interleaved, the address is a multiple of 32", evidence: documented,
			set: func(x *tensor, v int) { interleaved(x); x.Ptr = x.Ptr.Add(v) }, taken: []int{32}, refused: []int{16}},
		{name: "size", rule: "a dimension has 1 to 2^32 elements", evidence: documented,
			set: func(x *tensor, v int) { x.Dims[2] = v }, taken: []int{1, 1 << 32}, refused: []int{-1, 0, 1<<32 + 1}},
		{name: "stride", rule: "a stride is a multiple of 16 below 2^40", evidence: documented,
			set: func(x *tensor, v int) { x.Strides[1] = v }, taken: []int{1<<16 + 16, 1<<40 - 16}, refused: []int{-16, 1<<16 + 8, 1 << 40}},
		{name: "stride/overlap", rule: "a stride may be less than the dimension before it takes, or 0", evidence: inferred,
			set: func(x *tensor, v int) { x.Strides[1] = v }, taken: []int{0, 16}},
		{name: "stride/interleaved", rule: "with 32 bytes interleaved, a stride is a multiple of 32", evidence: documented,
			set: func(x *tensor, v int) { interleaved(x); x.Strides[0] = v }, taken: []int{1024 + 32}, refused: []int{1024 + 16}},
		{name: "step", rule: "an element stride is from 1 to 8", evidence: documented,
			set: func(x *tensor, v int) { x.Steps[1] = v }, taken: []int{2, 8}, refused: []int{0, 9, 1<<32 + 1}},
		{name: "box", rule: "a side of the box has 1 to 256 elements, whatever the tensor has", evidence: documented, tiled: true,
			set: func(x *tensor, v int) { x.tiled.Size[1] = v }, taken: []int{1, 256}, refused: []int{0, 257, 1<<32 + 1}},
		{name: "row", rule: "a row of the box has up to 256 elements, and a multiple of 16 bytes", evidence: documented,
			set: (*tensor).row, taken: []int{4, 12, 256}, refused: []int{0, 2, 6, 260}},
		{name: "interleave", rule: "32 bytes interleaved need the swizzle of 32", evidence: documented,
			set: func(x *tensor, v int) { x.Interleave, x.Swizzle = cu.Interleave32, cu.Swizzle(v) }, taken: []int{1}, refused: []int{0, 2, 3}},
		{name: "interleave/rank", rule: "an interleave needs three dimensions", evidence: documented, tiled: true, rank: 2,
			set: func(x *tensor, v int) { x.Interleave, x.Swizzle = cu.Interleave(v), cu.Swizzle32 }, taken: []int{0}, refused: []int{1, 2, 3}},
		{name: "swizzle", rule: "there are three swizzles, beside those of later cards", evidence: documented,
			set: func(x *tensor, v int) { x.Swizzle = cu.Swizzle(v) }, taken: []int{1, 2, 3}, refused: []int{-1, 7}},
		{name: "promotion", rule: "there are three L2 promotions", evidence: documented,
			set: func(x *tensor, v int) { x.L2Promotion = cu.L2Promotion(v) }, taken: []int{1, 2, 3}, refused: []int{-1, 4}},
		{name: "fill", rule: "only a floating-point type can be filled with NaN", evidence: documented,
			set:   func(x *tensor, v int) { x.Type, x.Fill = cu.TensorType(v), cu.TensorFillNaN; x.row(16) },
			taken: []int{6, 7, 8, 9, 10, 11, 12}, refused: []int{0, 1, 2, 3, 4, 5}},
		{name: "pixels", rule: "a column has 1 to 1024 pixels", evidence: documented, im2col: true,
			set: func(x *tensor, v int) { x.im2col.Pixels = v }, taken: []int{1, 1024}, refused: []int{0, 1025}},
		{name: "corners/area", rule: "the corners leave some of an image", evidence: documented, im2col: true,
			set: func(x *tensor, v int) { x.im2col.Lower[0], x.im2col.Upper[0] = 32, v }, taken: []int{-31}, refused: []int{-32, -33}},
	}
	for _, swizzle := range []cu.Swizzle{cu.Swizzle32, cu.Swizzle64, cu.Swizzle128} {
		all = append(all, tensorLimit{
			name: fmt.Sprint("swizzle/span=", swizzle.Span()), rule: "a row of the box fits the swizzle's span", evidence: documented,
			set: func(x *tensor, v int) { x.Swizzle = swizzle; x.row(v / 4) }, taken: []int{16, swizzle.Span()}, refused: []int{swizzle.Span() + 16},
		})
	}
	for rank, limit := range map[int]int{3: 32768, 4: 128, 5: 16} {
		text := fmt.Sprintf("at rank %d a corner's offset is from %d to %d", rank, -limit, limit-1)
		for name, corner := range map[string]func(*cu.Im2colBox) []int{
			"lower": func(b *cu.Im2colBox) []int { return b.Lower }, "upper": func(b *cu.Im2colBox) []int { return b.Upper },
		} {
			all = append(all, tensorLimit{
				name: fmt.Sprintf("corners/%s/rank=%d", name, rank), rule: text, evidence: documented, rank: rank, im2col: true,
				set: func(x *tensor, v int) { x.Dims[rank-2], corner(x.im2col)[rank-3] = 1<<16, v }, taken: []int{-limit, limit - 1}, refused: []int{-limit - 1, limit},
			})
		}
	}
	return all
}

func (l tensorLimit) run(t *scene) {
	encode := func(im2col bool, v int) error {
		x := t.tensor(cmp.Or(l.rank, 3), im2col)
		l.set(x, v)
		return errOf(t.gpu.EncodeTensorMap(x.desc()))
	}
	for im2col, left := range map[bool]bool{false: l.im2col, true: l.tiled} {
		if left {
			continue
		}
		for _, v := range l.taken {
			assert.Equal(t, cu.Success, cu.Code(encode(im2col, v)), "%d, im2col %t", v, im2col)
		}
		for _, v := range l.refused {
			t.invalid(encode(im2col, v), "%d, im2col %t", v, im2col)
		}
	}
}

func beforeBlackwell(t *scene) string {
	if t.capability() >= 100 {
		return without + "compute capability 10.0"
	}
	return ""
}

func tensorMapCases() (cases []Case) {
	maps := has(cu.AttrTensorMapAccessSupported)
	for _, l := range tensorLimits() {
		cases = append(cases, rule("tensormap/"+l.name, l.rule, l.evidence, l.run, maps))
	}
	return append(cases,
		rule("tensormap/rank", "a tiled map has 1 to 5 dimensions, and an im2col map 3 to 5", documented, func(t *scene) {
			for rank := 1; rank <= 5; rank++ {
				must(t.gpu.EncodeTensorMap(t.tensor(rank, false).desc()))
				assert.Equal(t, rank < 3, errOf(t.gpu.EncodeTensorMap(t.tensor(rank, true).desc())) != nil, "rank %d", rank)
			}
		}, maps),
		rule("tensormap/lengths", "lists that do not fit one rank, or no box, are an invalid value", contract, func(t *scene) {
			for i, spoil := range []func(*cu.TensorDesc){
				func(d *cu.TensorDesc) { d.Dims = nil },
				func(d *cu.TensorDesc) { d.Dims = make([]int, 6) },
				func(d *cu.TensorDesc) { d.Strides = d.Strides[:1] },
				func(d *cu.TensorDesc) { d.Steps = d.Steps[:2] },
				func(d *cu.TensorDesc) { d.Box = cu.TiledBox{Size: []int{8}} },
				func(d *cu.TensorDesc) { d.Box = cu.Im2colBox{Channels: 8, Pixels: 8} },
				func(d *cu.TensorDesc) { d.Box = nil },
			} {
				desc := t.tensor(3, false).desc()
				spoil(&desc)
				t.invalid(errOf(t.gpu.EncodeTensorMap(desc)), "mistake %d", i)
			}
		}, maps),
		rule("tensormap/replace", "a map with its address replaced is the map of that address, which is aligned as before", inferred, func(t *scene) {
			x := t.tensor(2, false)
			first := must(t.gpu.EncodeTensorMap(x.desc()))
			t.invalid(errOf(t.gpu.ReplaceTensorAddress(first, x.Ptr+8)))
			x.Ptr += 16
			moved := must(t.gpu.ReplaceTensorAddress(first, x.Ptr))
			assert.NotEqual(t, first, moved)
			assert.Equal(t, must(t.gpu.EncodeTensorMap(x.desc())), moved)
		}, maps),
		rule("tensormap/wide", "a wide im2col map is not supported before compute capability 10.0", inferred, func(t *scene) {
			desc := t.tensor(3, false).desc()
			desc.Box, desc.Swizzle = cu.Im2colWideBox{Channels: 8, Pixels: 16}, cu.Swizzle128
			t.refused(cu.ErrNotSupported, errOf(t.gpu.EncodeTensorMap(desc)))
		}, maps, beforeBlackwell, driverSince(12080)),
		rule("tensormap/unsupported", "a card before compute capability 9.0 encodes no map", inferred, func(t *scene) {
			t.refused(cu.ErrNotSupported, errOf(t.gpu.EncodeTensorMap(t.tensor(2, false).desc())))
		}, lacks(cu.AttrTensorMapAccessSupported)),
	)
}
