#include "retest/runner.h"

#include <fmt/format.h>

#include <thread>

#include "report/formats.h"
#include "report/result_folder.h"
#include "retest/entries.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

report::HostRecord host_record(const Plan& plan, const RunSettings& settings) {
  report::HostRecord record = report::record_host(plan.folder, settings.command);
  record.ledger = plan.ledger;
  return record;
}

/// A folder of outputs alone, as another tool left it, is a baseline too.
std::optional<report::RunResult> read_baseline(const fs::path& baseline, const fs::path& out) {
  if (baseline.empty()) return std::nullopt;
  if (!fs::is_directory(baseline))
    throw Error(fmt::format("--baseline {} is not a folder", baseline.string()));
  if (std::error_code ignored; fs::equivalent(baseline, out, ignored)) {
    throw Error("--baseline and --out are the same folder, so every output would be compared with itself");
  }
  const fs::path file = baseline / report::kResultsFile;
  if (!fs::exists(file)) return std::nullopt;
  try {
    return report::parse_json(host::read_file(file));
  } catch (const Error& error) {
    throw Error(fmt::format("the baseline {}: {}", file.string(), error.what()));
  }
}

/// One thread for each device; backends that reach the same card share one.
std::vector<report::EntryResult> run_entries(RunContext& run) {
  const std::vector<Entry>& entries = run.plan.entries;
  std::vector<std::optional<report::EntryResult>> obstacles;
  std::map<std::string, std::vector<size_t>> queues;
  for (const Entry& entry : entries) {
    const std::string& lock = run.backends.at(entry.backend).lock;
    queues[lock.empty() ? "/" + entry.backend : lock].push_back(obstacles.size());
    obstacles.push_back(obstacle_of(run, entry));
  }
  std::vector<report::EntryResult> results(entries.size());
  const auto settle = [&](size_t i) {
    run.observer.finished(results[i] = run_entry(run, entries[i], obstacles[i]));
  };
  for (size_t i = 0; i < entries.size(); ++i) {
    if (obstacles[i]) settle(i);
  }
  std::vector<std::jthread> workers;
  workers.reserve(queues.size());
  for (const auto& queue : queues) {
    workers.emplace_back([&] {
      for (const size_t i : queue.second) {
        if (!obstacles[i]) settle(i);
      }
    });
  }
  workers.clear();
  return results;
}

}  // namespace

report::RunResult run_plan(const Plan& plan, const RunSettings& settings, Observer& observer) {
  const std::optional<report::RunResult> baseline = read_baseline(settings.baseline, plan.out);
  const host::Interrupt interrupt;
  const report::ResultFolder folder(plan.own_folder());
  report::RunResult result{
      .host = host_record(plan, settings), .baseline = settings.baseline, .shard = settings.shard};

  RunContext run{plan,
                 settings,
                 observer,
                 interrupt,
                 {},
                 {},
                 host::Turns(settings.locks, plan.scratch(), interrupt),
                 Provenance(plan)};
  for (const Entry& entry : plan.entries) {
    if (run.backends.contains(entry.backend)) continue;
    const auto named = settings.device_ids.find(entry.backend);
    run.backends[entry.backend] =
        find_backend(plan.backends.at(entry.backend), named == settings.device_ids.end() ? "" : named->second,
                     plan.folder);
    result.host.backends[entry.backend] = run.backends[entry.backend].record();
  }
  for (size_t i = 0; baseline && i < baseline->entries.size(); ++i)
    run.baseline[baseline->entries[i].folder] = baseline->entries[i];

  result.entries = run_entries(run);
  result.interrupted = interrupt.raised();
  if (baseline) result.since_baseline = changes_since(*baseline, result);
  report::write_reports(result, plan.own_folder());
  return result;
}

bool RunSettings::forbids_skip_in(const report::EntryResult& result) const {
  using enum report::Verdict;
  if (result.verdict == kSkip) return no_skips || std::ranges::count(required, result.backend) > 0;
  return no_skips && result.verdict == kPass &&
         std::ranges::count(result.steps, kSkip, &report::StepResult::verdict) > 0;
}

report::RunResult empty_result(const Plan& plan, const RunSettings& settings) {
  read_baseline(settings.baseline, plan.out);
  return {.host = host_record(plan, settings), .baseline = settings.baseline, .shard = settings.shard};
}

report::RunResult dry_run(const Plan& plan, const RunSettings& settings) {
  report::RunResult result{.host = host_record(plan, settings)};
  for (const Entry& entry : plan.entries)
    result.entries.push_back(bare_result(entry, report::Verdict::kDryRun));
  return result;
}

}  // namespace twinproof::retest
