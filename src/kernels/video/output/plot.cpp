#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/page.h"
#include "kernels/video/output/line_chart.h"
#include "kernels/video/output/log.h"
#include "twinproof/version.h"

namespace twinproof::video {
namespace {

constexpr size_t kWorstFramesListed = 10;

constexpr const char* kPlotStyle = R"(
body { max-width: 68rem; } h1 { font-size: 1.4rem; margin: 0; } h2 { margin: 1.8rem 0 0; } p { margin: .2rem 0; }
th { color: var(--faint); font-weight: 400; } .warning { color: var(--fail); }
.score { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: start; margin-top: .5rem; }
.score svg { flex: 1 1 34rem; min-width: 0; }
table { font-size: 13px; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { text-align: right; padding: .2rem 0 .2rem 1.2rem; }
.others { display: grid; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); gap: 1rem; margin-top: .5rem; }
figure { margin: 0; align-self: end; } figcaption { font-size: 13px; }
.grid { stroke: var(--rule); } .mark { fill: var(--fail); }
.line { fill: none; stroke: var(--ours); stroke-width: 1.5; stroke-linecap: round; stroke-linejoin: round; }
.band { fill: var(--ours); opacity: .18; }
)";

enum class Worse : uint8_t { kLower, kHigher };

/// A MainKey stands for its metric in a run without a model. Motion and moments do not judge, so have none.
struct MainKey {
  std::string_view metric;
  std::string_view key;
  Worse worse = Worse::kLower;
};

constexpr auto kMainKeys = std::to_array<MainKey>({
    {"adm", "integer_adm2"},
    {"cambi", "cambi", Worse::kHigher},
    {"ciede", "ciede2000"},
    {"float_adm", "adm2"},
    {"float_ms_ssim", "float_ms_ssim"},
    {"float_psnr", "float_psnr"},
    {"float_ssim", "float_ssim"},
    {"float_vif", "vif_scale0"},
    {"psnr", "psnr_y"},
    {"psnr_hvs", "psnr_hvs"},
    {"speed_chroma", "speed_chroma_uv", Worse::kHigher},
    {"speed_temporal", "speed_temporal", Worse::kHigher},
    {"ssim", "ssim"},
    {"ssimulacra2", "ssimulacra2"},
    {"vif", "integer_vif_scale0"},
});

/// A Headline is a score that gets a large chart and a list of its worst frames.
struct Headline {
  const Column* column;
  std::string source;
  Worse worse = Worse::kLower;
  std::span<const double> low;
  std::span<const double> high;
};

std::vector<Headline> headlines_of(const ScoreResult& result) {
  std::vector<Headline> headlines;
  for (const Model& model : result.models) {
    Headline& headline = headlines.emplace_back(Headline{result.scores.find(model.name()), model.label()});
    if (!model.is_collection()) continue;
    const auto [bagging, stddev, low, high] = Model::kBootstrapSuffixes;
    headline.source += ", with its 95% interval";
    headline.low = result.scores.find(model.name() + low)->values;
    headline.high = result.scores.find(model.name() + high)->values;
  }
  if (!headlines.empty()) return headlines;
  for (const MetricInstance& metric : result.metrics) {
    const auto* main = std::ranges::find(kMainKeys, metric.name, &MainKey::metric);
    if (main == kMainKeys.end()) continue;
    if (const Column* column = result.scores.find(std::string(main->key) + metric.suffix))
      headlines.push_back(
          {column, main->worse == Worse::kLower ? "higher is better" : "lower is better", main->worse});
  }
  return headlines;
}

/// The worst comes first. A NaN is worse than any number, and of equal ones the earlier frame comes first.
std::vector<size_t> worst_rows(std::span<const double> values, Worse worse) {
  const auto rank = [&](size_t row) {
    const bool is_number = !std::isnan(values[row]);
    return std::tuple(is_number, !is_number ? 0 : worse == Worse::kLower ? values[row] : -values[row], row);
  };
  std::vector<size_t> rows(values.size());
  std::iota(rows.begin(), rows.end(), 0);
  const size_t count = std::min(rows.size(), kWorstFramesListed);
  std::ranges::partial_sort(rows, rows.begin() + static_cast<ptrdiff_t>(count), {}, rank);
  rows.resize(count);
  return rows;
}

std::string plotted_number(double value) { return std::isnan(value) ? "nan" : fmt::format("{:.6g}", value); }

std::string gaps_note(const Column& column) {
  const size_t gaps =
      std::ranges::count_if(column.values, [](double value) { return !std::isfinite(value); });
  return gaps == 0 ? "" : fmt::format(" · not finite in {}", base::counted(gaps, "frame"));
}

std::string headline_section(const Headline& headline, std::span<const size_t> worst, int64_t stride) {
  const Column& column = *headline.column;
  const Pooled pooled = column.pooled();
  std::string text = fmt::format(
      "<h2>{} <span class=\"faint\">{}</span></h2>\n<p>mean <b>{}</b> · harmonic mean {} · min {} · max "
      "{}{}</p>\n<div class=\"score\">",
      base::escape_markup(column.key), base::escape_markup(headline.source), plotted_number(pooled.mean),
      plotted_number(pooled.harmonic_mean), plotted_number(pooled.min), plotted_number(pooled.max),
      gaps_note(column));
  text += LineChart{880, 300, column.values, stride, headline.low, headline.high, worst}.svg(column.key);
  text += "<table><tr><th>Worst frames</th><th>Score</th></tr>\n";
  for (const size_t row : worst) {
    text += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", static_cast<int64_t>(row) * stride,
                        plotted_number(column.values[row]));
  }
  return text + "</table></div>\n";
}

