#include "kit/report/result_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::report {
namespace fs = std::filesystem;
namespace {

constexpr const char* kLockFile = ".lock";

/// The marker is the first thing in a folder, so that a run which is killed at any time leaves one of ours.
void mark(const fs::path& out) {
  base::make_folders(out);
  if (!marked_version(out)) base::write_file(out / kMarkerFile, marker_text());
}

base::HeldLock take(const fs::path& out) {
  ResultFolder::check(out);
  mark(out);
  return base::lock_on_any_file_system(out / kLockFile, [&](const std::string& holder) -> bool {
    throw Error(fmt::format("another run is writing to {} ({}); choose another --out", out.string(), holder));
  });
}

bool is_our_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::equivalent(file, "/dev/stdout", ignored) || fs::equivalent(file, "/dev/stderr", ignored);
}

bool holds_entries(const fs::path& row) { return std::ranges::any_of(items_in(row), is_folder_of_an_entry); }

/// Returns whether a ledger's entry, a bundle's test or a Slurm job has left its files there.
bool holds_work(const fs::path& out) {
  return std::ranges::any_of(items_in(out / ""), holds_entries) ||
         std::ranges::any_of(items_in(ResultFolder::jobs_of(out)), is_folder_of_a_job);
}

/// Returns whether `item` may be in a folder that is not yet known to be ours.
bool belongs(const fs::path& item) {
  const std::string name = item.filename();
  const fs::path out = item.parent_path();
  const auto is_passing = [](const fs::path& path) {
    const std::string own = path.filename();
    return own.starts_with("twinproof-") || own.starts_with(".twinproof-");
  };
  if (type_of(item) != fs::file_type::directory) {
    return is_our_report(item) || is_our_stream(item) || name.starts_with(".twinproof-") ||
           (name == kLockFile && start_of(item) == "") || (name == ".gitignore" && start_of(item) == "*\n");
  }
  if (item == ResultFolder::scratch_of(out))
    return type_of(out / kLockFile) == fs::file_type::regular &&
           std::ranges::all_of(items_in(item), is_passing);
  if (item == ResultFolder::jobs_of(out)) return std::ranges::any_of(items_in(item), is_folder_of_a_job);
  return name == "lost+found" || ResultFolder::is_ours(item) || holds_entries(item);
}

[[noreturn]] void refuse_to_replace(const fs::path& file) {
  throw Error(
      fmt::format("twinproof did not write {}, and will not replace it; move it, or choose another --out",
                  file.string()));
}

bool is_others_report(const fs::path& file) {
  return type_of(file) != fs::file_type::not_found && (!is_our_report(file) || is_our_stream(file));
}

void check_owner(const fs::path& out) {
  if (std::error_code ignored; fs::exists(out, ignored) && !fs::is_directory(out, ignored))
    throw Error(fmt::format("could not create the folder {}", out.string()), ENOTDIR);
  if (const auto version = marked_version(out); version > kMarkerVersion) {
    throw Error(
        fmt::format("{} is a result folder of version {}, and this twinproof writes version {}; "
                    "choose another --out",
                    out.string(), *version, kMarkerVersion));
  }
  if (ResultFolder::is_ours(out) || is_folder_of_a_job(out)) return;
  if (::access(out.c_str(), R_OK) != 0 && errno == EACCES)
    throw Error("could not read " + out.string(), EACCES);
  for (const fs::path& item : items_in(out / "")) {
    // Another run may have taken the folder since the first look.
    if (belongs(item) || marked_version(out)) continue;
    throw Error(
        fmt::format("{} is no result folder: it holds {}, which twinproof did not write; give --out a "
                    "new or empty folder",
                    out.string(), base::one_line(item.filename().string())));
  }
}

bool is_dry(const RunResult& run) { return run.count(Verdict::kDryRun) > 0; }

bool holds_a_real_run(const fs::path& out) {
  return fs::exists(out / kLockFile) || holds_work(out) ||
         (is_our_report(out / kResultsFile) && !is_dry(parse_json(base::read_file(out / kResultsFile))));
}

}  // namespace

