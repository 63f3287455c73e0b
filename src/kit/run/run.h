// One run in progress, as the driver's parts share it.
#pragma once

#include "kit/report/formats.h"
#include "kit/run/driver.h"
#include "kit/run/watch/journal.h"

namespace twinproof::run {

struct Run {
  Suite& suite;
  const Portion& portion;
  const Options& options;
  Observer& observer;
  const base::Interrupt& interrupt;
  const base::Secrets& secrets;
  /// It has an entry for each place of the portion.
  report::RunResult result;
  Provenance provenance;
  Workspace workspace;
  CodeWatch code = {};
  /// A Slurm job has none.
  std::optional<Journal> journal = std::nullopt;

  /// Whether --require or --no-skips makes an ERROR of this result.
  bool forbids_skip_in(const report::EntryResult& entry) const;
  /// Whether an earlier result's own files and kept outputs are as they were.
  bool still_holds(const report::EntryResult& entry);

  /// Applies the rules on skips, adds the command that replays a failure, and masks the secrets.
  void conclude(report::EntryResult& entry) const;
  /// Turns a PASS or a FAIL into an ERROR, because it is about more than one build. Returns whether it did.
  bool withdraw(report::EntryResult& entry, const std::string& cause) const;
  /// Writes the verdict into the entry's folder and into the journal.
  void keep(const report::EntryResult& entry);
};

void run_here(Run& run);

/// Throws if Slurm would refuse a backend's jobs.
ClusterLimits check_requests(const SlurmOptions& slurm);
void run_on_slurm(Run& run, const ClusterLimits& limits);

}  // namespace twinproof::run
