#include "kit/dvc/remote/object_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/parallel.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

constexpr mode_t kObjectMode = 0444;
constexpr int kFlushesAtOnce = 16;          // One flush of the disk serves all that wait together.
constexpr mode_t kGroupFolderMode = 02775;  // dvc uses it under cache.shared = group.

/// Adds to the mode of a file or a folder of our own, and gives it to the group. A file system may refuse
/// both.
void share_with_group(int file, mode_t bits, gid_t group) {
  struct stat status = {};
  if (bits == 0 || ::fstat(file, &status) != 0 || status.st_uid != ::geteuid()) return;
  if (status.st_gid != group && ::fchown(file, status.st_uid, group) != 0 && (bits & S_IROTH) == 0) return;
  if ((status.st_mode & bits) != bits) ::fchmod(file, (status.st_mode | bits) & ALLPERMS);
}

void share_folder(const fs::path& folder, mode_t bits, gid_t group) {
  const base::Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  share_with_group(opened.get(), bits, group);
}

}  // namespace

std::string stage(base::StagedFile& staged, Hashing hashing, const ObjectFolder::Source& source) {
  Md5 md5(hashing);
  source([&](std::string_view bytes) {
    md5.add(bytes);
    staged.write(bytes);
  });
  return md5.finish();
}

void ObjectFolder::require_mounted() {
  struct stat status = {};
  if (::stat(root_.c_str(), &status) != 0) {
    if (const int code = errno; code != ENOENT) throw Error("could not look at " + root_.string(), code);
    throw Error(fmt::format(
        "its folder {} is not there; is it mounted? For a new remote, make it with a folder 'files' in it",
        root_.string()));
  }
  // A mount point that has lost its disk is empty, and has another device and inode than the disk's folder.
  const base::FileVersion identity{.inode = status.st_ino, .size = status.st_dev};
  const std::optional<base::FileVersion> before = hashes_.last_version(root_);
  if (before == identity) return;
  if (before && fs::is_empty(root_)) {
    throw Error(
        fmt::format("its folder {} is empty, and is not the one that was there before; is it mounted? To "
                    "start it anew, make the folder 'files' in it",
                    root_.string()));
  }
  hashes_.note(root_, identity, Hashing::kMd5, md5_of(""));
}

ObjectFolder::Sharing ObjectFolder::open_root() {
  struct stat status = {};
  const bool is_new = ::stat(root_.c_str(), &status) != 0;
  if (is_new) {
    role_ == Role::kRemote ? require_mounted() : base::make_folders(root_);
    if (::stat(root_.c_str(), &status) != 0) return {};
  }
  if (role_ == Role::kGroupCache) {
    if (is_new || (status.st_mode & S_IRWXG) != S_IRWXG)
      share_folder(root_, is_new ? kGroupFolderMode : S_ISGID | S_IRWXG, status.st_gid);
    return {kGroupFolderMode, status.st_gid};
  }
  if ((status.st_mode & (S_IWGRP | S_ISGID)) == 0) return {};
  return {status.st_mode & ALLPERMS, status.st_gid};
}

void ObjectFolder::land(base::StagedFile& staged, const Object& object, const Sharing& sharing) {
  if (sharing.bits != 0) {
    share_with_group(staged.descriptor().get(), sharing.bits & kObjectMode, sharing.group);
    // Folders that exist are looked at too: a run may have been killed just after it made one.
    const std::scoped_lock lock(mutex_);
    fs::path folder = root_;
    for (const fs::path& name : fs::path(object.key()).parent_path()) {
      folder /= name;
      if (prepared_.contains(folder)) continue;
      base::make_folders(folder);
      share_folder(folder, sharing.bits, sharing.group);
      prepared_.insert(folder);
    }
  }
  if (role_ == Role::kRemote) {
    staged.flush();
    const std::scoped_lock lock(mutex_);
    fs::path folder = object.key();
    while (!folder.empty() && unsettled_.insert(folder.parent_path()).second) folder = folder.parent_path();
  }
  hashes_.note(path_of(object), staged.land(path_of(object)), object.hashing, object.hash());
}

bool ObjectFolder::put(const Object& object, const Source& source) {
  const Sharing sharing = open_root();
  base::StagedFile staged(root_, kObjectMode);
  if (!object.has_hash(stage(staged, object.hashing, source))) return false;
  land(staged, object, sharing);
  return true;
}

Object ObjectFolder::add(const fs::path& file) {
  const Sharing sharing = open_root();
  base::StagedFile staged(root_, kObjectMode);
  Object object{stage(staged, Hashing::kMd5, [&](const Sink& sink) { stream_file(file, sink); })};
  land(staged, object, sharing);
  return object;
}

bool ObjectFolder::has_intact(const Object& object) {
  for (bool is_first = true;; is_first = false) {
    try {
      const std::optional<std::string> md5 = cached_md5(hashes_, path_of(object), object.hashing);
      return md5 && object.has_hash(*md5);
    } catch (const Error&) {
      if (!is_first) throw;  // Another client may have stored the object while it was being read.
    }
  }
}

Holding ObjectFolder::holding(const Object& object, std::optional<uint64_t> /*size*/,
                              const fs::path& /*copy*/) {
  if (!has_name(object)) return Holding::kAbsent;
  return has_intact(object) ? Holding::kIntact : Holding::kDamaged;
}

bool ObjectFolder::download(const Object& object, const Sink& sink) {
  if (!has_name(object)) return false;
  stream_file(path_of(object), sink);
  return true;
}

bool ObjectFolder::upload(const Object& object, const fs::path& file, const Moved& moved) {
  return put(object, [&](const Sink& sink) {
    stream_file(file, [&](std::string_view bytes) {
      sink(bytes);
      moved(bytes.size());
    });
  });
}

std::vector<Stored> ObjectFolder::list() {
  std::vector<Stored> objects;
  if (!fs::exists(root_)) return objects;
  for (auto item = fs::recursive_directory_iterator(root_, fs::directory_options::skip_permission_denied);
       item != fs::end(item); ++item) {
    const std::optional<Object> object = Object::at(item->path().lexically_relative(root_));
    if (struct stat status = {};
        object && ::lstat(item->path().c_str(), &status) == 0 && !S_ISDIR(status.st_mode))
      objects.push_back({*object, static_cast<uint64_t>(status.st_size), status.st_mtime});
  }
  return objects;
}

void ObjectFolder::erase(const Object& object) {
  if (::unlink(path_of(object).c_str()) == 0) return;
  if (const int code = errno; code != ENOENT)
    throw Error("could not delete " + path_of(object).string(), code);
}

void ObjectFolder::settle() {
  const std::scoped_lock lock(mutex_);
  const std::vector<fs::path> folders(unsettled_.begin(), unsettled_.end());
  base::in_parallel(folders.size(), kFlushesAtOnce, [&](size_t i) { base::flush_path(root_ / folders[i]); });
  unsettled_.clear();
}

}  // namespace twinproof::dvc
