// Copies. The runtime names their direction, and counts an array in elements where the driver counts bytes.

#include "runtime.h"

static result check_kind(int32_t kind) {
	return (uint32_t)kind > cudaMemcpyDefault ? refuse(cudaErrorInvalidMemcpyDirection, "there is no kind of copy %d", kind) : 0;
}

result rtMemcpy(address dst, address src, size_t count, int32_t kind) {
	switch (count ? kind : -1) {
	case cudaMemcpyHostToDevice:
		return cuMemcpyHtoD_v2(dst, (void *)src, count);
	case cudaMemcpyDeviceToHost:
		return cuMemcpyDtoH_v2(dst, src, count);
	case cudaMemcpyDeviceToDevice:
		return cuMemcpyDtoD_v2(dst, src, count);
	}
	return check_kind(kind) ?: count ? cuMemcpy(dst, src, count) : 0;
}

result rtMemcpyAsync(address dst, address src, size_t count, int32_t kind, handle stream) {
	switch (count ? kind : -1) {
	case cudaMemcpyHostToDevice:
		return cuMemcpyHtoDAsync_v2(dst, (void *)src, count, stream);
	case cudaMemcpyDeviceToHost:
		return cuMemcpyDtoHAsync_v2(dst, src, count, stream);
	case cudaMemcpyDeviceToDevice:
		return cuMemcpyDtoDAsync_v2(dst, src, count, stream);
	}
	return check_kind(kind) ?: count ? cuMemcpyAsync(dst, src, count, stream) : 0;
}

result rtMemcpyPeer(address dst, int32_t dst_device, address src, int32_t src_device, size_t count) {
	handle to, from;
	return primary_context(&to, dst_device) ?: primary_context(&from, src_device) ?: count ? cuMemcpyPeer(dst, to, src, from, count) : 0;
}

result rtMemcpyPeerAsync(address dst, int32_t dst_device, address src, int32_t src_device, size_t count, handle stream) {
	handle to, from;
	TRY(primary_context(&to, dst_device) ?: primary_context(&from, src_device));
	return count ? cuMemcpyPeerAsync(dst, to, src, from, count, stream) : 0;
}

