//go:build unix

package sim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// descriptive holds the attributes that promise no call and set no bound: what the card is, how
// fast, where it sits, and the figures from which the suite's cases work out occupancy and alignment.
var descriptive = []cu.DeviceAttr{
	cu.AttrComputeCapabilityMajor, cu.AttrComputeCapabilityMinor, cu.AttrWarpSize, cu.AttrMultiprocessorCount, cu.AttrComputeMode,
	cu.AttrClockRate, cu.AttrMemoryClockRate, cu.AttrGlobalMemoryBusWidth, cu.AttrL2CacheSize, cu.AttrSingleToDoublePrecisionPerfRatio,
	cu.AttrGPUOverlap, cu.AttrAsyncEngineCount, cu.AttrConcurrentKernels, cu.AttrComputePreemptionSupported,
	cu.AttrGlobalL1CacheSupported, cu.AttrLocalL1CacheSupported, cu.AttrECCEnabled, cu.AttrKernelExecTimeout, cu.AttrIntegrated,
	cu.AttrTCCDriver, cu.AttrGPUDirectRDMAWritesOrdering, cu.AttrOnlyPartialHostNativeAtomicSupported,
	cu.AttrPCIBusID, cu.AttrPCIDeviceID, cu.AttrPCIDomainID, cu.AttrGPUPCIDeviceID, cu.AttrGPUPCISubsystemID,
	cu.AttrMultiGPUBoard, cu.AttrMultiGPUBoardGroupID, cu.AttrNUMAConfig, cu.AttrNUMAID, cu.AttrHostNUMAID,
	cu.AttrMaxRegistersPerBlock, cu.AttrMaxRegistersPerMultiprocessor, cu.AttrMaxThreadsPerMultiprocessor,
	cu.AttrMaxBlocksPerMultiprocessor, cu.AttrMaxSharedMemoryPerMultiprocessor, cu.AttrReservedSharedMemoryPerBlock,
	cu.AttrTextureAlignment, cu.AttrTexturePitchAlignment, cu.AttrSurfaceAlignment,
}

const idlePTX = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry idle() { ret; }\n"

func failure[T any](_ T, err error) error { return err }

