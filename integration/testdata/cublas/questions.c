// Right and wrong calls of cuBLAS, each with its status and a digest of the memory that it may write.
// All numbers are small integers, so the order of a sum does not matter. The argument names a section.

#include <math.h>

#include "declarations.h"

enum { COUNT = 512 };

static void *h, *a, *b, *c;
static int type_of_c;

static int parts(int type) { return type == C32 || type == C64 ? 2 : 1; }

static size_t size_of(int type) { return (size_t[]){[F32] = 4, 8, 2, 1, 8, 16, [I32] = 4, [BF16] = 2}[type]; }

static void put(void *to, int type, int i, float v) {
	uint32_t bits;
	memcpy(&bits, &v, 4);
	switch (type) {
	case F32: case C32: ((float *)to)[i] = v; break;
	case F64: case C64: ((double *)to)[i] = v; break;
	case F16: ((uint16_t *)to)[i] = v ? (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - 0x38000000) >> 13 : 0; break;
	case BF16: ((uint16_t *)to)[i] = bits >> 16; break;
	case I8: ((int8_t *)to)[i] = v; break;
	default: ((int32_t *)to)[i] = v;
	}
}

static double get(void *from, int type, int i) {
	uint32_t bits = ((uint16_t *)from)[i];
	float v;
	switch (type) {
	case F32: case C32: return ((float *)from)[i];
	case F64: case C64: return ((double *)from)[i];
	case I8: return ((int8_t *)from)[i];
	case I32: return ((int32_t *)from)[i];
	case F16: bits = bits & 0x7fff ? (bits & 0x8000) << 16 | (((bits & 0x7fff) << 13) + 0x38000000) : 0; break;
	default: bits <<= 16;
	}
	memcpy(&v, &bits, 4);
	return v;
}

// Elements that are 9 apart, as on the diagonal with a leading dimension of 8, are 2.
static void fill(void *device, int type, unsigned seed) {
	double host[2 * COUNT];
	for (int i = 0; i < COUNT * parts(type); i++) {
		seed = seed * 1103515245 + 12345;
		put(host, type, i, i / parts(type) % 64 % 9 ? (int)(seed >> 16) % 7 - 3 : i % parts(type) ? 0 : 2);
	}
	MUST(cuMemcpyHtoD_v2(device, host, COUNT * size_of(type)));
}

static void *scalar(int type, float re, float im) {
	static double room[8][2];
	static int next;
	void *p = room[next++ % 8];
	put(p, type, 0, re);
	if (parts(type) == 2)
		put(p, type, 1, im);
	return p;
}

static void prepare(int factors, int result) {
	fill(a, factors, 1), fill(b, factors, 2), fill(c, type_of_c = result, 3);
	MUST(cuCtxSynchronize());
}

static void answer(const char *label, const char *call, int status) {
	double host[2 * COUNT], digest = 0;
	MUST(cuCtxSynchronize());
	MUST(cuMemcpyDtoH_v2(host, c, COUNT * size_of(type_of_c)));
	for (int i = 0; i < COUNT * parts(type_of_c); i++)
		digest += get(host, type_of_c, i) * (i * 7 % 31 + 1);
	printf("? %s%s = %d, %.10g\n", label, call, status, digest);
	fflush(stdout);
}

