// What the entries of one run share.
#pragma once

#include <future>
#include <map>
#include <mutex>

#include "retest/backends.h"
#include "retest/provenance.h"
#include "retest/runner.h"

namespace twinproof::retest {

/// Work that several entries need, done by the first to ask while the others wait.
template <class Result>
class Once {
 public:
  /// The result, or the exception, of the first `work` given for `key`.
  template <class Work>
  Result get(const std::string& key, Work work) {
    std::packaged_task<Result()> task(std::move(work));
    std::unique_lock lock(mutex_);
    const auto [place, is_first] = results_.try_emplace(key, task.get_future());
    const std::shared_future<Result> result = place->second;
    lock.unlock();
    if (is_first) task();
    return result.get();
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Result>> results_;
};

/// What a command that several entries share has left.
struct SharedOutcome {
  std::filesystem::path written;  // empty for a fixture's command
  std::string skipped;            // its account, if it exited with 77
};

struct RunContext {
  const Plan& plan;
  const RunSettings& settings;
  Observer& observer;
  const host::Interrupt& interrupt;
  std::map<std::string, FoundBackend> backends;
  /// By entry folder; empty without --baseline, or if that has outputs only.
  std::map<std::string, report::EntryResult> baseline;
  host::Turns turns;
  Provenance provenance;
  /// References and fixtures' commands, by everything that decides what they write.
  Once<SharedOutcome> shared_work;
};

}  // namespace twinproof::retest
