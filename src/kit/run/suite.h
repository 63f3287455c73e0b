// A suite is a list of entries that each get a verdict: the rows of a ledger, the tests of a bundle tree, or
// the kernels of `parity`. The suite knows how to run one entry. kit/run/driver.h does all else for it:
// shards, Slurm jobs, --resume, the rules on skips, and the reports. The driver first reads the suite's
// outline. If the entries are to run on this machine, it then calls `open` once and `run` for each entry.
#pragma once

#include "base/secrets.h"
#include "devices/choice.h"
#include "devices/turns.h"
#include "kit/report/results.h"
#include "kit/run/watch/code_watch.h"

namespace twinproof::run {

using Words = std::vector<std::string>;

/// Is told what is happening, from several threads.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void started(size_t /*entries*/) {}
  virtual void working(const std::string& /*row*/, const std::string& /*backend*/,
                       const std::string& /*on*/) {}
  virtual void waiting(const std::string& /*row*/, const std::string& /*backend*/,
                       const std::string& /*why*/) {}
  virtual void finished(const report::EntryResult& result) = 0;
  /// Takes news about the run as a whole.
  virtual void say(const std::string& /*line*/) {}
};

/// What the driver lends to the entries of one run.
struct Context {
  /// The result folder, and a folder that is removed when the run ends.
  std::filesystem::path out;
  std::filesystem::path scratch;
  const base::Interrupt& interrupt;
  Observer& observer;
  const base::Secrets& secrets;
  devices::Turns& turns;
  Provenance& provenance;
  Workspace& workspace;
  CodeWatch& code;

  /// Waits for the right to work beside others, under `lock` unless that is empty, and says for whom.
  devices::Turn take_turn(const std::string& lock, const std::string& row, const std::string& backend) const {
    return turns.work(lock, {row + " on " + backend,
                             [&](const std::string& message) { observer.waiting(row, backend, message); }});
  }
};

inline std::optional<report::DeviceRecord> record_of(const devices::Choice& choice) {
  if (!choice.device) return std::nullopt;
  const devices::Device& device = *choice.device;
  return {{device.id, device.name, device.uuid, device.driver, choice.lock.empty() ? "none" : choice.lock}};
}

/// What is known of a suite without looking at any device.
struct Outline {
  /// Each has its names and its folder, and no verdict.
  std::vector<report::EntryResult> entries;
  /// The folder whose commit the results are about.
  std::filesystem::path root;
  /// For the record: the ledger or the bundle tree, and the baseline.
  std::string ledger;
  std::string bundles;
  std::string baseline;
  bool allows_unchecked = false;
  base::Secrets secrets;

  /// The folders of kit/run/watch/workspace.h; none if no command of the user's runs.
  std::vector<std::filesystem::path> workspace;
  /// The folder from which those commands name their files.
  std::filesystem::path home;
  /// A file there that need not stay the same, because the recipes cover what it says.
  std::filesystem::path source;
  /// The build of each backend whose entries use one.
  std::map<std::string, std::filesystem::path> builds;
  /// Whether some entry has a command that may build what the others use.
  bool may_build = false;
};

/// An entry is named by its place in the outline.
class Suite {
 public:
  virtual ~Suite() = default;

  virtual const Outline& outline() const = 0;
  /// Hashes all entries and what judges them, to the same value on any machine and in any checkout.
  virtual std::string fingerprint() const = 0;
  /// Hashes what decides the entry's result, apart from the machine, the workspace and the result's `files`.
  virtual std::string recipe_of(size_t place, Provenance& provenance) = 0;
  /// Returns the user's commands that the entry runs.
  virtual std::vector<base::Command> commands_of(size_t /*place*/) const { return {}; }
  /// Returns the arguments that make the program run this entry alone, or none if the entry has its own
  /// replay.
  virtual Words selection_of(const report::EntryResult& /*entry*/) const { return {}; }
  /// Whether the files that the entry kept in the result folder `out` are still there.
  virtual bool has_files(const report::EntryResult& /*result*/, const std::filesystem::path& /*out*/) const {
    return true;
  }

  /// Finds the devices of these entries, and returns a record for each backend. `context` outlives the run.
  virtual std::map<std::string, report::BackendRecord> open(const Context& context,
                                                            const std::vector<size_t>& places) = 0;
  /// Entries of one queue run in turn, and the queues run side by side. An entry that is already known not to
  /// run has no queue, and gets its result first.
  virtual std::optional<std::string> queue_of(size_t /*place*/) const { return ""; }
  /// Runs the entry. If it leaves a log in its folder, the driver adds the verdict and result.json.
  virtual report::EntryResult run(size_t place) = 0;

  /// Draws the conclusions that need all the results.
  virtual void conclude(report::RunResult& /*result*/) const {}
};

}  // namespace twinproof::run
