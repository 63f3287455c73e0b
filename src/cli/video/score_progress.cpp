#include "cli/video/score_progress.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "cli/common/status_line.h"

namespace twinproof::cli {
namespace {

std::string clock_time(int64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

std::string progress_line(int64_t done, std::optional<int64_t> most, double seconds) {
  constexpr std::array kSpinner = {"⠉⠉", "⠈⠙", "⠀⢸", "⢀⣠", "⣀⣀", "⣄⡀", "⡇⠀", "⠋⠁"};
  constexpr int64_t kBarWidth = 20;
  const double rate = seconds > 0 ? static_cast<double>(done) / seconds : 0;
  const auto turn = static_cast<size_t>(seconds * 10);
  std::string line = fmt::format("{} frame{} {} {:.2f} FPS", done, done == 1 ? ' ' : 's',
                                 kSpinner[turn % kSpinner.size()], rate);
  if (!most || done > *most || rate == 0) return line;
  return fmt::format("{} [{:.<{}}] {}%, {} left", line, std::string(kBarWidth * done / *most, '#'), kBarWidth,
                     100 * done / *most,
                     clock_time(static_cast<int64_t>(std::ceil(static_cast<double>(*most - done) / rate))));
}

video::ScoreRequest::Progress show_progress(const video::ScoreResult& so_far, std::optional<int64_t> most) {
  // Raw input with a wrong format can still fit its file; this line is the user's chance to notice.
  fmt::print(stderr, "{}{}, on {}\n", video::describe(so_far.format),
             most ? ", " + base::counted(*most, "frame") : "", so_far.backend);
  // The last state stays on the screen, without the bar, as vmaf's does.
  struct Line {
    ~Line() {
      status.show("");
      if (done > 0) status.say(progress_line(done, std::nullopt, seconds));
    }

    StatusLine status;
    int64_t done = 0;
    double seconds = 0;
  };
  return [line = std::make_shared<Line>(), most](int64_t done) {
    line->done = done;
    line->seconds = line->status.seconds();
    if (done == 1 || line->status.is_due()) line->status.show(progress_line(done, most, line->seconds));
  };
}

}  // namespace twinproof::cli
