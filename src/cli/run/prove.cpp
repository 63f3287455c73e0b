#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/device_flags.h"
#include "cli/common/status_line.h"
#include "cli/common/suite_flags.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"
#include "kit/tasks/task_suite.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr double kUsualTimeout = 300;

/// The machine that submits jobs need not have the GPU that they will use.
std::string usual_device(const std::vector<devices::Rules>& rules, bool is_for_slurm) {
  if (is_for_slurm) return "cuda";
  const std::string found = devices::choose_for_engine(rules, "", "", false).backend;
  return found == "cuda" || found == "hip" ? found : "cpu";
}

std::vector<tasks::Pair> selected(std::vector<tasks::Pair> pairs, const Words& patterns) {
  const auto matches = [](const std::string& pattern, const tasks::Pair& pair) {
    return base::matches_glob(pattern, pair.name);
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(pairs, [&](const tasks::Pair& pair) { return matches(pattern, pair); }))
      throw Error(fmt::format("--only {} matches no twin", pattern));
  }
  std::erase_if(pairs, [&](const tasks::Pair& pair) {
    return !patterns.empty() &&
           std::ranges::none_of(patterns, [&](const std::string& pattern) { return matches(pattern, pair); });
  });
  return pairs;
}

void print_the_one_timing(const report::RunResult& result) {
  if (result.entries.size() != 1) return;
  for (const report::StepResult& step : result.entries[0].steps) {
    if (step.timing) fmt::print("{}\n\n", fmt::join(report::call_details(*step.timing), "\n"));
  }
}

}  // namespace

int prove_command(Arguments arguments) {
  tasks::Settings settings{.python = base::environment("TWINPROOF_PYTHON").value_or("python3")};
  DeviceFlags devices;
  SuiteFlags flags;
  std::string task;
  std::string twin;
  std::string seed;
  std::string cache = "cold";
  Words only;
  std::optional<double> timeout;
  std::optional<double> gibibytes;
  bool is_untimed = false;
  bool as_json = false;

  Parser parser("prove",
                "Prove and time PyTorch twins that are not trusted, each in a process of its own. The files "
                "follow KernelBench. This is no security sandbox.",
                "python -m twinproof prove task.py twin.py");
  parser.text("task", "TASK", task, "A file with Model, get_inputs and get_init_inputs, or a folder of them");
  parser.text("twin", "TWIN", twin, "A file with ModelNew, or a folder of them");
  parser.texts("--only", "NAME", only, "Only this twin, or those that this glob matches");
  parser.text("--device", "NAME", settings.device,
              "cpu, cuda or hip, perhaps with :ID (the first GPU, else cpu)");
  parser.number("--timeout", "SECONDS", timeout, "What each twin may take in all, compiling included (300)");
  parser.number("--memory", "GIB", gibibytes,
                "What a twin may hold on the host, and on the device (half of the host's, and any)");
  parser.text("--precision", "TYPE", settings.precision,
              "The twins are meant to compute in tf32, fp16 or bf16");
  parser.texts("--fixed", "ARGUMENT", settings.fixed,
               "A float argument that probes must not change, by position or name");
  parser.texts("--mutates", "ARGUMENT", settings.mutates,
               "An argument that the task writes to, by position or name");
  parser.texts("--without", "PROBE", settings.without, "Leave this probe out, such as layouts");
  parser.text("--cache", "STATE", cache, "cold or warm");
  parser.flag("--no-timing", is_untimed, "Only prove");
  parser.text("--seed", "N", seed,
              "Replay a verdict with its seed, which is otherwise secret and new for each twin");
  parser.flag("--json", as_json, "Print the result as results.json has it");
  devices.declare(parser);
  devices.declare_patience(parser);
  flags.declare(parser, "none is kept", "1");
  if (!parser.parse(arguments)) return kFine;
  if (twin.empty()) throw Error("name a task and a twin, as in: twinproof prove task.py twin.py");
  if (cache != "cold" && cache != "warm")
    throw Error(fmt::format("--cache is cold or warm, not '{}'", cache));
  if (timeout == 0 || gibibytes == 0) throw Error("--timeout and --memory must be above 0");
  settings.seed = base::parse_number<uint64_t>(seed);
  if (!seed.empty() && !settings.seed)
    throw Error(fmt::format("--seed is a whole number from 0 up, not '{}'", seed));
  flags.check(settings.device.find(':') == std::string::npos ? "" : "--device " + settings.device);
  if (flags.out.empty() && (flags.resume || flags.slurm || !flags.shards.empty()))
    throw Error("--resume, --shard and --slurm need --out");
  devices.job = flags.job;
  if (settings.device.empty()) settings.device = usual_device(devices.rules(), flags.slurm);
  if (const std::string backend = base::split(settings.device, ':')[0];
      settings.device != "cpu" && backend != "cuda" && backend != "hip")
    throw Error(fmt::format("--device is cpu, cuda or hip, not '{}'", settings.device));
  settings.timeout = timeout.value_or(kUsualTimeout);
  settings.memory = static_cast<uint64_t>(std::min(gibibytes.value_or(0), 0x1p30) * 0x1p30);
  settings.is_timed = !is_untimed;
  settings.is_cold = cache == "cold";
  settings.watches_folders = !flags.out.empty();

  tasks::TaskSuite suite(selected(tasks::pairs_of(path_from_caller(task), path_from_caller(twin)), only),
                         settings, devices.rules());
  run::Options options = flags.options({"prove"}, arguments, {"--only", "--seed"});
  options.locks = devices.locks();
  // The replay must find this interpreter again, which only the package's own entry point passes on.
  if (base::environment("TWINPROOF_PYTHON")) {
    options.replay.front() = "twinproof";
    options.replay.insert(options.replay.begin(), {settings.python, "-m"});
  }
  if (flags.submits()) options.slurm = flags.slurm_options(devices.plan(), {suite.backend()}, 1);
  std::optional<base::TemporaryFolder> passing;
  if (options.out.empty()) options.out = passing.emplace().path();
  const report::RunResult result = run_with_progress(suite, portion_of(suite, options), options, !passing);
  if (!as_json) print_the_one_timing(result);
  fmt::print("{}", as_json ? report::json(result) : report::terminal(result, wants_colour(STDOUT_FILENO)));
  return flags.exit_code(result.exit_code());
}

}  // namespace twinproof::cli
