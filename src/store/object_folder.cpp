#include "store/object_folder.h"

#include <fmt/format.h>

#include "twinproof/error.h"

namespace twinproof::store {
namespace fs = std::filesystem;
namespace {

constexpr mode_t kObjectMode = 0444;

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
    for (fs::path folder = object.key(); !folder.empty();) unsettled_.insert(folder = folder.parent_path());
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
  for (const fs::path& folder : std::exchange(unsettled_, {})) flush_path(root_ / folder);
}

}  // namespace twinproof::store
