#include "kit/prove/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace twinproof::proof {
namespace {

/// `order` lists the axes from the slowest to the fastest. Rows get `padding` more elements.
Shape strides_in(const Shape& shape, const std::vector<size_t>& order, int64_t step = 1,
                 int64_t padding = 0) {
  Shape strides(shape.size());
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = step;
    step = step * shape[*axis] + (axis == order.rbegin() ? padding : 0);
  }
  return strides;
}

/// A band reaches over two rows, and keeps the alignment of an allocation.
int64_t band_for(const Blank& blank) {
  const int64_t bytes = numeric::info_of(blank.type).bytes;
  const int64_t row = blank.shape.empty() ? 1 : blank.shape.back();
  return numeric::round_up<int64_t>(std::clamp<int64_t>(2 * row * bytes, 1024, 1 << 18), 512) / bytes;
}

Blank between_bands(Blank blank) {
  const int64_t band = band_for(blank);
  blank.offset += band;
  blank.length += 2 * band;
  return blank;
}

}  // namespace

std::vector<Layout> layouts_of(const Argument& argument) {
  const TensorView& view = argument.array.view;
  if (count_of(argument.array) < 2) return {};
  const Shape shape(view.shape.begin(), view.shape.end() - (view.is_complex ? 1 : 0));
  const int64_t unit = view.is_complex ? 2 : 1;
  std::vector<Shape> seen;
  std::vector<Layout> layouts;
  const auto is_new = [&](Shape strides) {
    for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= view.shape[axis] > 1 ? 1 : 0;
    return std::ranges::count(seen, strides) == 0 && !seen.emplace_back(strides).empty();
  };
  const auto add = [&](const char* what, const std::vector<size_t>& order, int64_t step = 1,
                       int64_t padding = 0) {
    TensorView other = view;
    other.strides = strides_in(shape, order, step * unit, padding);
    if (view.is_complex) other.strides.push_back(1);
    if (is_new(other.strides)) layouts.push_back({what, blank_of(other)});
  };
  is_new(passes::strides_of(view));
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto swapped = [&](size_t from_end) {
    std::vector<size_t> other = order;
    std::iter_swap(other.rbegin() + static_cast<ptrdiff_t>(from_end),
                   other.rbegin() + static_cast<ptrdiff_t>(from_end) + 1);
    return other;
  };
  add("contiguous", order);
  if (shape.size() > 1) add("column-major", swapped(0));
  if (shape.size() > 1) add("a slice of wider rows", order, 1, 16);
  if (shape.size() > 2) add("a view with the two axes before the last swapped", swapped(1));
  if (shape.size() == 4) add("channels-last", {0, 2, 3, 1});
  add("every other element of a wider tensor", order, 2);
  return layouts;
}

Blank unaligned(const Argument& argument) {
  Blank blank = packed_like(argument.array.view);
  blank.offset = argument.array.view.is_complex ? 2 : 1;
  blank.length += blank.offset;
  return blank;
}

Guarded::Guarded(const Workshop& workshop, std::string name, Blank blank, const TensorView* values,
                 uint8_t poison)
    : name_(std::move(name)),
      blank_(between_bands(std::move(blank))),
      band_(band_for(blank_)),
      poison_(is_float(blank_.type) ? poison : 0xFF),  // An index of −1 does less harm than a huge one.
      array_(values != nullptr ? workshop.copy(*values, blank_, {}, poison_)
                               : workshop.subject().allocate(blank_)) {
  if (values != nullptr) return;
  workshop.poison(array_, blank_, poison_);
  workshop.at(array_.view).finish();  // The twin may write to it on any stream.
}

std::optional<std::string> Guarded::breach(const Workshop& workshop) const {
  if (count_of(array_) == 0) return std::nullopt;  // It may have no address.
  const int64_t bytes = numeric::info_of(blank_.type).bytes;
  const TensorView first(array_.view.data, blank_.type, {1});
  for (const bool is_after : {true, false}) {
    const int64_t start = (is_after ? blank_.length - band_ : 0) - blank_.offset;
    const std::vector<std::byte> band =
        workshop.at(array_.view).fetch(passes::slice_of(first, 0, start, band_));
    const auto spoiled =
        std::ranges::count_if(band, [&](std::byte byte) { return byte != std::byte{poison_}; });
    if (spoiled > 0) {
      return fmt::format("the twin writes out of bounds: it changed about {} of the {} elements {} {}",
                         numeric::ceil_div<int64_t>(spoiled, bytes), band_,
                         is_after ? "after the end of" : "before the start of", name_);
    }
  }
  return std::nullopt;
}

Call guarded_call(const Workshop& workshop, std::deque<Guarded>& guarded, uint8_t poison) {
  const auto allocate = [&workshop, &guarded, poison](const Blank& blank) {
    std::string name =
        fmt::format("an array of the shape {} that it allocated", compare::bracketed(blank.shape));
    const TensorView layout(nullptr, blank.type, blank.shape, blank.strides);
    return guarded.emplace_back(workshop, std::move(name), blank_of(layout.on(blank.device)), nullptr, poison)
        .array();
  };
  return {.allocate = allocate, .poison = poison};
}

}  // namespace twinproof::proof
