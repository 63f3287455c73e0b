// One launch. A group does 184 × 8 pixels: each thread filters one column of the haloed tile in registers,
// and then a run of 8 pixels in one row from shared memory. Samples beyond the picture count as 0, which
// drops their taps. It reads both planes twice, the second time from the cache, and is bound by integer
// arithmetic.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/ssim/formulas.h"

namespace twinproof::video::ssim {
namespace {

template <class Sample>
struct Losses {
  static constexpr int kThreads = 192;
  static constexpr int kGroupsAtOnce = sizeof(Sample) == 1 ? 3 : 2;
  static constexpr int kRows = 8;
  static constexpr int kRun = 8;
  static constexpr int kColumns = kThreads - 2 * kRadius;
  static constexpr int kColumnWindow = kRows + 2 * kRadius;
  static constexpr int kRowWindow = kRun + 2 * kRadius;
  // Eight neighbouring threads load from eight rows; one load of padding puts those in different banks.
  static constexpr int kPitch = kThreads + 4;
  static constexpr int kCount = kMoments<Sample>;

  struct Shared {
    alignas(gpu::kAlignment) uint32_t moments[kCount][kRows][kPitch];
    gpu::PartialSums<kSums, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  Settings settings;
  Plane reference;
  Plane distorted;
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    filter_column(tile, group.thread(), shared);
    group.barrier();
    gpu::add_across_group<kLossBits + 16 + 3>(group, shared.partial, sum_run(tile, group.thread(), shared),
                                              sums);
  }

  TP_DEVICE void filter_column(Rect tile, int t, Shared& shared) const {
    const int column = tile.left - kRadius + t;
    uint32_t x[kColumnWindow];
    uint32_t y[kColumnWindow];
    TP_UNROLL
    for (int i = 0; i < kColumnWindow; ++i) {
      const int row = tile.top - kRadius + i;
      const bool inside = tiling.area.has(column, row);
      x[i] = inside ? reference.row<Sample>(row)[column] : 0;
      y[i] = inside ? distorted.row<Sample>(row)[column] : 0;
    }
    TP_UNROLL
    for (int m = 0; m < kCount; ++m) {
      uint32_t line[kColumnWindow];
      TP_UNROLL
      for (int i = 0; i < kColumnWindow; ++i) line[i] = moment_of<Sample>(m, x[i], y[i]);
      TP_UNROLL
      for (int row = 0; row < kRows; ++row) shared.moments[m][row][t] = window_sum(line + kRadius + row);
    }
  }

  /// The window's sum of a product, from its limbs.
  static TP_DEVICE uint64_t joined(const uint32_t* window, Moment lower, Moment upper) {
    return window[lower] + (sizeof(Sample) == 1 ? 0 : uint64_t{window[upper]} << 16);
  }

  TP_DEVICE std::array<Sum, kSums> sum_run(Rect tile, int t, const Shared& shared) const {
    const int row = t % kRows;
    const int column = t / kRows * kRun;
    std::array<Sum, kSums> run{};
    if (row >= tile.height() || column >= tile.width()) return run;

    uint32_t windows[kRun][kCount];
    TP_UNROLL
    for (int m = 0; m < kCount; ++m) {
      uint32_t line[kRowWindow];
      TP_UNROLL
      for (int i = 0; i < kRowWindow; i += 4) {
        const gpu::Words words = gpu::load_words(&shared.moments[m][row][column + i]);
        TP_UNROLL
        for (int k = 0; k < 4; ++k) line[i + k] = words[k];
      }
      TP_UNROLL
      for (int i = 0; i < kRun; ++i) windows[i][m] = window_sum(line + kRadius + i);
    }
    const uint32_t row_weight = axis_weight(tile.top + row, tiling.area.bottom);
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (column + i >= tile.width()) break;
      const uint32_t weight = row_weight * axis_weight(tile.left + column + i, tiling.area.right);
      const uint32_t a = windows[i][kX];
      const uint32_t b = windows[i][kY];
      const uint32_t gap = a > b ? a - b : b - a;
      const uint64_t covariance = joined(windows[i], kProduct, kProductUpper) * weight - uint64_t{a} * b;
      const uint64_t error =
          joined(windows[i], kSquaredError, kSquaredErrorUpper) * weight - uint64_t{gap} * gap;
      add_pixel(settings, weight, a, b, error + 2 * covariance, error, run.data());
    }
    return run;
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      const Losses<Sample> kernel{
          {whole(settings_.format.size)}, settings_, frames[0].reference[0], frames[0].distorted[0], sums};
      gpu::launch(stream, kernel.tiling.count(), kernel);
    });
  }

 private:
  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::ssim
