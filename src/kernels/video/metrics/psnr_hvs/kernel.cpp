// One launch for each plane. A thread does one pair of blocks in its registers, with no exchange before the
// sum; its neighbours do the next blocks of the row, so a subgroup's loads share their cache lines. It reads
// each sample 1.3 times, and is bound by the transform's integer arithmetic.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/metrics/psnr_hvs/formulas.h"

namespace twinproof::video::psnr_hvs {
namespace {

using namespace scalar;

template <class Sample>
struct BlockErrors {
  static constexpr int kThreads = 128;
  static constexpr int kGroupsAtOnce = 3;
  using Shared = gpu::PartialSums<kLimbs, kThreads>;

  Plane reference;
  Plane distorted;
  Size blocks;
  Weights weights;
  float error_scale;
  Sum* sums;

  int groups() const { return numeric::ceil_div(blocks.width * blocks.height, kThreads); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int block = group.index() * kThreads + group.thread();
    const int x = block % blocks.width;
    const int y = block / blocks.width;
    const std::array limbs = limbs_of(y < blocks.height ? error_at(x * kStep, y * kStep) * error_scale : 0);
    gpu::add_across_group<kFractionBits + 1>(
        group, shared, {static_cast<Sum>(limbs[kWhole]), static_cast<Sum>(limbs[kFraction])}, sums);
  }

  TP_DEVICE float error_at(int left, int top) const {
    Line expected[kBlock];
    Line found[kBlock];
    const float reference_mask = analyse(reference, left, top, expected);
    const float mask = larger(reference_mask, analyse(distorted, left, top, found));
    float error = 0;
    TP_UNROLL
    for (int y = 0; y < kBlock; ++y) error += row_error(expected[y], found[y], mask, weights[y]);
    return error;
  }

  /// Transforms a block into `rows`, and returns the strength of its mask.
  TP_DEVICE float analyse(const Plane& plane, int left, int top, Line (&rows)[kBlock]) const {
    Quadrants quadrants{};
    TP_UNROLL
    for (int x = 0; x < kBlock; ++x) {
      Line column;
      TP_UNROLL
      for (int y = 0; y < kBlock; ++y) column[y] = (plane.row<Sample>(top + y) + left)[x];
      add_column(quadrants, x, column);
      column = transform(column);
      TP_UNROLL
      for (int y = 0; y < kBlock; ++y) rows[y][x] = column[y];
    }
    float energy = 0;
    TP_UNROLL
    for (int y = 0; y < kBlock; ++y) {
      rows[y] = transform(rows[y]);
      energy += row_energy(rows[y], weights[y]);
    }
    return mask_strength(energy, quadrants);
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        const BlockErrors<Sample> kernel{frames[0].reference[plane],
                                         frames[0].distorted[plane],
                                         blocks_in(settings_.format.plane_size(plane)),
                                         settings_.weights[plane],
                                         settings_.error_scale(),
                                         sums + plane * kLimbs};
        gpu::launch(stream, kernel.groups(), kernel);
      }
    });
  }

 private:
  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::psnr_hvs
