#include "kit/bundle/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "kit/bundle/verify/test_run.h"
#include "kit/report/entry_folder.h"
#include "kit/report/own_files.h"
#include "twinproof/device.h"
#include "twinproof/version.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using report::EntryResult;
using report::Verdict;

/// A longer run's reports are abridged, and it keeps logs only of what went wrong.
constexpr size_t kMostListedTests = 200;
/// So many of the tests that go wrong keep their tensors and their charts.
constexpr size_t kMostKeptInFull = 30;
constexpr size_t kLogTailBytes = 2000;
constexpr const char* kBuiltinTreeName = "the built-in tree";

std::string folder_of(const std::string& test, const std::string& subject) {
  constexpr size_t kLongestName = 200;
  const std::string name =
      test.size() > kLongestName ? test.substr(0, kLongestName) + base::hash_text(test) : test;
  return name + "/" + as_name(subject);
}

/// Charts are most of a result's size.
void drop_charts(EntryResult& result) {
  for (report::StepResult& step : result.steps) {
    if (!step.comparison) continue;
    for (compare::KeyDifference& difference : step.comparison->differences) {
      difference.errors = {};
      difference.heat_map = {};
    }
  }
}

/// Hashes the graphs, sweeps, metadata and pointers in a folder. It leaves out the golden data, of which a
/// shard may have only its own.
std::string hash_of_descriptions(const fs::path& folder) {
  std::set<std::string> files;
  for (const fs::directory_entry& item : fs::directory_iterator(folder)) {
    if (item.is_regular_file() && (item.path().extension() == ".json" || item.path().extension() == ".dvc"))
      files.insert(item.path().filename().string() + base::hash_text(base::read_file(item)));
  }
  return base::hash_text(base::shell_words({files.begin(), files.end()}));
}

/// Returns whether tests were skipped and the others compared no value. An engine that refuses everything
/// passes every expected rejection, and that must not look like success.
bool only_skipped(const report::RunResult& run) {
  return run.count(Verdict::kSkip) > 0 && std::ranges::none_of(run.entries, [](const EntryResult& entry) {
           return !entry.steps.empty() && entry.steps.front().comparison;
         });
}

}  // namespace

VerifySuite::VerifySuite(std::vector<Test> tests, const VerifyRequest& request,
                         std::optional<Verification> verification)
    : tests_(std::move(tests)),
      subject_(request.subject()),
      command_(request.command_words()),
      settings_(request.settings()),
      verification_(std::move(verification)) {
  outline_.root = tests_.front().root;
  outline_.bundles = request.builtin ? kBuiltinTreeName : outline_.root.string();
  for (const Test& test : tests_)
    outline_.entries.push_back({test.name, test.place(), subject_, folder_of(test.name, subject_)});
  outline_.baseline = request.baseline;
  outline_.home = fs::current_path();
  outline_.secrets.add_from(command_);
  if (!command_.empty()) outline_.workspace = {fs::current_path(), run::checkout_around(fs::current_path())};
}

std::string VerifySuite::fingerprint() const {
  run::Words parts = {settings_};
  parts.insert(parts.end(), {kVersion, subject_, outline_.secrets.command_line(command_)});
  std::set<fs::path> folders;
  for (const Test& test : tests_) {
    parts.push_back(test.name);
    if (folders.insert(test.file.parent_path()).second)
      parts.push_back(hash_of_descriptions(test.file.parent_path()));
    if (std::error_code absent; test.is_in_sweep() && fs::is_regular_file(pointer_of(test), absent))
      parts.push_back(base::hash_text(base::read_file(pointer_of(test))));
  }
  return base::hash_text(base::shell_words(parts));
}

/// This program counts for a command too, since it holds the references.
std::vector<run::Input> VerifySuite::engine_files(run::Provenance& provenance) const {
  std::vector<run::Input> files = provenance.own_code();
  if (!command_.empty())
    std::ranges::move(provenance.inputs_of(commands_of(0).front(), {}, {}), std::back_inserter(files));
  return files;
}

