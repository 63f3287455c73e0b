// Work that several entries need, and that is done again only if its result may no longer hold: the commands
// of fixtures and of references.
#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>

#include "kit/run/watch/provenance.h"

namespace twinproof::ledger {

/// Two fixtures may write the same file, so none is made while a step is using any. It is for any thread.
class Fixtures {
 public:
  /// The fixture stays as it is while this lives.
  struct Use {
    std::shared_ptr<void> hold;
    /// Differs whenever the fixture's data may differ.
    std::string version;
    /// The account of its command, if that exited with 77.
    std::string skipped;
  };

  Fixtures(run::Provenance& provenance, std::atomic<uint64_t>& disturbances)
      : provenance_(provenance), disturbances_(disturbances) {}

  /// Calls `make`, which runs `command`, unless the files that it last left are still as they were. `make`
  /// returns the account of a skip, or throws; so does each later use.
  Use use(const base::Command& command, const std::filesystem::path& scratch,
          const std::function<std::string()>& make);

 private:
  struct Made {
    /// The hashes of what its command names, and of what it was seen to write.
    std::map<std::string, std::string> files;
    /// The identities of the files around it, any of which it may have read.
    std::map<std::string, std::string> around;
    /// The counts of disturbances and of fixtures that had been made when it ended.
    uint64_t disturbances = 0;
    uint64_t makes = 0;
    bool was_seen_to_write = false;
    std::string version;
    std::string skipped;
    std::exception_ptr failure;
  };

  bool holds(const Made& made);
  Made make_anew(const base::Command& command, const std::filesystem::path& scratch,
                 const std::function<std::string()>& make);

  run::Provenance& provenance_;
  std::atomic<uint64_t>& disturbances_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Made> made_;  // by command
  uint64_t makes_ = 0;
  size_t users_ = 0;
  bool is_making_ = false;
};

/// The outputs of references, by everything that decides what they write. It is for any thread.
class References {
 public:
  struct Output {
    std::filesystem::path file;
    std::string hash;
    /// The account of its command, if that exited with 77.
    std::string skipped;
  };

  /// Returns the result, or throws the exception, of the first `work` given for `key`. Others wait for that.
  Output get(const std::string& key, std::function<Output()> work);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Output>> outputs_;
};

/// Returns a text that differs for commands that differ in any word, variable or folder.
std::string key_of(const base::Command& command);

}  // namespace twinproof::ledger
