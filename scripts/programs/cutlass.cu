// CUTLASS's warp-specialised kernels for sm_90a, against the host. The factors are small whole numbers, so the results are exact.
// Build with one of -DRUN_COOPERATIVE, -DRUN_PINGPONG, -DRUN_SPARSE and -DRUN_CONVOLUTION.
#include <cstdio>
#include <vector>

#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#ifdef RUN_CONVOLUTION
#include <cutlass/conv/collective/collective_builder.hpp>
#include <cutlass/conv/device/conv_universal_adapter.hpp>
#include <cutlass/conv/kernel/conv_universal.hpp>
#else
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#endif
#ifdef RUN_SPARSE
#include <cutlass/transform/device/transform_universal_adapter.hpp>
#include <cutlass/transform/kernel/sparse_gemm_compressor.hpp>
#endif

using cute::_1, cute::_2, cute::_64, cute::_128, cute::Shape;
using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using Sm90 = cutlass::arch::Sm90;
using TensorOp = cutlass::arch::OpClassTensorOp;
using AnyTile = cutlass::epilogue::collective::EpilogueTileAuto;

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "failed: %s; %s\n", what, cudaGetErrorString(cudaGetLastError()));
    exit(1);
}

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;
    explicit Buffer(size_t n) : host(n) { require(!cudaMalloc(&device, (n + 1) * sizeof(T)), "cudaMalloc"); }
    ~Buffer() { cudaFree(device); }
    void seed(unsigned state, bool twoOfFour = false) {
        auto next = [&] { return (state = state * 1664525 + 1013904223) >> 16; };
        for (size_t i = 0, dropped = 0; i < host.size(); i++) {
            if (twoOfFour && i % 4 == 0) dropped = "\3\5\6\11\12\14"[next() % 6];
            host[i] = T(dropped >> i % 4 & 1 ? 0 : int(next() % 5) - 2);
        }
        require(!cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault), "upload");
    }
    void fetch() { require(!cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDefault), "download"); }
};

template <class Operator> void run(const typename Operator::Arguments &arguments) {
    Operator op;
    Buffer<char> workspace(Operator::get_workspace_size(arguments));
    require(op.can_implement(arguments) == cutlass::Status::kSuccess, "can_implement");
    require(op.initialize(arguments, workspace.device) == cutlass::Status::kSuccess, "initialize");
    require(op.run() == cutlass::Status::kSuccess && !cudaDeviceSynchronize(), "run");
}

#ifdef RUN_CONVOLUTION
using Layout = cutlass::layout::TensorNHWC;
using TileShape = Shape<_64, _64, Shape<_64>>;
using Cluster = Shape<_1, _2, _1>;
using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<Sm90, TensorOp, TileShape, Cluster, AnyTile, float, float, Half, Layout, 8, Half, Layout, 8,
    cutlass::epilogue::TmaWarpSpecialized>::CollectiveOp;
using Mainloop = cutlass::conv::collective::CollectiveBuilder<Sm90, TensorOp, cutlass::conv::Operator::kFprop, Half, Layout, 8, Half, Layout, 8, float, TileShape, Cluster,
    cutlass::conv::collective::StageCount<4>, cutlass::conv::collective::KernelScheduleAuto>::CollectiveOp;
using Problem = cutlass::conv::ConvProblemShape<cutlass::conv::Operator::kFprop, 2>;
using Kernel = cutlass::conv::kernel::ConvUniversal<Problem, Mainloop, Epilogue>;

