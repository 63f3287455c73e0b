// Visual information fidelity, in libvmaf's fixed point. Each scale of each plane has four sums.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::vif {

constexpr int kScales = 4;

/// The specification's A, B, C and K.
enum SumIndex : uint8_t {
  kKeptInformation,
  kReferenceInformation,
  kFlatVariance,
  kFlatPixels,
  kSumsPerScale
};

constexpr int first_sum(int plane, int scale) { return (plane * kScales + scale) * kSumsPerScale; }
constexpr Size scale_size(Size size, int scale) { return {size.width >> scale, size.height >> scale}; }

constexpr int kLogTableSize = 32768;

struct Settings {
  Format format;
  int planes = 1;
  bool skip_scale0 = false;
  double gain_limit = 100;
  const uint16_t* log_table = nullptr;  // on the host; see `log_table()`
};

/// Element i is 2048·log2(1 + i/32768), rounded as libvmaf rounds it: 0 to 2048.
const std::array<uint16_t, kLogTableSize>& log_table();

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

/// The SIMD twin's integer logarithm of a value from 2^17 up. It uses polynomials, so a test tries
/// every mantissa on every instruction set.
uint32_t simd_log(int32_t value);

}  // namespace twinproof::video::vif
