"""Triton's matrix products through tensor descriptors, against NumPy."""

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from triton_kernels import Tensor, start


@triton.jit
def from_the_host(a, b, c, k, TILE: tl.constexpr, STEP: tl.constexpr):
    top, left = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(tl.cdiv(k, STEP)):
        total = tl.dot(a.load([top, step * STEP]), b.load([left, step * STEP]).T, total)
    c.store([top, left], total)


@triton.jit
def from_the_kernel(a, b, c, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """Persistent, with b not transposed, and with each half of k added to c by a reduction."""
    lefts = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, STEP])
    rights = tl.make_tensor_descriptor(b, [k, n], [n, 1], [STEP, TILE])
    sums = tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE, TILE])
    across = tl.cdiv(n, TILE)
    for job in tl.range(tl.program_id(0), 2 * tl.cdiv(m, TILE) * across, tl.num_programs(0)):
        top, left = job // 2 // across * TILE, job // 2 % across * TILE
        total = tl.zeros((TILE, TILE), tl.float32)
        for at in range(job % 2 * STEP, k, 2 * STEP):
            total = tl.dot(lefts.load([top, at]), rights.load([at, left]), total)
        sums.atomic_add([top, left], total)


def describe(tensor, box):
    return TensorDescriptor(tensor, list(tensor.host.shape), [tensor.host.shape[1], 1], box)


def main():
    start()
    triton.set_allocator(lambda size, alignment, stream: Tensor(np.empty(size, np.uint8), filled=False))
    rng, (m, n, k) = np.random.default_rng(1), (328, 264, 400)
    for dtype, step, tolerance in (np.float16, 64, 1e-3), (np.float32, 32, 0.2):
        a, b = rng.standard_normal((m, k)).astype(dtype), rng.standard_normal((n, k)).astype(dtype)
        want = a.astype(np.float64) @ b.T
        for warps in 4, 8:
            out = Tensor(np.empty((m, n), np.float32), filled=False)
            factors = [describe(Tensor(x), [128, step]) for x in (a, b)]
            kernel = from_the_host[(3, 3)](*factors, describe(out, [128, 128]), k, 128, step, num_warps=warps, num_stages=3)
            assert "cp.async.bulk.tensor" in kernel.asm["ptx"] and "wgmma" in kernel.asm["ptx"]
            np.testing.assert_allclose(out.get(), want, atol=tolerance)

        out = Tensor(np.zeros((m, n), np.float32))
        kernel = from_the_kernel[(5,)](Tensor(a), Tensor(b.T.copy()), out, m, n, k, 64, step)
        assert "tensormap.replace" in kernel.asm["ptx"]
        np.testing.assert_allclose(out.get(), want, atol=tolerance)


main()