static char label[64];
#define WITH(...) snprintf(label, sizeof label, __VA_ARGS__)
#define ASK_IN(factors, result, call) (prepare(factors, result), answer(label, #call, call))
#define ASK(call) ASK_IN(F32, F32, call)
#define STATUS(call) printf("? %s%s = %d\n", label, #call, call), fflush(stdout)
#define VALUE(type, call) ({ type r = -7; prepare(type_of_c, type_of_c); int s = call; printf("? %s = %d, %g%+gi\n", #call, s, creal(r), cimag(r)); })
#define EACH_TYPE(name, args) for (int t = 0; t < 4; t++) { \
	int type = (int[]){F32, F64, C32, C64}[t]; \
	void *alpha = scalar(type, 2, 1), *beta = scalar(type, -1, 2); (void)alpha, (void)beta; prepare(type, type); \
	answer(label, (char *[]){"S" #name #args, "D" #name #args, "C" #name #args, "Z" #name #args}[t], (int (*[])()){cublasS##name, cublasD##name, cublasC##name, cublasZ##name}[t] args); }

static float zero = 0, one = 1, two = 2;

static void handles(void) {
	int v = -7;
	void *s = &v;
	for (int i = 0; i < 18; i++) printf("? name %d = %s\n", i, strstr(cublasGetStatusName(i), "CUBLAS_") ?: "none");
	STATUS(cublasDestroy_v2(NULL));
	STATUS(cublasSetStream_v2(NULL, NULL));
	STATUS(cublasSgemm_v2(NULL, N, N, 1, 1, 1, &one, a, 1, b, 1, &one, c, 1));
	STATUS(cublasGetStream_v2(h, &s) || s);
	STATUS(cublasGetPointerMode_v2(h, &v) || v);
	STATUS(cublasGetMathMode(h, &v) || v);
	STATUS(cublasGetAtomicsMode(h, &v) || v);
	STATUS(cublasGetSmCountTarget(h, &v) || v);
	STATUS(cublasGetProperty(3, &v));
	STATUS(cublasSetWorkspace_v2(h, (char *)a + 16, 1024L));
	STATUS(cublasSetWorkspace_v2(h, a, 1024L));
	STATUS(cublasSetWorkspace_v2(h, NULL, 0L));
	STATUS(cublasSetSmCountTarget(h, -1));
	STATUS(cublasSetSmCountTarget(h, 8));
	for (int mode = -1; mode <= 33; mode++) {
		int status = cublasSetMathMode(h, mode);
		MUST(cublasGetMathMode(h, &v));
		printf("? math mode %d = %d, %d\n", mode, status, v);
	}
	STATUS(cublasSetAtomicsMode(h, 2));
	STATUS(cublasSetPointerMode_v2(h, 2));
	STATUS(cublasGetMathMode(h, NULL));
	STATUS(cublasGetPointerMode_v2(h, NULL));
	STATUS(cublasGetStream_v2(h, NULL));
}

static void copies(void) {
	float host[64] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
	ASK(cublasSetVector(4, 4, host, 1, c, 1));
	ASK(cublasSetVector(4, 4, host, 2, c, 3));
	ASK(cublasSetVector(0, 4, host, 1, c, 1));
	ASK(cublasSetVector(-1, 4, host, 1, c, 1));
	ASK(cublasSetVector(4, 0, host, 1, c, 1));
	ASK(cublasSetVector(4, 4, host, 0, c, 1));
	ASK(cublasSetMatrix(2, 3, 4, host, 4, c, 5));
	ASK(cublasSetMatrix(-2, 3, 4, host, 4, c, 5));
	ASK(cublasSetMatrix(0, 3, 4, host, 4, c, 5));
	ASK(cublasGetMatrix(2, 3, 4, a, 3, host, 2) || cublasSetVector(12, 4, host, 1, c, 1));
	ASK(cublasGetVector(3, 4, a, 5, host, 2) || cublasSetVector(12, 4, host, 1, c, 1));
	ASK(cublasSetMatrix(5, 2, 4, host, 4, c, 5));
	ASK(cublasSetVector(COUNT * COUNT * 4, 4, calloc(COUNT * COUNT, 16), 1, c, 1));
}

static void level1(void) {
	EACH_TYPE(axpy_v2, (h, 9, alpha, a, 2, c, -3))
	EACH_TYPE(scal_v2, (h, 9, alpha, c, 2))
	EACH_TYPE(copy_v2, (h, 9, a, -1, c, 2))
	EACH_TYPE(swap_v2, (h, 9, a, 3, c, 1))
	EACH_TYPE(rot_v2, (h, 9, a, 3, c, 1, alpha, beta))
	ASK_IN(C32, C32, cublasCsscal_v2(h, 5, &two, c, 1));
	ASK(cublasSaxpy_v2(h, 9, &two, a, 0, c, 1));
	ASK(cublasSaxpy_v2(h, -1, &two, a, 1, c, 1));
	ASK(cublasScopy_v2(h, 9, a, 0, c, 1));
	ASK(cublasSscal_v2(h, 9, &two, c, -1));
	ASK(cublasSscal_v2(h, 9, &two, c, 0));
	ASK_IN(F16, F16, cublasAxpyEx(h, 9, &two, F32, a, F16, 1, c, F16, 1, F32));
	ASK_IN(BF16, BF16, cublasScalEx(h, 9, &two, F32, c, BF16, 1, F32));
	ASK_IN(F16, F16, cublasAxpyEx(h, 9, scalar(F16, 2, 0), F16, a, F16, 1, c, F16, 1, F16));
	ASK_IN(F16, F32, cublasAxpyEx(h, 9, &two, F32, a, F16, 1, c, F32, 1, F32));
	ASK_IN(F16, F16, cublasDotEx(h, 9, a, F16, 1, b, F16, 1, scalar(F16, 0, 0), F16, F32));
	ASK_IN(F16, F16, cublasDotEx(h, 9, a, F16, 1, b, F16, 1, scalar(F32, 0, 0), F32, F32));
	type_of_c = F32;
	VALUE(float, cublasSdot_v2(h, 40, a, 1, b, -2, &r));
	VALUE(float, cublasSdot_v2(h, 40, a, 0, b, 1, &r));
	VALUE(float, cublasSdot_v2(h, -1, a, 1, b, 1, &r));
	VALUE(float, cublasSnrm2_v2(h, 4, a, 9, &r));
	VALUE(float, cublasSnrm2_v2(h, 4, a, -9, &r));
	VALUE(float, cublasSnrm2_v2(h, 4, a, 0, &r));
	VALUE(float, cublasNrm2Ex(h, 4, a, F32, 9, &r, F32, F32));
	VALUE(float, cublasSasum_v2(h, 40, a, 2, &r));
	VALUE(float, cublasSasum_v2(h, 40, a, -1, &r));
	VALUE(int, cublasIsamax_v2(h, 40, a, 1, &r));
	VALUE(int, cublasIsamin_v2(h, 40, a, 1, &r));
	VALUE(int, cublasIsamax_v2(h, 0, a, 1, &r));
	VALUE(int, cublasIsamax_v2(h, 40, a, -1, &r));
	VALUE(int64_t, cublasIsamax_v2_64(h, 40L, b, 2L, &r));
	type_of_c = C32;
	VALUE(float, cublasScasum_v2(h, 40, a, 1, &r));
	VALUE(float complex, cublasCdotu_v2(h, 40, a, 1, b, 1, &r));
	type_of_c = C64;
	VALUE(double complex, cublasZdotc_v2(h, 40, a, 1, b, 1, &r));
	VALUE(double, cublasDznrm2_v2(h, 4, a, 9, &r));
	VALUE(int, cublasIzamax_v2(h, 40, a, 1, &r));
	MUST(cublasSetPointerMode_v2(h, 1));
	ASK(cublasSdot_v2(h, 40, a, 1, b, 1, c));
	ASK(cublasSdot_v2(h, 0, a, 1, b, 1, c));
	ASK(cublasSaxpy_v2(h, 9, b, a, 1, c, 1));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, b, a, 8, b, 8, (float *)b + 1, c, 8));
}

