"""PyCUDA's compiled modules, arrays, reductions, scans and prepared calls, against NumPy."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import cumath, driver, gpuarray
from pycuda.compiler import SourceModule
from pycuda.scan import InclusiveScanKernel

x, y = np.random.default_rng(1).standard_normal((2, 5000), np.float32)
a, b = gpuarray.to_gpu(x), gpuarray.to_gpu(y)
np.testing.assert_allclose((2 * a + b * a).get(), 2 * x + y * x, atol=1e-5)
np.testing.assert_allclose(cumath.exp(a).get(), np.exp(x), rtol=1e-5)
np.testing.assert_allclose(gpuarray.dot(a, b).get(), x @ y, rtol=1e-4)
assert gpuarray.max(a).get() == x.max()

counts = np.arange(5000, dtype=np.int32) % 7
np.testing.assert_array_equal(InclusiveScanKernel(np.int32, "a+b")(gpuarray.to_gpu(counts)).get(), np.cumsum(counts))

module = SourceModule("__global__ void scale(float *v, float by) { v[blockIdx.x * blockDim.x + threadIdx.x] *= by; }")
scale, scaled = module.get_function("scale"), x.copy()
scale(driver.InOut(scaled), np.float32(3), block=(100, 1, 1), grid=(50, 1))
scale.prepare("Pf").prepared_call((50, 1), (100, 1, 1), a.gpudata, 3)
np.testing.assert_array_equal(scaled, 3 * x)
np.testing.assert_array_equal(a.get(), 3 * x)
