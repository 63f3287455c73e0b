#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/results.h"

namespace twinproof::cluster {

/// Finds out whether the shards or jobs of a run tested different bytes under one name. That is no error,
/// since two builds of one commit seldom have the same bytes.
class TestedFiles {
 public:
  /// For an entry that has its `ran_in`, with the record of the shard or the job that ran it.
  void add(const report::EntryResult& entry, const report::HostRecord& machine);

  /// One line; nothing if all is alike.
  std::optional<std::string> warning() const;

 private:
  struct FirstUse {
    std::string hash;
    std::string ran_in;
  };

  std::map<std::string, FirstUse> first_uses_;
  /// Each with the two places in which it differs.
  std::map<std::string, std::string> differing_;
};

}  // namespace twinproof::cluster
