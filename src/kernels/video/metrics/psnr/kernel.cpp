// Each thread reads 4 × 16 bytes of both planes, once, and never a row's padding. Bound by memory.
#include <type_traits>

#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/metrics/psnr/formulas.h"
#include "kernels/video/metrics/psnr/psnr.h"

namespace twinproof::video::psnr {
namespace {

template <class Sample, Measure kMeasure>
struct PlaneSums {
  static constexpr int kThreads = 256;
  static constexpr int kLoads = 4;
  static constexpr int kBits = 8 * sizeof(Sample);
  static constexpr int kPerWord = 32 / kBits;
  static constexpr int kPerLoad = gpu::kAlignment / sizeof(Sample);
  static constexpr int kSums = sums_per_plane(kMeasure);
  using Shared = gpu::PartialSums<kSums, kThreads>;
  using Total = std::conditional_t<kBits == 8, uint32_t, uint64_t>;  // of a thread's 64 or 32 terms

  Plane reference;
  Plane distorted;
  Sum* sums;

  TP_HOST_DEVICE int loads_per_row() const { return numeric::ceil_div(reference.size.width, kPerLoad); }
  int groups() const { return numeric::ceil_div(loads_per_row() * reference.size.height, kThreads * kLoads); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    Total totals[kSums] = {};
    TP_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int load = (group.index() * kLoads + i) * kThreads + group.thread();
      const int y = load / loads_per_row();
      const int x = load % loads_per_row() * kPerLoad;
      if (y < reference.size.height) add_load(x, y, totals);
    }
    std::array<Sum, kSums> wide;
    TP_UNROLL
    for (int i = 0; i < kSums; ++i) wide[i] = totals[i];
    gpu::add_across_group<2 * kBits + 6>(group, shared, wide, sums);
  }

  TP_DEVICE void add_load(int x, int y, Total* totals) const {
    const Sample* a = reference.row<Sample>(y) + x;
    const Sample* b = distorted.row<Sample>(y) + x;
    if (const int left = reference.size.width - x; left < kPerLoad) {
      for (int i = 0; i < left; ++i) add_terms(kMeasure, a[i], b[i], totals);
      return;
    }
    const gpu::Words a_words = gpu::load_words(a);
    const gpu::Words b_words = gpu::load_words(b);
    TP_UNROLL
    for (int i = 0; i < kPerLoad; ++i) {
      const int shift = i % kPerWord * kBits;
      add_terms(kMeasure, static_cast<Sample>(a_words[i / kPerWord] >> shift),
                static_cast<Sample>(b_words[i / kPerWord] >> shift), totals);
    }
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      switch (settings_.measure) {
        case Measure::kError:
          return launch<Sample, Measure::kError>(stream, frames[0], sums);
        case Measure::kFloatError:
          return launch<Sample, Measure::kFloatError>(stream, frames[0], sums);
        case Measure::kMoments:
          return launch<Sample, Measure::kMoments>(stream, frames[0], sums);
      }
    });
  }

 private:
  template <class Sample, Measure kMeasure>
  void launch(gpu::Stream& stream, const PicturePair& pair, Sum* sums) const {
    for (int plane = 0; plane < settings_.planes; ++plane) {
      const PlaneSums<Sample, kMeasure> kernel{pair.reference[plane], pair.distorted[plane],
                                               sums + plane * sums_per_plane(kMeasure)};
      gpu::launch(stream, kernel.groups(), kernel);
    }
  }

  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::psnr

namespace twinproof::video::float_psnr {

DeviceKernelFactory device_kernel() { return psnr::device_kernel(); }

}  // namespace twinproof::video::float_psnr

namespace twinproof::video::float_moment {

DeviceKernelFactory device_kernel() { return psnr::device_kernel(); }

}  // namespace twinproof::video::float_moment
