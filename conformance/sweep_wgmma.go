package conformance

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A form of wgmma runs as one block for each of some trials. The first has small whole numbers, whose
// product the host knows. The others have exponents that lie ever further apart, and the last has edges.
const (
	groupTrials  = 4
	groupThreads = 128
	// A trial's input is an image of shared memory, with B after A, and then a word of each register for each thread.
	startOfB, imageBytes = 8 << 10, 40 << 10
	metadataRegister     = 4
	firstAccumulator     = 5
)

const hopperHeader = ".version 8.4\n.target sm_90a\n.address_size 64\n"

// fillShared begins a kernel of 128 threads. It copies bytes from %in to the variable tile, whose address it leaves in %tile.
func fillShared(bytes int) string {
	return fmt.Sprintf(`mov.u32 %%t, %%tid.x; mov.u32 %%tile, tile; shl.b32 %%i, %%t, 4;
fill: cvt.u64.u32 %%at, %%i; add.u64 %%at, %%at, %%in; ld.global.v2.b64 {%%x, %%y}, [%%at]; add.u32 %%j, %%tile, %%i; st.shared.v2.b64 [%%j], {%%x, %%y};
add.u32 %%i, %%i, 2048; setp.lt.u32 %%p, %%i, %d; @%%p bra fill;
`, bytes)
}

const hopperRegisters = ".reg .pred %p; .reg .b32 %t, %i, %j, %tile; .reg .b64 %in, %out, %at, %x, %y;\n"

func wgmmaSweeps() (cases []Case) {
	for _, family := range []string{"dense", "sparse"} {
		text := "each wgmma gives the exact product of small whole numbers, from registers and from each layout of shared memory"
		cases = append(cases, rule("sweep/wgmma/"+family, text, documented, func(t *scene) {
			t.sweepWgmma(groupForms(family == "sparse"))
		}, onHopper, driverSince(12040)))
	}
	return cases
}

// layout is how a factor lies in shared memory.
type layout struct {
	span       int // of its swizzle, or 16
	transposed bool
}

// offset returns that of a byte of a row, in a factor whose rows have so many bytes.
func (l layout) offset(row, at, rowBytes int) int {
	offset := row/8*8*max(l.span, rowBytes) + at/l.span*8*l.span + row%8*l.span + at%l.span
	if l.transposed {
		offset = 2*row/l.span*rowBytes/2*l.span + at/2*l.span + 2*row%l.span + at%2
	}
	return offset ^ offset/128*16%l.span
}

func (l layout) descriptor(start, rowBytes int) uint64 {
	leading, stride := 8*l.span, 8*max(l.span, rowBytes)
	if l.transposed {
		if stride = rowBytes / 2 * l.span; l.span > 16 {
			leading, stride = stride, leading
		}
	}
	return uint64(start/16) | uint64(leading/16)<<16 | uint64(stride/16)<<32 | map[int]uint64{128: 1, 64: 2, 32: 3}[l.span]<<62
}

// groupForm is a wgmma with all its constant operands.
type groupForm struct {
	sum, a, b           *number
	n                   int
	sparse, inRegisters bool
	selector            int
	layouts             [2]layout
	negated             [2]bool
	adds, finite        bool
}

func groupForms(sparse bool) (all []groupForm) {
	from := seeded(fmt.Sprint("wgmma", sparse))
	pick := func(n int) int { return int(from.Uint64() % uint64(n)) }
	for _, types := range strings.Split("f32.f16.f16 f16.f16.f16 f32.bf16.bf16 f32.tf32.tf32 f32.e4m3.e4m3 f32.e4m3.e5m2 f32.e5m2.e4m3 f32.e5m2.e5m2 "+
		"f16.e4m3.e4m3 f16.e4m3.e5m2 f16.e5m2.e4m3 f16.e5m2.e5m2 s32.s8.s8 s32.s8.u8 s32.u8.s8 s32.u8.u8 s32.b1.b1", " ") {
		n := form{name: types}.numbers()
		widths := []int{8, 16 + 16*pick(5)}
		switch types {
		case "f32.f16.f16":
			widths = []int{8, 16, 24, 32, 40, 48, 56, 64, 72, 96, 136, 256}
		case "f32.bf16.bf16", "f32.tf32.tf32", "s32.s8.s8":
			widths = append(widths, 24, 32)
		}
		for i := 0; i < len(widths) && (!sparse || n[1].bits > 1); i++ {
			f := groupForm{sum: n[0], a: n[1], b: n[2], n: widths[i], sparse: sparse, inRegisters: i%3 == 1, adds: pick(4) > 0}
			for side := range f.layouts {
				f.layouts[side] = layout{16 << ((len(all) + side) % 4), f.a.bits == 16 && (i/4+side)%2 == 1}
				f.negated[side] = f.a.fraction > 0 && pick(4) == 0
			}
			f.selector, f.finite = pick(2)*min(f.a.bits/16, 1), f.a.bits == 8 && f.a.fraction == 0 && i%2 == 0
			all = append(all, f)
		}
	}
	return all
}