// foreignPage returns memory that is not Go's.
func foreignPage(t testing.TB) []byte {
	mem, err := syscall.Mmap(-1, 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	return mem // which the simulator may use until it is closed, after the test's own clean-up
}

func (r *rig) idle() cu.Function {
	m, err := r.gpu.LoadModule([]byte(idlePTX))
	r.ok(err)
	f, err := m.Function("idle")
	r.ok(err)
	return f
}

// shaped checks a launch, and does not run it.
func (r *rig) shaped(f cu.Function, config cu.LaunchConfig) error {
	g, err := r.gpu.NewGraph()
	r.ok(err)
	config.Grid.X, config.Block.X = max(config.Grid.X, 1), max(config.Block.X, 1)
	return failure(g.Add(cu.KernelNode{Function: f, Config: config}))
}

// features returns a use of each feature, by the attribute that advertises it.
func (r *rig) features() map[cu.DeviceAttr]func() error {
	gpu, dev, s, word := r.gpu, r.gpu.Device(), r.stream(""), r.words("", 0, 0)
	memOps := func(ops ...cu.MemOp) func() error {
		return func() error { return cmp.Or(s.MemOps(ops...), s.Synchronize(r.t.Context())) }
	}
	launch := func(attr cu.LaunchAttr) func() error {
		return func() error {
			config := cu.LaunchConfig{Grid: cu.Dim3{X: 2}, Block: cu.Dim3{X: 1}, Attrs: []cu.LaunchAttr{attr}}
			return cmp.Or(s.Launch(r.idle(), config), s.Synchronize(r.t.Context()))
		}
	}
	array := func(flags cu.ArrayFlags) func() error {
		return func() error {
			return failure(gpu.NewArray(cu.ArrayDesc{Width: 8, Height: 8, Format: cu.FormatUint8, Channels: 1, Flags: flags}))
		}
	}
	physical := func(config cu.PhysicalConfig) func() error {
		return func() error { return failure(gpu.NewPhysical(2<<20, config)) }
	}
	pool := func(config cu.PoolConfig) func() error {
		return func() error {
			p, err := dev.NewPool(config)
			if err != nil {
				return err
			}
			return failure(s.AllocFrom(p, 4))
		}
	}
	fills := func(allocate func() (cu.HostBuffer, error)) func() error {
		return func() error {
			buf, err := allocate()
			if err == nil {
				err = cmp.Or(s.Fill(buf.Ptr(), cu.Pattern8(7), 1), s.Synchronize(r.t.Context()))
				assert.EqualValues(r.t, 7, buf.Bytes()[0])
			}
			return err
		}
	}
	pinned := fills(func() (cu.HostBuffer, error) { return gpu.AllocHost(4, cu.HostDeviceMap) })
	managed := fills(func() (cu.HostBuffer, error) { return gpu.AllocManaged(4, cu.AttachGlobal) })
	registered := fills(func() (cu.HostBuffer, error) { return gpu.RegisterHost(foreignPage(r.t), 0) })
	numa := cu.Location{Type: cu.LocationHostNUMA}
	return map[cu.DeviceAttr]func() error{
		cu.AttrUnifiedAddressing: pinned, cu.AttrCanMapHostMemory: pinned,
		cu.AttrManagedMemory: managed, cu.AttrDirectManagedMemAccessFromHost: managed,
		cu.AttrHostRegisterSupported: registered, cu.AttrCanUseHostPointerForRegisteredMem: registered,
		cu.AttrReadOnlyHostRegisterSupported: func() error { return failure(gpu.RegisterHost(foreignPage(r.t), cu.RegisterReadOnly)) },
		cu.AttrConcurrentManagedAccess: func() error {
			buf, err := gpu.AllocManaged(4, cu.AttachGlobal)
			r.ok(err)
			return s.Prefetch(buf.Ptr(), 4, cu.OnDevice(0))
		},
		cu.AttrHostNativeAtomicSupported: func() error {
			forms, err := dev.HostAtomics(cu.AtomicAdd)
			assert.NotZero(r.t, forms)
			return err
		},
		cu.AttrStreamPrioritiesSupported: func() error {
			err := s.SetAttr(cu.Priority(-1))
			config, _ := s.Config()
			assert.EqualValues(r.t, -1, config.Priority)
			return err
		},
		cu.AttrCooperativeLaunch: launch(cu.Cooperative(true)), cu.AttrClusterLaunch: launch(cu.Cluster{X: 2}),
		cu.AttrCanUse64BitStreamMemOps:  memOps(cu.Write64(word, 0)),
		cu.AttrCanUseStreamWaitValueNOR: memOps(cu.Wait32(word, cu.NOR, 0)),
		cu.AttrCanFlushRemoteWrites:     memOps(cu.Wait32(word, cu.EQ|cu.Flush, 0), cu.FlushRemoteWrites()),
		// The host's bit is for a C function, which the C clients call.
		cu.AttrGPUDirectRDMAFlushWritesOptions: func() error {
			if options, _ := dev.Attribute(cu.AttrGPUDirectRDMAFlushWritesOptions); options&2 == 0 {
				return nil
			}
			return memOps(cu.FlushRemoteWrites())()
		},
		cu.AttrIPCEventSupported: func() error {
			e, err := gpu.NewEvent(cu.EventInterprocess | cu.EventDisableTiming)
			r.ok(err)
			ticket, err := e.Export()
			return cmp.Or(err, failure(newRig(r.t).gpu.ImportEvent(ticket)))
		},
		cu.AttrTensorMapAccessSupported: func() error {
			return failure(gpu.EncodeTensorMap(cu.TensorDesc{Ptr: word, Dims: []int{8}, Box: cu.TiledBox{Size: []int{16}}}))
		},
		cu.AttrCanTex2DGather: array(cu.ArrayGather), cu.AttrSparseCUDAArraySupported: array(cu.ArraySparse),
		cu.AttrDeferredMappingCUDAArraySupported:        array(cu.ArrayDeferredMapping),
		cu.AttrVirtualMemoryManagementSupported:         physical(cu.PhysicalConfig{}),
		cu.AttrHandleTypePOSIXFileDescriptorSupported:   physical(cu.PhysicalConfig{Shareable: true}),
		cu.AttrHostVirtualMemoryManagementSupported:     physical(cu.PhysicalConfig{Location: cu.OnHost()}),
		cu.AttrHostNUMAVirtualMemoryManagementSupported: physical(cu.PhysicalConfig{Location: numa}),
		cu.AttrMemoryPoolsSupported:                     pool(cu.PoolConfig{}),
		cu.AttrHostMemoryPoolsSupported:                 pool(cu.PoolConfig{Kind: cu.PoolKind{Location: cu.OnHost()}}),
		cu.AttrHostNUMAMemoryPoolsSupported:             pool(cu.PoolConfig{Kind: cu.PoolKind{Location: numa}}),
		cu.AttrMemPoolSupportedHandleTypes: func() error {
			types, _ := dev.Attribute(cu.AttrMemPoolSupportedHandleTypes)
			assert.Equal(r.t, 1, types, "only a file descriptor is simulated")
			return pool(cu.PoolConfig{Shareable: true})()
		},
	}
}

// bounds returns a use of n of something, by the attribute that gives the most.
func (r *rig) bounds() map[cu.DeviceAttr]func(n int) error {
	gpu, s, idle := r.gpu, r.stream(""), r.idle()
	large, err := gpu.Alloc(4<<30 + 16)
	r.ok(err)
	pitched := func(width, height, pitch int) error {
		return failure(gpu.NewTexture(cu.PitchedResource{
			Plane: cu.Plane{Ptr: large, Pitch: pitch}, Width: width, Height: height, Format: cu.FormatUint8, Channels: 1,
		}, cu.TextureDesc{}, nil))
	}
	block := func(x, y, z int) error { return r.shaped(idle, cu.LaunchConfig{Block: cu.Dim3{X: x, Y: y, Z: z}}) }
	grid := func(x, y, z int) error { return r.shaped(idle, cu.LaunchConfig{Grid: cu.Dim3{X: x, Y: y, Z: z}}) }
	all := map[cu.DeviceAttr]func(n int) error{
		cu.AttrMaxThreadsPerBlock:      func(n int) error { return block((n+1)/2, 2, 1) },
		cu.AttrMaxBlockDimX:            func(n int) error { return block(n, 1, 1) },
		cu.AttrMaxBlockDimY:            func(n int) error { return block(1, n, 1) },
		cu.AttrMaxBlockDimZ:            func(n int) error { return block(1, 1, n) },
		cu.AttrMaxGridDimX:             func(n int) error { return grid(n, 1, 1) },
		cu.AttrMaxGridDimY:             func(n int) error { return grid(1, n, 1) },
		cu.AttrMaxGridDimZ:             func(n int) error { return grid(1, 1, n) },
		cu.AttrMaxSharedMemoryPerBlock: func(n int) error { return r.shaped(idle, cu.LaunchConfig{SharedBytes: n}) },
		cu.AttrMaxSharedMemoryPerBlockOptIn: func(n int) error {
			f := r.idle()
			return cmp.Or(f.SetAttribute(cu.FuncMaxDynamicSharedBytes, n), r.shaped(f, cu.LaunchConfig{SharedBytes: n}))
		},
		cu.AttrTotalConstantMemory:       func(n int) error { return failure(gpu.LoadModule(fmt.Appendf(nil, "%s.const .b8 c[%d];", idlePTX, n))) },
		cu.AttrMaxPitch:                  func(n int) error { return s.Fill2D(cu.Plane{Ptr: large, Pitch: n}, cu.Pattern8(0), 1, 2) },
		cu.AttrMaxPersistingL2CacheSize:  func(n int) error { return gpu.SetLimit(cu.LimitPersistingL2Size, n) },
		cu.AttrMaxAccessPolicyWindowSize: func(n int) error { return s.SetAttr(cu.AccessPolicyWindow{Base: large, Bytes: n}) },
		cu.AttrMemSyncDomainCount:        func(n int) error { return s.SetAttr(cu.MemSyncDomainMap{Remote: uint8(n - 1)}) },
		cu.AttrMaxTexture1DLinearWidth: func(n int) error {
			return failure(gpu.NewTexture(cu.LinearResource{Ptr: large, Bytes: 16 * n, Format: cu.FormatFloat32, Channels: 4}, cu.TextureDesc{}, nil))
		},
		cu.AttrMaxTexture2DLinearWidth:  func(n int) error { return pitched(n, 1, 1<<20) },
		cu.AttrMaxTexture2DLinearHeight: func(n int) error { return pitched(1, n, 512) },
		cu.AttrMaxTexture2DLinearPitch:  func(n int) error { return pitched(1, 1, (n+31)&^31) },
	}
	// The sizes are those of the other axes. A 3D array is within its limits or their alternates.
	const layered, cube, surface = cu.ArrayLayered, cu.ArrayCubemap, cu.ArraySurface
	for _, kind := range []struct {
		flags  cu.ArrayFlags
		mipmap bool
		size   [3]int
		limits [3]cu.DeviceAttr
	}{
		{0, false, [3]int{1}, [3]cu.DeviceAttr{cu.AttrMaxTexture1DWidth}},
		{0, false, [3]int{1, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture2DWidth, cu.AttrMaxTexture2DHeight}},
		{0, false, [3]int{8193, 1, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture3DWidth, cu.AttrMaxTexture3DHeight, cu.AttrMaxTexture3DDepth}},
		{0, false, [3]int{1, 1, 16385}, [3]cu.DeviceAttr{cu.AttrMaxTexture3DWidthAlternate, cu.AttrMaxTexture3DHeightAlternate, cu.AttrMaxTexture3DDepthAlternate}},
		{0, true, [3]int{1}, [3]cu.DeviceAttr{cu.AttrMaxTexture1DMipmappedWidth}},
		{0, true, [3]int{1, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture2DMipmappedWidth, cu.AttrMaxTexture2DMipmappedHeight}},
		{cu.ArrayGather, false, [3]int{1, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture2DGatherWidth, cu.AttrMaxTexture2DGatherHeight}},
		{layered, false, [3]int{1, 0, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture1DLayeredWidth, 0, cu.AttrMaxTexture1DLayeredLayers}},
		{layered, false, [3]int{1, 1, 1}, [3]cu.DeviceAttr{cu.AttrMaxTexture2DLayeredWidth, cu.AttrMaxTexture2DLayeredHeight, cu.AttrMaxTexture2DLayeredLayers}},
		{cube, false, [3]int{1, 1, 6}, [3]cu.DeviceAttr{cu.AttrMaxTextureCubemapWidth}},
		{cube | layered, false, [3]int{1, 1, 6}, [3]cu.DeviceAttr{cu.AttrMaxTextureCubemapLayeredWidth, 0, cu.AttrMaxTextureCubemapLayeredLayers}},
		{surface, false, [3]int{1}, [3]cu.DeviceAttr{cu.AttrMaxSurface1DWidth}},
		{surface, false, [3]int{1, 1}, [3]cu.DeviceAttr{cu.AttrMaxSurface2DWidth, cu.AttrMaxSurface2DHeight}},
		{surface, false, [3]int{1, 1, 1}, [3]cu.DeviceAttr{cu.AttrMaxSurface3DWidth, cu.AttrMaxSurface3DHeight, cu.AttrMaxSurface3DDepth}},
		{surface | layered, false, [3]int{1, 0, 1}, [3]cu.DeviceAttr{cu.AttrMaxSurface1DLayeredWidth, 0, cu.AttrMaxSurface1DLayeredLayers}},
		{surface | layered, false, [3]int{1, 1, 1}, [3]cu.DeviceAttr{cu.AttrMaxSurface2DLayeredWidth, cu.AttrMaxSurface2DLayeredHeight, cu.AttrMaxSurface2DLayeredLayers}},
		{surface | cube, false, [3]int{1, 1, 6}, [3]cu.DeviceAttr{cu.AttrMaxSurfaceCubemapWidth}},
		{surface | cube | layered, false, [3]int{1, 1, 6}, [3]cu.DeviceAttr{cu.AttrMaxSurfaceCubemapLayeredWidth, 0, cu.AttrMaxSurfaceCubemapLayeredLayers}},
	} {
		for axis, attr := range kind.limits {
			all[attr] = func(n int) error {
				size := kind.size
				if size[axis] = n; kind.flags&cube != 0 {
					size[1] = size[0]
				}
				desc := cu.ArrayDesc{Width: size[0], Height: size[1], Depth: size[2], Format: cu.FormatUint8, Channels: 1, Flags: kind.flags | cu.ArrayDeferredMapping}
				if kind.mipmap {
					return failure(gpu.NewMipmap(desc, 1))
				}
				return failure(gpu.NewArray(desc))
			}
		}
	}
	return all
}

func TestWhatAProfileAdvertisesWorks(t *testing.T) {
	profiles := map[string]*sim.Profile{}
	for _, name := range append(sim.ProfileNames(), "H100") {
		p, err := sim.LoadProfile(name)
		require.NoError(t, err)
		profiles[name] = p
	}
	// A profile from a card may claim anything.
	boastful := profiles["H100"]
	for attr, v := range boastful.Attributes {
		boastful.Attributes[attr] = max(v, 1)
	}
	boastful.Attributes[cu.AttrMemPoolSupportedHandleTypes] = 15

	for name, p := range profiles {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sim.WithProfiles(p), sim.WithChecks())
			features, bounds := r.features(), r.bounds()
			for _, attr := range cu.DeviceAttrs() {
				n, err := r.gpu.Device().Attribute(attr)
				require.NoError(t, err)
				if p != boastful {
					assert.Equal(t, p.Attributes[attr], n, "the file and the device differ on %v", attr)
				}
				switch {
				case n == 0 || slices.Contains(descriptive, attr):
				case features[attr] != nil:
					require.NoError(t, features[attr](), "%v", attr)
				case bounds[attr] != nil:
					require.NoError(t, bounds[attr](n), "%v", attr)
					require.Error(t, bounds[attr](n+1), "%v", attr)
				default:
					t.Errorf("%v is %d, and nothing shows that it works", attr, n)
				}
			}
		})
	}
}

