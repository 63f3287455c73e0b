#include "kernels/video/output/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "base/page.h"

namespace twinproof::video {
namespace {

constexpr double kChartLeft = 56;  // The margins are in pixels, and hold the labels.
constexpr double kChartRight = 22;
constexpr double kChartTop = 8;
constexpr double kChartBottom = 22;

/// The indices of the least and the greatest finite value of some frames.
struct Extremes {
  size_t least;
  size_t greatest;
};

std::optional<Extremes> finite_extremes(std::span<const double> values, size_t begin, size_t end) {
  std::optional<Extremes> found;
  for (size_t i = begin; i < end; ++i) {
    if (!std::isfinite(values[i])) continue;
    if (!found) found = {i, i};
    if (values[i] < values[found->least]) found->least = i;
    if (values[i] > values[found->greatest]) found->greatest = i;
  }
  return found;
}

/// Returns the least of 1, 2 or 5 times a power of ten that reaches `wanted`, which is positive and finite.
double round_step(double wanted) {
  double power = 1;
  while (power > wanted) power /= 10;
  while (power * 10 <= wanted) power *= 10;
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= wanted) return factor * power;
  }
  return 10 * power;
}

class ChartPainter {
 public:
  explicit ChartPainter(const LineChart& chart)
      : chart_(chart),
        count_(chart.values.size()),
        right_(chart.width - kChartRight),
        bottom_(chart.height - kChartBottom),
        slices_(std::min(count_, static_cast<size_t>(right_ - kChartLeft))) {
    constexpr double kPixelsPerTick = 36;
    constexpr double kLargest = 1e300;  // Differences then stay finite.
    double least = kLargest;
    double greatest = -kLargest;
    for (const auto series : {chart.values, chart.low, chart.high}) {
      if (const auto ends = finite_extremes(series, 0, series.size())) {
        least = std::min(least, std::max(series[ends->least], -kLargest));
        greatest = std::max(greatest, std::min(series[ends->greatest], kLargest));
      }
    }
    // A constant gets some height, and so does what the labels' six digits could not tell from one.
    const double least_span = 1e-4 * std::max({std::abs(least), std::abs(greatest), 1e-2});
    step_ = round_step(std::max(greatest - least, least_span) * kPixelsPerTick / (bottom_ - kChartTop));
    first_tick_ = std::floor(least / step_);
    ticks_ = std::max(static_cast<int>(std::ceil(greatest / step_) - first_tick_), 1);
  }

  std::string axes() const {
    constexpr double kPixelsPerLabel = 70;
    std::string text;
    for (int tick = 0; tick <= ticks_; ++tick) {
      const double value = (first_tick_ + tick) * step_;
      text += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kChartLeft, y(value), right_) +
              base::svg_label(kChartLeft - 6, y(value) + 4, "end", fmt::format("{:g}", value));
    }
    const auto last = static_cast<double>(count_ - 1) * static_cast<double>(chart_.stride);
    const double step = round_step(std::max(last * kPixelsPerLabel / (right_ - kChartLeft), 1.0));
    for (int label = 0; label * step <= last; ++label) {
      const double at = x(label * step / static_cast<double>(chart_.stride));
      text += fmt::format(R"(<path class="grid" d="M{:.1f} {}v5"/>)", at, bottom_) +
              base::svg_label(at, bottom_ + 17, "middle", fmt::format("{:.0f}", label * step));
    }
    return text;
  }

  std::string band() const {
    if (chart_.low.empty()) return "";
    std::vector<std::string> upper;
    std::vector<std::string> lower;
    for (size_t slice = 0; slice < slices_; ++slice) {
      const auto low = extremes(chart_.low, slice);
      const auto high = extremes(chart_.high, slice);
      if (!low || !high) continue;
      upper.push_back(point(chart_.high, high->greatest));
      lower.push_back(point(chart_.low, low->least));
    }
    return fmt::format(R"(<polygon class="band" points="{} {}"/>)", fmt::join(upper, " "),
                       fmt::join(lower.rbegin(), lower.rend(), " "));
  }

  std::string line() const {
    std::string path;
    bool pen_is_down = false;
    for (size_t slice = 0; slice < slices_; ++slice) {
      if (const auto ends = extremes(chart_.values, slice)) {
        const auto [first, second] = std::minmax(ends->least, ends->greatest);
        // A step of no length shows a value that has no neighbour, as a dot.
        path += fmt::format(fmt::runtime(pen_is_down ? "L{}" : "M{}h0"), point(chart_.values, first));
        if (second != first) path += "L" + point(chart_.values, second);
        pen_is_down = true;
      } else {
        pen_is_down = false;
      }
    }
    return fmt::format(R"(<path class="line" d="{}"/>)", path);
  }

  std::string marks() const {
    std::string text;
    for (const size_t i : chart_.marks) {
      if (!std::isfinite(chart_.values[i])) continue;
      text += fmt::format(
          R"(<circle class="mark" cx="{:.1f}" cy="{:.1f}" r="3.5"><title>frame {}: {:g}</title></circle>)",
          x(static_cast<double>(i)), y(chart_.values[i]), static_cast<int64_t>(i) * chart_.stride,
          chart_.values[i]);
    }
    return text;
  }

 private:
  double x(double index) const {
    return kChartLeft + (right_ - kChartLeft) * (count_ > 1 ? index / static_cast<double>(count_ - 1) : 0.5);
  }
  double y(double value) const {
    return bottom_ - (bottom_ - kChartTop) * (value / step_ - first_tick_) / ticks_;
  }
  std::string point(std::span<const double> series, size_t i) const {
    return fmt::format("{:.1f},{:.1f}", x(static_cast<double>(i)), y(series[i]));
  }
  std::optional<Extremes> extremes(std::span<const double> series, size_t slice) const {
    return finite_extremes(series, slice * count_ / slices_, (slice + 1) * count_ / slices_);
  }

  const LineChart& chart_;
  size_t count_;
  double right_;
  double bottom_;
  size_t slices_;  // A slice is a run of frames, about a pixel wide or one frame long.
  double step_ = 1;
  double first_tick_ = 0;  // It counts in steps.
  int ticks_ = 1;
};

}  // namespace

std::string LineChart::svg(const std::string& title) const {
  const std::string start = base::svg_start(width, height, title);
  if (!finite_extremes(values, 0, values.size()))
    return start + base::svg_label(width / 2.0, height / 2.0, "middle", "No frame has a finite value") +
           "</svg>\n";
  const ChartPainter painter(*this);
  return start + painter.axes() + painter.band() + painter.line() + painter.marks() + "</svg>\n";
}

}  // namespace twinproof::video
