#include "kit/compare/judge/tree_comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "kit/compare/judge/leaf_series.h"

namespace twinproof::compare {
namespace {

struct Place {
  Judge::Name name;   // Its key is the nearest member's name, or the metric's in a vmaf log.
  std::string group;  // A group is judged together. This is the pointer with * for each index, or the metric.
  std::string label;  // In a vmaf log, this is "frame 3" or "the pooled mean".
  Shape lengths;      // The lengths of the enclosing lists.
  bool is_pooled = false;

  Place member(const std::string& key) const {
    std::string step = "/";
    for (const char letter : key)
      step += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
    return {{key, name.pointer + step}, label.empty() ? group + step : key, label, lengths, is_pooled};
  }

  Place element(size_t index, size_t length) const {
    Place inner{
        {name.key, fmt::format("{}/{}", name.pointer, index)}, group + "/*", label, lengths, is_pooled};
    inner.lengths.push_back(static_cast<int64_t>(length));
    return inner;
  }

  std::string where() const {
    return !label.empty() ? label : name.pointer.empty() ? "the top level" : name.pointer;
  }
};

struct Contents {
  std::string name;
  bool is_listed = false;
  uint64_t floats = 0;
  /// These count pairs. `values` counts all but those that hold the same null, NaN or infinity twice.
  uint64_t values = 0;
  uint64_t nulls = 0;
  uint64_t plus_infinities = 0;
  uint64_t pairs = 0;

  void add(const Json& expected, const Json& actual, const Place& place) {
    if (pairs == 0) name = place.name.key;
    is_listed = is_listed || !place.lengths.empty();
    floats += expected.is_number_float() || actual.is_number_float() ? 1 : 0;
    // Values pooled from a log's frames do not count for or against those frames.
    if (place.is_pooled && is_listed) return;
    ++pairs;
    if (!is_special(expected) || expected != actual) {
      ++values;
    } else if (expected.is_null()) {
      ++nulls;
    } else if (as_double(expected) > 0) {
      ++plus_infinities;
    }
  }

  /// A lone null is a member that was left unset. JSON also writes null for an infinite score.
  bool proves_nothing() const {
    const bool is_unset = !is_listed && nulls == pairs;
    return values == 0 && !is_unset && (!is_rightly_infinite(name) || nulls + plus_infinities != pairs);
  }
};

bool has_sums(const Json& log) { return !log["frames"].empty() && log["frames"][0].contains("sums"); }

class Walk {
 public:
  explicit Walk(Judge& judge) : judge_(judge) {}

  void values(const Json* expected, const Json* actual, const Place& place) {
    const Json& some = expected != nullptr ? *expected : *actual;
    const bool same_kind =
        expected != nullptr && actual != nullptr &&
        (expected->type() == actual->type() || (expected->is_primitive() && actual->is_primitive()));
    if (!same_kind) {
      if (selects_any(expected, place) || selects_any(actual, place)) shape_fault(expected, actual, place);
    } else if (some.is_structured() && expected->empty() && actual->empty()) {
      if (!is_rightly_empty(place.name.key) && !judge_.bounds_of(place.name).empty())
        judge_.count_empty(place.where());
    } else if (some.is_object()) {
      members(*expected, *actual, [&](const std::string& name, const Json* e, const Json* a) {
        values(e, a, place.member(name));
      });
    } else if (some.is_array()) {
      if (expected->size() != actual->size() &&
          (selects_any(expected, place) || selects_any(actual, place))) {
        judge_.fault(fmt::format("{} has {}, not {}", place.where(), base::counted(actual->size(), "element"),
                                 expected->size()));
      }
      for (size_t i = 0; i < std::min(expected->size(), actual->size()); ++i)
        values(&(*expected)[i], &(*actual)[i], place.element(i, expected->size()));
    } else {
      leaves(*expected, *actual, place);
    }
  }

  /// Frames are paired by position and must have the same numbers, whichever keys are judged.
  void vmaf_logs(const Json& expected, const Json& actual) {
    const std::set<std::string> no_results = {
        "version",          "fps",      "backend_used", "backend_uploads_per_frame",
        "feature_backends", "decoders", "decoder"};
    const Place root;
    frames(expected["frames"], actual["frames"], root.member("frames"));
    members(expected, actual, [&](const std::string& name, const Json* e, const Json* a) {
      if (no_results.contains(name) || name == "frames") return;
      // The picture's size must agree, but is no score: a log that has nothing else must not pass.
      if (name == "params" && e != nullptr && a != nullptr && *e == *a) return;
      Place place = root.member(name);
      place.is_pooled = true;
      if (name == "aggregate_metrics") place.label = "the whole clip";
      if (name == "pooled_metrics" && e != nullptr && a != nullptr && e->is_object() && a->is_object())
        return pooled(*e, *a, place);
      values(e, a, place);
    });
    if (exact_fractions_ == 0 || long_fractions_ * 20 > exact_fractions_ || has_sums(expected)) return;
    judge_.warn(
        "both logs have six decimals, so they cannot show differences under 1e-6; use --precision max");
  }

