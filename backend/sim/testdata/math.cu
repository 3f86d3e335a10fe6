// Each kernel applies a function of the math library to x, and to y if it takes two.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name, value) extern "C" __global__ void name(double *out, float x, float y) { *out = value; }
#define BOTH(fn) KERNEL(float_##fn, fn##f(x)) KERNEL(double_##fn, fn((double)x))
#define PAIR(fn) KERNEL(float_##fn, fn##f(x, y)) KERNEL(double_##fn, fn((double)x, (double)y))

BOTH(exp) BOTH(exp2) BOTH(exp10) BOTH(expm1) BOTH(log) BOTH(log2) BOTH(log10) BOTH(log1p) BOTH(sqrt) BOTH(rsqrt) BOTH(cbrt)
BOTH(sin) BOTH(tan) BOTH(asin) BOTH(acos) BOTH(atan) BOTH(sinh) BOTH(cosh) BOTH(tanh) BOTH(asinh) BOTH(acosh) BOTH(atanh)
BOTH(erf) BOTH(erfc) BOTH(erfinv) BOTH(normcdf) BOTH(lgamma) PAIR(pow) PAIR(atan2) PAIR(hypot) PAIR(fmod)
KERNEL(float_fastExp, __expf(x))
KERNEL(float_fastLog, __logf(x))
KERNEL(float_halfExp, __half2float(hexp(__float2half(x))))
KERNEL(float_bfloatLog, __bfloat162float(hlog(__float2bfloat16(x))))
KERNEL(float_guarded, x > 0 ? logf(x) + 1 / x : 0)
KERNEL(float_clamped, fminf(fmaxf(expf(x), -1e6f), 1e6f))
KERNEL(float_sigmoid, 1 / (1 + expf(-x)))
KERNEL(double_sigmoid, 1 / (1 + exp(-(double)x)))
KERNEL(float_silu, fmaxf(x, -1e4f) / (1 + __expf(-x)))
KERNEL(float_gelu, 1 - 2 / (expf(x) + 1))
KERNEL(mask_cost, x > y ? INFINITY : 0)
KERNEL(mask_logarithm, y == 0 ? -INFINITY : logf(fabsf(x) + 1))
KERNEL(mask_distance, x > y ? INFINITY : x)
