#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "base/pattern.h"
#include "base/process.h"
#include "kit/ledger/plan/plan.h"

namespace twinproof::ledger {

/// Writes an entry's log.txt. If a command prints too much, the log keeps the start and the end.
class EntryLog {
 public:
  EntryLog(std::filesystem::path path, const base::Secrets& secrets);

  void line(const std::string& text);
  /// Takes what a command printed, with its secrets already masked.
  void output(std::string_view text);
  /// Ends the output of one command.
  void close_output();

  /// Returns the log's last few thousand bytes.
  std::string tail() const;

 private:
  void write(std::string_view text);

  std::filesystem::path path_;
  const base::Secrets& secrets_;
  base::Descriptor file_;
  std::string tail_;
  uint64_t printed_ = 0;  // The current command has printed this many bytes.
  std::string withheld_;  // The end of what it printed beyond the limit.
};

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
