#include "kit/ledger/steps/shared_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/file_tree.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

/// Returns the identities of the files that a fixture's command is likely to write: those that it names,
/// those in {scratch} or in a folder that it names, and those directly in its own folder.
std::map<std::string, std::string> likely_files(const base::Command& command, const fs::path& scratch) {
  std::map<std::string, std::string> files;
  const auto add = [&](const fs::path& path, const base::FileState& state) {
    if (!state.is_folder && !path.filename().native().starts_with('.'))
      files[path.lexically_normal()] = state.identity;
    return true;
  };
  constexpr size_t kMostFiles = 10'000;
  base::TreeWalk walk(kMostFiles);
  walk.visit_below(scratch, add);
  for (const fs::path& path : run::paths_named_by(command)) {
    if (const auto state = base::state_of(path)) add(path, *state);
    walk.visit_below(path, add);
  }
  base::TreeWalk(kMostFiles)
      .visit_below(command.folder,
                   [&](const fs::path& path, const base::FileState& state) { return !add(path, state); });
  return files;
}

}  // namespace

std::string key_of(const base::Command& command) {
  std::vector<std::string> parts = {command.folder, base::shell_words(command.arguments)};
  for (const auto& [name, value] : command.environment) parts.push_back(name + "=" + value);
  return base::shell_words(parts);
}

bool Fixtures::holds(const Made& made) {
  if (made.failure || !made.skipped.empty()) return true;
  const bool is_disturbed = made.disturbances != disturbances_;
  if (!made.was_seen_to_write && (is_disturbed || made.makes != makes_)) return false;
  const auto is_as_it_was = [](const auto& file) {
    return base::state_of(file.first).value_or(base::FileState{}).identity == file.second;
  };
  return (!is_disturbed || std::ranges::all_of(made.around, is_as_it_was)) &&
         provenance_.unchanged(made.files, {});
}

Fixtures::Made Fixtures::make_anew(const base::Command& command, const fs::path& scratch,
                                   const std::function<std::string()>& make) {
  Made made;
  try {
    const std::map<std::string, std::string> before = likely_files(command, scratch);
    base::next_file_time();  // A file that is written again within one tick would keep its identity.
    made.skipped = make();
    made.around = likely_files(command, scratch);
    for (const auto& [path, identity] : made.around) {
      if (!before.contains(path) || before.at(path) != identity)
        made.files[path] = provenance_.input_at(path, {}).hash;
    }
    made.was_seen_to_write = !made.files.empty();
    made.disturbances = made.was_seen_to_write ? disturbances_.load() : ++disturbances_;
    made.makes = makes_;
    for (const run::Input& input : provenance_.inputs_of(command, {}, {}))
      made.files[input.path] = input.hash;
    made.version = base::hash_text(
        fmt::format("{} {}", key_of(command), fmt::join(std::views::values(made.files), " ")));
  } catch (const std::exception&) {
    made.failure = std::current_exception();
  }
  return made;
}

Fixtures::Use Fixtures::use(const base::Command& command, const fs::path& scratch,
                            const std::function<std::string()>& make) {
  const std::string key = key_of(command);
  std::unique_lock lock(mutex_);
  bool is_ready = false;
  changed_.wait(lock, [&] {
    if (is_making_) return false;
    is_ready = made_.contains(key) && holds(made_.at(key));
    return is_ready || users_ == 0;
  });
  if (!is_ready) {
    is_making_ = true;
    ++makes_;
    lock.unlock();
    Made made = make_anew(command, scratch, make);
    lock.lock();
    made_[key] = std::move(made);
    is_making_ = false;
    changed_.notify_all();
  }
  const Made& made = made_.at(key);
  if (made.failure) std::rethrow_exception(made.failure);
  ++users_;
  const auto release = [this](void* /*nothing*/) {
    const std::scoped_lock releasing(mutex_);
    --users_;
    changed_.notify_all();
  };
  return {std::shared_ptr<void>(nullptr, release), made.version, made.skipped};
}

References::Output References::get(const std::string& key, std::function<Output()> work) {
  std::packaged_task<Output()> task(std::move(work));
  std::unique_lock lock(mutex_);
  const auto [place, is_first] = outputs_.try_emplace(key, task.get_future());
  const std::shared_future<Output> output = place->second;
  lock.unlock();
  if (is_first) task();
  return output.get();
}

}  // namespace twinproof::ledger
