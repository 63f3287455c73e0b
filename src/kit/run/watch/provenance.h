// The files that commands run and read, and their hashes.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/hash.h"
#include "base/process.h"
#include "kit/report/results.h"

namespace twinproof::run {

/// A file or a folder that a command uses.
struct Input {
  std::filesystem::path path;
  /// The path, starting with {build} or {scratch} where it can, since those move between runs. The name of a
  /// folder ends with a slash.
  std::string name;
  std::string hash;
  bool is_code = false;
  /// Whether the command executes it, so that it cannot be something that the command writes.
  bool is_executed = false;
};

/// Finds and hashes inputs, for all the threads of one run.
class Provenance {
 public:
  explicit Provenance(std::filesystem::path scratch) : scratch_(std::move(scratch)) {}

  Input input_at(const std::filesystem::path& path, const std::filesystem::path& build);
  /// Returns the command's program, the libraries that it loads at its start, and every file that one of its
  /// arguments names. Files under `results` are left out.
  std::vector<Input> inputs_of(const base::Command& command, const std::filesystem::path& build,
                               const std::filesystem::path& results);
  /// Returns this program with its libraries and modules.
  std::vector<Input> own_code() { return inputs_of({{base::program_path()}, {}, "/"}, {}, {}); }

  /// Whether these hashes, by name, still hold. Files in {scratch} are gone by now; they follow from the
  /// commands that make them.
  bool unchanged(const std::map<std::string, std::string>& files, const std::filesystem::path& build);

 private:
  std::vector<std::filesystem::path> libraries_of(const base::Command& command,
                                                  const std::filesystem::path& program);

  std::filesystem::path scratch_;
  base::FileHashes hashes_;
  std::mutex mutex_;
  std::map<std::string, std::vector<std::filesystem::path>> libraries_;
};

/// Returns the paths that the command's arguments would be, whole or after an equals sign.
std::vector<std::filesystem::path> paths_named_by(const base::Command& command);

/// Says in words what differs between two runs, other than their results.
std::vector<std::string> changes_since(const report::RunResult& baseline, const report::RunResult& run);

}  // namespace twinproof::run
