// Thrust's and CUB's device-wide algorithms, each against the standard library. It prints the name of
// each that is right, and exits with 1 if any is wrong. -DLIGHT leaves out those that are slow to compile.

#include <cub/cub.cuh>
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/remove.h>
#include <thrust/reverse.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

using Host = std::vector<int>;
using Device = thrust::device_vector<int>;

#define ALL(v) (v).begin(), (v).end()

struct Odd {
	__host__ __device__ bool operator()(int x) const { return x & 1; }
};
struct ByLowDigits {
	__host__ __device__ bool operator()(int a, int b) const { return a % 100 < b % 100; }
};

int *raw(Device &v) { return thrust::raw_pointer_cast(v.data()); }

bool wrong;

void check(const char *name, bool right) {
	right &= cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess;
	printf(right ? "%s\n" : "%s IS WRONG\n", name);
	wrong |= !right;
}

bool same(const Device &got, size_t count, const Host &want) {
	Host h(count);
	thrust::copy_n(got.begin(), count, h.begin());
	return h == want;
}

bool same(const Device &got, const Host &want) { return same(got, got.size(), want); }

// CUB is called twice: for the size of its scratch memory, and with it.
#define CUB(function, ...)                              \
	do {                                            \
		size_t bytes = 0;                       \
		void *scratch;                          \
		cub::function(nullptr, bytes, __VA_ARGS__); \
		cudaMalloc(&scratch, bytes);            \
		cub::function(scratch, bytes, __VA_ARGS__); \
		cudaFree(scratch);                      \
	} while (0)

