// This reads and edits .gitignore and .dvcignore, which share a syntax, and walks a tree under their rules.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.h"

namespace twinproof::dvc {

/// A search for pointers also stays out of other projects, and of the folders that git ignores, such as a
/// build's.
enum class Walk : uint8_t { kData, kSearch };

/// Returns the files below `folder` that the project at `root` does not ignore, in no order. A link to a
/// folder is listed, not followed. Staged files that a killed process left are listed too.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& root,
                                               const std::filesystem::path& folder, Walk walk);

/// Returns the line by which a folder's .gitignore names just this one of its files.
std::string ignore_line(const std::filesystem::path& file);

/// Appends the `added` lines that a folder's .gitignore lacks, and takes out the `removed`. An empty file is
/// deleted. Returns whether anything changed.
bool edit_gitignore(const std::filesystem::path& folder, const std::vector<std::string>& added,
                    const std::vector<std::string>& removed);

}  // namespace twinproof::dvc
