// What every pass has in common. A pass is a trivially copyable struct that is called once for each index of
// its `range`, in any order, and tells a *sink* what it finds:
//
//   sink.add(k, n)           adds n to sum k, which is below the pass's kSums
//   sink.raise(k, x)         raises peak k, which is below the pass's kPeaks, to x ≥ 0
//   sink.count(x)            counts x > 0 in the histogram, if the pass has kCounts
//   sink.scatter(total, n)   adds n to a total in the tensors' own memory
//   sink.words(address)      loads 16 aligned bytes
//
// A pass with peaks or counts has a sum too. All of these are integer operations, so the totals are the same
// on the host and on every device.
#pragma once

#include "passes/operand.h"

namespace twinproof::passes {

/// The indices of a pass, cut between rows into parts that each have their own sums.
struct Range {
  static constexpr int kMostParts = 32;

  int64_t count = 0;
  int parts = 1;
  int64_t row = 1;

  TP_HOST_DEVICE int64_t begin_of(int part) const { return count / row * part / parts * row; }
};

struct Totals {
  static constexpr int kMostSums = 16;
  static constexpr int kBins = 2048;  // There is one for each exponent of a double.

  /// Each is the upper half of a double.
  std::array<uint32_t, 4> peaks;
  std::array<std::array<uint64_t, kMostSums>, Range::kMostParts> sums;
  std::array<uint64_t, kBins> bins;

  TP_HOST_DEVICE static uint32_t key_of(double x) {
    return static_cast<uint32_t>((numeric::from_bits<uint64_t>(smaller(x, 1e308)) + 0xFFFFFFFF) >> 32);
  }
  TP_HOST_DEVICE static int bin_of(double x) {
    return static_cast<int>(numeric::from_bits<uint64_t>(x) >> 52);
  }

  /// It is rounded up to 21 bits.
  double peak(int k) const { return numeric::from_bits<double>(uint64_t{peaks.at(k)} << 32); }
  int64_t sum(int k, int part = 0) const { return static_cast<int64_t>(sums.at(part).at(k)); }

  /// Returns the root of the mean of the counted values, or 0 if there are none. Unless `keeps_all`, values
  /// that stand far above the others, as masks do, are left out.
  double typical_root(bool keeps_all = false) const;
};

/// The base of every pass.
struct Sweep {
  static constexpr int kSums = 0;
  static constexpr int kPeaks = 0;
  static constexpr bool kCounts = false;

  Range range;
};

/// Returns how many of the first bytes of Totals a pass fills.
template <class Pass>
size_t filled_bytes(const Pass& pass) {
  if (Pass::kCounts) return sizeof(Totals);
  return Pass::kSums == 0 ? 0 : sizeof Totals::peaks + pass.range.parts * sizeof Totals::sums[0];
}

}  // namespace twinproof::passes
