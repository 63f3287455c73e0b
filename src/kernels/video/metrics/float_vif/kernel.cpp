// One launch for each scale, from samples to sums and the next level; only the levels reach device memory.
// The usual filters are unrolled. Others take a loop, after a launch that resamples or merely converts the
// pictures.
//
// A group does 8 rows of about 180 pixels. First each thread filters one column of the haloed tile in
// registers; then each filters a run of 8 pixels in one row from shared memory, and turns them into terms. It
// moves under 10 bytes a pixel, and is bound by about 500 instructions a pixel at scale 0, where no sum may
// be fused or reordered.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/centred.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/float_vif/formulas.h"
#include "kernels/video/metrics/float_vif/resampling.h"

namespace twinproof::video::float_vif {
namespace {

constexpr int kPictures = 2;
constexpr int kMoments = 5;
constexpr int kAnyRadius = 0;

using Sources = std::array<CentredPlane, kPictures>;
using Targets = std::array<float*, kPictures>;  // with packed rows

template <int kRadius>
TP_DEVICE int radius_of(const Filter& filter) {
  return kRadius == kAnyRadius ? filter.radius : kRadius;
}

/// kCount neighbouring outputs, kStep inputs apart. `read(i)` gives input i of each plane, counted from the
/// first output's first. Each input is read once, and its product with a tap serves both outputs that have
/// that tap.
template <int kRadius, int kStep, int kCount, int kPlaneCount, class Read>
TP_DEVICE void filter_run(const Filter& filter, float (&sums)[kCount][kPlaneCount], Read read) {
  const int last = 2 * radius_of<kRadius>(filter);
  TP_UNROLL
  for (int n = 0; n < kCount; ++n) {
    TP_UNROLL
    for (int p = 0; p < kPlaneCount; ++p) sums[n][p] = -0.0F;  // adding to this needs no instruction
  }
  TP_UNROLL
  for (int i = 0; i <= kStep * (kCount - 1) + last; ++i) {
    const std::array<float, size_t{kPlaneCount}> input = read(i);
    TP_UNROLL
    for (int n = 0; n < kCount; ++n) {
      const int k = i - kStep * n;
      if (k < 0 || k > last) continue;
      const float tap = filter.taps[kRadius == kAnyRadius ? k : smaller(k, last - k)];
      TP_UNROLL
      for (int p = 0; p < kPlaneCount; ++p) sums[n][p] += tap * input[p];
    }
  }
}

/// What the launch of any scale is given.
struct Level {
  Sources sources;
  Channel channel;
  Filter filter;
  Filter next_filter;
  Targets next;  // null at the last scale
  Sum* sums;     // null for a scale that only feeds the next
};

template <int kRadius, class Sample>
struct ScalePass {
  static constexpr int kThreads = 192;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kRows = 8;
  static constexpr int kRun = 8;
  static constexpr int kColumns =
      (kThreads - 2 * (kRadius == kAnyRadius ? kLargestRadius : kRadius)) / kRun * kRun;
  static constexpr int kNextRadius = kRadius / 2;
  // A subgroup reads from eight rows, at columns a run apart; one word of padding puts those in different
  // banks.
  static constexpr int kPitch = kThreads + 1;

  struct Shared {
    float moments[kMoments][kRows][kPitch];
    float shrunk[kPictures][kRows / 2][kThreads];
    gpu::PartialSums<kSumsPerScale, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  Level level;

  TP_DEVICE int radius() const { return radius_of<kRadius>(level.filter); }
  TP_DEVICE int next_radius() const { return radius_of<kNextRadius>(level.next_filter); }
  TP_DEVICE bool shrinks() const { return kRadius != usual_radius(kScales - 1) && level.next[0] != nullptr; }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    if (t < numeric::round_up(tile.width(), kRun) + 2 * radius()) {
      if (shrinks()) shrink_column(tile, t, shared);
      if (level.sums != nullptr) filter_column(tile, t, shared);
    }
    group.barrier();
    if (shrinks()) shrink_rows(tile, t, shared);
    if (level.sums == nullptr) return;
    std::array<Sum, kSumsPerScale> sums{};
    const int row = t % kRows;
    const int column = t / kRows * kRun;
    if (row < tile.height() && column < tile.width())
      sums = sum_run(shared, row, column, tile.width() - column);
    gpu::add_across_group<64>(group, shared.partial, sums, level.sums);
  }

