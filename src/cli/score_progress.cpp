#include "cli/score_progress.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "host/text.h"

namespace twinproof::cli {
namespace {

constexpr std::chrono::duration<double> kProgressInterval(0.1);

std::string clock_time(int64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

std::string progress_line(int64_t done, std::optional<int64_t> most, double seconds) {
  constexpr std::array kSpinner = {"⠉⠉", "⠈⠙", "⠀⢸", "⢀⣠", "⣀⣀", "⣄⡀", "⡇⠀", "⠋⠁"};
  constexpr int64_t kBarWidth = 20;
  const double rate = seconds > 0 ? static_cast<double>(done) / seconds : 0;
  const auto turn = static_cast<size_t>(seconds / kProgressInterval.count());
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
             most ? ", " + host::counted(*most, "frame") : "", so_far.backend);
  using Clock = std::chrono::steady_clock;
  struct Line {
    void show(std::optional<int64_t> of, const char* end) const {
      std::fputs(("\r" + progress_line(done, of, elapsed.count()) + "\033[K" + end).c_str(), stderr);
    }
    ~Line() {
      if (done > 0) show(std::nullopt, "\n");
    }

    int64_t done = 0;
    Clock::time_point started = Clock::now();
    std::chrono::duration<double> elapsed{};
    std::chrono::duration<double> next_due{};
  };
  return [line = std::make_shared<Line>(), most](int64_t done) {
    line->done = done;
    line->elapsed = Clock::now() - line->started;
    if (line->elapsed < line->next_due) return;
    line->next_due = line->elapsed + kProgressInterval;
    line->show(most, "");
  };
}

}  // namespace twinproof::cli
