// What libcuda.so.1 gives the libraries over it, beside the driver API.

#ifndef CUTWIN_THIN_H
#define CUTWIN_THIN_H

#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

// cutwinCallAs makes this thread's driver calls count as one call of that name, in findings and in
// the log. It returns the name that held before, or NULL: pass that when the call ends.
const char *cutwinCallAs(const char *name);

// cutwinLog adds a line to the driver's log, if the driver has started.
void cutwinLog(const char *message);

// cutwinUnchecked fails the run, or outside one says why on standard error.
void cutwinUnchecked(const char *cause);

#endif
