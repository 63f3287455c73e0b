#include "kit/run/slurm/queue.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "devices/turns.h"
#include "twinproof/error.h"

namespace twinproof::run {
namespace {

/// Slurm's commands do not get these. Some would hide our jobs from squeue or scancel, or make a command
/// wait. Two are in the request already. The others describe this machine's devices and locks, which a job
/// must not inherit.
constexpr std::array kWithheld = {"SBATCH_WAIT",
                                  "SBATCH_ARRAY_INX",
                                  "SBATCH_CLUSTERS",
                                  "SBATCH_GRES",
                                  "SBATCH_CONSTRAINT",
                                  "SQUEUE_ACCOUNT",
                                  "SQUEUE_LICENSES",
                                  "SQUEUE_PARTITION",
                                  "SQUEUE_QOS",
                                  "SCANCEL_ACCOUNT",
                                  "SCANCEL_BATCH",
                                  "SCANCEL_FULL",
                                  "SCANCEL_INTERACTIVE",
                                  "SCANCEL_PARTITION",
                                  "SCANCEL_QOS",
                                  "SCANCEL_STATE",
                                  "SCANCEL_WCKEY",
                                  "CUDA_VISIBLE_DEVICES",
                                  "HIP_VISIBLE_DEVICES",
                                  "ROCR_VISIBLE_DEVICES",
                                  "GPU_DEVICE_ORDINAL",
                                  "ZE_AFFINITY_MASK",
                                  base::FileLock::kHeldVariable,
                                  devices::Turns::kInsideVariable};

/// These options would keep us from starting our jobs, or from finding them again.
constexpr std::array kOurOptions = {"--array",     "--chdir",    "--cluster", "--clusters",
                                    "--export",    "--job-name", "--output",  "--requeue",
                                    "--test-only", "--wait",     "--wrap"};

base::Captured ask_slurm(const Words& words) {
  base::Command command{{"env"}};
  for (const char* name : kWithheld) command.arguments.insert(command.arguments.end(), {"-u", name});
  command.arguments.insert(command.arguments.end(), words.begin(), words.end());
  return base::capture(command, base::Seconds(120));
}

/// Returns what the command printed, or throws its complaint if it failed.
std::string answer_of(const Words& words) {
  const base::Captured answer = ask_slurm(words);
  if (answer.ending.succeeded()) return answer.out;
  const std::string said = base::one_line(base::trim(answer.error.empty() ? answer.out : answer.error));
  throw Error(said.empty() ? words[0] + " " + answer.ending.describe() : said);
}

/// Returns the number after `name` and an equals sign.
std::optional<size_t> setting_in(std::string_view config, std::string_view name) {
  const size_t start =
      config.find_first_not_of(" =", std::min(config.find(name), config.size()) + name.size());
  if (start == std::string_view::npos) return std::nullopt;
  return base::parse_number<size_t>(config.substr(start, config.find_first_of(", \n", start) - start));
}

}  // namespace

bool JobState::has_ended() const {
  constexpr std::array kEnds = {"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(kEnds, state) > 0;
}

ClusterLimits Queue::limits() {
  for (const char* program : {"sbatch", "squeue", "scancel", "scontrol"}) {
    if (!base::Command{{program}}.program())
      throw Error(fmt::format("--slurm needs {}, which is not on PATH; without Slurm, use --shard", program));
  }
  std::string config;
  try {
    config = answer_of({"scontrol", "show", "config"});
  } catch (const Error& error) {
    throw Error(fmt::format("Slurm does not answer: {}", error.what()));
  }
  constexpr size_t kSlurmsDefault = 1001;
  const size_t indices = setting_in(config, "MaxArraySize").value_or(kSlurmsDefault);
  const size_t most = std::min(indices, setting_in(config, "max_array_tasks").value_or(indices));
  if (most == 0) throw Error("this cluster allows no job arrays (MaxArraySize); submit --shard runs instead");
  return {most, setting_in(config, "MinJobAge").value_or(0)};
}

Words Queue::sbatch_command(const Resources& request) const {
  Words words = {"sbatch",       "--job-name=" + name_, "--output=/dev/null",
                 "--export=ALL", "--no-requeue",        "--parsable"};
  for (const std::string& option : request.options) {
    if (!option.starts_with("--") || option == "--")
      throw Error(fmt::format("write sbatch's option '{}' in its long form, such as --time=30", option));
    // sbatch takes any start of an option's name that is not ambiguous.
    const auto is_meant = [&](std::string_view ours) {
      return ours.starts_with(option.substr(0, option.find('=')));
    };
    if (std::ranges::any_of(kOurOptions, is_meant))
      throw Error(fmt::format("sbatch's option {} would keep twinproof from following its jobs", option));
    words.push_back(option);
  }
  if (!request.gres.empty()) words.push_back("--gres=" + request.gres);
  if (!request.constraint.empty()) words.push_back("--constraint=" + request.constraint);
  words.emplace_back("--nodes=1");  // Coming last, it is all that an option without a value can swallow.
  return words;
}

void Queue::check(const Resources& request) const {
  Words words = sbatch_command(request);
  words.insert(words.end(), {"--test-only", "--wrap=true"});
  answer_of(words);
}

std::string Queue::submit(const Resources& request, size_t count, const std::filesystem::path& script,
                          const Words& arguments) const {
  Words words = sbatch_command(request);
  words.insert(words.end(), {fmt::format("--array=0-{}", count - 1), script});
  words.insert(words.end(), arguments.begin(), arguments.end());
  // sbatch prints "id" or "id;cluster", after whatever a cluster's own wrapper prints.
  const std::string line = base::split(base::trim(answer_of(words)), '\n').back();
  std::string id = line.substr(0, line.find(';'));
  if (!base::parse_number<uint64_t>(id)) throw Error(fmt::format("sbatch printed '{}' for a job's id", line));
  return id;
}

std::optional<std::map<std::string, JobState>> Queue::jobs() const {
  const base::Captured answer =
      ask_slurm({"squeue", "--noheader", "--all", "--array", "--states=all", "--name=" + name_,
                 fmt::format("--user={}", ::getuid()), "--format=%i|%T|%N|%r"});
  if (!answer.ending.succeeded()) return std::nullopt;
  std::map<std::string, JobState> jobs;
  for (const std::string& line : base::split(answer.out, '\n')) {
    if (const Words fields = base::split(line, '|'); fields.size() >= 4)
      jobs[fields[0]] = {fields[1], fields[2], fields[3]};
  }
  return jobs;
}

Words Queue::cancel_command() const {
  return {"scancel", "--name=" + name_, fmt::format("--user={}", ::getuid())};
}

bool Queue::cancel() const { return ask_slurm(cancel_command()).ending.succeeded(); }

}  // namespace twinproof::run
