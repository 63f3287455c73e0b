#include "cli/cluster_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/machine.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

using retest::Words;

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
          fmt::format("{} {}: there is no backend '{}'; {}", flag, value, name, host::suggest(name, names)));
    }
  }
  general.insert(general.end(), own.begin(), own.end());
  return general;
}

}  // namespace

void ClusterFlags::declare(Parser& parser, const std::string& jobs_by_default) {
  parser.texts("--shard", "I/N", shards, "Do only the I-th of N shares; twinproof merge joins their results");
  parser.flag("--slurm", slurm, "Run as Slurm job arrays, and gather the results");
  parser.texts("--gres", "[BACKEND=]GRES", gres, "What each job asks for, or none (gpu:1 for a GPU backend)");
  parser.texts("--constraint", "[BACKEND=]FEATURES", constraints, "The nodes that a job may run on");
  parser.texts("--sbatch", "[BACKEND=]OPTION", options,
               "Another option for sbatch, as in --sbatch=--time=30; may be repeated");
  parser.whole("--slurm-jobs", most_jobs, 1, 1'000'000,
               fmt::format("The most jobs for each backend ({})", jobs_by_default));
  parser.hidden("--slurm-job", job);
}

void ClusterFlags::check(const std::string& device_flag) const {
  const bool is_plain =
      gres.empty() && constraints.empty() && options.empty() && most_jobs == 0 && job.empty();
  if (!slurm && !is_plain) throw Error("--gres, --constraint, --sbatch and --slurm-jobs need --slurm");
  if (slurm && !device_flag.empty())
    throw Error(fmt::format("with --slurm, Slurm chooses the device: give --gres, not {}", device_flag));
}

Portion ClusterFlags::portion_of(const cluster::Work& work) const {
  if (!job.empty()) return {cluster::JobFolder(job).places_in(work)};
  if (!shards.empty()) {
    const report::Shard shard = cluster::shard_of(work, shards.back());
    return {shard.places, shard};
  }
  Portion all{std::vector<size_t>(work.entries.size())};
  std::iota(all.places.begin(), all.places.end(), 0);
  return all;
}

std::filesystem::path ClusterFlags::lock_folder(const std::string& chosen) const {
  if (!chosen.empty()) return path_from_caller(chosen);
  std::filesystem::path folder = path_from_caller(host::default_lock_folder());
  if (job.empty() || !host::environment("TWINPROOF_LOCK_DIR").value_or("").empty()) return folder;
  return folder / retest::file_name(host::environment("SLURMD_NODENAME").value_or(host::host_name()));
}

cluster::Request ClusterFlags::request_for(const retest::Backend& backend, bool needs_gpu,
                                           const Words& names) const {
  const auto choose = [&](const char* flag, const Words& given, const std::string& fallback) {
    const Words values = values_for(backend.name, given, names, flag);
    if (!values.empty() && values.back().empty()) throw Error(fmt::format("{} needs a value, or none", flag));
    const std::string value = values.empty() ? fallback : values.back();
    return value == "none" ? "" : value;
  };
  cluster::Request request{choose("--gres", gres, backend.gres.empty() && needs_gpu ? "gpu:1" : backend.gres),
                           choose("--constraint", constraints, backend.constraint), backend.sbatch};
  std::ranges::copy(values_for(backend.name, options, names, "--sbatch"),
                    std::back_inserter(request.options));
  return request;
}

cluster::Submission ClusterFlags::submission(cluster::Work work, const std::filesystem::path& out,
                                             const Words& command, size_t program_words,
                                             size_t jobs_by_default, Progress& progress) const {
  const auto first_argument = command.begin() + static_cast<ptrdiff_t>(program_words);
  return {.out = out,
          .program = {command.begin(), first_argument},
          .arguments = {first_argument, command.end()},
          .work = std::move(work),
          .most_jobs = most_jobs > 0 ? static_cast<size_t>(most_jobs) : jobs_by_default,
          .on_news = [&progress](const std::string& news) { progress.say(news); },
          .on_result = [&progress](const report::EntryResult& result) { progress.finished(result); }};
}

Words without_flags(const Words& command, Words flags) {
  flags.insert(flags.end(), {"--shard", "--gres", "--constraint", "--sbatch", "--slurm-jobs", "--slurm-job"});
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

}  // namespace twinproof::cli
