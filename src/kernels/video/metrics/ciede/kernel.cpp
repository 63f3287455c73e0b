// One launch. A group does 64 × 32 pixels, and a thread every fourth pixel of one column. It reads each
// sample once from memory, and is bound by float arithmetic: about 750 instructions a pixel.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/ciede/formulas.h"

namespace twinproof::video::ciede {
namespace {

template <class Sample>
struct Differences {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 5;
  static constexpr int kColumns = 64;
  static constexpr int kRows = 32;
  static constexpr int kRowStep = kThreads / kColumns;
  static constexpr int kSumBits = kDifferenceBits + numeric::ceil_log2(kRows / kRowStep);
  using Shared = gpu::PartialSums<1, kThreads>;

  Tiling<kColumns, kRows> tiling;
  Settings settings;
  PicturePair pictures;
  Sum* sum;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int x = tile.left + group.thread() % kColumns;
    Sum own = 0;
    for (int y = tile.top + group.thread() / kColumns; tile.has(x, y); y += kRowStep) {
      own += static_cast<uint32_t>(
          difference_of(colour_at(pictures.reference, x, y), colour_at(pictures.distorted, x, y)));
    }
    gpu::add_across_group<kSumBits>(group, shared, {own}, sum);
  }

  TP_DEVICE Lab colour_at(const Picture& picture, int x, int y) const {
    const int column = x >> settings.column_shift();
    const int row = y >> settings.row_shift();
    return colour_of(picture[0].row<Sample>(y)[x], picture[1].row<Sample>(row)[column],
                     picture[2].row<Sample>(row)[column], settings.decoding);
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      const Differences<Sample> kernel{{whole(settings_.format.size)}, settings_, frames[0], sums};
      gpu::launch(stream, kernel.tiling.count(), kernel);
    });
  }

 private:
  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::ciede
