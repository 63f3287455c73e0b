#include "report/result_folder.h"

#include <fmt/format.h>

#include "host/machine.h"
#include "host/process.h"
#include "host/text.h"
#include "report/formats.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::report {
namespace fs = std::filesystem;
namespace {

host::FileLock take(const fs::path& out) {
  host::make_folders(out);
  auto lock =
      host::FileLock::acquire(out / ".lock", host::FileLock::Mode::kExclusive, "", [] { return false; });
  if (!lock) throw Error(fmt::format("another run is writing to {}; choose another --out", out.string()));
  return std::move(*lock);
}

}  // namespace

ResultFolder::ResultFolder(const fs::path& out, Jobs jobs) : scratch_(scratch_of(out)), lock_(take(out)) {
  for (const ReportFile& file : kReportFiles) fs::remove(out / file.name);
  if (jobs == Jobs::kDiscard) fs::remove_all(jobs_of(out));
  fs::remove_all(scratch_);
  host::make_folders(scratch_);
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::string ResultFolder::name_for(const fs::path& source) {
  const std::string commit = host::checkout_of(source).commit.substr(0, 9);
  return host::utc_time("%Y%m%dT%H%M%SZ") + "-" + (commit.empty() ? "nogit" : commit);
}

fs::path ResultFolder::make(const fs::path& parent, const std::string& name) {
  host::make_folders(parent);
  fs::path out = parent / name;
  for (int n = 2; !fs::create_directory(out); ++n) out = parent / fmt::format("{}-{}", name, n);
  return out;
}

HostRecord record_host(const fs::path& source, const std::vector<std::string>& command) {
  const host::Checkout checkout = host::checkout_of(source);
  const auto task = host::environment("SLURM_ARRAY_TASK_ID");
  const std::string job = task ? host::environment("SLURM_ARRAY_JOB_ID").value_or("") + "_" + *task
                               : host::environment("SLURM_JOB_ID").value_or("");
  return {.twinproof = kVersion,
          .time = host::utc_time("%FT%TZ"),
          .name = host::host_name(),
          .processor = host::processor_name(),
          .cores = host::core_count(),
          .load = host::load_average(),
          .commit = checkout.commit,
          .dirty = checkout.dirty,
          .command = host::shell_words(command),
          .node = host::environment("SLURMD_NODENAME").value_or(""),
          .job = job};
}

void write_reports(const RunResult& run, const fs::path& out) {
  host::make_folders(out);
  for (const ReportFile& file : kReportFiles) host::write_file(out / file.name, file.write(run));
}

}  // namespace twinproof::report
