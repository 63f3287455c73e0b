#include "kit/compare/rounding/scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace twinproof::compare {
namespace {

using passes::Weigh;

/// The limits on scores. Each is doubled where only gross errors count.
constexpr double kMostOverall = 2;
constexpr double kMostInSlice = 4.5;
constexpr double kMostAnywhere = 12;
/// This share of the values, and at least kFewestFaint of them, may be wrong for their size but small.
constexpr double kMostFaint = 0.002;
constexpr int64_t kFewestFaint = 8;
/// A bias must make up this share of the errors. Double rounding alone leans less, on the few values of a
/// 16-bit type.
constexpr double kLeastLean = 0.35;
/// A twin whose errors of both signs score this much rounds on the way, and may round a constant too.
constexpr double kLeastNoise = 0.15;
constexpr double kBiasInErrors = 5;

constexpr std::array<int, 2> kOffTruth = {Weigh::kOutward, Weigh::kUpward};
constexpr std::array<int, 2> kOffNearest = {Weigh::kOutwardOfNearest, Weigh::kUpwardOfNearest};

std::string times_explained(double score) {
  return fmt::format("{:.{}f} times what rounding explains", score, score >= 10 ? 0 : 1);
}

}  // namespace

Scores Scores::of(const passes::Totals& totals, int parts) {
  Scores scores{std::vector<Sums>(parts), totals.peak(Weigh::kPeak), totals.peak(Weigh::kZeroPeak)};
  for (int part = 0; part < parts; ++part) {
    for (int k = 0; k < Weigh::kSums; ++k) scores.parts[part].at(k) = totals.sum(k, part);
  }
  return scores;
}

void Scores::pool(const Scores& other) {
  const auto own = static_cast<double>(judged());
  const auto added = static_cast<double>(other.judged());
  for (size_t d = 0; d < right_bias.size() && added > 0; ++d)
    right_bias[d] = (right_bias[d] * own + other.right_bias[d] * added) / (own + added);
  minds_small_values = false;  // One run of the reference leaves too many of them unexplained.
  repeats += other.repeats;
  parts.insert(parts.end(), other.parts.begin(), other.parts.end());
}

int64_t Scores::sum(int k) const {
  int64_t total = 0;
  for (const Sums& part : parts) total += part.at(k);
  return total;
}

double Scores::root_of_mean(int k, double unit) const {
  return judged() == 0 ? 0 : std::sqrt(static_cast<double>(sum(k)) * unit / static_cast<double>(judged()));
}

double Scores::times_rounding() const {
  const double cut = root_of_mean(Weigh::kSquares, Weigh::kUnit);
  return cut < kMostOverall ? cut : std::max(cut, root_of_mean(Weigh::kWideSquares, 1));
}

Bias Scores::bias() const {
  const double per_value = Weigh::kUnit / static_cast<double>(std::max<int64_t>(judged(), 1));
  return {static_cast<double>(sum(kOffNearest[0])) * per_value,
          static_cast<double>(sum(kOffNearest[1])) * per_value};
}

double Scores::overall_limit() const {
  const double limit =
      kMostOverall * (1 + 2.5 / std::sqrt(std::max(static_cast<double>(judged() - repeats), 1.0)));
  return is_coarse ? 2 * limit : limit;
}

double Scores::slice_limit() const {
  return (kMostInSlice + 0.1 * std::log2(static_cast<double>(slices))) * (is_coarse ? 2 : 1);
}

std::optional<Objection> Scores::objection_to_bias(size_t direction) const {
  if (sum(Weigh::kOffNearest) == 0) return std::nullopt;
  const auto count = static_cast<double>(judged());
  const double mean = bias().at(direction);
  const double off_truth = static_cast<double>(sum(kOffTruth.at(direction))) * Weigh::kUnit / count;
  const double sizes = static_cast<double>(sum(Weigh::kOffNearest)) * Weigh::kUnit / count;
  if (parts.size() < 2 || mean * off_truth <= 0 || std::abs(mean) < kLeastLean * sizes) return std::nullopt;
  double scatter = 0;
  for (const Sums& part : parts) {
    const double excess = static_cast<double>(part.at(kOffNearest.at(direction))) * Weigh::kUnit -
                          mean * static_cast<double>(part[Weigh::kJudged]);
    scatter += excess * excess;
  }
  const auto freedom = static_cast<double>(parts.size() - 1);
  const double chance = std::max(kBiasInErrors * (1 + 5 / freedom) * std::sqrt(scatter * (1 + 1 / freedom)),
                                 kBiasInErrors * std::sqrt(2 * sizes * count)) /
                        count;
  const bool rounds_often = sizes - std::abs(mean) > kLeastNoise;
  const int64_t explained =
      std::max(sum(Weigh::kBiasAllowed), rounds_often ? sum(Weigh::kBiasOfConstant) : 0);
  const double allowed = static_cast<double>(explained) * Weigh::kUnit / count + 3 * right_bias.at(direction);
  const double size = std::min(std::abs(mean), std::abs(off_truth));
  if (size <= std::hypot(chance, allowed)) return std::nullopt;
  const char* way = direction == 0 ? (mean > 0 ? "away from zero" : "toward zero")
                    : mean > 0     ? "upward"
                                   : "downward";
  return Objection{
      Objection::Kind::kBias,
      fmt::format("is biased {}, by {}", way, times_explained(size / std::hypot(chance, allowed))), 0,
      direction, mean};
}

std::optional<Objection> Scores::objection() const {
  using enum Objection::Kind;
  if (const int64_t lost = sum(Weigh::kLost); lost > 0) {
    return Objection{
        kLost,
        fmt::format("differs from the truth by a NaN or an infinity in {}", base::counted(lost, "value")),
        kMostAnywhere};
  }
  if (is_hopeless) return std::nullopt;
  const double most_anywhere = kMostAnywhere * (is_coarse ? 2 : 1);
  const bool is_everywhere = root_of_mean(Weigh::kSquares, Weigh::kUnit) > overall_limit();
  const double overall = times_rounding();
  if (is_everywhere && peak < 1000)
    return Objection{kEverywhere, "is off by " + times_explained(overall), std::min(overall, 4.0)};
  if (peak > 1e5) return Objection{kSomeValues, "is off by far more than rounding explains", most_anywhere};
  if (peak > most_anywhere)
    return Objection{kSomeValues, "is off by up to " + times_explained(peak), most_anywhere};
  if (worst_slice > slice_limit())
    return Objection{kOneSlice, fmt::format("is off in {} by {}", slice_name, times_explained(worst_slice)),
                     4};
  if (const int64_t faint = sum(Weigh::kFaint);
      minds_small_values && faint >= kFewestFaint &&
      static_cast<double>(faint) > kMostFaint * static_cast<double>(judged())) {
    return Objection{kSmallValues,
                     fmt::format("is off in {} of its smaller values by over {}", faint, times_explained(10)),
                     1.25};
  }
  if (is_coarse || !minds_bias) return std::nullopt;
  auto found = objection_to_bias(0);
  return found ? found : objection_to_bias(1);
}

bool Scores::is_close() const {
  Scores stricter = *this;
  stricter.right_bias = {right_bias[0] / 3, right_bias[1] / 3};
  return root_of_mean(Weigh::kSquares, Weigh::kUnit) > 0.7 * overall_limit() ||
         stricter.objection().has_value();
}

bool Scores::is_blind() const {
  return root_of_mean(Weigh::kZeroSquares, Weigh::kUnit) <= overall_limit() &&
         zero_peak <= kMostAnywhere * (is_coarse ? 2 : 1);
}

}  // namespace twinproof::compare
