// The kernel under test. It runs on the host, so that the example builds anywhere; yours would launch on a
// GPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

constexpr int kRows = 70;
constexpr int kColumns = 45;

inline std::vector<float> input() {
  std::vector<float> values(size_t{kRows} * kColumns);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * i % 1009));
  return values;
}

inline std::vector<float> transpose_in_tiles(const std::vector<float>& from) {
  constexpr int kTile = 32;
  std::vector<float> to(from.size(), NAN);  // so that what the kernel never writes will show
  for (int top = 0; top < kRows; top += kTile) {
    for (int x = 0; x < kColumns; ++x) {
      for (int y = top; y < std::min(top + kTile, kRows); ++y) to[x * kRows + y] = from[y * kColumns + x];
    }
  }
  return to;
}
