// Which twin is judged by which task.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinproof::tasks {

struct Pair {
  /// The twin's path from the folder that was named, without ".py".
  std::string name;
  std::filesystem::path task;
  std::filesystem::path twin;
};

/// One task judges a twin, or each twin of a folder. In a folder of tasks, NAME.py judges NAME.py and
/// NAME/*.py of the twins' folder. Files and folders whose names start with a dot or an underscore are no
/// twins. Throws if there is no twin, or if one has no task.
std::vector<Pair> pairs_of(const std::filesystem::path& task, const std::filesystem::path& twin);

}  // namespace twinproof::tasks
