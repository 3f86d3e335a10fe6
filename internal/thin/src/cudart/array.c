// Arrays, and the two APIs' ways to say what their elements are.

#include "runtime.h"

#define DESC(kind, bits, n) {bits, n > 1 ? bits : 0, n > 2 ? bits : 0, n > 3 ? bits : 0, cudaChannelFormatKind##kind}
#define PLAIN(kind, bits, n, format) {DESC(kind, bits, n), CU_AD_FORMAT_##format, n, bits / 8 * n, 1}
#define VECTORS(kind, bits, format) PLAIN(kind, bits, 1, format), PLAIN(kind, bits, 2, format), PLAIN(kind, bits, 4, format)
#define NORMALIZED(kind, bits, format) \
	PLAIN(kind##Normalized##bits##X1, bits, 1, format##X1), PLAIN(kind##Normalized##bits##X2, bits, 2, format##X2), \
	PLAIN(kind##Normalized##bits##X4, bits, 4, format##X4)
#define COMPRESSED(kind, bits, n, format, bytes) {DESC(kind, bits, n), CU_AD_FORMAT_##format, n, bytes, 4}

static const struct format formats[] = {
    VECTORS(Unsigned, 8, UNSIGNED_INT8),
    VECTORS(Unsigned, 16, UNSIGNED_INT16),
    VECTORS(Unsigned, 32, UNSIGNED_INT32),
    VECTORS(Signed, 8, SIGNED_INT8),
    VECTORS(Signed, 16, SIGNED_INT16),
    VECTORS(Signed, 32, SIGNED_INT32),
    VECTORS(Float, 16, HALF),
    VECTORS(Float, 32, FLOAT),
    NORMALIZED(Unsigned, 8, UNORM_INT8),
    NORMALIZED(Unsigned, 16, UNORM_INT16),
    NORMALIZED(Signed, 8, SNORM_INT8),
    NORMALIZED(Signed, 16, SNORM_INT16),
    COMPRESSED(UnsignedBlockCompressed1, 8, 4, BC1_UNORM, 8),
    COMPRESSED(UnsignedBlockCompressed1SRGB, 8, 4, BC1_UNORM_SRGB, 8),
    COMPRESSED(UnsignedBlockCompressed2, 8, 4, BC2_UNORM, 16),
    COMPRESSED(UnsignedBlockCompressed2SRGB, 8, 4, BC2_UNORM_SRGB, 16),
    COMPRESSED(UnsignedBlockCompressed3, 8, 4, BC3_UNORM, 16),
    COMPRESSED(UnsignedBlockCompressed3SRGB, 8, 4, BC3_UNORM_SRGB, 16),
    COMPRESSED(UnsignedBlockCompressed4, 8, 1, BC4_UNORM, 8),
    COMPRESSED(SignedBlockCompressed4, 8, 1, BC4_SNORM, 8),
    COMPRESSED(UnsignedBlockCompressed5, 8, 2, BC5_UNORM, 16),
    COMPRESSED(SignedBlockCompressed5, 8, 2, BC5_SNORM, 16),
    COMPRESSED(UnsignedBlockCompressed6H, 16, 3, BC6H_UF16, 16),
    COMPRESSED(SignedBlockCompressed6H, 16, 3, BC6H_SF16, 16),
    COMPRESSED(UnsignedBlockCompressed7, 8, 4, BC7_UNORM, 16),
    COMPRESSED(UnsignedBlockCompressed7SRGB, 8, 4, BC7_UNORM_SRGB, 16),
    PLAIN(NV12, 8, 3, NV12),
    {{10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102}, CU_AD_FORMAT_UNORM_INT_101010_2, 4, 4, 1},
};

result format_of_desc(const struct format **f, const struct cudaChannelFormatDesc *desc) {
	NOT_NULL(desc);
	for (*f = formats; *f < formats + COUNT(formats); ++*f)
		if (!memcmp(&(*f)->desc, desc, sizeof *desc))
			return 0;
	return refuse(cudaErrorInvalidChannelDescriptor, "no format of kind %d has channels of %d, %d, %d and %d bits", desc->f, desc->x, desc->y,
	              desc->z, desc->w);
}

result format_of_driver(const struct format **f, int32_t format, uint32_t channels) {
	for (*f = formats; *f < formats + COUNT(formats); ++*f)
		if ((*f)->format == format && (*f)->channels == channels)
			return 0;
	return refuse(cudaErrorInvalidChannelDescriptor, "the runtime has no name for format %#x with %u channels", format, channels);
}

result format_of_array(const struct format **f, struct CUDA_ARRAY3D_DESCRIPTOR *desc, handle array) {
	return cuArray3DGetDescriptor_v2(desc, array) ?: format_of_driver(f, desc->Format, desc->NumChannels);
}

EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int32_t x, int32_t y, int32_t z, int32_t w, int32_t kind) {
	return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static result describe(struct CUDA_ARRAY3D_DESCRIPTOR *to, const struct cudaChannelFormatDesc *desc, struct cudaExtent size, uint32_t flags) {
	const struct format *f;
	TRY(format_of_desc(&f, desc));
	*to = (struct CUDA_ARRAY3D_DESCRIPTOR){size.width, size.height, size.depth, f->format, f->channels, flags};
	return 0;
}

result rtMalloc3DArray(handle *array, const struct cudaChannelFormatDesc *desc, struct cudaExtent size, uint32_t flags) {
	struct CUDA_ARRAY3D_DESCRIPTOR d;
	return describe(&d, desc, size, flags) ?: cuArray3DCreate_v2(array, &d);
}

result rtMallocArray(handle *array, const struct cudaChannelFormatDesc *desc, size_t width, size_t height, uint32_t flags) {
	return rtMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

result rtMallocMipmappedArray(handle *mipmap, const struct cudaChannelFormatDesc *desc, struct cudaExtent size, uint32_t levels, uint32_t flags) {
	struct CUDA_ARRAY3D_DESCRIPTOR d;
	return describe(&d, desc, size, flags) ?: cuMipmappedArrayCreate(mipmap, &d, levels);
}

result rtFreeArray(handle array) { return array ? cuArrayDestroy(array) : 0; }

result rtFreeMipmappedArray(handle mipmap) { return mipmap ? cuMipmappedArrayDestroy(mipmap) : 0; }

result rtArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *size, uint32_t *flags, handle array) {
	const struct format *f;
	struct CUDA_ARRAY3D_DESCRIPTOR d;
	TRY(format_of_array(&f, &d, array));
	if (desc)
		*desc = f->desc;
	if (size)
		*size = (struct cudaExtent){d.Width, d.Height, d.Depth};
	if (flags)
		*flags = d.Flags;
	return 0;
}

result rtGetChannelDesc(struct cudaChannelFormatDesc *desc, handle array) {
	NOT_NULL(desc);
	return rtArrayGetInfo(desc, NULL, NULL, array);
}
