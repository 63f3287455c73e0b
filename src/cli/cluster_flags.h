// What `run` and `bundle verify` share in order to use more than one machine.
#pragma once

#include "cli/parser.h"
#include "cli/progress.h"
#include "cluster/slurm_run.h"

namespace twinproof::cli {

/// The entries that this process is to do, or to submit.
struct Portion {
  std::vector<size_t> places;
  std::optional<report::Shard> shard;
};

struct ClusterFlags {
  std::vector<std::string> shards, gres, constraints, options;
  bool slurm = false;
  int most_jobs = 0;
  /// Set in a job, which gets the flags of the run that submitted it.
  std::string job;

  /// `jobs_by_default` is for the help of --slurm-jobs.
  void declare(Parser& parser, const std::string& jobs_by_default);
  /// Throws for flags that do not go together. `device_flag` names one that was given to choose a device.
  void check(const std::string& device_flag) const;

  bool divides() const { return slurm || !shards.empty(); }
  bool submits() const { return slurm && job.empty(); }

  Portion portion_of(const cluster::Work& work) const;

  /// In a job, each node has a folder of its own unless the user chose one, since nodes share their homes.
  std::filesystem::path lock_folder(const std::string& chosen) const;

  /// The flags over the ledger's keys, and those over one GPU if `needs_gpu`. `names` are all the backends.
  cluster::Request request_for(const retest::Backend& backend, bool needs_gpu,
                               const retest::Words& names) const;

  /// With what every command's submission has. `command` starts with `program_words` that name it.
  cluster::Submission submission(cluster::Work work, const std::filesystem::path& out,
                                 const retest::Words& command, size_t program_words, size_t jobs_by_default,
                                 Progress& progress) const;
};

/// The command without these flags, which take a value, nor those of ClusterFlags or --resume.
retest::Words without_flags(const retest::Words& command, retest::Words flags);

}  // namespace twinproof::cli
