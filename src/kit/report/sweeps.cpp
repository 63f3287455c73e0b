#include "kit/report/sweeps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/page.h"
#include "kit/report/wording.h"

namespace twinproof::report {
namespace {

using base::escape_markup;

struct Point {
  size_t entry = 0;
  /// The test's parameters, if it has any.
  std::string parameters;
  const Timing* timing = nullptr;
  CallTiming call;
  double twin = 0;
  double reference = 0;
};

using Sweep = std::vector<Point>;

std::map<std::string, Sweep> sweeps_in(const std::vector<EntryResult>& entries) {
  std::map<std::string, Sweep> sweeps;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& row = entries[i].row;
    const size_t bracket = row.ends_with(']') ? row.find('[') : std::string::npos;
    for (const StepResult& step : entries[i].steps) {
      const std::optional<Timing>& timing = step.timing;
      if (!timing || !timing->call || !timing->twin.estimate || !timing->against ||
          !timing->against->estimate)
        continue;
      sweeps[row.substr(0, bracket) + " on " + entries[i].backend].push_back(
          {i, bracket == std::string::npos ? "" : row.substr(bracket + 1, row.size() - bracket - 2), &*timing,
           *timing->call, timing->twin.estimate->value, timing->against->estimate->value});
    }
  }
  std::erase_if(sweeps, [](const auto& sweep) { return sweep.second.size() < 2; });
  for (auto& [name, sweep] : sweeps)
    std::ranges::stable_sort(sweep, {}, [](const Point& point) { return point.call.bytes; });
  return sweeps;
}

std::string table_of(const Sweep& sweep) {
  std::string text =
      "<table class=\"sweep\"><thead><tr><th>Case</th><th>Arguments</th><th>Twin</th><th>Reference</th>"
      "<th>Speed-up</th><th>Rate</th></tr></thead><tbody>\n";
  for (size_t i = 0; i < sweep.size(); ++i) {
    const Point& point = sweep[i];
    text += fmt::format(
        R"(<tr><td><a href="#entry-{}">{}</a></td><td>{}</td><td>{}</td><td>{}</td><td>{}x, {}</td><td>{}</td></tr>)"
        "\n",
        point.entry, point.parameters.empty() ? std::to_string(i + 1) : escape_markup(point.parameters),
        escape_markup(point.call.arguments), duration(point.twin), duration(point.reference),
        three_digits(point.call.speedup.value_or(Estimate{}).value), name_of(point.call.verdict),
        rates_of(*point.timing));
  }
  return text + "</tbody></table>\n";
}

/// The times lie on a logarithmic axis, and the cases are evenly spaced in the table's order.
std::string chart_of(const std::string& name, const Sweep& sweep) {
  constexpr double kMargin = 70;
  constexpr double kWidth = 620;
  constexpr double kTop = 26;
  constexpr double kHeight = 190;
  constexpr size_t kMostLabels = 8;
  double least = INFINITY;
  double most = 0;
  for (const Point& point : sweep) {
    least = std::min({least, point.twin, point.reference});
    most = std::max({most, point.twin, point.reference});
  }
  const int low = static_cast<int>(std::floor(std::log10(least)));
  const int high = static_cast<int>(std::floor(std::log10(most))) + 1;
  const auto y_of = [&](double seconds) {
    return kTop + kHeight * (high - std::log10(seconds)) / (high - low);
  };
  const auto x_of = [&](size_t i) {
    return kMargin + kWidth * (static_cast<double>(i) + 0.5) / static_cast<double>(sweep.size());
  };

  std::string svg = base::svg_start(kMargin + kWidth + 12, kTop + kHeight + 22, "Times of " + name);
  for (int decade = low; decade <= high; ++decade) {
    const double seconds = std::pow(10, decade) * (1 + 1e-9);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}h{}"/>)", kMargin, y_of(seconds), kWidth) +
           base::svg_label(kMargin - 8, y_of(seconds) + 4, "end", duration(seconds));
  }
  for (size_t i = 0; i < sweep.size(); i += (sweep.size() + kMostLabels - 1) / kMostLabels) {
    const std::string& parameters = sweep[i].parameters;
    const bool fits = !parameters.empty() && parameters.size() <= 13;
    svg += base::svg_label(x_of(i), kTop + kHeight + 16, "middle",
                           fits ? parameters : quantity(sweep[i].call.bytes, "B"));
  }
  double legend = kMargin + 6;
  for (const auto& [side, style, seconds] :
       {std::tuple("twin", "ours", &Point::twin), {"reference", "other", &Point::reference}}) {
    std::string line;
    for (size_t i = 0; i < sweep.size(); ++i) {
      const double y = y_of(sweep[i].*seconds);
      line += fmt::format("{:.1f},{:.1f} ", x_of(i), y);
      svg += fmt::format(
          R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="4"><title>{}, {}: {}</title></circle>)", style,
          x_of(i), y, side, escape_markup(sweep[i].call.arguments), duration(sweep[i].*seconds));
    }
    svg += fmt::format(R"(<polyline class="{0}" points="{1}"/><circle class="{0}" cx="{2}" cy="10" r="4"/>)",
                       style, line, legend) +
           base::svg_label(legend + 9, 14, "start", side);
    legend += 60;
  }
  return svg + "</svg>\n";
}

}  // namespace

std::string sweeps_part(const std::vector<EntryResult>& entries) {
  std::string text;
  for (const auto& [name, sweep] : sweeps_in(entries))
    text += "<h2>Times of " + escape_markup(name) + "</h2>\n" + chart_of(name, sweep) + table_of(sweep);
  return text;
}

}  // namespace twinproof::report
