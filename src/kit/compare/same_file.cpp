#include <fmt/format.h>
#include <sys/stat.h>

#include "kit/compare/files.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// This uses stat, since std::filesystem::equivalent knows nothing of pipes.
void refuse_same_inode(const std::filesystem::path& expected, const std::filesystem::path& actual) {
  struct stat first{};
  struct stat second{};
  if (stat(expected.c_str(), &first) != 0 || stat(actual.c_str(), &second) != 0) return;
  if (first.st_dev != second.st_dev || first.st_ino != second.st_ino) return;
  throw Error(fmt::format("{} and {} are the same {}, so comparing them could not fail", expected.string(),
                          actual.string(), S_ISDIR(first.st_mode) ? "folder" : "file"));
}

}  // namespace

void refuse_same_file(const std::filesystem::path& expected, const std::filesystem::path& actual) {
  namespace fs = std::filesystem;
  refuse_same_inode(expected, actual);
  std::error_code error;  // What cannot be listed is for compare_files to report.
  for (fs::recursive_directory_iterator entry(expected, fs::directory_options::follow_directory_symlink,
                                              error);
       !error && entry != fs::recursive_directory_iterator() && entry.depth() < kDeepestFolder;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else {
      refuse_same_inode(entry->path(), actual / entry->path().lexically_relative(expected));
    }
  }
}

}  // namespace twinproof::compare
