// `status` and `push` share these findings about what the workspace has and the pointers lack.
#pragma once

#include "kit/dvc/commands/git.h"
#include "kit/dvc/commands/selection.h"

namespace twinproof::dvc {

constexpr const char* kNeverCommitted =
    "not committed: its pointer has no md5 yet; run `twinproof bundle commit`";
constexpr const char* kTrackedByGit =
    "tracked by git as well as by its pointer; run `git rm -r --cached` on it";

enum class Workspace : uint8_t { kAsCommitted, kAbsent, kUncommitted };

/// Reports an output that is kUncommitted.
Workspace compare_workspace(Project& project, const Item& item, Reporter& reporter);

/// Reports the selection's data that neither a pointer nor git has, and returns the files that git has.
std::vector<std::filesystem::path> report_unnamed(const Selection& selection, const GitFiles& tracked,
                                                  Reporter& reporter);

}  // namespace twinproof::dvc
