#include "base/hash.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <fstream>
#include <memory>
#include <vector>

#include "base/file_tree.h"
#include "base/files.h"
#include "base/staged_file.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

constexpr const char* kMissing = "missing";
constexpr FileTime kFileSecond = 1'000'000'000;

/// A line for each file follows it: the hash, the Hashing, the version, and the path, which a NUL ends.
constexpr std::string_view kHashesHeading = "twinproof hashes 1";

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

/// A file that is written again within one tick of its file system's clock keeps its times. Some file systems
/// count whole seconds, or two.
bool may_change_unseen(const FileVersion& version) {
  const FileTime tick = version.changed_ns % kFileSecond == 0 ? 2 * kFileSecond : kFileSecond / 50;
  return earliest_file_time() - version.changed_ns <= tick;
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

FileVersion FileVersion::of(const struct stat& status) {
  return {status.st_ino, static_cast<uint64_t>(status.st_size),
          status.st_mtim.tv_sec * kFileSecond + status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec * kFileSecond + status.st_ctim.tv_nsec};
}

std::optional<FileVersion> FileVersion::of(const fs::path& file) {
  if (struct stat status = {}; ::stat(file.c_str(), &status) == 0) return of(status);
  if (const int code = errno; code != ENOENT) throw Error("could not look at " + file.string(), code);
  return std::nullopt;
}

FileHashes::FileHashes(fs::path file) : file_(std::move(file)) {
  std::ifstream in(file_);
  if (std::string heading; !std::getline(in, heading) || heading != kHashesHeading) return;
  FileVersion version;
  std::string hash;
  std::string path;
  unsigned hashing = 0;
  while (in >> hash >> hashing >> version.inode >> version.size >> version.modified_ns >>
             version.changed_ns &&
         std::getline(in.ignore(), path, '\0') && hashing <= static_cast<unsigned>(Hashing::kXxh3) &&
         hash.size() == 32 && hash.find_first_not_of("0123456789abcdef") == std::string::npos)
    by_path_[path] = {version, static_cast<Hashing>(hashing), hash};
}

std::string FileHashes::of(const fs::path& path) {
  const std::optional<FileState> state = state_of(path);
  if (!state) return kMissing;
  if (state->is_folder) return hash_listing(path);
  const std::scoped_lock lock(reading_);
  try {
    const std::optional<FileVersion> version = FileVersion::of(path);
    if (!version) return kMissing;
    if (const auto hash = known(path, *version, Hashing::kXxh3)) return *hash;
    return read_with(path, Hashing::kXxh3, [&] { return hash_contents(path); });
  } catch (const Error&) {  // The file is unreadable, or is being written.
    return hash_contents(path);
  }
}

std::optional<std::string> FileHashes::known(const fs::path& file, const FileVersion& version,
                                             Hashing hashing) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_path_.find(file.native());
  if (found == by_path_.end() || found->second.version != version || found->second.hashing != hashing)
    return std::nullopt;
  return found->second.hash;
}

std::string FileHashes::read_with(const fs::path& file, Hashing hashing,
                                  const std::function<std::string()>& read) {
  const std::optional<FileVersion> version = FileVersion::of(file);
  const bool can_be_noted = version && !may_change_unseen(*version);
  std::string hash = read();
  if (FileVersion::of(file) != version) throw Error(file.string() + " changed while it was being read");
  if (can_be_noted) note(file, *version, hashing, hash);
  return hash;
}

void FileHashes::note(const fs::path& file, const FileVersion& version, Hashing hashing, std::string hash) {
  const std::scoped_lock lock(mutex_);
  by_path_[file.native()] = {version, hashing, std::move(hash)};
  has_changed_ = true;
}

std::optional<FileVersion> FileHashes::last_version(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_path_.find(file.native());
  return found == by_path_.end() ? std::nullopt : std::optional(found->second.version);
}

bool FileHashes::save() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_changed_, false)) return true;
  std::string text = std::string(kHashesHeading) + "\n";
  for (const auto& [path, entry] : by_path_) {
    text += fmt::format("{} {} {} {} {} {} {}{}\n", entry.hash, static_cast<unsigned>(entry.hashing),
                        entry.version.inode, entry.version.size, entry.version.modified_ns,
                        entry.version.changed_ns, path, '\0');
  }
  try {
    replace_text(file_, text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace twinproof::base
