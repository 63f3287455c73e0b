// Readers of files that hold tensors. They check every size against the file before they touch an element,
// and copy none. Their errors leave it to the caller to name the file.
#pragma once

#include <functional>
#include <map>

#include "compare/formats.h"
#include "host/mapped_file.h"

namespace twinproof::compare {

/// The longest header of an .npy or a .safetensors file.
constexpr size_t kLongestTensorHeader = size_t{8} << 20;

/// Tensors by name. Each is loaded when wanted, so that only one of an archive is unpacked at a time.
using TensorSet = std::map<std::string, std::function<Tensor()>>;

/// `type` names the elements that were saved as plain bytes or as integers of their size, such as bf16.
Tensor read_npy(const host::MappedFile& file, std::optional<ElementType> type);
TensorSet read_npz(const host::MappedFile& file, std::optional<ElementType> type);
TensorSet read_safetensors(const host::MappedFile& file);
/// `reading` has a type.
Tensor read_raw(const host::MappedFile& file, const Reading& reading);

/// The packed tensor that starts at byte `offset`, which must end where the file does.
Tensor tensor_to_end(const host::MappedFile& file, size_t offset, ElementType type, const Shape& shape);

}  // namespace twinproof::compare
