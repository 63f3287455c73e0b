// Running a suite's entries as Slurm jobs, each of which is this same command with --slurm-job. An entry is
// judged by its job's result file, and is an ERROR if the job did not run to its end.
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "kit/report/entry_folder.h"
#include "kit/report/result_folder.h"
#include "kit/run/run.h"
#include "kit/run/shards/merge.h"
#include "kit/run/shards/tested_files.h"
#include "kit/run/slurm/job.h"
#include "twinproof/error.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

using base::Seconds;
using report::EntryResult;
using report::Verdict;

/// Slurm gives a cancelled job 30 s by default (KillWait).
constexpr Seconds kLongestCancel{60};
/// NFS may deny a new file for as long as it caches its folder: 60 s by default (acdirmax).
constexpr Seconds kLongestFileDelay{65};
/// Outlasts a restart of the controller.
constexpr Seconds kLongestSilence{900};
constexpr Seconds kShortestPause{0.2};
constexpr Seconds kLongestPause{20};

/// Only one run at a time has a result folder, so this names its jobs, and those that a killed run left.
std::string job_name_for(const fs::path& out) {
  return "twinproof-" + base::hash_text(fs::weakly_canonical(out).native()).substr(0, 16);
}

/// Users' text reaches it only as arguments: the folder of jobs, the array's first number, the working
/// folder, and the command's own. Slurm numbers cards in bus order, and CUDA does so only if told.
std::string job_script(const Words& program) {
  return fmt::format(R"(#!/bin/sh
job=$1/$(($2 + SLURM_ARRAY_TASK_ID))
exec >"$job/{}" 2>&1
cd "$3" || exit
shift 3
export CUDA_DEVICE_ORDER=PCI_BUS_ID
exec {} --slurm-job="$job" "$@"
)",
                     JobFolder::kLogFile, base::shell_words(program));
}

std::string fate_of(const std::optional<JobState>& seen, const std::optional<std::string>& log) {
  if (!seen) return "was cancelled or lost";
  if (seen->state == "CANCELLED") return "was cancelled";
  if (seen->state == "TIMEOUT") return "reached its time limit";
  if (seen->state != "FAILED" && seen->state != "COMPLETED") return "ended as " + seen->state;
  if (!log) return "wrote nothing; the nodes must share the result folder";
  const std::string last_words = base::split(base::trim(*log), '\n').back();
  return "ended without a result" + (last_words.empty() ? "" : ": " + last_words);
}

/// The entries of a job's result by their folders, each with where it ran.
std::map<std::string, EntryResult> entries_of(const report::RunResult& part) {
  std::map<std::string, EntryResult> entries;
  for (const EntryResult& entry : part.entries)
    (entries[entry.folder] = entry).ran_in = fmt::format("job {} on {}", part.host.job, part.host.place());
  return entries;
}

void pause_for(Seconds time, int descriptor = -1) {
  pollfd event{descriptor, POLLIN, 0};
  ::poll(&event, 1, static_cast<int>(time.count() * 1000));
}

/// Leaves no job behind when it is destroyed. A place is a position in the run's result.
class SlurmRun {
 public:
  SlurmRun(Run& run, const ClusterLimits& limits)
      : run_(run),
        slurm_(*run.options.slurm),
        out_(run.options.out),
        result_(run.result),
        queue_(job_name_for(out_)),
        limits_(limits),
        is_kept_(result_.entries.size()) {}
  SlurmRun(const SlurmRun&) = delete;
  SlurmRun& operator=(const SlurmRun&) = delete;
  ~SlurmRun();

  void run_all();

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    size_t number;
    JobFolder folder;
    std::vector<size_t> places;
    std::string id;
    std::optional<Clock::time_point> ended;
    std::optional<Clock::time_point> last_pending;
  };

  std::string recipe_of(size_t place) const;
  /// Cancels every job and waits for their end.
  void clear_queue();
  void keep_earlier_results();
  void submit(const std::string& backend, size_t& next_number);
  void submit_array(const std::string& backend, std::vector<Job> jobs);
  void follow();
  /// Returns false if the job is still awaited.
  bool settle(Job& job, const std::optional<JobState>& seen);
  void give_up(const Job& job, const std::string& reason);
  void accept(size_t place, EntryResult entry, const report::RunResult& part);

  Run& run_;
  const SlurmOptions& slurm_;
  const fs::path& out_;
  report::RunResult& result_;
  Queue queue_;
  ClusterLimits limits_;
  TestedFiles tested_;
  std::vector<bool> is_kept_;
  std::vector<Job> awaited_;
  bool may_have_jobs_ = false;
};

SlurmRun::~SlurmRun() {
  try {
    if (may_have_jobs_) queue_.cancel();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the error that brought us here is told
  }
}

/// Another kind of node is another claim; more time or memory is not.
std::string SlurmRun::recipe_of(size_t place) const {
  Words words = slurm_.requests.at(result_.entries[place].backend).kind();
  words.insert(words.begin(),
               {run_.suite.recipe_of(run_.portion.places[place], run_.provenance), run_.journal->lineage()});
  return base::hash_text(base::shell_words(words));
}

