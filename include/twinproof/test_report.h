// The usual result folder and reports, for a test runner whose tests compare and prove.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "twinproof/error.h"

namespace twinproof {

struct TestOutcome {
  std::string name;
  /// Such as "cuda" or "cpu".
  std::string backend;
  /// "PASS", "FAIL", "ERROR" or "SKIP".
  std::string verdict;
  std::string reason = {};
  double seconds = 0;
  /// The command that runs this test again.
  std::vector<std::string> replay = {};
  /// The record of each check and each timing that the test made.
  std::vector<std::string> records = {};
};

struct TestRun {
  /// The result folder.
  std::filesystem::path out;
  /// The folder whose commit the results are about, and the command that ran the tests.
  std::filesystem::path root;
  std::vector<std::string> command;
  /// An earlier run's result folder. Each proof and each time is set beside the same one there.
  std::filesystem::path baseline = {};
  /// Whether a proof fails unless its twin gives the baseline's bits for the baseline's arguments.
  bool must_equal_baseline = false;
  /// With this, a timed twin passes only if it is shown to be at most this share slower than in the baseline.
  std::optional<double> max_slowdown = {};
};

/// Tells a test runner what the run's baseline has against a test, as soon as that has ended.
class TWINPROOF_API TestBaseline {
 public:
  /// Throws as check_test_run does for the baseline.
  explicit TestBaseline(const TestRun& run);

  /// Returns the lines that write_test_reports will return for this test.
  [[nodiscard]] std::vector<std::string> objections_to(const TestOutcome& test) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Throws what write_test_reports would for the two folders, and writes nothing.
TWINPROOF_API void check_test_run(const TestRun& run);

/// Writes every report, and returns a line for each test that the baseline has failed.
TWINPROOF_API std::vector<std::string> write_test_reports(const TestRun& run,
                                                          const std::vector<TestOutcome>& tests);

}  // namespace twinproof
