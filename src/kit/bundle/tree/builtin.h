#pragma once

#include <filesystem>

namespace twinproof::bundle {

/// Writes the tree of examples/bundles, which the program carries with it, into `root`.
void write_builtin_tree(const std::filesystem::path& root);

}  // namespace twinproof::bundle