static void *members(void *p, size_t step) { return upload((char *[]){(char *)p + 2 * step, p, (char *)p + step}, 24); }

static void matrices(void) {
	for (int op = N; op <= C; op++) {
		WITH("op %d: ", op);
		EACH_TYPE(gemv_v2, (h, op, 3, 5, alpha, a, 8, b, -2, beta, c, 3))
		EACH_TYPE(gemm_v2, (h, op, N, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 8))
		EACH_TYPE(gemm_v2, (h, T, op, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 8))
		EACH_TYPE(geam, (h, op, N, 3, 4, alpha, a, 6, beta, b, 7, c, 8))
		EACH_TYPE(syrk_v2, (h, op % 2, op, 3, 5, alpha, a, 6, beta, c, 8))
		EACH_TYPE(trsv_v2, (h, op % 2, op, 0, 4, a, 8, c, -2))
		for (int i = 0; i < 8; i++) {
			WITH("op %d, form %d: ", op, i);
			ASK_IN(C32, C32, cublasCtrsm_v2(h, i & 1, i >> 1 & 1, op, i >> 2, 3, 4, scalar(C32, 2, 1), a, 8, c, 5));
			ASK(cublasStrsmBatched(h, i & 1, i >> 1 & 1, op, i >> 2, 3, 4, &two, members(a, 256), 8, members(c, 256), 5, 3));
		}
	}
	WITH("%s", "");
	EACH_TYPE(symm_v2, (h, 0, LOWER, 3, 4, alpha, a, 6, b, 7, beta, c, 8))
	EACH_TYPE(symm_v2, (h, 1, UPPER, 3, 4, alpha, a, 6, b, 7, beta, c, 8))
	EACH_TYPE(gemmStridedBatched, (h, N, T, 3, 4, 5, alpha, a, 6, 0L, b, 7, 50L, beta, c, 8, 40L, 3))
	EACH_TYPE(gemmBatched, (h, T, N, 3, 4, 5, alpha, members(a, 640), 6, members(b, 320), 7, beta, members(c, 640), 8, 3))
	EACH_TYPE(gemvStridedBatched, (h, T, 3, 4, alpha, a, 6, 30L, b, 1, 7L, beta, c, 2, 10L, 3))
	EACH_TYPE(gemvBatched, (h, N, 3, 4, alpha, members(a, 640), 6, members(b, 320), 1, beta, members(c, 640), 1, 3))
	ASK(cublasSger_v2(h, 3, 4, &two, a, -1, b, 2, c, 5));
	ASK_IN(C32, C32, cublasCgerc_v2(h, 3, 4, scalar(C32, 1, 2), a, 1, b, 2, c, 5));
	ASK(cublasSgemm_v2_64(h, N, N, 3L, 4L, 5L, &two, a, 6L, b, 7L, &one, c, 8L));
	ASK_IN(F16, F16, cublasHgemm(h, N, N, 3, 4, 5, scalar(F16, 2, 0), a, 6, b, 7, scalar(F16, 1, 0), c, 8));
	ASK_IN(F16, F32, cublasSgemmEx(h, N, N, 3, 4, 5, &two, a, F16, 6, b, F16, 7, &one, c, F32, 8));
	ASK_IN(BF16, F32, cublasGemmBatchedEx(h, T, N, 3, 4, 5, &two, members(a, 128), BF16, 8, members(b, 128), BF16, 8, &one, members(c, 256), F32, 8, 3, COMPUTE_32F, 99));
	ASK_IN(F16, F16, cublasGemmStridedBatchedEx(h, T, N, 3, 4, 5, &two, a, F16, 8, 64L, b, F16, 8, 64L, &zero, c, F16, 8, 64L, 3, COMPUTE_32F, -1));
	ASK(cublasSgemmStridedBatched(h, N, N, 3, 4, 5, &two, (float *)a + 100, 6, -50L, b, 7, 0L, &one, c, 8, 40L, 3));
}