int main(int argc, char **argv) {
	const int n = argc > 1 ? atoi(argv[1]) : 50000, range = 5000;
	Host in(n), runs(n), want, more;
	for (int i = 0; i < n; i++)
		in[i] = (i * 2654435761u >> 9) % range, runs[i] = i / 7 * 2654435761u >> 30;
	Host sorted = in;
	std::sort(ALL(sorted));
	Device a, b(n), c(n), count(1), keys(runs);

	a = in;
	check("thrust::reduce", thrust::reduce(ALL(a)) == std::accumulate(ALL(in), 0));
	thrust::inclusive_scan(ALL(a), a.begin());
	want = in, std::partial_sum(ALL(want), want.begin());
	check("thrust::inclusive_scan", same(a, want));
	a = in, thrust::sort(ALL(a));
	check("thrust::sort", same(a, sorted));
	a = in, want.clear(), std::copy_if(ALL(in), back_inserter(want), Odd());
	CUB(DeviceSelect::If, raw(a), raw(b), raw(count), n, Odd());
	check("cub::DeviceSelect", same(b, count[0], want));
#ifndef LIGHT
	check("thrust::count_if", thrust::count_if(ALL(a), Odd()) == std::count_if(ALL(in), Odd()));
	check("thrust::max_element", thrust::max_element(ALL(a)) - a.begin() == std::max_element(ALL(in)) - in.begin());
	thrust::reverse(ALL(a));
	check("thrust::reverse", same(a, Host(in.rbegin(), in.rend())));
	a = in, thrust::adjacent_difference(ALL(a), a.begin());
	want = in, std::adjacent_difference(ALL(want), want.begin());
	check("thrust::adjacent_difference", same(a, want));
	a = in, thrust::stable_sort(ALL(a), ByLowDigits());
	want = in, std::stable_sort(ALL(want), ByLowDigits());
	check("thrust::stable_sort", same(a, want));
	a = in, thrust::sequence(ALL(b)), thrust::stable_sort_by_key(ALL(a), b.begin());
	std::iota(ALL(want), 0), std::stable_sort(ALL(want), [&](int i, int j) { return in[i] < in[j]; });
	check("thrust::stable_sort_by_key", same(a, sorted) && same(b, want));
	b = in, thrust::lower_bound(ALL(a), ALL(b), c.begin());
	for (int i = 0; i < n; i++)
		want[i] = std::lower_bound(ALL(sorted), in[i]) - sorted.begin();
	check("thrust::lower_bound", same(c, want));
	Device both(2 * n);
	more = runs, std::sort(ALL(more)), b = more;
	thrust::merge(ALL(a), ALL(b), both.begin());
	want.clear(), std::merge(ALL(sorted), ALL(more), back_inserter(want));
	check("thrust::merge", same(both, want));
	want.clear(), std::set_union(ALL(sorted), ALL(more), back_inserter(want));
	check("thrust::set_union", same(both, thrust::set_union(ALL(a), ALL(b), both.begin()) - both.begin(), want));
	want = sorted, want.erase(std::unique(ALL(want)), want.end());
	check("thrust::unique", same(a, thrust::unique(ALL(a)) - a.begin(), want));
	a = in, want = in, want.erase(std::remove_if(ALL(want), Odd()), want.end());
	check("thrust::remove_if", same(a, thrust::remove_if(ALL(a), Odd()) - a.begin(), want));
	a = in, thrust::stable_partition(ALL(a), Odd());
	want = in, std::stable_partition(ALL(want), Odd());
	check("thrust::stable_partition", same(a, want));

	Host lengths, sums, scanned;
	more.clear();
	for (int i = 0; i < n; i++) {
		if (!i || runs[i] != runs[i - 1])
			more.push_back(runs[i]), lengths.push_back(0), sums.push_back(0);
		scanned.push_back(sums.back()), lengths.back()++, sums.back() += in[i];
	}
	a = in, thrust::exclusive_scan_by_key(ALL(keys), a.begin(), b.begin());
	check("thrust::exclusive_scan_by_key", same(b, scanned));
	size_t groups = thrust::reduce_by_key(ALL(keys), a.begin(), b.begin(), c.begin()).first - b.begin();
	check("thrust::reduce_by_key", same(b, groups, more) && same(c, groups, sums));
	CUB(DeviceRunLengthEncode::Encode, raw(keys), raw(b), raw(c), raw(count), n);
	check("cub::DeviceRunLengthEncode", same(b, count[0], more) && same(c, count[0], lengths));
	CUB(DeviceScan::ExclusiveSum, raw(a), raw(b), n);
	std::exclusive_scan(ALL(in), want.begin(), 0);
	check("cub::DeviceScan", same(b, want));
	CUB(DeviceReduce::Min, raw(a), raw(count), n);
	check("cub::DeviceReduce", count[0] == sorted[0]);
	CUB(DeviceRadixSort::SortKeysDescending, raw(a), raw(b), n);
	check("cub::DeviceRadixSort", same(b, Host(sorted.rbegin(), sorted.rend())));
	CUB(DevicePartition::If, raw(a), raw(b), raw(count), n, Odd());
	want = in, std::reverse(std::stable_partition(ALL(want), Odd()), want.end());
	check("cub::DevicePartition", same(b, want));
	// The first fits shared memory, and the second does not.
	for (int bins : {250, range}) {
		Device histogram(bins);
		CUB(DeviceHistogram::HistogramEven, raw(a), raw(histogram), bins + 1, 0, range, n);
		want.assign(bins, 0);
		for (int x : in)
			want[x / (range / bins)]++;
		check("cub::DeviceHistogram", same(histogram, want));
	}

	Host starts;
	for (int i = 0, step = 1; i < n; i += step, step = step * 3 % 997)
		starts.push_back(i);
	const int segments = starts.size();
	starts.push_back(n);
	Device offsets(starts);
	want = in, sums.clear();
	for (int s = 0; s < segments; s++) {
		std::sort(want.begin() + starts[s], want.begin() + starts[s + 1]);
		sums.push_back(std::accumulate(in.begin() + starts[s], in.begin() + starts[s + 1], 0));
	}
	CUB(DeviceSegmentedReduce::Sum, raw(a), raw(b), segments, raw(offsets), raw(offsets) + 1);
	check("cub::DeviceSegmentedReduce", same(b, segments, sums));
	CUB(DeviceSegmentedSort::SortKeys, raw(a), raw(b), n, segments, raw(offsets), raw(offsets) + 1);
	check("cub::DeviceSegmentedSort", same(b, want));
	CUB(DeviceSegmentedRadixSort::SortKeys, raw(a), raw(c), n, segments, raw(offsets), raw(offsets) + 1);
	check("cub::DeviceSegmentedRadixSort", same(c, want));
#endif
	return wrong;
}
