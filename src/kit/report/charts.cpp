#include "kit/report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/page.h"
#include "kit/report/wording.h"

namespace twinproof::report {
namespace {

using base::svg_label;

constexpr double kLeft = 130;  // The labels stand to the left of this.
constexpr double kPlotWidth = 560;

std::string open_svg(double height, std::string_view title) {
  return base::svg_start(kLeft + kPlotWidth + 12, height, title);
}

std::string axis(double y) {
  return fmt::format(R"(<path class="axis" d="M{} {}h{}"/>)", kLeft, y, kPlotWidth);
}

}  // namespace

std::string error_chart(const compare::KeyDifference& difference) {
  constexpr double kTop = 10;
  constexpr double kHeight = 56;
  const std::vector<double>& errors = difference.errors;
  if (errors.size() < 2 || std::ranges::count(errors, 0) == std::ssize(errors)) return "";
  const double largest = std::ranges::max(errors);
  const double step = kPlotWidth / static_cast<double>(errors.size());
  std::string svg = open_svg(kTop + kHeight + 18, "Error of " + difference.key);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] == 0) continue;
    const double height = errors[i] < 0 ? kHeight : std::max(kHeight * (errors[i] / largest), 1.5);
    svg += fmt::format(
        R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}: {}</title></rect>)",
        errors[i] < 0 ? "other" : "error", kLeft + step * static_cast<double>(i), kTop + kHeight - height,
        std::max(step * 0.8, 1.0), height, i * difference.errors_stride,
        errors[i] < 0 ? "not two numbers" : fmt::format("{:.3g}", errors[i]));
  }
  const double below = kTop + kHeight + 14;
  return svg + axis(kTop + kHeight) +
         svg_label(kLeft - 8, kTop + 6, "end", largest > 0 ? fmt::format("{:.3g}", largest) : "") +
         svg_label(kLeft - 8, kTop + kHeight, "end", "0") + svg_label(kLeft, below, "start", "first") +
         svg_label(kLeft + kPlotWidth / 2, below, "middle", "absolute error, by frame or element") +
         svg_label(kLeft + kPlotWidth, below, "end", "last") + "</svg>";
}

std::string heat_map(const compare::KeyDifference& difference) {
  constexpr double kTop = 18;
  constexpr double kSide = 320;
  constexpr double kDecades = 4;  // They span the shades from palest to darkest.
  const compare::HeatMap& map = difference.heat_map;
  const auto is_axis = [&](int64_t axis) { return axis >= 0 && axis < std::ssize(difference.shape); };
  if (map.errors.empty() || map.columns < 1 || map.cell.size() != 2 ||
      std::ranges::count_if(map.axes, is_axis) != 2)
    return "";
  const int64_t rows = std::ssize(map.errors) / map.columns;
  const std::array extents = {difference.shape[map.axes[0]], difference.shape[map.axes[1]]};
  const double aspect =
      std::clamp(static_cast<double>(extents[0]) / static_cast<double>(extents[1]), 0.2, 2.0);
  const double width = aspect > 1 ? kSide / aspect : std::min(kSide / aspect, kPlotWidth - 150);
  const double height = width * aspect;
  const double largest = std::ranges::max(map.errors);
  const auto shade = [&](double error) {
    return 0.15 + 0.85 * std::max(1 + std::log10(error / largest) / kDecades, 0.0);
  };
  const auto box = [](const char* style, double x, double y, double across, double down, double opacity,
                      const std::string& title) {
    return fmt::format(
        R"(<rect class="{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" opacity="{:.2f}"><title>{}</title></rect>)",
        style, x, y, across, down, opacity, title);
  };

  std::string svg =
      open_svg(kTop + std::max(height, 110.0) + 6, "Heat map of the error of " + difference.key) +
      box("ground", kLeft, kTop, width, height, 1, "no error") + R"(<g class="heat">)";
  const double across = width / static_cast<double>(map.columns);
  const double down = height / static_cast<double>(rows);
  for (int64_t i = 0; i < rows * map.columns; ++i) {
    const double error = map.errors[i];
    const int64_t row = i / map.columns;
    const int64_t column = i % map.columns;
    if (error == 0) continue;
    svg += box(error < 0 ? "other" : "error", kLeft + across * static_cast<double>(column),
               kTop + down * static_cast<double>(row), across, down, error < 0 ? 1 : shade(error),
               fmt::format("from {}, {}: {}", row * map.cell[0], column * map.cell[1],
                           error < 0 ? "not two numbers" : fmt::format("{:.3g}", error)));
  }
  double y = kTop;
  const auto legend = [&](const char* style, double opacity, const std::string& text) {
    svg += box(style, kLeft + width + 16, y, 12, 12, opacity, text) +
           svg_label(kLeft + width + 34, y + 10, "start", text);
    y += 18;
  };
  for (int decade = 0; largest > 0 && decade <= kDecades; ++decade) {
    const double error = largest / std::pow(10, decade);
    legend("error", shade(error), fmt::format("{:.2g}{}", error, decade == kDecades ? " or less" : ""));
  }
  if (std::ranges::min(map.errors) < 0) legend("other", 1, "not two numbers");
  return svg + "</g>" + svg_label(kLeft, kTop - 6, "start", fmt::format("axis {}: 0", map.axes[1])) +
         svg_label(kLeft + width, kTop - 6, "end", fmt::to_string(extents[1] - 1)) +
         svg_label(kLeft - 8, kTop + 10, "end", fmt::format("axis {}: 0", map.axes[0])) +
         svg_label(kLeft - 8, kTop + height, "end", fmt::to_string(extents[0] - 1)) + "</svg>";
}

std::string timing_chart(const Timing& timing) {
  constexpr double kRowHeight = 20;
  std::vector<std::pair<std::string, std::vector<double>>> rows = {{"this run", timing.twin.samples}};
  for (const Change& change : timing.changes) {
    if (!change.their_samples.empty()) rows.emplace_back(change.against, change.their_samples);
  }
  // Beside a far slower `against`, a change since the baseline would not show.
  if (timing.against && timing.changes.empty()) rows.emplace_back("against", timing.against->samples);
  double largest = 0;
  for (const auto& [name, samples] : rows) {
    for (const double sample : samples) largest = std::max(largest, sample);
  }
  if (largest <= 0) return "";

  const double bottom = kRowHeight * static_cast<double>(rows.size()) + 4;
  std::string svg = open_svg(bottom + 18, "Timing samples");
  for (size_t row = 0; row < rows.size(); ++row) {
    const double y = kRowHeight * (static_cast<double>(row) + 0.5);
    svg += svg_label(kLeft - 8, y + 4, "end", rows[row].first);
    for (const double sample : rows[row].second) {
      svg += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{}" r="4.5"><title>{}</title></circle>)",
                         row == 0 ? "ours" : "other", kLeft + kPlotWidth * std::max(sample, 0.0) / largest, y,
                         duration(sample));
    }
  }
  const std::string unit = timing.twin.counts.empty() ? "" : "/" + timing.unit;
  return svg + axis(bottom) + svg_label(kLeft, bottom + 14, "start", "0") +
         svg_label(kLeft + kPlotWidth, bottom + 14, "end", duration(largest) + unit) + "</svg>";
}

}  // namespace twinproof::report
