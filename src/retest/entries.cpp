#include "retest/entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/machine.h"
#include "host/text.h"
#include "report/formats.h"
#include "report/wording.h"
#include "retest/identity.h"
#include "retest/steps.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

using report::EntryResult;
using report::kEntryFile;
using report::Verdict;

std::vector<fs::path> needed_paths(const RunContext& run, const Entry& entry) {
  std::vector<fs::path> paths;
  for (const std::string& need : retest::bind(entry.needs, run.backends.at(entry.backend).late_values())) {
    paths.push_back(need.empty() ? fs::path() : (run.plan.folder / need).lexically_normal());
  }
  return paths;
}

/// A hash of everything but files that decides the entry's result.
std::string recipe_of(RunContext& run, const Entry& entry) {
  const FoundBackend& backend = run.backends.at(entry.backend);
  Words parts = {stamp_of(run.plan, entry, run.settings, run.provenance), host::host_name(), backend.lock};
  if (const auto& device = backend.device)
    parts.insert(parts.end(), {device->card, device->name, device->uuid, device->driver});
  for (const auto& [name, value] : backend.environment) parts.insert(parts.end(), {name, value});
  return host::hash_text(host::shell_words(parts));
}

/// An ERROR or a SKIP may be the machine's fault, and is tried again.
std::optional<EntryResult> stored_result(RunContext& run, const Entry& entry, const std::string& recipe) {
  const fs::path folder = run.plan.out / entry.folder;
  std::vector<EntryResult> stored;
  try {
    stored = report::parse_json(host::read_file(folder / kEntryFile)).entries;
  } catch (const Error&) {
    return std::nullopt;
  }
  if (stored.size() != 1 || stored[0].recipe != recipe ||
      (stored[0].verdict != Verdict::kPass && stored[0].verdict != Verdict::kFail))
    return std::nullopt;
  if (std::ranges::count(stored[0].steps, Verdict::kSkip, &report::StepResult::verdict) > 0 ||
      !has_outputs(stored[0], run.plan.out))
    return std::nullopt;
  if (!run.provenance.unchanged(stored[0].files, run.backends.at(entry.backend).build)) return std::nullopt;
  stored[0].what = entry.what;
  stored[0].reused = true;
  return stored[0];
}

/// A timing that ran beside skipped checks is no PASS.
Verdict verdict_of(const std::vector<report::StepResult>& steps) {
  const auto any = [&](Verdict verdict) {
    return std::ranges::count(steps, verdict, &report::StepResult::verdict) > 0;
  };
  if (any(Verdict::kError)) return Verdict::kError;
  if (any(Verdict::kFail)) return Verdict::kFail;
  const bool checked = std::ranges::any_of(steps, [](const report::StepResult& step) {
    return step.verdict == Verdict::kPass && step.is_check && !step.timing;
  });
  return any(Verdict::kSkip) && !checked ? Verdict::kSkip : Verdict::kPass;
}

void run_steps(EntryState& state, EntryResult& result) {
  const auto started = std::chrono::steady_clock::now();
  for (const Step& step : state.entry.steps) {
    if (result.steps.emplace_back(run_step(state, step)).verdict == Verdict::kError) break;
  }
  result.verdict = verdict_of(result.steps);
  result.seconds = host::Seconds(std::chrono::steady_clock::now() - started).count();
  result.files = std::move(state.dependencies);
}

/// Files of an earlier run in the same folder must not pass for this one's.
void clear_folder(const fs::path& folder, const Entry& entry) {
  host::make_folders(folder);
  fs::remove(folder / kEntryFile);
  for (const Step& step : entry.steps) {
    for (const std::string& name : outputs_of(step, entry.backend)) fs::remove_all(folder / name);
  }
}

