// float_vif and the SpEED metrics take the prescale and the kernel scale alike.
#pragma once

#include <array>
#include <cmath>
#include <string_view>

namespace twinproof::video {

/// These are in the order of Resize.
constexpr auto kPrescaleMethods =
    std::to_array<std::string_view>({"nearest", "bilinear", "bicubic", "lanczos4"});

/// libvmaf accepts only these scales.
constexpr std::array kKernelScales = {4. / 9,   0.5,    2. / 3, 0.711111, 0.74074,  1.0,    1.06667,
                                      1.111111, 7. / 6, 1.25,   4. / 3,   17. / 12, 1.4746, 1.5,
                                      1.54,     1.6,    5. / 3, 2.0,      2.4,      3.0,    360. / 97};

inline int prescaled_side(int side, double prescale) {
  return static_cast<int>(std::floor(side * prescale + 0.5));
}

}  // namespace twinproof::video
