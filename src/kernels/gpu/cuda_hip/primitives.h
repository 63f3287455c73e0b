// The part of the dialect (kernels/gpu/dialect/dialect.h) that CUDA and HIP spell alike.
#pragma once

#include "kernels/gpu/cuda_hip/stream.h"

#define TP_DEVICE __device__ __forceinline__
#define TP_UNROLL _Pragma("unroll")

namespace twinproof::gpu {

using Float64 = double;

TP_DEVICE void atomic_add(uint64_t* total, uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(total), value);
}

TP_DEVICE void atomic_add(uint32_t* total, uint32_t value) { atomicAdd(total, value); }
TP_DEVICE void atomic_min(uint32_t* least, uint32_t value) { atomicMin(least, value); }
TP_DEVICE void atomic_max(uint32_t* most, uint32_t value) { atomicMax(most, value); }

TP_DEVICE Words load_words(const void* aligned) {
  const uint4 words = *static_cast<const uint4*>(aligned);
  return {words.x, words.y, words.z, words.w};
}

TP_DEVICE void store_words(void* aligned, const Words& words) {
  *static_cast<uint4*>(aligned) = {words[0], words[1], words[2], words[3]};
}

TP_DEVICE float fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TP_DEVICE float sqrt(float x) { return sqrtf(x); }

}  // namespace twinproof::gpu
