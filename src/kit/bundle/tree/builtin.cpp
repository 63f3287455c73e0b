#include "kit/bundle/tree/builtin.h"

#include "kit/bundle/tree/builtin_tree.h"
#include "base/files.h"

namespace twinproof::bundle {

void write_builtin_tree(const std::filesystem::path& root) {
  for (const auto& [path, text] : kBuiltinTree) {
    host::make_folders((root / path).parent_path());
    host::write_file(root / path, text);
  }
}

}  // namespace twinproof::bundle
