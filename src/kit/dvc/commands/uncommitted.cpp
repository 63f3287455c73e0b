#include "kit/dvc/commands/uncommitted.h"

#include <fmt/format.h>

namespace twinproof::dvc {

Workspace compare_workspace(Project& project, const Item& item, Reporter& reporter) {
  const Entry& entry = item.entry;
  if (entry.object.md5.empty()) {
    reporter.finding(entry.path, kNeverCommitted);
    return Workspace::kUncommitted;
  }
  const std::optional<std::string> md5 = project.hash_of(entry.path, entry.object.hashing);
  if (!md5) return Workspace::kAbsent;
  if (md5 == entry.object.md5) return Workspace::kAsCommitted;
  const bool is_saved = project.cache().has_intact({*md5, entry.object.hashing});
  reporter.finding(entry.path, fmt::format("modified: it is {}, not its pointer's {}; `twinproof bundle "
                                           "commit` keeps it, `pull{}` replaces it",
                                           *md5, entry.object.md5, is_saved ? "" : " --force"));
  return Workspace::kUncommitted;
}

std::vector<std::filesystem::path> report_unnamed(const Selection& selection, const GitFiles& tracked,
                                                  Reporter& reporter) {
  std::vector<std::filesystem::path> in_git;
  for (const std::filesystem::path& file : selection.unnamed) {
    if (tracked.has(file)) {
      in_git.push_back(file);
    } else {
      reporter.finding(file,
                       "in no pointer, and not in git; run `twinproof bundle add` or `update` on its bundle, "
                       "or delete it");
    }
  }
  return in_git;
}

}  // namespace twinproof::dvc
