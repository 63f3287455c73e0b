// This finds every hash that a repository's pointers name, now and in its commits.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace twinproof::dvc {

/// Adds whatever looks like an MD5 in `text`, with ".dir" if that follows. So a pointer that is broken, or of
/// a kind that we do not read, still keeps its data.
void add_hashes(std::string_view text, std::set<std::string>& hashes);

/// Returns the hashes in the pointers and dvc.lock files of each worktree and its index, of submodules, and
/// of `revisions`. With none, those are all commits, with stashes and reflogs; and it throws if the clone is
/// shallow or, with `asks_origin`, lacks a branch or a tag of one of git's remotes.
std::set<std::string> named_hashes(const std::filesystem::path& root,
                                   const std::vector<std::string>& revisions, bool asks_origin);

}  // namespace twinproof::dvc
