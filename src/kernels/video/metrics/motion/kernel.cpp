// One launch. A group does 252 × 16 pixels: each thread blurs one column of differences in registers, then
// one column of the horizontal pass from shared memory. It reads both planes 1.27 times and writes one sum.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/motion/formulas.h"
#include "kernels/video/metrics/motion/motion.h"

namespace twinproof::video::motion {
namespace {

template <class Sample>
struct BlurredDifference {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kColumns = kThreads - 2 * kRadius;
  static constexpr int kRows = 16;

  struct Shared {
    int32_t vertical[kRows][kThreads];
    gpu::PartialSums<1, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  Plane earlier;
  Plane current;
  int32_t to_16_bits;  // factor
  Sum* sum;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    blur_column(tile, t, shared);
    group.barrier();
    uint32_t total = 0;
    if (t < tile.width()) {
      TP_UNROLL
      for (int y = 0; y < kRows; ++y) {
        const int32_t* v = &shared.vertical[y][t];
        if (y < tile.height()) total += numeric::magnitude(blur(v[0] + v[4], v[1] + v[3], v[2]));
      }
    }
    gpu::add_across_group<20>(group, shared.partial, {total}, sum);
  }

  TP_DEVICE void blur_column(Rect tile, int t, Shared& shared) const {
    const int x = mirror(tile.left - kRadius + t, current.size.width);
    int32_t d[kRows + 2 * kRadius];
    for_rows<kRows + 2 * kRadius>(
        tile.top - kRadius, current.size.height, Border::kReflect,
        [&](int i, int y) { d[i] = (earlier.row<Sample>(y)[x] - current.row<Sample>(y)[x]) * to_16_bits; });
    TP_UNROLL
    for (int y = 0; y < kRows; ++y)
      shared.vertical[y][t] = blur(d[y] + d[y + 4], d[y + 1] + d[y + 3], d[y + 2]);
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    const Format& format = settings_.format;
    with_sample_type(format.depth, [&]<class Sample>(Sample) {
      const BlurredDifference<Sample> kernel{{whole(format.size)},
                                             frames[settings_.lag].reference[0],
                                             frames[0].reference[0],
                                             1 << (16 - format.depth),
                                             sums};
      gpu::launch(stream, kernel.tiling.count(), kernel);
    });
  }

 private:
  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::motion

namespace twinproof::video::motion_v2 {

DeviceKernelFactory device_kernel() { return motion::device_kernel(); }

}  // namespace twinproof::video::motion_v2
