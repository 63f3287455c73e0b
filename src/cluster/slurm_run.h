// A run whose entries are done by Slurm jobs, each of which is this same command with --slurm-job.
#pragma once

#include <functional>

#include "cluster/job.h"
#include "cluster/slurm.h"
#include "cluster/tested_files.h"
#include "host/interrupt.h"
#include "report/result_folder.h"

namespace twinproof::cluster {

struct Submission {
  std::filesystem::path out;
  /// The program with its command's name, and the arguments that follow those.
  Words program;
  Words arguments;
  Work work;
  /// One for each entry: a hash of all that its result depends on, as far as this machine can tell.
  Words stamps;
  std::map<std::string, Request> requests;  // by backend
  /// For each backend.
  size_t most_jobs = 1;
  bool resume = false;
  /// Asked under `resume` about a result that is no ERROR and whose stamp is unchanged.
  std::function<bool(const report::EntryResult&)> still_holds = [](const auto&) { return true; };

  std::function<void(const std::string&)> on_news;
  std::function<void(const report::EntryResult&)> on_result;
};

/// Holds the result folder until destroyed, and leaves no job behind.
class SlurmRun {
 public:
  /// Throws, with nothing submitted or changed, if Slurm would refuse a backend's jobs.
  explicit SlurmRun(Submission submission);
  SlurmRun(const SlurmRun&) = delete;
  SlurmRun& operator=(const SlurmRun&) = delete;
  ~SlurmRun();

  /// Gives every entry a result, after SIGINT or SIGTERM too, and returns `frame` with those. An entry is
  /// judged by its job's result file, and is ERROR if the job did not run to its end.
  report::RunResult run(report::RunResult frame);

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    size_t number;
    JobFolder folder;
    std::vector<size_t> places;
    std::string id;
    std::optional<Clock::time_point> ended;
  };

  size_t checked_array_size() const;
  std::string stamp_of(size_t place) const;
  /// Cancels every job and waits for their end.
  void clear_queue();
  void keep_earlier_results();
  void submit(const std::string& backend, size_t& next_number);
  void submit_array(const std::string& backend, std::vector<Job> jobs);
  void follow();
  /// False if the job is still awaited.
  bool settle(Job& job, const std::optional<JobState>& seen);
  void give_up(const Job& job, const std::string& reason);
  void accept(size_t place, report::EntryResult entry, const report::RunResult& part);

  Submission submission_;
  Queue queue_;
  size_t largest_array_;
  host::Interrupt interrupt_;
  report::ResultFolder folder_;
  report::RunResult result_;
  TestedFiles tested_;
  std::vector<bool> is_kept_;
  std::vector<Job> awaited_;
  bool may_have_jobs_ = false;
};

}  // namespace twinproof::cluster
