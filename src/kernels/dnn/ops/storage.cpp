#include "kernels/dnn/ops/storage.h"

#include <bit>

#include "kernels/dnn/ops/codes.h"

namespace twinproof::dnn {
namespace {

/// A virtual tensor has no file, and so no gaps.
graph::Tensor as_stored(graph::Tensor tensor) {
  if (tensor.is_virtual) tensor.strides = graph::packed_strides(tensor.dims);
  return tensor;
}

bool is_under_a_byte(const graph::Tensor& tensor) { return !tensor.type && tensor.small_float()->bits < 8; }

/// A small float's codes move as bytes.
numeric::Codec codec_of(const graph::Tensor& tensor) {
  return numeric::Codec(tensor.type.value_or(ElementType::kUint8));
}

/// Views a vector of all that the tensor spans as the tensor.
Array laid_out(Array flat, const graph::Tensor& tensor) {
  flat.dims = tensor.dims;
  flat.strides = as_stored(tensor).strides;
  return flat;
}

int64_t stored_bytes(const graph::Tensor& tensor) {
  return static_cast<int64_t>(as_stored(tensor).file_bytes().value());
}

}  // namespace

Dims Storage::wholes(const graph::Tensor& tensor, bool is_seed) const {
  const auto file = tensor.value ? std::vector<std::byte>() : program_.copy_of(files_.inputs.at(tensor.uid));
  return is_seed ? Dims{std::bit_cast<int64_t>(graph::values_in(tensor, file).front())}
                 : graph::wholes_in(tensor, file);
}

std::vector<graph::RaggedBlock> Storage::blocks(const graph::Tensor& tensor) const {
  const size_t bytes = files_.inputs.contains(tensor.uid) ? files_.inputs.at(tensor.uid).size()
                                                          : files_.outputs.at(tensor.uid).size();
  return graph::blocks_of(tensor, wholes(graph_.tensors.at(tensor.offsets.value())), bytes);
}

void Storage::for_each_part(const graph::Tensor& tensor, const Array& values,
                            const std::function<void(const Array&, int64_t, const Walk<2>&)>& move) const {
  const auto move_part = [&](const Array& part, int64_t start) {
    move(part, start * codec_of(tensor).bytes(),
         walk_over(part, Array{.dims = part.dims, .strides = as_stored(tensor).strides}));
  };
  if (!tensor.is_ragged()) return move_part(values, 0);
  for (int64_t batch = 0; const graph::RaggedBlock& block : blocks(tensor)) {
    const Array part = values.slice(0, batch++, 1).slice(graph::kSequenceAxis, 0, block.rows);
    if (block.rows > 0) move_part(part, block.start);
  }
}

void Storage::check_exactness(const graph::Tensor& tensor, const Array& values) const {
  if (tensor.type != ElementType::kInt64) return;
  program_.forbid(
      greatest_of(map(Mode::kCmpGe, {map(Mode::kAbs, {values}), program_.scalar(0x1p53)})),
      "the tensor " + tensor.label() + " reaches 2^53, beyond which the references are not exact");
}

Array Storage::load(const graph::Tensor& tensor) const {
  Array values = tensor.value || tensor.is_ragged() ? program_.filled(tensor.dims, tensor.value.value_or(0))
                                                    : program_.array(tensor.dims);
  if (!tensor.value) {
    const std::byte* file =
        files_.inputs.contains(tensor.uid) ? files_.inputs.at(tensor.uid).data() : written_.at(tensor.uid);
    if (is_under_a_byte(tensor)) {
      const Array bytes = program_.array({stored_bytes(tensor)});
      program_.add(Widen{walk_over(bytes, bytes), bytes.data, file, codec_of(tensor)});
      copy_into(values, laid_out(regrouped(bytes, 8, tensor.small_float()->bits, tensor.elements()), tensor));
    } else {
      for_each_part(tensor, values, [&](const Array& part, int64_t start, const Walk<2>& walk) {
        program_.add(Widen{walk, part.data, file + start, codec_of(tensor)});
      });
    }
    if (!tensor.type) values = decoded(values, *tensor.small_float());
  }
  check_exactness(tensor, values);
  return values;
}

void Storage::store(const graph::Tensor& tensor, const Array& result) {
  std::byte*& file = written_[tensor.uid];
  if (tensor.is_virtual) {
    const auto doubles = numeric::ceil_div<int64_t>(stored_bytes(tensor), sizeof(double));
    file = reinterpret_cast<std::byte*>(virtuals_.emplace_back(program_.array({doubles})).data);
  } else {
    file = files_.outputs.at(tensor.uid).data();
  }
  Array values = result.dims == tensor.dims ? result : result.reshaped(tensor.dims);
  check_exactness(tensor, values);
  if (!tensor.type) values = encoded(values, *tensor.small_float());
  if (is_under_a_byte(tensor)) {
    const Array codes = program_.array({tensor.elements()});
    copy_into(laid_out(codes, tensor), values);
    const Array bytes = regrouped(codes, tensor.small_float()->bits, 8, stored_bytes(tensor));
    program_.add(Narrow{walk_over(bytes, bytes), bytes.data, file, codec_of(tensor)});
    return;
  }
  for_each_part(tensor, values, [&](const Array& part, int64_t start, const Walk<2>& walk) {
    program_.add(Narrow{walk, part.data, file + start, codec_of(tensor)});
  });
}

}  // namespace twinproof::dnn
