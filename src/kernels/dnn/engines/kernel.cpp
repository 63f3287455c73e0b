#include "kernels/dnn/engines/kernel.h"

#include <algorithm>

#include "kernels/dnn/steps/product_kernel.h"
#include "kernels/gpu/dialect/dialect.h"

namespace twinproof::dnn {
namespace kernels {

template <class Independent>
struct EachPoint {
  static constexpr int kThreads = 128;
  static constexpr bool kUsesDouble = true;
  static constexpr int64_t kMostGroups = 1 << 15;
  struct Shared {};

  Independent step;
  int groups;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const int64_t first = int64_t{group.index()} * kThreads + group.thread();
    TP_ROLLED
    for (int64_t point = first; point < step.walk.count(); point += int64_t{groups} * kThreads)
      step(step.walk.at(point));
  }
};

template <class Independent>
void enqueue(gpu::Stream& stream, const Independent& step) {
  using Kernel = EachPoint<Independent>;
  const auto groups = static_cast<int>(
      std::min(numeric::ceil_div(step.walk.count(), int64_t{Kernel::kThreads}), Kernel::kMostGroups));
  gpu::launch(stream, groups, Kernel{step, groups});
}

void enqueue(gpu::Stream& stream, const Product& product) {
  // With fewer rows or columns, as in a depthwise convolution, nearly all of a tile would be wasted.
  constexpr int64_t kThinnest = 12;
  if (std::min(product.rows.count(), product.columns.count()) < kThinnest) {
    enqueue(stream, PlainProduct(product));
    return;
  }
  const TiledProduct kernel{product};
  gpu::launch(stream, static_cast<int>(product.layers() * kernel.tiles_down() * kernel.tiles_across()),
              kernel);
}

}  // namespace kernels

void enqueue_step(gpu::Stream& stream, const Step& step) {
  std::visit([&](const auto& one) { kernels::enqueue(stream, one); }, step);
}

}  // namespace twinproof::dnn
