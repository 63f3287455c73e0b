// This divides the entries of a suite among runs that know nothing of each other. Each run calls shard_of for
// its part of the Work, and Shards (merge.h) joins their result folders. With Slurm, one run submits jobs
// through a Queue (slurm.h), and gives each its part in a JobFolder (job.h).
#pragma once

#include <string>
#include <vector>

#include "kit/report/results.h"

namespace twinproof::run {

/// Everything that one undivided run would do.
struct Work {
  /// The same on any machine and in any checkout for the same entries, commands and settings.
  std::string fingerprint;
  /// Only the entries' names and folders are set.
  std::vector<report::EntryResult> entries;
};

/// Returns the shard that "I/N" names. Each backend's entries are dealt out round-robin, so shards differ by
/// at most one entry, in all and of any backend.
report::Shard shard_of(const Work& work, const std::string& text);

/// Returns the items of `all` at these positions.
template <class Item>
std::vector<Item> pick(const std::vector<Item>& all, const std::vector<size_t>& places) {
  std::vector<Item> picked;
  picked.reserve(places.size());
  for (const size_t place : places) picked.push_back(all.at(place));
  return picked;
}

}  // namespace twinproof::run
