#include "store/known_hashes.h"

#include <fmt/format.h>

#include <chrono>
#include <fstream>

#include "store/pointer.h"
#include "twinproof/error.h"

namespace twinproof::store {
namespace fs = std::filesystem;
namespace {

/// Then a line for each file: md5, 1 if that is a legacy hash, the stamp, and the path, ended by a NUL.
constexpr std::string_view kHashesHeading = "twinproof hashes 1";

/// Whether a write from now on must change the stamp: the file system's clock has ticked since the last.
bool has_settled(const Stamp& stamp) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds changed(stamp.changed_ns);
  const std::chrono::nanoseconds tick = changed % 1s == 0ns ? 2000ms : 20ms;
  return changed + tick < std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace

KnownHashes::KnownHashes(fs::path file) : file_(std::move(file)) {
  std::ifstream in(file_);
  if (std::string heading; !std::getline(in, heading) || heading != kHashesHeading) return;
  Known known;
  bool is_legacy = false;
  std::string path;
  while (in >> known.object.md5 >> is_legacy >> known.stamp.inode >> known.stamp.size >>
             known.stamp.modified_ns >> known.stamp.changed_ns &&
         std::getline(in.ignore(), path, '\0') && is_md5(known.object.md5)) {
    known.object.hashing = is_legacy ? Hashing::kLegacy : Hashing::kPlain;
    by_path_[path] = known;
  }
}

std::optional<std::string> KnownHashes::known(const fs::path& file, const Stamp& stamp, Hashing hashing) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_path_.find(file.native());
  if (found == by_path_.end() || found->second.stamp != stamp || found->second.object.hashing != hashing)
    return std::nullopt;
  return found->second.object.md5;
}

std::optional<Stamp> KnownHashes::last_stamp(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_path_.find(file.native());
  return found == by_path_.end() ? std::nullopt : std::optional(found->second.stamp);
}

std::optional<std::string> KnownHashes::of(const fs::path& file, Hashing hashing) {
  const std::optional<Stamp> stamp = Stamp::of(file);
  if (!stamp) return std::nullopt;
  if (auto md5 = known(file, *stamp, hashing)) return md5;
  return read_with(file, hashing, [&] { return md5_of_file(file, hashing); });
}

std::string KnownHashes::read_with(const fs::path& file, Hashing hashing,
                                   const std::function<std::string()>& read) {
  const std::optional<Stamp> stamp = Stamp::of(file);
  const bool can_be_noted = stamp && has_settled(*stamp);
  std::string md5 = read();
  if (Stamp::of(file) != stamp) throw Error(file.string() + " changed while it was being read");
  if (can_be_noted) note(file, *stamp, {md5, hashing});
  return md5;
}

void KnownHashes::note(const fs::path& file, const Stamp& stamp, const Object& object) {
  const std::scoped_lock lock(mutex_);
  by_path_[file.native()] = {stamp, {object.md5.substr(0, object.md5.find('.')), object.hashing}};
  has_changed_ = true;
}

bool KnownHashes::save() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_changed_, false)) return true;
  std::string text = std::string(kHashesHeading) + "\n";
  for (const auto& [path, known] : by_path_) {
    text += fmt::format("{} {:d} {} {} {} {} {}{}\n", known.object.md5,
                        known.object.hashing == Hashing::kLegacy, known.stamp.inode, known.stamp.size,
                        known.stamp.modified_ns, known.stamp.changed_ns, path, '\0');
  }
  try {
    replace_text(file_, text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace twinproof::store
