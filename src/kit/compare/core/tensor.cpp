#include "kit/compare/core/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/ascii.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// The other names of each ElementType, without their underscores.
constexpr std::array kOtherTypeNames = {"f64 float64 double",
                                        "f32 float32 float",
                                        "f16 float16 half",
                                        "bfloat16",
                                        "e4m3 f8e4m3 float8e4m3fn",
                                        "e5m2 f8e5m2 float8e5m2",
                                        "e4m3fnuz f8e4m3fnuz float8e4m3fnuz",
                                        "e5m2fnuz f8e5m2fnuz float8e5m2fnuz",
                                        "i8",
                                        "i16",
                                        "i32",
                                        "i64",
                                        "u8",
                                        "u16",
                                        "u32",
                                        "u64",
                                        "boolean"};

std::string plain_name(std::string_view name) {
  std::string plain = base::lower_case(name);
  std::erase_if(plain, [](char letter) { return letter == '_' || letter == '-'; });
  return plain;
}

template <size_t kBytes>
void gather(const std::byte* from, int64_t stride, int64_t count, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kBytes, from + i * stride, kBytes);
}

}  // namespace

int64_t packed_bytes(ElementType type, const Shape& shape) {
  if (shape.size() > kMostAxes)
    throw Error(fmt::format("a tensor has at most {} axes, and this one has {}", kMostAxes, shape.size()));
  int64_t bytes = numeric::info_of(type).bytes;
  for (const int64_t extent : shape) {
    if (extent < 0 || extent > (int64_t{1} << 62) / bytes)
      throw Error(fmt::format("no tensor can have the shape {}", bracketed(shape)));
    bytes *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

Tensor Tensor::of(const TensorView& view) {
  if (static_cast<size_t>(view.type) >= numeric::element_types().size()) throw Error("unknown element type");
  if (packed_bytes(view.type, view.shape) > 0 && view.data == nullptr) throw Error("a tensor's data is null");
  if (!view.strides.empty() && view.strides.size() != view.shape.size()) {
    throw Error(fmt::format("the strides {} do not fit the shape {}", bracketed(view.strides),
                            bracketed(view.shape)));
  }
  Tensor tensor{
      static_cast<const std::byte*>(view.data), view.type, view.shape, view.shape, false, view.is_complex};
  int64_t packed = 1;
  for (size_t axis = view.shape.size(); axis-- > 0; packed *= view.shape[axis]) {
    const int64_t stride = view.strides.empty() ? packed : view.strides[axis];
    int64_t reach = 0;
    if (__builtin_mul_overflow(stride, tensor.element_bytes(), &tensor.strides[axis]) ||
        __builtin_mul_overflow(tensor.strides[axis], view.shape[axis], &reach)) {
      throw Error(fmt::format("no tensor can have the strides {}", bracketed(view.strides)));
    }
  }
  return tensor;
}

int64_t Tensor::count() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::vector<size_t> Tensor::long_axes() const {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

Tensor Tensor::slice(size_t axis, int64_t first, int64_t length) const {
  Tensor part = *this;
  part.data += first * strides[axis];
  part.shape[axis] = length;
  return part;
}

Tensor Tensor::permuted(const std::vector<size_t>& order) const {
  Tensor turned{data, type, {}, {}, is_big_endian, false, owner};
  for (const size_t axis : order) {
    turned.shape.push_back(shape[axis]);
    turned.strides.push_back(strides[axis]);
  }
  return turned;
}

Tensor Tensor::merged() const {
  Tensor few{data, type, {1}, {element_bytes()}, is_big_endian, false, owner};
  for (const size_t axis : long_axes()) {
    if (few.shape.back() == 1 || few.strides.back() == strides[axis] * shape[axis]) {
      few.shape.back() *= shape[axis];
      few.strides.back() = strides[axis];
    } else {
      few.shape.push_back(shape[axis]);
      few.strides.push_back(strides[axis]);
    }
  }
  return few;
}

const std::byte* Tensor::packed(int64_t first, int length, std::byte* scratch) const {
  const int64_t bytes = element_bytes();
  const int64_t row = shape.empty() ? 1 : shape.back();
  const int64_t step = shape.empty() ? bytes : strides.back();
  for (int64_t done = 0; done < length;) {
    const std::byte* from = data;
    int64_t rest = first + done;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      from += rest % shape[axis] * strides[axis];
    const int64_t run = std::min(length - done, row - (first + done) % row);
    if (run == length && step == bytes && !is_big_endian) return from;
    const auto copy = bytes == 1 ? gather<1> : bytes == 2 ? gather<2> : bytes == 4 ? gather<4> : gather<8>;
    copy(from, step, run, scratch + done * bytes);
    done += run;
  }
  for (int64_t i = 0; is_big_endian && i < length; ++i)
    std::reverse(scratch + i * bytes, scratch + (i + 1) * bytes);
  return scratch;
}

long double Tensor::at(int64_t index) const {
  std::array<std::byte, 8> scratch{};
  return numeric::value_of(type, packed(index, 1, scratch.data()));
}

std::string Tensor::show(int64_t index) const {
  const long double value = at(index);
  if (std::isnan(value)) return "nan";
  if (type == ElementType::kFp64) return fmt::to_string(static_cast<double>(value));
  if (numeric::info_of(type).is_float()) return fmt::to_string(static_cast<float>(value));
  return value < 0 ? fmt::to_string(static_cast<int64_t>(value))
                   : fmt::to_string(static_cast<uint64_t>(value));
}

void coordinates_of(int64_t index, const Shape& shape, Shape& coordinates) {
  coordinates.resize(std::max(coordinates.size(), shape.size()));
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) coordinates[axis] = index % shape[axis];
}

std::string bracketed(const Shape& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

std::optional<ElementType> find_element_type(std::string_view name) {
  const std::string plain = plain_name(name);
  for (size_t i = 0; i < kOtherTypeNames.size(); ++i) {
    if (plain == plain_name(numeric::element_types()[i].name) ||
        std::ranges::count(base::split(kOtherTypeNames[i], ' '), plain) > 0) {
      return static_cast<ElementType>(i);
    }
  }
  return std::nullopt;
}

ElementType parse_element_type(std::string_view name) {
  if (const auto type = find_element_type(name)) return *type;
  std::vector<std::string> names;
  for (const numeric::ElementInfo& info : numeric::element_types()) names.emplace_back(info.name);
  throw Error(fmt::format("unknown element type '{}'; {}", base::one_line(name), base::suggest(name, names)));
}

}  // namespace twinproof::compare
