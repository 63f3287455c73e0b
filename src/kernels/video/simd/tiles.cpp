#include "kernels/video/simd/tiles.h"

#include <hwy/targets.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <vector>

namespace twinproof::video {
namespace {

/// Like Highway's own mask, it holds for the whole process.
std::atomic<bool> is_vnni_forbidden = false;

}  // namespace

void sum_tiles(Rect area, Size tile, std::span<Sum> sums,
               const std::function<void(Rect, std::span<Sum>)>& sum_tile) {
  const int across = numeric::ceil_div(area.width(), tile.width);
  const int down = numeric::ceil_div(area.height(), tile.height);
  const auto run = [&](int index) {
    const int left = area.left + index % across * tile.width;
    const int top = area.top + index / across * tile.height;
    std::vector<Sum> own(sums.size());
    sum_tile({left, top, std::min(left + tile.width, area.right), std::min(top + tile.height, area.bottom)},
             own);
    for (size_t i = 0; i < own.size(); ++i)
      std::atomic_ref(sums[i]).fetch_add(own[i], std::memory_order_relaxed);
  };
  // Without isolation, a thread that waits for the last tile could start a later frame and stall this one.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, across * down, run, tbb::simple_partitioner()); });
}

void forbid_instruction_sets(uint32_t cpumask) {
  int64_t forbidden = 0;
#if HWY_ARCH_X86
  // Highway numbers its targets from the widest up, and each one includes the narrower ones.
  const auto and_wider = [](int64_t target) { return target | (target - 1); };
  if ((cpumask & 7) != 0) forbidden |= and_wider(HWY_SSE4);
  if ((cpumask & 8) != 0) forbidden |= and_wider(HWY_AVX2);
  if ((cpumask & 16) != 0) forbidden |= and_wider(HWY_AVX3);
  if ((cpumask & 32) != 0) forbidden |= and_wider(HWY_AVX3_DL);
#else
  if ((cpumask & 1) != 0) forbidden = HWY_TARGETS & ~HWY_EMU128;
#endif
  hwy::DisableTargets(forbidden);
  is_vnni_forbidden = forbidden != 0;
}

bool uses_vnni() {
#if HWY_TARGETS & HWY_AVX3
  return !is_vnni_forbidden && __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

const char* simd_target() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable == 0 ? HWY_STATIC_TARGET : usable & -usable);
}

}  // namespace twinproof::video
