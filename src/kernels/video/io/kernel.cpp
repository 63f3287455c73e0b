#include "kernels/gpu/dialect/dialect.h"
#include "kernels/video/io/unpacking.h"

namespace twinproof::video {
namespace {

/// Each thread writes 16 bytes of a row.
template <class Sample, int kStep>
struct UnpackKernel {
  static constexpr int kThreads = 256;
  static constexpr int kBits = 8 * sizeof(Sample);
  static constexpr int kInWord = 32 / kBits;
  struct Shared {};

  Plane from, to;
  int first;
  int shift;

  TP_HOST_DEVICE int stores_per_row() const { return numeric::ceil_div(to.size.width, 4 * kInWord); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const int store = group.index() * kThreads + group.thread();
    const int y = store / stores_per_row();
    const int x = store % stores_per_row() * 4 * kInWord;
    if (y >= to.size.height) return;
    const Sample* source = from.row<Sample>(y) + first;
    gpu::Words words{};
    TP_UNROLL
    for (int i = 0; i < 4 * kInWord; ++i) {
      if (x + i < to.size.width)
        words[i / kInWord] |= static_cast<uint32_t>(source[(x + i) * kStep] >> shift)
                              << (i % kInWord * kBits);
    }
    gpu::store_words(const_cast<Sample*>(to.row<Sample>(y)) + x, words);
  }
};

template <class Sample>
struct SketchKernel {
  static constexpr int kThreads = 256;
  struct Shared {};

  Plane luma;
  int depth;
  Sketch* sketch;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const int i = group.index() * kThreads + group.thread();
    sketch->points[i] = Sketch::point<Sample>(luma, depth, i);
  }
};

template <class Sample>
void unpack_samples(gpu::Stream& stream, const Unpacking& u) {
  const int shift = 8 * static_cast<int>(sizeof(Sample)) - u.format.depth;
  const auto copy = [&](const auto& kernel) {
    if (kernel.from.data == nullptr || kernel.to.data == nullptr) return;
    gpu::launch(stream, numeric::ceil_div(kernel.stores_per_row() * kernel.to.size.height, kernel.kThreads),
                kernel);
  };
  copy(UnpackKernel<Sample, 1>{u.luma, u.to[0], 0, shift});
  copy(UnpackKernel<Sample, 2>{u.chroma, u.to[1], 0, shift});
  copy(UnpackKernel<Sample, 2>{u.chroma, u.to[2], 1, shift});
  if (u.to[0].data == nullptr) return;
  gpu::launch(stream, Sketch::kPoints / SketchKernel<Sample>::kThreads,
              SketchKernel<Sample>{u.to[0], u.format.depth, u.sketch});
}

}  // namespace

void unpack(gpu::Stream& stream, const Unpacking& unpacking) {
  unpacking.format.depth == 8 ? unpack_samples<uint8_t>(stream, unpacking)
                              : unpack_samples<uint16_t>(stream, unpacking);
}

}  // namespace twinproof::video
