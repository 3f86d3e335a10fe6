// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"
