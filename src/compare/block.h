// The verdict on each element, a block at a time, in SIMD. Everything else in this room builds on it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "twinproof/tensor.h"
#include "twinproof/tolerance.h"

namespace twinproof::compare {

/// Small enough for all its arrays to stay in the first-level cache.
constexpr int kBlockLength = 512;

/// The error of a pair in which NaN or an infinity meets anything but itself.
constexpr double kNotTwoNumbers = -1;

/// Of the parts that are finite, and at most DBL_MAX.
double modulus(double real, double imaginary);

/// Consecutive elements of both sides. The arrays start uninitialised, since a block may hold just one.
struct Block {
  using Doubles = std::array<double, kBlockLength>;

  /// Doubles, like the other arrays, so that one vector writes them.
  static constexpr double kSame = 0;
  static constexpr double kWithin = 1;
  static constexpr double kRejected = 2;

  int64_t first;
  int length;
  alignas(64) Doubles expected;
  alignas(64) Doubles actual;
  alignas(64) Doubles error;  // |actual − expected|, at most DBL_MAX; or kNotTwoNumbers
  alignas(64) Doubles ulps;   // only if asked for, and only between two numbers
  alignas(64) Doubles outcome;
  /// Each part of a complex number that differs then has the whole number's error and outcome.
  bool is_complex;

  /// |expected|, which a relative bound is a share of.
  double size(int i) const {
    return is_complex ? modulus(expected[i & ~1], expected[i | 1]) : std::abs(expected[i]);
  }
};

struct Totals {
  uint64_t special = 0;  // NaN and infinities that match themselves
  uint64_t differing = 0;
  uint64_t rejected = 0;
  uint64_t not_two_numbers = 0;  // among the rejected
  double largest_error = 0;
  int64_t worst = 0;               // the first element of a block that has that error
  double largest_expected = 0;     // in magnitude, among the finite
  long double squared_errors = 0;  // its range holds the square of any double

  void add(const Totals& later);
};

struct BlockJob {
  /// Packed, little-endian.
  const std::byte* expected;
  const std::byte* actual;
  ElementType expected_type;
  ElementType actual_type;
  /// The type whose steps are the ULPs.
  ElementType grid;
  /// Without growth. Its rms is not a matter of single elements, and is left to the caller.
  const Tolerance* tolerance;
  bool wants_ulps;
};

/// Fills `block`, whose `first`, `length` and `is_complex` are set.
Totals judge_block(const BlockJob& job, Block& block);

}  // namespace twinproof::compare
