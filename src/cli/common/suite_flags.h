// The flags of every command that runs a suite, and the printing of its result.
#pragma once

#include "cli/common/parser.h"
#include "kit/ledger/plan/plan.h"
#include "kit/run/driver.h"

namespace twinproof::cli {

using Words = std::vector<std::string>;

struct SuiteFlags {
  std::string out;
  bool resume = false, no_skips = false, allow_unchecked = false, slurm = false;
  Words shards, gres, constraints, sbatch;
  int most_jobs = 0;
  /// It is set in a job, which gets the flags of the run that submitted it.
  std::string job;

  /// The texts are for the help of --out and of --slurm-jobs.
  void declare(Parser& parser, const std::string& out_by_default, const std::string& jobs_by_default);
  /// Throws for flags that do not go together. `device_flag` names one that was given to choose a device.
  void check(const std::string& device_flag) const;

  bool submits() const { return slurm && job.empty(); }

  /// `names` are the words before the command's own `arguments`, and `selecting` are those of its flags that
  /// a replay replaces. The result folder is empty if none was named.
  run::Options options(const Words& names, Arguments arguments, const Words& selecting) const;
  /// Returns the result folder under `parent` for a run that names none: the newest with --resume, else a new
  /// one.
  std::filesystem::path default_out(const std::filesystem::path& parent,
                                    const std::filesystem::path& root) const;

  /// Takes the flags over the ledger's keys, and those over one GPU if `needs_gpu`.
  run::Resources request_for(const ledger::Plan& plan, const Words& backends, const std::string& name,
                             bool needs_gpu) const;
  /// Asks for a GPU for each GPU backend among `backends`.
  run::SlurmOptions slurm_options(const ledger::Plan& plan, const Words& backends,
                                  size_t jobs_by_default) const;

  /// To Slurm, a job that leaves its result has worked.
  int exit_code(int of_the_result) const { return job.empty() ? of_the_result : kFine; }
};

/// Runs the suite and shows its progress, until it ends or a signal asks it to stop.
report::RunResult run_with_progress(run::Suite& suite, const run::Portion& portion,
                                    const run::Options& options, bool keeps_reports = true);
/// Does the same, and prints the table of its results.
report::RunResult run_and_print(run::Suite& suite, const run::Portion& portion, const run::Options& options);

}  // namespace twinproof::cli
