#include "kit/ledger/ledger_suite.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/ledger/entries.h"
#include "kit/ledger/identity.h"
#include "kit/report/formats.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

/// A folder of outputs alone, as another tool left it, is a baseline too, and gives nothing here.
std::optional<report::RunResult> read_baseline(const RunSettings& settings, const Plan& plan) {
  const fs::path& baseline = settings.baseline;
  if (baseline.empty()) return std::nullopt;
  if (!fs::is_directory(baseline))
    throw Error(fmt::format("--baseline {} is not a folder", baseline.string()));
  std::error_code ignored;
  if (fs::equivalent(baseline, plan.out, ignored))
    throw Error("--baseline and --out are the same folder, so every output would be compared with itself");
  std::optional<report::RunResult> stored;
  if (const fs::path file = baseline / report::kResultsFile; fs::exists(file)) {
    try {
      stored = report::parse_json(base::read_file(file));
    } catch (const Error& error) {
      throw Error(fmt::format("the baseline {}: {}", file.string(), error.what()));
    }
  }
  // Beside another build to go by, a run in which nothing could run is still the record of that.
  const auto has_run = [&](const report::EntryResult& entry) {
    if (entry.verdict == report::Verdict::kDryRun) return false;
    return !settings.other_builds.empty() ||
           std::ranges::any_of(entry.steps, [](const report::StepResult& step) {
             return step.verdict != report::Verdict::kSkip || !step.outputs.empty();
           });
  };
  const auto has_outputs = [&](const Entry& entry) {
    return fs::is_directory(baseline / entry.folder, ignored) &&
           !fs::is_empty(baseline / entry.folder, ignored);
  };
  if (stored ? std::ranges::none_of(stored->entries, has_run)
             : std::ranges::none_of(plan.entries, has_outputs)) {
    throw Error(fmt::format("--baseline {} holds no results; name the folder that a run gave as its --out",
                            baseline.string()));
  }
  return stored;
}

/// A time from the first release does not name its device, which the record of its run does.
std::map<std::string, report::EntryResult> entries_by_folder(const report::RunResult& run) {
  std::map<std::string, report::EntryResult> entries;
  for (const report::EntryResult& entry : run.entries) {
    const auto backend = run.host.backends.find(entry.backend);
    const bool has_card = backend != run.host.backends.end() && backend->second.device;
    for (report::StepResult& step : (entries[entry.folder] = entry).steps) {
      if (step.timing && step.timing->device.empty())
        step.timing->device = has_card ? backend->second.device->name : run.host.processor;
    }
  }
  return entries;
}

bool uses_build(const Plan& plan, const Entry& entry) {
  return uses(entry.needs, Late::kBuild) || names_build(plan.backends.at(entry.backend).environment) ||
         std::ranges::any_of(entry.steps, [](const Step& step) {
           return names_build(step.environment) || uses({step.folder}, Late::kBuild) ||
                  std::ranges::any_of(step.commands(),
                                      [](const auto& named) { return uses(named.second, Late::kBuild); });
         });
}

run::Outline outline_of(const Ledger& ledger, const Plan& plan, const RunSettings& settings) {
  run::Outline outline{.root = plan.folder,
                       .ledger = plan.ledger,
                       .baseline = settings.baseline,
                       .allows_unchecked = ledger.allows_unchecked(),
                       .secrets = plan.secrets,
                       .home = plan.folder,
                       .source = ledger.file()};
  for (const Entry& entry : plan.entries) {
    outline.entries.push_back(bare_result(entry, report::Verdict::kError));
    if (uses_build(plan, entry)) outline.builds[entry.backend] = plan.backends.at(entry.backend).build;
    outline.may_build = outline.may_build || std::ranges::any_of(entry.steps, [](const Step& step) {
                          return std::holds_alternative<RunStep>(step.work) || !step.make_fixture.empty();
                        });
  }
  if (ledger.file().empty())
    return outline;  // The built-in ledger runs only this program, on files that it names.
  std::set<fs::path> builds;
  for (const auto& [name, backend] : plan.backends) builds.insert(backend.build);
  for (const auto& [name, other] : settings.other_builds) builds.insert(other);
  outline.workspace = {builds.begin(), builds.end()};
  outline.workspace.insert(outline.workspace.end(), {plan.folder, run::checkout_around(plan.folder)});
  return outline;
}

}  // namespace

