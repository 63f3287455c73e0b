#include "kit/bundle/verify/request.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/command_text.h"
#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"
#include "kit/timing/rival.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

std::string results_in(const fs::path& baseline) {
  if (!fs::exists(baseline / report::kResultsFile))
    throw Error(fmt::format("--baseline {} holds no results; name the folder that a run gave as its --out",
                            baseline.string()));
  return base::read_file(baseline / report::kResultsFile);
}

std::map<std::string, report::EntryResult> timed_tests_in(const fs::path& baseline) {
  const std::string text = results_in(baseline);
  std::map<std::string, report::EntryResult> tests;
  try {
    for (report::EntryResult& entry : report::parse_json(text).entries) {
      if (timing::has_true_times(entry)) tests[entry.row] = std::move(entry);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the baseline {}: {}", baseline.string(), error.what()));
  }
  return tests;
}

}  // namespace

void VerifyRequest::check(const fs::path& out) const {
  if (is_server && command.empty()) throw Error("--serve needs --engine-command");
  if (!engine.empty() && !command.empty()) throw Error("give either --engine or --engine-command");
  if (max_slowdown && baseline.empty()) throw Error("--max-slowdown needs --baseline");
  if (baseline.empty()) return;
  if (!is_server || no_timing)
    throw Error("--baseline is for the times that a server reports, so it needs --serve, and no --no-timing");
  if (std::error_code absent; fs::equivalent(baseline, out, absent))
    throw Error("--baseline and --out are the same folder, so the baseline would be lost");
}

Oracle VerifyRequest::oracle() const {
  const std::vector<std::string> modes = {"auto", "golden", "gpu", "cpu"};
  const auto found = std::ranges::find(modes, mode.empty() ? "auto" : mode);
  if (found == modes.end())
    throw Error(fmt::format("unknown verification mode '{}'; {}", mode, base::suggest(mode, modes)));
  return static_cast<Oracle>(found - modes.begin());
}

std::vector<std::string> VerifyRequest::command_words() const {
  const EngineCommand checked{base::split_command(command), is_server};
  if (!command.empty()) checked.check();
  return checked.words;
}

std::string VerifyRequest::settings() const {
  if (!config.empty()) TestConfig::read(config);  // Its faults are told once, and not by every Slurm job.
  return fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {}", config.empty() ? "" : base::hash_text(base::read_file(config)),
      static_cast<int>(oracle()), builtin, audit, timeout.value_or(-1), is_server, claimant, is_table_only,
      no_timing, baseline.empty() ? "" : base::hash_text(results_in(baseline)), max_slowdown.value_or(-1));
}

Verification VerifyRequest::verification(const devices::Choice& choice, const devices::LockSettings& locks,
                                         const OpenEngine& open) const {
  const std::string ours = our_engine();
  const bool is_on_gpu = devices::is_gpu_backend(choice.backend);
  const bool has_gpu_reference = wants_gpu_reference() && is_on_gpu && choice.backend != ours;
  if (oracle() == Oracle::kGpu && !has_gpu_reference) {
    throw Error(is_on_gpu ? fmt::format("the engine {} cannot be its own oracle; choose golden or cpu", ours)
                          : "--verification-mode gpu needs a GPU, and there is none; see twinproof devices");
  }
  const auto lazily = [&](const std::string& name) {
    return LazyEngine(name, [open, name, card = choice.device] { return open(name, card); });
  };
  Verification made{.cpu_reference = lazily(ours == "cpu" ? "reference" : "cpu"),
                    .access = {locks, choice.lock, choice.device, devices::uses_a_device(ours)},
                    .oracle = oracle(),
                    .grading = {config.empty() ? TestConfig{} : TestConfig::read(config),
                                builtin && !ours.empty(), audit, is_table_only || !ours.empty()},
                    .timing = {is_server && !no_timing, max_slowdown},
                    .name = claimant.empty() ? ours : claimant};
  if (!baseline.empty()) made.timing.baseline = timed_tests_in(baseline);
  if (has_gpu_reference) made.gpu_reference = lazily(choice.backend);
  if (!ours.empty()) {
    made.engine = lazily(ours);
    return made;
  }
  EngineCommand& theirs =
      made.command.emplace(EngineCommand{command_words(), is_server, choice.pinned_environment()});
  theirs.environment["TWINPROOF_LOCK_DIR"] = locks.folder;
  theirs.environment[devices::Turns::kInsideVariable] = "1";
  if (timeout) theirs.timeout = base::Seconds(*timeout);
  return made;
}

}  // namespace twinproof::bundle
