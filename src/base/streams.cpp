#include "base/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

/// As in Linux's own path lookup.
constexpr int kMostLinks = 40;

std::optional<NamedDescriptor> descriptor_at(const fs::path& path) {
  const auto number = parse_number<int>(path.filename().native());
  if (!number) return std::nullopt;
  std::error_code absent;
  const fs::path folder = fs::canonical(fs::absolute(path).parent_path(), absent);
  if (folder.filename() != "fd" || !is_within(folder, "/proc")) return std::nullopt;
  return NamedDescriptor{*number, is_within(folder, fs::canonical("/proc/self"))};
}

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open(2) gives the lowest free number, which is this one.
    if (::fcntl(stream, F_GETFD) < 0)
      Descriptor::open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY).release();
  }
}

fs::path link_target(const fs::path& path) {
  fs::path target = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    if (std::error_code absent; !fs::is_symlink(target, absent) || descriptor_at(target)) return target;
    target = target.parent_path() / fs::read_symlink(target);
  }
  throw Error("could not open file: " + path.string(), ELOOP);
}

std::optional<NamedDescriptor> descriptor_named(const fs::path& path) {
  return descriptor_at(link_target(path));
}

bool has_lost_its_reader(int descriptor) {
  pollfd event{descriptor, 0, 0};
  return ::poll(&event, 1, 0) > 0 && (event.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace twinproof::base
