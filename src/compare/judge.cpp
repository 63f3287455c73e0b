#include "compare/judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "compare/patterns.h"
#include "host/text.h"

namespace twinproof::compare {
namespace {

constexpr size_t kMostFaults = 20;
constexpr size_t kMostDifferences = 200;
constexpr size_t kMostHeatMaps = 12;
/// A longer tensor that passes is not read a second time for its charts.
constexpr int64_t kLongestChartedPass = int64_t{1} << 22;

/// A pair under one tolerance, and what came of it.
struct Verdict {
  const Tolerance* given;
  Pair pair;
  Totals totals;
};

Verdict verdict_of(const Judge::Series& series, const Tolerance& given) {
  const Pair pair(series.expected, series.actual, effective(given),
                  grid_of(series.expected.type, series.actual.type));
  const Totals totals = pair.totals();
  const std::optional<double> rms = pair.tolerance().rms;
  if (!rms || totals.rejected > 0 ||
      relative_rms(totals.squared_errors, pair.count() - totals.special, totals.largest_expected) <= *rms) {
    return {&given, pair, totals};
  }
  // The elements to blame are those above the bound on the mean. Rounding aside there is one; else, all that
  // differ.
  const Pair above = pair.under({.absolute = std::min(*rms * totals.largest_expected, 1e308)});
  const Pair blamed = above.totals_if_accepted() ? pair.under({}) : above;
  return {&given, blamed, blamed.totals()};
}

Mismatch mismatch_at(const Judge::Series& series, int64_t index) {
  if (series.describe) return series.describe(index);
  Shape at;
  coordinates_of(index, series.expected.shape, at);
  return {bracketed(at), series.expected.show(index), series.actual.show(index)};
}

KeyDifference difference_of(const Judge::Series& series, const Verdict& verdict) {
  const auto& [given, pair, totals] = verdict;
  Survey found;
  if (totals.rejected > 0 || pair.count() <= kLongestChartedPass) {
    found = survey(pair, totals);
  } else {
    found.first = pair.under({}).find_rejected([](const Block&, int) { return true; }).value_or(0);
    found.worst = totals.largest_error > 0 ? pair.worst(totals) : found.first;
    found.figures.largest_error = totals.largest_error;
  }
  KeyDifference difference = std::move(found.figures);
  difference.key = series.title;
  difference.tolerance = describe(*given);
  difference.compared = pair.count();
  difference.rejected = totals.rejected;
  difference.first = mismatch_at(series, found.first);
  difference.worst = mismatch_at(series, found.worst);
  difference.shape = series.expected.shape;
  if (totals.rejected > 0 && series.has_order)
    difference.patterns = find_patterns(pair, totals.rejected, series.unit);
  if (!series.are_numbers) {
    difference.largest_error = 0;
    difference.worst = difference.first;
    difference.ulp_histogram.clear();
    difference.tightest = {};
    std::erase_if(difference.patterns, [](const Pattern& p) {
      return p.kind == "scale" || p.kind == "offset" || p.kind == "rounding";
    });
  }
  return difference;
}

}  // namespace

Judge::Judge(const Rules& rules) : rules_(rules) {
  effective(rules.tolerance);
  for (const auto& [pattern, tolerance] : rules.keys) effective(tolerance);
}

bool Judge::matches(const std::string& pattern, const Name& name) const {
  if (pattern.starts_with('/')) {
    return host::matches_glob(pattern, name.pointer) || host::matches_glob(pattern + "/*", name.pointer);
  }
  return host::matches_glob(pattern, name.key) ||
         (!file_.empty() &&
          (host::matches_glob(pattern, file_) || host::matches_glob(pattern, file_ + ":" + name.key)));
}

Judge::Bounds Judge::bounds_of(const Name& name) const {
  if (rules_.keys.empty()) return {&rules_.tolerance};
  Bounds found;
  ptrdiff_t most_literal = 0;
  for (const auto& [pattern, tolerance] : rules_.keys) {
    if (!matches(pattern, name)) continue;
    const ptrdiff_t literal = std::ranges::count_if(pattern, [](char c) { return c != '*' && c != '?'; });
    if (literal > most_literal) found.clear();
    if (literal >= most_literal) found.push_back(&tolerance);
    most_literal = std::max(most_literal, literal);
  }
  return found;
}

void Judge::count_matches(const Name& name) {
  if (matched_.size() == rules_.keys.size()) return;
  for (const auto& [pattern, tolerance] : rules_.keys) {
    if (matches(pattern, name)) matched_.insert(pattern);
  }
}

std::string Judge::placed(const std::string& text) const {
  return host::one_line(file_.empty() ? text : text.empty() ? file_ : file_ + ": " + text);
}

bool Judge::judge(const Series& series) {
  if (series.expected.count() == 0) return false;
  Verdict verdict = verdict_of(series, *series.bounds.front());
  for (size_t i = 1; i < series.bounds.size() && verdict.totals.rejected == 0; ++i) {
    if (Verdict other = verdict_of(series, *series.bounds[i]); other.totals.rejected > 0)
      verdict = std::move(other);
  }
  const uint64_t compared = verdict.pair.count() - verdict.totals.special;
  result_.special += verdict.totals.special;
  result_.compared += compared;
  numbers_ += compared;
  if (verdict.totals.differing > 0) add(difference_of(series, verdict));
  if (compared > 0 && verdict.totals.rejected == 0 && series.has_order &&
      rules_.weak_check != WeakCheck::kIgnore)
    audit(series, verdict.pair, verdict.totals, *verdict.given);
  return compared > 0;
}

void Judge::judge(const std::string& name, const Tensor& expected, const Tensor& actual) {
  const Bounds bounds = bounds_of({name});
  if (bounds.empty()) return;
  const std::string subject = name.empty() ? "the tensor" : name;
  if (expected.shape != actual.shape) {
    const bool can_explain = expected.count() == actual.count() && expected.count() > 0;
    const auto why =
        can_explain ? explain_shapes(expected, actual, effective(*bounds.front())) : std::nullopt;
    fault(fmt::format("{} has the shape {}, not {}{}", subject, bracketed(actual.shape),
                      bracketed(expected.shape), why ? "; " + *why : ""));
  } else if (!judge({file_.empty() ? subject : name, expected, actual, bounds})) {
    if (expected.count() > 0) warn(subject + " holds nothing but NaN or infinity, on both sides");
    return;
  }
  count_matches({name});
}

void Judge::add(KeyDifference difference) {
  difference.key = placed(difference.key);
  result_.rejected += difference.rejected;
  std::vector<KeyDifference>& all = result_.differences;
  const size_t place = difference.rejected > 0 ? std::min(rejected_keys_++, all.size()) : all.size();
  if (place >= kMostHeatMaps) difference.heat_map = {};
  all.insert(all.begin() + static_cast<ptrdiff_t>(place), std::move(difference));
  if (all.size() <= kMostDifferences) return;
  // Of the keys that pass, those with the largest errors stay, so that the summary can name the worst.
  const auto passing = all.begin() + static_cast<ptrdiff_t>(std::min(rejected_keys_, all.size() - 1));
  all.erase(std::ranges::min_element(passing, all.end(), {}, &KeyDifference::largest_error));
  ++result_.unlisted_differences;
}

void Judge::fault(const std::string& text) {
  if (result_.faults.size() < kMostFaults) result_.faults.push_back(placed(text));
}

void Judge::warn(const std::string& text) {
  if (result_.warnings.size() < kMostFaults) result_.warnings.push_back(placed(text));
}

void Judge::audit(const Series& series, const Pair& pair, const Totals& totals, const Tolerance& given) {
  auto fates = try_decoys(pair, totals);
  for (size_t i = 1; i < series.bounds.size(); ++i) {  // a decoy must get past all of them
    const auto others = try_decoys(pair.under(effective(*series.bounds[i])), totals);
    for (size_t d = 0; d < fates.size(); ++d) fates[d] = std::min(fates[d], others[d]);
  }
  for (size_t d = 0; d < fates.size(); ++d) {
    decoys_[d].tried += fates[d] != DecoyFate::kNotTried ? 1 : 0;
    decoys_[d].identical += fates[d] == DecoyFate::kIdentical ? 1 : 0;
    if (fates[d] == DecoyFate::kPasses)
      decoys_[d].passed_in.push_back(fmt::format("{} for {}", describe(given), placed(series.title)));
  }
}

void Judge::report_audit() {
  std::vector<std::string>& list = rules_.weak_check == WeakCheck::kFail ? result_.faults : result_.warnings;
  std::vector<const char*> identical;
  for (size_t d = 0; d < kDecoys.size(); ++d) {
    const auto& [tried, identical_in, passed_in] = decoys_[d];
    if (!passed_in.empty()) {
      list.push_back(
          fmt::format("the check is too loose: {} would satisfy {}{}", kDecoys[d], passed_in.front(),
                      passed_in.size() > 1 ? " and " + host::counted(passed_in.size() - 1, "more key") : ""));
    } else if (tried > 0 && identical_in == tried) {
      identical.push_back(kDecoys[d]);
    }
  }
  if (!identical.empty()) {
    list.push_back(
        fmt::format("the expected result is too plain: {} would be identical to it; use input that varies",
                    fmt::join(identical, ", or ")));
  }
  result_.audited = rules_.weak_check == WeakCheck::kFail;
}

Comparison Judge::finish() && {
  for (const auto& [pattern, tolerance] : rules_.keys) {
    if (!matched_.contains(pattern))
      result_.faults.push_back(fmt::format("the key '{}' matches no value that could be compared", pattern));
  }
  if (result_.identical() && (result_.compared == 0 || (numbers_ == 0 && result_.special > 0))) {
    result_.faults.emplace_back(result_.special > 0 ? "nothing but null, NaN or infinity to compare"
                                                    : "there is nothing to compare");
  }
  if (result_.passed()) report_audit();
  return std::move(result_);
}

Comparison compare_pair(const Tensor& expected, const Tensor& actual, const Rules& rules) {
  Judge judge(rules);
  judge.judge("", expected, actual);
  return std::move(judge).finish();
}

}  // namespace twinproof::compare
