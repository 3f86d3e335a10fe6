// What libcuda.so.1 gives the libraries over it, beside the driver API.

#ifndef CUTWIN_THIN_H
#define CUTWIN_THIN_H

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

// cutwinCallAs makes this thread's driver calls count as one call of that name, in findings and in
// the log. It returns the name that held before, or NULL: pass that when the call ends.
const char *cutwinCallAs(const char *name);

// cutwinLog adds a line to the driver's log, if the driver has started.
void cutwinLog(const char *message);

// cutwinSignature writes a kernel's name as its source spells it or, if the driver has not started, its symbol.
void cutwinSignature(char *name, size_t size, const char *symbol);

// cutwinUnchecked fails the run, or outside one says why on standard error.
void cutwinUnchecked(const char *cause);

#endif
