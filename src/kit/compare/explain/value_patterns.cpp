#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kit/compare/explain/patterns.h"

namespace twinproof::compare {
namespace {

/// An explanation may leave this share of a typical error unexplained.
constexpr double kLeftOver = 0.05;
constexpr size_t kMostPermutedAxes = 5;

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Returns the median of `figure` over the samples for which it is finite.
template <class Figure>
double median_of(const std::vector<Sample>& samples, Figure figure) {
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (sample.error != kNotTwoNumbers && std::isfinite(figure(sample))) values.push_back(figure(sample));
  }
  return median(std::move(values));
}

double typical_error(const Evidence& evidence) {
  return median_of(evidence.samples, [](const Sample& sample) { return sample.error; });
}

/// Returns up to a thousand values, spread by the golden ratio so that no period of the data hides any.
std::vector<double> some_values(const Tensor& tensor) {
  const int64_t count = tensor.count();
  std::vector<double> values(std::min<int64_t>(count, 1000));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const auto spread = static_cast<int64_t>(std::fmod(static_cast<double>(i) * 0.6180339887, 1) *
                                             static_cast<double>(count));
    values[i] = static_cast<double>(tensor.at(count == std::ssize(values) ? i : spread));
  }
  return values;
}

/// Returns how many samples must fit before a fit means anything, since types of few values agree by chance.
size_t least_witnesses(const Pair& pair) {
  return numeric::info_of(pair.grid()).is_float() && pair.actual().element_bytes() > 1 ? 2 : 8;
}

/// Returns whether the element is zero, or what memset or a debugger's fill leaves.
bool is_fill(const Tensor& tensor, int64_t index) {
  std::array<std::byte, 8> scratch{};
  const std::byte* bytes = tensor.packed(index, 1, scratch.data());
  const int size = tensor.element_bytes();
  constexpr std::array kDeadBeef = {std::byte{0xEF}, std::byte{0xBE}, std::byte{0xAD}, std::byte{0xDE}};
  return (std::count(bytes, bytes + size, bytes[0]) == size && (size > 1 || bytes[0] == std::byte{0})) ||
         (size >= 4 && std::ranges::equal(std::span(bytes, 4), kDeadBeef));
}

std::optional<Pattern> never_written(const Evidence& evidence) {
  const Sample& first = evidence.samples.front();
  const auto is_it = [&](double value) {
    return value == first.actual || (std::isnan(value) && std::isnan(first.actual));
  };
  if (!std::ranges::all_of(evidence.samples, is_it, &Sample::actual)) return std::nullopt;
  const Tensor& actual = evidence.pair.actual();
  const bool is_marker = std::isnan(first.actual) || is_fill(actual, first.index);
  const bool varies =
      std::ranges::any_of(evidence.samples, [&](const Sample& s) { return s.expected != first.expected; });
  // This estimates how likely one wrong value is to be this one anyway.
  const std::vector<double> usual = some_values(evidence.pair.expected());
  const double chance =
      static_cast<double>(std::ranges::count_if(usual, is_it)) / static_cast<double>(usual.size()) +
      (least_witnesses(evidence.pair) > 2 ? 0.05 : 5e-4);
  const double coincidences = static_cast<double>(evidence.rejected) - (is_marker ? 0 : 2);
  if ((!is_marker && !varies) || std::pow(chance, coincidences) > 1e-3) return std::nullopt;
  if (!evidence.has_all() &&
      evidence.pair.find_rejected([&](const Block& block, int i) { return !is_it(block.actual[i]); }))
    return std::nullopt;
  const std::string value = actual.show(first.index);
  const char* otherwise = std::isnan(first.actual) ? ", or computed from a NaN"
                          : is_marker              ? ""
                                                   : ", or clamped";
  return Pattern{"never-written", evidence.rejected == 1
                                      ? fmt::format("{} {} was never written{}: it holds {}", evidence.unit,
                                                    first.index, otherwise, value)
                                      : fmt::format("never written{}: each holds {}", otherwise, value)};
}

