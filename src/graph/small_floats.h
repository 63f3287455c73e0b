// The floats of OCP's microscaling formats: fp4, fp6 and the scale type e8m0. They are few enough to be
// tables.
#pragma once

#include <string_view>
#include <vector>

namespace twinproof::graph {

struct SmallFloat {
  std::string_view name;
  int bits;
  /// Each code's value. The finite ones that are not negative come first, and rise.
  std::vector<double> values;
  /// This many codes are such ones.
  int magnitudes;

  bool is_signed() const { return bits < 8; }
  double largest() const { return values[magnitudes - 1]; }

  /// A magnitude's code is the number of these that it exceeds. Infinity pads them to a power of two.
  /// Unless `rounds_up`, that is the nearest code, and the even one at a tie.
  std::vector<double> thresholds(bool rounds_up = false) const;
  /// Rounds to the nearest. NaN becomes 0 in a type that has none.
  int encode(double value) const;
};

/// Returns null for any other of hipDNN's types.
const SmallFloat* find_small_float(std::string_view data_type);

}  // namespace twinproof::graph
