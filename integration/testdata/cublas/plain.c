// BLAS by its definitions, in plain loops over the host's memory, to be linked in place of the libraries.
// It checks no argument, and shares no code with libcublas.

#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef double complex number;
typedef void *ptr;
enum { F32, F64, F16, I8, C32, C64, I32 = 10, BF16 = 14 };

int cuMemAlloc_v2(ptr *p, size_t n) { return !(*p = malloc(n)); }
int cuMemcpyHtoD_v2(ptr to, ptr from, size_t n) { return !memcpy(to, from, n); }
int cuMemcpyDtoH_v2(ptr to, ptr from, size_t n) { return !memcpy(to, from, n); }
int cuMemsetD8Async(ptr to, int byte, size_t n) { return !memset(to, byte, n); }
int cuCtxSynchronize() { return 0; }
int cublasCreate_v2() { return 0; }
int cublasSetPointerMode_v2() { return 0; }

static long size(int t) { return (long[]){4, 8, 2, 1, 8, 16, [I32] = 4, [BF16] = 2}[t]; }
static int real(int t) { return t == C32 ? F32 : t == C64 ? F64 : t; }

static number get(int t, ptr p, long i) {
	p = (char *)p + i * size(t);
	int bits = t == F16 || t == BF16 ? *(uint16_t *)p : 0, digits = t == F16 ? 10 : 7;
	switch (t) {
	case F32: return *(float *)p;
	case F64: return *(double *)p;
	case C32: return *(float complex *)p;
	case C64: return *(number *)p;
	case I8: return *(int8_t *)p;
	case I32: return *(int32_t *)p;
	}
	return bits & 0x7fff ? ldexp((bits >> 15 ? -1 : 1) * (1 + ldexp(bits % (1 << digits), -digits)), ((bits & 0x7fff) >> digits) - (t == F16 ? 15 : 127)) : 0;
}

static int put(int t, ptr p, long i, number v) {
	p = (char *)p + i * size(t);
	int exponent, digits = t == F16 ? 10 : 7, fraction = rint(ldexp(2 * fabs(frexp(creal(v), &exponent)) - 1, digits));
	switch (t) {
	case F32: *(float *)p = v; break;
	case F64: *(double *)p = v; break;
	case C32: *(float complex *)p = v; break;
	case C64: *(number *)p = v; break;
	case I32: *(int32_t *)p = v; break;
	default: *(uint16_t *)p = v ? (creal(v) < 0) << 15 | (((exponent + (t == F16 ? 14 : 126)) << digits) + fraction) : 0;
	}
	return 0;
}

#define EACH(i, n) for (long i = 0; i < (n); i++)
#define AT(i, n, inc) ((inc) < 0 ? (i + 1 - (n)) * (inc) : i * (inc))
#define X get(t, x, AT(i, n, incx))
#define Y get(t, y, AT(i, n, incy))
#define XY int n, ptr x, int incx, ptr y, int incy

static number entry(int t, int op, ptr a, long ld, long i, long j) { return op == 2 ? conj(get(t, a, j + i * ld)) : get(t, a, op ? j + i * ld : i + j * ld); }
static int stored(int upper, long i, long j) { return upper ? i <= j : i >= j; }
static void update(int t, ptr c, long at, number alpha, number sum, number beta) { put(t, c, at, alpha * sum + (beta ? beta * get(t, c, at) : 0)); }

static int axpy(int t, number alpha, XY) { EACH(i, n) put(t, y, AT(i, n, incy), alpha * X + Y); return 0; }
static int scal(int t, number alpha, int n, ptr x, int incx) { EACH(i, incx > 0 ? n : 0) put(t, x, i * incx, alpha * X); return 0; }
static int mix(int t, XY, number xx, number xy, number yx, number yy) {
	EACH(i, n) {
		number u = X, v = Y;
		put(t, x, AT(i, n, incx), xx * u + xy * v), put(t, y, AT(i, n, incy), yx * u + yy * v);
	}
	return 0;
}
static int dot(int t, int conjugate, XY, ptr r) { number sum = 0; EACH(i, n) sum += (conjugate ? conj(X) : X) * Y; return put(t, r, 0, sum); }
static int nrm2(int t, int n, ptr x, int incx, ptr r) { double sum = 0; EACH(i, incx > 0 ? n : 0) sum += X * conj(X); return put(real(t), r, 0, sqrt(sum)); }
static double magnitude(number v) { return fabs(creal(v)) + fabs(cimag(v)); }
static int asum(int t, int n, ptr x, int incx, ptr r) { double sum = 0; EACH(i, incx > 0 ? n : 0) sum += magnitude(X); return put(real(t), r, 0, sum); }
static int extreme(int t, int sign, int n, ptr x, int incx) {
	int best = 0;
	EACH(i, incx > 0 ? n : 0) if (!best || sign * magnitude(X) > sign * magnitude(get(t, x, (best - 1) * incx))) best = i + 1;
	return best;
}

