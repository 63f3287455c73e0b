#pragma once

#include <cmath>
#include <random>

namespace twinproof::gpu {

/// Mantissas with long runs of zeros or ones make ties and cancellation likely.
inline double awkward_double(std::mt19937_64& random) {
  const uint64_t digits =
      random() % 3 == 0 ? random() >> 11 : (uint64_t{1} << random() % 53) + random() % 7 - 3;
  return std::ldexp(static_cast<double>(static_cast<int64_t>(digits)),
                    static_cast<int>(random() % 120) - 90) *
         (random() % 2 == 0 ? 1 : -1);
}

}  // namespace twinproof::gpu
