#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "base/pattern.h"
#include "base/process.h"
#include "kit/ledger/plan/plan.h"

namespace twinproof::ledger {

/// Looks through a command's output as it passes, in bounded memory.
class OutputScan {
 public:
  explicit OutputScan(const Expectations& expected);

  /// Takes standard error as it was printed.
  void check_errors(std::string_view text);
  /// Takes either channel with its secrets masked, since parts of it go into the report.
  void take_notes(base::Channel channel, std::string_view text);
  void finish();

  /// Returns the texts of `stderr_lacks` that the command printed.
  const std::set<std::string>& forbidden() const { return forbidden_; }
  /// Returns the last match of each of `notes`: its first group, or all of it.
  const std::map<std::string, std::string>& notes() const { return notes_; }
  /// Returns the last line on standard error, which is where programs say why they failed.
  std::string last_words() const;

 private:
  void match(std::string& line);

  const Expectations& expected_;
  std::map<std::string, base::Pattern> patterns_;
  std::array<std::string, 2> lines_;  // The unfinished lines of the two channels.
  std::string recent_;                // The end of standard error.
  std::string recent_masked_;
  std::set<std::string> forbidden_;
  std::map<std::string, std::string> notes_;
};

}  // namespace twinproof::ledger
