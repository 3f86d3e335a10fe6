// The layouts and constants of both APIs that the runtime translates between, under their own names.
// A test holds each to NVIDIA's headers. Pointers that are only passed on are integers here.

#ifndef CUTWIN_CUDART_TYPES_H
#define CUTWIN_CUDART_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int32_t result;
typedef uintptr_t handle, address;

#include "types_gen.h"

enum {
	cudaMemcpyHostToHost = 0,
	cudaMemcpyHostToDevice = 1,
	cudaMemcpyDeviceToHost = 2,
	cudaMemcpyDeviceToDevice = 3,
	cudaMemcpyDefault = 4,

	CU_MEMORYTYPE_HOST = 1,
	CU_MEMORYTYPE_DEVICE = 2,
	CU_MEMORYTYPE_ARRAY = 3,
	CU_MEMORYTYPE_UNIFIED = 4,
	cudaMemoryTypeUnregistered = 0,
	cudaMemoryTypeManaged = 3,

	CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
	CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3,
	CU_POINTER_ATTRIBUTE_HOST_POINTER = 4,
	CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
	CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,

	cudaDeviceMapHost = 8,
	cudaInitDeviceFlagsAreValid = 1,

	cudaEnableDefault = 0,
	cudaEnablePerThreadDefaultStream = 2,

	CU_JIT_INPUT_FATBINARY = 2,

	CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
	CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
	CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
	CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
	CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
	CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
	CU_FUNC_ATTRIBUTE_BINARY_VERSION = 6,
	CU_FUNC_ATTRIBUTE_CACHE_MODE_CA = 7,
	CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
	CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
	CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET = 10,
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11,
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12,
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13,
	CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
	CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE = 15,

	cudaGraphNodeTypeKernel = 0,
	cudaGraphNodeTypeMemcpy = 1,
	cudaGraphNodeTypeMemset = 2,
	cudaGraphNodeTypeMemAlloc = 10,
	cudaGraphNodeTypeConditional = 13,

	cudaResourceTypeArray = 0,
	cudaResourceTypeMipmappedArray = 1,
	cudaResourceTypeLinear = 2,
	cudaResourceTypePitch2D = 3,
	cudaFilterModeLinear = 1,
	cudaReadModeElementType = 0,
	cudaReadModeNormalizedFloat = 1,
	CU_TRSF_READ_AS_INTEGER = 1,
	CU_TRSF_NORMALIZED_COORDINATES = 2,
	CU_TRSF_SRGB = 0x10,
	CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION = 0x20,
	CU_TRSF_SEAMLESS_CUBEMAP = 0x40,
	cudaResViewFormatNone = 0,
	cudaResViewFormatSignedInt4 = 0x12,
	cudaResViewFormatUnsignedInt1 = 0x0d,
	cudaResViewFormatFloat4 = 0x18,

	cudaChannelFormatKindSigned = 0,
	cudaChannelFormatKindUnsigned = 1,
	cudaChannelFormatKindFloat = 2,
	cudaChannelFormatKindNV12 = 4,
	cudaChannelFormatKindUnsignedNormalized8X1 = 5,
	cudaChannelFormatKindUnsignedNormalized8X2 = 6,
	cudaChannelFormatKindUnsignedNormalized8X4 = 7,
	cudaChannelFormatKindUnsignedNormalized16X1 = 8,
	cudaChannelFormatKindUnsignedNormalized16X2 = 9,
	cudaChannelFormatKindUnsignedNormalized16X4 = 10,
	cudaChannelFormatKindSignedNormalized8X1 = 11,
	cudaChannelFormatKindSignedNormalized8X2 = 12,
	cudaChannelFormatKindSignedNormalized8X4 = 13,
	cudaChannelFormatKindSignedNormalized16X1 = 14,
	cudaChannelFormatKindSignedNormalized16X2 = 15,
	cudaChannelFormatKindSignedNormalized16X4 = 16,
	cudaChannelFormatKindUnsignedBlockCompressed1 = 17,
	cudaChannelFormatKindUnsignedBlockCompressed1SRGB = 18,
	cudaChannelFormatKindUnsignedBlockCompressed2 = 19,
	cudaChannelFormatKindUnsignedBlockCompressed2SRGB = 20,
	cudaChannelFormatKindUnsignedBlockCompressed3 = 21,
	cudaChannelFormatKindUnsignedBlockCompressed3SRGB = 22,
	cudaChannelFormatKindUnsignedBlockCompressed4 = 23,
	cudaChannelFormatKindSignedBlockCompressed4 = 24,
	cudaChannelFormatKindUnsignedBlockCompressed5 = 25,
	cudaChannelFormatKindSignedBlockCompressed5 = 26,
	cudaChannelFormatKindUnsignedBlockCompressed6H = 27,
	cudaChannelFormatKindSignedBlockCompressed6H = 28,
	cudaChannelFormatKindUnsignedBlockCompressed7 = 29,
	cudaChannelFormatKindUnsignedBlockCompressed7SRGB = 30,
	cudaChannelFormatKindUnsignedNormalized1010102 = 31,

