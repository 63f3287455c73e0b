// One launch for each level, from samples to sums and the next level, and one before them for box means.
//
// A group does 176 × 8 pixels. First each thread filters one column of the haloed tile in registers; then
// each filters a run of 8 pixels in one row from shared memory, and turns them into terms. A pyramid moves
// about 8 bytes for each pixel of the frame and is bound by float arithmetic; the box means read the frame
// once, and are bound by memory.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/float_ssim/formulas.h"

namespace twinproof::video::float_ssim {
namespace {

/// A thread for each box. Neighbouring threads read neighbouring boxes, so the cache gathers their loads.
template <class Sample>
struct BoxMeans {
  static constexpr int kThreads = 128;
  struct Shared {};

  Tiling<kThreads, 1> tiling;
  PlanePair planes;
  int box;
  float unit;
  StoredLevel level;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const Rect tile = tiling.tile(group.index());
    const int x = tile.left + group.thread();
    if (x >= tile.right) return;
    int32_t sums[2] = {};
    for (int i = 0; i < box; ++i) {
      // Rows are the inner loop, so that the loads which miss the cache are in flight together.
      const int column = fold(box * x - box / 2 + i, planes[0].size.width);
      for (int j = 0; j < box; ++j) {
        const int row = fold(box * tile.top - box / 2 + j, planes[0].size.height);
        sums[0] += planes[0].row<Sample>(row)[column];
        sums[1] += planes[1].row<Sample>(row)[column];
      }
    }
    level.row(0, tile.top)[x] = to_real(sums[0]) * unit;
    level.row(1, tile.top)[x] = to_real(sums[1]) * unit;
  }
};

template <class Sample>
struct LevelPass {
  static constexpr int kThreads = 192;
  static constexpr int kGroupsAtOnce = 3;
  static constexpr int kRows = 8;
  static constexpr int kRun = 8;
  static constexpr int kColumns = (kThreads - 2 * kRadius) / kRun * kRun;
  static constexpr int kColumnWindow = kRows + 2 * kRadius;
  static constexpr int kRowWindow = numeric::round_up(kRun + 2 * kRadius, 4);
  // Eight neighbouring threads load from eight rows; one load of padding puts those in different banks.
  static constexpr int kPitch = kThreads + 4;
  static_assert(kTermBits + numeric::ceil_log2(kRun) <= 31, "a run's sums fit 32 bits");

  struct Shared {
    alignas(gpu::kAlignment) float moments[kMoments][kRows][kPitch];
    float shrunk[2][kRows / 2][kThreads];
    gpu::PartialSums<kTerms, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  PlanePair planes;
  float unit;
  StoredLevel next;  // without data after the last level
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    filter_column(tile, group.thread(), shared);
    group.barrier();
    if (next.data != nullptr) shrink(tile, group.thread(), shared);
    gpu::add_across_group<64>(group, shared.partial, sum_run(tile, group.thread(), shared), sums);
  }

  TP_DEVICE void filter_column(Rect tile, int t, Shared& shared) const {
    const Size size = planes[0].size;
    const int column = fold(tile.left - kRadius + t, size.width);
    float x[kColumnWindow];
    float y[kColumnWindow];
    TP_UNROLL
    for (int i = 0; i < kColumnWindow; ++i) {
      const int row = fold(tile.top - kRadius + i, size.height);
      x[i] = static_cast<float>(planes[0].row<Sample>(row)[column]) * unit;
      y[i] = static_cast<float>(planes[1].row<Sample>(row)[column]) * unit;
    }
    if (next.data != nullptr) {
      TP_UNROLL
      for (int row = 0; row < kRows; row += 2) {
        shared.shrunk[0][row / 2][t] = low_pass(x + kRadius + row);
        shared.shrunk[1][row / 2][t] = low_pass(y + kRadius + row);
      }
    }
    TP_UNROLL
    for (int m = 0; m < kMoments; ++m) {
      float line[kColumnWindow];
      TP_UNROLL
      for (int i = 0; i < kColumnWindow; ++i) line[i] = moment_of(m, x[i], y[i]);
      TP_UNROLL
      for (int row = 0; row < kRows; ++row) shared.moments[m][row][t] = window_mean(line + kRadius + row);
    }
  }

