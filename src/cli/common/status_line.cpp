#include "cli/common/status_line.h"

#include <unistd.h>

#include <cstdio>

#include "base/text.h"

namespace twinproof::cli {

bool is_terminal(int descriptor) { return ::isatty(descriptor) != 0 && base::environment("TERM") != "dumb"; }

bool wants_colour(int descriptor) {
  return is_terminal(descriptor) && base::environment("NO_COLOR").value_or("").empty();
}

void StatusLine::show(const std::string& text) {
  shown_at_ = seconds();
  if (text == text_ || !is_terminal(STDERR_FILENO)) return;
  text_ = text;
  // Wrapping is switched off meanwhile, so that a long line is cut at the edge.
  std::fputs(("\r\033[K\033[?7l" + base::one_line(text) + "\033[?7h").c_str(), stderr);
}

void StatusLine::say(const std::string& line) {
  const std::string status = text_;
  show("");
  std::fputs((base::one_line(line) + "\n").c_str(), stderr);
  show(status);
}

}  // namespace twinproof::cli
