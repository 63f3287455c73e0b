// From a options to the outputs and the files that it is about.
#pragma once

#include <deque>

#include "store/project.h"
#include "store/store.h"

namespace twinproof::store {

/// A file, or a folder's listing, that a pointer names.
struct Entry {
  std::filesystem::path path;
  Object object;
  std::optional<uint64_t> size;
  /// Whence it comes and where it goes; empty if there is no default.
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
  /// Each inside the workspace, and none inside another. Those of a pointer are together.
  std::vector<Item> items;
  /// Tensors, and any .bin beside a pointer, that no pointer names.
  std::vector<std::filesystem::path> unnamed;
  /// Of processes that were killed.
  std::vector<std::filesystem::path> leftovers;
  /// It holds all of the above.
  std::filesystem::path folder;
};

/// The root of the request's repository.
std::filesystem::path root_of(const CommandOptions& options);

/// Reports the pointers that are broken and the outputs that are skipped. Throws for a path that names
/// nothing.
Selection select(Project& project, const CommandOptions& options, Reporter& reporter);

/// Only under the project's lock, when nobody else is writing one.
void remove_leftovers(const Selection& selection);

struct ListingSearch {
  bool asks_remote = true;
  bool keeps = true;  // in the cache
};

/// The files of a folder, by its listing from the cache, the workspace or its remote. None if none has that.
std::optional<std::vector<Entry>> entries_in(Project& project, const Entry& folder, ListingSearch search);

/// The entries in groups that are one object, so that it moves once.
std::vector<std::vector<Entry>> by_object(std::vector<Entry> entries);

/// The finding for an object that the cache lacks, and the remote lacks or has damaged.
std::string lost(const Entry& entry, Holding at_remote);

}  // namespace twinproof::store
