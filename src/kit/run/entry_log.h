#pragma once

#include <filesystem>
#include <string>

#include "base/files.h"
#include "base/secrets.h"

namespace twinproof::run {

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

/// Appends, and now and then drops all but the last `keep` bytes.
void append_keeping(std::string& buffer, std::string_view text, size_t keep);

}  // namespace twinproof::run
