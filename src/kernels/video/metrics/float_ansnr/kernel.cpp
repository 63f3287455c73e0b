// A group does 252 × 8 pixels: each thread sums one column of both pictures from registers, and then does one
// column of the horizontal pass from shared memory. It reads each plane up to 1.5 times, and writes only
// sums.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/float_ansnr/formulas.h"

namespace twinproof::video::float_ansnr {
namespace {

template <class Sample>
struct Energies {
  static constexpr int kThreads = 256;
  static constexpr int kColumns = kThreads - 2 * kRadius;
  static constexpr int kRows = 8;
  static constexpr int kWindow = kRows + 2 * kRadius;

  struct Shared {
    Integer reference[kRows][kThreads];
    ColumnSums distorted[kRows][kThreads];
    gpu::PartialSums<kWords, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  Plane reference;
  Plane distorted;
  int mid_grey;
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    sum_columns(tile, t, shared);
    group.barrier();
    std::array<Sum, kWords> totals{};
    for (int y = 0; t < tile.width() && y < tile.height(); ++y) {
      const Integer* r = &shared.reference[y][t];
      const ColumnSums* d = &shared.distorted[y][t];
      const Integer signal = binomial(r[1], r[2], r[3]);
      add_square(signal, &totals[kSignalLow]);
      add_square(noise_of(signal, d[0].at_edge + d[1].beside + d[2].at_centre + d[3].beside + d[4].at_edge),
                 &totals[kNoiseLow]);
    }
    gpu::add_across_group<kLowBits + 3>(group, shared.partial, totals, sums);
  }

  TP_DEVICE void sum_columns(Rect tile, int t, Shared& shared) const {
    const int x = mirror(tile.left - kRadius + t, reference.size.width, Border::kRepeatLast);
    Integer r[kWindow];
    Integer d[kWindow];
    for_rows<kWindow>(tile.top - kRadius, reference.size.height, Border::kRepeatLast, [&](int i, int y) {
      r[i] = reference.row<Sample>(y)[x] - mid_grey;
      d[i] = distorted.row<Sample>(y)[x] - mid_grey;
    });
    TP_UNROLL
    for (int y = 0; y < kRows; ++y) {
      shared.reference[y][t] = binomial(r[y + 1], r[y + 2], r[y + 3]);
      shared.distorted[y][t] = sums_of_column(d[y], d[y + 1], d[y + 2], d[y + 3], d[y + 4]);
    }
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : format_(settings.format) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(format_.depth, [&]<class Sample>(Sample) {
      const Energies<Sample> kernel{{whole(format_.size)},
                                    frames[0].reference[0],
                                    frames[0].distorted[0],
                                    1 << (format_.depth - 1),
                                    sums};
      gpu::launch(stream, kernel.tiling.count(), kernel);
    });
  }

 private:
  Format format_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::float_ansnr
