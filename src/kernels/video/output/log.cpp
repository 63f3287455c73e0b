#include "kernels/video/output/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::video {
namespace {

/// The test is libvmaf's, rounding errors included.
bool six_decimals_hide(double value) {
  double fraction = std::abs(value) - std::floor(std::abs(value));
  int steps = 0;
  for (; fraction > 0 && fraction < 1 && steps <= 6; ++steps) fraction *= 10;
  return steps > 6;
}

/// A key that lacks a frame is not pooled.
std::vector<std::pair<std::string, double>> pooled_values(const ScoreResult& result, const Column& column) {
  if (column.values.size() < result.scores.rows() || std::ranges::any_of(column.values, Column::is_absent))
    return {};
  const Pooled pooled = column.pooled();
  std::vector<std::pair<std::string, double>> values = {{"min", pooled.min},
                                                        {"max", pooled.max},
                                                        {"mean", pooled.mean},
                                                        {"harmonic_mean", pooled.harmonic_mean}};
  for (const double percent : result.percentiles)
    values.emplace_back(fmt::format("percentile_{}", percent), percentile_of(column.values, percent));
  return values;
}

/// A model's name is the user's text; an attribute's name can only hold some of it.
std::string xml_name(std::string key) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  for (char& c : key) {
    if (!is_letter(c) && (c < '0' || c > '9') && c != '.' && c != '-') c = '_';
  }
  return is_letter(key.front()) ? key : "_" + key;
}

std::string csv_field(const std::string& key) {
  std::string text = base::spreadsheet_text(key);
  if (text.find_first_of(",\"") == std::string::npos) return text;
  return fmt::format("\"{}\"", fmt::join(base::split(text, '"'), "\"\""));
}

class LogWriter {
 public:
  LogWriter(const ScoreResult& result, const Precision& precision, base::AtomicFile& file)
      : result_(result), scores_(result.scores), number_(precision), file_(file) {}

  void json() {
    const auto number = [&](double value) { return std::isfinite(value) ? number_(value) : "null"; };
    const std::vector<std::string> keys = each_key(base::json_string);
    const double fps = result_.frames_per_second;
    put("{{\n  \"version\": \"{}\",\n  \"fps\": {},\n  \"frames\": [", kVersion,
        std::isfinite(fps) ? fmt::format("{:.2f}", fps) : "null");
    for (size_t row = 0; row < scores_.rows(); ++row) {
      put("{}\n    {{\n      \"frameNum\": {},\n      \"metrics\": {{", comma(row), frame(row));
      for (size_t k = 0; const size_t i : columns_with(row))
        put("{}\n        {}: {}", comma(k++), keys[i], number(value(i, row)));
      if (const size_t count = result_.sum_names.size(); count > 0) {
        put("\n      }},\n      \"sums\": {{");
        for (size_t i = 0; i < count; ++i)
          put("{}\n        \"{}\": {}", comma(i), result_.sum_names[i], result_.sums[row * count + i]);
      }
      put("\n      }}\n    }}");
    }
    put("\n  ],\n  \"pooled_metrics\": {{");
    for (size_t i = 0; i < keys.size(); ++i) {
      put("{}\n    {}: {{", comma(i), keys[i]);
      for (size_t k = 0; const auto& [method, pooled] : pooled_values(result_, scores_.columns()[i])) {
        put("{}\n      \"{}\": {}", comma(k++), method, number(pooled));
      }
      put("\n    }}");
    }
    put("\n  }},\n  \"aggregate_metrics\": {{");
    for (size_t i = 0; const auto& [key, aggregate] : scores_.aggregates())
      put("{}\n    \"{}\": {}", comma(i++), key, number(aggregate));
    put("\n  }},\n  \"backend_used\": \"{}\",\n", result_.backend);
    if (!result_.sum_names.empty()) put("  \"backend_uploads_per_frame\": {},\n", result_.uploads_per_frame);
    put("  \"feature_backends\": [");
    const bool on_host = result_.backend == "cpu" || result_.backend == "reference";
    for (size_t i = 0; const MetricInstance& metric : result_.metrics) {
      put("{}\n    {{\"extractor\": \"{}\", \"backend\": \"{}\"}}", comma(i++),
          on_host ? metric.name : metric.name + "_" + result_.backend, result_.backend);
    }
    for (const auto& [kind, texts] : remarks()) {
      if (!texts.empty()) put("\n  ],\n  \"{}s\": [", kind);
      for (size_t i = 0; const std::string& text : texts)
        put("{}\n    {}", comma(i++), base::json_string(text));
    }
    put("\n  ]\n}}\n");
  }

  void xml() {
    const std::vector<std::string> keys = attribute_names();
    put("<VMAF version=\"{}\">\n  <params qualityWidth=\"{}\" qualityHeight=\"{}\" />\n  <fyi fps=\"{:.2f}\" "
        "/>\n  <frames>\n",
        kVersion, result_.format.size.width, result_.format.size.height, result_.frames_per_second);
    for (size_t row = 0; row < scores_.rows(); ++row) {
      put("    <frame frameNum=\"{}\" ", frame(row));
      for (const size_t i : columns_with(row)) put("{}=\"{}\" ", keys[i], number_(value(i, row)));
      put("/>\n");
    }
    put("  </frames>\n  <pooled_metrics>\n");
    for (const Column& column : scores_.columns()) {
      put("    <metric name=\"{}\" ", base::escape_markup(column.key));
      for (const auto& [method, pooled] : pooled_values(result_, column))
        put("{}=\"{}\" ", method, number_(pooled));
      put("/>\n");
    }
    put("  </pooled_metrics>\n  <aggregate_metrics ");
    for (const auto& [key, aggregate] : scores_.aggregates()) put("{}=\"{}\" ", key, number_(aggregate));
    put("/>\n");
    for (const auto& [kind, texts] : remarks()) {
      for (const std::string& text : texts) put("  <{0}>{1}</{0}>\n", kind, base::escape_markup(text));
    }
    put("</VMAF>\n");
  }

