// This talks to Slurm through its own commands: sbatch, squeue, scancel and scontrol.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kit/run/slurm/resources.h"

namespace twinproof::run {

struct JobState {
  std::string state;  // Examples are "PENDING" and "TIMEOUT".
  std::string node;
  std::string reason;  // This says why the job waits.

  bool has_ended() const;
};

struct ClusterLimits {
  size_t largest_array = 0;
  /// Slurm remembers a job that ran for at least this long after its end.
  size_t memory_seconds = 0;
};

/// A Queue holds this user's jobs of one name, and never sees or touches another job.
class Queue {
 public:
  explicit Queue(std::string name) : name_(std::move(name)) {}

  /// Throws if there is no Slurm, or it does not answer.
  static ClusterLimits limits();

  /// Throws, in Slurm's words, if it would refuse a job.
  void check(const Resources& request) const;

  /// Submits `count` jobs, each of which runs `script` with `arguments`. Returns the array's id, or throws.
  std::string submit(const Resources& request, size_t count, const std::filesystem::path& script,
                     const Words& arguments) const;

  /// Returns the jobs by id, such as "812_3", or nothing if Slurm does not answer. Slurm forgets a job some
  /// time after its end, and may do so at once if it never started.
  std::optional<std::map<std::string, JobState>> jobs() const;

  /// Cancels all the jobs, and returns whether Slurm accepted that.
  bool cancel() const;
  Words cancel_command() const;

 private:
  Words sbatch_command(const Resources& request) const;

  std::string name_;
};

}  // namespace twinproof::run