	CU_AD_FORMAT_UNSIGNED_INT8 = 0x01,
	CU_AD_FORMAT_UNSIGNED_INT16 = 0x02,
	CU_AD_FORMAT_UNSIGNED_INT32 = 0x03,
	CU_AD_FORMAT_SIGNED_INT8 = 0x08,
	CU_AD_FORMAT_SIGNED_INT16 = 0x09,
	CU_AD_FORMAT_SIGNED_INT32 = 0x0a,
	CU_AD_FORMAT_HALF = 0x10,
	CU_AD_FORMAT_FLOAT = 0x20,
	CU_AD_FORMAT_NV12 = 0xb0,
	CU_AD_FORMAT_UNORM_INT8X1 = 0xc0,
	CU_AD_FORMAT_UNORM_INT8X2 = 0xc1,
	CU_AD_FORMAT_UNORM_INT8X4 = 0xc2,
	CU_AD_FORMAT_UNORM_INT16X1 = 0xc3,
	CU_AD_FORMAT_UNORM_INT16X2 = 0xc4,
	CU_AD_FORMAT_UNORM_INT16X4 = 0xc5,
	CU_AD_FORMAT_SNORM_INT8X1 = 0xc6,
	CU_AD_FORMAT_SNORM_INT8X2 = 0xc7,
	CU_AD_FORMAT_SNORM_INT8X4 = 0xc8,
	CU_AD_FORMAT_SNORM_INT16X1 = 0xc9,
	CU_AD_FORMAT_SNORM_INT16X2 = 0xca,
	CU_AD_FORMAT_SNORM_INT16X4 = 0xcb,
	CU_AD_FORMAT_BC1_UNORM = 0x91,
	CU_AD_FORMAT_BC1_UNORM_SRGB = 0x92,
	CU_AD_FORMAT_BC2_UNORM = 0x93,
	CU_AD_FORMAT_BC2_UNORM_SRGB = 0x94,
	CU_AD_FORMAT_BC3_UNORM = 0x95,
	CU_AD_FORMAT_BC3_UNORM_SRGB = 0x96,
	CU_AD_FORMAT_BC4_UNORM = 0x97,
	CU_AD_FORMAT_BC4_SNORM = 0x98,
	CU_AD_FORMAT_BC5_UNORM = 0x99,
	CU_AD_FORMAT_BC5_SNORM = 0x9a,
	CU_AD_FORMAT_BC6H_UF16 = 0x9b,
	CU_AD_FORMAT_BC6H_SF16 = 0x9c,
	CU_AD_FORMAT_BC7_UNORM = 0x9d,
	CU_AD_FORMAT_BC7_UNORM_SRGB = 0x9e,
	CU_AD_FORMAT_UNORM_INT_101010_2 = 0x50,
};

struct dim3 {
	uint32_t x, y, z;
};

struct cudaExtent {
	size_t width, height, depth;
};

struct cudaPos {
	size_t x, y, z;
};

struct cudaPitchedPtr {
	address ptr;
	size_t pitch, xsize, ysize;
};

struct cudaChannelFormatDesc {
	int32_t x, y, z, w, f;
};

struct cudaPointerAttributes {
	int32_t type, device;
	address devicePointer, hostPointer;
#if MAJOR >= 13
	int64_t reserved[8];
#endif
};

// From clusterDimMustBeSet on, the first releases of CUDA 12 call it all reserved.
struct cudaFuncAttributes {
	size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
	int32_t maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes;
	int32_t preferredShmemCarveout, clusterDimMustBeSet, requiredClusterWidth, requiredClusterHeight, requiredClusterDepth;
	int32_t clusterSchedulingPolicyPreference, nonPortableClusterSizeAllowed, reserved[16];
};

struct cudaLaunchConfig_t {
	struct dim3 gridDim, blockDim;
	size_t dynamicSmemBytes;
	handle stream;
	void *attrs;
	uint32_t numAttrs;
};

struct CUlaunchConfig {
	uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
	handle hStream;
	void *attrs;
	uint32_t numAttrs;
};