result place_in_symbol(address *ptr, const void *symbol, size_t count, size_t offset, int32_t kind, int32_t direction) {
	size_t size;
	TRY(find_symbol(ptr, &size, symbol));
	if (offset > size || count > size - offset)
		return refuse(cudaErrorInvalidValue, "%zu bytes at offset %zu overrun a variable of %zu bytes", count, offset, size);
	if (kind != direction && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
		return refuse(cudaErrorInvalidMemcpyDirection, "a copy of kind %d does not have the variable on the device", kind);
	*ptr += offset;
	return 0;
}

result rtMemcpyToSymbol(const void *symbol, address src, size_t count, size_t offset, int32_t kind) {
	address dst;
	return count ? place_in_symbol(&dst, symbol, count, offset, kind, cudaMemcpyHostToDevice) ?: rtMemcpy(dst, src, count, kind) : 0;
}

result rtMemcpyFromSymbol(address dst, const void *symbol, size_t count, size_t offset, int32_t kind) {
	address src;
	return count ? place_in_symbol(&src, symbol, count, offset, kind, cudaMemcpyDeviceToHost) ?: rtMemcpy(dst, src, count, kind) : 0;
}

result rtMemcpyToSymbolAsync(const void *symbol, address src, size_t count, size_t offset, int32_t kind, handle stream) {
	address dst;
	return count ? place_in_symbol(&dst, symbol, count, offset, kind, cudaMemcpyHostToDevice) ?: rtMemcpyAsync(dst, src, count, kind, stream) : 0;
}

result rtMemcpyFromSymbolAsync(address dst, const void *symbol, size_t count, size_t offset, int32_t kind, handle stream) {
	address src;
	return count ? place_in_symbol(&src, symbol, count, offset, kind, cudaMemcpyDeviceToHost) ?: rtMemcpyAsync(dst, src, count, kind, stream) : 0;
}

static struct side linear(address ptr, size_t pitch) { return (struct side){.Device = ptr, .Pitch = pitch}; }

static struct side in_array(handle array, size_t x, size_t y) {
	return (struct side){.MemoryType = CU_MEMORYTYPE_ARRAY, .Array = array, .XInBytes = x, .Y = y};
}

static result place(struct side *side, int32_t kind, bool on_host) {
	if (side->MemoryType == CU_MEMORYTYPE_ARRAY)
		return on_host ? refuse(cudaErrorInvalidMemcpyDirection, "a copy of kind %d has an array on the host's side", kind) : 0;
	side->MemoryType = on_host ? CU_MEMORYTYPE_HOST : kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
	if (on_host)
		side->Host = side->Device, side->Device = 0;
	return 0;
}

// Says where each side is, which the makers of a box leave open.
static result direct(box *b, int32_t kind) {
	TRY(check_kind(kind));
	TRY(place(&b->src, kind, kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice));
	return place(&b->dst, kind, kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost);
}

static result submit(const box *b, const handle *stream) {
	if (!b->WidthInBytes || !b->Height || !b->Depth)
		return 0;
	if (b->dst.Context)
		return stream ? cuMemcpy3DPeerAsync(b, *stream) : cuMemcpy3DPeer(b);
	return stream ? cuMemcpy3DAsync_v2(b, *stream) : cuMemcpy3D_v2(b);
}

result box_of_line(box *b, address dst, address src, size_t count, int32_t kind) {
	*b = (box){linear(src, 0), linear(dst, 0), count, 1, 1};
	return direct(b, kind);
}

// One row needs no pitch.
static result check_pitch(struct side *side, const box *b) {
	if (side->MemoryType == CU_MEMORYTYPE_ARRAY || side->Pitch >= b->WidthInBytes)
		return 0;
	if (b->Height > 1 || b->Depth > 1)
		return refuse(cudaErrorInvalidPitchValue, "a pitch of %zu is less than the width of %zu bytes", side->Pitch, b->WidthInBytes);
	if (!side->Y && !side->Z)
		side->Pitch = 0;
	return 0;
}

static result copy_rows(struct side dst, struct side src, size_t width, size_t height, int32_t kind, const handle *stream) {
	box b = {src, dst, width, height, 1};
	return check_pitch(&b.dst, &b) ?: check_pitch(&b.src, &b) ?: direct(&b, kind) ?: submit(&b, stream);
}

result rtMemcpy2D(address dst, size_t dst_pitch, address src, size_t src_pitch, size_t width, size_t height, int32_t kind) {
	return copy_rows(linear(dst, dst_pitch), linear(src, src_pitch), width, height, kind, NULL);
}

result rtMemcpy2DAsync(address dst, size_t dst_pitch, address src, size_t src_pitch, size_t width, size_t height, int32_t kind, handle stream) {
	return copy_rows(linear(dst, dst_pitch), linear(src, src_pitch), width, height, kind, &stream);
}

result rtMemcpy2DToArray(handle dst, size_t x, size_t y, address src, size_t pitch, size_t width, size_t height, int32_t kind) {
	return copy_rows(in_array(dst, x, y), linear(src, pitch), width, height, kind, NULL);
}

result rtMemcpy2DToArrayAsync(handle dst, size_t x, size_t y, address src, size_t pitch, size_t width, size_t height, int32_t kind, handle stream) {
	return copy_rows(in_array(dst, x, y), linear(src, pitch), width, height, kind, &stream);
}

result rtMemcpy2DFromArray(address dst, size_t pitch, handle src, size_t x, size_t y, size_t width, size_t height, int32_t kind) {
	return copy_rows(linear(dst, pitch), in_array(src, x, y), width, height, kind, NULL);
}

result rtMemcpy2DFromArrayAsync(address dst, size_t pitch, handle src, size_t x, size_t y, size_t width, size_t height, int32_t kind, handle stream) {
	return copy_rows(linear(dst, pitch), in_array(src, x, y), width, height, kind, &stream);
}

result rtMemcpy2DArrayToArray(handle dst, size_t dst_x, size_t dst_y, handle src, size_t src_x, size_t src_y, size_t width, size_t height, int32_t kind) {
	return copy_rows(in_array(dst, dst_x, dst_y), in_array(src, src_x, src_y), width, height, kind, NULL);
}

static size_t blocks(size_t elements, const struct format *f) { return elements / f->block_side + (elements % f->block_side != 0); }

// Gives the bytes in a row of an array, or 0 for linear memory, and checks that count more lie in it.
static result measure_run(size_t *row, const struct side *side, size_t count) {
	*row = 0;
	if (side->MemoryType != CU_MEMORYTYPE_ARRAY)
		return 0;
	const struct format *f;
	struct CUDA_ARRAY3D_DESCRIPTOR desc;
	TRY(format_of_array(&f, &desc, side->Array));
	size_t rows = blocks(desc.Height ?: 1, f);
	*row = blocks(desc.Width, f) * f->block_bytes;
	if (side->XInBytes >= *row || side->Y >= rows || count > (rows - side->Y) * *row - side->XInBytes)
		return refuse(cudaErrorInvalidValue, "%zu bytes from byte %zu of row %zu overrun %zu rows of %zu bytes", count, side->XInBytes, side->Y, rows, *row);
	return 0;
}

static void advance(struct side *side, size_t row, size_t bytes) {
	if (!row) {
		side->Device += bytes;
		return;
	}
	side->Y += (side->XInBytes + bytes) / row;
	side->XInBytes = (side->XInBytes + bytes) % row;
}

// The older copies take an array as one run of bytes, which goes on in the next row.
static result copy_run(struct side dst, struct side src, size_t count, int32_t kind, const handle *stream) {
	size_t dst_row, src_row;
	if (count)
		TRY(measure_run(&dst_row, &dst, count) ?: measure_run(&src_row, &src, count));
	while (count) {
		size_t width = count, height = 1;
		if (dst_row && width > dst_row - dst.XInBytes)
			width = dst_row - dst.XInBytes;
		if (src_row && width > src_row - src.XInBytes)
			width = src_row - src.XInBytes;
		if ((!dst_row || dst_row == width) && (!src_row || src_row == width))
			height = count / width;
		dst.Pitch = dst_row ? 0 : width;
		src.Pitch = src_row ? 0 : width;
		TRY(copy_rows(dst, src, width, height, kind, stream));
		advance(&dst, dst_row, width * height);
		advance(&src, src_row, width * height);
		count -= width * height;
	}
	return 0;
}

result rtMemcpyToArray(handle dst, size_t x, size_t y, address src, size_t count, int32_t kind) {
	return copy_run(in_array(dst, x, y), linear(src, 0), count, kind, NULL);
}

result rtMemcpyToArrayAsync(handle dst, size_t x, size_t y, address src, size_t count, int32_t kind, handle stream) {
	return copy_run(in_array(dst, x, y), linear(src, 0), count, kind, &stream);
}

result rtMemcpyFromArray(address dst, handle src, size_t x, size_t y, size_t count, int32_t kind) {
	return copy_run(linear(dst, 0), in_array(src, x, y), count, kind, NULL);
}

result rtMemcpyFromArrayAsync(address dst, handle src, size_t x, size_t y, size_t count, int32_t kind, handle stream) {
	return copy_run(linear(dst, 0), in_array(src, x, y), count, kind, &stream);
}

result rtMemcpyArrayToArray(handle dst, size_t dst_x, size_t dst_y, handle src, size_t src_x, size_t src_y, size_t count, int32_t kind) {
	return copy_run(in_array(dst, dst_x, dst_y), in_array(src, src_x, src_y), count, kind, NULL);
}

// Linear memory is counted in bytes.
static const struct format bytes = {.block_bytes = 1, .block_side = 1};

static result unit_of(const struct format **unit, handle array) {
	struct CUDA_ARRAY3D_DESCRIPTOR desc;
	*unit = &bytes;
	return array ? format_of_array(unit, &desc, array) : 0;
}

static result in_bytes(size_t *count, size_t elements, const struct format *unit) {
	return __builtin_mul_overflow(blocks(elements, unit), unit->block_bytes, count) ? refuse(cudaErrorInvalidValue, "%zu elements in a row", elements) : 0;
}

static result read_side(struct side *to, const struct format **unit, const struct runtime_side *from) {
	if (!from->Array == !from->Ptr.ptr)
		return refuse(cudaErrorInvalidValue, "each side must have either an array or a pointer");
	TRY(unit_of(unit, from->Array));
	*to = from->Array ? in_array(from->Array, 0, 0) : linear(from->Ptr.ptr, from->Ptr.pitch);
	to->Y = blocks(from->Pos.y, *unit);
	to->Z = from->Pos.z;
	to->Height = from->Array ? 0 : from->Ptr.ysize;
	return in_bytes(&to->XInBytes, from->Pos.x, *unit);
}

// One slice needs no count of rows.
static result check_slices(struct side *side, const box *b) {
	if (side->MemoryType != CU_MEMORYTYPE_ARRAY && b->Depth > 1 && side->Height < b->Height)
		return refuse(cudaErrorInvalidPitchValue, "slices of %zu rows are less than the height of %zu", side->Height, b->Height);
	if (b->Depth == 1 && !side->Z && side->Height < side->Y + b->Height)
		side->Height = 0;
	return check_pitch(side, b);
}

result box_of_parms(box *b, const struct cudaMemcpy3DParms *parms) {
	NOT_NULL(parms);
	const struct format *src, *dst;
	TRY(read_side(&b->src, &src, &parms->src) ?: read_side(&b->dst, &dst, &parms->dst));
	if (src != &bytes && dst != &bytes && src->block_bytes != dst->block_bytes)
		return refuse(cudaErrorInvalidValue, "the arrays have elements of %u and %u bytes", src->block_bytes, dst->block_bytes);
	const struct format *unit = src != &bytes ? src : dst;
	TRY(in_bytes(&b->WidthInBytes, parms->extent.width, unit));
	b->Height = blocks(parms->extent.height, unit);
	b->Depth = parms->extent.depth;
	return check_slices(&b->dst, b) ?: check_slices(&b->src, b) ?: direct(b, parms->kind);
}

static result write_side(struct runtime_side *to, const struct format **unit, const struct side *from) {
	*to = (struct runtime_side){.Array = from->MemoryType == CU_MEMORYTYPE_ARRAY ? from->Array : 0};
	TRY(unit_of(unit, to->Array));
	to->Pos = (struct cudaPos){from->XInBytes / (*unit)->block_bytes * (*unit)->block_side, from->Y * (*unit)->block_side, from->Z};
	if (!to->Array)
		to->Ptr = (struct cudaPitchedPtr){from->MemoryType == CU_MEMORYTYPE_HOST ? from->Host : from->Device, from->Pitch, 0, from->Height};
	return 0;
}

result parms_of_box(struct cudaMemcpy3DParms *parms, const box *b) {
	const struct format *src, *dst;
	TRY(write_side(&parms->src, &src, &b->src) ?: write_side(&parms->dst, &dst, &b->dst));
	const struct format *unit = src != &bytes ? src : dst;
	parms->extent = (struct cudaExtent){b->WidthInBytes / unit->block_bytes * unit->block_side, b->Height * unit->block_side, b->Depth};
	bool from_host = b->src.MemoryType == CU_MEMORYTYPE_HOST, to_host = b->dst.MemoryType == CU_MEMORYTYPE_HOST;
	if (b->src.MemoryType == CU_MEMORYTYPE_UNIFIED || b->dst.MemoryType == CU_MEMORYTYPE_UNIFIED)
		parms->kind = cudaMemcpyDefault;
	else if (from_host)
		parms->kind = to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
	else
		parms->kind = to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
	return 0;
}

result rtMemcpy3D(const struct cudaMemcpy3DParms *parms) {
	box b;
	return box_of_parms(&b, parms) ?: submit(&b, NULL);
}

result rtMemcpy3DAsync(const struct cudaMemcpy3DParms *parms, handle stream) {
	box b;
	return box_of_parms(&b, parms) ?: submit(&b, &stream);
}

static result copy_peers(const struct cudaMemcpy3DPeerParms *parms, const handle *stream) {
	NOT_NULL(parms);
	box b;
	TRY(box_of_parms(&b, &(struct cudaMemcpy3DParms){parms->src, parms->dst, parms->extent, cudaMemcpyDeviceToDevice}));
	return primary_context(&b.src.Context, parms->srcDevice) ?: primary_context(&b.dst.Context, parms->dstDevice) ?: submit(&b, stream);
}

result rtMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *parms) { return copy_peers(parms, NULL); }

result rtMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *parms, handle stream) { return copy_peers(parms, &stream); }
