// libcublasLt only lets programs load that link it.

#define NAMED(name) cublasLt##name
#include "../cublas/about.inc"

EXPORT size_t cublasLtGetVersion(void) { return VERSION; }
