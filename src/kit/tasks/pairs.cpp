#include "kit/tasks/pairs.h"

#include <fmt/format.h>

#include <algorithm>

#include "twinproof/error.h"

namespace twinproof::tasks {
namespace fs = std::filesystem;
namespace {

std::vector<fs::path> twins_in(const fs::path& folder) {
  std::vector<fs::path> twins;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name.starts_with('_')) {
      entry.disable_recursion_pending();
    } else if (name.ends_with(".py") && !entry->is_directory()) {
      twins.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(twins);
  return twins;
}

fs::path task_for(const fs::path& tasks, const fs::path& twin) {
  fs::path of_its_folder = tasks / (twin.parent_path().native() + ".py");
  if (fs::is_regular_file(tasks / twin)) return tasks / twin;
  if (twin.has_parent_path() && fs::is_regular_file(of_its_folder)) return of_its_folder;
  throw Error(fmt::format("the twin {} has no task: there is no {}{}", twin.string(), (tasks / twin).string(),
                          twin.has_parent_path() ? " and no " + of_its_folder.string() : ""));
}

}  // namespace

std::vector<Pair> pairs_of(const fs::path& task, const fs::path& twin) {
  for (const fs::path& path : {task, twin}) {
    if (!fs::is_regular_file(path) && !fs::is_directory(path))
      throw Error(fmt::format("there is no file or folder {}", path.string()));
  }
  const fs::path folder = fs::is_directory(twin) ? twin : twin.parent_path();
  std::vector<Pair> pairs;
  for (const fs::path& name : fs::is_directory(twin) ? twins_in(twin) : std::vector{twin.filename()}) {
    Pair pair{fs::path(name).replace_extension(), fs::is_directory(task) ? task_for(task, name) : task,
              folder / name};
    if (std::error_code absent; !fs::equivalent(pair.task, pair.twin, absent))
      pairs.push_back(std::move(pair));
  }
  if (pairs.empty())
    throw Error(fmt::format("{} holds no twin: a twin is a .py file other than its task", twin.string()));
  return pairs;
}

}  // namespace twinproof::tasks
