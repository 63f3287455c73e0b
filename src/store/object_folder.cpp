#include "store/object_folder.h"

#include <fmt/format.h>

#include "store/parallel.h"
#include "twinproof/error.h"

namespace twinproof::store {
namespace fs = std::filesystem;
namespace {

constexpr mode_t kObjectMode = 0444;
constexpr int kFlushesAtOnce = 16;  // a disk serves those that wait together with one flush

}  // namespace

std::string stage(StagedFile& staged, Hashing hashing, const ObjectFolder::Source& source) {
  Md5 md5(hashing);
  source([&](std::string_view bytes) {
    md5.add(bytes);
    staged.write(bytes);
  });
  return md5.finish();
}

void ObjectFolder::land(StagedFile& staged, const Object& object) {
  if (role_ == Role::kRemote) {
    staged.flush();
    const std::scoped_lock lock(mutex_);
    fs::path folder = object.key();
    while (!folder.empty() && unsettled_.insert(folder.parent_path()).second) folder = folder.parent_path();
  }
  staged.land(path_of(object));
}

bool ObjectFolder::put(const Object& object, const Source& source) {
  StagedFile staged(root_, kObjectMode);
  if (!object.has_hash(stage(staged, object.hashing, source))) return false;
  land(staged, object);
  return true;
}

Object ObjectFolder::add(const fs::path& file) {
  StagedFile staged(root_, kObjectMode);
  Object object{stage(staged, Hashing::kPlain, [&](const Sink& sink) { stream_file(file, sink); })};
  land(staged, object);
  return object;
}

std::optional<uint64_t> ObjectFolder::size_of(const Object& object) {
  const std::optional<Stamp> stamp = Stamp::of(path_of(object));
  return stamp ? std::optional(stamp->size) : std::nullopt;
}

bool ObjectFolder::download(const Object& object, const Sink& sink) {
  if (!size_of(object)) {
    if (role_ == Role::kCache || fs::exists(root_)) return false;
    throw Error(
        fmt::format("its folder {} is not there to give {}; is it mounted?", root_.string(), object.md5));
  }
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

void ObjectFolder::settle() {
  const std::scoped_lock lock(mutex_);
  const std::vector<fs::path> folders(unsettled_.begin(), unsettled_.end());
  in_parallel(folders.size(), kFlushesAtOnce, [&](size_t i) { flush_path(root_ / folders[i]); });
  unsettled_.clear();
}

}  // namespace twinproof::store