// A struct whose name ends in "side" is a run of fields: the member dst has dstArray as dst.Array.
struct runtime_side {
	handle Array;
	struct cudaPos Pos;
	struct cudaPitchedPtr Ptr;
};

struct cudaMemcpy3DParms {
	struct runtime_side src, dst;
	struct cudaExtent extent;
	int32_t kind;
};

struct cudaMemcpy3DPeerParms {
	struct runtime_side src;
	int32_t srcDevice;
	struct runtime_side dst;
	int32_t dstDevice;
	struct cudaExtent extent;
};

struct side {
	size_t XInBytes, Y, Z, LOD;
	int32_t MemoryType;
	address Host, Device;
	handle Array, Context;
	size_t Pitch, Height;
};

// With no contexts, it is a CUDA_MEMCPY3D too.
struct CUDA_MEMCPY3D_PEER {
	struct side src, dst;
	size_t WidthInBytes, Height, Depth;
};

struct CUDA_ARRAY3D_DESCRIPTOR {
	size_t Width, Height, Depth;
	int32_t Format;
	uint32_t NumChannels, Flags;
};

struct cudaResourceDesc {
	int32_t resType;
	union {
		struct {
			handle array;
		} array;
		struct {
			address devPtr;
			struct cudaChannelFormatDesc desc;
			size_t sizeInBytes;
		} linear;
		struct {
			address devPtr;
			struct cudaChannelFormatDesc desc;
			size_t width, height, pitchInBytes;
		} pitch2D;
#if MAJOR >= 13
		struct {
			int32_t reserved[32];
		} reserved;
#endif
	} res;
#if MAJOR >= 13
	uint32_t flags;
#endif
};

struct CUDA_RESOURCE_DESC {
	int32_t resType;
	union {
		struct {
			handle hArray;
		} array;
		struct {
			address devPtr;
			int32_t format;
			uint32_t numChannels;
			size_t sizeInBytes;
		} linear;
		struct {
			address devPtr;
			int32_t format;
			uint32_t numChannels;
			size_t width, height, pitchInBytes;
		} pitch2D;
		struct {
			int32_t reserved[32];
		} reserved;
	} res;
	uint32_t flags;
};

struct cudaTextureDesc {
	int32_t addressMode[3], filterMode, readMode, sRGB;
	float borderColor[4];
	int32_t normalizedCoords;
	uint32_t maxAnisotropy;
	int32_t mipmapFilterMode;
	float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
	int32_t disableTrilinearOptimization, seamlessCubemap;
};

struct CUDA_TEXTURE_DESC {
	int32_t addressMode[3], filterMode;
	uint32_t flags, maxAnisotropy;
	int32_t mipmapFilterMode;
	float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp, borderColor[4];
	int32_t reserved[12];
};

struct cudaResourceViewDesc {
	int32_t format;
	size_t width, height, depth;
	uint32_t firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
#if MAJOR >= 13
	uint32_t reserved[16];
#endif
};

struct CUDA_RESOURCE_VIEW_DESC {
	int32_t format;
	size_t width, height, depth;
	uint32_t firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer, reserved[16];
};

struct cudaKernelNodeParams {
	const void *func;
	struct dim3 gridDim, blockDim;
	uint32_t sharedMemBytes;
	void **kernelParams, **extra;
};

struct CUDA_KERNEL_NODE_PARAMS {
	handle func;
	uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
	void **kernelParams, **extra;
	handle kern, ctx;
};

struct cudaGraphNodeParams {
	int32_t type, reserved0[3];
	union {
		int64_t reserved1[29];
		struct cudaKernelNodeParams kernel;
		struct {
			int32_t flags, reserved[3];
			struct cudaMemcpy3DParms copyParams;
		} memcpy;
	};
	int64_t reserved2;
};

struct CUgraphNodeParams {
	int32_t type, reserved0[3];
	union {
		int64_t reserved1[29];
		struct CUDA_KERNEL_NODE_PARAMS kernel;
		struct {
			int32_t flags, reserved;
			handle copyCtx;
			struct CUDA_MEMCPY3D_PEER copyParams;
		} memcpy;
		struct {
			address dst;
			size_t pitch;
			uint32_t value, elementSize;
			size_t width, height;
			handle ctx;
		} memset;
		struct {
			uint64_t handle;
			int32_t type;
			uint32_t size;
			uintptr_t *phGraph_out, ctx;
		} conditional;
	};
	int64_t reserved2;
};

struct cudaIpcMemHandle_t {
	char reserved[64];
};

#endif
