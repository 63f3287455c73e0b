// Giving files to a pointer, and taking them from it. A set that fails is reported, and the others go on.
#pragma once

#include <map>
#include <optional>

#include "store/store.h"

namespace twinproof::store {

/// What one pointer is to name from now on.
struct DataSet {
  std::filesystem::path pointer;
  /// Each file, with the one that is first copied over it, if any.
  std::map<std::filesystem::path, std::filesystem::path> data;
  /// Outputs that it names no more. Each is deleted if the cache has it. All other outputs stay.
  std::vector<std::filesystem::path> dropped;
  /// Files for git, with the text of those that are to be written.
  std::map<std::filesystem::path, std::optional<std::string>> companions;
};

/// Places and commits the sets, pinned to the request's remote if it has one, and returns how many pointers
/// changed. It takes the request's `force` to copy over unsaved data, and without `may_replace` a set's
/// committed data must stay as it is.
size_t track(const CommandOptions& options, const std::vector<DataSet>& sets, bool may_replace,
             Reporter& reporter);

/// Pointers, and the files that go with them whether or not they name them. None need exist.
struct Removal {
  std::vector<std::filesystem::path> pointers;
  std::vector<std::filesystem::path> data;
  std::vector<std::filesystem::path> companions;
};

/// Deletes all of a removal or nothing, and returns how many went. It takes the request's `force` to delete
/// what neither the cache nor a commit of git's has.
size_t remove(const CommandOptions& options, const std::vector<Removal>& removals, Reporter& reporter);

/// Deletes the pointers and has git see their data, which must be there. Returns how many went.
size_t hand_to_git(const CommandOptions& options, const std::vector<std::filesystem::path>& pointers,
                   Reporter& reporter);

}  // namespace twinproof::store
