// Stands where NVIDIA's runtime would: a program is linked with it, and must never reach it.

#include <stdlib.h>

#define DECOY
#include "calls.h"

#define DEFINE(type, name, ...) \
	void name(void) { abort(); }
CALLS(DEFINE)
