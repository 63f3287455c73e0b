#include "kit/compare/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "kit/compare/explain/patterns.h"
#include "kit/compare/judge/decoys.h"

namespace twinproof::compare {
namespace {

constexpr size_t kMostFaults = 20;
constexpr size_t kMostDifferences = 200;
constexpr size_t kMostHeatMaps = 12;
/// A longer tensor that passes is not read a second time for its charts.
constexpr int64_t kLongestChartedPass = int64_t{1} << 22;

struct Verdict {
  const Tolerance* given;
  Pair pair;
  Totals totals;
};

Verdict verdict_of(const Judge::Series& series, const Tolerance& given, const Totals* identical) {
  const Pair pair(series.expected, series.actual, effective(given),
                  grid_of(series.expected.type, series.actual.type));
  const Totals totals = identical != nullptr ? *identical : pair.totals();
  const std::optional<double> rms = pair.tolerance().rms;
  if (!rms || totals.rejected > 0 ||
      relative_rms(totals.squared_errors, pair.count() - totals.special, totals.largest_expected) <= *rms) {
    return {&given, pair, totals};
  }
  // The elements to blame are those above the bound on the mean. If rounding leaves none, all that differ are
  // blamed.
  const Pair above = pair.under({.absolute = std::min(*rms * totals.largest_expected, 1e308)});
  const Pair blamed = above.totals_if_accepted() ? pair.under({}) : above;
  return {&given, blamed, blamed.totals()};
}

Mismatch mismatch_at(const Judge::Series& series, const Pair& pair, int64_t index) {
  if (series.describe) return series.describe(index);
  Shape at;
  coordinates_of(index, series.expected.shape, at);
  if (!pair.is_complex()) return {bracketed(at), series.expected.show(index), series.actual.show(index)};
  const auto number = [real = index - at.back()](const Tensor& side) {
    const std::string imaginary = side.show(real + 1);
    return fmt::format("{}{}{}j", side.show(real), imaginary.starts_with('-') ? "" : "+", imaginary);
  };
  at.pop_back();
  return {bracketed(at), number(series.expected), number(series.actual)};
}

/// Takes from a rejected key's advice the bounds under which it would fail as a decoy. Returns that decoy if
/// no bound is left.
std::optional<Likeness> withdraw_advice(const Judge::Series& series, const Verdict& verdict,
                                        Tightest& tightest) {
  if (!tightest.absolute) return std::nullopt;
  const auto decoy_under = [&](const Tolerance& tolerance) {
    return find_decoy(verdict.pair.under(tolerance), verdict.totals, series.has_order);
  };
  // Decoys depend only on a tolerance's `noise`, and on whether `absolute` admits a step of fp64 at 1.
  const std::optional<Likeness> strictly = decoy_under({});
  const double absolute = strictly ? std::max(*tightest.absolute, 2.23e-16) : *tightest.absolute;
  if (strictly) tightest = {absolute};
  if (absolute >= DBL_EPSILON && decoy_under({.absolute = absolute})) tightest.absolute.reset();
  return tightest.absolute ? std::nullopt : strictly;
}

/// The one tensor of a folder's file has no title.
std::string subject_of(const Judge::Series& series) {
  return series.title.empty() ? "the tensor" : series.title;
}

std::string no_closer(const Likeness& likeness) {
  return fmt::format("no closer to the expected result than {} would be{}", likeness.decoy,
                     likeness.extent.empty() ? "" : ", " + likeness.extent);
}

bool is_wildcard(const std::string& pattern) { return pattern.find_first_not_of("*/:") == std::string::npos; }

bool is_all_infinite(const Tensor& tensor) {
  const double infinity = INFINITY;
  const Tensor filled = Tensor::of({&infinity, tensor.shape, Shape(tensor.shape.size(), 0)});
  return Pair(tensor, filled, {}, tensor.type).totals_if_accepted().has_value();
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
  difference.first = mismatch_at(series, pair, found.first);
  difference.worst = mismatch_at(series, pair, found.worst);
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

Judge::Judge(const Rules& rules)
    : rules_(rules), general_{&rules.tolerance}, selects_all_(rules.keys.empty()) {
  effective(rules.tolerance);
  for (const auto& [pattern, tolerance] : rules.keys) {
    effective(tolerance);
    selects_all_ = selects_all_ || is_wildcard(pattern);
    if (is_wildcard(pattern) || rules.plain_keys.contains(pattern)) general_.insert(&tolerance);
  }
}

bool Judge::matches(const std::string& pattern, const Name& name) const {
  if (pattern.starts_with('/')) {
    return base::matches_glob(pattern, name.pointer) || base::matches_glob(pattern + "/*", name.pointer);
  }
  return base::matches_glob(pattern, name.key) ||
         (!file_.empty() &&
          (base::matches_glob(pattern, file_) || base::matches_glob(pattern, file_ + ":" + name.key)));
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
  return base::one_line(file_.empty() ? text : text.empty() ? file_ : file_ + ": " + text);
}

Judge::Outcome Judge::assess(const Series& series, const Bounds& bounds, const Totals* identical) const {
  Verdict verdict = verdict_of(series, *bounds.front(), identical);
  for (size_t i = 1; i < bounds.size() && verdict.totals.rejected == 0; ++i) {
    if (Verdict other = verdict_of(series, *bounds[i], identical); other.totals.rejected > 0)
      verdict = std::move(other);
  }
  const auto& [given, pair, totals] = verdict;
  const std::string subject = subject_of(series);
  Outcome outcome{totals};
  if (totals.differing > 0) outcome.difference = difference_of(series, verdict);
  if (outcome.difference && totals.rejected > 0) {
    if (const auto decoy = withdraw_advice(series, verdict, outcome.difference->tightest))
      outcome.warning = fmt::format("no bound alone would pass {}, which is {}", subject, no_closer(*decoy));
    return outcome;
  }
  for (size_t i = 0; i < bounds.size() && outcome.fault.empty() && totals.differing > 0; ++i) {
    const auto decoy = find_decoy(pair.under(effective(*bounds[i])), totals, series.has_order);
    if (!decoy) continue;
    outcome.fault = fmt::format(
        "{} is {}, and {} would satisfy {} too; mend the twin or, if the reference holds only noise there, "
        "give "
        "this key's tolerance that noise's size, as `noise`",
        subject, no_closer(*decoy), decoy->decoy, describe(*bounds[i]));
  }
  if (std::cmp_equal(totals.special, pair.count()) || !series.has_order ||
      rules_.weak_check == WeakCheck::kIgnore)
    return outcome;
  outcome.check = fmt::format("{} for {}", describe(*given), placed(series.title));
  outcome.fates = try_decoys(pair, totals);
  for (size_t i = 1; i < bounds.size(); ++i) {  // A decoy must get past all of them.
    const auto others = try_decoys(pair.under(effective(*bounds[i])), totals);
    for (size_t d = 0; d < others.size(); ++d) outcome.fates[d] = std::min(outcome.fates[d], others[d]);
  }
  return outcome;
}

void Judge::record(Outcome outcome) {
  if (outcome.difference) add(std::move(*outcome.difference));
  if (!outcome.fault.empty()) fault(outcome.fault);
  if (!outcome.warning.empty()) warn(outcome.warning);
  for (size_t d = 0; d < kDecoys.size(); ++d) {
    decoys_[d].tried += outcome.fates[d] != DecoyFate::kNotTried ? 1 : 0;
    decoys_[d].identical += outcome.fates[d] == DecoyFate::kIdentical ? 1 : 0;
    if (outcome.fates[d] == DecoyFate::kPasses) decoys_[d].passed_in.push_back(outcome.check);
  }
}

Totals Judge::judge_integers(const Series& series) {
  const Tolerance exact;
  Outcome strict = assess(series, {&exact});
  const Totals totals = strict.totals;
  Outcome alone;
  if (!has_floats_) {
    const bool is_strict =
        std::ranges::all_of(series.bounds, [](const Tolerance* t) { return is_exact(*t); });
    alone = is_strict ? strict : assess(series, series.bounds, totals.differing == 0 ? &totals : nullptr);
  }
  if (strict.difference && strict.difference->tightest.absolute) {
    strict.warning = fmt::format(
        "{} holds integers, which beside floats are exact unless a key gives them a tolerance; as this key's "
        "own, "
        "abs {:.3g} would pass",
        subject_of(series), *strict.difference->tightest.absolute);
    strict.difference->tightest = {};
  }
  if (has_floats_) {
    record(std::move(strict));
  } else if (totals.differing > 0 || rules_.weak_check != WeakCheck::kIgnore) {
    integers_.push_back({file_, std::move(strict), std::move(alone)});
  }
  return totals;
}

bool Judge::judge(const Series& series) {
  if (series.expected.count() == 0) {
    count_empty(series.title);
    return false;
  }
  const bool are_integers = series.are_integers.value_or(
      !numeric::info_of(grid_of(series.expected.type, series.actual.type)).is_float());
  has_floats_ = has_floats_ || !are_integers;
  Totals totals;
  const auto is_general = [&](const Tolerance* bound) { return general_.contains(bound); };
  if (rules_.verdict && series.are_numbers) {
    totals = Pair(series.expected, series.expected, {}, series.expected.type).totals();
    if (auto difference = rules_.verdict(placed(series.title), series.expected, series.actual)) {
      difference->key = series.title;
      add(std::move(*difference));
    }
  } else if (are_integers && std::ranges::all_of(series.bounds, is_general)) {
    totals = judge_integers(series);
  } else {
    Outcome outcome = assess(series, series.bounds);
    totals = outcome.totals;
    record(std::move(outcome));
  }
  const uint64_t compared = series.expected.count() - totals.special;
  result_.special += totals.special;
  numbers_ += compared;
  count_equal(compared, series.worth);
  return compared > 0;
}

void Judge::count_equal(uint64_t count, Worth worth) {
  result_.compared += count;
  if (count > 0) worth_ = std::max(worth_, worth);
}

void Judge::count_empty(const std::string& title) {
  if (first_empty_.empty()) first_empty_ = placed(title);
}

void Judge::fault_no_number(const std::string& title) {
  if (rules_.only_seeks_changes) return;
  fault(
      title +
      " has nothing but null, NaN or infinity to compare, on both sides; mend it, or select the other keys");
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
  } else {
    const bool is_label = expected.count() == 1 && !numeric::info_of(expected.type).is_float();
    if (!judge({.title = file_.empty() ? subject : name,
                .expected = expected,
                .actual = actual,
                .bounds = bounds,
                .worth = worth_of(name, is_label)})) {
      if (expected.count() > 0 &&
          !(is_rightly_infinite(name.empty() ? file_ : name) && is_all_infinite(expected)))
        fault_no_number(subject);
      return;
    }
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

void Judge::report_audit() {
  std::vector<std::string>& list = rules_.weak_check == WeakCheck::kFail ? result_.faults : result_.warnings;
  std::vector<const char*> identical;
  for (size_t d = 0; d < kDecoys.size(); ++d) {
    const auto& [tried, identical_in, passed_in] = decoys_[d];
    if (!passed_in.empty()) {
      list.push_back(
          fmt::format("the check is too loose: {} would satisfy {}{}", kDecoys[d], passed_in.front(),
                      passed_in.size() > 1 ? " and " + base::counted(passed_in.size() - 1, "more key") : ""));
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

void Judge::report_emptiness() {
  if (result_.compared == 0 || (numbers_ == 0 && result_.special > 0)) {
    result_.faults.emplace_back(result_.special > 0 ? "nothing but null, NaN or infinity to compare"
                                                    : "there is nothing to compare");
  } else if (selects_all_ && !rules_.only_seeks_changes &&
             worth_ < (first_empty_.empty() ? Worth::kLabel : Worth::kResult)) {
    result_.faults.push_back(fmt::format(
        "there is nothing to compare but bookkeeping{}; if a key is a result, select it by name",
        first_empty_.empty() ? "" : fmt::format(", since {} is empty on both sides", first_empty_)));
  }
}

Comparison Judge::finish() && {
  for (auto& [file, beside_floats, alone] : integers_) {
    enter(file);
    record(std::move(has_floats_ ? beside_floats : alone));
  }
  enter("");
  for (const auto& [pattern, tolerance] : rules_.keys) {
    if (!matched_.contains(pattern))
      result_.faults.push_back(fmt::format("the key '{}' matches no value that could be compared", pattern));
  }
  if (result_.passed()) report_emptiness();
  if (result_.passed()) report_audit();
  return std::move(result_);
}

Comparison compare_pair(const Tensor& expected, const Tensor& actual, const Rules& rules) {
  Judge judge(rules);
  judge.judge("", expected, actual);
  return std::move(judge).finish();
}

}  // namespace twinproof::compare
