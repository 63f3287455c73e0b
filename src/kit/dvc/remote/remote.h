// A remote keeps objects by their hash. The cache, a folder and an S3 prefix all have one layout.
#pragma once

#include <ctime>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kit/dvc/format/config.h"
#include "kit/dvc/format/md5.h"

namespace twinproof::dvc {

struct Object {
  /// The name of a folder's listing ends in ".dir".
  std::string md5;
  Hashing hashing = Hashing::kMd5;

  /// Returns its path below a remote's root.
  std::string key() const;
  /// Returns the object that has this key, if any would.
  static std::optional<Object> at(const std::string& key);
  /// Returns the hash of its bytes, which has no ".dir".
  std::string hash() const { return md5.substr(0, md5.find('.')); }
  /// Returns whether it is the object whose bytes hash to `found`.
  bool has_hash(std::string_view found) const { return md5.starts_with(found); }
};

struct Stored {
  Object object;
  uint64_t size = 0;
  std::time_t modified = 0;
};

/// A transfer calls this with each number of bytes that has moved.
using Moved = std::function<void(size_t)>;

enum class Holding : uint8_t { kAbsent, kDamaged, kIntact };

/// Any thread may call a remote. A failure throws, and only a clear answer counts as absence.
class Remote {
 public:
  static constexpr uint64_t kUnknownSize = UINT64_MAX;

  virtual ~Remote() = default;

  /// Judges the object by its hash. `size` is what a pointer says, which may be wrong, and `copy` is a file
  /// here that may be the object, and may save a download.
  virtual Holding holding(const Object& object, std::optional<uint64_t> size,
                          const std::filesystem::path& copy) = 0;
  /// Returns false if the object is absent. The bytes are not checked.
  virtual bool download(const Object& object, const Sink& sink) = 0;
  /// Stores all of `file` or nothing. Returns false, and stores nothing, if the file is not that object.
  virtual bool upload(const Object& object, const std::filesystem::path& file, const Moved& moved) = 0;
  /// Returns every object. Other files are left out.
  virtual std::vector<Stored> list() = 0;
  virtual void erase(const Object& object) = 0;
  /// Waits until all uploads would survive a loss of power.
  virtual void settle() {}
};

/// Throws for a kind of remote, or a setting, that is not supported, and for a folder that is not mounted.
std::unique_ptr<Remote> open_remote(const Section& settings, base::FileHashes& hashes);

}  // namespace twinproof::dvc
