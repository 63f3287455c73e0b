#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace twinproof::compare {

/// How far a finite number may lie from the expected one. With no member set, it must have the same bits.
struct Tolerance {
  /// Together: |actual − expected| ≤ absolute + relative · |expected|.
  std::optional<double> absolute;
  std::optional<double> relative;
  /// Steps between neighbouring doubles; between two integers, steps of 1.
  std::optional<uint64_t> ulps;

  /// Within half a unit of the given decimal place.
  static Tolerance places(int count);

  bool is_exact() const { return !absolute && !relative && !ulps; }

  /// A long double holds every 64-bit integer and every double.
  bool accepts(long double expected, long double actual, bool are_integers) const;

  /// Such as "exact" or "abs 5e-05".
  std::string describe() const;
};

}  // namespace twinproof::compare
