// The audit asks whether a check could have failed, by trying it on what broken kernels typically leave.
#pragma once

#include <array>

#include "kit/compare/core/pair.h"

namespace twinproof::compare {

constexpr std::array kDecoys = {"zeros", "a constant", "a shift by one", "a stale last row"};

enum class DecoyFate : uint8_t {
  kNotTried,  // The tensor is too small for the decoy.
  kCaught,
  kPasses,     // The tolerance is too loose to catch the decoy.
  kIdentical,  // The data is so plain that no tolerance would catch the decoy.
};

/// Decoys are made from the expected tensor. `totals` are the pair's own.
std::array<DecoyFate, kDecoys.size()> try_decoys(const Pair& pair, const Totals& totals);

}  // namespace twinproof::compare
