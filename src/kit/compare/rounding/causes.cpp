#include "kit/compare/rounding/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kit/compare/explain/patterns.h"

namespace twinproof::compare {
namespace {

/// Calls `visit` with the two numbers of every element, or of some thousands that no period of the data
/// hides.
template <class Visit>
void visit_some(const Tensor& truth, const Tensor& result, Visit visit) {
  constexpr int64_t kMost = 1 << 15;
  const int64_t count = truth.count();
  for (int64_t k = 0; k < std::min(count, kMost); ++k) {
    const int64_t i = count <= kMost ? k : static_cast<int64_t>(passes::scrambled(k) % count);
    const auto t = static_cast<double>(truth.at(i));
    const auto r = static_cast<double>(result.at(i));
    if (std::isfinite(t) && std::isfinite(r)) visit(t, r);
  }
}

/// A truncated value is on average half a step too small, whatever its leading digits are. A wrong factor
/// costs more steps where those digits are larger.
std::optional<Pattern> truncating_store(const Tensor& truth, const Tensor& twin, ElementType stored) {
  const passes::Grid grid = passes::Grid::of(stored);
  std::array<double, 2> steps{};
  std::array<double, 2> counts{};
  double squares = 0;
  visit_some(truth, twin, [&](double t, double a) {
    const double step = grid.epsilon > 0 ? grid.step_at(t) : 1;
    const double error = (t < 0 ? t - a : a - t) / step;
    if (std::abs(t) < step || std::abs(error + 0.5) > 3 || (truth.type != stored && std::fmod(t, step) == 0))
      return;
    int exponent = 0;
    const size_t half = std::abs(std::frexp(t, &exponent)) < 0.7 ? 0 : 1;
    steps.at(half) += error;
    counts.at(half) += 1;
    squares += (error + 0.5) * (error + 0.5);
  });
  const double all = counts[0] + counts[1];
  if (all < 0.25 * static_cast<double>(std::min<int64_t>(truth.count(), 1 << 15)) || squares > all)
    return std::nullopt;
  for (size_t half = 0; half < 2; ++half) {
    if (counts[half] < 32 || std::abs(steps[half] / counts[half] + 0.5) > 0.06 + 1 / std::sqrt(counts[half]))
      return std::nullopt;
  }
  return Pattern{"truncation",
                 fmt::format("a truncating store: on average the values are {:.2f} of a step of {} too "
                             "near zero, and rounding to nearest gives 0",
                             -(steps[0] + steps[1]) / all, numeric::info_of(stored).name)};
}

std::optional<Pattern> narrow_result(const Tensor& truth, const Tensor& twin, ElementType stored) {
  const std::optional<ElementType> narrow = narrower_type_of(truth, twin);
  if (!narrow || numeric::info_of(*narrow).epsilon() <= numeric::info_of(stored).epsilon())
    return std::nullopt;
  return Pattern{"narrow-result", fmt::format("a result that went through {0}: every value is a {0} number",
                                              numeric::info_of(*narrow).name)};
}

std::optional<Pattern> infinite_result(const Pair& pair, const Totals& totals) {
  const auto is_infinite = [](const Block& block, int i) {
    return std::isinf(block.actual[i]) && std::isfinite(block.expected[i]);
  };
  if (totals.not_two_numbers == 0 || !pair.find_rejected(is_infinite)) return std::nullopt;
  return Pattern{"overflow",
                 "an overflow or a division by zero: the twin is infinite where the truth is in range"};
}

}  // namespace

std::optional<ElementType> narrower_type_of(const Tensor& truth, const Tensor& result) {
  const numeric::Codec own(result.type);
  for (const ElementType type : {ElementType::kBf16, ElementType::kFp16}) {
    const numeric::Codec codec(type);
    const auto fits = [&](double x) { return codec.decode(codec.encode(x)) == x; };
    bool all_fit = true;
    std::set<double> rounded;
    visit_some(truth, result, [&](double t, double r) {
      all_fit = all_fit && fits(r);
      if (!fits(own.decode(own.encode(t))) && rounded.size() < 8) rounded.insert(r);
    });
    if (all_fit && rounded.size() == 8) return type;
  }
  return std::nullopt;
}

KeyDifference explain_errors(const Tensor& truth, const Tensor& twin, ElementType stored,
                             const std::vector<double>& limits, const Objection& objection) {
  const Pair pair = Pair(truth, twin, {}, grid_of(truth.type, stored)).within(limits.data());
  const Totals totals = pair.totals();
  Survey found = survey(pair, totals);
  const auto mismatch_at = [&](int64_t index) {
    Shape at;
    coordinates_of(index, truth.shape, at);
    const bool is_float = numeric::info_of(truth.type).is_float();
    const int digits = 3 + static_cast<int>(-std::log10(std::max(numeric::info_of(stored).epsilon(), 1e-14)));
    const auto shown = [&](const Tensor& side) {
      return is_float ? fmt::format("{:.{}g}", static_cast<double>(side.at(index)), digits)
                      : side.show(index);
    };
    return Mismatch{bracketed(at), shown(truth), shown(twin)};
  };
  KeyDifference difference = std::move(found.figures);
  difference.finding = objection.text;
  difference.tolerance = "what rounding explains";
  difference.compared = pair.count();
  difference.rejected = std::max<uint64_t>(totals.rejected, 1);
  difference.first = mismatch_at(found.first);
  difference.worst = mismatch_at(found.worst);
  difference.shape = truth.shape;
  difference.tightest = {};
  if (objection.kind != Objection::Kind::kBias && totals.rejected > 0)
    difference.patterns = find_patterns(pair, totals.rejected, "element");
  for (const auto& cause : {truncating_store(truth, twin, stored), narrow_result(truth, twin, stored),
                            infinite_result(pair, totals)}) {
    if (cause) difference.patterns.push_back(*cause);
  }
  return difference;
}

}  // namespace twinproof::compare
