#include <fmt/format.h>

#include <algorithm>

#include "kit/compare/read/tensor_files.h"
#include "twinproof/error.h"

namespace twinproof::compare {

Tensor tensor_to_end(const MappedBytes& file, size_t offset, ElementType type, const Shape& shape) {
  const auto needed = static_cast<size_t>(packed_bytes(type, shape));
  const size_t held = file.bytes.size() - offset;
  if (held != needed) {
    throw Error(fmt::format("{} {} takes {} bytes, but the file has {}{}; {}", numeric::info_of(type).name,
                            bracketed(shape), needed, held, offset > 0 ? " after its header" : "",
                            held < needed ? "it is truncated, or the type or shape is wrong"
                                          : "something follows the tensor, or the type or shape is wrong"));
  }
  Tensor tensor = Tensor::of({file.bytes.data() + offset, type, shape});
  tensor.owner = file.owner;
  return tensor;
}

Tensor read_raw(const MappedBytes& file, const Reading& reading) {
  const ElementType type = reading.type.value_or(ElementType::kUint8);
  const auto size = static_cast<int64_t>(file.bytes.size());
  const Shape shape = reading.shape.value_or(Shape{(size - 1) / numeric::info_of(type).bytes + 1});
  if (reading.strides.empty()) return tensor_to_end(file, 0, type, shape);

  Tensor tensor = Tensor::of({file.bytes.data(), type, shape, reading.strides});
  tensor.owner = file.owner;
  // The file may end at the last element, or hold the padding after it too.
  long double reach = tensor.element_bytes();
  long double padded = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (tensor.strides[axis] < 0 || (tensor.strides[axis] == 0 && shape[axis] > 1))
      throw Error("the strides of a file must be above 0");
    reach += static_cast<long double>(tensor.strides[axis]) * (shape[axis] - 1);
    padded = std::max(padded, static_cast<long double>(tensor.strides[axis]) * shape[axis]);
  }
  if (size < reach || size > std::max(reach, padded) || packed_bytes(type, shape) > size) {
    throw Error(fmt::format(
        "{} {} with the strides {} takes {:.0f} bytes, but the file has {}", numeric::info_of(type).name,
        bracketed(shape), bracketed(reading.strides),
        std::max<double>(static_cast<double>(reach), static_cast<double>(packed_bytes(type, shape))), size));
  }
  return tensor;
}

}  // namespace twinproof::compare
