// A selection has the outputs and the files that a command's paths stand for.
#pragma once

#include <deque>

#include "kit/dvc/commands/commands.h"
#include "kit/dvc/commands/project.h"

namespace twinproof::dvc {

/// An entry is a file, or a folder's listing, that a pointer names.
struct Entry {
  std::filesystem::path path;
  Object object;
  std::optional<uint64_t> size;
  /// The entry is pulled from and pushed to this remote. It is empty if there is no default.
  std::string remote;
  bool is_executable = false;
};

struct Item {
  const Pointer* pointer;
  const Output* output;
  Entry entry;
};

struct Selection {
  std::deque<Pointer> pointers;
  /// Each item is inside the workspace, and none is inside another. Those of a pointer are together.
  std::vector<Item> items;
  /// These files are data by CommandOptions::is_data, but no pointer names them.
  std::vector<std::filesystem::path> unnamed;
  /// Killed processes left these staged files.
  std::vector<std::filesystem::path> leftovers;
  /// This folder holds all of the above.
  std::filesystem::path folder;
};

/// Returns the root of the repository that the paths lie in.
std::filesystem::path root_of(const CommandOptions& options);

/// Reports the pointers that are broken and the outputs that are skipped. Throws for a path that names
/// nothing.
Selection select(Project& project, const CommandOptions& options, Reporter& reporter);

/// The caller must hold the project's lock, so that nobody is still writing one.
void remove_leftovers(const Selection& selection);

/// Returns a listing's text, or nothing if the place lacks it or has it damaged.
std::optional<std::string> listing_at(Remote& place, const Object& object);

struct ListingSearch {
  bool asks_remote = true;
  bool keeps = true;  // A listing that is found goes into the cache.
};

/// Returns the files of a folder, by its listing from the cache, the workspace or its remote, or nothing if
/// none of them has it.
std::optional<std::vector<Entry>> entries_in(Project& project, const Entry& folder, ListingSearch search);

/// Groups the entries by their object, so that each object moves once.
std::vector<std::vector<Entry>> by_object(std::vector<Entry> entries);

/// Returns the finding for an object that the cache lacks, and the remote lacks or has damaged.
std::string lost(const Entry& entry, Holding at_remote);

}  // namespace twinproof::dvc
