// Texture and surface objects.

#include "runtime.h"

static result read_resource(struct CUDA_RESOURCE_DESC *to, const struct cudaResourceDesc *resource) {
	NOT_NULL(resource);
	const struct format *f;
	memset(to, 0, sizeof *to);
	switch (to->resType = resource->resType) {
	case cudaResourceTypeArray:
	case cudaResourceTypeMipmappedArray:
		to->res.array.hArray = resource->res.array.array;
		return 0;
	case cudaResourceTypePitch2D:
		to->res.pitch2D.height = resource->res.pitch2D.height;
		to->res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
		// The rest lies where it does for linear memory, with the width for the size.
		// fall through
	case cudaResourceTypeLinear:
		TRY(format_of_desc(&f, &resource->res.linear.desc));
		to->res.linear.devPtr = resource->res.linear.devPtr;
		to->res.linear.format = f->format;
		to->res.linear.numChannels = f->channels;
		to->res.linear.sizeInBytes = resource->res.linear.sizeInBytes;
		return 0;
	}
	return refuse(cudaErrorInvalidValue, "there is no type of resource %d", resource->resType);
}

static result format_of_resource(const struct format **f, const struct CUDA_RESOURCE_DESC *resource) {
	struct CUDA_ARRAY3D_DESCRIPTOR desc;
	handle array = resource->res.array.hArray;
	if (resource->resType >= cudaResourceTypeLinear)
		return format_of_driver(f, resource->res.linear.format, resource->res.linear.numChannels);
	if (resource->resType == cudaResourceTypeMipmappedArray)
		TRY(cuMipmappedArrayGetLevel(&array, array, 0));
	return format_of_array(f, &desc, array);
}

static result write_resource(struct cudaResourceDesc *resource, const struct CUDA_RESOURCE_DESC *from) {
	NOT_NULL(resource);
	const struct format *f;
	memset(resource, 0, sizeof *resource);
	resource->resType = from->resType;
	resource->res.array.array = from->res.array.hArray;
	if (from->resType < cudaResourceTypeLinear)
		return 0;
	TRY(format_of_resource(&f, from));
	resource->res.linear.desc = f->desc;
	resource->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
	if (from->resType == cudaResourceTypePitch2D) {
		resource->res.pitch2D.height = from->res.pitch2D.height;
		resource->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
	}
	return 0;
}

// The runtime refuses what the driver would silently do otherwise: it filters only what is read
// as floats, and makes floats only of integers of 8 and 16 bits.
static result check_reading(const struct cudaTextureDesc *desc, const struct format *f, const struct cudaResourceViewDesc *view, bool mipmapped) {
	bool integers = f->desc.f == cudaChannelFormatKindSigned || f->desc.f == cudaChannelFormatKindUnsigned;
	bool wide = f->desc.x == 32 || f->desc.f == cudaChannelFormatKindFloat;
	if (view && view->format != cudaResViewFormatNone) {
		integers = view->format <= cudaResViewFormatSignedInt4;
		wide = view->format >= cudaResViewFormatUnsignedInt1 && view->format <= cudaResViewFormatFloat4;
	}
	if (desc->readMode == cudaReadModeNormalizedFloat && wide)
		return refuse(cudaErrorInvalidNormSetting, "only integers of 8 and 16 bits can be read as normalized floats");
	if (desc->readMode == cudaReadModeElementType && integers &&
	    (desc->filterMode == cudaFilterModeLinear || (mipmapped && desc->mipmapFilterMode == cudaFilterModeLinear)))
		return refuse(cudaErrorInvalidFilterSetting, "integers can be filtered only if they are read as normalized floats");
	return 0;
}

#define FLAGS(X)                                      \
	X(sRGB, SRGB)                                 \
	X(normalizedCoords, NORMALIZED_COORDINATES)   \
	X(disableTrilinearOptimization, DISABLE_TRILINEAR_OPTIMIZATION) \
	X(seamlessCubemap, SEAMLESS_CUBEMAP)

// The fields that both APIs have under one name.
#define COPY_SAMPLING(to, from)                                                  \
	memcpy((to)->addressMode, (from)->addressMode, sizeof(to)->addressMode); \
	memcpy((to)->borderColor, (from)->borderColor, sizeof(to)->borderColor); \
	(to)->filterMode = (from)->filterMode;                                   \
	(to)->maxAnisotropy = (from)->maxAnisotropy;                             \
	(to)->mipmapFilterMode = (from)->mipmapFilterMode;                       \
	(to)->mipmapLevelBias = (from)->mipmapLevelBias;                         \
	(to)->minMipmapLevelClamp = (from)->minMipmapLevelClamp;                 \
	(to)->maxMipmapLevelClamp = (from)->maxMipmapLevelClamp

enum { VIEW_BYTES = offsetof(struct CUDA_RESOURCE_VIEW_DESC, reserved) };

result rtCreateTextureObject(uint64_t *texture, const struct cudaResourceDesc *resource, const struct cudaTextureDesc *desc, const struct cudaResourceViewDesc *view) {
	NOT_NULL(texture);
	NOT_NULL(desc);
	struct CUDA_RESOURCE_DESC r;
	const struct format *f;
	TRY(read_resource(&r, resource) ?: format_of_resource(&f, &r));
	TRY(check_reading(desc, f, view, r.resType == cudaResourceTypeMipmappedArray));
	struct CUDA_TEXTURE_DESC d = {.flags = desc->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0};
	COPY_SAMPLING(&d, desc);
#define READ_FLAG(field, flag) d.flags |= desc->field ? CU_TRSF_##flag : 0;
	FLAGS(READ_FLAG)
	struct CUDA_RESOURCE_VIEW_DESC v = {0};
	return cuTexObjectCreate(texture, &r, &d, view ? memcpy(&v, view, VIEW_BYTES) : NULL);
}

result rtDestroyTextureObject(uint64_t texture) { return texture ? cuTexObjectDestroy(texture) : 0; }

result rtGetTextureObjectResourceDesc(struct cudaResourceDesc *resource, uint64_t texture) {
	struct CUDA_RESOURCE_DESC r;
	return cuTexObjectGetResourceDesc(&r, texture) ?: write_resource(resource, &r);
}

result rtGetTextureObjectTextureDesc(struct cudaTextureDesc *desc, uint64_t texture) {
	NOT_NULL(desc);
	struct CUDA_TEXTURE_DESC d;
	TRY(cuTexObjectGetTextureDesc(&d, texture));
	desc->readMode = d.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
	COPY_SAMPLING(desc, &d);
#define WRITE_FLAG(field, flag) desc->field = (d.flags & CU_TRSF_##flag) != 0;
	FLAGS(WRITE_FLAG)
	return 0;
}

result rtGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *view, uint64_t texture) {
	NOT_NULL(view);
	struct CUDA_RESOURCE_VIEW_DESC v = {0};
	TRY(cuTexObjectGetResourceViewDesc(&v, texture));
	memcpy(view, &v, sizeof *view);
	return 0;
}

result rtCreateSurfaceObject(uint64_t *surface, const struct cudaResourceDesc *resource) {
	struct CUDA_RESOURCE_DESC r;
	return read_resource(&r, resource) ?: cuSurfObjectCreate(surface, &r);
}

result rtDestroySurfaceObject(uint64_t surface) { return surface ? cuSurfObjectDestroy(surface) : 0; }

result rtGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource, uint64_t surface) {
	struct CUDA_RESOURCE_DESC r;
	return cuSurfObjectGetResourceDesc(&r, surface) ?: write_resource(resource, &r);
}
