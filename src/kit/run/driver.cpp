#include "kit/run/driver.h"

#include <fmt/format.h>

#include <numeric>

#include "base/machine.h"
#include "kit/report/result_folder.h"
#include "kit/run/run.h"
#include "kit/run/slurm/job.h"
#include "twinproof/error.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

base::Secrets secrets_of(const Suite& suite, const Options& options) {
  base::Secrets secrets = suite.outline().secrets;
  secrets.add_from(options.command);
  secrets.add_inherited();
  return secrets;
}

report::RunResult frame_of(const Suite& suite, const Portion& portion, const Options& options,
                           const base::Secrets& secrets) {
  const Outline& outline = suite.outline();
  report::RunResult frame{.host = report::record_host(outline.root, {}),
                          .entries = pick(outline.entries, portion.places),
                          .baseline = outline.baseline,
                          .shard = portion.shard,
                          .allows_unchecked = options.allows_unchecked || outline.allows_unchecked};
  frame.host.command = secrets.command_line(options.command);
  frame.host.ledger = outline.ledger;
  frame.host.bundles = outline.bundles;
  return frame;
}

/// Takes up the earlier results if that is asked for and nothing forbids it.
void begin_journal(Run& run) {
  Journal& journal = run.journal.emplace(run.options.out, run.workspace, run.result.host.commit);
  if (run.options.resume) {
    std::vector<base::Command> commands;
    for (const size_t place : run.portion.places)
      std::ranges::move(run.suite.commands_of(place), std::back_inserter(commands));
    if (const auto reason = journal.resume(commands))
      run.observer.say(run.secrets.mask("Every entry runs again: " + *reason));
  }
  if (run.options.slurm) journal.earlier.clear();  // Each job keeps the record of its own entries.
  journal.begin();
}

/// Makes an ERROR of each verdict whose code was not the same throughout the run.
void withdraw_mixed_verdicts(Run& run, const Workspace::Files& files) {
  run.code.finish(run.provenance, run.workspace, files, run.suite.outline().builds);
  for (report::EntryResult& entry : run.result.entries) {
    const auto file = run.code.changed_under(entry);
    if (file && run.withdraw(entry, *file + " changed during the run")) run.keep(entry);
  }
}

/// Records all code that `merge` must find the same in every shard, also what no entry of this one names.
void record_code(Run& run) {
  const Outline& outline = run.suite.outline();
  const base::Checkout checkout = base::checkout_of(outline.home);
  const bool is_committed =
      !checkout.commit.empty() && !checkout.dirty && checkout.commit == run.result.host.commit;
  for (auto& [backend, record] : run.result.host.backends) {
    if (!record.absent.empty()) continue;
    record.code = run.code.code_of(backend, outline.home);
    const auto build = outline.builds.find(backend);
    for (const auto& [path, state] : run.workspace.at_start()) {
      if (!state.is_code || base::state_of(path).value_or(base::FileState{}).identity != state.identity)
        continue;
      if (build != outline.builds.end() && base::is_within(path, build->second)) {
        const Input input = run.provenance.input_at(path, build->second);
        record.code.emplace(input.name, input.hash);
      } else if (!is_committed && base::is_within(path, outline.home) &&
                 !path.starts_with((outline.home / "build").native())) {
        record.code.emplace(fs::path(path).lexically_relative(outline.home),
                            run.provenance.input_at(path, {}).hash);
      }
    }
  }
}

}  // namespace

Portion portion_of(const Suite& suite, const Options& options) {
  Portion portion{std::vector<size_t>(suite.outline().entries.size())};
  std::iota(portion.places.begin(), portion.places.end(), 0);
  if (!options.is_divided()) return portion;
  const std::set<std::string> required(options.required.begin(), options.required.end());
  portion.fingerprint =
      base::hash_text(fmt::format("{} {} {} {}", suite.fingerprint(), fmt::join(required, ","),
                                  options.no_skips, options.allows_unchecked));
  const Work work{portion.fingerprint, suite.outline().entries};
  if (!options.job.empty()) {
    portion.places = JobFolder(options.job).places_in(work);
  } else if (!options.shard.empty()) {
    portion.places = portion.shard.emplace(shard_of(work, options.shard)).places;
  }
  return portion;
}

report::RunResult run_suite(Suite& suite, const Portion& portion, const Options& options, Observer& observer,
                            const base::Interrupt& interrupt) {
  using report::ResultFolder;
  const ClusterLimits limits = options.slurm ? check_requests(*options.slurm) : ClusterLimits{};
  const ResultFolder folder(options.own_folder(),
                            options.slurm ? ResultFolder::Jobs::kKeep : ResultFolder::Jobs::kDiscard);
  const Outline& outline = suite.outline();
  const base::Secrets secrets = secrets_of(suite, options);
  const bool is_job = !options.job.empty();  // The run that submitted a job watches the workspace for it.
  Run run{suite,
          portion,
          options,
          observer,
          interrupt,
          secrets,
          frame_of(suite, portion, options, secrets),
          Provenance(ResultFolder::scratch_of(options.own_folder())),
          Workspace(is_job ? std::vector<fs::path>() : outline.workspace,
                    {options.out, options.locks.folder, outline.source})};
  observer.started(portion.places.size());
  if (!is_job) begin_journal(run);
  if (options.slurm) {
    run_on_slurm(run, limits);
  } else {
    run_here(run);
  }
  const Workspace::Files files = run.workspace.look();
  withdraw_mixed_verdicts(run, files);
  if (options.is_divided() && !options.slurm) record_code(run);
  if (run.journal) run.journal->end(files);

  run.result.interrupted = interrupt.raised();
  suite.conclude(run.result);
  report::mask_secrets(run.result, secrets);
  report::write_reports(run.result, options.own_folder());
  return std::move(run.result);
}

report::RunResult dry_run(const Suite& suite, const Portion& portion, const Options& options) {
  const base::Secrets secrets = secrets_of(suite, options);
  report::RunResult result = frame_of(suite, portion, options, secrets);
  result.shard.reset();
  for (report::EntryResult& entry : result.entries) entry.verdict = report::Verdict::kDryRun;
  report::mask_secrets(result, secrets);
  return result;
}

fs::path newest_result_folder(const fs::path& parent) {
  fs::path newest;
  std::error_code none_yet;
  for (const fs::directory_entry& folder : fs::directory_iterator(parent, none_yet)) {
    if (fs::exists(folder.path() / ".lock") && std::isdigit(folder.path().filename().c_str()[0]) != 0)
      newest = std::max(newest, folder.path());
  }
  if (newest.empty())
    throw Error(fmt::format("--resume finds no earlier run in {}; name one with --out", parent.string()));
  return newest;
}

}  // namespace twinproof::run
