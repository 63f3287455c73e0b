#include "kit/dvc/commands/git.h"

#include <fmt/format.h>

#include "base/process.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;

std::optional<fs::path> folder_with(const fs::path& start, const char* name) {
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (std::error_code absent; fs::exists(folder / name, absent)) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

GitFiles::GitFiles(const fs::path& folder, Kind kind) {
  if (!folder_with(folder, ".git")) return;
  if (kind == Kind::kModified) {
    add(folder, {"ls-files", "-z", "--modified"});
    add(folder, {"diff", "-z", "--cached", "--name-only", "--relative"});
  } else if (kind == Kind::kNotIgnored) {
    add(folder, {"ls-files", "-z", "--cached", "--others", "--exclude-standard"});
  } else {
    add(folder, {"ls-files", "-z"});
  }
}

std::string ask_git(const fs::path& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "git");
  // Our patterns must mean what they say, and no commit may hide behind another.
  const base::Environment plain = {{"GIT_LITERAL_PATHSPECS", "0"},
                                   {"GIT_GLOB_PATHSPECS", "0"},
                                   {"GIT_NOGLOB_PATHSPECS", "0"},
                                   {"GIT_NO_REPLACE_OBJECTS", "1"}};
  const base::Command command{std::move(arguments), plain, folder};
  std::string names;
  std::string complaint;
  const auto keep = [&](base::Channel channel, std::string_view text) {
    (channel == base::Channel::kOut ? names : complaint) += text;
  };
  const base::Ending ending = base::run(command, {.timeout = base::Seconds(600), .on_output = keep});
  if (!ending.succeeded())
    throw Error(fmt::format("git {} {} in {}: {}", command.arguments[1], ending.describe(), folder.string(),
                            base::one_line(complaint)));
  return names;
}

void GitFiles::add(const fs::path& folder, std::vector<std::string> arguments) {
  for (const std::string& name : base::split(ask_git(folder, std::move(arguments)), '\0')) {
    if (!name.empty()) files_.insert(folder.native() + "/" + name);
  }
}

bool GitFiles::has(const fs::path& path) const {
  const std::string inside = path.native() + "/";
  const auto first = files_.lower_bound(inside);
  return files_.contains(path.native()) || (first != files_.end() && first->starts_with(inside));
}

}  // namespace twinproof::dvc
