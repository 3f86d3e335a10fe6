package interp_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/texturetest"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

const textureHandle, surfaceHandle, imageWidth = 1, 2, 40

// picture is one array, as both a texture and a surface.
type picture struct {
	level    *array.Level
	texture  *texture.Texture
	surface  *texture.Surface
	unmapped []string
}

func newPicture(t *testing.T, desc cu.ArrayDesc, levels int, sampler cu.TextureDesc, texel func(word int) uint32) *picture {
	t.Helper()
	a := texturetest.New(t, desc, levels)
	for i := 0; i < max(levels, 1) && texel != nil; i++ {
		level := texturetest.Level(t, a, i)
		data := texturetest.Read(t, level)
		for word := range len(data) / 4 {
			binary.LittleEndian.PutUint32(data[4*word:], texel(word))
		}
		texturetest.Write(t, level, data)
	}
	p := &picture{level: texturetest.Level(t, a, 0)}
	var resource texture.Resource = texture.Array{Level: p.level}
	if levels > 0 {
		resource = texture.Mipmap{Array: a}
	}
	var err error
	p.texture, err = texture.New(resource, sampler, nil, texturetest.Attrs)
	require.NoError(t, err)
	p.surface, err = texture.NewSurface(p.level)
	require.NoError(t, err)
	return p
}

func (p *picture) images() interp.Images { return p }

func (p *picture) Texture(handle uint64) *texture.Texture {
	return map[uint64]*texture.Texture{textureHandle: p.texture}[handle]
}

func (p *picture) Surface(handle uint64) *texture.Surface {
	return map[uint64]*texture.Surface{surfaceHandle: p.surface}[handle]
}

func (p *picture) Unmapped(handle uint64, at effect.Location, write bool) {
	p.unmapped = append(p.unmapped, fmt.Sprintf("%d %s %v", handle, at.Kernel, write))
}

func float4s(height, depth int, flags cu.ArrayFlags) cu.ArrayDesc {
	return cu.ArrayDesc{Width: imageWidth, Height: height, Depth: depth, Format: cu.FormatFloat32, Channels: 4, Flags: flags}
}

var (
	plain1D, plain2D, plain3D = float4s(0, 0, 0), float4s(6, 0, 0), float4s(6, 5, 0)
	layered1D, layered2D      = float4s(0, 5, cu.ArrayLayered), float4s(6, 5, cu.ArrayLayered)
	cube, layeredCube         = float4s(imageWidth, 6, cu.ArrayCubemap), float4s(imageWidth, 18, cu.ArrayCubemap|cu.ArrayLayered)
)

// run launches one of corpus.Images with random inputs from 0 to 4, and returns those and the outputs.
func (p *picture) run(t *testing.T, program *ir.Program, kernel string, handle uint64) (in [imageWidth][4]float32, out [imageWidth][4]uint32) {
	t.Helper()
	d, rng := load(t, program), rand.New(rand.NewPCG(3, 4))
	d.options.Images = p.images
	from, to := d.alloc(16*imageWidth, false), d.alloc(16*imageWidth, false)
	for i := range 4 * imageWidth {
		in[i/4][i%4] = 4 * rng.Float32()
		d.words(from)[i] = math.Float32bits(in[i/4][i%4])
	}
	require.NoError(t, d.Launch(corpus.Launch{Kernel: kernel, Grid: line(1), Block: line(imageWidth), Args: [][]byte{pointer(handle), pointer(from), pointer(to)}}))
	for i, word := range d.words(to) {
		out[i/4][i%4] = word
	}
	return in, out
}