void conclude(const RunContext& run, EntryResult& result) {
  if (run.settings.forbids_skip_in(result)) {
    const char* skipped = result.verdict == Verdict::kSkip ? "its checks were skipped" : "a step was skipped";
    result.reason =
        fmt::format("{}: {}", run.settings.no_skips ? "--no-skips" : "--require " + result.backend,
                    result.reason.empty() ? skipped : result.reason);
    result.verdict = Verdict::kError;
  }
  if (result.verdict == Verdict::kFail || result.verdict == Verdict::kError) {
    Words replay = run.settings.replay;
    replay.insert(replay.end(), {"--only=" + result.row, "--backend", result.backend});
    if (std::ranges::count(run.settings.required, result.backend) > 0)
      replay.push_back("--require=" + result.backend);
    result.replay = host::shell_words(replay);
  }
}

EntryResult fresh_or_stored(RunContext& run, const Entry& entry, const std::optional<EntryResult>& obstacle) {
  const FoundBackend& backend = run.backends.at(entry.backend);
  EntryResult result = obstacle.value_or(bare_result(entry, Verdict::kError));
  Dependencies needed;
  if (!obstacle) {
    const host::Turn turn = run.turns.work(
        "", {entry.row, [&](const std::string& message) { run.observer.waiting(entry, message); }});
    result.recipe = recipe_of(run, entry);
    if (auto stored = run.settings.resume ? stored_result(run, entry, result.recipe) : std::nullopt)
      return std::move(*stored);
    needed = run.provenance.of_paths(needed_paths(run, entry), backend.build);
  }
  const fs::path folder = run.plan.out / entry.folder;
  clear_folder(folder, entry);
  EntryState state{run, entry, backend, folder, EntryLog(folder / "log.txt"), std::move(needed)};
  state.log.line(host::one_line(fmt::format("# {} on {}{}", entry.row, entry.backend,
                                            backend.device ? " (" + backend.device->name + ")" : "")));
  if (!obstacle) run_steps(state, result);
  conclude(run, result);
  state.log.line(fmt::format("# {}: {}", name_of(result.verdict), report::notes(result)));
  if (!obstacle) result.log_tail = state.log.tail();
  host::write_file(folder / kEntryFile, report::json({.entries = {result}}));
  return result;
}

}  // namespace

EntryResult bare_result(const Entry& entry, Verdict verdict, std::string reason) {
  return {entry.row, entry.what, entry.backend, entry.folder, verdict, std::move(reason)};
}

bool has_outputs(const EntryResult& result, const fs::path& out) {
  return std::ranges::all_of(result.steps, [&](const report::StepResult& step) {
    return std::ranges::all_of(
        step.outputs, [&](const std::string& name) { return fs::exists(out / result.folder / name); });
  });
}

std::optional<EntryResult> obstacle_of(const RunContext& run, const Entry& entry) {
  const FoundBackend& backend = run.backends.at(entry.backend);
  if (!backend.absent.empty()) return bare_result(entry, Verdict::kSkip, backend.absent);
  if (entry.steps.empty()) return bare_result(entry, Verdict::kSkip, "every step is left out");
  Words missing;
  for (const fs::path& path : needed_paths(run, entry)) {
    if (std::error_code ignored; !fs::exists(path, ignored))
      missing.emplace_back(path.empty() ? "a path whose variable is not set" : path);
  }
  if (missing.empty()) return std::nullopt;
  return bare_result(entry, Verdict::kError,
                     fmt::format("needs what is missing: {}", fmt::join(missing, ", ")));
}

EntryResult run_entry(RunContext& run, const Entry& entry, const std::optional<EntryResult>& obstacle) {
  // An entry that was never reached keeps its folder, for --resume.
  if (run.interrupt.raised() && !obstacle)
    return bare_result(entry, Verdict::kError, "interrupted before it ran");
  try {
    return fresh_or_stored(run, entry, obstacle);
  } catch (const std::exception& error) {
    EntryResult result = bare_result(entry, Verdict::kError, error.what());
    conclude(run, result);
    return result;
  }
}

}  // namespace twinproof::retest