bool ResultFolder::is_ours(const fs::path& folder) {
  if (marked_version(folder)) return true;
  // The first release wrote no marker. A lone copy of its results.json does not make a folder ours.
  const bool has_lock = start_of(folder / kLockFile) == "";
  const bool has_results = is_our_report(folder / kResultsFile);
  return (has_lock && has_results) || ((has_lock || has_results) && holds_work(folder));
}

void ResultFolder::check(const fs::path& out) {
  check_owner(out);
  for (const ReportFile& file : kReportFiles) {
    if (is_others_report(out / file.name)) refuse_to_replace(out / file.name);
  }
  using enum fs::file_type;
  for (const auto& [path, type] :
       {std::pair{scratch_of(out), directory}, {jobs_of(out), directory}, {out / kLockFile, regular}}) {
    if (type_of(path) != not_found && type_of(path) != type) refuse_to_replace(path);
  }
  if (type_of(out / kMarkerFile) != not_found && !marked_version(out)) refuse_to_replace(out / kMarkerFile);
}

void ResultFolder::discard_jobs(const fs::path& out) {
  std::error_code not_empty;
  for (const fs::path& job : items_in(jobs_of(out))) {
    if (job.filename() == "job.sh") fs::remove(job);
    if (!is_folder_of_a_job(job)) continue;
    fs::remove_all(scratch_of(job));
    for (const ReportFile& file : kReportFiles) fs::remove(job / file.name);
    for (const char* name : {kLogFile, kLockFile, kMarkerFile, kJobOrderFile}) fs::remove(job / name);
    for (const fs::path& item : items_in(job)) {
      if (item.filename().native().starts_with(".twinproof-lock")) fs::remove(item);
    }
    fs::remove(job, not_empty);
  }
  if (type_of(jobs_of(out)) == fs::file_type::directory) fs::remove(jobs_of(out), not_empty);
}

ResultFolder::ResultFolder(const fs::path& out, Jobs jobs) : scratch_(scratch_of(out)), lock_(take(out)) {
  for (const ReportFile& file : kReportFiles) fs::remove(out / file.name);
  if (jobs == Jobs::kDiscard) discard_jobs(out);
  fs::remove_all(scratch_);
  base::make_folders(scratch_);
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::string ResultFolder::name_for(const fs::path& source) {
  const std::string commit = base::checkout_of(source).commit.substr(0, 9);
  return base::utc_time("%Y%m%dT%H%M%SZ") + "-" + (commit.empty() ? "nogit" : commit);
}

fs::path ResultFolder::make(const fs::path& parent, const std::string& name) {
  base::make_folders(parent);
  fs::path out = parent / name;
  for (int n = 2; !fs::create_directory(out); ++n) out = parent / fmt::format("{}-{}", name, n);
  mark(out);
  return out;
}

HostRecord record_host(const fs::path& source, const std::vector<std::string>& command) {
  const base::Checkout checkout = base::checkout_of(source);
  const auto task = base::environment("SLURM_ARRAY_TASK_ID");
  const std::string job = task ? base::environment("SLURM_ARRAY_JOB_ID").value_or("") + "_" + *task
                               : base::environment("SLURM_JOB_ID").value_or("");
  return {.twinproof = kVersion,
          .time = base::utc_time("%FT%TZ"),
          .name = base::host_name(),
          .processor = base::processor_name(),
          .cores = base::core_count(),
          .load = base::load_average(),
          .commit = checkout.commit,
          .dirty = checkout.dirty,
          .command = base::shell_words(command),
          .node = base::environment("SLURMD_NODENAME").value_or(""),
          .job = job};
}

void write_reports(const RunResult& run, const fs::path& out) {
  check_owner(out);
  if (is_dry(run) && holds_a_real_run(out)) return;
  mark(out);
  fs::path taken;  // A file that came during the run must not cost the other reports.
  for (const ReportFile& file : kReportFiles) {
    if (is_others_report(out / file.name)) {
      taken = out / file.name;
    } else {
      base::write_file(out / file.name, file.write(run));
    }
  }
  if (!taken.empty()) refuse_to_replace(taken);
}

}  // namespace twinproof::report