  /// Both pictures in thread t's column, at a row that counts from the tile's top.
  TP_DEVICE std::array<float, kPictures> read(Rect tile, int t, int row) const {
    const Size size = level.sources[0].plane.size;
    const int x = mirror(tile.left - radius() + t, size.width);
    const int y = mirror(tile.top + row, size.height);
    return {level.sources[0].template at<Sample>(x, y), level.sources[1].template at<Sample>(x, y)};
  }

  TP_DEVICE void filter_column(Rect tile, int t, Shared& shared) const {
    float sums[kRows][kMoments];
    filter_run<kRadius, 1>(level.filter, sums, [&](int i) {
      const auto [x, y] = read(tile, t, i - radius());
      return std::array<float, kMoments>{x, y, x * x, y * y, x * y};
    });
    TP_UNROLL
    for (int i = 0; i < kRows * kMoments; ++i)
      shared.moments[i / kRows][i % kRows][t] = sums[i % kRows][i / kRows];
  }

  TP_DEVICE void shrink_column(Rect tile, int t, Shared& shared) const {
    float sums[kRows / 2][kPictures];
    filter_run<kNextRadius, 2>(level.next_filter, sums,
                               [&](int i) { return read(tile, t, i - next_radius()); });
    TP_UNROLL
    for (int i = 0; i < kRows; ++i)
      shared.shrunk[i % kPictures][i / kPictures][t] = sums[i / kPictures][i % kPictures];
  }

  /// The horizontal pass of the next level, at even columns; an odd last row or column yields nothing.
  TP_DEVICE void shrink_rows(Rect tile, int t, const Shared& shared) const {
    const int column = t % (kThreads / 2);
    if (column >= tile.width() / 2) return;
    const int first = 2 * column + radius() - next_radius();
    const ptrdiff_t next_width = level.sources[0].plane.size.width / 2;
    for (int row = t / (kThreads / 2); row < tile.height() / 2; row += 2) {
      float sums[1][kPictures];
      filter_run<kNextRadius, 2>(level.next_filter, sums, [&](int i) {
        return std::array<float, kPictures>{shared.shrunk[0][row][first + i],
                                            shared.shrunk[1][row][first + i]};
      });
      const ptrdiff_t at = (tile.top / 2 + row) * next_width + tile.left / 2 + column;
      level.next[0][at] = sums[0][0];
      level.next[1][at] = sums[0][1];
    }
  }

  TP_DEVICE std::array<Sum, kSumsPerScale> sum_run(const Shared& shared, int row, int column,
                                                   int pixels) const {
    float moments[kRun][kMoments];
    filter_run<kRadius, 1>(level.filter, moments, [&](int i) {
      const auto at = [&](int moment) { return shared.moments[moment][row][column + i]; };
      return std::array<float, kMoments>{at(0), at(1), at(2), at(3), at(4)};
    });
    int32_t totals[kSumsPerScale] = {};
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      const float* m = moments[i];
      const auto limbs = terms({m[0], m[1], m[2], m[3], m[4]}, level.channel);
      TP_UNROLL
      for (int k = 0; k < kSumsPerScale; ++k) totals[k] += i < pixels ? limbs[k] : 0;
    }
    const auto widen = [&](int k) { return static_cast<Sum>(int64_t{totals[k]}); };
    return {widen(0), widen(1), widen(2), widen(3)};
  }
};

/// An Axis in device memory.
struct DeviceAxis {
  int taps;
  int pitch;
  const int32_t* indices;
  const float* weights;
};

/// Each thread makes one pixel of both pictures.
template <class Sample>
struct Resample {
  static constexpr int kThreads = 256;
  static constexpr int kColumns = 64;
  struct Shared {};

