#include "bundle/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "bundle/trial.h"
#include "host/hash.h"
#include "report/result_folder.h"
#include "report/wording.h"
#include "store/ignore.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using report::EntryResult;
using report::Verdict;

/// A longer run's reports are abridged, and it keeps logs only of what went wrong.
constexpr size_t kMostListedTests = 200;
/// Of the tests that go wrong, so many keep their tensors and their charts.
constexpr size_t kMostKeptInFull = 30;
constexpr size_t kLogTailBytes = 2000;

std::string folder_of(const std::string& test, const std::string& subject) {
  constexpr size_t kLongestName = 200;
  const std::string name =
      test.size() > kLongestName ? test.substr(0, kLongestName) + host::hash_text(test) : test;
  return name + "/" + as_name(subject);
}

/// They are most of a result's size.
void drop_charts(EntryResult& result) {
  for (report::StepResult& step : result.steps) {
    if (!step.comparison) continue;
    for (compare::KeyDifference& difference : step.comparison->differences) {
      difference.errors = {};
      difference.heat_map = {};
    }
  }
}

/// Opens now what every test needs.
report::BackendRecord open_engines(const Trial::Context& context) {
  Verification& verification = context.verification;
  const Site& site = verification.site;
  const bool needs_gpu = verification.oracle == Oracle::kGpu;
  const host::Turn turn = context.turns.work(needs_gpu ? site.lock : site.engine_lock(),
                                             {"opening an engine", context.listener.waiting});
  if (needs_gpu) verification.gpu_reference.value().get();
  report::BackendRecord record{.engine = verification.engine
                                             ? "engine on " + verification.engine->get().hardware()
                                             : host::shell_words(verification.command->words)};
  if (const auto& device = site.device)
    record.device = {device->id, device->name, device->uuid, device->driver, site.lock};
  return record;
}

class Session {
 public:
  Session(const Trial::Context& context, bool logs_everything)
      : context_(context), verification_(context.verification), logs_everything_(logs_everything) {}

  EntryResult result_of(const Test& test) {
    EntryResult result = bare_result(test, verification_.subject());
    fs::remove_all(verification_.out / result.folder);  // an earlier run's files must not pass for this one's
    if (context_.interrupt.raised()) {
      result.reason = "interrupted before it ran";
      return result;
    }
    context_.listener.starting(test.name);
    const auto started = std::chrono::steady_clock::now();
    const Trial trial(context_, test, result);
    result.seconds = host::Seconds(std::chrono::steady_clock::now() - started).count();
    if (result.verdict == Verdict::kSkip && verification_.forbids_skips) {
      result.verdict = Verdict::kError;
      result.reason = "--no-skips: " + result.reason;
    }
    const bool is_wrong = result.verdict == Verdict::kFail || result.verdict == Verdict::kError;
    const bool is_kept = is_wrong && ++wrong_[result.verdict] <= kMostKeptInFull;
    if (!is_kept) drop_charts(result);
    if (is_wrong) explain_fault(trial, result);
    if (is_wrong || logs_everything_) write_folder(trial, is_kept, result);
    return result;
  }

 private:
  void explain_fault(const Trial& trial, EntryResult& result) const {
    std::vector<std::string> replay = verification_.replay;
    replay.push_back("--filter=" + result.row);
    result.replay = host::shell_words(replay);
    const std::string log = trial.log();
    result.log_tail = log.substr(log.size() - std::min(log.size(), kLogTailBytes));
  }

  void write_folder(const Trial& trial, bool keeps_files, EntryResult& result) const {
    const fs::path folder = verification_.out / result.folder;
    try {
      host::make_folders(folder);
      host::write_file(folder / "log.txt", fmt::format("# {}\n{}\n# {}: {}\n", result.what, trial.log(),
                                                       name_of(result.verdict), report::notes(result)));
      if (keeps_files) trial.keep_files(folder);
    } catch (const Error& error) {  // a full disk must not cost the verdicts
      result.reason +=
          fmt::format("{}its files were not kept: {}", result.reason.empty() ? "" : "; ", error.what());
    }
  }

  const Trial::Context& context_;
  const Verification& verification_;
  bool logs_everything_;
  std::map<Verdict, size_t> wrong_;
};

}  // namespace

void check_result_folder(const fs::path& out, const std::vector<Test>& tests) {
  for (const Test& test : tests) {
    if (host::is_within(test.file, out) && !host::is_within(test.root, out))
      throw Error(fmt::format("{} holds the test {}; choose another --out", out.string(), test.name));
  }
}

EntryResult bare_result(const Test& test, const std::string& subject) {
  return {test.name, test.place(), subject, folder_of(test.name, subject)};
}

void conclude(report::RunResult& run) {
  run.abridged = run.entries.size() > kMostListedTests;
  if (!only_skipped(run)) return;
  for (EntryResult& entry : run.entries) {
    for (report::StepResult& step : entry.steps) step.is_check = false;
  }
}

bool only_skipped(const report::RunResult& run) {
  return run.count(Verdict::kSkip) > 0 && std::ranges::none_of(run.entries, [](const EntryResult& entry) {
           return !entry.steps.empty() && entry.steps.front().comparison;
         });
}

report::RunResult verify(const std::vector<Test>& tests, Verification& verification, report::HostRecord host,
                         const Listener& listener, const std::function<void(const EntryResult&)>& finished) {
  const host::Interrupt interrupt;
  const report::ResultFolder folder(verification.own_folder());
  host::Turns turns(verification.site.locks, report::ResultFolder::scratch_of(verification.own_folder()),
                    interrupt);
  const Trial::Context context{verification, turns, interrupt, listener};
  report::RunResult run{.host = std::move(host), .shard = verification.shard};
  run.host.backends[verification.subject()] = open_engines(context);

  Session session(context, std::max(tests.size(), verification.all_tests) <= kMostListedTests);
  for (const Test& test : tests) finished(run.entries.emplace_back(session.result_of(test)));
  run.interrupted = interrupt.raised();
  conclude(run);
  report::write_reports(run, verification.own_folder());
  return run;
}

}  // namespace twinproof::bundle
