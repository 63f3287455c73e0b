#include "kernels/dnn/engines/kernel.h"

#include <algorithm>

#include "kernels/dnn/steps/paired_product_kernel.h"
#include "kernels/dnn/steps/product_kernel.h"
#include "kernels/gpu/dialect/dialect.h"

namespace twinproof::dnn {
namespace kernels {

constexpr int kGroupThreads = 128;
/// A thread's points of a step that does little for each. They share the divisions that find their offsets.
constexpr int kLightPoints = 4;

template <class Independent, int kPoints>
struct EachPoint {
  static constexpr int kThreads = kGroupThreads;
  static constexpr bool kUsesDouble = true;
  struct Shared {};

  Independent step;
  int64_t start;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const int64_t first = start + int64_t{group.index()} * kThreads * kPoints + group.thread();
    const int64_t end = std::min(first + int64_t{kThreads} * kPoints, step.walk.count());
    decltype(step.walk.at(0)) at{};
    int64_t end_of_run = 0;
    TP_ROLLED
    for (int64_t point = first; point < end; point += kThreads) {
      if (point >= end_of_run) {
        at = step.walk.at(point);
        end_of_run = point + step.walk.left_in_run(point);
      }
      step(at);
      for (int i = 0; i < static_cast<int>(at.size()); ++i) at[i] += kThreads * step.walk.inner_stride(i);
    }
  }
};

template <int kPoints, class Independent>
void enqueue_points(gpu::Stream& stream, const Independent& step) {
  constexpr int64_t kInLaunch = int64_t{1} << 30;  // Some backends count threads in 32 bits.
  for (int64_t start = 0; start < step.walk.count(); start += kInLaunch) {
    const auto points = static_cast<int>(std::min(step.walk.count() - start, kInLaunch));
    gpu::launch(stream, numeric::ceil_div(points, kGroupThreads * kPoints),
                EachPoint<Independent, kPoints>{step, start});
  }
}

/// Widen or Narrow between packed doubles and floats. A thread loads all its values before it stores any.
template <class From, class To>
struct Convert {
  static constexpr int kThreads = kGroupThreads;
  static constexpr bool kUsesDouble = true;
  static constexpr int kPoints = 8;
  struct Shared {};

  const From* from;
  To* to;
  int64_t count;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const int64_t first = int64_t{group.index()} * kThreads * kPoints + group.thread();
    From held[kPoints];
    TP_UNROLL
    for (int i = 0; i < kPoints; ++i) held[i] = from[std::min(first + int64_t{i} * kThreads, count - 1)];
    TP_UNROLL
    for (int i = 0; i < kPoints; ++i) {
      const int64_t point = first + int64_t{i} * kThreads;
      if (point < count)
        to[point] = numeric::series::is_nan(held[i]) ? static_cast<To>(numeric::series::kNan)
                                                     : static_cast<To>(held[i]);
    }
  }
};

template <class Move>
bool moves_packed_floats(const Move& step) {
  return step.codec.type() == ElementType::kFp32 && step.walk.is_packed() &&
         reinterpret_cast<uintptr_t>(step.file) % alignof(float) == 0;
}

template <class From, class To>
void enqueue_conversion(gpu::Stream& stream, const From* from, To* to, int64_t count) {
  using Kernel = Convert<From, To>;
  gpu::launch(stream, static_cast<int>(numeric::ceil_div(count, int64_t{Kernel::kThreads} * Kernel::kPoints)),
              Kernel{from, to, count});
}

/// A Map of one cheap mode with at most two operands, which needs far fewer registers than a kernel for all
/// modes.
template <graph::Pointwise::Mode kMode>
struct CheapMap {
  Walk<4> walk;
  double* out;
  const double* a;
  const double* b;

  explicit CheapMap(const Map& map) : walk(map.walk), out(map.out), a(map.a), b(map.b) {}

  TP_DEVICE void operator()(const Offsets<4>& at) const {
    out[at[0]] = pointwise::result({kMode}, a[at[1]], b[at[2]], 0);
  }
};

template <class Light>
void enqueue(gpu::Stream& stream, const Light& step) {
  enqueue_points<kLightPoints>(stream, step);
}

void enqueue(gpu::Stream& stream, const Fold& step) { enqueue_points<1>(stream, step); }
void enqueue(gpu::Stream& stream, const Pool& step) { enqueue_points<1>(stream, step); }

void enqueue(gpu::Stream& stream, const Widen& step) {
  if (!moves_packed_floats(step)) return enqueue_points<kLightPoints>(stream, step);
  enqueue_conversion(stream, reinterpret_cast<const float*>(step.file), step.values, step.walk.count());
}

void enqueue(gpu::Stream& stream, const Narrow& step) {
  if (!moves_packed_floats(step)) return enqueue_points<kLightPoints>(stream, step);
  enqueue_conversion(stream, step.values, reinterpret_cast<float*>(step.file), step.walk.count());
}

void enqueue(gpu::Stream& stream, const Map& step) {
  using enum graph::Pointwise::Mode;
  switch (step.operation.mode) {
    case kIdentity:
      return enqueue_points<kLightPoints>(stream, CheapMap<kIdentity>(step));
    case kAdd:
      return enqueue_points<kLightPoints>(stream, CheapMap<kAdd>(step));
    case kMul:
      return enqueue_points<kLightPoints>(stream, CheapMap<kMul>(step));
    default:
      return enqueue_points<kLightPoints>(stream, step);
  }
}

template <bool kATerms>
bool try_paired(gpu::Stream& stream, const ProductTiles& tiles, bool has_b_along_terms) {
  return has_b_along_terms
             ? gpu::launch_if_it_fits(stream, tiles.groups(), PairedProduct<kATerms, true>{tiles})
             : gpu::launch_if_it_fits(stream, tiles.groups(), PairedProduct<kATerms, false>{tiles});
}

void enqueue(gpu::Stream& stream, const Product& product) {
  // With fewer rows or columns, as in a depthwise convolution, nearly all of a tile would be wasted.
  constexpr int64_t kThinnest = 12;
  if (std::min(product.rows.count(), product.columns.count()) < kThinnest) {
    enqueue_points<1>(stream, PlainProduct(product));
    return;
  }
  const ProductTiles tiles{product};
  const bool has_b_along_terms = has_pairs_along_terms(product, 1);
  if (is_paired(product) &&
      (has_pairs_along_terms(product, 0) ? try_paired<true>(stream, tiles, has_b_along_terms)
                                         : try_paired<false>(stream, tiles, has_b_along_terms)))
    return;
  gpu::launch(stream, tiles.groups(), TiledProduct{tiles});
}

}  // namespace kernels

void enqueue_step(gpu::Stream& stream, const Step& step) {
  std::visit([&](const auto& one) { kernels::enqueue(stream, one); }, step);
}

}  // namespace twinproof::dnn
