#include "cli/common/suite_flags.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "base/text.h"
#include "cli/common/signals.h"
#include "cli/common/status_line.h"
#include "devices/gpu_backends.h"
#include "kit/report/formats.h"
#include "kit/run/slurm/job.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

/// Of the values "[BACKEND=]VALUE": those for every backend, and then those for this one.
Words values_for(const std::string& backend, const Words& values, const Words& names, const char* flag) {
  Words general;
  Words own;
  for (const std::string& value : values) {
    const std::string name = value.substr(0, value.find('='));
    if (name == value || name.starts_with('-')) {
      general.push_back(value);
    } else if (name == backend) {
      own.push_back(value.substr(name.size() + 1));
    } else if (std::ranges::count(names, name) == 0) {
      throw Error(
          fmt::format("{} {}: there is no backend '{}'; {}", flag, value, name, base::suggest(name, names)));
    }
  }
  general.insert(general.end(), own.begin(), own.end());
  return general;
}

/// Returns the command without these flags, which take a value, and without those that divide or resume it.
Words without_flags(const Words& command, Words flags) {
  flags.insert(flags.end(),
               {"--out", "--shard", "--gres", "--constraint", "--sbatch", "--slurm-jobs", "--slurm-job"});
  Words rest;
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string flag = command[i].substr(0, command[i].find('='));
    if (std::ranges::count(flags, flag) > 0) {
      i += flag == command[i] ? 1 : 0;
    } else if (flag != "--resume" && flag != "--slurm") {
      rest.push_back(command[i]);
    }
  }
  return rest;
}

/// Prints a line for each finished entry and each wait, above a status line with what is running now.
class Progress final : public run::Observer {
 public:
  void started(size_t entries) override { entries_ = entries; }

  void working(const std::string& row, const std::string& backend, const std::string& on) override {
    update(backend, row + ", " + on, "");
  }

  void waiting(const std::string& row, const std::string& backend, const std::string& message) override {
    update(backend, row + ", waiting", fmt::format("{} on {}: {}", row, backend, message));
  }

  void finished(const report::EntryResult& result) override {
    const std::string cost = result.reused          ? " (kept)"
                             : result.steps.empty() ? ""
                                                    : fmt::format(" ({:.1f} s)", result.seconds);
    const std::string line =
        fmt::format("[{}/{}] {:<5} {} on {}{}{}", ++done_, entries_, name_of(result.verdict), result.row,
                    result.backend, cost, result.ran_in.empty() ? "" : ", " + result.ran_in);
    const bool is_absent = result.verdict == report::Verdict::kSkip && result.steps.empty();
    update(result.backend, "", is_absent ? "" : line);
  }

  void say(const std::string& line) override { update("", "", line); }

 private:
  void update(const std::string& backend, const std::string& work, const std::string& line) {
    const std::scoped_lock lock(mutex_);
    running_[backend] = work;
    std::erase_if(running_, [](const auto& item) { return item.second.empty(); });
    std::string status = running_.empty() ? "" : fmt::format("[{}/{}]", done_.load(), entries_);
    for (const auto& [name, what] : running_) status += fmt::format("  {}: {}", name, what);
    status_.show(status);
    if (!line.empty()) status_.say(line);
  }

  std::mutex mutex_;
  StatusLine status_;
  size_t entries_ = 0;
  std::atomic<size_t> done_ = 0;
  std::map<std::string, std::string> running_;  // by backend
};

}  // namespace

void SuiteFlags::declare(Parser& parser, const std::string& out_by_default,
                         const std::string& jobs_by_default) {
  parser.text("--out", "DIR", out, fmt::format("The result folder ({})", out_by_default));
  parser.flag("--resume", resume, "Keep the results in --out (or the newest folder) that still hold");
  parser.flag("--no-skips", no_skips, "Any SKIP is an ERROR, and so is a skipped timing");
  parser.flag("--allow-unchecked", allow_unchecked, "Exit 0 even if nothing was checked or timed");
  parser.texts("--shard", "I/N", shards, "Do only the I-th of N shares; twinproof merge joins their results");
  parser.flag("--slurm", slurm, "Run as Slurm job arrays, and gather the results");
  parser.texts("--gres", "[BACKEND=]GRES", gres, "What each job asks for, or none (gpu:1 for a GPU backend)");
  parser.texts("--constraint", "[BACKEND=]FEATURES", constraints, "The nodes that a job may run on");
  parser.texts("--sbatch", "[BACKEND=]OPTION", sbatch,
               "Another option for sbatch, as in --sbatch=--time=30; may be repeated");
  parser.whole("--slurm-jobs", most_jobs, 1, 1'000'000,
               fmt::format("The most jobs for each backend ({})", jobs_by_default));
  parser.hidden("--slurm-job", job);
}

