#pragma once

#include "numeric/integer.h"

namespace twinproof::video::motion {

// The blur is (outer, inner, centre, inner, outer) / 65536.
constexpr int kRadius = 2;
constexpr int32_t kOuterTap = 3571;
constexpr int32_t kInnerTap = 16004;
constexpr int32_t kCentreTap = 26386;

/// R(the blur's sum, 16) for inputs within ±65535, given the sums of its two symmetric pairs. The plain sum
/// needs 33 bits. Two of the taps are even, so half of it is taken instead, and the bit that drops cannot
/// reach the result.
TP_HOST_DEVICE int32_t blur(int32_t outer_pair, int32_t inner_pair, int32_t centre) {
  return numeric::round_shift(
      (kOuterTap * outer_pair >> 1) + kInnerTap / 2 * inner_pair + kCentreTap / 2 * centre, 15);
}

}  // namespace twinproof::video::motion
