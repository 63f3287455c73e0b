#include "cli/score_progress.h"

#include <fmt/format.h>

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

ScoreProgress::ScoreProgress(const video::ScoreStart& start) : most_(start.most_frames) {
  // Raw input with a wrong format can still fit its file; this line is the user's chance to notice.
  fmt::print(stderr, "{}{}, on {}\n", video::describe(start.format),
             most_ ? ", " + host::counted(*most_, "frame") : "", start.backend);
}

ScoreProgress::~ScoreProgress() {
  if (done_ == 0) return;
  show(std::nullopt);
  std::fputs("\n", stderr);
}

void ScoreProgress::update(int64_t done) {
  done_ = done;
  updated_ = Clock::now();
  if (updated_ - shown_ < kProgressInterval) return;
  shown_ = updated_;
  show(most_);
}

void ScoreProgress::show(std::optional<int64_t> most) const {
  const std::chrono::duration<double> elapsed = updated_ - started_;
  std::fputs(("\r" + progress_line(done_, most, elapsed.count()) + "\033[K").c_str(), stderr);
}

}  // namespace twinproof::cli