void SuiteFlags::check(const std::string& device_flag) const {
  const bool is_plain =
      gres.empty() && constraints.empty() && sbatch.empty() && most_jobs == 0 && job.empty();
  if (!slurm && !is_plain) throw Error("--gres, --constraint, --sbatch and --slurm-jobs need --slurm");
  if (!shards.empty() && shards.back().empty()) throw Error("--shard needs I/N, such as 2/4");
  if (slurm && !device_flag.empty())
    throw Error(fmt::format("with --slurm, Slurm chooses the device: give --gres, not {}", device_flag));
}

run::Options SuiteFlags::options(const Words& names, Arguments arguments, const Words& selecting) const {
  Words command = {base::program_path()};
  command.insert(command.end(), names.begin(), names.end());
  command.insert(command.end(), arguments.begin() + 1, arguments.end());
  return {.out = job.empty() ? path_from_caller(out) : run::JobFolder(job).out(),
          .resume = resume && job.empty(),
          .no_skips = no_skips,
          .allows_unchecked = allow_unchecked,
          .command = command,
          .program_words = 1 + names.size(),
          .replay = without_flags(command, selecting),
          .shard = shards.empty() ? "" : shards.back(),
          .job = job};
}

std::filesystem::path SuiteFlags::default_out(const std::filesystem::path& parent,
                                              const std::filesystem::path& root) const {
  using report::ResultFolder;
  return resume ? run::newest_result_folder(parent)
                : ResultFolder::make(parent, ResultFolder::name_for(root));
}

run::Resources SuiteFlags::request_for(const ledger::Plan& plan, const Words& backends,
                                       const std::string& name, bool needs_gpu) const {
  const ledger::BackendTable backend =
      plan.backends.contains(name) ? plan.backends.at(name) : ledger::BackendTable{name};
  std::set<std::string> known(backends.begin(), backends.end());
  known.insert(devices::kGpuBackends.begin(), devices::kGpuBackends.end());
  known.insert("cpu");
  for (const auto& [declared, table] : plan.backends) known.insert(declared);
  const Words names(known.begin(), known.end());
  run::Resources request = run::Resources::from_environment();
  // Our own keys and flags say all that is wanted. sbatch's may ask for something else than a card.
  bool is_complete = false;
  const auto add = [&](const Words& options, const Words& resources, const Words& features) {
    request.add(options);
    const auto is_gres = [](const std::string& option) { return option.starts_with("--gres="); };
    is_complete = !resources.empty() || (is_complete && std::ranges::none_of(options, is_gres));
    for (const auto& [flag, values] : {std::pair{"--gres", resources}, {"--constraint", features}}) {
      if (values.empty()) continue;
      if (values.back().empty()) throw Error(fmt::format("{} needs a value, or none", flag));
      request.add({fmt::format("{}={}", flag, values.back())});
    }
  };
  const auto if_set = [](const std::string& value) { return value.empty() ? Words() : Words{value}; };
  add(backend.sbatch, if_set(backend.gres), if_set(backend.constraint));
  add(values_for(name, sbatch, names, "--sbatch"), values_for(name, gres, names, "--gres"),
      values_for(name, constraints, names, "--constraint"));
  if (needs_gpu && !is_complete && !request.has_gpu())
    request.gres += request.gres.empty() ? "gpu:1" : ",gpu:1";
  return request;
}

run::SlurmOptions SuiteFlags::slurm_options(const ledger::Plan& plan, const Words& backends,
                                            size_t jobs_by_default) const {
  run::SlurmOptions options{.most_jobs = most_jobs > 0 ? static_cast<size_t>(most_jobs) : jobs_by_default};
  for (const std::string& name : backends)
    options.requests[name] = request_for(plan, backends, name, devices::is_gpu_backend(name));
  return options;
}

report::RunResult run_with_progress(run::Suite& suite, const run::Portion& portion,
                                    const run::Options& options, bool keeps_reports) {
  std::signal(SIGPIPE, SIG_IGN);  // A reader of our progress that goes away must not cost the reports.
  base::Interrupt interrupt;
  const InterruptOnSignals connection(interrupt);
  Progress progress;
  report::RunResult result = run_suite(suite, portion, options, progress, interrupt);
  if (keeps_reports) fmt::print(stderr, "Reports and logs: {}\n\n", options.out.string());
  return result;
}

report::RunResult run_and_print(run::Suite& suite, const run::Portion& portion, const run::Options& options) {
  report::RunResult result = run_with_progress(suite, portion, options);
  fmt::print("{}", report::terminal(result, wants_colour(STDOUT_FILENO)));
  return result;
}

}  // namespace twinproof::cli
