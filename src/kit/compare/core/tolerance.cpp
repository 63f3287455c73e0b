#include "kit/compare/core/tolerance.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// `number` writes each bound.
template <class Number>
std::string bounds_of(const Tolerance& tolerance, Number number) {
  std::vector<std::string> sum;
  if (tolerance.absolute) sum.push_back("abs " + number(*tolerance.absolute));
  if (tolerance.relative) sum.push_back("rel " + number(*tolerance.relative));
  std::vector<std::string> all;
  if (!sum.empty()) all.push_back(fmt::to_string(fmt::join(sum, " + ")));
  if (tolerance.ulps) all.push_back(fmt::format("{} ulp", *tolerance.ulps));
  if (tolerance.rms) all.push_back("rms " + number(*tolerance.rms));
  if (all.empty()) return "exact";
  return fmt::format("{}{}", fmt::join(all, " and "),
                     tolerance.noise > 0 ? ", noise " + number(tolerance.noise) : "");
}

}  // namespace

Tolerance effective(const Tolerance& tolerance) {
  if (tolerance.terms == 0 || tolerance.at_terms == 0) throw Error("terms and at_terms must be at least 1");
  if (is_exact(tolerance) && tolerance.terms != tolerance.at_terms)
    throw Error("terms needs a bound to grow");
  if (!std::isfinite(tolerance.noise) || tolerance.noise < 0)
    throw Error(fmt::format("noise must be finite and from 0 up, not {}", tolerance.noise));
  if (is_exact(tolerance) && tolerance.noise > 0) throw Error("noise needs a bound beside it, such as abs");
  const double growth =
      std::sqrt(static_cast<double>(tolerance.terms) / static_cast<double>(tolerance.at_terms));
  Tolerance grown = tolerance;
  grown.terms = grown.at_terms = 1;
  for (std::optional<double>* bound : {&grown.absolute, &grown.relative, &grown.rms}) {
    if (!*bound) continue;
    **bound *= growth;
    if (!std::isfinite(**bound) || **bound < 0)
      throw Error(fmt::format("a tolerance must be finite and from 0 up, not {}", **bound));
  }
  if (grown.ulps && growth != 1)
    grown.ulps = static_cast<uint64_t>(std::min(static_cast<double>(*grown.ulps) * growth, 0x1p63));
  return grown;
}

std::string describe(const Tolerance& tolerance) {
  std::string given = bounds_of(tolerance, [](double bound) { return fmt::to_string(bound); });
  if (tolerance.terms == tolerance.at_terms) return given;
  return fmt::format(
      "{} ({} × √({}/{}))",
      bounds_of(effective(tolerance), [](double bound) { return fmt::format("{:.2e}", bound); }), given,
      tolerance.terms, tolerance.at_terms);
}

void ToleranceWords::set(std::string_view word, std::string_view value) {
  const auto real = [&] {
    const double number = base::parse_number<double>(value).value_or(-1);
    if (!std::isfinite(number) || number < 0)
      throw Error(fmt::format("{} needs a finite number from 0 up, not '{}'", word, value));
    return number;
  };
  const auto whole = [&](uint64_t least) {
    const auto number = base::parse_number<uint64_t>(value);
    if (!number || *number < least)
      throw Error(fmt::format("{} needs a whole number from {} up, not '{}'", word, least, value));
    return *number;
  };
  if (word == "abs" || word == "atol") {
    given_.absolute = real();
  } else if (word == "rel" || word == "rtol") {
    given_.relative = real();
  } else if (word == "rms") {
    given_.rms = real();
  } else if (word == "noise") {
    given_.noise = real();
  } else if (word == "ulp") {
    given_.ulps = whole(0);
  } else if (word == "places") {
    places_ = static_cast<int>(std::min<uint64_t>(whole(0), 400));  // No double is that small.
  } else if (word == "terms") {
    given_.terms = whole(1);
    has_terms_ = true;
  } else if (word == "at_terms") {
    given_.at_terms = whole(1);
  } else {
    throw Error(fmt::format(
        "a tolerance has no '{}'; {}", word,
        base::suggest(word, {"abs", "rel", "ulp", "places", "rms", "terms", "at_terms", "noise"})));
  }
}

Tolerance ToleranceWords::tolerance() const {
  const std::array ways = {given_.absolute || given_.relative, given_.ulps.has_value(), places_.has_value()};
  if (std::ranges::count(ways, true) > 1)
    throw Error("a tolerance is abs, rel, both of those, ulp or places; rms may stand alone or join any");
  if (given_.at_terms != 1 && !has_terms_)
    throw Error("at_terms needs terms, the length of this result's sums");
  Tolerance tolerance = given_;
  if (places_) tolerance.absolute = Tolerance::places(*places_).absolute;
  effective(tolerance);
  return tolerance;
}

Tolerance ToleranceWords::parse(std::string_view text) {
  if (text == "exact") return {};
  ToleranceWords words;
  for (const std::string& item : base::split(text, ',')) {
    const size_t colon = std::min(item.find(':'), item.size());
    words.set(item.substr(0, colon), item.substr(std::min(colon + 1, item.size())));
  }
  return words.tolerance();
}

}  // namespace twinproof::compare
