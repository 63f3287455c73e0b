// These read files that hold tensors. They check every size against the file before they touch an element,
// and copy none to the heap. Their errors leave it to the caller to name the file.
#pragma once

#include <functional>
#include <map>

#include "kit/compare/read/archive.h"
#include "kit/compare/read/formats.h"

namespace twinproof::compare {

constexpr size_t kLongestNpyHeader = size_t{8} << 20;
/// The safetensors library has the same limit.
constexpr size_t kLongestSafetensorsHeader = 100'000'000;

struct Member {
  /// A tensor is loaded when wanted, so that only one of an archive is unpacked at a time. This is empty for
  /// a value that holds no number.
  std::function<Tensor()> load;
  /// A value that holds no number, as Python would print it.
  std::string text = {};
  /// Its elements are the powers of two by which a block format multiplies other values.
  bool is_scale = false;
};

using TensorSet = std::map<std::string, Member>;

/// `type` names the elements that were saved as plain bytes, such as bf16.
Tensor read_npy(const MappedBytes& file, std::optional<ElementType> type);
TensorSet read_npz(const MappedBytes& file, std::optional<ElementType> type);
TensorSet read_safetensors(const MappedBytes& file);
/// Reads a file of torch.save. A value's name is its path, joined by dots, so that of a lone tensor is empty.
TensorSet read_pt(const MappedBytes& file);
/// `reading` must have a type.
Tensor read_raw(const MappedBytes& file, const Reading& reading);

/// Returns the packed tensor that starts at byte `offset`, which must end where the file does.
Tensor tensor_to_end(const MappedBytes& file, size_t offset, ElementType type, const Shape& shape);

}  // namespace twinproof::compare
