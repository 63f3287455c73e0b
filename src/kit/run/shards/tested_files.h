#pragma once

#include <map>
#include <optional>
#include <string>

#include "kit/report/results.h"

namespace twinproof::run {

/// Returns whether the file belongs to the operating system or a driver, of which each machine has its own.
bool is_system_file(const std::string& name);

/// Finds out whether the shards or jobs of a run tested different bytes under one name.
class TestedFiles {
 public:
  /// Takes an entry that has its `ran_in`, with the record of the shard or the job that ran it.
  void add(const report::EntryResult& entry, const report::HostRecord& machine);

  /// Names a file of this backend that differs, and the two places. Returns nothing if all is alike.
  std::optional<std::string> difference(const std::string& backend) const;

 private:
  struct FirstUse {
    std::string hash;
    std::string ran_in;
  };

  void add(const report::EntryResult& entry, const std::string& name, const std::string& hash);

  std::map<std::pair<std::string, std::string>, FirstUse> first_uses_;  // The key is a backend and a name.
  std::map<std::string, std::string> differences_;                      // The key is the backend.
  std::pair<std::string, std::string> last_part_;  // This holds the last part's backend, and where it ran.
};

}  // namespace twinproof::run