func (f *groupForm) rowBytes() int {
	if f.sparse {
		return 64
	}
	return 32
}

func (f *groupForm) accumulators() int { return f.n * f.sum.bits / 64 }

func (f *groupForm) inputBytes() int {
	return imageBytes + 4*groupThreads*(firstAccumulator+f.accumulators())
}

// spelling returns the instruction, with D for its accumulators.
func (f *groupForm) spelling() string {
	only := func(holds bool, text string) string { return map[bool]string{true: text}[holds] }
	choose := func(holds bool, yes, no string) string { return only(holds, yes) + only(!holds, no) }
	text := fmt.Sprintf("wgmma.mma_async%s.sync.aligned.m64n%dk%d%s.%s.%s.%s%s D, %s, %%y%s, %s",
		only(f.sparse, ".sp"), f.n, 8*f.rowBytes()/f.a.bits, only(f.finite, ".satfinite"), f.sum.name, f.a.name, f.b.name, only(f.a.bits == 1, ".and.popc"),
		choose(f.inRegisters, "{%r0, %r1, %r2, %r3}", "%x"), only(f.sparse, fmt.Sprint(", %r4, ", f.selector)), choose(f.adds, "1", "0"))
	for _, negated := range f.negated {
		text += only(f.a.fraction > 0, choose(negated, ", -1", ", 1"))
	}
	for side, l := range f.layouts {
		text += only(f.a.bits == 16 && (side == 1 || !f.inRegisters), choose(l.transposed, ", 1", ", 0"))
	}
	return text
}

func (f *groupForm) entry(name string) string {
	var code strings.Builder
	each := 4 * groupThreads
	fmt.Fprintf(&code, `.visible .entry %s(.param .u64 inputs, .param .u64 results) {
%s.reg .b32 %%r<%d>; .shared .align 1024 .b8 tile[%d];
mov.u32 %%i, %%ctaid.x; ld.param.u64 %%in, [inputs]; mad.wide.u32 %%in, %%i, %d, %%in; ld.param.u64 %%out, [results]; mad.wide.u32 %%out, %%i, %d, %%out;
%smad.wide.u32 %%in, %%t, 4, %%in; mad.wide.u32 %%out, %%t, 4, %%out;
`, name, hopperRegisters, firstAccumulator+f.accumulators(), imageBytes, f.inputBytes(), each*f.accumulators(), fillShared(imageBytes))
	var sums []string
	for i := range firstAccumulator + f.accumulators() {
		fmt.Fprintf(&code, "ld.global.b32 %%r%d, [%%in+%d];\n", i, imageBytes+each*i)
		sums = append(sums, fmt.Sprint("%r", i))
	}
	sums = sums[firstAccumulator:]
	fmt.Fprintf(&code, `bfe.u32 %%i, %%tile, 4, 14; cvt.u64.u32 %%at, %%i; add.u64 %%x, %%at, %#x; add.u64 %%y, %%at, %#x;
fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;
%s;
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
`, f.layouts[0].descriptor(0, 32), f.layouts[1].descriptor(startOfB, f.rowBytes()), strings.Replace(f.spelling(), "D", "{"+strings.Join(sums, ", ")+"}", 1))
	for i, sum := range sums {
		fmt.Fprintf(&code, "st.global.b32 [%%out+%d], %s;\n", each*i, sum)
	}
	return code.String() + "ret;\n}\n"
}

// signedWhole returns the bits of a small whole number of either sign.
func (n *number) signedWhole(v int) uint64 {
	switch {
	case v == 0 || n.fraction == 0:
		return uint64(v) & n.mask()
	case v < 0:
		return 1<<(n.bits-1) | n.whole(-v)
	}
	return n.whole(v)
}

// groupMatrix returns rows of packed elements and, for the first trial, their values.
func groupMatrix(from *rand.PCG, trial int, n *number, rows, cols int) (packed [][]byte, values [][]int) {
	for range rows {
		row, whole := make([]byte, cols*n.bits/8+8), make([]int, cols)
		for i := range whole {
			var raw uint64
			switch {
			case trial == 0:
				if whole[i] = int(from.Uint64() % 4 & n.mask()); n.fraction > 0 || n.signed {
					whole[i] -= 2
				}
				raw = n.signedWhole(whole[i])
			case trial == groupTrials-1 && from.Uint64()%64 == 0:
				raw = n.edge(int(from.Uint64() % edgeCount))
			default:
				raw = n.random(from, uint64(min(n.fraction, 1)*[groupTrials]int{0, 1, 6, 2}[trial]))
			}
			at := row[i*n.bits/8:]
			binary.LittleEndian.PutUint64(at, binary.LittleEndian.Uint64(at)|raw<<(i*n.bits%8))
		}
		packed, values = append(packed, row[:len(row)-8]), append(values, whole)
	}
	return packed, values
}