  Tiling<kColumns, kThreads / kColumns> tiling;
  Sources sources;
  DeviceAxis across;
  DeviceAxis down;
  bool normalised;
  Targets targets;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const Rect tile = tiling.tile(group.index());
    const int x = tile.left + group.thread() % kColumns;
    const int y = tile.top + group.thread() / kColumns;
    if (!tile.has(x, y)) return;
    float sums[kPictures] = {};
    float weights = 0;
    for (int j = y; j < down.taps * down.pitch; j += down.pitch) {
      for (int i = x; i < across.taps * across.pitch; i += across.pitch) {
        const float weight = across.weights[i] * down.weights[j];
        TP_UNROLL
        for (int p = 0; p < kPictures; ++p) {
          sums[p] += sources[p].template at<Sample>(across.indices[i], down.indices[j]) * weight;
        }
        weights += weight;
      }
    }
    TP_UNROLL
    for (int p = 0; p < kPictures; ++p) {
      targets[p][ptrdiff_t{y} * tiling.area.width() + x] = normalised ? sums[p] / weights : sums[p];
    }
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device) : settings_(settings) {
    for (int scale = 0; scale < kScales; ++scale) {
      has_usual_filters_ = has_usual_filters_ && settings.filters[scale].radius == usual_radius(scale);
    }
    const bool reads_frames = has_usual_filters_ && settings.size == settings.format.size;
    for (int scale = reads_frames ? 1 : 0; scale < kScales; ++scale) {
      for (float*& level : levels_[scale]) {
        level = own<float>(device.allocate(scale_size(settings.size, scale).area() * sizeof(float)));
      }
    }
    if (reads_frames) return;
    const Resampling resampling(settings);
    across_ = upload(resampling.across, device);
    down_ = upload(resampling.down, device);
    normalised_ = resampling.normalised;
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    const int depth = settings_.format.depth;
    const Sources pictures = {CentredPlane::of(frames[0].reference[0], depth),
                              CentredPlane::of(frames[0].distorted[0], depth)};
    with_sample_type(depth, [&]<class Sample>(Sample) {
      if (levels_[0][0] == nullptr) return launch<usual_radius(0), Sample>(stream, 0, pictures, sums);
      const Resample<Sample> kernel{
          {whole(settings_.size)}, pictures, across_, down_, normalised_, levels_[0]};
      gpu::launch(stream, kernel.tiling.count(), kernel);
      launch<kAnyRadius, float>(stream, 0, stored(0), sums);
    });
    if (has_usual_filters_) {
      launch<usual_radius(1), float>(stream, 1, stored(1), sums);
      launch<usual_radius(2), float>(stream, 2, stored(2), sums);
      launch<usual_radius(3), float>(stream, 3, stored(3), sums);
    } else {
      for (int scale = 1; scale < kScales; ++scale)
        launch<kAnyRadius, float>(stream, scale, stored(scale), sums);
    }
  }

 private:
  template <class T>
  T* own(gpu::Memory memory) {
    return static_cast<T*>(memory_.emplace_back(std::move(memory)).get());
  }

  DeviceAxis upload(const Axis& axis, gpu::Device& device) {
    return {axis.taps, axis.pitch,
            own<int32_t>(device.copy_of(axis.indices.data(), axis.indices.size() * sizeof(int32_t))),
            own<float>(device.copy_of(axis.weights.data(), axis.weights.size() * sizeof(float)))};
  }

  Sources stored(int scale) const {
    const Size size = scale_size(settings_.size, scale);
    return {CentredPlane::of(levels_[scale][0], size), CentredPlane::of(levels_[scale][1], size)};
  }

  template <int kRadius, class Sample>
  void launch(gpu::Stream& stream, int scale, const Sources& sources, Sum* sums) const {
    const ScalePass<kRadius, Sample> kernel{
        {whole(sources[0].plane.size)},
        {sources, settings_.channel, settings_.filters[scale],
         scale + 1 < kScales ? settings_.filters[scale + 1] : Filter{}, levels_[scale + 1],
         scale == 0 && settings_.skip_scale0 ? nullptr : sums + scale * kSumsPerScale}};
    gpu::launch(stream, kernel.tiling.count(), kernel);
  }

  Settings settings_;
  bool has_usual_filters_ = true;
  std::vector<gpu::Memory> memory_;
  std::array<Targets, kScales + 1> levels_{};  // the last stays null, and the first if the frames serve as it
  DeviceAxis across_{};
  DeviceAxis down_{};
  bool normalised_ = false;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::float_vif
