// A blur through shared memory and a histogram, each scheduled for CUDA and for the CPU.

#include <Halide.h>

using namespace Halide;

static Buffer<int> blur(const Buffer<uint8_t> &in, const Target &target) {
	Var x, y, xi, yi;
	Func edge = BoundaryConditions::repeat_edge(in), rows, out;
	rows(x, y) = cast<int>(edge(x - 1, y)) + edge(x, y) + edge(x + 1, y);
	out(x, y) = (rows(x, y - 1) + rows(x, y) + rows(x, y + 1)) / 9;
	if (target.has_gpu_feature()) {
		out.gpu_tile(x, y, xi, yi, 16, 8);
		rows.compute_at(out, x).gpu_threads(x, y);
	}
	return out.realize({in.width(), in.height()}, target);
}

static Buffer<int> histogram(const Buffer<uint8_t> &in, const Target &target) {
	Var x, xi;
	RVar block, thread;
	RDom r(in);
	Func out;
	out(x) = 0;
	out(cast<int>(in(r.x, r.y))) += 1;
	if (target.has_gpu_feature()) {
		out.gpu_tile(x, xi, 32);
		out.update().atomic().gpu_blocks(r.y).gpu_threads(r.x);
	}
	return out.realize({256}, target);
}

int main() {
	Buffer<uint8_t> in(192, 96);
	in.for_each_element([&](int x, int y) { in(x, y) = x * x + 7 * y; });
	in.set_host_dirty();
	int wrong = 0;
	for (auto pipeline : {blur, histogram}) {
		Buffer<int> want = pipeline(in, get_host_target()), got = pipeline(in, get_host_target().with_feature(Target::CUDA));
		wrong += !got.has_device_allocation();
		got.copy_to_host();
		got.for_each_value([&](int a, int b) { wrong += a != b; }, want);
	}
	return wrong != 0;
}
