// What a run found, as plain values. Every report is a pure function of a RunResult.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kit/compare/core/comparison.h"
#include "twinproof/timing.h"

namespace twinproof::report {

enum class Verdict : uint8_t { kPass, kFail, kError, kSkip, kDryRun };

std::string_view name_of(Verdict verdict);

/// A value, and its 95% interval. One sample gives no interval.
struct Estimate {
  double value = 0;
  std::optional<double> low;
  std::optional<double> high;
};

/// The timing of one command. Times are seconds for one unit, or for the whole command if it has no counts.
struct Series {
  std::vector<int64_t> counts;  // two for a slope; one if the command timed itself
  std::vector<double> samples;
  /// Either an estimate, which is above zero, or the reason why there is none.
  std::optional<Estimate> estimate;
  std::string unresolved;
  /// For each sample, by how much the wait for a processor can have moved it. Empty where that is not known.
  std::vector<double> waits;
};

/// A time against that of another build or of a baseline.
struct Change {
  enum class Kind : uint8_t { kUnresolved, kSame, kFaster, kSlower };

  std::string against;  // "the baseline" or "the other build"
  Kind kind = Kind::kUnresolved;
  std::optional<Estimate> ratio;  // our time over theirs
  std::vector<double> their_samples;
  std::string unresolved;  // why, if it is
};

std::string_view name_of(Change::Kind kind);

/// The members are as in CallTime.
struct CallCost {
  double host_seconds = 0;
  double elapsed_seconds = 0;
  double hertz = 0;
  std::vector<KernelTime> kernels;
};

/// What is known of a function that was timed in process, beside its times.
struct CallTiming {
  std::string method;
  bool is_cold = true;
  std::string arguments;  // their types and shapes
  CallCost twin;
  CallCost against;
  std::optional<Estimate> speedup;
  Change::Kind verdict = Change::Kind::kUnresolved;
  /// What one call moves and computes, and how much of each the device was measured to do in a second. Each
  /// is 0 where it is not known.
  double bytes = 0;
  double flops = 0;
  double bandwidth = 0;
  double arithmetic = 0;
};

struct Timing {
  std::string unit;
  Series twin;
  std::optional<Series> against;
  std::vector<Change> changes;
  double load = 0;         // the one-minute load average, before
  std::string device_use;  // what the card was doing before
  /// What was timed: a hash of the command's words, and the model of the card or the processor. Each is empty
  /// where it is not known.
  std::string command;
  std::string device;
  std::optional<CallTiming> call;
};

struct StepResult {
  std::string name;
  Verdict verdict = Verdict::kPass;
  /// Whether the step checked anything that could have failed; a bare timing does not.
  bool is_check = false;
  std::vector<std::string> problems;  // why it did not pass
  std::vector<std::string> notes;
  std::vector<std::string> outputs;  // files kept in the entry's folder
  std::optional<compare::Comparison> comparison;
  std::map<std::string, compare::Comparison> against_baseline;  // by output
  std::optional<Timing> timing;
  /// In `twinproof parity`, the cases that ran and those of them that failed.
  int cases = 0;
  int failed_cases = 0;
  /// Of a proof: hashes of the arguments that it was given, and of the twin's results for them.
  std::string inputs_hash;
  std::string results_hash;
};

struct DeviceRecord {
  std::string id;
  std::string name;
  std::string uuid;
  std::string driver;
  std::string lock;

  bool operator==(const DeviceRecord&) const = default;
};

struct BackendRecord {
  std::string build;
  std::optional<DeviceRecord> device;
  std::string absent;  // the reason, if it is
  std::string engine;  // of bundles, in place of a build
  /// In a shard or a job, the hash of each program, library and script that its verdicts are about.
  std::map<std::string, std::string> code;

  bool operator==(const BackendRecord&) const = default;
};

struct EntryResult {
  std::string row;
  std::string what;
  std::string backend;
  std::string folder;  // inside the result folder
  Verdict verdict = Verdict::kError;
  std::string reason;  // for a verdict that no step gave
  std::vector<StepResult> steps;
  double seconds = 0;
  std::string replay;
  std::string log_tail;
  /// What the result depends on: a hash of its commands and settings, and one of each program, library and
  /// input.
  std::string recipe;
  std::map<std::string, std::string> files;
  bool reused = false;
  /// Of a bundle's test: one run of each engine that took part, by its name and its own clock.
  std::map<std::string, double> engine_seconds;
  /// Of a divided run, such as "job 812_3 on node4".
  std::string ran_in;
  /// When it began to run, in UTC.
  std::string time;
  /// Those of `files` that the run itself wrote.
  std::vector<std::string> made;
};

/// Removes from an entry whose verdict is FAIL or ERROR every speed-up, and every ratio that is in its
/// favour. What shows that it broke max_slowdown, or left it undecided, stays.
void withhold_gains(EntryResult& entry);

struct HostRecord {
  std::string twinproof;
  std::string time;
  std::string name;
  std::string processor;
  int cores = 0;
  double load = 0;
  std::string ledger;
  std::string commit;
  bool dirty = false;
  std::string command;
  std::map<std::string, BackendRecord> backends;
  std::string bundles;  // in place of a ledger
  std::string node;     // these two are Slurm's, inside a job
  std::string job;

  const std::string& place() const { return node.empty() ? name : node; }
};

/// Which part of a run a result is.
struct Shard {
  size_t index = 0;  // from 1
  size_t count = 0;
  /// Of the whole run's plan.
  std::string fingerprint;
  size_t all_entries = 0;
  /// Of its own entries among those.
  std::vector<size_t> places;
};

struct RunResult {
  HostRecord host;
  std::vector<EntryResult> entries;
  bool interrupted = false;
  std::string baseline;
  /// What else changed since the baseline: commit, programs, inputs, devices.
  std::vector<std::string> since_baseline;
  /// The reports that people read list only the first entries that went wrong, and count the rest.
  bool abridged = false;
  std::optional<Shard> shard;
  /// Of a divided run: each machine that took part, once for each set of devices that it used.
  std::vector<HostRecord> machines;
  /// Whether it may exit 0 although it checked and timed nothing.
  bool allows_unchecked = false;

  size_t count(Verdict verdict) const;
  /// Whether some entry passed or failed a check.
  bool has_checked() const;
  /// Whether a whole run checked and timed nothing. One shard cannot tell that.
  bool is_empty_handed() const;
  /// 2 for any ERROR and for a run that is empty-handed without leave, else 1 for any FAIL, else 0.
  int exit_code() const;
};

}  // namespace twinproof::report
