#include "host/hash.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>
#include <set>
#include <vector>

#include "host/files.h"

namespace twinproof::host {
namespace fs = std::filesystem;
namespace {

constexpr const char* kMissing = "missing";

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

std::string identity(const struct stat& s) {
  return fmt::format("{} {} {} {}.{} {}.{}", s.st_dev, s.st_ino, s.st_size, s.st_mtim.tv_sec,
                     s.st_mtim.tv_nsec, s.st_ctim.tv_sec, s.st_ctim.tv_nsec);
}

std::string hash_contents(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<char> block(1 << 18);
  ssize_t got = 0;
  while ((got = ::read(file.get(), block.data(), block.size())) > 0)
    XXH3_128bits_update(state.get(), block.data(), got);
  return got == 0 ? hexadecimal(XXH3_128bits_digest(state.get())) : kMissing;
}

}  // namespace

std::string hash_text(std::string_view text) { return hexadecimal(XXH3_128bits(text.data(), text.size())); }

std::string hash_listing(const fs::path& folder, const std::vector<fs::path>& except) {
  std::set<std::string> lines;
  std::error_code error;
  // A folder that we may not read, such as lost+found, must not hide changes in the others.
  for (fs::recursive_directory_iterator item(folder, fs::directory_options::skip_permission_denied, error);
       !error && item != fs::end(item); item.increment(error)) {
    if (std::ranges::count(except, item->path()) > 0) item.disable_recursion_pending();
    if (struct stat status = {}; ::stat(item->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      lines.insert(item->path().string() + " " + identity(status));
    }
  }
  return error ? kMissing : hash_text(fmt::to_string(fmt::join(lines, "\n")));
}

std::string FileHashes::of(const fs::path& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) return kMissing;
  if (S_ISDIR(status.st_mode)) return hash_listing(path);
  if (!S_ISREG(status.st_mode)) return "not a file";
  const std::scoped_lock lock(mutex_);
  std::string& hash = by_identity_[identity(status)];
  if (hash.empty()) hash = hash_contents(path);
  return hash;
}

}  // namespace twinproof::host