void SlurmRun::run_all() {
  const base::FileTime started = base::earliest_file_time();
  if (fs::exists(report::ResultFolder::jobs_of(out_))) clear_queue();  // A run that was killed could not.
  if (run_.options.resume) {
    keep_earlier_results();
  } else {
    report::ResultFolder::discard_jobs(out_);
  }
  const std::map<size_t, JobFolder> earlier = JobFolder::all_in(out_);
  size_t next_number = earlier.empty() ? 1 : earlier.rbegin()->first + 1;
  for (const auto& [backend, request] : slurm_.requests) submit(backend, next_number);
  follow();
  if (run_.suite.outline().may_build) run_.workspace.allow_building(started);
  for (EntryResult& entry : result_.entries) {
    const auto difference = tested_.difference(entry.backend);
    if (difference && run_.withdraw(entry, *difference)) run_.keep(entry);
  }
}

void SlurmRun::clear_queue() {
  const Clock::time_point started = Clock::now();
  for (bool is_cancelled = false; Clock::now() - started < kLongestCancel; pause_for(kShortestPause)) {
    const auto jobs = queue_.jobs();
    if (jobs && std::ranges::all_of(*jobs, [](const auto& job) { return job.second.has_ended(); })) return;
    is_cancelled = is_cancelled || queue_.cancel();
  }
  throw Error("Slurm has not ended this folder's jobs; to cancel them: " +
              base::shell_words(queue_.cancel_command()));
}

void SlurmRun::keep_earlier_results() {
  std::map<std::string, size_t> open;  // places by folder
  for (size_t place = 0; place < result_.entries.size(); ++place) open[result_.entries[place].folder] = place;
  const std::map<size_t, JobFolder> folders = JobFolder::all_in(out_);
  // Only the last job that was given an entry speaks for it: the files are that job's.
  for (const auto& [number, job] : std::views::reverse(folders)) {
    const report::RunResult part = job.result().value_or(report::RunResult{});
    std::map<std::string, EntryResult> entries = entries_of(part);
    for (const auto& [folder, recipe] : job.order().recipes) {
      const auto asked = open.extract(folder);
      if (!asked || !entries.contains(folder) || recipe != recipe_of(asked.mapped())) continue;
      EntryResult& entry = entries.at(folder);
      if (!run_.still_holds(entry)) continue;
      entry.what = result_.entries[asked.mapped()].what;
      entry.reused = true;
      is_kept_[asked.mapped()] = true;
      accept(asked.mapped(), std::move(entry), part);
    }
  }
}

void SlurmRun::submit(const std::string& backend, size_t& next_number) {
  std::vector<std::vector<size_t>> shares;
  for (size_t place = 0, dealt = 0; place < result_.entries.size(); ++place) {
    if (is_kept_[place] || result_.entries[place].backend != backend) continue;
    if (shares.size() < slurm_.most_jobs) shares.emplace_back();
    shares[dealt++ % slurm_.most_jobs].push_back(place);
  }
  std::vector<Job> array;
  for (const std::vector<size_t>& share : shares) {
    const size_t number = next_number++;
    const JobFolder folder(report::ResultFolder::jobs_of(out_) / std::to_string(number));
    Order order{run_.portion.fingerprint};
    for (const size_t place : share) order.recipes[result_.entries[place].folder] = recipe_of(place);
    folder.write_order(order);
    for (const auto& [name, recipe] : order.recipes) report::clear_entry_folder(out_, name);
    array.push_back({number, folder, share});
    if (array.size() == limits_.largest_array || &share == &shares.back())
      submit_array(backend, std::exchange(array, {}));
  }
}

void SlurmRun::submit_array(const std::string& backend, std::vector<Job> jobs) {
  const fs::path folder = report::ResultFolder::jobs_of(out_);
  Words arguments = {folder, std::to_string(jobs.front().number), fs::current_path()};
  const Words& command = run_.options.command;
  const auto first_argument = command.begin() + static_cast<ptrdiff_t>(run_.options.program_words);
  arguments.insert(arguments.end(), first_argument, command.end());
  std::string id;
  try {
    if (run_.interrupt.raised()) throw Error("interrupted");
    base::write_file(folder / "job.sh", job_script({command.begin(), first_argument}));
    may_have_jobs_ = true;
    id = queue_.submit(slurm_.requests.at(backend), jobs.size(), folder / "job.sh", arguments);
  } catch (const Error& error) {  // such as a limit on a user's jobs; the others go on
    for (const Job& job : jobs) give_up(job, fmt::format("its job was not submitted: {}", error.what()));
    return;
  }
  run_.observer.say(
      fmt::format("Submitted array {}: {} for {}", id, base::counted(jobs.size(), "job"), backend));
  for (size_t task = 0; task < jobs.size(); ++task) {
    jobs[task].id = fmt::format("{}_{}", id, task);
    awaited_.push_back(std::move(jobs[task]));
  }
}

