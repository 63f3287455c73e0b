#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "host/text.h"

namespace twinproof::cli {
namespace {

bool is_terminal(int descriptor) { return ::isatty(descriptor) != 0 && host::environment("TERM") != "dumb"; }

}  // namespace

bool wants_colour(int descriptor) {
  return is_terminal(descriptor) && host::environment("NO_COLOR").value_or("").empty();
}

Progress::Progress() : on_terminal_(is_terminal(STDERR_FILENO)) {}

void Progress::show(const std::string& line) const {
  std::string text = on_terminal_ ? "\r\033[K" : "";
  if (!line.empty()) text += host::one_line(line) + "\n";
  if (on_terminal_ && !running_.empty()) {
    std::string status = fmt::format("[{}/{}]", done_, entries_);
    for (const auto& [backend, work] : running_) status += fmt::format("  {}: {}", backend, work);
    text += "\033[?7l" + host::one_line(status) + "\033[?7h";  // cut off at the edge, not wrapped
  }
  std::fputs(text.c_str(), stderr);
}

void Progress::working(const std::string& row, const std::string& backend, const std::string& on) {
  const std::scoped_lock lock(mutex_);
  running_[backend] = row + ", " + on;
  show("");
}

void Progress::waiting(const std::string& row, const std::string& backend, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  running_[backend] = row + ", waiting";
  show(fmt::format("{} on {}: {}", row, backend, message));
}

void Progress::finished(const report::EntryResult& result) {
  const std::scoped_lock lock(mutex_);
  running_.erase(result.backend);
  const std::string cost = result.reused          ? " (kept)"
                           : result.steps.empty() ? ""
                                                  : fmt::format(" ({:.1f} s)", result.seconds);
  show(fmt::format("[{}/{}] {:<5} {} on {}{}{}", ++done_, entries_, name_of(result.verdict), result.row,
                   result.backend, cost, result.ran_in.empty() ? "" : ", " + result.ran_in));
}

void Progress::say(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  show(line);
}

}  // namespace twinproof::cli
