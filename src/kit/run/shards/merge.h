// These put the results of shards or jobs together again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kit/report/results.h"

namespace twinproof::run {

/// Adds what `part` knows beside its entries: its machine, its devices, and what changed since the baseline.
/// The first part's machine stands for the whole.
void absorb(report::RunResult& whole, const report::RunResult& part);

/// The result folders of all the shards of one run.
class Shards {
 public:
  /// Throws unless the folders are of one plan, commit, build and version, and hold each of its entries
  /// exactly once.
  explicit Shards(const std::vector<std::filesystem::path>& folders);

  report::RunResult whole() const;

  /// Throws if filling `out` would change a shard, or a file of somebody else's.
  void check_apart_from(const std::filesystem::path& out) const;
  void copy_entry_folders(const std::filesystem::path& out) const;

 private:
  struct Part {
    std::filesystem::path folder;
    report::RunResult run;
    report::Shard shard;
  };

  static Part read(const std::filesystem::path& folder);
  void check_alike() const;
  void check_complete() const;
  void check_one_build() const;

  std::vector<Part> parts_;  // These are in the order of the shards.
};

}  // namespace twinproof::run
