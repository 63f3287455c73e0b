#include "report/charts.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/text.h"
#include "report/wording.h"

namespace twinproof::report {
namespace {

constexpr double kLeft = 130;  // room for labels
constexpr double kPlotWidth = 560;

std::string open_svg(double height, std::string_view title) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", kLeft + kPlotWidth + 12,
                     height, host::escape_markup(title));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     host::escape_markup(text));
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
         label(kLeft - 8, kTop + 6, "end", largest > 0 ? fmt::format("{:.3g}", largest) : "") +
         label(kLeft - 8, kTop + kHeight, "end", "0") + label(kLeft, below, "start", "first") +
         label(kLeft + kPlotWidth / 2, below, "middle", "absolute error, by frame or element") +
         label(kLeft + kPlotWidth, below, "end", "last") + "</svg>";
}

std::string timing_chart(const Timing& timing) {
  constexpr double kRowHeight = 20;
  std::vector<std::pair<std::string, std::vector<double>>> rows = {{"this run", timing.twin.samples}};
  for (const Change& change : timing.changes) rows.emplace_back(change.against, change.their_samples);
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
    svg += label(kLeft - 8, y + 4, "end", rows[row].first);
    for (const double sample : rows[row].second) {
      svg += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{}" r="4.5"><title>{}</title></circle>)",
                         row == 0 ? "ours" : "other", kLeft + kPlotWidth * std::max(sample, 0.0) / largest, y,
                         duration(sample));
    }
  }
  const std::string unit = timing.twin.counts.empty() ? "" : "/" + timing.unit;
  return svg + axis(bottom) + label(kLeft, bottom + 14, "start", "0") +
         label(kLeft + kPlotWidth, bottom + 14, "end", duration(largest) + unit) + "</svg>";
}

}  // namespace twinproof::report
