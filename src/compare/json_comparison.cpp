// Walks two JSON values side by side and judges each pair of leaves.
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "compare/json_result.h"
#include "host/text.h"

namespace twinproof::compare {
namespace {

constexpr size_t kMostFaults = 20;
constexpr size_t kMostDifferences = 200;
constexpr size_t kLongestSeries = 400;

/// Where the walk is.
struct Place {
  std::string pointer;
  std::string key;    // the nearest member name; in a vmaf log, the metric's
  std::string group;  // values that are reported together: the pointer with * for each index, or the metric
  std::string label;  // in a vmaf log: "frame 3" or "the pooled mean"
  bool in_series = true;

  Place member(const std::string& name) const {
    std::string step = "/";
    for (const char letter : name)
      step += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
    return {pointer + step, name, label.empty() ? group + step : name, label, in_series};
  }

  Place element(size_t index) const {
    return {fmt::format("{}/{}", pointer, index), key, group + "/*", label, in_series};
  }
  std::string where() const { return !label.empty() ? label : pointer.empty() ? "the top level" : pointer; }
};

long double number(const Json& value) {
  if (value.is_number_unsigned()) return value.get<uint64_t>();
  return value.is_number_integer() ? static_cast<long double>(value.get<int64_t>()) : value.get<double>();
}

void shorten(KeyDifference& difference) {
  const std::vector<double> errors = std::move(difference.errors);
  difference.errors_stride = std::max<size_t>((errors.size() + kLongestSeries - 1) / kLongestSeries, 1);
  difference.errors.assign((errors.size() + difference.errors_stride - 1) / difference.errors_stride, 0);
  for (size_t i = 0; i < errors.size(); ++i) {
    double& kept = difference.errors[i / difference.errors_stride];
    kept = kept < 0 || errors[i] < 0 ? -1 : std::max(kept, errors[i]);
  }
}

bool has_sums(const Json& log) { return !log["frames"].empty() && log["frames"][0].contains("sums"); }

class Walk {
 public:
  explicit Walk(const Rules& rules) : rules_(rules) {}

  void values(const Json* expected, const Json* actual, const Place& place) {
    const Json& some = expected != nullptr ? *expected : *actual;
    const bool same_kind =
        expected != nullptr && actual != nullptr &&
        (expected->type() == actual->type() || (expected->is_primitive() && actual->is_primitive()));
    if (!same_kind) {
      if (selects_any(expected, place) || selects_any(actual, place)) shape_fault(expected, actual, place);
    } else if (some.is_object()) {
      members(*expected, *actual, [&](const std::string& name, const Json* e, const Json* a) {
        values(e, a, place.member(name));
      });
    } else if (some.is_array()) {
      if (expected->size() != actual->size() &&
          (selects_any(expected, place) || selects_any(actual, place))) {
        fault(fmt::format("{} has {}, not {}", place.where(), host::counted(actual->size(), "element"),
                          expected->size()));
      }
      for (size_t i = 0; i < std::min(expected->size(), actual->size()); ++i)
        values(&(*expected)[i], &(*actual)[i], place.element(i));
    } else {
      leaves(*expected, *actual, place);
    }
  }

  /// Frames are paired by position and must have the same numbers, whichever keys are judged.
  void vmaf_logs(const Json& expected, const Json& actual) {
    const std::set<std::string> no_results = {"version", "fps", "backend_used", "feature_backends"};
    const Place root;
    frames(expected["frames"], actual["frames"], root.member("frames"));
    members(expected, actual, [&](const std::string& name, const Json* e, const Json* a) {
      if (no_results.contains(name) || name == "frames") return;
      Place place = root.member(name);
      place.in_series = false;
      if (name == "aggregate_metrics") place.label = "the whole clip";
      if (name == "pooled_metrics" && e != nullptr && a != nullptr && e->is_object() && a->is_object())
        return pooled(*e, *a, place);
      values(e, a, place);
    });
    if (exact_fractions_ == 0 || long_fractions_ * 20 > exact_fractions_ || has_sums(expected)) return;
    result_.warnings.emplace_back(
        "both logs have six decimals, so they cannot show differences under 1e-6; use --precision max");
  }

