#include "kit/compare/in_place.h"

#include <algorithm>
#include <cmath>

#include "kit/compare/core/tolerance.h"
#include "kit/compare/judge/decoys.h"

namespace twinproof::compare {
namespace {

using passes::ScreenSweep;

template <ElementType kType>
passes::Pass packed_screen(const ScreenSweep& screen) {
  using Packed = passes::PackedScreen<kType>;
  const auto inside = [](double bound) { return static_cast<float>(std::min(bound, 1e30) * (1 - 0x1p-20)); };
  Packed packed{screen, screen.range.count, inside(screen.absolute), inside(screen.relative)};
  // Among the subnormal numbers, float's errors are not relative.
  packed.sure_absolute -= 2 * FLT_TRUE_MIN;
  if (packed.sure_relative < FLT_MIN) packed.sure_relative = 0;
  packed.range.count = numeric::ceil_div<int64_t>(screen.range.count, Packed::kPerPiece);
  return packed;
}

passes::Pass quickest(const ScreenSweep& screen) {
  const auto is_plain = [&](const passes::Operand& side) {
    return side.is_packed() && side.type() == screen.expected.type() &&
           reinterpret_cast<uintptr_t>(side.data()) % 16 == 0;
  };
  if (is_plain(screen.expected) && is_plain(screen.actual)) {
    if (screen.expected.type() == ElementType::kFp32) return packed_screen<ElementType::kFp32>(screen);
    if (screen.expected.type() == ElementType::kFp16) return packed_screen<ElementType::kFp16>(screen);
    if (screen.expected.type() == ElementType::kBf16) return packed_screen<ElementType::kBf16>(screen);
  }
  return passes::Screen{screen};
}

/// Returns a few small boxes along the tensor's diagonal, as one tensor whose first axis counts them.
TensorView boxes_of(const TensorView& tensor) {
  constexpr int64_t kBoxes = 6;
  const Shape strides = passes::strides_of(tensor);
  TensorView boxes(tensor.data, tensor.type, {kBoxes}, {0});
  Shape extents(tensor.shape.size());
  int64_t room = 256;
  const auto long_axes = std::ranges::count_if(tensor.shape, [](int64_t extent) { return extent > 1; });
  for (size_t axis = extents.size(); axis-- > 0; room /= extents[axis])
    extents[axis] = std::min(tensor.shape[axis], std::clamp<int64_t>(room, 2, long_axes > 1 ? 32 : 256));
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    boxes.shape.push_back(extents[axis]);
    boxes.strides.push_back(strides[axis]);
    boxes.strides[0] += (tensor.shape[axis] - extents[axis]) / (kBoxes - 1) * strides[axis];
  }
  return boxes.on(tensor.device);
}

struct BoxFindings {
  bool has_decoy = false;
  double differing_share = 0;
};

BoxFindings look_into(const Tensor& expected, const Tensor& actual, const Tolerance& tolerance) {
  BoxFindings findings;
  for (int64_t box = 0; box < expected.shape[0] && !findings.has_decoy; ++box) {
    const Pair pair(expected.slice(0, box, 1), actual.slice(0, box, 1), tolerance,
                    grid_of(expected.type, actual.type));
    const Totals totals = pair.totals();
    findings.has_decoy = find_decoy(pair, totals, true).has_value();
    findings.differing_share += static_cast<double>(totals.differing) / static_cast<double>(expected.count());
  }
  return findings;
}

}  // namespace

std::optional<Comparison> accept_in_place(passes::Place& place, const TensorView& expected,
                                          const TensorView& actual, const Tolerance& tolerance) {
  const Tolerance bounds = effective(tolerance);
  const int64_t count = passes::count_of(expected.shape);
  if (expected.shape != actual.shape || count == 0 || expected.is_complex || actual.is_complex)
    return std::nullopt;
  const std::array boxes = {boxes_of(expected), boxes_of(actual)};
  if (!std::ranges::all_of(std::array{expected, actual, boxes[0], boxes[1]}, passes::Operand::takes))
    return std::nullopt;
  ScreenSweep screen{{{count}}, passes::Operand(expected), passes::Operand(actual), is_exact(bounds)};
  if (bounds.absolute || bounds.relative) screen.absolute = bounds.absolute.value_or(0);
  screen.relative = bounds.relative.value_or(0);
  screen.ulps = bounds.ulps.value_or(UINT64_MAX);

  std::array<std::vector<std::byte>, 2> samples;
  if (!screen.is_exact) samples = {place.fetch(boxes[0]), place.fetch(boxes[1])};
  place.start(quickest(screen));
  const BoxFindings in_boxes =  // The host looks for decoys while the device reads.
      screen.is_exact ? BoxFindings{}
                      : look_into(Tensor::of({samples[0].data(), expected.type, boxes[0].shape}),
                                  Tensor::of({samples[1].data(), actual.type, boxes[1].shape}), bounds);
  const passes::Totals& totals = place.finish();
  const int64_t differing = totals.sum(ScreenSweep::kDiffering);
  const int64_t special = totals.sum(ScreenSweep::kSpecial);
  const double largest_error = totals.peak(ScreenSweep::kLargestError);
  const double differing_share = static_cast<double>(differing) / static_cast<double>(count);
  if (totals.sum(ScreenSweep::kDoubts) > 0 || special == count || in_boxes.has_decoy ||
      4 * totals.sum(ScreenSweep::kGross) > differing ||
      differing_share > 4 * in_boxes.differing_share + 0.05)
    return std::nullopt;
  const double most_rms = bounds.rms.value_or(0) * totals.peak(ScreenSweep::kLargestExpected) * (1 - 0x1p-19);
  if (bounds.rms && largest_error > most_rms) {
    if (most_rms < DBL_MIN) return std::nullopt;
    screen.per_error = 1 / most_rms;
    const passes::Totals& squares = place.run(quickest(screen));
    if (squares.sum(ScreenSweep::kDoubts) > 0 ||
        static_cast<double>(squares.sum(ScreenSweep::kSquares)) * ScreenSweep::kUnit >
            static_cast<double>(count - special))
      return std::nullopt;
  }
  Comparison comparison{static_cast<uint64_t>(count - special), static_cast<uint64_t>(special)};
  if (differing > 0) {
    comparison.differences.push_back({.key = "the tensor",
                                      .tolerance = describe(tolerance),
                                      .compared = static_cast<uint64_t>(count),
                                      .largest_error = largest_error,
                                      .shape = expected.shape});
  }
  return comparison;
}

}  // namespace twinproof::compare
