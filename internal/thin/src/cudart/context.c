// The current device. It is the driver's current context, which is why calls of both APIs mix.

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime.h"

struct device {
	_Atomic handle primary;
	_Atomic bool active;
};

// Taken only after the driver has answered, which in a forked child it does not.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device *_Atomic devices;
static int32_t device_count;
static _Atomic uint64_t resets;

result need_driver(void) {
	TRY(cuInit(0));
	if (devices)
		return 0;
	pthread_mutex_lock(&lock);
	result r = devices ? 0 : cuDeviceGetCount(&device_count);
	if (!r && !devices && !(devices = calloc(device_count, sizeof *devices)))
		r = cudaErrorMemoryAllocation;
	pthread_mutex_unlock(&lock);
	return r;
}

result check_device(int32_t device) {
	if (device < 0 || device >= device_count)
		return refuse(cudaErrorInvalidDevice, "no device %d: there are %d", device, device_count);
	return 0;
}

// A bad handle is left for the driver to refuse.
result check_stream_is_here(handle stream) {
	int32_t its, current;
	if (device_count < 2 || !stream || cuStreamGetDevice(stream, &its) || rtGetDevice(&current) || its == current)
		return 0;
	return refuse(cudaErrorInvalidResourceHandle, "the stream belongs to device %d, and device %d is current: call cudaSetDevice first", its, current);
}

// The runtime holds one reference to a primary context, however often it restarts it.
result primary_context(handle *context, int32_t device) {
	TRY(check_device(device));
	struct device *d = &devices[device];
	result r = 0;
	if (!d->active) {
		pthread_mutex_lock(&lock);
		if (!d->active && !(r = cuDevicePrimaryCtxRetain(context, device))) {
			if (d->primary)
				cuDevicePrimaryCtxRelease_v2(device);
			d->primary = *context;
			d->active = true;
		}
		pthread_mutex_unlock(&lock);
	}
	*context = d->primary;
	return r;
}

// Returns -1 for a context that the runtime has not met as a primary one.
static int32_t device_of_primary(handle context) {
	for (int32_t i = 0; i < device_count; i++)
		if (devices[i].primary == context)
			return i;
	return -1;
}

static result current_device(int32_t *device, handle *context) {
	TRY(cuCtxGetCurrent(context));
	*device = *context ? device_of_primary(*context) : self.device;
	return *device < 0 ? cuCtxGetDevice(device) : 0;
}

result need_context(void) {
	handle context;
	uint64_t seen = resets;
	if (!cuCtxGetCurrent(&context) && context && context == self.context && seen == self.resets)
		return 0;
	TRY(need_driver());
	int32_t device;
	TRY(current_device(&device, &context));
	if (!context || context == devices[device].primary) {
		TRY(primary_context(&context, device));
		TRY(cuCtxSetCurrent(context));
	}
	self.context = context;
	self.resets = seen;
	return 0;
}

bool revive(void) {
	handle context;
	if (self.call.revived || !devices || cuCtxGetCurrent(&context) || !context)
		return false;
	self.call.revived = true;
	int32_t device = device_of_primary(context);
	if (device < 0)
		return false;
	devices[device].active = false;
	return !primary_context(&context, device);
}

result rtGetDeviceCount(int32_t *count) {
	NOT_NULL(count);
	result r = need_driver();
	*count = r ? 0 : device_count;
	return r;
}

result rtGetDevice(int32_t *device) {
	NOT_NULL(device);
	handle context;
	int32_t found;
	TRY(current_device(&found, &context));
	*device = found;
	return 0;
}

result rtSetDevice(int32_t device) {
	handle context;
	TRY(primary_context(&context, device));
	self.device = device;
	return cuCtxSetCurrent(context);
}

// The first device of the list can always be used, so the rest never come into it.
result rtSetValidDevices(const int32_t *list, int32_t count) {
	if (count < 0 || count > device_count || (count && !list))
		return refuse(cudaErrorInvalidValue, "a list of %d devices at %p, of which there are %d", count, list, device_count);
	for (int32_t i = 0; i < count; i++)
		TRY(check_device(list[i]));
	self.device = count ? list[0] : 0;
	return 0;
}

// Host memory is always mapped, and a primary context takes no flag for it.
static result set_flags(int32_t device, uint32_t flags) { return cuDevicePrimaryCtxSetFlags_v2(device, flags & ~cudaDeviceMapHost); }

result rtSetDeviceFlags(uint32_t flags) {
	int32_t device;
	TRY(rtGetDevice(&device));
	return set_flags(device, flags);
}

result rtGetDeviceFlags(uint32_t *flags) {
	NOT_NULL(flags);
	handle context;
	int32_t device, active;
	TRY(current_device(&device, &context));
	bool own = context && context != devices[device].primary;
	TRY(own ? cuCtxGetFlags(flags) : cuDevicePrimaryCtxGetState(device, flags, &active));
	*flags |= cudaDeviceMapHost;
	return 0;
}

result rtInitDevice(int32_t device, uint32_t device_flags, uint32_t flags) {
	TRY(check_device(device));
	if (flags & ~cudaInitDeviceFlagsAreValid)
		return refuse(cudaErrorInvalidValue, "there are no flags %#x", flags);
	if (flags)
		TRY(set_flags(device, device_flags));
	handle context;
	return primary_context(&context, device);
}

result rtDeviceReset(void) {
	handle context;
	int32_t device;
	TRY(current_device(&device, &context));
	pthread_mutex_lock(&lock);
	result r = cuDevicePrimaryCtxReset_v2(device);
	devices[device].active = false;
	resets++;
	pthread_mutex_unlock(&lock);
	return r;
}

result rtDeviceEnablePeerAccess(int32_t peer, uint32_t flags) {
	handle context;
	TRY(primary_context(&context, peer));
	return cuCtxEnablePeerAccess(context, flags);
}

result rtDeviceDisablePeerAccess(int32_t peer) {
	handle context;
	TRY(primary_context(&context, peer));
	return cuCtxDisablePeerAccess(context);
}

result rtStreamCreate(handle *stream) { return cuStreamCreate(stream, 0); }

result rtEventCreate(handle *event) { return cuEventCreate(event, 0); }
