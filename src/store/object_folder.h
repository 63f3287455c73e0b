#pragma once

#include <mutex>
#include <set>

#include "store/remote.h"
#include "store/staged_file.h"

namespace twinproof::store {

/// The cache, or a remote that is a folder. Only bytes that have just been hashed get a name in it.
class ObjectFolder final : public Remote {
 public:
  /// A remote may be the last place that has an object, so it is flushed to the disk.
  enum class Role : uint8_t { kCache, kRemote };

  /// Hands the bytes of one object to a sink.
  using Source = std::function<void(const Sink&)>;

  ObjectFolder(std::filesystem::path root, Role role) : root_(std::move(root)), role_(role) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path path_of(const Object& object) const { return root_ / object.key(); }

  /// False, and nothing is stored, if the bytes are not that object.
  bool put(const Object& object, const Source& source);
  /// Stores a file under whatever hash it has.
  Object add(const std::filesystem::path& file);

  std::optional<uint64_t> size_of(const Object& object) override;
  bool download(const Object& object, const Sink& sink) override;
  bool upload(const Object& object, const std::filesystem::path& file, const Moved& moved) override;
  void settle() override;

 private:
  void land(StagedFile& staged, const Object& object);

  std::filesystem::path root_;
  Role role_;
  std::mutex mutex_;
  std::set<std::filesystem::path> unsettled_;
};

/// Writes what `source` gives, and returns its hash.
std::string stage(StagedFile& staged, Hashing hashing, const ObjectFolder::Source& source);

}  // namespace twinproof::store
