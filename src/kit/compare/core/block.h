// This decides on each element, a block at a time, in SIMD. Pair calls it for every pass over two tensors.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "twinproof/tensor.h"
#include "twinproof/tolerance.h"

namespace twinproof::compare {

/// A block is small enough for all its arrays to stay in the first-level cache.
constexpr int kBlockLength = 512;

/// The error of a pair in which NaN or an infinity meets anything but itself.
constexpr double kNotTwoNumbers = -1;

/// Returns the modulus of the parts that are finite, limited to DBL_MAX.
double modulus(double real, double imaginary);

/// Consecutive elements of both sides. The arrays start uninitialised, since a block may hold just one.
struct Block {
  using Doubles = std::array<double, kBlockLength>;

  /// The outcomes are doubles, like the other arrays, so that one vector writes them.
  static constexpr double kSame = 0;
  static constexpr double kWithin = 1;
  static constexpr double kRejected = 2;

  int64_t first;
  int length;
  alignas(64) Doubles expected;
  alignas(64) Doubles actual;
  alignas(64) Doubles error;  // Each is |actual − expected|, at most DBL_MAX, or kNotTwoNumbers.
  alignas(64) Doubles ulps;   // These are set only on request, and only between two numbers.
  alignas(64) Doubles outcome;
  /// In a complex block, each part of a number that differs has the whole number's error and outcome.
  bool is_complex;

  /// Returns |expected|, which a relative bound is a share of.
  double size(int i) const {
    return is_complex ? modulus(expected[i & ~1], expected[i | 1]) : std::abs(expected[i]);
  }
};

struct Totals {
  uint64_t special = 0;  // This counts NaN and infinities that match themselves.
  uint64_t differing = 0;
  uint64_t rejected = 0;
  uint64_t not_two_numbers = 0;  // These are among the rejected.
  double largest_error = 0;
  int64_t worst = 0;               // The worst error is in the block that starts at this element.
  double largest_expected = 0;     // The largest finite magnitude.
  long double squared_errors = 0;  // A long double holds the square of any double.

  void add(const Totals& later);
};

struct BlockJob {
  /// Both sides' elements are packed and little-endian.
  const std::byte* expected;
  const std::byte* actual;
  ElementType expected_type;
  ElementType actual_type;
  /// The type whose steps are the ULPs.
  ElementType grid;
  /// Its growth is already applied. The caller checks its rms, which no single element decides.
  const Tolerance* tolerance;
  bool wants_ulps;
};

/// Fills `block`, whose `first`, `length` and `is_complex` are set.
Totals judge_block(const BlockJob& job, Block& block);

}  // namespace twinproof::compare
