// A SIMD twin uses these to spread one frame over the threads.
#pragma once

#include <functional>
#include <span>

#include "kernels/video/core/kernel.h"

namespace twinproof::video {

/// Runs `sum_tile` on every tile of `area`, in parallel. Each call gets zeroed sums of its own, which are
/// then added to `sums`. Tiles start at multiples of `tile` from the area's corner.
void sum_tiles(Rect area, Size tile, std::span<Sum> sums,
               const std::function<void(Rect, std::span<Sum>)>& sum_tile);

/// Forbids instruction sets to the SIMD twins, for the whole process, by the bits of vmaf's --cpumask.
void forbid_instruction_sets(uint32_t cpumask);

/// Returns the instruction set that the SIMD twins use now, such as "AVX2".
const char* simd_target();

/// Whether they use AVX-512's VNNI as well, for which Highway has no target of its own.
bool uses_vnni();

}  // namespace twinproof::video