  void csv() {
    put("Frame,");
    for (const std::string& key : each_key(csv_field)) put("{},", key);
    for (size_t row = 0; row < scores_.rows(); ++row) {
      put("\n{},", frame(row));
      for (size_t i = 0; i < scores_.columns().size(); ++i)
        put("{},", has(i, row) ? number_(value(i, row)) : "");
    }
    put("\n");
  }

  void sub() {
    const std::vector<std::string> keys = each_key([](const std::string& key) {
      return fmt::to_string(fmt::join(base::split(base::one_line(key), '|'), "_"));
    });
    for (size_t row = 0; row < scores_.rows(); ++row) {
      put("{{{0}}}{{{1}}}frame: {0}|", frame(row), frame(row) + 1);
      for (const size_t i : columns_with(row)) put("{}: {}|", keys[i], number_(value(i, row)));
      put("\n");
    }
  }

 private:
  template <class... Arguments>
  void put(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    file_.write(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  template <class Escape>
  std::vector<std::string> each_key(Escape escape) const {
    std::vector<std::string> keys;
    keys.reserve(scores_.columns().size());
    for (const Column& column : scores_.columns()) keys.push_back(escape(column.key));
    return keys;
  }

  /// An element may not have an attribute twice. Keys that are names as they stand have the first claim.
  std::vector<std::string> attribute_names() const {
    std::set<std::string> given = {"frameNum"};
    return each_key([&](const std::string& key) {
      std::string name = xml_name(key);
      while ((name != key && scores_.find(name) != nullptr) || !given.insert(name).second) name += '_';
      return name;
    });
  }

  bool has(size_t column, size_t row) const {
    return row < scores_.columns()[column].values.size() && !Column::is_absent(value(column, row));
  }

  std::vector<size_t> columns_with(size_t row) const {
    std::vector<size_t> columns;
    for (size_t i = 0; i < scores_.columns().size(); ++i) {
      if (has(i, row)) columns.push_back(i);
    }
    return columns;
  }

  /// Each kind has its word in the singular.
  std::array<std::pair<const char*, std::span<const std::string>>, 3> remarks() const {
    return {{{"conversion", result_.remarks.conversions},
             {"warning", result_.remarks.warnings},
             {"decoder", result_.remarks.decoders}}};
  }

  static const char* comma(size_t index) { return index > 0 ? "," : ""; }
  int64_t frame(size_t row) const { return static_cast<int64_t>(row) * scores_.stride(); }
  double value(size_t column, size_t row) const { return scores_.columns()[column].values[row]; }

  const ScoreResult& result_;
  const Scores& scores_;
  const Precision& number_;
  base::AtomicFile& file_;
};

}  // namespace

Precision::Precision(std::string_view text)
    : significant_digits_(text == "max" || text == "full" ? 17 : base::parse_number<int>(text).value_or(0)),
      always_six_decimals_(text == "legacy") {
  if (!always_six_decimals_ && (significant_digits_ < 1 || significant_digits_ > 17)) {
    throw Error(fmt::format("takes 1 to 17, max, full or legacy, not '{}'", text));
  }
}

std::string Precision::operator()(double value, bool in_summary) const {
  if (std::isnan(value)) return "nan";
  if (significant_digits_ > 0) return fmt::format("{:.{}g}", value, significant_digits_);
  return fmt::format("{:.{}f}", value,
                     !in_summary && !always_six_decimals_ && six_decimals_hide(value) ? 16 : 6);
}

std::string summary_lines(const ScoreResult& result, const Precision& precision) {
  std::string means;
  std::string intervals;
  for (const Model& model : result.models) {
    const auto mean = [&](const char* suffix) {
      return precision(result.scores.find(model.name() + suffix)->pooled().mean, true);
    };
    means += fmt::format("{}: {}", model.label(), mean(""));
    for (const double percent : result.percentiles)
      means += fmt::format(", percentile {}: {}", percent,
                           precision(percentile_of(result.scores.find(model.name())->values, percent), true));
    means += '\n';
    if (!model.is_collection()) continue;
    const auto [bagging, stddev, low, high] = Model::kBootstrapSuffixes;
    intervals += fmt::format("{}: {}, ci.p95: [{}, {}], stddev: {}\n", model.label(), mean(bagging),
                             mean(low), mean(high), mean(stddev));
  }
  return means + intervals;
}

void write_log(const ScoreResult& result, LogFormat format, const Precision& precision,
               base::AtomicFile& file) {
  LogWriter writer(result, precision, file);
  switch (format) {
    case LogFormat::kXml:
      return writer.xml();
    case LogFormat::kJson:
      return writer.json();
    case LogFormat::kCsv:
      return writer.csv();
    case LogFormat::kSub:
      return writer.sub();
  }
}

}  // namespace twinproof::video
