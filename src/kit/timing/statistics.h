// These compute the confidence intervals of times and of their ratios.
#pragma once

#include <span>

#include "kit/report/results.h"

namespace twinproof::timing {

// Each of these three needs a sample.

double median_of(std::vector<double> values);
/// Returns the median, and the interval of the mean, which three samples already give.
report::Estimate estimate_of(std::span<const double> samples);
/// Returns the median, and the two samples between which the true median lies. That takes six samples, and
/// holds whatever their distribution is.
report::Estimate median_estimate_of(std::vector<double> samples);

/// Returns half the width of the interval, as a share of the value.
double spread_of(const report::Estimate& estimate);

/// The number of samples is either fixed beforehand, or sampling stops when the interval looks decisive.
enum class Looks : uint8_t { kOne, kMany };

/// Returns whether sequential sampling looks at its interval after this many repetitions: 3, 5, 8, 12, 18 and
/// so on. These looks, and a final one at any count, share the 5% by which the interval may miss.
bool is_look(size_t repetitions);

/// Returns the share of their time that the quietest samples spent waiting for a processor.
double contention_of(const report::Series& series);

/// Below this share, waiting is part of the noise.
constexpr double kQuiet = 0.03;

/// Returns the half-width of the 95% interval of a time that is to be stored, as a share of it.
double uncertainty_of(const report::Series& series);

// Both ratios are our time over theirs, with a 95% interval, from the 20% trimmed means of the logarithms
// (Yuen's method), which bursts of noise move little. Each series needs two samples and an estimate.

/// The series were measured alternately. Each sample is set against its neighbour, which met the same load.
report::Estimate interleaved_ratio(const report::Series& ours, const report::Series& theirs, Looks looks);

/// This is for series of different runs. A load that lasts slows all the samples of one run alike, so their
/// spread does not show it. The interval therefore spans the ratio of the quietest samples as measured, the
/// same without their waits, and the ratio of the fastest tenths.
report::Estimate stored_ratio(const report::Series& ours, const report::Series& theirs, Looks looks);

}  // namespace twinproof::timing