static int gemv(int t, int op, int m, int n, ptr alpha, ptr a, int lda, ptr x, int incx, ptr beta, ptr y, int incy) {
	int rows = op ? n : m;
	n = op ? m : n;
	EACH(j, n ? rows : 0) {
		number sum = 0;
		EACH(i, n) sum += entry(t, op, a, lda, j, i) * X;
		update(t, y, AT(j, rows, incy), get(t, alpha, 0), sum, get(t, beta, 0));
	}
	return 0;
}

// The types are those of the scalars, the factors and the result. Only the triangle fill is made, if it is 0 or 1.
static int gemm(int s, int f, int t, int fill, int opa, int opb, int m, int n, int k, ptr alpha, ptr a, int lda, ptr b, int ldb, ptr beta, ptr c, int ldc) {
	EACH(i, m) EACH(j, n) if (fill < 0 || stored(fill, i, j)) {
		number sum = 0;
		EACH(l, get(s, alpha, 0) ? k : 0) sum += entry(f, opa, a, lda, i, l) * entry(f, opb, b, ldb, l, j);
		update(t, c, i + j * ldc, get(s, alpha, 0), sum, get(s, beta, 0));
	}
	return 0;
}

// Solves op(a) x = b by substitution, or x op(a) = b.
static int solve(int t, int right, int upper, int op, int unit, ptr a, int lda, int n, ptr x, int incx) {
	int backwards = upper ^ (op != 0) ^ right;
	EACH(step, n) {
		long j = backwards ? n - 1 - step : step;
		number v = get(t, x, AT(j, n, incx));
		EACH(i, n) if (backwards ? i > j : i < j) v -= entry(t, op, a, lda, right ? i : j, right ? j : i) * X;
		put(t, x, AT(j, n, incx), unit ? v : v / entry(t, op, a, lda, j, j));
	}
	return 0;
}

static int trsm(int t, int right, int upper, int op, int unit, int m, int n, ptr alpha, ptr a, int lda, char *b, int ldb) {
	EACH(j, n) scal(t, get(t, alpha, 0), m, b + j * ldb * size(t), 1);
	EACH(j, right ? m : n) solve(t, right, upper, op, unit, a, lda, right ? n : m, b + j * (right ? 1 : ldb) * size(t), right ? ldb : 1);
	return 0;
}

static int ger(int t, int conjugate, int m, int n, ptr alpha, ptr x, int incx, ptr y, int incy, ptr a, int lda) {
	EACH(j, m) EACH(i, n) update(t, a, j + i * lda, get(t, alpha, 0), get(t, x, AT(j, m, incx)) * (conjugate ? conj(Y) : Y), 1);
	return 0;
}

static int scalars(int compute, int t) {
	int s = compute < 64 ? compute : compute < 68 ? F16 : compute == 70 || compute == 71 ? F64 : compute == 72 || compute == 73 ? I32 : F32;
	return real(t) == s ? t : s;
}

