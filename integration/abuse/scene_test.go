//go:build linux && cgo

package abuse

import (
	"context"
	"os"
	"reflect"
	"slices"

	"github.com/cutwin/cutwin/cu"
)

const (
	scratchBytes = 16 << 10
	granule      = 2 << 20
)

const kernels = `.version 8.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 counter;
.visible .global .attribute(.managed) .align 4 .u32 everywhere;
.visible .entry store(.param .u64 to, .param .u32 value) {
	.reg .b32 %r<2>;
	.reg .b64 %rd<2>;
	ld.param.u64 %rd1, [to];
	ld.param.u32 %r1, [value];
	st.global.u32 [%rd1], %r1;
	ret;
}
.visible .entry sample(.param .u64 texture, .param .u32 x) {
	.reg .b32 %r<6>;
	.reg .b64 %rd<2>;
	ld.param.u64 %rd1, [texture];
	ld.param.u32 %r1, [x];
	tex.2d.v4.u32.f32 {%r2, %r3, %r4, %r5}, [%rd1, {0f3F000000, 0f3F000000}];
	st.global.u32 [counter], %r2;
	ret;
}
.visible .entry paint(.param .u64 surface, .param .u32 x) {
	.reg .b32 %r<2>;
	.reg .b64 %rd<2>;
	ld.param.u64 %rd1, [surface];
	ld.param.u32 %r1, [x];
	sust.b.2d.b32.trap [%rd1, {%r1, %r1}], {%r1};
	ret;
}
`

// scene is a context, with what has been made in it. The world's lock guards it.
type scene struct {
	drv cu.Driver
	// values has the handles and other results, by type, that should still be good.
	values map[reflect.Type][]any
	// worked has the latest calls of each method that succeeded.
	worked map[*method][]call
	// over is set once the context has been closed, poisoned or stalled.
	over bool
}

func newScene(drv cu.Driver) *scene {
	return &scene{drv: drv, values: map[reflect.Type][]any{reflect.TypeFor[cu.Driver](): {drv}}, worked: map[*method][]call{}}
}

func (s *scene) sample(p *player, t reflect.Type) any {
	if t == reflect.TypeFor[cu.Tiled]() {
		t = pick(p, reflect.TypeFor[cu.Array](), reflect.TypeFor[cu.Mipmap]())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(s.values[t]) == 0 {
		return nil
	}
	return pick(p, s.values[t]...)
}

func (s *scene) drop(t reflect.Type, v any) {
	s.values[t] = slices.DeleteFunc(s.values[t], func(other any) bool { return other == v })
}

// do makes a call whose arguments are valid, and returns its first result. It is nil if
// the backend lacks the method, or an earlier result was nil.
func (p *player) do(on any, name string, args ...any) any {
	if on == nil {
		return nil
	}
	c := call{method: methodOf(on, name), on: on}
	for i, t := 0, c.Type; i < t.NumIn(); i++ {
		if i < len(args) {
			c.args = append(c.args, typed(t.In(i), args[i]))
		} else {
			c.args = append(c.args, reflect.Zero(t.In(i)))
		}
	}
	results, _ := p.invoke(c)
	if len(results) == 0 {
		return nil
	}
	return results[0].Interface()
}

func made[T any](v any) T {
	t, _ := v.(T)
	return t
}

// open starts a scene with a handle of each kind, and with a successful call of the
// methods whose arguments chance would seldom get right.
func (p *player) open(drv cu.Driver) {
	p.scene = newScene(drv)
	ordinal := p.IntN(2)
	dev, peer := p.do(drv, "Device", ordinal), p.do(drv, "Device", 1-ordinal)
	gpu := p.do(dev, pick(p, "PrimaryContext", "NewContext", "NewContext"))
	if gpu == nil {
		p.end()
		return
	}
	s := p.do(gpu, "NewStream")
	p.do(gpu, "NewStream", cu.StreamConfig{Blocking: true})
	event := p.do(gpu, "NewEvent")
	p.do(gpu, "NewEvent", cu.EventDisableTiming)
	ptr := made[cu.DevicePtr](p.do(gpu, "Alloc", scratchBytes))
	p.do(gpu, "Alloc", scratchBytes)
	p.do(p.do(gpu, "AllocHost", scratchBytes), "Ptr")
	p.do(s, "Record", event)
	p.do(dev, "PeerAttribute", peer, cu.PeerAccess)
	if other := p.fork().openPeer(peer); other != nil {
		for _, name := range []string{"EnablePeerAccess", "DisablePeerAccess", "EnablePeerAccess"} {
			p.do(gpu, name, other)
		}
	}

	f := p.openCode(drv, gpu)
	p.do(s, "Launch", f, oneThread, []any{ptr, uint32(1)})
	p.openMemory(drv, dev, gpu, s, ordinal)
	p.openSharing(drv, gpu, ptr)
	p.openTensors(gpu, ptr)
	p.openArrays(gpu, s, p.do(f, "Module"))
	p.openGraphs(gpu, s, cu.KernelNode{Function: made[cu.Function](f), Config: oneThread, Args: must(cu.NewArgs(ptr, uint32(1)))})
}

// openPeer makes a context with some memory, which stays out of the scene.
func (p *player) openPeer(dev any) any {
	p.scene = newScene(p.scene.drv)
	gpu := p.do(dev, "NewContext")
	p.do(gpu, "Alloc", scratchBytes)
	return gpu
}

var oneThread = cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}

