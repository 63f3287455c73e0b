#include "base/file_tree.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>
#include <vector>

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

FileTime nanoseconds_of(const timespec& time) { return time.tv_sec * FileTime{1'000'000'000} + time.tv_nsec; }

FileTime read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return nanoseconds_of(time);
}

bool is_named_like_code(std::string_view path) {
  constexpr std::array kEndings = {".py",    ".sh", ".bash", ".jl",  ".pl",    ".js",
                                   ".jar",   ".so", ".cu",   ".cuh", ".cubin", ".fatbin",
                                   ".hsaco", ".co", ".ptx",  ".spv", ".cl",    ".hip"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find(".so.") != std::string_view::npos ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace

FileTime time_now() { return read_clock(CLOCK_REALTIME); }
FileTime earliest_file_time() { return read_clock(CLOCK_REALTIME_COARSE); }

FileTime next_file_time() {
  const FileTime now = time_now();
  while (earliest_file_time() <= now) std::this_thread::sleep_for(std::chrono::microseconds(200));
  return now + 1;
}

std::optional<FileState> state_of(const fs::path& path) {
  struct stat status = {};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  FileState state{"a link to nothing", nanoseconds_of(status.st_ctim), false, S_ISLNK(status.st_mode)};
  if (state.is_link && ::stat(path.c_str(), &status) != 0) return state;
  state.is_folder = S_ISDIR(status.st_mode);
  if (state.is_folder) {
    state.identity = std::to_string(status.st_ino);
    return state;
  }
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  state.changed = std::max(state.changed, nanoseconds_of(status.st_ctim));
  state.identity = fmt::format("{} {} {} {}", status.st_ino, status.st_size, nanoseconds_of(status.st_mtim),
                               nanoseconds_of(status.st_ctim));
  state.is_code = (status.st_mode & S_IXUSR) != 0 || is_named_like_code(path.native());
  return state;
}

void TreeWalk::visit_below(const fs::path& folder, const Visitor& visitor) {
  struct stat status = {};
  if (::stat(folder.c_str(), &status) != 0 || !entered_.emplace(status.st_dev, status.st_ino).second) return;
  std::vector<std::string> paths;
  // A folder that we may not read, such as lost+found, must not hide changes in the others.
  std::error_code error;
  for (fs::directory_iterator item(folder, error); !error && item != fs::end(item); item.increment(error))
    paths.push_back(item->path().native());
  std::ranges::sort(paths);
  for (const fs::path path : paths) {
    if (left_ == 0) return;
    --left_;
    const std::optional<FileState> state = state_of(path);
    if (state && visitor(path, *state) && state->is_folder) visit_below(path, visitor);
  }
}

}  // namespace twinproof::base
