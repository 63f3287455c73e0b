// These commands give files to a pointer, and take them from it. A set that fails is reported, and the others
// go on.
#pragma once

#include <map>
#include <optional>

#include "kit/dvc/commands/commands.h"

namespace twinproof::dvc {

/// A data set says what one pointer is to name from now on.
struct DataSet {
  std::filesystem::path pointer;
  /// Each file maps to the one that is first copied over it, if any.
  std::map<std::filesystem::path, std::filesystem::path> data;
  /// The pointer loses these outputs, and each is deleted if the cache has it. All other outputs stay.
  std::vector<std::filesystem::path> dropped;
  /// These files are for git. Those that have a text are written.
  std::map<std::filesystem::path, std::optional<std::string>> companions;
};

/// Copies and commits the sets, pinned to `options.remote` if there is one, and returns how many pointers
/// changed. Copying over unsaved data needs `options.force`. Without `may_replace`, a set's committed data
/// must stay as it is.
size_t track(const CommandOptions& options, const std::vector<DataSet>& sets, bool may_replace,
             Reporter& reporter);

/// A removal has pointers, and the files that go with them whether or not they name them. None need exist.
struct Removal {
  std::vector<std::filesystem::path> pointers;
  std::vector<std::filesystem::path> data;
  std::vector<std::filesystem::path> companions;
};

/// Deletes all of a removal or nothing, and returns how many went. Deleting what neither the cache nor a git
/// commit has needs `options.force`.
size_t remove(const CommandOptions& options, const std::vector<Removal>& removals, Reporter& reporter);

/// Deletes the pointers and has git see their data, which must be there. Returns how many went.
size_t hand_to_git(const CommandOptions& options, const std::vector<std::filesystem::path>& pointers,
                   Reporter& reporter);

}  // namespace twinproof::dvc
