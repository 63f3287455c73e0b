// Slurm, through its own commands: sbatch, squeue, scancel and scontrol.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace twinproof::cluster {

using Words = std::vector<std::string>;

/// What each job of one backend asks for.
struct Request {
  std::string gres;  // these two may be empty
  std::string constraint;
  Words options;  // further ones for sbatch
};

/// A job as the queue shows it.
struct JobState {
  std::string state;  // "PENDING", "TIMEOUT", …
  std::string node;
  std::string reason;  // why it waits

  bool has_ended() const;
};

/// This user's jobs of one name. It never sees or touches another.
class Queue {
 public:
  explicit Queue(std::string name) : name_(std::move(name)) {}

  /// The most jobs in one array. Throws if there is no Slurm, or it does not answer.
  static size_t largest_array();

  /// Throws, in Slurm's words, if it would refuse a job.
  void check(const Request& request) const;

  /// Submits `count` jobs, each of which runs `script` with `arguments`. Returns the array's id, or throws.
  std::string submit(const Request& request, size_t count, const std::filesystem::path& script,
                     const Words& arguments) const;

  /// By id, such as "812_3". Slurm forgets a job some time after its end, and may do so at once if it never
  /// started. Nothing if it does not answer.
  std::optional<std::map<std::string, JobState>> jobs() const;

  /// Cancels them all; false if Slurm did not take that.
  bool cancel() const;
  Words cancel_command() const;

 private:
  Words sbatch_command(const Request& request) const;

  std::string name_;
};

}  // namespace twinproof::cluster
