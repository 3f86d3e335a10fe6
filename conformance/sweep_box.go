package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/cu"
)

// A seeded box is copied between a tensor and shared memory, which both begin with seeded bytes.
const (
	boxesPerSweep           = 120
	tileBytes, tensorsBytes = 16 << 10, 64 << 10
)

func boxSweeps() (cases []Case) {
	for _, mode := range []string{"tiled", "im2col"} {
		text := "loads and stores of seeded boxes move the elements that their maps name, and leave or fill the rest"
		cases = append(cases, rule("sweep/box/"+mode, text, documented, func(t *scene) { t.sweepBoxes(mode == "im2col") }, onHopper, driverSince(12040)))
	}
	text := "a reduction of a box combines each element that lies in the tensor, for each operation and type"
	return append(cases, rule("sweep/box/reduce", text, documented, (*scene).sweepReductions, onHopper, driverSince(12040)))
}

// tensorCopy is one tensor copy.
type tensorCopy struct {
	cu.TensorDesc
	store       bool
	reduce      string // the operation of a store, if it has one
	at, offsets []int
	start       int // in shared memory
}

func seededBox(im2col bool, i int) (c tensorCopy) {
	from := seeded(fmt.Sprint("box", im2col, i))
	pick := func(least, most int) int { return least + int(from.Uint64()%uint64(most-least+1)) }
	rank, before := 1+i%5, 1
	if im2col {
		rank = 3 + i%3
	}
	if c.store = i%4 == 3; c.store {
		before = 0
	}
	c.Type = []cu.TensorType{cu.TensorUint8, cu.TensorUint16, cu.TensorInt32, cu.TensorUint64, cu.TensorFloat16, cu.TensorFloat32, cu.TensorFloat64, cu.TensorBFloat16}[pick(0, 7)]
	if c.Swizzle, c.start = cu.Swizzle(pick(0, 3)), 128*pick(0, 8); c.Type >= cu.TensorFloat16 {
		c.Fill = cu.TensorFill(pick(0, 1))
	}
	per, chunks := 16/c.Type.Size(), pick(1, 5)
	if span := c.Swizzle.Span() / 16; span > 0 {
		chunks = min(pick(1, 3*span), span)
	}
	c.Dims, c.Steps, c.at = []int{pick(1, 6) * per}, []int{1}, []int{pick(-before, 1) * per}
	if !c.store {
		c.Dims[0] -= pick(0, per-1)
	}
	sizes, columns, stride := []int{chunks * per}, cu.Im2colBox{Channels: chunks * per, Pixels: pick(1, 60)}, 16*pick(6, 7)
	for d, most := 1, []int{2: 12, 6, 4, 3}[max(rank, 2)]; d < rank; d++ {
		size, step := pick(3, most), max(pick(-1, 3), 1)
		first := pick(-before, size-1)
		if im2col && d < rank-1 {
			lower, upper := pick(-2*before, 1), pick(-1, before)
			first = pick(lower, size-1+upper)
			columns.Lower, columns.Upper, c.offsets = append(columns.Lower, lower), append(columns.Upper, upper), append(c.offsets, before*pick(0, 2))
		} else if im2col {
			first, step = pick(0, 1), 1
		}
		c.Dims, c.Strides, c.Steps, c.at = append(c.Dims, size), append(c.Strides, stride), append(c.Steps, step), append(c.at, first)
		sizes, stride = append(sizes, pick(1, most)), stride*size
	}
	if c.Box = (cu.TiledBox{Size: sizes}); im2col {
		c.Box = columns
	}
	return c
}

// rows returns the coordinates of the first element of each row of the box, and the elements in a row.
func (c *tensorCopy) rows() (all [][]int, length int) {
	if box, tiled := c.Box.(cu.TiledBox); tiled {
		all = [][]int{c.at}
		for d := 1; d < len(c.at); d++ {
			for n, i := len(all), c.Steps[d]; i < box.Size[d]; i += c.Steps[d] {
				for _, row := range all[:n] {
					all = append(all, slices.Replace(slices.Clone(row), d, d+1, row[d]+i))
				}
			}
		}
		return all, box.Size[0]
	}
	box, pixel := c.Box.(cu.Im2colBox), slices.Clone(c.at)
	for range box.Pixels {
		row := slices.Clone(pixel)
		for i, offset := range c.offsets {
			row[i+1] += offset
		}
		all = append(all, row)
		d := 1
		for ; d < len(pixel)-1 && pixel[d]+c.Steps[d] >= c.Dims[d]+box.Upper[d-1]; d++ {
			pixel[d] = box.Lower[d-1]
		}
		pixel[d] += c.Steps[d]
	}
	return all, box.Channels
}

