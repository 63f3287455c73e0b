// Tensors for tests of the comparison.
#pragma once

#include <random>
#include <vector>

#include "kit/compare/judge/judge.h"

namespace twinproof::test {

inline compare::Comparison compared(const TensorView& expected, const TensorView& actual,
                                    const Tolerance& tolerance = {},
                                    compare::WeakCheck weak_check = compare::WeakCheck::kIgnore) {
  return compare::compare_pair(compare::Tensor::of(expected), compare::Tensor::of(actual),
                               {tolerance, {}, weak_check});
}

inline std::vector<float> uniform_floats(size_t count, float low, float high, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(low, high)(random);
  return values;
}

}  // namespace twinproof::test
