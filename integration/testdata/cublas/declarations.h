// These programs need no toolkit. All arguments are integers or pointers, so they need no prototypes either.

#include <complex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuCtxCreate_v2(), cuCtxSynchronize(), cuMemAlloc_v2(), cuMemFree_v2(), cuMemcpyHtoD_v2(), cuMemcpyDtoH_v2(), cuMemsetD8Async(), cuStreamCreate(),
	cuStreamSynchronize(), cuStreamDestroy_v2(), cuStreamBeginCapture_v2(), cuStreamEndCapture(), cuGraphInstantiateWithFlags(), cuGraphLaunch(),
	cuGraphExecUpdate_v2(), cuMemAddressReserve(), cuMemCreate(), cuMemMap(), cuMemSetAccess(), cuMemcpyHtoDAsync_v2();

#define FOUR(name) cublasS##name(), cublasD##name(), cublasC##name(), cublasZ##name()
int cublasCreate_v2(), cublasDestroy_v2(), cublasSetStream_v2(), cublasGetStream_v2(), cublasSetWorkspace_v2(), cublasSetPointerMode_v2(),
	cublasGetPointerMode_v2(), cublasSetMathMode(), cublasGetMathMode(), cublasSetAtomicsMode(), cublasGetAtomicsMode(), cublasSetSmCountTarget(),
	cublasGetSmCountTarget(), cublasSetVector(), cublasGetVector(), cublasSetMatrix(), cublasGetMatrix(), cublasGetProperty(), FOUR(axpy_v2),
	FOUR(scal_v2), FOUR(copy_v2), FOUR(swap_v2), FOUR(rot_v2), FOUR(gemv_v2), FOUR(trsv_v2), FOUR(gemm_v2), FOUR(trsm_v2), FOUR(symm_v2), FOUR(syrk_v2),
	FOUR(geam), FOUR(gemmBatched), FOUR(gemmStridedBatched), FOUR(trsmBatched), FOUR(gemvBatched), FOUR(gemvStridedBatched), cublasSdot_v2(),
	cublasDdot_v2(), cublasCdotu_v2(), cublasZdotu_v2(), cublasZdotc_v2(), cublasSnrm2_v2(), cublasDznrm2_v2(), cublasSasum_v2(), cublasScasum_v2(),
	cublasIsamax_v2(), cublasIsamin_v2(), cublasIzamax_v2(), cublasIsamax_v2_64(), cublasSger_v2(), cublasCgerc_v2(), cublasCsscal_v2(),
	cublasGemmEx(), cublasSgemmEx(), cublasHgemm(), cublasGemmBatchedEx(), cublasGemmStridedBatchedEx(), cublasSgemm_v2_64(), cublasDotEx(),
	cublasAxpyEx(), cublasScalEx(), cublasNrm2Ex(), cublasSgbmv_v2();
const char *cublasGetStatusName();

enum { N, T, C };
enum { LOWER, UPPER };
enum { F32, F64, F16, I8, C32, C64, I32 = 10, BF16 = 14 };
enum { COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32I = 72 };

#define MUST(call)                                                           \
	do {                                                                 \
		int r_ = (call);                                             \
		if (r_)                                                      \
			exit(printf("line %d: %d\n", __LINE__, r_) > 0 ? 2 : 3); \
	} while (0)

static void *allocate(size_t bytes) {
	void *p;
	MUST(cuMemAlloc_v2(&p, bytes));
	return p;
}

static void *upload(const void *data, size_t bytes) {
	void *p = allocate(bytes);
	MUST(cuMemcpyHtoD_v2(p, data, bytes));
	MUST(cuCtxSynchronize());
	return p;
}
