#include "kit/ledger/entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/ledger/steps/steps.h"
#include "kit/report/entry_folder.h"
#include "kit/report/own_files.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

using report::EntryResult;
using report::Verdict;

std::vector<fs::path> needed_paths(const RunContext& run, const Entry& entry) {
  std::vector<fs::path> paths;
  for (const std::string& need : ledger::bind(entry.needs, run.backends.at(entry.backend).late_values())) {
    paths.push_back(need.empty() ? fs::path() : (run.plan.folder / need).lexically_normal());
  }
  return paths;
}

/// An entry passes only if it made every check that it has. A timing is a check if it has a `max_slowdown`,
/// but that needs another time to go by, and an entry that checks values need not wait for one.
void judge_entry(const Entry& entry, EntryResult& result) {
  const auto any = [&](Verdict verdict) {
    return std::ranges::count(result.steps, verdict, &report::StepResult::verdict) > 0;
  };
  bool has_left_a_check = false;
  bool has_left_a_timing = false;
  bool has_left_a_limit = false;
  for (size_t i = 0; i < result.steps.size(); ++i) {
    const auto* timing = std::get_if<TimingStep>(&entry.steps[i].work);
    const bool is_check = timing == nullptr || timing->max_slowdown || entry.steps[i].expectations.can_fail();
    if (result.steps[i].verdict == Verdict::kSkip) (is_check ? has_left_a_check : has_left_a_timing) = true;
    has_left_a_limit =
        has_left_a_limit || (timing != nullptr && timing->max_slowdown && !result.steps[i].is_check);
  }
  const bool has_checked = std::ranges::any_of(result.steps, &report::StepResult::is_check);
  result.verdict = any(Verdict::kError)  ? Verdict::kError
                   : any(Verdict::kFail) ? Verdict::kFail
                   : has_left_a_check || (!has_checked && (has_left_a_timing || has_left_a_limit))
                       ? Verdict::kSkip
                       : Verdict::kPass;
}

void run_steps(EntryState& state, EntryResult& result) {
  Words never_run;
  for (const Step& step : state.entry.steps) {
    if (!result.steps.empty() && result.steps.back().verdict == Verdict::kError) {
      never_run.push_back(step.name);
    } else {
      result.steps.push_back(run_step(state, step));
    }
  }
  if (!never_run.empty())
    result.steps.back().notes.push_back(
        fmt::format("not run after this error: {}", fmt::join(never_run, ", ")));
  judge_entry(state.entry, result);
  for (const auto& [name, input] : state.inputs) {
    result.files[name] = input.hash;
    const auto now = base::state_of(input.path);
    if (now && now->changed >= state.run.workspace.began()) result.made.push_back(name);
  }
}

}  // namespace

EntryResult bare_result(const Entry& entry, Verdict verdict, std::string reason) {
  return {entry.row, entry.what, entry.backend, entry.folder, verdict, std::move(reason)};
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
  Words outputs;
  for (const Step& step : entry.steps)
    std::ranges::move(outputs_of(step, entry.backend), std::back_inserter(outputs));
  report::clear_entry_folder(run.out, entry.folder, outputs);
  const fs::path folder = run.out / entry.folder;
  base::make_folders(folder);
  const FoundBackend& backend = run.backends.at(entry.backend);
  EntryState state{run, entry, backend, folder,
                   twinproof::run::EntryLog(folder / report::kLogFile, run.secrets)};
  state.log.line(base::one_line(fmt::format("# {} on {}{}", entry.row, entry.backend,
                                            backend.device ? " (" + backend.device->name + ")" : "")));
  if (obstacle) return *obstacle;

  {
    // Hashing files must not disturb somebody's timing.
    const devices::Turn turn = run.take_turn("", entry.row, entry.backend);
    for (const fs::path& path : needed_paths(run, entry)) {
      const run::Input input = run.provenance.input_at(path, backend.build);
      state.inputs.emplace(input.name, input);
    }
  }
  EntryResult result = bare_result(entry, Verdict::kError);
  run_steps(state, result);
  result.log_tail = state.log.tail();
  return result;
}

}  // namespace twinproof::ledger