std::optional<Pattern> scale_or_offset(const Evidence& evidence) {
  const std::vector<Sample>& samples = evidence.samples;
  const bool is_everywhere = evidence.rejected == static_cast<uint64_t>(evidence.pair.count());
  if (samples.size() < least_witnesses(evidence.pair) + (is_everywhere ? 1 : 4)) return std::nullopt;
  const double scale = median_of(samples, [](const Sample& s) { return s.actual / s.expected; });
  const double offset = median_of(samples, [](const Sample& s) { return s.actual - s.expected; });
  const auto [low, high] = std::ranges::minmax(samples, {}, &Sample::expected);
  const double slope = (high.actual - low.actual) / (high.expected - low.expected);
  const double rest = median_of(samples, [&](const Sample& s) { return s.actual - slope * s.expected; });

  const double epsilon = numeric::info_of(evidence.pair.grid()).epsilon();
  const double typical = typical_error(evidence);
  std::optional<Pattern> best;
  double least_left = INFINITY;
  const auto attempt = [&](double times, double plus, Pattern pattern) {
    const auto left = [&](double e, double a) { return std::abs(a - (times * e + plus)); };
    const auto rounding = [&](double e, double a) {
      return epsilon > 0 ? 1.25 * epsilon * std::max(std::abs(e), std::abs(a)) : times == 1 ? 0 : 1;
    };
    const auto fits = [&](double e, double a) {
      return left(e, a) <= kLeftOver * std::max(std::abs(a - e), typical) + rounding(e, a);
    };
    if (!std::ranges::all_of(samples,
                             [&](const Sample& s) { return s.error >= 0 && fits(s.expected, s.actual); }) ||
        typical <= 3 * median_of(samples, [&](const Sample& s) { return rounding(s.expected, s.actual); })) {
      return;
    }
    const double own = median_of(samples, [&](const Sample& s) { return left(s.expected, s.actual); });
    if (own >= least_left ||
        (!evidence.has_all() && evidence.pair.find_rejected([&](const Block& block, int i) {
          return block.error[i] < 0 || !fits(block.expected[i], block.actual[i]);
        }))) {
      return;
    }
    least_left = own;
    best = std::move(pattern);
  };
  const auto factor = [](double x) {
    return std::abs(x - 1) < 1e-3 ? fmt::format("(1 {:+.3g})", x - 1) : fmt::format("{:.5g}", x);
  };
  attempt(1, offset,
          {"offset", fmt::format("a constant offset: each is the expected value {:+.4g}", offset)});
  attempt(scale, 0,
          {"scale", fmt::format("a constant scale: each is {} × the expected value", factor(scale))});
  if (!best && samples.size() >= 12 && slope != 0) {
    attempt(slope, rest,
            {"scale", fmt::format("a constant scale and offset: each is {} × the expected value {:+.4g}",
                                  factor(slope), rest)});
  }
  return best;
}

/// Returns whether two rearrangements of a pair's tensors agree far better than the pair does.
bool agree(const Evidence& evidence, const Tensor& expected, const Tensor& actual) {
  const Pair& pair = evidence.pair;
  const bool converts = pair.expected().type != pair.actual().type;
  const Tolerance near{.absolute = kLeftOver * typical_error(evidence),
                       .relative = converts ? numeric::info_of(pair.grid()).epsilon() / 2 : 0};
  return Pair(expected, actual, near, pair.grid()).totals_if_accepted().has_value() &&
         !pair.under(near).totals_if_accepted();
}

std::optional<Pattern> shifted(const Evidence& evidence) {
  const Tensor& expected = evidence.pair.expected();
  std::vector<size_t> axes = expected.long_axes();
  std::ranges::reverse(axes);  // A shift by one element is the likeliest.
  const double typical = typical_error(evidence);
  Shape at;
  for (const size_t axis : axes) {
    const int64_t overlap = expected.shape[axis] - 1;
    for (const int64_t late : {1, 0}) {
      const size_t witnesses = std::ranges::count_if(evidence.samples, [&](const Sample& sample) {
        coordinates_of(sample.index, expected.shape, at);
        return at[axis] != (late == 1 ? 0 : overlap) && sample.error > typical / 2;
      });
      if (witnesses < least_witnesses(evidence.pair) ||
          !agree(evidence, expected.slice(axis, 1 - late, overlap),
                 evidence.pair.actual().slice(axis, late, overlap))) {
        continue;
      }
      return Pattern{"shift", fmt::format("shifted by one {}{}: each holds the value expected of the one {}",
                                          index_noun(evidence, axis), of_axis(evidence, axis),
                                          late == 1 ? "before" : "after")};
    }
  }
  return std::nullopt;
}

/// Calls `is_it` with each other order of the tensor's long axes, until it returns true.
std::optional<std::vector<size_t>> find_order(const Tensor& tensor,
                                              const std::function<bool(const std::vector<size_t>&)>& is_it) {
  std::vector<size_t> order = tensor.long_axes();
  while (order.size() <= kMostPermutedAxes && std::ranges::next_permutation(order).found) {
    if (is_it(order)) return order;
  }
  return std::nullopt;
}

std::string layout_words(const std::vector<size_t>& order, const char* whose) {
  if (order.size() == 2)
    return fmt::format("transposed: {} axes {} and {} are swapped", whose, order[1], order[0]);
  const char* example = order == std::vector<size_t>{0, 2, 3, 1}   ? ", as NHWC for NCHW"
                        : order == std::vector<size_t>{0, 3, 1, 2} ? ", as NCHW for NHWC"
                                                                   : "";
  return fmt::format("another layout: {} axes are in the order {}{}", whose, fmt::join(order, ", "), example);
}

