// Running a ledger or verifying a tree of bundles, as `twinproof run` and `twinproof bundle verify` do.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "twinproof/error.h"

namespace twinproof {

struct EntryOutcome {
  std::string row;
  std::string backend;
  /// "PASS", "FAIL", "ERROR" or "SKIP".
  std::string verdict;
  std::string notes;
};

struct RunOutcome {
  std::vector<EntryOutcome> entries;
  /// The command would exit with this, so only 0 is a success.
  int exit_code = 2;
};

/// The members are the flags of the same names.
struct RunOptions {
  /// The result folder, which gets every report.
  std::filesystem::path out;
  bool resume = false;
  bool no_skips = false;
  bool allow_unchecked = false;
  std::string shard = {};
  /// A request to stop ends the running commands. The run still returns, and writes its reports.
  std::stop_token stop = {};
  /// It is called as each entry ends, from any thread but never from two at once, and must not throw.
  std::function<void(const EntryOutcome&)> on_entry = {};
};

struct LedgerRun {
  std::filesystem::path ledger;
  /// These replace the ledger's [vars]. A variable that is no list takes one value.
  std::map<std::string, std::vector<std::string>> variables = {};
  std::vector<std::string> only = {};
  std::vector<std::string> backends = {};
  std::filesystem::path build_dir = {};
  std::filesystem::path baseline = {};
};

struct BundleRun {
  std::filesystem::path tree;
  /// Give one of these two.
  std::string engine = {};
  std::string engine_command = {};
  std::string tier = {};
  std::string filter = {};
  std::string verification_mode = {};
  std::string device = {};
  std::filesystem::path test_config = {};
  bool serve = false;
  std::string engine_name = {};
  bool table_only = false;
  bool no_timing = false;
  std::filesystem::path baseline = {};
  std::optional<double> max_slowdown = {};
};

/// These throw Error for what the commands refuse before they run anything.
[[nodiscard]] TWINPROOF_API RunOutcome run_ledger(const LedgerRun& what, const RunOptions& options);
[[nodiscard]] TWINPROOF_API RunOutcome verify_bundles(const BundleRun& what, const RunOptions& options);

}  // namespace twinproof
