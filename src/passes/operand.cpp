#include "passes/operand.h"

#include <cmath>
#include <numeric>

#include "twinproof/error.h"

namespace twinproof::passes {
namespace {

struct MergedAxis {
  int64_t extent;
  int64_t stride;
};

std::vector<MergedAxis> merged_axes(const TensorView& view) {
  const std::vector<int64_t> strides = strides_of(view);
  std::vector<MergedAxis> axes = {{1, 1}};
  if (count_of(view.shape) == 0) return axes;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    const int64_t extent = view.shape[axis];
    if (extent <= 1) continue;
    if (axes.back().extent == 1 || axes.back().stride == strides[axis] * extent) {
      axes.back() = {axes.back().extent * extent, strides[axis]};
    } else {
      axes.push_back({extent, strides[axis]});
    }
  }
  return axes;
}

}  // namespace

Grid Grid::of(ElementType type) {
  const numeric::ElementInfo& info = numeric::info_of(type);
  if (!info.is_float()) return {};
  const numeric::Codec codec(type);
  const uint64_t top = codec.encode(INFINITY);
  return {info.epsilon(), std::ldexp(1.0, 1 - info.bias),
          codec.decode(is_finite(codec.decode(top)) ? top : top - 1)};
}

bool Operand::takes(const TensorView& view) {
  return reinterpret_cast<uintptr_t>(view.data) % numeric::info_of(view.type).bytes == 0 &&
         merged_axes(view).size() <= kMostAxes;
}

Operand::Operand(const TensorView& view)
    : data_(static_cast<std::byte*>(const_cast<void*>(view.data))), type_(view.type), codec_(view.type) {
  if (!takes(view)) {
    throw Error("a tensor's elements must be aligned, and lie in at most " + std::to_string(kMostAxes) +
                " strided axes; make a contiguous copy of it");
  }
  axes_ = 0;
  for (const auto& [extent, stride] : merged_axes(view)) {
    extents_.at(axes_) = extent;
    strides_.at(axes_++) = stride * codec_.bytes();
  }
}

int64_t count_of(const std::vector<int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> packed_strides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * std::max<int64_t>(shape[axis], 1);
  return strides;
}

std::vector<int64_t> strides_of(const TensorView& view) {
  return view.strides.empty() ? packed_strides(view.shape) : view.strides;
}

std::span<const std::byte> bytes_spanned_by(const TensorView& view) {
  if (count_of(view.shape) == 0) return {};
  const int64_t bytes = numeric::info_of(view.type).bytes;
  const std::vector<int64_t> strides = strides_of(view);
  const auto* first = static_cast<const std::byte*>(view.data);
  const std::byte* last = first;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    (strides[axis] < 0 ? first : last) += strides[axis] * (view.shape[axis] - 1) * bytes;
  return {first, last + bytes};
}

TensorView slice_of(TensorView view, size_t axis, int64_t first, int64_t length) {
  view.strides = strides_of(view);
  view.data = static_cast<const std::byte*>(view.data) +
              first * view.strides[axis] * numeric::info_of(view.type).bytes;
  view.shape[axis] = length;
  return view;
}

}  // namespace twinproof::passes