func TestCompiledSampling(t *testing.T) {
	type (
		tex    = *texture.Texture
		input  = [4]float32
		vec    = [3]float32
		result = texture.Result
	)
	at := func(c input, axes int, layered bool) (coord texture.Coord) {
		if copy(coord.At[:axes], c[:]); layered {
			coord.Layer = uint32(c[3])
		}
		return coord
	}
	toward := func(c input, layered bool) texture.Coord {
		return at(input{c[0] - 2, c[1] - 2, c[2] - 2, c[3]}, 3, layered)
	}
	cases := []struct {
		kernel string
		desc   cu.ArrayDesc
		levels int
		want   func(tex, input) result
	}{
		{"fetch", plain1D, 0, func(x tex, c input) result { return x.Fetch(texture.Index{At: [3]int32{int32(c[0])}}, 0) }},
		{"sample_1d", plain1D, 0, func(x tex, c input) result { return x.Sample(at(c, 1, false)) }},
		{"sample_2d", plain2D, 0, func(x tex, c input) result { return x.Sample(at(c, 2, false)) }},
		{"sample_3d", plain3D, 0, func(x tex, c input) result { return x.Sample(at(c, 3, false)) }},
		{"sample_a1d", layered1D, 0, func(x tex, c input) result { return x.Sample(at(c, 1, true)) }},
		{"sample_a2d", layered2D, 0, func(x tex, c input) result { return x.Sample(at(c, 2, true)) }},
		{"sample_cube", cube, 0, func(x tex, c input) result { return x.Sample(toward(c, false)) }},
		{"sample_acube", layeredCube, 0, func(x tex, c input) result { return x.Sample(toward(c, true)) }},
		{"level_2d", plain2D, 5, func(x tex, c input) result { return x.SampleLevel(at(c, 2, false), c[3]) }},
		{"level_a2d", layered2D, 5, func(x tex, c input) result { return x.SampleLevel(at(c, 2, true), c[2]) }},
		{"grad_1d", plain1D, 6, func(x tex, c input) result { return x.SampleGrad(at(c, 1, false), vec{c[2]}, vec{c[3]}) }},
		{"grad_2d", plain2D, 6, func(x tex, c input) result { return x.SampleGrad(at(c, 2, false), vec{c[2]}, vec{0.5, c[3]}) }},
		{"grad_3d", plain3D, 6, func(x tex, c input) result { return x.SampleGrad(at(c, 3, false), vec{2: c[3]}, vec{1: 0.5}) }},
		{"gather", plain2D, 0, func(x tex, c input) result { return x.Gather(at(c, 2, false), 2) }},
	}
	for _, variant := range corpus.Images().Variants() {
		program := linkModule(t, corpus.Images(), variant)
		for _, c := range cases {
			sampler := cu.TextureDesc{Filter: cu.FilterLinear, MipFilter: cu.FilterLinear, MaxLevel: 9}
			if c.levels > 0 {
				sampler.Flags = cu.TextureNormalizedCoords
			}
			rng := rand.New(rand.NewPCG(5, 6))
			p := newPicture(t, c.desc, c.levels, sampler, func(int) uint32 { return math.Float32bits(rng.Float32()) })
			in, out := p.run(t, program, c.kernel, textureHandle)
			for i := range in {
				require.Equal(t, c.want(p.texture, in[i]).Bits, out[i], "%s, %s build, thread %d", c.kernel, variant, i)
			}
			require.Empty(t, p.unmapped)
		}
	}
}

func TestCompiledSurfaces(t *testing.T) {
	for _, variant := range corpus.Images().Variants() {
		program := linkModule(t, corpus.Images(), variant)
		for _, c := range []struct {
			kernel string
			desc   cu.ArrayDesc
			row    int
		}{{"swap_1d", plain1D, 0}, {"swap_2d", plain2D, 1}, {"swap_3d", plain3D, 13}, {"swap_a1d", layered1D, 2}, {"swap_a2d", layered2D, 13}, {"swap_cube", cube, 81}} {
			p := newPicture(t, c.desc, 0, cu.TextureDesc{}, func(word int) uint32 { return uint32(word) })
			want := texturetest.Read(t, p.level)
			in, out := p.run(t, program, c.kernel, surfaceHandle)
			for i := range 4 * imageWidth {
				word := c.row*4*imageWidth + i
				require.EqualValues(t, word, out[i/4][i%4], c.kernel)
				binary.LittleEndian.PutUint32(want[4*word:], math.Float32bits(in[i/4][i%4]))
			}
			require.Equal(t, want, texturetest.Read(t, p.level), c.kernel)
		}
	}
}

