// Kernels that were written once the tuning was over. Do not tune to them: move one to tuned.cu first, and write another.
// unseen.c has a loop for each.
#include "kernel.cuh"