// edited returns a simulator of the H100's profile as a file, with one line changed.
func edited(t *testing.T, old, line string) *rig {
	t.Helper()
	p, err := sim.LoadProfile("h100")
	require.NoError(t, err)
	text, err := json.MarshalIndent(p, "", "  ")
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	file := filepath.Join(t.TempDir(), "card.json")
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), old, line, 1)), 0o600))
	return newRig(t, sim.WithDevices(file))
}

func TestOneLineTurnsOnTheFlushOfRemoteWrites(t *testing.T) {
	const flush, options = `_CAN_FLUSH_REMOTE_WRITES": `, `_FLUSH_WRITES_OPTIONS": `
	for r, want := range map[*rig]cu.Result{
		newRig(t): cu.ErrNotSupported, edited(t, flush+"0", flush+"1"): cu.Success, edited(t, options+"1", options+"3"): cu.Success,
	} {
		s, word := r.stream(""), r.words("", 0)
		assert.Equal(t, want, cu.Code(s.MemOps(cu.Wait32(word, cu.EQ|cu.Flush, 0))))
		assert.Equal(t, want, cu.Code(s.MemOps(cu.FlushRemoteWrites(), cu.Write32(word, 1))))
		p, err := sim.ProfileOf(r.gpu.Device())
		require.NoError(t, err)
		assert.Equal(t, want == cu.Success, p.Attributes[cu.AttrCanFlushRemoteWrites] == 1)
		assert.Equal(t, want == cu.Success, p.Attributes[cu.AttrGPUDirectRDMAFlushWritesOptions] == 3)
	}
}

