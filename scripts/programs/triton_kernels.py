"""Triton's vector add, softmax and matrix product, against NumPy."""

import ctypes

import numpy as np
import triton
import triton.language as tl
from triton.backends.nvidia.driver import CudaDriver, CudaLauncher, CudaUtils

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *args):
    assert getattr(cuda, name)(*args) == 0, name


def attribute(number):
    value = ctypes.c_int()
    call("cuDeviceGetAttribute", ctypes.byref(value), number, 0)
    return value.value


class Driver(CudaDriver):
    """Triton's own, but for the questions that it would ask PyTorch, whose runtime is NVIDIA's."""

    def __init__(self):
        self.utils, self.launcher_cls = CudaUtils(), CudaLauncher
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda device: 0
        self.get_device_capability = lambda device: (attribute(75), attribute(76))


class Tensor:
    def __init__(self, host, filled=True):
        self.host, self.dtype, self.ptr = host, host.dtype, ctypes.c_void_p()
        call("cuMemAlloc_v2", ctypes.byref(self.ptr), ctypes.c_size_t(host.nbytes))
        if filled:
            call("cuMemcpyHtoD_v2", self.ptr, host.ctypes, ctypes.c_size_t(host.nbytes))

    def __del__(self):
        call("cuMemFree_v2", self.ptr)

    def data_ptr(self):
        return self.ptr.value

    def get(self):
        call("cuMemcpyDtoH_v2", self.host.ctypes, self.ptr, ctypes.c_size_t(self.host.nbytes))
        return self.host


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    i, row = tl.arange(0, BLOCK), tl.program_id(0) * n
    v = tl.load(x + row + i, mask=i < n, other=-float("inf"))
    e = tl.exp(v - tl.max(v, axis=0))
    tl.store(out + row + i, e / tl.sum(e, axis=0), mask=i < n)


@triton.jit
def matmul(a, b, c, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None], tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        i = start + tl.arange(0, STEP)
        left = tl.load(a + rows * k + i[None, :], mask=(rows < m) & (i[None, :] < k), other=0.0)
        right = tl.load(b + i[:, None] * n + columns, mask=(i[:, None] < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=(rows < m) & (columns < n))


def start():
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    triton.runtime.driver.set_active(Driver())


def main():
    start()
    rng = np.random.default_rng(1)
    x, y = rng.standard_normal((2, 10000), np.float32)
    out = Tensor(np.empty_like(x), filled=False)
    add[(10,)](Tensor(x), Tensor(y), out, x.size, BLOCK=1024)
    np.testing.assert_array_equal(out.get(), x + y)

    x = rng.standard_normal((37, 781), np.float32)
    out = Tensor(np.empty_like(x), filled=False)
    softmax[(37,)](Tensor(x), out, 781, BLOCK=1024)
    np.testing.assert_allclose(out.get(), np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)

    a, b = rng.standard_normal((200, 176)).astype(np.float16), rng.standard_normal((176, 144)).astype(np.float16)
    out = Tensor(np.empty((200, 144), np.float32), filled=False)
    matmul[(4, 3)](Tensor(a), Tensor(b), out, 200, 144, 176, TILE=64, STEP=32)
    np.testing.assert_allclose(out.get(), a.astype(np.float64) @ b, atol=1e-3)


if __name__ == "__main__":
    main()