LedgerSuite::LedgerSuite(Ledger ledger, PlanSettings planning, RunSettings settings)
    : ledger_(std::move(ledger)),
      planning_(std::move(planning)),
      settings_(std::move(settings)),
      plan_(make_plan(ledger_, planning_)),
      outline_(outline_of(ledger_, plan_, settings_)) {
  if (plan_.entries.empty()) throw Error(plan_.ledger + ": no entry is selected, so nothing could be proved");
  baseline_ = read_baseline(settings_, plan_);
}

std::string LedgerSuite::fingerprint() const { return fingerprint_of(ledger_, planning_, settings_); }

std::string LedgerSuite::recipe_of(size_t place, run::Provenance& /*provenance*/) {
  return ledger::recipe_of(plan_, plan_.entries[place], settings_);
}

std::vector<base::Command> LedgerSuite::commands_of(size_t place) const {
  const Entry& entry = plan_.entries[place];
  const std::map<Late, std::string> values = {{Late::kBuild, plan_.backends.at(entry.backend).build}};
  std::vector<base::Command> commands;
  for (const Step& step : entry.steps) {
    for (const auto& [key, words] : step.commands())
      commands.push_back(plan_.command(entry, step, words, values));
  }
  return commands;
}

Words LedgerSuite::selection_of(const report::EntryResult& entry) const {
  return {"--only=" + entry.row, "--backend", entry.backend};
}

bool LedgerSuite::has_files(const report::EntryResult& result, const fs::path& out) const {
  const auto is_there = [&](const std::string& name) { return fs::exists(out / result.folder / name); };
  return is_there(report::kEntryFile) &&
         std::ranges::all_of(result.steps, [&](const report::StepResult& step) {
           return step.verdict == report::Verdict::kSkip || std::ranges::all_of(step.outputs, is_there);
         });
}

std::map<std::string, report::BackendRecord> LedgerSuite::open(const run::Context& context,
                                                               const std::vector<size_t>& places) {
  context_ = std::make_unique<RunContext>(context, plan_, settings_);
  std::map<std::string, report::BackendRecord> records;
  for (const size_t place : places) {
    const Entry& entry = plan_.entries[place];
    if (!records.contains(entry.backend)) {
      const auto named = settings_.device_ids.find(entry.backend);
      FoundBackend& found = context_->backends[entry.backend];
      found = find_backend(plan_.backends.at(entry.backend),
                           named == settings_.device_ids.end() ? "" : named->second, plan_.folder);
      records[entry.backend] = found.record();
    }
    if (auto obstacle = obstacle_of(*context_, entry)) obstacles_[place] = std::move(*obstacle);
  }
  if (baseline_) context_->baseline = entries_by_folder(*baseline_);
  return records;
}

/// Backends that reach the same card share a queue.
std::optional<std::string> LedgerSuite::queue_of(size_t place) const {
  if (obstacles_.contains(place)) return std::nullopt;
  const std::string& backend = plan_.entries[place].backend;
  const std::string& lock = context_->backends.at(backend).lock;
  return lock.empty() ? "/" + backend : lock;
}

report::EntryResult LedgerSuite::run(size_t place) {
  return run_entry(*context_, plan_.entries[place],
                   obstacles_.contains(place) ? std::optional(obstacles_.at(place)) : std::nullopt);
}

void LedgerSuite::conclude(report::RunResult& result) const {
  if (baseline_ && result.machines.empty()) result.since_baseline = run::changes_since(*baseline_, result);
}

}  // namespace twinproof::ledger
