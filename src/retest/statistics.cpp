#include "retest/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace twinproof::retest {
namespace {

/// Student's t for a two-sided 95% interval. Fractional degrees of freedom round down, to the wider interval.
double student_t(double freedom) {
  constexpr std::array kFirst = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228};
  const auto whole = static_cast<size_t>(std::max(freedom + 1e-9, 1.0));
  return whole <= kFirst.size() ? kFirst[whole - 1] : 1.96 + 2.68 / static_cast<double>(whole);
}

struct Mean {
  double value = 0;
  double variance = 0;  // of the mean
  double freedom = 0;
};

Mean mean_of(std::span<const double> samples) {
  const auto count = static_cast<double>(samples.size());
  Mean mean{std::accumulate(samples.begin(), samples.end(), 0.0) / count, 0, count - 1};
  for (const double sample : samples)
    mean.variance += (sample - mean.value) * (sample - mean.value) / (count * mean.freedom);
  return mean;
}

Mean mean_of_logarithms(std::vector<double> samples) {
  for (double& sample : samples) sample = std::log(sample);
  return mean_of(samples);
}

}  // namespace

report::Estimate estimate_of(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  const double median = std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  if (samples.size() < 2) return {median};
  const Mean mean = mean_of(samples);
  const double reach = student_t(mean.freedom) * std::sqrt(mean.variance);
  return {median, mean.value - reach, mean.value + reach};
}

report::Change judge_change(const report::Series& ours, const report::Series& theirs, double dead_zone) {
  using Kind = report::Change::Kind;
  report::Change change{.their_samples = theirs.samples};
  const auto usable = [](const report::Series& series) {
    return series.estimate && series.samples.size() >= 2 && std::ranges::min(series.samples) > 0;
  };
  if (!usable(ours) || !usable(theirs) || ours.counts.size() != theirs.counts.size()) return change;

  const Mean a = mean_of_logarithms(ours.samples);
  const Mean b = mean_of_logarithms(theirs.samples);
  const double variance = a.variance + b.variance;
  const double freedom =
      variance == 0
          ? 1
          : variance * variance / (a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom);
  const double centre = a.value - b.value;
  const double reach = student_t(freedom) * std::sqrt(variance);
  change.ratio = {std::exp(centre), std::exp(centre - reach), std::exp(centre + reach)};
  if (std::abs(centre) - reach > std::log1p(dead_zone)) {
    change.kind = centre > 0 ? Kind::kSlower : Kind::kFaster;
  } else if (std::abs(centre) + reach <= std::log1p(2 * dead_zone)) {
    change.kind = Kind::kSame;
  }
  return change;
}

}  // namespace twinproof::retest
