// An audit library for glibc's loader (rtld-audit(7)). A program's RPATH, or a full path given to
// dlopen, outranks LD_LIBRARY_PATH. This outranks them, for the libraries that lie beside it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../thin.h"

static char folder[PATH_MAX];

EXPORT unsigned la_version(unsigned newest) {
	Dl_info self;
	const char *end = dladdr(folder, &self) ? strrchr(self.dli_fname, '/') : NULL;
	if (!end)
		return 0;
	snprintf(folder, sizeof folder, "%.*s", (int)(end - self.dli_fname), self.dli_fname);
	return newest < LAV_CURRENT ? newest : LAV_CURRENT;
}

// Finds ours for a name such as libcudart.so.12.4.127, or libcudart-9335f6a2.so.12 in a Python wheel.
// The loader holds a lock, and copies the result.
static char *ours(const char *path) {
	static char found[2 * PATH_MAX];
	const char *name = basename(path), *suffix = strstr(name, ".so");
	if (strncmp(name, "libcu", 5) || !suffix)
		return NULL;
	int stem = strcspn(name, "-."), version = 3;
	if (name[stem] == '-' && name + stem + 1 + strspn(name + stem + 1, "0123456789abcdef") != suffix)
		return NULL;
	// An auditor has a libc of its own, which has no tables for <ctype.h> on any thread but the first.
	if (suffix[version] == '.' && suffix[version + 1] >= '0' && suffix[version + 1] <= '9')
		version += 1 + strspn(suffix + version + 1, "0123456789");
	if (suffix[version] && suffix[version] != '.')
		return NULL;
	// The driver's file has the driver's version, such as 580.95.05.
	if (stem == 7 && !strncmp(name, "libcuda", 7))
		suffix = ".so.1", version = 5;
	snprintf(found, sizeof found, "%s/%.*s%.*s", folder, stem, name, version, suffix);
	return access(found, R_OK) ? NULL : found;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
	static char target[PATH_MAX];
	char *found = stage == LA_SER_ORIG ? ours(name) : NULL;
	// A link with no version, in a toolkit, tells which version the program was written for.
	if (found && strchr(name, '/') && realpath(name, target))
		found = ours(target) ?: ours(name);
	return found ?: (char *)name;
}
