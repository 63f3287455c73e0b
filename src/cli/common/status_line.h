#pragma once

#include <chrono>
#include <string>

namespace twinproof::cli {

bool is_terminal(int descriptor);
/// Whether to colour what goes to this descriptor: it is a terminal, and NO_COLOR is not set.
bool wants_colour(int descriptor);

/// One line on standard error that is rewritten in place, and wiped on destruction. It shows only on a
/// terminal.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { show(""); }

  /// The seconds since it was made.
  double seconds() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  /// Whether a tenth of a second has passed since it was last shown.
  bool is_due() const { return seconds() >= shown_at_ + 0.1; }

  void show(const std::string& text);
  /// Prints a line that stays, above it.
  void say(const std::string& line);

 private:
  using Clock = std::chrono::steady_clock;

  std::string text_;
  Clock::time_point started_ = Clock::now();
  double shown_at_ = 0;
};

}  // namespace twinproof::cli
