#include "fuzz/targets.h"
#include "kit/compare/read/tensor_files.h"

namespace twinproof::fuzz {
namespace {

/// The sanitizer does not watch a mapped file, so the ends are checked here.
void require_inside(const compare::Tensor& tensor, std::string_view file) {
  if (tensor.count() == 0) return;
  int64_t end = reinterpret_cast<const char*>(tensor.data) - file.data();
  require(end >= 0, "a tensor starts in its file");
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    end += (tensor.shape[axis] - 1) * tensor.strides[axis];
  require(end + tensor.element_bytes() <= std::ssize(file), "a tensor ends in its file");
  require(tensor.merged().show(tensor.count() - 1) == tensor.show(tensor.count() - 1),
          "merging axes keeps the last element");
}

}  // namespace

/// As .npy, with and without a given type, as a file of torch.save, and as .safetensors.
void tensors(std::string_view bytes) {
  const auto file = compare::MappedBytes::of(base::MappedFile::open(file_of(bytes)));
  for (const std::optional<ElementType> type : {std::optional<ElementType>(), {ElementType::kBf16}})
    accepts([&] { require_inside(compare::read_npy(file, type), file.bytes); });
  const auto load_all = [&](const compare::TensorSet& members) {
    for (const auto& [name, member] : members) {
      if (!member.load) continue;
      const compare::Tensor tensor = member.load();
      if (tensor.owner == file.owner) require_inside(tensor, file.bytes);
    }
  };
  accepts([&] { load_all(compare::read_pt(file)); });
  load_all(compare::read_safetensors(file));
}

}  // namespace twinproof::fuzz
