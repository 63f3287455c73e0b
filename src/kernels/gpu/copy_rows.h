// Taking in a picture that somebody else has put on the device. Built into every module.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"

namespace twinproof::gpu {

/// All pointers are to device memory.
struct RowCopy {
  const std::byte* from;  // at any alignment
  ptrdiff_t from_pitch;   // of any sign
  std::byte* to;          // rows start at multiples of kAlignment, and their padding is overwritten
  size_t to_pitch;
  int row_bytes;
  int rows;
  /// `*faults` grows if any four bytes of a row, from its start, have one of these bits set.
  uint32_t forbidden_bits;
  uint32_t* faults;
};

/// Queues the copy. Throws if the device cannot reach `from`. The program finds it as `twinproof_copy_rows`.
void copy_rows(Stream& stream, const RowCopy& copy);

}  // namespace twinproof::gpu