static void types(void) {
	int all[] = {F16, BF16, F32, F64, I8, I32, C32, C64}, computes[] = {64, 65, 68, 69, 74, 75, 77, 70, 72, 73, F32, F64, F16, I32, C32, 200};
	for (int *compute = computes; compute < computes + 16; compute++)
		for (int *in = all; in < all + 8; in++)
			for (int *out = all; out < all + 8; out++) {
				int k = *compute, t = k < 64 ? k : k < 68 ? F16 : k == 70 ? F64 : k == 72 || k == 73 ? I32 : F32;
				t = t == F32 && *out == C32 ? C32 : t == F64 && *out == C64 ? C64 : t;
				prepare(*in, *out);
				int status = cublasGemmEx(h, T, N, 4, 4, 8, scalar(t, 1, 0), a, *in, 8, b, *in, 8, scalar(t, 1, 0), c, *out, 8, k, -1);
				WITH("compute %d, factors %d, result %d", k, *in, *out);
				if (status != 15)
					answer(label, "", status);
			}
	WITH("%s", "");
	int32_t i1 = 1, i3 = 3;
	ASK_IN(I8, I32, cublasGemmEx(h, T, N, 4, 4, 8, &i3, a, I8, 8, b, I8, 8, &i3, c, I32, 8, COMPUTE_32I, -1));
	ASK_IN(I8, I32, cublasGemmEx(h, N, N, 4, 4, 8, &i1, a, I8, 8, b, I8, 8, &i1, c, I32, 8, COMPUTE_32I, -1));
	ASK_IN(I8, I32, cublasGemmEx(h, N, T, 3, 5, 7, &i1, a, I8, 8, b, I8, 8, &i1, c, I32, 7, COMPUTE_32I, -1));
	ASK_IN(I8, I32, cublasGemmEx(h, T, N, 4, 4, 8, &i1, a, I8, 9, b, I8, 8, &i1, c, I32, 8, COMPUTE_32I, -1));
	ASK_IN(I8, I32, cublasGemmEx(h, T, N, 4, 4, 8, &i1, (char *)a + 1, I8, 8, b, I8, 8, &i1, c, I32, 8, COMPUTE_32I, -1));
	ASK_IN(F16, F32, cublasGemmEx(h, T, N, 4, 4, 8, &one, a, F16, 8, b, BF16, 8, &one, c, F32, 8, COMPUTE_32F, -1));
	ASK(cublasGemmEx(h, T, N, 4, 4, 8, &one, a, 77, 8, b, 77, 8, &one, c, F32, 8, COMPUTE_32F, -1));
	ASK(cublasGemmEx(h, T, N, 0, 4, 8, &one, a, F64, 8, b, F32, 8, &one, c, F32, 8, COMPUTE_32F, -1));
	for (int *algorithm = (int[]){-2, 0, 23, 24, 98, 115, 116}, i = 0; i < 7; i++)
		WITH("algorithm %d: ", algorithm[i]), ASK(cublasGemmEx(h, T, N, 4, 4, 8, &one, a, F32, 8, b, F32, 8, &one, c, F32, 8, COMPUTE_32F, algorithm[i]));
}

