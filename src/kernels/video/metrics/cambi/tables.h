// Tables that every kernel makes once, on the host.
#pragma once

#include <vector>

#include "kernels/video/metrics/cambi/cambi.h"

namespace twinproof::video::cambi {

/// Which of an axis's `inputs` samples each of its `outputs` takes. The drift of the float position is part
/// of the definition.
inline std::vector<int32_t> picks(int inputs, int outputs) {
  const auto stride = static_cast<float>(static_cast<double>(inputs) / outputs);
  auto position = static_cast<float>(stride / 2.0 - 0.5);
  std::vector<int32_t> picked(outputs);
  for (int32_t& pick : picked) {
    const double rounded_up = position + 0.5;  // never negative
    pick = std::min(static_cast<int32_t>(rounded_up), inputs - 1);
    position += stride;
  }
  return picked;
}

/// Element k is 1/k, for every count that a window can have, and element 0 is 0. libvmaf's table was printed
/// with nine digits, which moves 42 of its entries to a neighbouring float.
inline std::vector<float> reciprocals(const Settings& settings) {
  constexpr std::array kHigher = {82, 83, 244, 488, 564, 614, 664, 1419, 1699, 1906, 2443, 2740, 3812, 4130};
  constexpr std::array kLower = {504,  510,  528,  749,  760,  892,  2040, 2071, 2112, 2223,
                                 2555, 2927, 3285, 3515, 3525, 3705, 3795, 3797, 3837, 3885,
                                 4033, 4080, 4091, 4095, 4142, 4203, 4218, 4224};
  const int window = std::max(settings.sides[0].window(), settings.sides[settings.side_count - 1].window());
  std::vector<float> table(window * window + 1);
  for (size_t k = 1; k < table.size(); ++k) table[k] = 1 / static_cast<float>(k);
  const auto nudge = [&](size_t k, int places) {
    if (k < table.size())
      table[k] = numeric::from_bits<float>(numeric::from_bits<int32_t>(table[k]) + places);
  };
  for (const int k : kHigher) nudge(k, 1);
  for (const int k : kLower) nudge(k, -1);
  return table;
}

}  // namespace twinproof::video::cambi
