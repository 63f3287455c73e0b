// These are the steps of a commit, for commands that also decide which outputs a pointer has.
#pragma once

#include "kit/dvc/commands/git.h"
#include "kit/dvc/commands/project.h"
#include "kit/dvc/commands/report.h"

namespace twinproof::dvc {

/// Collects edits, so that each .gitignore is rewritten once however many bundles share its folder.
class IgnoreEdits {
 public:
  /// `line` goes into the .gitignore beside `data`.
  void add(const std::filesystem::path& data, std::string line);
  void remove(const std::filesystem::path& data, std::string line);

  /// Tells `changed` of each .gitignore that changed, and reports each that could not be written.
  void apply(Reporter& reporter, const std::function<void(const std::filesystem::path&)>& changed);
  bool has_failed_for(const std::filesystem::path& data) const {
    return failed_.contains(data.parent_path());
  }

 private:
  struct Lines {
    std::vector<std::string> added;
    std::vector<std::string> removed;
  };

  std::map<std::filesystem::path, Lines> by_folder_;
  std::set<std::filesystem::path> failed_;
};

/// Saves an output's data in the cache, and returns the output as it is now. Throws if there is no data.
Output save_output(Project& project, const Output& output, const std::filesystem::path& data);

/// A rewrite gives a pointer new outputs, whose data has been saved.
struct Rewrite {
  const Pointer* pointer;
  std::vector<Output> outputs;
  bool is_done = false;
};

/// Git is told to ignore the data first, so that no state in between has data that `git add` would take.
/// Returns how many pointers changed, and reports those that failed.
size_t write_outputs(std::vector<Rewrite>& rewrites, const GitFiles& not_ignored, Reporter& reporter);

}  // namespace twinproof::dvc
