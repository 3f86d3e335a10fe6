// Allocations and fills. Unlike the driver, the runtime takes a size of 0, and gives NULL for it.

#include "runtime.h"

static result nothing(address *ptr) {
	NOT_NULL(ptr);
	*ptr = 0;
	return 0;
}

result rtMalloc(address *ptr, size_t size) { return size ? cuMemAlloc_v2(ptr, size) : nothing(ptr); }

result rtMallocManaged(address *ptr, size_t size, uint32_t flags) { return size ? cuMemAllocManaged(ptr, size, flags) : nothing(ptr); }

result rtHostAlloc(address *ptr, size_t size, uint32_t flags) { return size ? cuMemHostAlloc(ptr, size, flags) : nothing(ptr); }

result rtMallocHost(address *ptr, size_t size) { return rtHostAlloc(ptr, size, 0); }

result rtFreeHost(address ptr) { return ptr ? cuMemFreeHost(ptr) : 0; }

result rtMallocPitch(address *ptr, size_t *pitch, size_t width, size_t height) {
	NOT_NULL(ptr);
	NOT_NULL(pitch);
	if (width && height)
		return cuMemAllocPitch_v2(ptr, pitch, width, height, 4);
	*pitch = 0;
	return nothing(ptr);
}

result rtMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent) {
	NOT_NULL(pitched);
	size_t rows;
	if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
		return refuse(cudaErrorMemoryAllocation, "%zu slices of %zu rows", extent.depth, extent.height);
	TRY(rtMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows));
	pitched->xsize = extent.width;
	pitched->ysize = extent.height;
	return 0;
}

result rtPointerGetAttributes(struct cudaPointerAttributes *attributes, address ptr) {
	NOT_NULL(attributes);
	struct cudaPointerAttributes got = {0};
	int32_t managed = 0;
	int32_t asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
	                   CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_IS_MANAGED};
	void *answers[] = {&got.type, &got.device, &got.devicePointer, &got.hostPointer, &managed};
	TRY(cuPointerGetAttributes(COUNT(asked), asked, answers, ptr));
	if (managed)
		got.type = cudaMemoryTypeManaged;
	*attributes = got;
	return 0;
}

result rtMemset(address ptr, int32_t value, size_t count) { return count ? cuMemsetD8_v2(ptr, value, count) : 0; }

result rtMemsetAsync(address ptr, int32_t value, size_t count, handle stream) { return count ? cuMemsetD8Async(ptr, value, count, stream) : 0; }

// stream is NULL for the forms with no Async in their name, here and for copies.
static result fill_rows(address ptr, size_t pitch, int32_t value, size_t width, size_t height, const handle *stream) {
	if (!width || !height)
		return 0;
	return stream ? cuMemsetD2D8Async(ptr, pitch, value, width, height, *stream) : cuMemsetD2D8_v2(ptr, pitch, value, width, height);
}

result rtMemset2D(address ptr, size_t pitch, int32_t value, size_t width, size_t height) {
	return fill_rows(ptr, pitch, value, width, height, NULL);
}

result rtMemset2DAsync(address ptr, size_t pitch, int32_t value, size_t width, size_t height, handle stream) {
	return fill_rows(ptr, pitch, value, width, height, &stream);
}

static result fill_box(struct cudaPitchedPtr to, int32_t value, struct cudaExtent size, const handle *stream) {
	size_t rows, bytes;
	if (!size.width || !size.height || !size.depth)
		return 0;
	if (size.depth == 1)
		return fill_rows(to.ptr, to.pitch, value, size.width, size.height, stream);
	if (size.width > to.pitch || size.height > to.ysize || __builtin_mul_overflow(to.ysize, size.depth, &rows) ||
	    __builtin_mul_overflow(rows, to.pitch, &bytes))
		return refuse(cudaErrorInvalidValue, "%zu by %zu by %zu bytes do not fit a pitch of %zu and slices of %zu rows", size.width,
		              size.height, size.depth, to.pitch, to.ysize);
	if (size.height == to.ysize)
		return fill_rows(to.ptr, to.pitch, value, size.width, rows, stream);
	// The last slice goes first, so that a box that overruns its allocation changes nothing.
	for (size_t z = size.depth; z--;)
		TRY(fill_rows(to.ptr + z * to.ysize * to.pitch, to.pitch, value, size.width, size.height, stream));
	return 0;
}

result rtMemset3D(struct cudaPitchedPtr to, int32_t value, struct cudaExtent size) { return fill_box(to, value, size, NULL); }

result rtMemset3DAsync(struct cudaPitchedPtr to, int32_t value, struct cudaExtent size, handle stream) {
	return fill_box(to, value, size, &stream);
}

result rtMemPoolExportToShareableHandle(address shareable, handle pool, int32_t type, uint32_t flags) {
	return cuMemPoolExportToShareableHandle(shareable, pool, type, flags);
}

result rtMemPoolImportFromShareableHandle(handle *pool, address shareable, int32_t type, uint32_t flags) {
	return cuMemPoolImportFromShareableHandle(pool, shareable, type, flags);
}
