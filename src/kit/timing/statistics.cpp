#include "kit/timing/statistics.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace twinproof::timing {
namespace {

/// The chance that a 95% interval misses on one given side.
constexpr double kTailProbability = 0.025;
constexpr size_t kFirstLook = 3;

size_t look_after(size_t repetitions) { return repetitions + (repetitions + 1) / 2; }

/// Look k, from 0, gets 4 / ((k + 4) (k + 5)) of the tail. These shares add up to 1.
double tail_at(size_t samples, Looks looks) {
  if (looks == Looks::kOne) return kTailProbability;
  double k = 0;
  for (size_t look = kFirstLook; look < samples; look = look_after(look)) ++k;
  return kTailProbability * 4 / ((k + 4) * (k + 5));
}

struct Mean {
  double value = 0;
  double variance = 0;  // The variance of one sample.
  double count = 0;
  double freedom = 0;

  double reach(double tail) const {
    return quantile(complement(boost::math::students_t(freedom), tail)) * std::sqrt(variance / count);
  }
};

/// Leaves out the `trimmed` smallest and largest values, and takes the variance from the winsorized ones.
Mean mean_of(std::vector<double> values, size_t trimmed) {
  std::ranges::sort(values);
  const auto kept = std::span(values).subspan(trimmed, values.size() - 2 * trimmed);
  const auto count = static_cast<double>(kept.size());
  Mean mean{std::accumulate(kept.begin(), kept.end(), 0.0) / count, 0, count, count - 1};
  for (double& value : values) value = std::clamp(value, kept.front(), kept.back());
  const double centre =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  for (const double value : values) mean.variance += (value - centre) * (value - centre) / mean.freedom;
  return mean;
}

/// Trimming fewer than eight values would leave too few degrees of freedom to decide anything.
Mean trimmed_mean(const std::vector<double>& values) {
  return mean_of(values, values.size() < 8 ? 0 : values.size() / 5);
}

/// Noise can take a slope to zero or below. Such a sample counts as a very small one.
std::vector<double> logarithms(std::vector<double> samples) {
  const double least = std::max(median_of(samples) / 100, std::numeric_limits<double>::min());
  for (double& sample : samples) sample = std::log(std::max(sample, least));
  return samples;
}

struct Quietest {
  std::vector<double> measured;
  std::vector<double> without_waits;
  std::vector<double> shares;  // Each sample waited for this share of its time.
};

/// Returns the samples that hardly waited, and at least the quarter, or the five, that waited least.
Quietest quietest_of(const report::Series& series) {
  const std::vector<double>& samples = series.samples;
  std::vector<double> waits = series.waits;
  waits.resize(samples.size());
  const auto share = [&](size_t i) { return samples[i] > 0 ? std::abs(waits[i]) / samples[i] : 1.0; };
  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(share(i), i); });
  Quietest quietest;
  for (const size_t i : order) {
    if (share(i) > kQuiet && quietest.shares.size() >= std::max<size_t>(5, samples.size() / 4)) break;
    quietest.measured.push_back(samples[i]);
    quietest.without_waits.push_back(samples[i] - waits[i]);
    quietest.shares.push_back(share(i));
  }
  return quietest;
}

report::Estimate ratio_around(double centre, double reach) {
  return {std::exp(centre), std::exp(centre - reach), std::exp(centre + reach)};
}

/// In Banerjee's interval each side has its own t. A stored side is seen once, however often we look.
report::Estimate unpaired_ratio(const Mean& ours, const Mean& theirs, double our_tail, double their_tail) {
  double their_reach = theirs.reach(their_tail);
  // Three samples say little about their own noise. Unless they are plainly noisier, ours help to tell it.
  if (theirs.freedom < ours.freedom && theirs.variance <= 4 * ours.variance) {
    const double freedom = theirs.freedom + ours.freedom;
    const double variance = (theirs.variance * theirs.freedom + ours.variance * ours.freedom) / freedom;
    their_reach = std::min(their_reach, Mean{0, variance, theirs.count, freedom}.reach(their_tail));
  }
  return ratio_around(ours.value - theirs.value, std::hypot(ours.reach(our_tail), their_reach));
}

double fastest_tenth(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 10];
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

report::Estimate median_estimate_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const boost::math::binomial below(static_cast<double>(samples.size()), 0.5);
  size_t skipped = 0;
  while (cdf(below, static_cast<double>(skipped + 1)) <= kTailProbability) ++skipped;
  return {median_of(samples), samples[skipped], samples[samples.size() - 1 - skipped]};
}

double spread_of(const report::Estimate& estimate) {
  return (estimate.high.value_or(INFINITY) - estimate.low.value_or(0)) / (2 * estimate.value);
}

report::Estimate estimate_of(std::span<const double> samples) {
  const std::vector<double> values(samples.begin(), samples.end());
  if (values.size() < 2) return {median_of(values)};
  const Mean mean = mean_of(values, 0);
  const double reach = mean.reach(kTailProbability);
  return {median_of(values), mean.value - reach, mean.value + reach};
}

bool is_look(size_t repetitions) {
  size_t look = kFirstLook;
  while (look < repetitions) look = look_after(look);
  return look == repetitions;
}

double contention_of(const report::Series& series) { return median_of(quietest_of(series).shares); }

double uncertainty_of(const report::Series& series) {
  return trimmed_mean(logarithms(quietest_of(series).measured)).reach(kTailProbability);
}

report::Estimate interleaved_ratio(const report::Series& ours, const report::Series& theirs, Looks looks) {
  std::vector<double> differences = logarithms(ours.samples);
  const std::vector<double> others = logarithms(theirs.samples);
  const double tail = tail_at(differences.size(), looks);
  // Throttling has set samples aside, so neighbours are no longer known.
  if (differences.size() != others.size())
    return unpaired_ratio(trimmed_mean(differences), trimmed_mean(others), tail, tail);
  std::ranges::transform(differences, others, differences.begin(), std::minus());
  const Mean mean = trimmed_mean(differences);
  return ratio_around(mean.value, mean.reach(tail));
}

report::Estimate stored_ratio(const report::Series& ours, const report::Series& theirs, Looks looks) {
  const auto ratio_of = [&](const std::vector<double>& now, const std::vector<double>& then) {
    return unpaired_ratio(trimmed_mean(logarithms(now)), trimmed_mean(logarithms(then)),
                          tail_at(ours.samples.size(), looks), kTailProbability);
  };
  const Quietest now = quietest_of(ours);
  const Quietest then = quietest_of(theirs);
  report::Estimate ratio = ratio_of(now.measured, then.measured);
  const auto include = [&](const report::Estimate& other) {
    ratio.low = std::min(ratio.low, other.low);
    ratio.high = std::max(ratio.high, other.high);
  };
  include(ratio_of(now.without_waits, then.without_waits));
  // Noise only lengthens a time, but it moves a slope either way.
  if (ours.counts.size() < 2)
    include(ratio_around(std::log(fastest_tenth(ours.samples) / fastest_tenth(theirs.samples)), 0));
  return ratio;
}

}  // namespace twinproof::timing