std::string VerifySuite::recipe_of(size_t place, run::Provenance& provenance) {
  if (engine_hash_.empty()) {
    run::Words parts = {settings_};
    parts.insert(parts.end(), {subject_, base::shell_words(command_)});
    for (const run::Input& input : engine_files(provenance)) parts.push_back(input.name + input.hash);
    engine_hash_ = base::hash_text(base::shell_words(parts));
  }
  const auto hash_of = [&](const fs::path& folder) {
    std::string& hash = folder_hashes_[folder];
    if (hash.empty()) hash = base::hash_listing(folder, false);
    return hash;
  };
  const Test& test = tests_[place];
  const fs::path pointer = test.is_in_sweep() ? pointer_of(test) : fs::path();
  return base::hash_text(engine_hash_ + test.name + hash_of(test.file.parent_path()) +
                         (pointer.empty() ? "" : hash_of(pointer.parent_path())));
}

std::vector<base::Command> VerifySuite::commands_of(size_t /*place*/) const {
  if (command_.empty()) return {};
  return {{command_, {}, fs::current_path()}};
}

run::Words VerifySuite::selection_of(const EntryResult& entry) const { return {"--filter=" + entry.row}; }

bool VerifySuite::has_files(const EntryResult& result, const fs::path& out) const {
  return result.verdict != Verdict::kFail || fs::exists(out / result.folder);
}

std::map<std::string, report::BackendRecord> VerifySuite::open(const run::Context& context,
                                                               const std::vector<size_t>& /*places*/) {
  context_ = &context;
  Verification& verification = verification_.value();
  const DeviceAccess& access = verification.access;
  const bool needs_gpu = verification.oracle == Oracle::kGpu;
  const devices::Turn turn =
      context.take_turn(needs_gpu ? access.lock : access.engine_lock(), "the first test", subject_);
  for (const run::Input& input : engine_files(context.provenance)) {
    if (input.is_code) context.code.saw(input, subject_, "");
  }
  if (needs_gpu) verification.gpu_reference.value().get();
  report::BackendRecord record{.engine = verification.engine
                                             ? "engine on " + verification.engine->get().hardware()
                                             : context.secrets.command_line(command_)};
  if (const auto& device = access.device)
    record.device = {device->id, device->name, device->uuid, device->driver, access.lock};
  return {{subject_, record}};
}

EntryResult VerifySuite::run(size_t place) {
  EntryResult result = outline_.entries[place];
  report::clear_entry_folder(context_->out, result.folder);
  context_->observer.working(result.row, result.backend, "running");
  const TestRun test_run(*context_, *verification_, tests_[place], result);

  const bool is_wrong = result.verdict == Verdict::kFail || result.verdict == Verdict::kError;
  const bool is_kept = is_wrong && ++wrong_[result.verdict] <= kMostKeptInFull;
  if (!is_kept) drop_charts(result);
  if (!is_wrong && tests_.size() > kMostListedTests) return result;
  const std::string log =
      test_run.log().empty() || test_run.log().ends_with('\n') ? test_run.log() : test_run.log() + "\n";
  if (is_wrong) result.log_tail = log.substr(log.size() - std::min(log.size(), kLogTailBytes));
  const fs::path folder = context_->out / result.folder;
  try {
    base::make_folders(folder);
    base::write_file(
        folder / report::kLogFile,
        fmt::format("# {} on {}\n# {}\n{}", result.row, result.backend, base::one_line(result.what), log));
    if (is_kept) test_run.keep_files(folder);
  } catch (const Error& error) {  // A full disk must not cost the verdicts.
    result.reason +=
        fmt::format("{}its files were not kept: {}", result.reason.empty() ? "" : "; ", error.what());
  }
  return result;
}

void VerifySuite::conclude(report::RunResult& result) const { bundle::conclude(result); }

void conclude(report::RunResult& run) {
  run.abridged = run.entries.size() > kMostListedTests;
  if (!only_skipped(run)) return;
  for (EntryResult& entry : run.entries) {
    for (report::StepResult& step : entry.steps) step.is_check = false;
  }
}

int exit_code_of(const report::RunResult& run) {
  constexpr int kCouldNotRun = 2;
  if (run.count(Verdict::kSkip) == 0 || run.count(Verdict::kFail) + run.count(Verdict::kError) > 0 ||
      run.interrupted)
    return run.exit_code();
  // Our engines take all of the built-in tree, or, on a device without fp64, none of it.
  if (run.host.bundles == kBuiltinTreeName && run.entries.front().backend != kCommandSubject)
    return only_skipped(run) ? kSkipExitCode : kCouldNotRun;
  return run.shard && only_skipped(run) && !run.allows_unchecked ? kCouldNotRun : run.exit_code();
}

}  // namespace twinproof::bundle