std::optional<Pattern> other_layout(const Evidence& evidence) {
  const Tensor& expected = evidence.pair.expected();
  const Tensor& actual = evidence.pair.actual();
  if (evidence.samples.size() < least_witnesses(evidence.pair)) return std::nullopt;
  if (const auto order =
          find_order(expected, [&](const auto& o) { return agree(evidence, expected.permuted(o), actual); }))
    return Pattern{"layout", layout_words(*order, "its")};
  if (const auto order =
          find_order(actual, [&](const auto& o) { return agree(evidence, expected, actual.permuted(o)); }))
    return Pattern{"layout", layout_words(*order, "the expected tensor's")};
  return std::nullopt;
}

/// Returns what rounding can do to a result of `type`: a few steps of each value, or of a typical one where
/// terms cancel. Narrow types are summed in a wider one and rounded once, so they get fewer.
Tolerance rounding_of(ElementType type, const Pair& pair) {
  const numeric::ElementInfo& info = numeric::info_of(type);
  if (!info.is_float() || info.bytes == 1) return {.ulps = 1};
  std::vector<double> sizes = some_values(pair.expected());
  std::erase_if(sizes, [](double value) { return !std::isfinite(value) || value == 0; });
  for (double& size : sizes) size = std::abs(size);
  const double share = info.epsilon() * (type != pair.grid() ? 4 : info.bytes > 2 ? 64 : 2);
  return {.absolute = share * median(sizes), .relative = share};
}

std::optional<Pattern> rounding_noise(const Evidence& evidence) {
  const Pair& pair = evidence.pair;
  const auto is_within = [&](ElementType type) {
    return pair.under(rounding_of(type, pair)).totals_if_accepted().has_value();
  };
  const bool is_coarse = least_witnesses(pair) > 2;
  if (pair.grid() == ElementType::kBool || (is_coarse && evidence.rejected < 8)) return std::nullopt;
  if (is_within(pair.grid())) {
    return Pattern{"rounding", fmt::format("rounding noise: every error is within {} of {}",
                                           is_coarse ? "one step" : "the last few bits",
                                           numeric::info_of(pair.grid()).name)};
  }
  if (pair.grid() == ElementType::kFp64 && is_within(ElementType::kFp32))
    return Pattern{"rounding", "rounding noise of fp32's size, as if one side had been computed in it"};
  return std::nullopt;
}

std::vector<Pattern> patterns_of(const Evidence& evidence) {
  if (evidence.samples.empty()) return {};
  // These two move every value, so the places that they spare mean nothing.
  for (const auto moved : {shifted, other_layout}) {
    if (const auto pattern = moved(evidence)) return {*pattern};
  }
  std::vector<Pattern> patterns;
  if (const auto place = place_pattern(evidence)) patterns.push_back(*place);
  // Limits have already allowed for rounding.
  const auto noise = evidence.pair.has_limits() ? std::nullopt : rounding_noise(evidence);
  auto value = noise ? std::nullopt : never_written(evidence);
  if (!value) value = scale_or_offset(evidence);
  if (!value) value = noise;
  if (value) patterns.push_back(*value);
  return patterns;
}

}  // namespace

std::vector<Pattern> find_patterns(const Pair& pair, uint64_t rejected, const std::string& unit) {
  std::vector<Pattern> patterns = patterns_of({pair, rejected, sample_rejected(pair, rejected), unit});
  if (!patterns.empty() || pair.has_limits() || !numeric::info_of(pair.grid()).is_float()) return patterns;
  // A real fault may hide among the rounding noise that a tight tolerance also rejects.
  const Pair gross = pair.under(rounding_of(pair.grid(), pair));
  const uint64_t left = gross.totals().rejected;
  if (left == 0 || left >= rejected - rejected / 8) return patterns;
  patterns = patterns_of({gross, left, sample_rejected(gross, left), unit});
  if (!patterns.empty()) patterns[0].text = "apart from rounding noise, " + patterns[0].text;
  return patterns;
}

std::optional<std::string> explain_shapes(const Tensor& expected, const Tensor& actual,
                                          const Tolerance& tolerance) {
  const ElementType grid = grid_of(expected.type, actual.type);
  Tolerance each = tolerance;
  if (std::exchange(each.rms, std::nullopt) && !each.absolute && !each.relative && !each.ulps) each.ulps = 1;
  const auto holds = [&](const Tensor& from) {
    return Pair(from, actual, each, grid).totals_if_accepted().has_value();
  };
  if (holds(expected)) return "in row-major order the values agree";
  const Shape wanted = actual.permuted(actual.long_axes()).shape;
  const auto order = find_order(expected, [&](const auto& o) {
    return expected.permuted(o).shape == wanted && holds(expected.permuted(o));
  });
  return order ? std::optional(layout_words(*order, "its")) : std::nullopt;
}

}  // namespace twinproof::compare
