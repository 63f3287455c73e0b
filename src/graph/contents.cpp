#include "graph/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "numeric/codec.h"
#include "twinproof/error.h"

namespace twinproof::graph {
namespace {

int code_at(std::span<const std::byte> file, int64_t element, int bits) {
  int code = 0;
  for (int i = 0; i < bits; ++i) {
    const int64_t bit = element * bits + i;
    code |= (static_cast<int>(file[bit / 8]) >> bit % 8 & 1) << i;
  }
  return code;
}

void set_code(std::span<std::byte> file, int64_t element, int bits, int code) {
  for (int i = 0; i < bits; ++i) {
    const int64_t bit = element * bits + i;
    file[bit / 8] &= ~static_cast<std::byte>(1 << bit % 8);
    file[bit / 8] |= static_cast<std::byte>((code >> i & 1) << bit % 8);
  }
}

void check_offsets(const Tensor& tensor, const Dims& offsets) {
  if (offsets.front() < 0 || !std::ranges::is_sorted(offsets))
    throw Error(fmt::format("the ragged offsets of {} are negative, or fall", tensor.label()));
  if (offsets.back() > kMostElements / tensor.offset_multiplier)
    throw Error(fmt::format("the ragged offsets of {} pass 2^48 elements", tensor.label()));
}

}  // namespace

std::vector<double> values_in(const Tensor& tensor, std::span<const std::byte> file) {
  std::vector<double> values;
  if (tensor.value) {
    values.assign(tensor.elements(), *tensor.value);
  } else if (const SmallFloat* small = tensor.small_float()) {
    for_each_offset(tensor.dims, tensor.strides,
                    [&](int64_t at) { values.push_back(small->values[code_at(file, at, small->bits)]); });
  } else {
    const numeric::Codec codec(tensor.type.value());
    for_each_offset(tensor.dims, tensor.strides,
                    [&](int64_t at) { values.push_back(codec.load(&file[at * codec.bytes()])); });
  }
  return values;
}

Dims wholes_in(const Tensor& tensor, std::span<const std::byte> file) {
  Dims wholes;
  for (const double value : values_in(tensor, file)) {
    if (value != std::floor(value) || std::abs(value) > kMostElements)
      throw Error(fmt::format("the tensor {} holds {}, which is no index", tensor.label(), value));
    wholes.push_back(static_cast<int64_t>(value));
  }
  return wholes;
}

std::vector<std::byte> file_of(const Tensor& tensor, const std::function<double()>& next) {
  std::vector<std::byte> file(tensor.file_bytes().value());
  if (const SmallFloat* small = tensor.small_float()) {
    for_each_offset(tensor.dims, tensor.strides,
                    [&](int64_t at) { set_code(file, at, small->bits, small->encode(next())); });
  } else {
    const numeric::Codec codec(tensor.type.value());
    for_each_offset(tensor.dims, tensor.strides,
                    [&](int64_t at) { codec.store(next(), &file[at * codec.bytes()]); });
  }
  return file;
}

std::vector<std::byte> packed_codes(const Tensor& tensor, std::span<const std::byte> codes) {
  const int bits = tensor.small_float()->bits;
  std::vector<std::byte> file(tensor.file_bytes().value());
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    const auto code = static_cast<int>(codes[i]);
    if (code >> bits != 0)
      throw Error(
          fmt::format("byte {} of {} is {}, which is no {}", i, tensor.label(), code, tensor.data_type));
    set_code(file, i, bits, code);
  }
  return file;
}

std::vector<RaggedBlock> blocks_of(const Tensor& tensor, const Dims& offsets, size_t file_bytes) {
  if (const size_t needed = ragged_bytes(tensor, offsets); needed > file_bytes)
    throw Error(
        fmt::format("the offsets of {} need {} bytes, and it has {}", tensor.label(), needed, file_bytes));
  std::vector<RaggedBlock> blocks;
  for (size_t batch = 0; batch + 1 < offsets.size(); ++batch) {
    const int64_t spare =
        (offsets[batch + 1] - offsets[batch]) * tensor.offset_multiplier - tensor.row_span();
    if (spare < 0 && offsets[batch + 1] > offsets[batch])
      throw Error(fmt::format("batch {} of {} is shorter than one row of [batch, heads, sequence, width]",
                              batch, tensor.label()));
    const int64_t rows = spare < 0 ? 0 : 1 + spare / std::max<int64_t>(tensor.strides[kSequenceAxis], 1);
    blocks.push_back({offsets[batch] * tensor.offset_multiplier, std::min(rows, tensor.dims[kSequenceAxis])});
  }
  return blocks;
}

size_t ragged_bytes(const Tensor& tensor, const Dims& offsets) {
  check_offsets(tensor, offsets);
  return offsets.back() * tensor.offset_multiplier * numeric::info_of(tensor.type.value()).bytes;
}

}  // namespace twinproof::graph