// inFragments calls f with each word of 64 packed rows, and its place among the registers. Each lane has runs of so many words.
func inFragments(rows [][]byte, run int, registers []byte, f func(word, register []byte)) {
	for r, row := range rows {
		for i := range len(row) / 4 {
			register, thread := (i/run/4*2+r%16/8)*run+i%run, r/16*32+r%8*4+i/run%4
			f(row[4*i:][:4], registers[4*(register*groupThreads+thread):][:4])
		}
	}
}

// sparsity fills the metadata, and returns the column that each stored element of A stands for.
func (f *groupForm) sparsity(from *rand.PCG, metadata []byte) (columns [64][]int) {
	for row := range columns {
		for group := range 16 / min(f.a.bits/8, 2) { // of four bytes, or of four halves
			places := [][2]int{{0, 1}, {2, 3}, {0, 2}, {0, 3}, {1, 2}, {1, 3}}[from.Uint64()%map[bool]uint64{true: 2, false: 6}[f.a.bits == 32]]
			lane, nibble := 2*f.selector+group/4, row%16/8*4+group%4
			if f.a.bits == 8 {
				lane, nibble = group/8*2+row%16/8, group%8
			}
			metadata[4*(row/16*32+row%8*4+lane)+nibble/2] |= byte(places[0]|places[1]<<2) << (nibble % 2 * 4)
			if f.a.bits == 32 {
				columns[row] = append(columns[row], 2*group+places[0]/2)
			} else {
				columns[row] = append(columns[row], 4*group+places[0], 4*group+places[1])
			}
		}
	}
	return columns
}

// trial returns a block's input and, for the first, the registers that it must give.
func (f *groupForm) trial(trial int) (input, want []byte) {
	from, run := seeded(fmt.Sprint(f.spelling(), trial)), f.sum.bits/16
	aRows, a := groupMatrix(from, trial, f.a, 64, 256/f.a.bits)
	bRows, b := groupMatrix(from, trial, f.b, f.n, 8*f.rowBytes()/f.b.bits)
	sumRows, c := groupMatrix(from, trial, f.sum, 64, f.n)
	input = make([]byte, f.inputBytes())
	for side, rows := range [][][]byte{aRows, bRows} {
		for r, row := range rows {
			for at, x := range row {
				input[side*startOfB+f.layouts[side].offset(r, at, len(row))] = x
			}
		}
	}
	registers, put := input[imageBytes:], func(word, register []byte) { copy(register, word) }
	inFragments(aRows, 1, registers, put)
	inFragments(sumRows, run, registers[4*groupThreads*firstAccumulator:], put)
	var columns [64][]int
	if f.sparse {
		columns = f.sparsity(from, registers[4*groupThreads*metadataRegister:])
	}
	if trial > 0 {
		return input, nil
	}
	for r := range sumRows {
		for j := range f.n {
			sum := 0
			for k, x := range a[r] {
				if f.sparse {
					k = columns[r][k]
				}
				sum += x * b[j][k]
			}
			if f.negated[0] != f.negated[1] {
				sum = -sum
			}
			if f.adds {
				sum += c[r][j]
			}
			copy(sumRows[r][j*f.sum.bits/8:][:f.sum.bits/8], wordBytes(f.sum.signedWhole(sum)))
		}
	}
	want = make([]byte, 4*groupThreads*f.accumulators())
	inFragments(sumRows, run, want, put)
	return input, want
}

func (t *scene) sweepWgmma(forms []groupForm) {
	ptx := hopperHeader
	for i := range forms {
		ptx += forms[i].entry(fmt.Sprint("run", i))
	}
	module := keep(t, must(t.gpu.LoadModule([]byte(ptx))))
	for i := range forms {
		f := &forms[i]
		inputs, want := f.trial(0)
		for trial := 1; trial < groupTrials; trial++ {
			input, _ := f.trial(trial)
			inputs = append(inputs, input...)
		}
		out := t.alloc(groupTrials * len(want))
		ok(t.s.Launch(must(module.Function(fmt.Sprint("run", i))), shape(groupTrials, groupThreads), t.holding(inputs), out))
		raw, title := t.read(out, groupTrials*len(want)), fmt.Sprint(f.spelling(), " ", f.layouts)
		t.expect(string(raw[:len(want)]) == string(want), "%s: the product of whole numbers is wrong", title)
		var digests []string
		for trial := 1; trial < groupTrials; trial++ {
			digests = append(digests, digest(raw[trial*len(want):][:len(want)]))
		}
		t.answer(title, strings.Join(digests, " "))
	}
}
