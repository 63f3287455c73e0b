// Running a plan on this machine.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "host/turns.h"
#include "report/results.h"
#include "retest/plan.h"
#include "retest/timing.h"

namespace twinproof::retest {

struct RunSettings {
  host::LockSettings locks;
  TimingPolicy timing;
  std::map<std::string, std::string> device_ids;  // by backend, where the user named one
  Words required;                                 // backends whose SKIP is an ERROR
  bool no_skips = false;                          // any entry or step that is skipped is one
  std::filesystem::path baseline;
  /// A second build to time beside each backend's own; "" for the other backends.
  std::map<std::string, std::filesystem::path> other_builds;
  bool resume = false;
  /// For the record, and, with --only and --backend added, to replay an entry.
  Words command;
  Words replay;
  /// For the record, if the plan's entries are a shard's.
  std::optional<report::Shard> shard;

  /// Whether `required` or `no_skips` makes an ERROR of this result.
  bool forbids_skip_in(const report::EntryResult& result) const;
};

/// Told what is happening, from several threads.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void working(const Entry& entry, const std::string& on) = 0;
  virtual void waiting(const Entry& entry, const std::string& message) = 0;
  virtual void finished(const report::EntryResult& result) = 0;
};

/// Runs every entry, those of different devices side by side, and fills `plan.out`. After SIGINT or SIGTERM
/// it ends the running commands and still returns, and writes, a whole result.
report::RunResult run_plan(const Plan& plan, const RunSettings& settings, Observer& observer);

/// A result with no entry yet, for a run that others do. Throws if the baseline cannot be read.
report::RunResult empty_result(const Plan& plan, const RunSettings& settings);

/// Every entry as DRY-RUN. Looks at no device, build or fixture.
report::RunResult dry_run(const Plan& plan, const RunSettings& settings);

}  // namespace twinproof::retest
