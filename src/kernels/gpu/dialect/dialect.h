// The one language our kernels are written in. A kernel is a trivially copyable struct:
//
//   struct Scale {
//     static constexpr int kThreads = 256;   // a flat group; a multiple of 64
//     struct Shared { float tile[256]; };    // uninitialised, one per group
//     float* data;                           // arguments are members
//     TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const;
//   };
//   gpu::launch(stream, group_count, Scale{data});
//
// A backend supplies:
//
//   Group::index(), thread()       which group of the launch, which thread of the group
//   Group::barrier()               orders shared memory; every thread of the group must reach it
//   Group::subgroup_width()        8 to 64; a kernel may not assume which
//   Group::shuffle_xor(v, mask)    v of the thread whose number is ours ^ mask; whole subgroups take part
//   Group::subgroup_sum(v)         the sum of a uint32_t over the subgroup, in each of its threads
//   atomic_add(uint64_t*, v)       on device memory
//   atomic_add, atomic_min, atomic_max(uint32_t*, v)  on device or shared memory
//   dot_bytes(a, b, sum)           sum plus the four products of a's and b's unsigned bytes
//   load_words(p), store_words(p, w)  16 aligned bytes in one access
//   fma(a, b, c), sqrt(x)          correctly rounded, like the operators; nothing else is ever fused
//   approximate_log2(x)            within kLog2Error for x in [1, 2); backends differ, so only as a guess
//   Float64                        binary64: the hardware's, or kernels/gpu/soft_double.h
//   launch(stream, groups, kernel)    with at most 48 KiB of Shared
//   launch_if_it_fits(…)           the same with more, which a backend may decline by returning false
//
// A kernel that uses `double` itself states `kUsesDouble = true`, and runs only where Device::has_double.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "numeric/integer.h"

namespace twinproof::gpu {

constexpr float kLog2Error = 0x1p-21F;

using Words = std::array<uint32_t, kAlignment / sizeof(uint32_t)>;

/// A kernel may state `kGroupsAtOnce`, the groups that should share a multiprocessor. That caps its
/// registers.
template <class Kernel>
constexpr int kGroupsAtOnce = 1;
template <class Kernel>
  requires(Kernel::kGroupsAtOnce > 0)
constexpr int kGroupsAtOnce<Kernel> = Kernel::kGroupsAtOnce;

/// Group::subgroup_sum for backends that have no instruction for it.
template <class Group>
TP_HOST_DEVICE uint32_t sum_by_shuffles(Group& group, uint32_t value) {
  for (int mask = group.subgroup_width() / 2; mask > 0; mask /= 2) value += group.shuffle_xor(value, mask);
  return value;
}

/// dot_bytes for backends that have no instruction for it.
TP_HOST_DEVICE uint32_t dot_byte_by_byte(uint32_t a, uint32_t b, uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
  return sum;
}

}  // namespace twinproof::gpu

#if defined(TWINPROOF_HIP)
#include "kernels/gpu/hip/primitives.h"
#elif defined(SYCL_LANGUAGE_VERSION)
#include "kernels/gpu/sycl/primitives.h"
#elif defined(__CUDACC__)
#include "kernels/gpu/cuda/primitives.h"
#else
#include "kernels/gpu/emulated/primitives.h"
#endif