func TestUnmappedTexels(t *testing.T) {
	program := linkModule(t, corpus.Images(), corpus.Optimized)
	p := newPicture(t, plain2D, 0, cu.TextureDesc{}, func(int) uint32 { return 7 })
	_, out := p.run(t, program, "resident", textureHandle)
	assert.Equal(t, [4]uint32{7, 7, 7, math.Float32bits(1)}, out[33])

	p = newPicture(t, float4s(6, 0, cu.ArraySparse), 0, cu.TextureDesc{}, nil)
	_, out = p.run(t, program, "resident", textureHandle)
	assert.Zero(t, out)
	assert.Empty(t, p.unmapped, "a kernel that asks needs no warning")
	p.run(t, program, "sample_2d", textureHandle)
	p.run(t, program, "swap_2d", surfaceHandle)
	assert.Equal(t, []string{"1 sample_2d false", "2 swap_2d false", "2 swap_2d true"}, p.unmapped)
}

// runOnWords runs a snippet on a picture whose texel (x, y) holds 100y + x. It finds the handles in %d1 and %d2.
func runOnWords(t *testing.T, format cu.ArrayFormat, decls, body string) (*staged, error) {
	t.Helper()
	s := snippet{block: 32, decls: decls, body: "mov.u64 %d1, 1; mov.u64 %d2, 2; shl.b32 %r3, %t, 2; mov.u32 %r4, 1; cvt.rn.f32.u32 %f0, %t; mov.f32 %f1, 1.0;" + body}
	requireValid(t, s.source())
	st := s.stage(t)
	st.options.Images = newPicture(t, cu.ArrayDesc{Width: 50, Height: 4, Format: format, Channels: 1}, 0, cu.TextureDesc{Flags: cu.TextureReadAsInteger},
		func(word int) uint32 {
			if n := word/50*100 + word%50; format != cu.FormatFloat32 {
				return uint32(n)
			}
			return math.Float32bits(1.5)
		}).images
	return st, st.Launch(st.launch)
}

