#include "kit/run/run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "kit/report/own_files.h"
#include "kit/report/wording.h"
#include "kit/run/shards/tested_files.h"

namespace twinproof::run {

using report::EntryResult;
using report::Verdict;

bool Run::forbids_skip_in(const EntryResult& entry) const {
  if (entry.verdict == Verdict::kSkip)
    return options.no_skips || std::ranges::count(options.required, entry.backend) > 0;
  return options.no_skips && entry.verdict == Verdict::kPass &&
         std::ranges::count(entry.steps, Verdict::kSkip, &report::StepResult::verdict) > 0;
}

bool Run::still_holds(const EntryResult& entry) {
  const auto& builds = suite.outline().builds;
  std::map<std::string, std::string> files = entry.files;
  // A node's system libraries are its own, like its driver, so the machine that submits cannot check them.
  if (options.slurm) std::erase_if(files, [](const auto& file) { return is_system_file(file.first); });
  return entry.verdict != Verdict::kError && !forbids_skip_in(entry) && suite.has_files(entry, options.out) &&
         provenance.unchanged(files, builds.contains(entry.backend) ? builds.at(entry.backend)
                                                                    : suite.outline().root / "build");
}

void Run::conclude(EntryResult& entry) const {
  if (forbids_skip_in(entry)) {
    entry.reason = fmt::format("{}: {}", options.no_skips ? "--no-skips" : "--require " + entry.backend,
                               entry.reason.empty() ? "a step was skipped" : entry.reason);
    entry.verdict = Verdict::kError;
  }
  if (entry.verdict == Verdict::kFail || entry.verdict == Verdict::kError) {
    const Words selection = suite.selection_of(entry);
    Words replay = options.replay;
    replay.insert(replay.end(), selection.begin(), selection.end());
    if (std::ranges::count(options.required, entry.backend) > 0)
      replay.push_back("--require=" + entry.backend);
    if (!selection.empty()) entry.replay = secrets.command_line(replay);
    report::withhold_gains(entry);
  }
  report::mask_secrets(entry, secrets);
}

bool Run::withdraw(EntryResult& entry, const std::string& cause) const {
  if (entry.verdict != Verdict::kPass && entry.verdict != Verdict::kFail) return false;
  entry.verdict = Verdict::kError;
  entry.reason = cause + ", so this is no verdict on one build";
  conclude(entry);
  return true;
}

void Run::keep(const EntryResult& entry) {
  const std::filesystem::path log = options.out / entry.folder / report::kLogFile;
  if (report::is_folder_of_an_entry(log.parent_path())) {
    const std::string line = fmt::format("# {}: {}\n", name_of(entry.verdict), report::notes(entry));
    base::write_all(base::Descriptor::open(log, O_WRONLY | O_APPEND | O_NOFOLLOW), line, log);
    base::write_file(log.parent_path() / report::kEntryFile, report::json({.entries = {entry}}));
  }
  if (journal) journal->add(entry);
}

}  // namespace twinproof::run