  /// The horizontal pass of the next level; half of the group takes each side.
  TP_DEVICE void shrink(Rect tile, int t, const Shared& shared) const {
    const int side = t / (kThreads / 2);
    const int column = t % (kThreads / 2);
    if (2 * column >= tile.width()) return;
    for (int row = 0; 2 * row < tile.height(); ++row) {
      next.row(side, tile.top / 2 + row)[tile.left / 2 + column] =
          low_pass(&shared.shrunk[side][row][kRadius + 2 * column]);
    }
  }

  TP_DEVICE std::array<Sum, kTerms> sum_run(Rect tile, int t, const Shared& shared) const {
    const int row = t % kRows;
    const int column = t / kRows * kRun;
    const Rect inside{kRadius, kRadius, tiling.area.right - kRadius, tiling.area.bottom - kRadius};
    if (column >= tile.width() || !inside.has_row(tile.top + row)) return {};

    float means[kRun][kMoments];
    TP_UNROLL
    for (int m = 0; m < kMoments; ++m) {
      float line[kRowWindow];
      TP_UNROLL
      for (int i = 0; i < kRowWindow; i += 4) {
        const gpu::Words words = gpu::load_words(&shared.moments[m][row][column + i]);
        TP_UNROLL
        for (int k = 0; k < 4; ++k) line[i + k] = numeric::from_bits<float>(words[k]);
      }
      TP_UNROLL
      for (int i = 0; i < kRun; ++i) means[i][m] = window_mean(line + kRadius + i);
    }
    int32_t run[kTerms] = {};
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (!inside.has(tile.left + column + i, tile.top + row)) continue;
      const auto terms = terms_of(means[i]);
      TP_UNROLL
      for (int term = 0; term < kTerms; ++term) run[term] += terms[term];
    }
    return {static_cast<Sum>(run[0]), static_cast<Sum>(run[1]), static_cast<Sum>(run[2]),
            static_cast<Sum>(run[3])};
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device) : settings_(settings) {
    for (int level = settings.first_stored_level(); level < settings.levels; ++level) {
      levels_[level].size = settings.level_size(level);
      memory_[level] = device.allocate(levels_[level].floats() * sizeof(float));
      levels_[level].data = static_cast<float*>(memory_[level].get());
    }
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    const PlanePair luma = {frames[0].reference[0], frames[0].distorted[0]};
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      if (settings_.box > 1) {
        const BoxMeans<Sample> kernel{
            {whole(levels_[0].size)}, luma, settings_.box, settings_.unit(), levels_[0]};
        gpu::launch(stream, kernel.tiling.count(), kernel);
      } else {
        enqueue_level<Sample>(stream, 0, luma, settings_.unit(), sums);
      }
    });
    for (int level = settings_.first_stored_level(); level < settings_.levels; ++level)
      enqueue_level<float>(stream, level, levels_[level].planes(), 1, sums);
  }

 private:
  template <class Sample>
  void enqueue_level(gpu::Stream& stream, int level, const PlanePair& planes, float unit, Sum* sums) const {
    const LevelPass<Sample> kernel{
        {whole(planes[0].size)}, planes, unit, levels_[level + 1], sums + level * kTerms};
    gpu::launch(stream, kernel.tiling.count(), kernel);
  }

  Settings settings_;
  std::array<gpu::Memory, kMostLevels> memory_;
  std::array<StoredLevel, kMostLevels + 1> levels_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::float_ssim

namespace twinproof::video::float_ms_ssim {

DeviceKernelFactory device_kernel() { return float_ssim::device_kernel(); }

}  // namespace twinproof::video::float_ms_ssim
