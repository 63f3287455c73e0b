// These functions read and write the bytes of a tensor's file on the host, whatever its type and layout.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace twinproof::graph {

/// Calls `visit` with each element's offset, in row-major order.
template <class Visit>
void for_each_offset(const Dims& dims, const Dims& strides, Visit&& visit, size_t axis = 0,
                     int64_t first = 0) {
  for (int64_t i = 0; i < dims[axis]; ++i) {
    if (axis + 1 < dims.size()) {
      for_each_offset(dims, strides, visit, axis + 1, first + i * strides[axis]);
    } else {
      visit(first + i * strides[axis]);
    }
  }
}

/// Returns the values in row-major order. `file` is not read if the tensor has a baked value.
std::vector<double> values_in(const Tensor& tensor, std::span<const std::byte> file);
/// Does the same for lengths, offsets and indices. Throws for any other number.
Dims wholes_in(const Tensor& tensor, std::span<const std::byte> file);

/// Returns a file whose elements, in row-major order, are what `next` returns, rounded. Its gaps are zero.
std::vector<std::byte> file_of(const Tensor& tensor, const std::function<double()>& next);

/// Packs the file of a type under a byte that has one code in each byte.
std::vector<std::byte> packed_codes(const Tensor& tensor, std::span<const std::byte> codes);

/// One batch of a ragged tensor: the element at which it starts, and how many rows it has room for.
struct RaggedBlock {
  int64_t start;
  int64_t rows;
};

/// Throws if the offsets are negative or fall, or if a block does not fit in `file_bytes`.
std::vector<RaggedBlock> blocks_of(const Tensor& tensor, const Dims& offsets, size_t file_bytes);
/// Returns the length of a ragged tensor's file.
size_t ragged_bytes(const Tensor& tensor, const Dims& offsets);

}  // namespace twinproof::graph
