package device

import (
	"maps"

	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/cu"
)

// unsimulated holds the attributes that advertise what the simulator does not have.
var unsimulated = [...]cu.DeviceAttr{
	cu.AttrPageableMemoryAccess, cu.AttrPageableMemoryAccessUsesHostPageTables,
	cu.AttrCanUseStreamMemOpsV1, cu.AttrCanUse64BitStreamMemOpsV1, cu.AttrCanUseStreamWaitValueNORV1,
	cu.AttrCooperativeMultiDeviceLaunch, cu.AttrGenericCompressionSupported, cu.AttrTimelineSemaphoreInteropSupported,
	cu.AttrHandleTypeWin32HandleSupported, cu.AttrHandleTypeWin32KMTHandleSupported, cu.AttrHandleTypeFabricSupported,
	cu.AttrGPUDirectRDMASupported, cu.AttrGPUDirectRDMAWithCUDAVMMSupported, cu.AttrDMABufSupported, cu.AttrHostAllocDMABufSupported,
	cu.AttrHostNUMAMultinodeIPCSupported, cu.AttrUnifiedFunctionPointers,
	cu.AttrMulticastSupported, cu.AttrMPSEnabled, cu.AttrD3D12CIGSupported, cu.AttrVulkanCIGSupported,
	cu.AttrMemDecompressAlgorithmMask, cu.AttrMemDecompressMaxLength,
}

const (
	fileHandles   = 1 // CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
	flushInMemOps = 2 // CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_MEMOPS
)

// Advertised returns a profile's attributes as a simulated device gives them: what is
// not simulated is absent, and the two that advertise the flush in a batch agree.
func Advertised(profile map[cu.DeviceAttr]int) map[cu.DeviceAttr]int {
	all := maps.Clone(profile)
	change := func(attr cu.DeviceAttr, value int) {
		if _, known := all[attr]; known {
			all[attr] = value
		}
	}
	for _, attr := range unsimulated {
		change(attr, 0)
	}
	if !share.Supported {
		change(cu.AttrIPCEventSupported, 0)
	}
	change(cu.AttrMemPoolSupportedHandleTypes, all[cu.AttrMemPoolSupportedHandleTypes]&fileHandles)
	if options := all[cu.AttrGPUDirectRDMAFlushWritesOptions]; all[cu.AttrCanFlushRemoteWrites] != 0 || options&flushInMemOps != 0 {
		all[cu.AttrCanFlushRemoteWrites] = 1
		change(cu.AttrGPUDirectRDMAFlushWritesOptions, options|flushInMemOps)
	}
	return all
}
