#pragma once

#include <mutex>
#include <set>

#include "base/staged_file.h"
#include "kit/dvc/remote/remote.h"

namespace twinproof::dvc {

/// An object folder is the cache, or a remote that is a folder. Only bytes that have just been hashed get a
/// name in it. If its root belongs to a group, so does all that is put in it, whatever the umask.
class ObjectFolder final : public Remote {
 public:
  /// A remote may be the last place that has an object, so it is flushed to the disk, and never made.
  enum class Role : uint8_t { kCache, kGroupCache, kRemote };

  /// Hands the bytes of one object to a sink.
  using Source = std::function<void(const Sink&)>;

  ObjectFolder(std::filesystem::path root, Role role, base::FileHashes& hashes)
      : root_(std::move(root)), role_(role), hashes_(hashes) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path path_of(const Object& object) const { return root_ / object.key(); }

  /// Throws if the root is absent, or is empty and not the folder that this clone has seen there before.
  void require_mounted();

  /// Returns whether a file has the object's name, whatever is in it.
  bool has_name(const Object& object) const { return base::FileVersion::of(path_of(object)).has_value(); }
  /// Returns whether that file is the object. It is read unless it is unchanged since it was last hashed.
  bool has_intact(const Object& object);

  /// Returns false, and stores nothing, if the bytes are not that object.
  bool put(const Object& object, const Source& source);
  /// Stores a file under whatever hash it has.
  Object add(const std::filesystem::path& file);

  Holding holding(const Object& object, std::optional<uint64_t> size,
                  const std::filesystem::path& copy) override;
  bool download(const Object& object, const Sink& sink) override;
  bool upload(const Object& object, const std::filesystem::path& file, const Moved& moved) override;
  std::vector<Stored> list() override;
  void erase(const Object& object) override;
  void settle() override;

 private:
  /// A new folder must grant at least these bits to this group. A root that is one user's has no bits.
  struct Sharing {
    mode_t bits = 0;
    gid_t group = 0;
  };

  /// Makes a cache's root if need be.
  Sharing open_root();
  void land(base::StagedFile& staged, const Object& object, const Sharing& sharing);

  std::filesystem::path root_;
  Role role_;
  base::FileHashes& hashes_;
  std::mutex mutex_;
  std::set<std::filesystem::path> prepared_;
  std::set<std::filesystem::path> unsettled_;
};

/// Writes what `source` gives, and returns its hash.
std::string stage(base::StagedFile& staged, Hashing hashing, const ObjectFolder::Source& source);

}  // namespace twinproof::dvc