func TestOneLineMakesLayersShareTheirMipTail(t *testing.T) {
	// Each layer's tail has 21,844 bytes, so four fit in two tiles.
	desc := cu.ArrayDesc{Width: 256, Height: 256, Depth: 4, Format: cu.FormatUint8, Channels: 4, Flags: cu.ArraySparse | cu.ArrayLayered}
	own := cu.SparseProperties{Tile: cu.ArraySize{Width: 128, Height: 128, Depth: 1}, TailFirstLevel: 2, TailBytes: cu.TileBytes}
	shared := own
	shared.TailBytes, shared.Flags = 2*cu.TileBytes, cu.SparseSingleMipTail
	for r, want := range map[*rig]cu.SparseProperties{
		newRig(t): own, edited(t, `"version": 1,`, `"version": 1, "single_mip_tail": true,`): shared,
	} {
		m, err := r.gpu.NewMipmap(desc, desc.MaxLevels())
		require.NoError(t, err)
		got, err := m.Sparse()
		require.NoError(t, err)
		assert.Equal(t, want, got)
		err = r.stream("").MapTiles(cu.TileOp{Array: m, Part: cu.MipTail{Layer: 1, Bytes: cu.TileBytes}})
		assert.Equal(t, want == shared, err != nil, "the tail of layer 1: %v", err)
		p, err := sim.ProfileOf(r.gpu.Device())
		require.NoError(t, err)
		assert.Equal(t, want == shared, p.SingleMipTail)
	}
}
