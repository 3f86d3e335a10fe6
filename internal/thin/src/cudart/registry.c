// The images, kernels and variables that the code from nvcc registers before main. Registering calls
// no driver: an image is loaded when something in it is first used.

#define _GNU_SOURCE
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime.h"

enum kind { KERNEL, VARIABLE, MANAGED };

struct symbol {
	// What the program calls it by: the address of a host function or variable, or of managed memory.
	const void *key;
	enum kind kind;
	const char *name;
	struct image *image;
	// Where the program's code looks for the address of a managed variable.
	address *managed;
	size_t bytes;
	_Atomic handle kernel;
	struct symbol *next, *next_used;
};

struct fatbin {
	uint32_t magic;
	uint16_t version, header_bytes;
	uint64_t bytes;
};

// nvcc's wrapper of a fatbin. After separate compilation, it also lists the fatbins that were linked.
struct wrapper {
	int32_t magic, version;
	const struct fatbin *fatbin;
	const struct fatbin *const *linked;
};

enum { FATBIN_MAGIC = 0xba55ed50, WRAPPER_MAGIC = 0x466243b1, LINKED_VERSION = 2 };

struct image {
	// The program's handle points here.
	const struct wrapper *wrapper;
	_Atomic handle library;
	struct symbol *symbols;
};

// Guards the tree and the lists. No driver call is made under it, but for a kernel's function.
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *by_key;
static struct symbol *used;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool exiting;

static void before_fork(void) { pthread_rwlock_wrlock(&lock); }

static void in_parent(void) { pthread_rwlock_unlock(&lock); }

