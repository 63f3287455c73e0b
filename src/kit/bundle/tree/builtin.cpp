#include "kit/bundle/tree/builtin.h"

#include "base/files.h"
#include "kit/bundle/tree/builtin_tree.h"

namespace twinproof::bundle {

void write_builtin_tree(const std::filesystem::path& root) {
  for (const auto& [path, text] : kBuiltinTree) {
    base::make_folders((root / path).parent_path());
    base::write_file(root / path, text);
  }
}

}  // namespace twinproof::bundle