func (p *player) openCode(drv, gpu any) (function any) {
	library := p.do(drv, "LoadLibrary", []byte(kernels))
	p.do(p.do(library, "Kernel", "store"), "Function", gpu)
	p.do(p.do(gpu, "NewLinker"), "Add", "kernels", []byte(kernels))
	function = p.do(p.do(gpu, "LoadModule", []byte(kernels)), "Function", "store")
	clustered := cu.LaunchConfig{Grid: cu.Dim3{X: 2}, Block: cu.Dim3{X: 1}, Attrs: []cu.LaunchAttr{cu.Cluster{X: 2, Y: 1, Z: 1}}}
	p.do(function, "MaxActiveClusters", clustered)
	p.do(function, "SetAttribute", cu.FuncMaxDynamicSharedBytes, 1024)
	return function
}

func (p *player) openMemory(drv, dev, gpu, s any, ordinal int) {
	here := cu.OnDevice(ordinal)
	managed := made[cu.DevicePtr](p.do(p.do(gpu, "AllocManaged", scratchBytes, cu.AttachGlobal), "Ptr"))
	p.do(gpu, "Advise", managed, scratchBytes, cu.AdviseReadMostly, here)
	p.do(s, "Prefetch", managed, scratchBytes, here)
	for _, name := range []string{"DiscardAndPrefetch", "PrefetchBatch"} {
		p.do(s, name, []cu.Move{{Ptr: managed, Bytes: scratchBytes, To: here}})
	}
	p.do(p.do(gpu, "RegisterHost", p.mapped()), "Ptr")

	arena := p.do(gpu, "NewArena", managed, scratchBytes, cu.ArenaConfig{})
	p.do(arena, "Declare", managed, 4, "piece")
	p.do(arena, "Return", managed)
	p.do(arena, "Declare", managed, 4, "piece")
	p.do(arena, "ReturnOn", s, managed)

	physical, reservation := p.do(gpu, "NewPhysical", granule, cu.PhysicalConfig{Shareable: true}), p.do(gpu, "Reserve", 2*granule)
	for _, offset := range []int{0, granule} {
		p.do(reservation, "Map", offset, granule, physical)
		p.do(reservation, "SetAccess", offset, granule, []cu.Grant{{Location: here, Protection: cu.ProtReadWrite}})
	}
	p.do(reservation, "Unmap", granule, granule)
	p.do(reservation, "Ptr")
	p.do(gpu, "ImportPhysical", made[*os.File](p.do(physical, "Export")))

	pool := p.do(dev, "NewPool", cu.PoolConfig{Shareable: true})
	p.do(drv, "SetPool", cu.PoolKind{Location: here}, p.do(dev, "DefaultPool"))
	ticket := p.do(pool, "ExportPointer", p.do(s, "AllocFrom", pool, 256))
	p.do(p.do(drv, "ImportPool", made[*os.File](p.do(pool, "Export"))), "ImportPointer", ticket)
}

// openSharing imports from the other driver, which is as good as another process if both are simulators.
func (p *player) openSharing(drv, gpu any, ptr cu.DevicePtr) {
	const flags = cu.EventInterprocess | cu.EventDisableTiming
	p.do(gpu, "ExportMemory", ptr)
	p.do(p.do(gpu, "NewEvent", flags), "Export")
	exporter := p.fork()
	exporter.scene = newScene(p.drivers[0])
	if drv == p.drivers[0] {
		exporter.scene = newScene(p.drivers[1])
	}
	theirs := exporter.do(exporter.do(exporter.scene.drv, "Device", 0), "NewContext")
	p.do(p.do(gpu, "ImportMemory", exporter.do(theirs, "ExportMemory", exporter.do(theirs, "Alloc", scratchBytes))), "Ptr")
	p.do(gpu, "ImportEvent", exporter.do(exporter.do(theirs, "NewEvent", flags), "Export"))
	exporter.do(theirs, "Close") // or a wait for its memory would rightly last
}