  Comparison finish() && {
    for (const auto& [pattern, tolerance] : rules_.keys) {
      if (!matched_.contains(pattern))
        result_.faults.push_back(
            fmt::format("the key '{}' matches no value that could be compared", pattern));
    }
    if (result_.faults.empty() && differing_.empty() &&
        (result_.compared == 0 || (numbers_ == 0 && result_.special > 0))) {
      result_.faults.emplace_back(result_.special > 0 ? "nothing but null, NaN or infinity to compare"
                                                      : "there is nothing to compare");
    }
    for (const std::string& group : differing_) result_.differences.push_back(std::move(groups_[group]));
    std::ranges::stable_partition(result_.differences, [](const KeyDifference& d) { return d.rejected > 0; });
    result_.differences.resize(std::min(result_.differences.size(), kMostDifferences));
    for (KeyDifference& difference : result_.differences) shorten(difference);
    return std::move(result_);
  }

 private:
  template <class Visit>
  static void members(const Json& expected, const Json& actual, Visit visit) {
    for (auto member = expected.begin(); member != expected.end(); ++member) {
      const auto other = actual.find(member.key());
      visit(member.key(), &*member, other == actual.end() ? nullptr : &*other);
    }
    for (auto member = actual.begin(); member != actual.end(); ++member) {
      if (!expected.contains(member.key())) visit(member.key(), nullptr, &*member);
    }
  }

  void frames(const Json& expected, const Json& actual, const Place& place) {
    if (expected.size() != actual.size())
      fault(fmt::format("{}, not {}", host::counted(actual.size(), "frame"), expected.size()));
    for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
      if (!expected[i].contains("frameNum") || !actual[i].contains("frameNum") ||
          expected[i]["frameNum"] != actual[i]["frameNum"]) {
        return fault(fmt::format("the frame numbers differ, from position {} on", i));
      }
      Place frame = place.element(i);
      frame.label = "frame " + show(expected[i]["frameNum"]);
      members(expected[i], actual[i], [&](const std::string& name, const Json* e, const Json* a) {
        if (name != "frameNum") values(e, a, frame.member(name));
      });
    }
  }

  void pooled(const Json& expected, const Json& actual, Place place) {
    place.label = "the pooled values";
    members(expected, actual, [&](const std::string& key, const Json* e, const Json* a) {
      const Place metric = place.member(key);
      if (e == nullptr || a == nullptr || !e->is_object() || !a->is_object()) return values(e, a, metric);
      members(*e, *a, [&](const std::string& method, const Json* e_value, const Json* a_value) {
        values(e_value, a_value, {metric.member(method).pointer, key, key, "the pooled " + method, false});
      });
    });
  }

  static bool matches(const std::string& pattern, const Place& place) {
    if (!pattern.starts_with('/')) return host::matches_glob(pattern, place.key);
    return host::matches_glob(pattern, place.pointer) || host::matches_glob(pattern + "/*", place.pointer);
  }

  /// The tolerances that a leaf must meet: none if it is not judged, several only if patterns tie.
  std::vector<const Tolerance*> tolerances(const Place& place, bool can_fail) {
    if (rules_.keys.empty()) return {&rules_.tolerance};
    std::vector<const Tolerance*> found;
    ptrdiff_t most_literal = 0;
    for (const auto& [pattern, tolerance] : rules_.keys) {
      if (!matches(pattern, place)) continue;
      if (can_fail) matched_.insert(pattern);
      const ptrdiff_t literal = std::ranges::count_if(pattern, [](char c) { return c != '*' && c != '?'; });
      if (literal > most_literal) found.clear();
      if (literal >= most_literal) found.push_back(&tolerance);
      most_literal = std::max(most_literal, literal);
    }
    return found;
  }