// each calls f with each element's offset in shared memory, and in the tensor or -1. It returns the box's bytes.
func (c *tensorCopy) each(f func(shared, global int)) int {
	rows, length := c.rows()
	size, span := c.Type.Size(), max(c.Swizzle.Span(), 16)
	for r, row := range rows {
		for i := range length {
			shared, global := c.start+r*max(length*size, span)+i*size, (row[0]+i)*size
			inside := global >= 0 && row[0]+i < c.Dims[0]
			for d, stride := range c.Strides {
				global, inside = global+row[d+1]*stride, inside && row[d+1] >= 0 && row[d+1] < c.Dims[d+1]
			}
			if !inside {
				global = -1
			}
			f(shared^shared/128*16%span, global)
		}
	}
	return len(rows) * length * size
}

// entry returns a kernel that makes the copy and then stores its shared memory. It gives up on a phase that does not end.
func (c *tensorCopy) entry(name string, bytes int) string {
	list := func(values []int) string {
		return "{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ") + "}"
	}
	mode, offsets := ".tile", ""
	if len(c.offsets) > 0 {
		mode, offsets = map[bool]string{true: ".im2col_no_offs", false: ".im2col"}[c.store], ", "+list(c.offsets)
	}
	move := fmt.Sprintf(`mbarrier.arrive.expect_tx.shared.b64 _, [bar], %d;
cp.async.bulk.tensor.%dd.shared::cluster.global%s.mbarrier::complete_tx::bytes [tile+%d], [%%x, %s], [bar]%s; mov.u32 %%i, 0;
again: mbarrier.try_wait.parity.shared.b64 %%p, [bar], 0, 1000; add.u32 %%i, %%i, 1; setp.lt.and.u32 %%p, %%i, 10000, !%%p; @%%p bra again;`,
		bytes, len(c.at), mode, c.start, list(c.at), offsets)
	if c.store {
		move = fmt.Sprintf("cp.async.bulk.tensor.%dd.global.shared::cta%s.bulk_group [%%x, %s], [tile+%d]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
			len(c.at), mode, list(c.at), c.start)
	}
	if c.reduce != "" {
		move = strings.NewReplacer("cp.async.bulk.tensor", "cp.reduce.async.bulk.tensor", "::cta", "::cta."+c.reduce).Replace(move)
	}
	return fmt.Sprintf(`.visible .entry %s(.param .align 64 .b8 map[128], .param .u64 inputs, .param .u64 results) {
%s.shared .align 1024 .b8 tile[%d]; .shared .b64 bar; ld.param.u64 %%in, [inputs]; ld.param.u64 %%out, [results];
%ssetp.eq.u32 %%p, %%t, 0; @%%p mbarrier.init.shared.b64 [bar], 1; fence.proxy.async; bar.sync 0; @!%%p bra done;
mov.u64 %%x, map; cvta.param.u64 %%x, %%x;
%s
done: bar.sync 0; shl.b32 %%i, %%t, 4;
dump: add.u32 %%j, %%tile, %%i; ld.shared.v2.b64 {%%x, %%y}, [%%j]; cvt.u64.u32 %%at, %%i; add.u64 %%at, %%at, %%out; st.global.v2.b64 [%%at], {%%x, %%y};
add.u32 %%i, %%i, 2048; setp.lt.u32 %%p, %%i, %[3]d; @%%p bra dump;
ret;
}
`, name, hopperRegisters, tileBytes, fillShared(tileBytes), move)
}

