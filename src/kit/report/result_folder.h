// These look after the folder that a run leaves behind, and record the machine in it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/link_lock.h"
#include "kit/report/results.h"

namespace twinproof::report {

/// A ResultFolder belongs to one run at a time. It starts with no earlier report, and its scratch folder
/// lasts as long as this object. Nothing in it that somebody else wrote is deleted or replaced;
/// entry_folder.h does the same for the folders of its entries.
class ResultFolder {
 public:
  /// Says what becomes of earlier Slurm jobs' records, which a run that writes the entries itself outdates.
  enum class Jobs : uint8_t { kDiscard, kKeep };

  /// Throws, with nothing touched, if `out` is a folder of others' files or if another run has it.
  explicit ResultFolder(const std::filesystem::path& out, Jobs jobs = Jobs::kDiscard);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  ~ResultFolder();

  /// Returns whether twinproof has written results there. For most other folders it costs three system calls.
  static bool is_ours(const std::filesystem::path& folder);
  /// Throws as the constructor would for others' files, and writes nothing.
  static void check(const std::filesystem::path& out);
  static void discard_jobs(const std::filesystem::path& out);

  static std::filesystem::path scratch_of(const std::filesystem::path& out) { return out / ".scratch"; }
  static std::filesystem::path jobs_of(const std::filesystem::path& out) { return out / ".slurm"; }

  /// Returns "<UTC time>-<commit>", with the commit of the checkout that holds `source`.
  static std::string name_for(const std::filesystem::path& source);
  /// Makes a folder of that name under `parent`, with a number added if there already is one.
  static std::filesystem::path make(const std::filesystem::path& parent, const std::string& name);

 private:
  std::filesystem::path scratch_;
  base::HeldLock lock_;
};

/// Records this machine, the checkout that holds `source`, and the command that started the run.
HostRecord record_host(const std::filesystem::path& source, const std::vector<std::string>& command);

/// Throws rather than replace somebody else's file. A dry run's reports never replace those of a real run.
void write_reports(const RunResult& run, const std::filesystem::path& out);

}  // namespace twinproof::report