static void edges(void) {
	ASK(cublasSgemm_v2(h, N, N, -1, 4, 5, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, -1, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 0, 4, 5, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 0, 4, 5, &two, a, 0, b, 8, &two, c, 0));
	ASK(cublasSgemm_v2(h, N, N, 3, 0, 5, &two, a, 2, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, 0, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, 0, &two, a, 8, b, 0, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, &two, a, 2, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, T, N, 3, 4, 5, &two, a, 4, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, T, 3, 4, 5, &two, a, 3, b, 4, &two, c, 3));
	ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, &two, a, 8, b, 8, &two, c, 2));
	ASK(cublasSgemm_v2(h, N, N, 3, 1, 5, &two, a, 8, b, 1, &two, c, 1));
	ASK(cublasSgemm_v2(h, 3, N, 3, 4, 5, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemm_v2(h, N, 9, 3, 4, 5, &two, a, 8, b, 8, &two, c, 8));
	ASK(cublasSgemmStridedBatched(h, N, N, 3, 4, 5, &two, a, 8, 0L, b, 8, 0L, &two, c, 8, 40L, 0));
	ASK(cublasSgemmStridedBatched(h, N, N, 3, 4, 5, &two, a, 8, 0L, b, 8, 0L, &two, c, 8, 40L, -1));
	ASK(cublasSgemv_v2(h, N, 3, 0, &two, a, 8, b, 1, &two, c, 1));
	ASK(cublasSgemv_v2(h, N, 3, 4, &two, a, 8, b, 0, &two, c, 1));
	ASK(cublasSgemv_v2(h, T, 3, 4, &two, a, 2, b, 1, &two, c, 1));
	ASK(cublasSger_v2(h, 3, 4, &two, a, 1, b, 0, c, 5));
	ASK(cublasStrsm_v2(h, 0, 2, N, 0, 3, 4, &two, a, 8, c, 8));
	ASK(cublasStrsm_v2(h, 1, 0, N, 0, 3, 4, &two, a, 3, c, 8));
	ASK(cublasStrsm_v2(h, 0, 0, N, 0, 3, 4, &zero, a, 8, c, 8));
	ASK(cublasStrsmBatched(h, 0, 0, N, 0, 3, 4, &two, members(a, 256), 8, members(c, 256), 8, -1));
	ASK(cublasSgeam(h, T, N, 3, 3, &two, c, 8, &one, b, 8, c, 8));
	ASK(cublasSgeam(h, N, T, 3, 3, &two, c, 8, &one, b, 8, c, 8));
	ASK(cublasSgeam(h, T, N, 3, 3, &two, a, 8, &zero, c, 3, c, 8));
	ASK(cuMemsetD8Async(c, 255, 48L, NULL) || cublasSgemm_v2(h, N, N, 3, 4, 5, &two, a, 8, b, 8, &zero, c, 3));
	ASK(cuMemsetD8Async(a, 255, 48L, NULL) || cublasSgemm_v2(h, N, N, 3, 4, 5, &zero, a, 8, b, 8, &two, c, 3));
}

