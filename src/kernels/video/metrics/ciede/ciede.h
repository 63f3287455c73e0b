// ciede: the one sum is that of every pixel's CIEDE2000 difference, in units of 2^−kFractionBits.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::ciede {

/// Whatever the codes, L is within −91 to 202, so the lightness term is below 451. Their weights keep the
/// chroma term below 45 and the hue term below 93. A difference is thus below 512.
constexpr int kFractionBits = 22;
constexpr int kDifferenceBits = kFractionBits + 9;
static_assert(kDifferenceBits <= 31 && kDifferenceBits + numeric::ceil_log2(16384 * 32768) <= 64);

/// How codes become R′G′B′.
struct Decoding {
  float unit = 1;  // It takes a code to the range of 8 bits.
  float black = 0;
  float luma_gain = 0;
  /// What one such step of Cb and of Cr adds to red, green and blue.
  std::array<std::array<float, 2>, 3> chroma_gains{};
};

struct Settings {
  Format format;
  Decoding decoding;

  /// Chroma is repeated, not interpolated: a pixel's position, shifted right by these, is that of its chroma.
  TP_HOST_DEVICE int column_shift() const { return format.chroma == Chroma::k444 ? 0 : 1; }
  TP_HOST_DEVICE int row_shift() const { return format.chroma == Chroma::k420 ? 1 : 0; }
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::ciede