int main() {
    // The filter is padded by 1, steps 2 rows at a time, and skips every other column.
    const int images = 3, height = 11, width = 9, channels = 72, filters = 96, taps = 3, down = 6, across = 7;
    Problem problem(cutlass::conv::Mode::kCrossCorrelation, {images, height, width, channels}, {filters, taps, taps, channels}, {1, 1}, {1, 1}, {2, 1}, {1, 2}, 1);
    Buffer<Half> in(images * height * width * channels), weights(filters * taps * taps * channels), out(images * down * across * filters);
    in.seed(1), weights.seed(2);
    Kernel::StrideD stride{};
    cute::get<0, 0>(stride) = filters, cute::get<0, 1>(stride) = across * filters, cute::get<0, 2>(stride) = down * across * filters;
    run<cutlass::conv::device::ConvUniversalAdapter<Kernel>>({problem, {in.device, weights.device}, {{1, 0}, nullptr, stride, out.device, stride}});
    out.fetch();
    for (int i = 0; i < int(out.host.size()); i++) {
        int filter = i % filters, pixel = i / filters;
        float want = 0;
        for (int tap = 0; tap < taps * taps; tap++) {
            int y = pixel / across % down * 2 - 1 + tap / taps, x = pixel % across - 1 + tap % taps * 2;
            for (int c = 0; c < channels && y >= 0 && y < height && x >= 0 && x < width; c++)
                want += float(in.host[((pixel / across / down * height + y) * width + x) * channels + c]) * float(weights.host[(filter * taps * taps + tap) * channels + c]);
        }
        require(float(out.host[i]) == want, "the convolution is the host's");
    }
}
#else
#ifdef RUN_PINGPONG // with transposed factors
using TileShape = Shape<_64, _128, _64>;
using Cluster = Shape<_2, _2, _1>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecialized;
using LayoutA = Columns;
using LayoutB = Rows;
#else
using TileShape = Shape<_128, _128, _64>;
using Cluster = Shape<_2, _1, _1>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecializedCooperative;
using LayoutA = Rows;
using LayoutB = Columns;
#endif
#ifdef RUN_SPARSE
using Class = cutlass::arch::OpClassSparseTensorOp;
#else
using Class = TensorOp;
#endif
constexpr bool sparse = !std::is_same_v<Class, TensorOp>;
using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<Sm90, TensorOp, TileShape, Cluster, AnyTile, float, float, Half, Rows, 8, Half, Rows, 8, EpilogueSchedule>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<Sm90, Class, Half, LayoutA, sparse ? 16 : 8, Half, LayoutB, 8, float, TileShape, Cluster,
    cutlass::gemm::collective::StageCount<4>, Schedule>::CollectiveOp;
using Problem = Shape<int, int, int, int>;
using Kernel = cutlass::gemm::kernel::GemmUniversal<Problem, Mainloop, Epilogue>;

template <class Stride> Stride packed(int rows, int columns) {
    Stride s{};
    if constexpr (cute::is_static_v<cute::tuple_element_t<1, Stride>>) cute::get<0>(s) = columns;
    else cute::get<1>(s) = rows;
    return s;
}

int main() {
    const int m = 424, n = 328, k = 400;
    const Problem problem{m, n, k, 1};
    const cutlass::KernelHardwareInfo hardware{0, 4}; // so few that each block takes several tiles
    Buffer<Half> a(m * k), b(n * k), c(m * n), d(m * n);
    a.seed(1, sparse), b.seed(2), c.seed(3);
    auto strideA = packed<cutlass::gemm::TagToStrideA_t<LayoutA>>(m, k);
    auto strideB = packed<Kernel::StrideB>(n, k);
    auto strideC = packed<Kernel::StrideC>(m, n);
#ifdef RUN_SPARSE
    using Config = Mainloop::SparseConfig;
    cutlass::transform::kernel::StructuredSparseCompressorUtility<Problem, Half, LayoutA, Config> sizes(problem, strideA);
    Buffer<Half> kept(sizes.get_tensorA_m_physical() * sizes.get_tensorA_k_physical());
    Buffer<uint8_t> metadata(sizes.get_metadata_m_physical() * sizes.get_metadata_k_physical());
    using Compressor = cutlass::transform::kernel::StructuredSparseCompressor<Problem, Half, LayoutA, Config, Sm90>;
    run<cutlass::transform::device::TransformUniversalAdapter<Compressor>>({problem, {a.device, strideA, kept.device, metadata.device}, hardware});
    Mainloop::Arguments factors{kept.device, Config::fill_layoutA(problem), b.device, strideB, metadata.device, Config::fill_layoutE(problem)};
#else
    Mainloop::Arguments factors{a.device, strideA, b.device, strideB};
#endif
    run<cutlass::gemm::device::GemmUniversalAdapter<Kernel>>({cutlass::gemm::GemmUniversalMode::kGemm, problem, factors, {{2, 3}, c.device, strideC, d.device, strideC}, hardware});
    d.fetch();
    std::vector<float> left(a.host.begin(), a.host.end()), right(b.host.begin(), b.host.end());
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int j = 0; j < k; j++) sum += std::is_same_v<LayoutA, Rows> ? left[i / n * k + j] * right[i % n * k + j] : left[j * m + i / n] * right[j * n + i % n];
        require(float(d.host[i]) == 2 * sum + 3 * float(c.host[i]), "the product is the host's");
    }
}
#endif