// Each of these could crash, so it has a section to itself.
static void null(int which) {
	switch (which) {
	case 0: ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, NULL, a, 8, b, 8, &two, c, 8)); break;
	case 1: ASK(cublasSgemm_v2(h, N, N, 0, 4, 5, NULL, NULL, 8, NULL, 8, NULL, NULL, 8)); break;
	case 2: ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, &two, a, 8, b, 8, &two, NULL, 8)); break;
	case 3: ASK(cublasSgemm_v2(h, N, N, 3, 4, 5, &zero, NULL, 8, NULL, 8, &two, c, 8)); break;
	case 4: ASK(cublasSdot_v2(h, 3, a, 1, b, 1, NULL)); break;
	case 5: STATUS(cublasSgemm_v2(h, N, N, 3, 4, 5, &two, NULL, 8, b, 8, &two, c, 8)); STATUS(cuCtxSynchronize());
		STATUS(cublasSgemm_v2(h, N, N, 3, 4, 5, &two, a, 8, b, 8, &two, c, 8)); break;
	case 6: STATUS(cublasSaxpy_v2(h, 3, &two, (char *)a + 1, 1, c, 1)); STATUS(cuCtxSynchronize()); break;
	}
}

static void capture(void) {
	void *s, *graph, *exec;
	float alpha = 2, result;
	prepare(F32, F32);
	MUST(cuStreamCreate(&s, 1));
	MUST(cublasSetStream_v2(h, s));
	MUST(cuStreamBeginCapture_v2(s, 0));
	STATUS(cublasSgemm_v2(h, N, N, 3, 4, 5, &alpha, a, 8, b, 8, &one, c, 8));
	alpha = 3;
	MUST(cuStreamEndCapture(s, &graph));
	MUST(cuGraphInstantiateWithFlags(&exec, graph, 0L));
	answer("", "nothing has run", 0);
	ASK(cuGraphLaunch(exec, s) || cuGraphLaunch(exec, s));
	MUST(cuStreamBeginCapture_v2(s, 0));
	STATUS(cublasSgemm_v2(h, N, N, 3, 4, 5, &alpha, b, 8, a, 8, &one, c, 8));
	MUST(cuStreamEndCapture(s, &graph));
	ASK(cuGraphExecUpdate_v2(exec, graph, (void *[3]){0}) || cuGraphLaunch(exec, s));
	MUST(cuStreamBeginCapture_v2(s, 0));
	STATUS(cublasSdot_v2(h, 3, a, 1, b, 1, &result));
	STATUS(cuStreamEndCapture(s, &graph));
}

int main(int argc, char **argv) {
	struct { const char *name; void (*run)(void); } sections[] = {
		{"handles", handles}, {"copies", copies}, {"level1", level1}, {"matrices", matrices}, {"types", types}, {"edges", edges}, {"capture", capture},
	};
	if (argc < 2) {
		for (int i = 0; i < 7; i++) printf("%s null%d\n", sections[i].name, i);
		return 0;
	}
	MUST(cublasCreate_v2(&h));
	a = allocate(16 * COUNT), b = allocate(16 * COUNT), c = allocate(16 * COUNT);
	for (int i = 0; i < 7; i++)
		if (!strcmp(argv[1], sections[i].name))
			sections[i].run();
	if (!strncmp(argv[1], "null", 4))
		null(atoi(argv[1] + 4));
	return 0;
}