  bool selects_any(const Json* value, const Place& place) {
    if (value == nullptr) return false;
    if (!tolerances(place, true).empty()) return true;
    size_t index = 0;
    for (auto item = value->begin(); value->is_structured() && item != value->end(); ++item) {
      if (selects_any(&*item, value->is_object() ? place.member(item.key()) : place.element(index++)))
        return true;
    }
    return false;
  }

  void shape_fault(const Json* expected, const Json* actual, const Place& place) {
    if (!misshapen_.insert(place.group).second) return;
    const std::string what =
        place.label.empty() ? place.where() : fmt::format("{} of {}", place.key, place.label);
    if (expected == nullptr || actual == nullptr)
      return fault(what + (actual == nullptr ? " is missing" : " is not in the expected result"));
    fault(fmt::format("{} is {}, not {}", what, show(*actual), show(*expected)));
  }

  void fault(const std::string& text) {
    if (result_.faults.size() < kMostFaults) result_.faults.push_back(host::one_line(text));
  }

  void leaves(const Json& expected, const Json& actual, const Place& place) {
    const bool same_special = is_special(expected) && expected == actual;
    const std::vector<const Tolerance*> bounds = tolerances(place, !same_special);
    if (bounds.empty()) return;
    ++(same_special ? result_.special : result_.compared);
    KeyDifference& group = groups_[place.group];
    ++group.compared;

    const bool numbers = expected.is_number() && actual.is_number();
    const bool integers = expected.is_number_integer() && actual.is_number_integer();
    const auto accepts = [&](const Tolerance* t) {
      return numbers ? t->accepts(number(expected), number(actual), integers) : expected == actual;
    };
    const Tolerance exact;
    const bool identical = accepts(&exact);
    const double error =
        identical ? 0
        : numbers
            ? static_cast<double>(std::min<long double>(std::abs(number(actual) - number(expected)), DBL_MAX))
            : -1;
    if (place.in_series) group.errors.push_back(error);
    if (numbers) count_number(expected, actual, bounds.front()->is_exact());
    if (identical) return;

    const auto broken = std::ranges::find_if_not(bounds, accepts);
    const bool rejected = broken != bounds.end();
    const bool is_first = group.key.empty() || (rejected && group.rejected == 0);
    if (group.key.empty()) differing_.push_back(place.group);
    if (is_first || ((rejected || group.rejected == 0) && error > group.largest_error)) {
      group.key = host::one_line(place.group.empty() ? "the value" : place.group);
      group.tolerance = (rejected ? *broken : bounds.front())->describe();
      group.worst = {host::one_line(place.where()), show(expected), show(actual)};
      group.largest_error = std::max(error, 0.0);
    }
    if (is_first) group.first = group.worst;
    group.rejected += rejected ? 1 : 0;
  }

  void count_number(const Json& expected, const Json& actual, bool exact) {
    ++numbers_;
    for (const double value : {expected.get<double>(), actual.get<double>()}) {
      if (!exact || value == std::floor(value)) continue;
      ++exact_fractions_;
      long_fractions_ += std::round(value * 1e6) / 1e6 != value ? 1 : 0;
    }
  }

  const Rules& rules_;
  Comparison result_;
  std::map<std::string, KeyDifference> groups_;
  std::vector<std::string> differing_;  // groups, as they were met
  std::set<std::string> matched_;
  std::set<std::string> misshapen_;
  uint64_t numbers_ = 0;
  uint64_t exact_fractions_ = 0;
  uint64_t long_fractions_ = 0;  // of those, the ones with more than six decimals
};

}  // namespace

Comparison compare_json(const Json& expected, const Json& actual, const Rules& rules) {
  Walk walk(rules);
  if (is_vmaf_log(expected) && is_vmaf_log(actual)) {
    walk.vmaf_logs(expected, actual);
  } else {
    walk.values(&expected, &actual, {});
  }
  return std::move(walk).finish();
}

}  // namespace twinproof::compare