static void in_child(void) { lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

static int compare(const void *a, const void *b) {
	uintptr_t x = (uintptr_t)((const struct symbol *)a)->key, y = (uintptr_t)((const struct symbol *)b)->key;
	return (x > y) - (x < y);
}

static struct symbol *find(const void *key) {
	pthread_rwlock_rdlock(&lock);
	struct symbol **node = tfind(&(struct symbol){.key = key}, &by_key, compare), *found = node ? *node : NULL;
	pthread_rwlock_unlock(&lock);
	return found;
}

// Registering cannot fail: with no memory, a symbol is unknown when it is used. Of the copies of a
// template in several images, the first serves.
static void add(struct image *image, struct symbol symbol) {
	struct symbol *s = image ? malloc(sizeof *s) : NULL;
	if (!s)
		return;
	*s = symbol;
	s->image = image;
	pthread_rwlock_wrlock(&lock);
	s->next = image->symbols;
	image->symbols = s;
	if (s->key)
		tsearch(s, &by_key, compare);
	pthread_rwlock_unlock(&lock);
}

EXPORT struct image *__cudaRegisterFatBinary(const struct wrapper *wrapper) {
	struct image *image = calloc(1, sizeof *image);
	if (image)
		image->wrapper = wrapper;
	return image;
}

// Lazy loading leaves nothing to do at the end.
EXPORT void __cudaRegisterFatBinaryEnd(struct image *image) {}

EXPORT void __cudaRegisterFunction(struct image *image, const void *host, const char *device, const char *name) {
	add(image, (struct symbol){.key = host, .kind = KERNEL, .name = name});
}

EXPORT void __cudaRegisterVar(struct image *image, const void *host, const char *device, const char *name) {
	add(image, (struct symbol){.key = host, .kind = VARIABLE, .name = name});
}

EXPORT void __cudaRegisterManagedVar(struct image *image, address *pointer, const char *device, const char *name, int external, size_t bytes) {
	add(image, (struct symbol){.kind = MANAGED, .name = name, .managed = pointer, .bytes = bytes});
}

// At exit an image stays, for the work that is still queued and for the program's destructors.
EXPORT void __cudaUnregisterFatBinary(struct image *image) {
	if (!image || exiting)
		return;
	pthread_rwlock_wrlock(&lock);
	for (struct symbol **s = &used; *s;)
		if ((*s)->image == image)
			*s = (*s)->next_used;
		else
			s = &(*s)->next_used;
	for (struct symbol *s = image->symbols, *next; s; s = next) {
		struct symbol **node = tfind(s, &by_key, compare);
		if (node && *node == s)
			tdelete(s, &by_key, compare);
		next = s->next;
		free(s);
	}
	pthread_rwlock_unlock(&lock);
	if (image->library) {
		struct outer outer = enter("dlclose", false);
		cuLibraryUnload(image->library);
		leave(outer, 0);
	}
	free(image);
}

static void note_exit(void) { exiting = true; }

// nvlink leaves only machine code, so the PTX of its inputs is linked again.
static result load_linked(handle *library, const struct fatbin *const *fatbins) {
	handle link;
	TRY(need_context());
	TRY(cuLinkCreate_v2(0, NULL, NULL, &link));
	result r = 0;
	for (const struct fatbin *f; !r && (f = *fatbins); fatbins++)
		r = f->magic != FATBIN_MAGIC ? refuse(cudaErrorInvalidKernelImage, "the program was linked from an image that is no fatbin")
		                             : cuLinkAddData_v2(link, CU_JIT_INPUT_FATBINARY, (address)f, f->header_bytes + f->bytes, NULL, 0, NULL, NULL);
	void *linked;
	size_t size;
	r = r ?: cuLinkComplete(link, &linked, &size) ?: cuLibraryLoadData(library, linked, NULL, NULL, 0, NULL, NULL, 0);
	cuLinkDestroy(link);
	return r;
}

static result place_managed(struct image *image, handle library) {
	for (struct symbol *s = image->symbols; s; s = s->next) {
		if (s->kind != MANAGED)
			continue;
		size_t size;
		TRY(cuLibraryGetManaged(s->managed, &size, library, s->name));
		pthread_rwlock_wrlock(&lock);
		tdelete(s, &by_key, compare);
		s->key = (const void *)*s->managed;
		tsearch(s, &by_key, compare);
		pthread_rwlock_unlock(&lock);
	}
	return 0;
}

static result load_now(struct image *image) {
	const struct wrapper *w = image->wrapper;
	if (!w || w->magic != WRAPPER_MAGIC || !w->fatbin)
		return refuse(cudaErrorInvalidKernelImage, "the program registered an image that is no fatbin");
	handle library;
	if (w->version == LINKED_VERSION && w->linked && *w->linked)
		TRY(load_linked(&library, w->linked));
	else
		TRY(cuLibraryLoadData(&library, w->fatbin, NULL, NULL, 0, NULL, NULL, 0));
	result r = place_managed(image, library);
	if (r) {
		cuLibraryUnload(library);
		return r;
	}
	// Handlers run in reverse, so this one comes before the one that unregisters the image.
	atexit(note_exit);
	image->library = library;
	return 0;
}

static result load(struct image *image) {
	if (image->library)
		return 0;
	pthread_mutex_lock(&loading);
	result r = image->library ? 0 : load_now(image);
	pthread_mutex_unlock(&loading);
	return r;
}

// The host's code calls this before it uses a managed variable, and uses it whatever the answer.
// So if the image cannot be loaded, its variables get ordinary memory, and its kernels fail.
EXPORT char __cudaInitModule(struct image *image) {
	struct outer outer = enter("the first use of a __managed__ variable", false);
	result r = leave(outer, image ? need_context() ?: load(image) : cudaErrorInvalidKernelImage);
	for (struct symbol *s = r && image ? image->symbols : NULL; s; s = s->next)
		if (s->kind == MANAGED && !*s->managed)
			*s->managed = (address)calloc(1, s->bytes);
	return !r;
}

// nvcc's stub keeps this handle only to launch it, and the host function serves as well.
EXPORT result __cudaGetKernel(const void **kernel, const void *func) {
	*kernel = func;
	return 0;
}

static result load_kernel(struct symbol *s) {
	handle kernel;
	TRY(load(s->image));
	TRY(cuLibraryGetKernel(&kernel, s->image->library, s->name));
	pthread_rwlock_wrlock(&lock);
	if (!s->kernel) {
		s->next_used = used;
		used = s;
		s->kernel = kernel;
	}
	pthread_rwlock_unlock(&lock);
	return 0;
}

result find_kernel(handle *kernel, bool *is_function, const void *func) {
	struct symbol *s = find(func);
	*is_function = false;
	if (s && s->kind == KERNEL) {
		if (!s->kernel)
			TRY(load_kernel(s));
		*kernel = s->kernel;
		return 0;
	}
	if (!func)
		return refuse(cudaErrorInvalidDeviceFunction, "the function is NULL");
	handle owner;
	*kernel = (handle)func;
	if (!cuKernelGetLibrary(&owner, *kernel) || (*is_function = !cuFuncGetModule(&owner, *kernel)))
		return 0;
	return refuse(cudaErrorInvalidResourceHandle, "%p is neither a __global__ function nor a kernel's handle", func);
}

const char *kernel_name(const void *func) {
	struct symbol *s = find(func);
	return s ? s->name : "?";
}

result find_function(handle *function, const void *func) {
	bool is_function;
	TRY(find_kernel(function, &is_function, func));
	return is_function ? 0 : cuKernelGetFunction(function, *function);
}

// A function of another device is known only by its name.
const void *host_function(handle function) {
	const char *name;
	const void *found = NULL;
	if (cuFuncGetName(&name, function))
		return NULL;
	pthread_rwlock_rdlock(&lock);
	for (struct symbol *s = used; s; s = s->next_used) {
		handle here;
		if (strcmp(s->name, name))
			continue;
		found = s->key;
		if (!cuKernelGetFunction(&here, s->kernel) && here == function)
			break;
	}
	pthread_rwlock_unlock(&lock);
	return found;
}

result find_symbol(address *ptr, size_t *size, const void *symbol) {
	struct symbol *s = find(symbol);
	if (!s || s->kind == KERNEL)
		return refuse(cudaErrorInvalidSymbol, "%p is no __device__, __constant__ or __managed__ variable", symbol);
	TRY(load(s->image));
	handle library = s->image->library;
	result r = s->kind == MANAGED ? cuLibraryGetManaged(ptr, size, library, s->name) : cuLibraryGetGlobal(ptr, size, library, s->name);
	return r == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : r;
}

result rtGetSymbolAddress(address *ptr, const void *symbol) {
	NOT_NULL(ptr);
	size_t size;
	return find_symbol(ptr, &size, symbol);
}

result rtGetSymbolSize(size_t *size, const void *symbol) {
	NOT_NULL(size);
	address ptr;
	return find_symbol(&ptr, size, symbol);
}

result rtGetKernel(handle *kernel, const void *func) {
	NOT_NULL(kernel);
	bool is_function;
	return find_kernel(kernel, &is_function, func);
}

result rtGetFuncBySymbol(handle *function, const void *func) {
	NOT_NULL(function);
	return find_function(function, func);
}
