// Each thread reads 4 × 16 bytes of both planes, once. Bound by memory.
#include "gpu/reduce.h"
#include "video/metrics/psnr/formulas.h"
#include "video/metrics/psnr/psnr.h"

namespace twinproof::video::psnr {
namespace {

template <class Sample>
struct SquaredError {
  static constexpr int kThreads = 256;
  static constexpr int kLoads = 4;
  static constexpr int kBits = 8 * sizeof(Sample);
  static constexpr int kPerWord = 32 / kBits;
  static constexpr int kPerLoad = gpu::kAlignment / sizeof(Sample);
  using Shared = gpu::PartialSums<1, kThreads>;

  Plane reference;
  Plane distorted;
  Sum* sum;

  TP_HOST_DEVICE int loads_per_row() const { return numeric::ceil_div(reference.size.width, kPerLoad); }
  int groups() const { return numeric::ceil_div(loads_per_row() * reference.size.height, kThreads * kLoads); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    uint64_t error = 0;
    TP_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int load = (group.index() * kLoads + i) * kThreads + group.thread();
      const int y = load / loads_per_row();
      const int x = load % loads_per_row() * kPerLoad;
      if (y < reference.size.height) error += error_at(x, y);
    }
    gpu::add_across_group<2 * kBits + 6>(group, shared, {error}, sum);
  }

  /// The last load of a row may reach into the row's padding, which is left out.
  TP_DEVICE uint64_t error_at(int x, int y) const {
    const gpu::Words a = gpu::load_words(reference.row<Sample>(y) + x);
    const gpu::Words b = gpu::load_words(distorted.row<Sample>(y) + x);
    uint64_t error = 0;
    TP_UNROLL
    for (int i = 0; i < kPerLoad; ++i) {
      const int shift = i % kPerWord * kBits;
      if (x + i < reference.size.width) {
        error += squared_error(static_cast<Sample>(a[i / kPerWord] >> shift),
                               static_cast<Sample>(b[i / kPerWord] >> shift));
      }
    }
    return error;
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& /*device*/) : settings_(settings) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      for (int plane = 0; plane < settings_.planes; ++plane) {
        const SquaredError<Sample> kernel{frames[0].reference[plane], frames[0].distorted[plane],
                                          sums + plane};
        gpu::launch(stream, kernel.groups(), kernel);
      }
    });
  }

 private:
  Settings settings_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::psnr
