// This asks git about a project's files. Nothing here changes git's index.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace twinproof::dvc {

/// Returns the nearest folder at or above `start` that has an entry `name`.
std::optional<std::filesystem::path> folder_with(const std::filesystem::path& start, const char* name);

/// Returns what git prints for these arguments. Throws if it fails.
std::string ask_git(const std::filesystem::path& folder, std::vector<std::string> arguments);

class GitFiles {
 public:
  enum class Kind : uint8_t {
    kTracked,
    kModified,    // The file differs from the last commit, staged or not.
    kNotIgnored,  // This includes the tracked files.
  };

  GitFiles() = default;
  /// Lists the files below `folder`. Outside git there are none.
  GitFiles(const std::filesystem::path& folder, Kind kind);

  /// Returns whether `path` is one of them, or a folder that holds one.
  bool has(const std::filesystem::path& path) const;

 private:
  void add(const std::filesystem::path& folder, std::vector<std::string> arguments);

  std::set<std::string> files_;
};

}  // namespace twinproof::dvc
