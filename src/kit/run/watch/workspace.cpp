#include "kit/run/watch/workspace.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "kit/report/result_folder.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

/// An environment has many files that seldom change, so kit/run/watch/installed.h looks at it only when it
/// must.
bool is_python_environment(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "pyvenv.cfg", ignored) || fs::exists(folder / "conda-meta", ignored);
}

}  // namespace

fs::path checkout_around(const fs::path& folder) {
  for (fs::path top = folder; top.has_relative_path(); top = top.parent_path()) {
    if (std::error_code ignored; fs::exists(top / ".git", ignored)) return top;
  }
  return folder;
}

Workspace::Workspace(std::vector<fs::path> roots, std::vector<fs::path> ignored)
    : roots_(std::move(roots)), ignored_(std::move(ignored)) {
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    std::error_code closed;
    ignored_.push_back(fs::read_symlink(stream, closed));
  }
  at_start_ = look(is_whole_);
}

bool Workspace::ignores(const fs::path& path, const base::FileState& state) const {
  // The commit stands for .git, and the others follow from the sources.
  constexpr std::array kDerived = {"/.git", "/__pycache__", "/.pytest_cache", "/.mypy_cache", "/.ruff_cache"};
  const std::string& text = path.native();
  if (std::ranges::any_of(ignored_, [&](const fs::path& other) { return other.native() == text; }))
    return true;
  return state.is_folder &&
         (std::ranges::any_of(kDerived, [&](const char* name) { return text.ends_with(name); }) ||
          text.ends_with("/.dvc/cache") || text.ends_with("/.dvc/tmp") ||
          report::ResultFolder::is_ours(path));
}

bool Workspace::covers(const fs::path& path) const { return std::ranges::count(roots_, path) > 0; }

bool Workspace::holds(const fs::path& path) const {
  return std::ranges::any_of(roots_, [&](const fs::path& root) { return base::is_within(path, root); });
}

bool Workspace::is_in_results(const fs::path& path) const {
  return std::ranges::any_of(
      ignored_, [&](const fs::path& folder) { return !folder.empty() && base::is_within(path, folder); });
}

Workspace::Files Workspace::look(bool& is_whole) const {
  Files files;
  base::TreeWalk walk(kMostFiles);
  for (const fs::path& root : roots_) {
    walk.visit_below(root, [&](const fs::path& path, const base::FileState& state) {
      if (ignores(path, state)) return false;
      if (!state.is_folder || state.is_link) files.emplace(path, state);
      return state.is_folder && !is_python_environment(path);
    });
  }
  is_whole = !walk.is_cut_short();
  return files;
}

Workspace::Files Workspace::look() const {
  bool is_whole = true;
  return look(is_whole);
}

bool Workspace::is_undisturbed() {
  // In a large checkout, looking may take a tenth of the run's time at most.
  constexpr base::FileTime kQuick = 20'000'000;
  const std::scoped_lock lock(mutex_);
  const base::FileTime started = base::time_now();
  if (!was_undisturbed_ || started < next_look_) return was_undisturbed_;
  was_undisturbed_ = is_whole_ && std::ranges::all_of(at_start_, [](const auto& file) {
                       const auto now = base::state_of(file.first);
                       return now && now->identity == file.second.identity;
                     });
  if (const base::FileTime spent = base::time_now() - started; spent > kQuick)
    next_look_ = started + 10 * spent;
  return was_undisturbed_;
}

void Workspace::allow_building(base::FileTime since) {
  const std::scoped_lock lock(mutex_);
  building_.emplace_back(since, base::time_now());
}

bool Workspace::was_built_by_the_run(const base::FileState& state) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(building_, [&](const auto& span) {
    return span.first <= state.changed && state.changed <= span.second;
  });
}

}  // namespace twinproof::run
