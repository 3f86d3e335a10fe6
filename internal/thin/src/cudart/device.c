// What a device is.

#include "runtime.h"

void put_property(void *fields, const struct property *p, int32_t value) {
	size_t wide = (uint32_t)value;
	memcpy((char *)fields + p->offset, p->size == sizeof wide ? (void *)&wide : &value, p->size);
}

result rtGetDeviceProperties(struct cudaDeviceProp *prop, int32_t device) {
	NOT_NULL(prop);
	TRY(check_device(device));
	struct cudaDeviceProp got = {0};
	TRY(cuDeviceGetName(got.name, sizeof got.name, device));
	TRY(cuDeviceGetUuid_v2(got.uuid, device));
	TRY(cuDeviceTotalMem_v2(&got.totalGlobalMem, device));
	for (const struct property *p = properties; p->size; p++) {
		int32_t value;
		TRY(cuDeviceGetAttribute(&value, p->attribute, device));
		put_property(&got, p, value);
	}
	*prop = got;
	return 0;
}

// The first device that has the most of what is asked for. A field that is 0 asks for nothing.
result rtChooseDevice(int32_t *device, const struct cudaDeviceProp *wanted) {
	NOT_NULL(device);
	NOT_NULL(wanted);
	int32_t count, best = -1;
	TRY(rtGetDeviceCount(&count));
	for (int32_t i = 0; i < count; i++) {
		struct cudaDeviceProp has;
		TRY(rtGetDeviceProperties(&has, i));
		int32_t score = !strncmp(has.name, wanted->name, sizeof has.name) + (has.totalGlobalMem >= wanted->totalGlobalMem) +
		                (has.major >= wanted->major) + (has.major > wanted->major || (has.major == wanted->major && has.minor >= wanted->minor));
		if (score > best)
			best = score, *device = i;
	}
	return 0;
}

result rtDeviceGetTexture1DLinearMaxWidth(size_t *width, const struct cudaChannelFormatDesc *desc, int32_t device) {
	const struct format *f;
	TRY(format_of_desc(&f, desc));
	return cuDeviceGetTexture1DLinearMaxWidth(width, f->format, f->channels, device);
}

// Every device that CUDA 12 knows has doubles, so there is nothing to convert.
result rtSetDouble(double *value) {
	NOT_NULL(value);
	return 0;
}
