"""Processor time of CUB's and Triton's kernels on the simulator, and of C loops that do the same."""

import ctypes
import json
import subprocess
import sys
import time

import numpy as np

# The script runs itself under cutwin, and only there has a driver to load.
MEASURES = sys.argv[1:] == ["measure"]
if MEASURES:
    from triton_kernels import Tensor, add, call, matmul, softmax, start

SAMPLES = 5


def seconds(job):
    begun = time.process_time()
    job()
    return time.process_time() - begun


def measure(name, kernel, out, loop, rtol=0, atol=0):
    """The kernel fills the tensor out, and the loop its argument."""
    want = np.zeros_like(out.host)
    sides = lambda: loop(want.ctypes), lambda: (kernel(), call("cuCtxSynchronize"))
    samples = [[seconds(side) for side in sides] for _ in range(1 + SAMPLES)]
    np.testing.assert_allclose(out.get(), want, rtol, atol, err_msg=name)
    print(json.dumps([name, *np.min(samples[1:], axis=0)]))


def measure_all():
    start()
    rng, loops, cub = np.random.default_rng(1), ctypes.CDLL("./loops.so"), ctypes.CDLL("./cub.so")
    scratch = Tensor(np.empty(16 << 20, np.uint8), filled=False)
    for name, function, dtype, n, results in (
        ("`DeviceReduce::Sum` of 2^22 words", "reduce", np.uint32, 1 << 22, 1),
        ("`DeviceScan::ExclusiveSum` of 2^20 words", "scan", np.uint32, 1 << 20, 1 << 20),
        ("`DeviceSelect::If` of 2^20 words", "keep_odd", np.uint32, 1 << 20, 1 + (1 << 20)),
        ("`DeviceRadixSort::SortKeys` of 2^18 words", "sort", np.uint32, 1 << 18, 1 << 18),
        ("`DeviceHistogram::HistogramEven` of 2^22 bytes", "histogram", np.uint8, 1 << 22, 256),
    ):
        x, out = Tensor(rng.integers(np.iinfo(dtype).max, size=n, dtype=dtype, endpoint=True)), Tensor(np.zeros(results, np.uint32))

        def algorithm():
            assert cub[function](scratch.ptr, ctypes.c_size_t(scratch.host.size), x.ptr, out.ptr, n) == 0, name

        measure(f"CUB | {name}", algorithm, out, lambda want: loops[function](x.host.ctypes, want, n))

    n = 1 << 20
    x, y, out = (Tensor(rng.standard_normal(n, np.float32)) for _ in range(3))
    measure("Triton | A sum of two vectors of 2^20 floats", lambda: add[(n // 1024,)](x, y, out, n, BLOCK=1024),
            out, lambda want: loops.add(x.host.ctypes, y.host.ctypes, want, n))

    rows, n = 1024, 781
    x, out = (Tensor(rng.standard_normal((rows, n), np.float32)) for _ in range(2))
    measure(f"Triton | Softmax of {rows:,} rows of {n}", lambda: softmax[(rows,)](x, out, n, BLOCK=1024),
            out, lambda want: loops.softmax(x.host.ctypes, want, rows, n), rtol=1e-4)

    n = 256
    a, b = (Tensor(rng.standard_normal((n, n)).astype(np.float16)) for _ in range(2))
    factors, out = [t.host.astype(np.float32).ctypes for t in (a, b)], Tensor(np.zeros((n, n), np.float32))
    measure(f"Triton | A product of {n} by {n} halves; the loop's are floats", lambda: matmul[(n // 64, n // 64)](a, b, out, n, n, n, TILE=64, STEP=32),
            out, lambda want: loops.matmul(*factors, want, n), atol=1e-3)


def rows_with(checks):
    command = ["cutwin", "run", "--devices", "a100", "--checks", checks, "--", sys.executable, __file__, "measure"]
    return map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines())


if MEASURES:
    measure_all()
else:
    table = zip(rows_with("none"), rows_with("all"))
    print("| From | Work | C loop | Checks off | Checks on |\n|---|---|---|---|---|")
    for (name, loop, off), (_, loop_again, on) in table:
        print(f"| {name} | {1e3 * loop:.2f} ms | {off / loop:.1f} | {on / loop_again:.1f} |")
