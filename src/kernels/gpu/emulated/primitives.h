// The dialect (kernels/gpu/dialect/dialect.h) on the host, for tests: every thread of a group is a fiber. It
// is made to show faults, not to be fast: memory starts as garbage, threads run in a shuffled order from one
// barrier to the next, Float64 is the software one, and the approximate logarithm is as bad as the dialect
// allows.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/gpu/emulated/group.h"
#include "kernels/gpu/soft_double.h"

#define TP_DEVICE inline
#define TP_UNROLL

namespace twinproof::gpu {

using Float64 = SoftDouble;

/// Fibers never run at the same time.
inline void atomic_add(uint64_t* total, uint64_t value) { *total += value; }
inline void atomic_add(uint32_t* total, uint32_t value) { *total += value; }
inline void atomic_min(uint32_t* least, uint32_t value) { *least = value < *least ? value : *least; }
inline void atomic_max(uint32_t* most, uint32_t value) { *most = value > *most ? value : *most; }

inline uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) { return dot_byte_by_byte(a, b, sum); }

inline Words load_words(const void* aligned) {
  if (reinterpret_cast<uintptr_t>(aligned) % kAlignment != 0) emulated::fault("a misaligned 16-byte load");
  Words words;
  std::memcpy(words.data(), aligned, sizeof words);
  return words;
}

inline void store_words(void* aligned, const Words& words) {
  if (reinterpret_cast<uintptr_t>(aligned) % kAlignment != 0) emulated::fault("a misaligned 16-byte store");
  std::memcpy(aligned, words.data(), sizeof words);
}

inline float fma(float a, float b, float c) { return std::fma(a, b, c); }
inline float sqrt(float x) { return std::sqrt(x); }

inline float approximate_log2(float x) {
  const double error = 0.9 * kLog2Error;
  const bool upward = (numeric::from_bits<uint32_t>(x) * 0x9E3779B1U >> 31) != 0;
  return static_cast<float>(std::log2(double{x}) + (upward ? error : -error));
}

inline uint32_t Group::subgroup_sum(uint32_t value) { return sum_by_shuffles(*this, value); }

template <class Kernel>
bool launch_if_it_fits(Stream& stream, int groups, const Kernel& kernel) {
  using Shared = typename Kernel::Shared;
  static_assert(std::is_trivially_copyable_v<Kernel> && std::is_trivial_v<Shared> &&
                Kernel::kThreads % 64 == 0);
  emulated::enqueue(stream,
                    {groups, Kernel::kThreads, sizeof(Shared),
                     [kernel](Group& group, void* shared) { kernel(group, *static_cast<Shared*>(shared)); }},
                    std::as_bytes(std::span(&kernel, 1)));
  return true;
}

template <class Kernel>
void launch(Stream& stream, int groups, const Kernel& kernel) {
  static_assert(sizeof(typename Kernel::Shared) <= 48 * 1024, "more than some GPUs offer");
  launch_if_it_fits(stream, groups, kernel);
}

}  // namespace twinproof::gpu
