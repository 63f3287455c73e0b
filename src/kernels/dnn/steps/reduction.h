#pragma once

#include "kernels/dnn/steps/pointwise.h"

namespace twinproof::dnn {

enum class Combine : uint8_t { kSum, kProduct, kLeast, kGreatest };

TP_HOST_DEVICE double identity_of(Combine how) {
  if (how == Combine::kSum) return 0;
  if (how == Combine::kProduct) return 1;
  return how == Combine::kLeast ? numeric::series::kInfinity : -numeric::series::kInfinity;
}

TP_HOST_DEVICE double combined(Combine how, double so_far, double term) {
  if (how == Combine::kSum) return so_far + term;
  if (how == Combine::kProduct) return so_far * term;
  return how == Combine::kLeast ? lesser(so_far, term) : greater(so_far, term);
}

/// One pass of a reduction along an axis. Up to kChain terms are combined in order. More are cut into blocks,
/// and each block is dealt to kLanes chains in turn, whose results are the terms of the next pass. The order
/// thus depends on the length alone, and neighbouring points read neighbouring terms.
struct Fold {
  static constexpr int64_t kChain = 128;
  static constexpr int64_t kLanes = 32;
  static constexpr int64_t kBlock = kChain * kLanes;

  Walk<3> walk;  // the result, its first term, and that term's number
  double* results;
  const double* terms;
  int64_t length;
  int64_t lanes;
  int64_t stride;  // from a term to the next of its chain
  Combine how;

  TP_HOST_DEVICE void operator()(const Offsets<3>& at) const {
    const int64_t end_of_block = (at[2] / kBlock + 1) * kBlock;
    const int64_t end = end_of_block < length ? end_of_block : length;
    double result = identity_of(how);
    for (int64_t number = at[2], offset = at[1]; number < end; number += lanes, offset += stride)
      result = combined(how, result, terms[offset]);
    results[at[0]] = result;
  }
};

}  // namespace twinproof::dnn
