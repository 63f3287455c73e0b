#include "kit/run/watch/code_watch.h"

#include <algorithm>

#include "base/files.h"

namespace twinproof::run {
namespace fs = std::filesystem;

void CodeWatch::saw(const Input& code, const std::string& backend, const std::string& entry) {
  const std::scoped_lock lock(mutex_);
  File& file = files_[code.path.lexically_normal()];
  if (file.users.empty()) file.first = code;
  file.has_changed = file.has_changed || file.first.hash != code.hash;
  file.users.emplace(backend, entry);
}

void CodeWatch::built(const Input& code) {
  const std::scoped_lock lock(mutex_);
  files_[code.path.lexically_normal()].is_built_here = true;
}

void CodeWatch::finish(Provenance& provenance, const Workspace& workspace, const Workspace::Files& files,
                       const std::map<std::string, fs::path>& builds) {
  for (const auto& [path, file] : files_) {
    if (!file.has_changed && (file.is_built_here || provenance.input_at(path, {}).hash == file.first.hash))
      continue;
    for (const auto& user : file.users) changed_.emplace(user, path);
  }
  // A program may load any other code of its build while it runs.
  for (const auto& [path, before] : workspace.at_start()) {
    const auto now = files.find(path);
    if (!before.is_code || files_.contains(path) || now == files.end() ||
        now->second.identity == before.identity || workspace.was_built_by_the_run(now->second))
      continue;
    for (const auto& [backend, build] : builds) {
      if (base::is_within(path, build)) changed_.emplace(std::pair(backend, ""), path);
    }
  }
}

std::optional<std::string> CodeWatch::changed_under(const report::EntryResult& entry) const {
  for (const std::string& user : {entry.folder, std::string()}) {
    if (const auto found = changed_.find({entry.backend, user}); found != changed_.end())
      return found->second;
  }
  return std::nullopt;
}

std::map<std::string, std::string> CodeWatch::code_of(const std::string& backend,
                                                      const fs::path& root) const {
  std::map<std::string, std::string> code;
  for (const auto& [path, file] : files_) {
    const auto user = file.users.lower_bound({backend, ""});
    if (file.is_built_here || user == file.users.end() || user->first != backend) continue;
    const std::string& name = file.first.name;
    code[path == base::program_path() ? "{twinproof}"
         : name.starts_with('/') && base::is_within(name, root)
             ? fs::path(name).lexically_relative(root).string()
             : name] = file.first.hash;
  }
  return code;
}

}  // namespace twinproof::run