std::string small_figure(const Column& column, std::span<const size_t> marks, int64_t stride) {
  return fmt::format(
      "<figure><figcaption>{} <span class=\"faint\">mean {}{}</span></figcaption>{}</figure>\n",
      base::escape_markup(column.key), plotted_number(column.pooled().mean), gaps_note(column),
      LineChart{350, 130, column.values, stride, {}, {}, marks}.svg(column.key));
}

std::string page_top(const ScoreResult& result, const ClipSelection& clips) {
  const Format& format = result.format;
  std::string text = fmt::format(
      "{0}<h1>{1} <span class=\"faint\">against {2}</span></h1>\n"
      "<p class=\"faint\">{3}×{4}, {5}, {6} bits · {7}{8} · twinproof {9} on {10}</p>\n",
      base::page_start(clips.paths[1], kPlotStyle), base::escape_markup(clips.paths[1]),
      base::escape_markup(clips.paths[0]), format.size.width, format.size.height, chroma_name(format.chroma),
      format.depth, base::counted(result.scores.rows(), "frame"),
      result.scores.stride() > 1 ? fmt::format(", one in {}", result.scores.stride()) : "", kVersion,
      result.backend);
  if (result.skipped[0] > 0 || result.skipped[1] > 0) {
    text += fmt::format(
        "<p class=\"faint\">Frame 0 is frame {} of the reference and {} of the distorted clip.</p>\n",
        result.skipped[0], result.skipped[1]);
  }
  for (const std::string& conversion : result.remarks.conversions)
    text += "<p class=\"faint\">" + base::escape_markup(conversion) + "</p>\n";
  for (const std::string& warning : result.remarks.warnings)
    text += "<p class=\"warning\">" + base::escape_markup(warning) + "</p>\n";
  return text;
}

}  // namespace

std::string plot_page(const ScoreResult& result, const ClipSelection& clips) {
  const int64_t stride = result.scores.stride();
  std::string text = page_top(result, clips);
  std::set<std::string> covered;
  for (const Model& model : result.models) covered.insert(model.keys().begin(), model.keys().end());

  // The very worst frame is marked in every small chart too, which shows what pulled it down.
  std::vector<size_t> marks;
  std::string marks_note;
  for (const Headline& headline : headlines_of(result)) {
    const std::vector<size_t> worst = worst_rows(headline.column->values, headline.worse);
    text += headline_section(headline, worst, stride);
    covered.insert(headline.column->key);
    if (!marks.empty()) continue;
    marks = {worst.front()};
    marks_note = "with the worst frame of " + base::escape_markup(headline.column->key) + " marked";
  }
  std::string others;
  for (const Column& column : result.scores.columns()) {
    if (!covered.contains(column.key)) others += small_figure(column, marks, stride);
  }
  if (!others.empty())
    text +=
        fmt::format("<h2>Features <span class=\"faint\">{}</span></h2>\n<div class=\"others\">\n{}</div>\n",
                    marks_note, others);
  return text + "</body></html>\n";
}

}  // namespace twinproof::video