func (p *player) openTensors(gpu any, ptr cu.DevicePtr) {
	desc := cu.TensorDesc{Type: cu.TensorUint32, Ptr: ptr, Dims: []int{8, 8, 8}, Strides: []int{32, 256}, Box: cu.TiledBox{Size: []int{4, 2, 2}}}
	p.do(gpu, "ReplaceTensorAddress", p.do(gpu, "EncodeTensorMap", desc), ptr)
	desc.Box = cu.Im2colBox{Lower: []int{-1}, Upper: []int{0}, Channels: 4, Pixels: 8}
	p.do(gpu, "EncodeTensorMap", desc)
}

func (p *player) openArrays(gpu, s, module any) {
	desc := cu.ArrayDesc{Width: 16, Height: 16, Format: cu.FormatUint8, Channels: 4, Flags: cu.ArraySurface}
	array := made[cu.Array](p.do(gpu, "NewArray", desc))
	box, place := cu.Extent{Width: 16, Height: 4, Depth: 1}, cu.ArrayPlace{Array: array}
	p.do(s, "UploadArray", context.Background(), place, make([]byte, 64), box)
	p.do(s, "DownloadArray", context.Background(), make([]byte, 64), place, box)
	view := desc.View(cu.ViewUint8x4, 1)
	texture := p.do(gpu, "NewTexture", cu.ArrayResource{Array: array}, cu.TextureDesc{Flags: cu.TextureReadAsInteger}, &view)
	p.do(s, "Launch", p.do(module, "Function", "sample"), oneThread, []any{texture, uint32(0)})
	p.do(s, "Launch", p.do(module, "Function", "paint"), oneThread, []any{p.do(gpu, "NewSurface", array), uint32(0)})

	tiles := made[cu.PhysicalMemory](p.do(gpu, "NewPhysical", granule, cu.PhysicalConfig{TilePool: true}))
	desc.Width, desc.Height, desc.Flags = 256, 256, cu.ArraySparse
	sparse := made[cu.Tiled](p.do(gpu, "NewMipmap", desc, 9))
	p.do(gpu, "NewArray", desc)
	desc.Flags = cu.ArrayDeferredMapping
	p.do(gpu, "NewMipmap", desc, 2)
	p.do(s, "MapTiles", []cu.TileOp{
		{Array: sparse, Part: cu.Region{Width: 128, Height: 128, Depth: 1}, Pool: tiles},
		{Array: sparse, Part: cu.MipTail{Bytes: cu.TileBytes}, Pool: tiles, Offset: cu.TileBytes},
		{Array: made[cu.Tiled](p.do(gpu, "NewArray", desc)), Part: cu.WholeArray{}, Pool: tiles},
	})
}

func (p *player) openGraphs(gpu, s any, kernel cu.KernelNode) {
	graph := p.do(gpu, "NewGraph")
	first := made[cu.Node](p.do(graph, "Add", kernel))
	second := made[cu.Node](p.do(graph, "Add", cu.HostNode{Func: func() {}}))
	edge := []cu.Edge{{From: first, To: second}}
	p.do(graph, "Connect", edge)
	p.do(graph, "Disconnect", edge)
	p.do(graph, "Add", cu.EmptyNode{}, []cu.Node{first, second})
	p.do(p.do(graph, "Clone"), "CloneOf", first)
	exec := p.do(graph, "Instantiate")
	p.do(exec, "SetParams", first, kernel)
	p.do(first, "SetParams", kernel)
	p.do(s, "LaunchGraph", exec)

	steered := p.do(gpu, "NewGraph")
	condition := made[cu.Condition](p.do(steered, "NewCondition", cu.ConditionConfig{Reset: true, Default: 1}))
	for _, body := range made[cu.ConditionalNode](p.do(p.do(steered, "Add", cu.ConditionalNode{Condition: condition, Size: 2}), "Params")).Bodies {
		p.do(body, "Add", kernel)
	}
	p.do(s, "LaunchGraph", p.do(steered, "Instantiate"))

	p.do(s, "BeginCapture", cu.CaptureConfig{Mode: cu.CaptureRelaxed})
	p.do(s, "Free", p.do(s, "Alloc", 256))
	p.do(s, "SetCaptureNext", made[cu.CaptureInfo](p.do(s, "CaptureInfo")).Next)
	p.do(s, "EndCapture")
}
