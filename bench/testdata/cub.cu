// CUB's device-wide algorithms, for libraries.py. Each has its twin in loops.c.

#include <cub/cub.cuh>

struct Odd {
	__device__ bool operator()(unsigned x) const { return x & 1; }
};

// CUB refuses scratch memory that is too small.
#define ALGORITHM(name, In, Out, call) \
	extern "C" int name(void *scratch, size_t size, const In *in, Out *out, int n) { return cub::call; }

ALGORITHM(reduce, unsigned, unsigned, DeviceReduce::Sum(scratch, size, in, out, n))
ALGORITHM(scan, unsigned, unsigned, DeviceScan::ExclusiveSum(scratch, size, in, out, n))
ALGORITHM(sort, unsigned, unsigned, DeviceRadixSort::SortKeys(scratch, size, in, out, n))
ALGORITHM(histogram, unsigned char, unsigned, DeviceHistogram::HistogramEven(scratch, size, in, out, 257, 0, 256, n))
ALGORITHM(keep_odd, unsigned, unsigned, DeviceSelect::If(scratch, size, in, out + 1, out, n, Odd{}))
