// Could this check have failed? The results that broken kernels typically leave are tried against it.
#pragma once

#include <array>

#include "compare/pair.h"

namespace twinproof::compare {

constexpr std::array kDecoys = {"zeros", "a constant", "a shift by one", "a stale last row"};

enum class DecoyFate : uint8_t {
  kNotTried,  // the tensor is too small for it
  kCaught,
  kPasses,     // the tolerance is too loose for it
  kIdentical,  // the data is too plain: no tolerance would catch it
};

/// Decoys are made from the expected tensor. `totals` are the pair's own.
std::array<DecoyFate, kDecoys.size()> try_decoys(const Pair& pair, const Totals& totals);

}  // namespace twinproof::compare
