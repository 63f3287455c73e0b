#pragma once

#include <cstdint>
#include <optional>

namespace twinproof {

/// A Tolerance limits how far finite numbers may lie from the expected ones, and every bound that is set must
/// hold. With none, all bits must agree. NaN and each infinity always match only themselves.
struct Tolerance {
  /// These two form one bound: |actual − expected| ≤ absolute + relative · |expected|.
  std::optional<double> absolute = {};
  std::optional<double> relative = {};
  /// This bounds the steps between neighbouring values of the stored type, or of the coarser of two types.
  std::optional<uint64_t> ulps = {};
  /// This bounds the root mean square of the errors, as a share of the largest |expected|.
  std::optional<double> rms = {};

  /// For results that are sums, the bounds above hold at `at_terms` terms, and are multiplied by √(terms /
  /// at_terms).
  uint64_t terms = 1;
  uint64_t at_terms = 1;

  /// A result fails if it is within the bounds but no closer than a decoy, such as zeros. That check ignores
  /// expected values up to this size, and differences between them, as the reference's own noise.
  double noise = 0;

  /// Allows half a unit of the given decimal place: 4 means 5e-5.
  static constexpr Tolerance places(int count) {
    double power = 10;
    for (; count > 0 && power < 1e307; --count) power *= 10;
    double bound = 5 / power;
    for (; count > 0; --count) bound /= 10;
    return {.absolute = bound};
  }
};

}  // namespace twinproof
