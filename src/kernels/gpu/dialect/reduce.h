// Order-free sums over a group of threads.
#pragma once

#include "kernels/gpu/dialect/dialect.h"

namespace twinproof::gpu {

/// The shared memory that `add_across_group` needs.
template <int kCount, int kThreads>
struct PartialSums {
  uint64_t of_subgroup[kThreads / kNarrowestSubgroup][kCount];
};

/// Adds each of `values`, summed over the group, to `totals`. Every value must be below 2^kBits, and every
/// thread must call this.
template <int kBits, int kCount, int kThreads>
TP_DEVICE void add_across_group(Group& group, PartialSums<kCount, kThreads>& partial,
                                const std::array<uint64_t, size_t{kCount}>& values, uint64_t* totals) {
  constexpr int kLimbBits = 26;  // 64 lanes of this fill a uint32_t
  const int width = group.subgroup_width();
  TP_UNROLL
  for (int i = 0; i < kCount; ++i) {
    uint64_t sum = 0;
    TP_UNROLL
    for (int shift = 0; shift < kBits; shift += kLimbBits) {
      const uint32_t limb = static_cast<uint32_t>(values[i] >> shift) & ((1U << kLimbBits) - 1);
      sum += uint64_t{group.subgroup_sum(limb)} << shift;
    }
    if (group.thread() % width == 0) partial.of_subgroup[group.thread() / width][i] = sum;
  }
  group.barrier();
  if (group.thread() < kCount) {
    uint64_t sum = 0;
    for (int subgroup = 0; subgroup < kThreads / width; ++subgroup) {
      sum += partial.of_subgroup[subgroup][group.thread()];
    }
    atomic_add(totals + group.thread(), sum);
  }
}

}  // namespace twinproof::gpu
