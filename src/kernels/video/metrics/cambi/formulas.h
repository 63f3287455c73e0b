#pragma once

#include "kernels/video/metrics/cambi/cambi.h"
#include "numeric/lanewise.h"

namespace twinproof::video::cambi {

using namespace numeric::lanewise;
#include "kernels/video/metrics/cambi/formulas-inl.h"

TP_HOST_DEVICE int ten_bits(int sample, int depth) { return numeric::round_shift(sample << (16 - depth), 6); }

/// The value that occurs twice, or else the smallest.
TP_HOST_DEVICE int mode(int a, int b, int c) {
  if (a == b || a == c) return a;
  return b == c ? b : smaller(a, smaller(b, c));
}

/// The twins keep a pixel in 16 bits: its code, and this bit where the mask is 0.
constexpr uint16_t kTextured = 0x8000;

/// The twins take this many steps at a time; those past the last take no part.
constexpr int kStepsAtOnce = 4;

// Contrasts order like their bits, and those that are not 0 lie less than 2^28 above the bits of 1/2. The
// twins find the k-th largest by counting the digits of that distance, from the first to the last.
constexpr uint32_t kLeastContrastBits = 0x3F000000;
constexpr int kDigits = 3;
constexpr int kDigitValues = 1024;

/// How many bits are still open once `known` digits are.
TP_HOST_DEVICE constexpr int open_bits(int known) { return known == 0 ? 28 : 9 * (kDigits - known); }
static_assert((kWholeBits + 1) << 23 <= 1 << open_bits(0) &&
              1 << (open_bits(0) - open_bits(1)) == kDigitValues);

}  // namespace twinproof::video::cambi
