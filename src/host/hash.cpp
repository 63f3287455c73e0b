#include "host/hash.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <memory>
#include <vector>

#include "host/file_tree.h"
#include "host/files.h"

namespace twinproof::host {
namespace fs = std::filesystem;
namespace {

constexpr const char* kMissing = "missing";

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

/// A file that is written again within one tick of its file system's clock keeps its times. Some file systems
/// count whole seconds, or two.
bool may_change_unseen(const FileState& state) {
  constexpr FileTime kSecond = 1'000'000'000;
  return earliest_file_time() - state.changed <= (state.changed % kSecond == 0 ? 2 * kSecond : 0);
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

std::string hash_listing(const fs::path& folder, bool is_deep) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) return kMissing;
  std::string lines;
  TreeWalk().visit_below(folder, [&](const fs::path& path, const FileState& state) {
    if (!state.is_folder || state.is_link) lines += path.string() + " " + state.identity + "\n";
    return is_deep;
  });
  return hash_text(lines);
}

std::string FileHashes::of(const fs::path& path) {
  const std::optional<FileState> state = state_of(path);
  if (!state) return kMissing;
  if (state->is_folder) return hash_listing(path);
  if (may_change_unseen(*state)) return hash_contents(path);
  const std::scoped_lock lock(mutex_);
  std::string& hash = by_identity_[path.string() + " " + state->identity];
  if (hash.empty()) hash = hash_contents(path);
  return hash;
}

}  // namespace twinproof::host