  void finish() {
    for (Group* group : order_) {
      const Contents& contents = *group->contents;
      group->leaves.fill(group->series);
      group->series.are_integers = contents.floats == 0;
      group->series.worth = worth_of(contents.name, contents.floats == 0 && !contents.is_listed);
      judge_.judge(group->series);
    }
    for (const auto& [title, contents] : contents_) {
      if (contents.proves_nothing()) judge_.fault_no_number(title.empty() ? "the value" : title);
    }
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
      judge_.fault(fmt::format("{}, not {}", base::counted(actual.size(), "frame"), expected.size()));
    if (expected.empty() && actual.empty())
      judge_.fault("there is nothing to compare: neither log has a frame");
    for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
      if (!expected[i].contains("frameNum") || !actual[i].contains("frameNum") ||
          expected[i]["frameNum"] != actual[i]["frameNum"]) {
        return judge_.fault(fmt::format("the frame numbers differ, from position {} on", i));
      }
      Place frame = place.element(i, expected.size());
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
        values(e_value, a_value,
               {{key, metric.member(method).name.pointer}, key, "the pooled " + method, {}, true});
      });
    });
  }

  bool selects_any(const Json* value, const Place& place) {
    if (value == nullptr) return false;
    if (!judge_.bounds_of(place.name).empty()) {
      judge_.count_matches(place.name);
      return true;
    }
    size_t index = 0;
    for (auto item = value->begin(); value->is_structured() && item != value->end(); ++item) {
      if (selects_any(&*item,
                      value->is_object() ? place.member(item.key()) : place.element(index++, value->size())))
        return true;
    }
    return false;
  }

  void shape_fault(const Json* expected, const Json* actual, const Place& place) {
    if (!misshapen_.insert(place.group).second) return;
    const std::string what =
        place.label.empty() ? place.where() : fmt::format("{} of {}", place.name.key, place.label);
    if (expected == nullptr || actual == nullptr)
      return judge_.fault(what + (actual == nullptr ? " is missing" : " is not in the expected result"));
    judge_.fault(fmt::format("{} is {}, not {}", what, show(*actual), show(*expected)));
  }

  void leaves(const Json& expected, const Json& actual, const Place& place) {
    Judge::Bounds bounds = judge_.bounds_of(place.name);
    if (bounds.empty()) return;
    const bool numbers = expected.is_number() && actual.is_number();
    const bool equal_others = !numbers && expected == actual;
    if (!equal_others || !is_special(expected)) judge_.count_matches(place.name);
    Contents& contents = contents_[place.group];
    contents.add(expected, actual, place);
    if (equal_others && !is_special(expected))
      return judge_.count_equal(1, worth_of(place.name.key, place.lengths.empty()));
    if (numbers) count_number(expected, actual, is_exact(*bounds.front()));

    const auto [found, is_new] =
        groups_.try_emplace({place.group, place.is_pooled, LeafSeries::kind_of(expected, actual), bounds});
    Group& group = found->second;
    if (is_new) {
      order_.push_back(&group);
      group.contents = &contents;
      group.series = {
          .title = place.group.empty()
                       ? "the value"
                       : place.group + (place.is_pooled && !place.label.empty() ? ", pooled" : ""),
          .bounds = std::move(bounds),
          .unit = place.label.starts_with("frame") ? "frame" : "element",
          .has_order = !place.is_pooled};
    }
    group.leaves.add(expected, actual, place.lengths, [&] { return place.where(); });
  }

  void count_number(const Json& expected, const Json& actual, bool exact) {
    for (const double value : {expected.get<double>(), actual.get<double>()}) {
      if (!exact || value == std::floor(value)) continue;
      ++exact_fractions_;
      long_fractions_ += std::round(value * 1e6) / 1e6 != value ? 1 : 0;
    }
  }

  struct Group {
    Judge::Series series;
    LeafSeries leaves;
    const Contents* contents = nullptr;
  };

  Judge& judge_;
  std::map<std::tuple<std::string, bool, int, Judge::Bounds>, Group> groups_;
  std::vector<Group*> order_;                 // These are in the order in which they were met.
  std::map<std::string, Contents> contents_;  // The key is Place::group.
  std::set<std::string> misshapen_;
  uint64_t exact_fractions_ = 0;
  uint64_t long_fractions_ = 0;  // Of those, these have more than six decimals.
};

}  // namespace

void compare_trees(const Json& expected, const Json& actual, Judge& judge) {
  Walk walk(judge);
  if (is_vmaf_log(expected) && is_vmaf_log(actual)) {
    walk.vmaf_logs(expected, actual);
  } else {
    walk.values(&expected, &actual, {});
  }
  walk.finish();
}

}  // namespace twinproof::compare
