// Dividing the entries of a ledger, or the tests of a bundle tree, among runs that know nothing of each
// other.
#pragma once

#include <string>
#include <vector>

#include "report/results.h"

namespace twinproof::cluster {

/// Everything that one undivided run would do.
struct Work {
  /// The same on any machine and in any checkout for the same entries, commands and settings.
  std::string fingerprint;
  /// Only their names and folders.
  std::vector<report::EntryResult> entries;
};

/// The shard that "I/N" names. Each backend's entries are dealt out in turn, so shards differ by at most one
/// entry, in all and of any backend.
report::Shard shard_of(const Work& work, const std::string& text);

/// The items of `all` at these places.
template <class Item>
std::vector<Item> pick(const std::vector<Item>& all, const std::vector<size_t>& places) {
  std::vector<Item> picked;
  picked.reserve(places.size());
  for (const size_t place : places) picked.push_back(all.at(place));
  return picked;
}

}  // namespace twinproof::cluster
