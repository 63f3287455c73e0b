// What --resume goes by: <out>/.twinproof-journal. It is a sequence of JSON texts (RFC 7464), each of which
// is either the state of the workspace or one entry's result. A run appends to it, so that a kill loses
// nothing.
#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "base/process.h"
#include "kit/report/results.h"
#include "kit/run/watch/workspace.h"

namespace twinproof::run {

class Journal {
 public:
  /// Reads what earlier runs left in `out`. The workspace must outlive this.
  Journal(const std::filesystem::path& out, const Workspace& workspace, std::string commit);

  /// Returns why no earlier result can be kept: something has changed that `commands` might load. If nothing
  /// has, the earlier results become those of this run.
  std::optional<std::string> resume(const std::vector<base::Command>& commands);

  /// The same for a run and for all that resumed it.
  std::string lineage() const { return std::to_string(state_.runs.front().first); }
  /// The results that `resume` took over, by their folders.
  std::map<std::string, report::EntryResult> earlier;

  /// Replaces the file with the state of the workspace and with `earlier`.
  void begin();
  /// Any thread may call it.
  void add(const report::EntryResult& result);
  /// `files` are those of the workspace after the last entry.
  void end(const Workspace::Files& files);

 private:
  struct State {
    std::string commit;
    std::map<std::string, std::string> environment;
    /// When each run began and ended. The end of one that was killed is 0.
    std::vector<std::pair<base::FileTime, base::FileTime>> runs;
    /// The files that these runs made, and a hash of the states of all others.
    std::set<std::string> made;
    std::string others;
    /// Why its results cannot be kept, if that was known when the run ended.
    std::string outdated;
  };

  void read();
  void append(const std::string& record);
  std::string record_of_state() const;
  std::optional<std::string> why_workspace_differs();

  std::filesystem::path path_;
  const Workspace& workspace_;
  State state_;
  std::optional<State> stored_;
  bool was_killed_ = false;
  std::map<std::string, report::EntryResult> stored_results_;
  std::mutex mutex_;
  base::Descriptor file_;
  /// Keeps the file's time up to date, which then tells when a run was killed.
  std::jthread heartbeat_;
};

}  // namespace twinproof::run
