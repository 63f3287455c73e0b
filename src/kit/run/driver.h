// Running a suite, on this machine or as Slurm jobs, into a result folder.
#pragma once

#include "kit/run/slurm/queue.h"
#include "kit/run/suite.h"

namespace twinproof::run {

struct SlurmOptions {
  /// What the jobs of each backend ask for, and how many of them there may be.
  std::map<std::string, Resources> requests;
  size_t most_jobs = 1;
};

struct Options {
  std::filesystem::path out;
  devices::LockSettings locks;
  bool resume = false;
  /// A SKIP on these backends is an ERROR.
  Words required;
  /// Any entry or step that is skipped is an ERROR.
  bool no_skips = false;
  bool allows_unchecked = false;
  /// The command that started the run. Its first `program_words` name the program and the subcommand.
  Words command;
  size_t program_words = 2;
  /// The part of the command that replays an entry once that is selected.
  Words replay;

  /// "I/N" to do only that shard.
  std::string shard;
  std::optional<SlurmOptions> slurm;
  /// The job's own folder, if this process is a Slurm job of such a run.
  std::filesystem::path job;

  bool is_divided() const { return slurm || !shard.empty() || !job.empty(); }
  /// Where this process's reports and scratch files go.
  const std::filesystem::path& own_folder() const { return job.empty() ? out : job; }
};

/// The entries that this process is to run or to submit.
struct Portion {
  std::vector<size_t> places;
  std::optional<report::Shard> shard;
  /// That of the whole run, if it is divided.
  std::string fingerprint;
};

/// Throws for a shard that cannot be, and for a job whose suite has changed since it was submitted.
Portion portion_of(const Suite& suite, const Options& options);

/// Gives each entry of the portion a result, and writes the reports. Once `interrupt` is raised, it ends the
/// running commands or jobs, and still returns and writes a whole result.
report::RunResult run_suite(Suite& suite, const Portion& portion, const Options& options, Observer& observer,
                            const base::Interrupt& interrupt);

/// Returns each entry of the portion as DRY-RUN.
report::RunResult dry_run(const Suite& suite, const Portion& portion, const Options& options);

/// Returns the newest result folder under `parent` that a run has begun. Throws if there is none.
std::filesystem::path newest_result_folder(const std::filesystem::path& parent);

}  // namespace twinproof::run