func TestImageInstructions(t *testing.T) {
	const reload = " suld.b.2d.b32.trap {%res}, [%d2, {%r3, %r4}];"
	for _, c := range []struct {
		format cu.ArrayFormat
		body   string
		want   uint32 // of thread 5
	}{
		{cu.FormatUint32, "tex.2d.v4.u32.s32 {%res, %r5, %r6, %r7}, [%d1, {%t, %r4}];", 105},
		{cu.FormatUint32, "mov.s32 %r8, -2; tex.base.2d.v4.u32.f32 {%res, %r5, %r6, %r7}, [%d1, {%f0, %f1}], {%r8, %r4};", 203},
		{cu.FormatUint32, "tex.level.2d.v4.u32.s32 {%res, %r5, %r6, %r7}, [%d1, {%t, %r4, %r4, %r4}], 0, {%r4, %r4};", 206},
		{cu.FormatUint32, "tld4.r.2d.v4.u32.f32 {%r5, %res, %r6, %r7}|%p0, [%d1, {%f0, %f1}], {%r4, %r4}; @!%p0 trap;", 206},
		{cu.FormatFloat32, "tex.2d.v4.f32.f32 {%f2, %f3, %f4, %f5}, [%d1, {%f0, %f1}], %f1; mov.b32 %res, %f2;", math.Float32bits(1.5)},
		{cu.FormatFloat32, "tex.2d.v4.f16.f32 {%h0, %h1, %h2, %h3}, [%d1, {%f0, %f1}]; mov.b32 %res, {%h1, %h0};", 0x3e00_0000},
		{cu.FormatFloat32, "tex.2d.v2.f16x2.f32 {%res, %r5}, [%d1, {%f0, %f1}];", 0x3e00},
		{cu.FormatUint32, "txq.width.b32 %r5, [%d1]; txq.level.height.b32 %r6, [%d1], 0; suq.height.b32 %r7, [%d2]; mad.lo.u32 %res, %r6, %r7, %r5;", 66},
		{cu.FormatUint32, "istypep.texref %p0, %d1; istypep.surfref %p1, %d1; istypep.surfref %p2, %d2; @%p0 add.u32 %res, %res, 1; " +
			"@%p1 add.u32 %res, %res, 2; @%p2 add.u32 %res, %res, 4;", 5},
		{cu.FormatUint32, "suld.b.2d.v2.b8.trap {%h0, %h1}, [%d2, {%r3, 3}]; mov.b32 %res, {%h0, %h1};", 1<<16 | 305&0xff},
		{cu.FormatUint32, "suld.b.2d.b32.clamp {%res}, [%d2, {%r3, 9}];", 305},
		{cu.FormatUint32, "suld.b.2d.b32.zero {%res}, [%d2, {%r3, 9}];", 0},
		{cu.FormatUint32, "sust.b.2d.b32.zero [%d2, {%r3, -1}], {%t}; mov.b16 %h0, 7; sust.b.2d.b16.trap [%d2, {%r3, %r4}], {%h0};" + reload, 7},
		{cu.FormatUint32, "sust.p.2d.b32.trap [%d2, {%t, %r4}], {%r3};" + reload, 20},
		{cu.FormatUint32, "sured.b.add.2d.u32.trap [%d2, {20, %r4}], %t;" + reload, 105 + 31*16},
		{cu.FormatUint32, "mov.s32 %r8, -1; sured.p.min.2d.b32.trap [%d2, {%t, %r4}], %r8;" + reload, 105},
		{cu.FormatInt32, "mov.s32 %r8, -1; sured.p.min.2d.b32.trap [%d2, {%t, %r4}], %r8;" + reload, math.MaxUint32},
	} {
		st, err := runOnWords(t, c.format, "", c.body)
		require.NoError(t, err, c.body)
		assert.Equal(t, c.want, st.words(st.out)[5], c.body)
	}
}

func TestImageFaults(t *testing.T) {
	for body, want := range map[string]string{
		"tex.2d.v4.u32.s32 {%res, %r5, %r6, %r7}, [%d2, {%t, %r4}];": "illegal address: 0x2 is not a texture object",
		"suq.width.b32 %res, [%d1];":                                 "illegal address: 0x1 is not a surface object",
		"tex.1d.v4.u32.s32 {%res, %r5, %r6, %r7}, [%d1, {%t}];":      "illegal instruction: the instruction is .1d, and texture object 0x1 is .2d",
		"sust.b.2d.b32.trap [%d2, {%t, %r4}], {%t};":                 "misaligned address: a surface access of 4 bytes at byte 1 ",
		"sust.b.2d.b32.trap [%d2, {%r3, %t}], {%t};":                 "illegal address: a surface access of 4 bytes at byte 16 of row 4 ",
	} {
		_, err := runOnWords(t, cu.FormatUint32, "", body)
		require.ErrorAs(t, err, new(*watch.Fault))
		require.ErrorContains(t, err, want)
	}
	_, err := runOnWords(t, cu.FormatUint32, ".global .texref old;", "tex.1d.v4.u32.s32 {%res, %r5, %r6, %r7}, [old, {%t}];")
	require.ErrorContains(t, err, "0x0 is not a texture object", "nothing is bound to it")

	st := snippet{body: "txq.width.b32 %res, [%mem];"}.stage(t)
	require.ErrorContains(t, st.Launch(st.launch), "is not a texture object", "with no Images")
}
