#include "kit/compare/core/comparison.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace twinproof::compare {
namespace {

bool is_rejected(const KeyDifference& difference) { return difference.rejected > 0; }

/// Wide bins are joined, from the top, until the line is short.
std::string histogram_line(const KeyDifference& d) {
  constexpr size_t kMostBins = 8;
  struct Bin {
    size_t first;
    size_t last;
    uint64_t count;
  };
  std::vector<Bin> bins;
  for (size_t joined = 1; joined == 1 || bins.size() > kMostBins; ++joined) {
    bins.clear();
    for (size_t k = 0; k < d.ulp_histogram.size(); ++k) {
      if (d.ulp_histogram[k] == 0) continue;
      if (bins.empty() || bins.back().first < 3 || k >= bins.back().first + joined) bins.push_back({k, k, 0});
      bins.back().last = k;
      bins.back().count += d.ulp_histogram[k];
    }
  }
  const auto top = [](size_t k) {
    return k <= 11 ? fmt::to_string(1 << k >> 1) : fmt::format("2^{}", k - 1);
  };
  std::vector<std::string> parts;
  parts.reserve(bins.size());
  for (const auto& [first, last, count] : bins) {
    const std::string from = first <= 11 ? fmt::to_string((1 << first >> 2) + 1) : top(first - 1);
    parts.push_back(fmt::format("{} at {}", count, first < 3 ? top(first) : from + ".." + top(last)));
  }
  return fmt::format("ulps of {}: {}", d.ulp_type, fmt::join(parts, ", "));
}

}  // namespace

std::string KeyDifference::remedy() const {
  if (!finding.empty()) return "";
  if (not_two_numbers > 0) {
    return fmt::format("no tolerance would pass: {} not two numbers",
                       base::counted(not_two_numbers, "pair") + (not_two_numbers == 1 ? " is" : " are"));
  }
  if (tightest.absolute == 0.0) return "only the signs of zeros differ; would pass with: ulp 0";
  std::vector<std::string> bounds;
  if (tightest.absolute) bounds.push_back(fmt::format("abs {:.3g}", *tightest.absolute));
  if (tightest.relative) bounds.push_back(fmt::format("rel {:.3g}", *tightest.relative));
  if (tightest.ulps) bounds.push_back(fmt::format("ulp {:.0f}", *tightest.ulps));
  if (tightest.rms) bounds.push_back(fmt::format("rms {:.3g}", *tightest.rms));
  return bounds.empty() ? "" : fmt::format("would pass with: {}", fmt::join(bounds, ", or "));
}

std::string KeyDifference::headline() const {
  if (!finding.empty())
    return fmt::format("{} {}; worst at {}: {} instead of {}", key, finding, worst.where, worst.actual,
                       worst.expected);
  const std::string place = worst.where.empty() ? "" : " at " + worst.where;
  const std::string largest =
      largest_error > 0 ? fmt::format("; largest error {:.3g}{}", largest_error, place) : "";
  if (rejected == 0) return fmt::format("{}: within {}{}", key, tolerance, largest);
  return fmt::format("{}: {} of {} {}, first at {}: {} instead of {}{}", key, rejected, compared,
                     tolerance == "exact" ? "differ" : "beyond " + tolerance, first.where, first.actual,
                     first.expected, compared > 1 ? largest : "");
}

std::vector<std::string> KeyDifference::diagnosis() const {
  if (rejected == 0) return {};
  std::vector<std::string> lines;
  if (worst.where != first.where && finding.empty())
    lines.push_back(fmt::format("worst at {}: {} instead of {}", worst.where, worst.actual, worst.expected));
  for (const Pattern& pattern : patterns) lines.push_back("pattern: " + pattern.text);
  if (!ulp_histogram.empty()) lines.push_back(histogram_line(*this));
  if (const std::string line = remedy(); !line.empty()) lines.push_back(line);
  return lines;
}

bool Comparison::passed() const { return faults.empty() && std::ranges::none_of(differences, is_rejected); }

std::vector<std::string> Comparison::lines() const {
  std::vector<std::string> lines = faults;
  for (const KeyDifference& difference : differences) {
    lines.push_back(difference.headline());
    for (const std::string& line : difference.diagnosis()) lines.push_back("  " + line);
  }
  if (unlisted_differences > 0)
    lines.push_back(fmt::format("and {} that differ", base::counted(unlisted_differences, "more key")));
  return lines;
}

std::string Comparison::summary() const {
  if (!passed()) {
    std::string text = faults.empty() ? differences.front().headline() : faults.front();
    for (size_t i = 0; faults.empty() && i < differences.front().patterns.size(); ++i)
      text += "; " + differences.front().patterns[i].text;
    const size_t more = faults.size() + std::ranges::count_if(differences, is_rejected) - 1;
    return text + (more > 0 ? fmt::format(" (and {} more)", more) : "");
  }
  const std::string apart = special > 0 ? fmt::format(", and {} null or not finite", special) : "";
  const char* audit = audited ? "; audited" : "";
  if (times_rounding) {
    return fmt::format("{} within rounding{}; the error is {:.2f} times what rounding explains",
                       base::counted(compared, "value"), apart, *times_rounding);
  }
  if (identical()) return fmt::format("{} identical{}{}", base::counted(compared, "value"), apart, audit);
  const KeyDifference& worst = *std::ranges::max_element(differences, {}, &KeyDifference::largest_error);
  return fmt::format("{} within tolerance{}; largest error {:.3g} in {} ({}){}",
                     base::counted(compared, "value"), apart, worst.largest_error, worst.key, worst.tolerance,
                     audit);
}

}  // namespace twinproof::compare