void SlurmRun::follow() {
  const Clock::time_point started = Clock::now();
  Clock::time_point answered = started;
  std::set<std::string> told;
  const auto tell_once = [&](const std::string& news) {
    if (told.insert(news).second) run_.observer.say(news);
  };
  while (!awaited_.empty() && !run_.interrupt.raised() && Clock::now() - answered < kLongestSilence) {
    // The longer a run has taken, the less often it troubles the controller.
    pause_for(std::clamp(Seconds(Clock::now() - started) / 20, kShortestPause, kLongestPause),
              run_.interrupt.descriptor());
    const auto jobs = queue_.jobs();
    if (!jobs) {
      tell_once("Slurm does not answer; still trying");
      continue;
    }
    answered = Clock::now();
    for (Job& job : std::exchange(awaited_, {})) {
      const auto seen = jobs->contains(job.id) ? std::optional(jobs->at(job.id)) : std::nullopt;
      if (seen && seen->state == "PENDING" && seen->reason != "None") tell_once("Waiting: " + seen->reason);
      if (!settle(job, seen)) awaited_.push_back(std::move(job));
    }
  }
  if (awaited_.empty()) return;

  run_.observer.say("Cancelling " + base::counted(awaited_.size(), "job"));
  try {
    clear_queue();
  } catch (const Error& error) {
    run_.observer.say(error.what());
  }
  for (const Job& job : std::exchange(awaited_, {})) {
    give_up(job,
            fmt::format(fmt::runtime(run_.interrupt.raised() ? "interrupted, so job {} was cancelled"
                                                             : "job {} was lost: Slurm stopped answering"),
                        job.id));
  }
}

bool SlurmRun::settle(Job& job, const std::optional<JobState>& seen) {
  if (seen) job.last_pending = seen->state == "PENDING" ? std::optional(Clock::now()) : std::nullopt;
  if (seen && !seen->has_ended()) return false;
  // Slurm signals every process of a job that it stops, and a command may answer that by exiting with 0.
  const bool was_stopped = seen && seen->state != "COMPLETED" && seen->state != "FAILED";
  if (const auto part = was_stopped ? std::nullopt : job.folder.result()) {
    std::map<std::string, EntryResult> entries = entries_of(*part);
    const auto folder_at = [&](size_t place) { return result_.entries[place].folder; };
    if (std::ranges::all_of(job.places, [&](size_t place) { return entries.contains(folder_at(place)); })) {
      for (const size_t place : job.places) accept(place, std::move(entries.at(folder_at(place))), *part);
      return true;
    }
  }
  const Clock::time_point ended = job.ended.emplace(job.ended.value_or(Clock::now()));
  // A job that Slurm has forgotten may have completed, unless it was waiting so lately that Slurm would know.
  const bool never_ran = job.last_pending && ended - *job.last_pending < Seconds(limits_.memory_seconds) &&
                         !job.folder.log_tail();
  if ((seen ? seen->state == "COMPLETED" : !never_ran) && Clock::now() - ended < kLongestFileDelay)
    return false;
  give_up(job, fmt::format("job {}{} {}", job.id, seen && !seen->node.empty() ? " on " + seen->node : "",
                           fate_of(seen, job.folder.log_tail())));
  return true;
}

void SlurmRun::give_up(const Job& job, const std::string& reason) {
  job.folder.discard_result();
  const std::string log = job.folder.log_tail().value_or("");
  for (const size_t place : job.places) {
    EntryResult& entry = result_.entries[place];
    entry.verdict = Verdict::kError;
    entry.reason = reason;
    entry.log_tail = fmt::format("{}# ERROR: {}\n", log, reason);
    run_.conclude(entry);
    // What the job's commands printed stays; a verdict that it wrote for the entry does not.
    const fs::path folder = out_ / entry.folder;
    const fs::path file = folder / "log.txt";
    report::check_entry_folder(out_, entry.folder);
    base::make_folders(folder);
    fs::remove(folder / report::kEntryFile);
    base::write_file(
        file, (fs::exists(file) ? base::read_file(file)
                                : fmt::format("# {} on {}\n", base::one_line(entry.row), entry.backend)) +
                  entry.log_tail);
    run_.observer.finished(entry);
  }
}

void SlurmRun::accept(size_t place, EntryResult entry, const report::RunResult& part) {
  absorb(result_, part);
  tested_.add(entry, part.host);
  run_.observer.finished(result_.entries[place] = std::move(entry));
}

}  // namespace

ClusterLimits check_requests(const SlurmOptions& slurm) {
  const ClusterLimits limits = Queue::limits();
  for (const auto& [backend, request] : slurm.requests) {
    try {
      Queue("twinproof").check(request);
    } catch (const Error& error) {
      Words asked = request.options;
      if (!request.gres.empty()) asked.push_back("--gres=" + request.gres);
      if (!request.constraint.empty()) asked.push_back("--constraint=" + request.constraint);
      throw Error(fmt::format("no job was submitted; the request for {}{} is refused: {}", backend,
                              asked.empty() ? "" : " (" + base::shell_words(asked) + ")", error.what()));
    }
  }
  return limits;
}

void run_on_slurm(Run& run, const ClusterLimits& limits) { SlurmRun(run, limits).run_all(); }

}  // namespace twinproof::run