func (t *scene) sweepBoxes(im2col bool) {
	from, noise := seeded("boxes"), []byte(nil)
	for len(noise) < tileBytes+tensorsBytes {
		noise = append(noise, wordBytes(from.Uint64())...)
	}
	tile, tensor := noise[:tileBytes], noise[tileBytes:]
	copies, ptx := make([]tensorCopy, boxesPerSweep), []byte(hopperHeader)
	for i := range copies {
		copies[i] = seededBox(im2col, i)
		ptx = append(ptx, copies[i].entry(fmt.Sprint("run", i), copies[i].each(func(int, int) {}))...)
	}
	module, in, out := keep(t, must(t.gpu.LoadModule(ptx))), t.holding(noise), t.alloc(tileBytes+tensorsBytes)
	for i, c := range copies {
		title, want, size := fmt.Sprintf("%03d %v store:%v at:%v offsets:%v shared:%d", i, c.TensorDesc, c.store, c.at, c.offsets, c.start), slices.Clone(noise), c.Type.Size()
		c.Ptr = out.Add(tileBytes)
		ok(t.s.Copy(out, in, len(noise)))
		ok(t.s.Launch(must(module.Function(fmt.Sprint("run", i))), shape(1, groupThreads), must(t.gpu.EncodeTensorMap(c.TensorDesc)), in, out))
		got := t.read(out, len(noise))
		c.each(func(shared, global int) {
			switch {
			case c.store && global >= 0:
				copy(want[tileBytes+global:], tile[shared:][:size])
			case c.store:
			case global >= 0:
				copy(want[shared:], tensor[global:][:size])
			case c.Fill == cu.TensorFillZero:
				clear(want[shared:][:size])
			default: // only a recording knows which NaN
				copy(want[shared:], got[shared:][:size])
			}
		})
		t.expect(string(got) == string(want), "%s moves the wrong bytes", title)
		t.answer(title, digest(got))
	}
}

// combine is a reduction of whole numbers, which are not negative unless their type is signed.
func combine(operation string, old, x int) int {
	return map[string]int{
		"add": old + x, "min": min(old, x), "max": max(old, x), "and": old & x, "or": old | x, "xor": old ^ x,
		"inc": map[bool]int{true: old + 1}[old < x], "dec": map[bool]int{true: x, false: old - 1}[old == 0 || old > x],
	}[operation]
}

func (t *scene) sweepReductions() {
	types := map[string]cu.TensorType{
		"u32": cu.TensorUint32, "s32": cu.TensorInt32, "u64": cu.TensorUint64, "s64": cu.TensorInt64,
		"f16": cu.TensorFloat16, "bf16": cu.TensorBFloat16, "f32": cu.TensorFloat32,
	}
	in, out := t.alloc(tileBytes), t.alloc(2*tileBytes)
	for i, name := range strings.Fields("add.u32 add.s32 add.u64 add.f16 add.bf16 add.f32 min.u32 min.s32 min.u64 min.s64 min.f16 min.bf16 " +
		"max.u32 max.s32 max.u64 max.s64 max.f16 max.bf16 inc.u32 dec.u32 and.u32 and.u64 or.u32 or.u64 xor.u32 xor.u64") {
		operation, typ, _ := strings.Cut(name, ".")
		n, size, from := form{name: name}.numbers()[0], types[typ].Size(), seeded(name)
		c := tensorCopy{store: true, reduce: operation, at: []int{16 / size, 2}, TensorDesc: cu.TensorDesc{
			Type: types[typ], Ptr: out.Add(tileBytes), Dims: []int{32 / size, 9}, Strides: []int{48}, Steps: []int{1, 1},
			Box: cu.TiledBox{Size: []int{32 / size, 8}}, Swizzle: cu.Swizzle(i % 2),
		}}
		values, raw := make([]int, 2*tileBytes/size), make([]byte, 0, 2*tileBytes)
		for j := range values {
			if values[j] = int(from.Uint64() % 16); typ[0] != 'u' {
				values[j] -= 8
			}
			raw = append(raw, wordBytes(n.signedWhole(values[j]))[:size]...)
		}
		ok(t.s.Upload(t.ctx, in, raw[:tileBytes]))
		ok(t.s.Upload(t.ctx, out, raw))
		module := keep(t, must(t.gpu.LoadModule([]byte(hopperHeader+c.entry("run", 0)))))
		ok(t.s.Launch(must(module.Function("run")), shape(1, groupThreads), must(t.gpu.EncodeTensorMap(c.TensorDesc)), in, out))
		c.each(func(shared, global int) {
			if at := tileBytes + global; global >= 0 {
				copy(raw[at:][:size], wordBytes(n.signedWhole(combine(operation, values[at/size], values[shared/size]))))
			}
		})
		got := t.read(out, len(raw))
		t.expect(string(got) == string(raw), "%s gives the wrong elements", name)
		t.answer(name, digest(got))
	}
}