#define F(name, params, ...) int cublas##name params { __VA_ARGS__; return 0; }
#define GEMM ptr h, int opa, int opb, int m, int n, int k, ptr alpha
#define PRODUCT(s, f, t, a, b, c) gemm(s, f, t, -1, opa, opb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
#define TRSM ptr h, int right, int upper, int op, int unit, int m, int n, ptr alpha
#define TYPE(L, t) \
	F(L##axpy_v2, (ptr h, int n, ptr alpha, ptr x, int incx, ptr y, int incy), axpy(t, get(t, alpha, 0), n, x, incx, y, incy)) \
	F(L##scal_v2, (ptr h, int n, ptr alpha, ptr x, int incx), scal(t, get(t, alpha, 0), n, x, incx)) \
	F(L##copy_v2, (ptr h, XY), mix(t, n, x, incx, y, incy, 1, 0, 1, 0)) \
	F(L##swap_v2, (ptr h, XY), mix(t, n, x, incx, y, incy, 0, 1, 1, 0)) \
	F(L##rot_v2, (ptr h, XY, ptr c, ptr s), mix(t, n, x, incx, y, incy, get(real(t), c, 0), get(t, s, 0), -conj(get(t, s, 0)), get(real(t), c, 0))) \
	F(L##gemv_v2, (ptr h, int op, int m, int n, ptr alpha, ptr a, int lda, ptr x, int incx, ptr beta, ptr y, int incy), \
	  gemv(t, op, m, n, alpha, a, lda, x, incx, beta, y, incy)) \
	F(L##gemvBatched, (ptr h, int op, int m, int n, ptr alpha, ptr *a, int lda, ptr *x, int incx, ptr beta, ptr *y, int incy, int batch), \
	  EACH(i, batch) gemv(t, op, m, n, alpha, a[i], lda, x[i], incx, beta, y[i], incy)) \
	F(L##gemvStridedBatched, (ptr h, int op, int m, int n, ptr alpha, char *a, int lda, long sa, char *x, int incx, long sx, ptr beta, char *y, int incy, long sy, int batch), \
	  EACH(i, batch) gemv(t, op, m, n, alpha, a + i * sa * size(t), lda, x + i * sx * size(t), incx, beta, y + i * sy * size(t), incy)) \
	F(L##gemm_v2, (GEMM, ptr a, int lda, ptr b, int ldb, ptr beta, ptr c, int ldc), PRODUCT(t, t, t, a, b, c)) \
	F(L##gemmBatched, (GEMM, ptr *a, int lda, ptr *b, int ldb, ptr beta, ptr *c, int ldc, int batch), EACH(i, batch) PRODUCT(t, t, t, a[i], b[i], c[i])) \
	F(L##gemmStridedBatched, (GEMM, char *a, int lda, long sa, char *b, int ldb, long sb, ptr beta, char *c, int ldc, long sc, int batch), \
	  EACH(i, batch) PRODUCT(t, t, t, a + i * sa * size(t), b + i * sb * size(t), c + i * sc * size(t))) \
	F(L##geam, (ptr h, int opa, int opb, int m, int n, ptr alpha, ptr a, int lda, ptr beta, ptr b, int ldb, ptr c, int ldc), \
	  EACH(i, m) EACH(j, n) put(t, c, i + j * ldc, get(t, alpha, 0) * entry(t, opa, a, lda, i, j) + get(t, beta, 0) * entry(t, opb, b, ldb, i, j))) \
	F(L##syrk_v2, (ptr h, int upper, int op, int n, int k, ptr alpha, ptr a, int lda, ptr beta, ptr c, int ldc), \
	  gemm(t, t, t, upper, !!op, !op, n, n, k, alpha, a, lda, a, lda, beta, c, ldc)) \
	F(L##symm_v2, (ptr h, int right, int upper, int m, int n, ptr alpha, ptr a, int lda, ptr b, int ldb, ptr beta, ptr c, int ldc), \
	  int k = right ? n : m; number whole[64]; EACH(i, k) EACH(j, k) put(t, whole, i + j * k, entry(t, !stored(upper, i, j), a, lda, i, j)); \
	  gemm(t, t, t, -1, 0, 0, m, n, k, alpha, right ? b : whole, right ? ldb : k, right ? whole : b, right ? k : ldb, beta, c, ldc)) \
	F(L##trsv_v2, (ptr h, int upper, int op, int unit, int n, ptr a, int lda, ptr x, int incx), solve(t, 0, upper, op, unit, a, lda, n, x, incx)) \
	F(L##trsm_v2, (TRSM, ptr a, int lda, ptr b, int ldb), trsm(t, right, upper, op, unit, m, n, alpha, a, lda, b, ldb)) \
	F(L##trsmBatched, (TRSM, ptr *a, int lda, ptr *b, int ldb, int batch), EACH(i, batch) trsm(t, right, upper, op, unit, m, n, alpha, a[i], lda, b[i], ldb))

TYPE(S, F32) TYPE(D, F64) TYPE(C, C32) TYPE(Z, C64) TYPE(H, F16)

F(Hgemm, (GEMM, ptr a, int lda, ptr b, int ldb, ptr beta, ptr c, int ldc), PRODUCT(F16, F16, F16, a, b, c))
F(Sgemm_v2_64, (GEMM, ptr a, long lda, ptr b, long ldb, ptr beta, ptr c, long ldc), PRODUCT(F32, F32, F32, a, b, c))
F(SgemmEx, (GEMM, ptr a, int f, int lda, ptr b, int g, int ldb, ptr beta, ptr c, int t, int ldc), PRODUCT(F32, f, t, a, b, c))
F(GemmEx, (GEMM, ptr a, int f, int lda, ptr b, int g, int ldb, ptr beta, ptr c, int t, int ldc, int compute),
  if (compute > 77 || f > BF16 || t == I8) return 15; PRODUCT(scalars(compute, t), f, t, a, b, c))
F(GemmBatchedEx, (GEMM, ptr *a, int f, int lda, ptr *b, int g, int ldb, ptr beta, ptr *c, int t, int ldc, int batch, int compute),
  EACH(i, batch) PRODUCT(scalars(compute, t), f, t, a[i], b[i], c[i]))
F(GemmStridedBatchedEx, (GEMM, char *a, int f, int lda, long sa, char *b, int g, int ldb, long sb, ptr beta, char *c, int t, int ldc, long sc, int batch, int compute),
  EACH(i, batch) PRODUCT(scalars(compute, t), f, t, a + i * sa * size(f), b + i * sb * size(f), c + i * sc * size(t)))
F(Sger_v2, (ptr h, int m, int n, ptr alpha, ptr x, int incx, ptr y, int incy, ptr a, int lda), ger(F32, 0, m, n, alpha, x, incx, y, incy, a, lda))
F(Cgerc_v2, (ptr h, int m, int n, ptr alpha, ptr x, int incx, ptr y, int incy, ptr a, int lda), ger(C32, 1, m, n, alpha, x, incx, y, incy, a, lda))
F(Csscal_v2, (ptr h, int n, float *alpha, ptr x, int incx), scal(C32, *alpha, n, x, incx))
F(ScalEx, (ptr h, int n, ptr alpha, int s, ptr x, int t, int incx), scal(t, get(s, alpha, 0), n, x, incx))
F(AxpyEx, (ptr h, int n, ptr alpha, int s, ptr x, int t, int incx, ptr y, int u, int incy), axpy(t, get(s, alpha, 0), n, x, incx, y, incy))
F(DotEx, (ptr h, int n, ptr x, int t, int incx, ptr y, int u, int incy, ptr r), dot(t, 0, n, x, incx, y, incy, r))
F(Nrm2Ex, (ptr h, int n, ptr x, int t, int incx, ptr r), nrm2(t, n, x, incx, r))
F(Sdot_v2, (ptr h, XY, ptr r), dot(F32, 0, n, x, incx, y, incy, r))
F(Cdotu_v2, (ptr h, XY, ptr r), dot(C32, 0, n, x, incx, y, incy, r))
F(Zdotc_v2, (ptr h, XY, ptr r), dot(C64, 1, n, x, incx, y, incy, r))
F(Snrm2_v2, (ptr h, int n, ptr x, int incx, ptr r), nrm2(F32, n, x, incx, r))
F(Dznrm2_v2, (ptr h, int n, ptr x, int incx, ptr r), nrm2(C64, n, x, incx, r))
F(Sasum_v2, (ptr h, int n, ptr x, int incx, ptr r), asum(F32, n, x, incx, r))
F(Scasum_v2, (ptr h, int n, ptr x, int incx, ptr r), asum(C32, n, x, incx, r))
F(Isamax_v2, (ptr h, int n, ptr x, int incx, int *r), *r = extreme(F32, 1, n, x, incx))
F(Isamin_v2, (ptr h, int n, ptr x, int incx, int *r), *r = extreme(F32, -1, n, x, incx))
F(Izamax_v2, (ptr h, int n, ptr x, int incx, int *r), *r = extreme(C64, 1, n, x, incx))
F(Isamax_v2_64, (ptr h, long n, ptr x, long incx, int64_t *r), *r = extreme(F32, 1, n, x, incx))
