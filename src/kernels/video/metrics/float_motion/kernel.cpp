// One launch for each plane. A group does 252 × 16 pixels (250 wide with the halved scale): each thread blurs
// one column of both frames in registers, then one column of the horizontal pass from shared memory. It reads
// both planes 1.3 times and writes only sums; about 80 instructions a pixel bound it.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/centred.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/float_motion/formulas.h"

namespace twinproof::video::float_motion {
namespace {

template <class Sample, int kScales>
struct BlurredDifference {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kLead = kScales - 1;  // halving may read the row and the column before the tile
  static constexpr int kColumns = kThreads - 2 * (kLargestRadius + kLead);
  static constexpr int kRows = 16;

  struct Shared {
    float vertical[2][kLead + kRows][kThreads];
    gpu::PartialSums<kScales, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  CentredPlane previous;
  CentredPlane current;
  Taps taps;
  float step_across;
  float step_down;
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    blur_column(previous, tile, t, shared.vertical[0]);
    blur_column(current, tile, t, shared.vertical[1]);
    group.barrier();
    std::array<Sum, kScales> totals{};
    if (t < tile.width()) {
      TP_UNROLL
      for (int y = 0; y < kRows; ++y) {
        if (y < tile.height())
          totals[0] += fixed_difference(blurred(shared, 0, t, y), blurred(shared, 1, t, y));
      }
    }
    if constexpr (kScales > 1) totals[1] = sum_halved_column(tile, t, shared);
    gpu::add_across_group<kTermBits + 4>(group, shared.partial, totals, sums);
  }

  TP_DEVICE void blur_column(const CentredPlane& source, Rect tile, int t, float (*to)[kThreads]) const {
    constexpr int kWindow = kLead + kRows + 2 * kLargestRadius;
    const int x = mirror(tile.left - kLead - kLargestRadius + t, source.plane.size.width);
    float v[kWindow];
    for_rows<kWindow>(tile.top - kLead - kLargestRadius, source.plane.size.height, Border::kReflect,
                      [&](int i, int y) { v[i] = source.at<Sample>(x, y); });
    TP_UNROLL
    for (int y = 0; y < kLead + kRows; ++y)
      to[y][t] = blur(taps, v[y], v[y + 1], v[y + 2], v[y + 3], v[y + 4]);
  }

  /// x and y count from the tile's corner.
  TP_DEVICE float blurred(const Shared& shared, int frame, int x, int y) const {
    const float* v = &shared.vertical[frame][kLead + y][kLead + x];
    return blur(taps, v[0], v[1], v[2], v[3], v[4]);
  }

  /// Two threads share a column of the halved tile.
  TP_DEVICE Sum sum_halved_column(Rect tile, int t, const Shared& shared) const {
    const int column = t % (kThreads / 2);
    if (column >= half_of(tile.width())) return 0;
    const Between across = half_position(tile.left / 2 + column, step_across);
    const int x = across.first - tile.left;
    Sum sum = 0;
    for (int row = t / (kThreads / 2); row < half_of(tile.height()); row += 2) {
      const Between down = half_position(tile.top / 2 + row, step_down);
      const int y = down.first - tile.top;
      const auto halved = [&](int frame) {
        return interpolate(across.fraction, down.fraction, blurred(shared, frame, x, y),
                           blurred(shared, frame, x + 1, y), blurred(shared, frame, x, y + 1),
                           blurred(shared, frame, x + 1, y + 1));
      };
      sum += fixed_difference(halved(0), halved(1));
    }
    return sum;
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      if (settings_.scales == 1) return launch<Sample, 1>(stream, frames, sums);
      launch<Sample, 2>(stream, frames, sums);
    });
  }

 private:
  template <class Sample, int kScales>
  void launch(gpu::Stream& stream, const Frames& frames, Sum* sums) const {
    const int depth = settings_.format.depth;
    for (int plane = 0; plane < settings_.planes; ++plane) {
      const Size size = settings_.format.plane_size(plane);
      const BlurredDifference<Sample, kScales> kernel{{whole(size)},
                                                      CentredPlane::of(frames[1].reference[plane], depth),
                                                      CentredPlane::of(frames[0].reference[plane], depth),
                                                      settings_.taps,
                                                      half_step(size.width),
                                                      half_step(size.height),
                                                      sums + plane * kScales};
      gpu::launch(stream, kernel.tiling.count(), kernel);
    }
  }

  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::float_motion
