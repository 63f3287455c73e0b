#include "kernels/gpu/timing_kernels.h"

#include "kernels/gpu/dialect/dialect.h"

namespace twinproof::gpu {

/// Each thread has four loads in flight, which is enough to reach the memory's bandwidth.
struct CacheSweep {
  static constexpr int kThreads = 256;
  static constexpr int kLoads = 4;
  static constexpr int64_t kGroupBytes = int64_t{kThreads} * kLoads * kAlignment;
  struct Shared {};

  std::byte* memory;

  TP_DEVICE void operator()(Group& group, Shared& /*shared*/) const {
    std::byte* const own = memory + group.index() * kGroupBytes + int64_t{group.thread()} * kAlignment;
    Words mixed{};
    TP_UNROLL
    for (int64_t load = 0; load < kLoads; ++load) {
      const Words words = load_words(own + load * kThreads * kAlignment);
      TP_UNROLL
      for (size_t k = 0; k < words.size(); ++k) mixed[k] += words[k];
    }
    // A store that hardly ever happens keeps the compiler from dropping the loads.
    if ((mixed[0] ^ mixed[1] ^ mixed[2] ^ mixed[3]) == 0x5EED1E55) store_words(own, mixed);
  }
};

struct TimingMarker {
  static constexpr int kThreads = 64;
  struct Shared {};

  devices::Stamp* stamp;

  TP_DEVICE void operator()([[maybe_unused]] Group& group, Shared& /*shared*/) const {
#ifdef __CUDA_ARCH__
    uint64_t nanoseconds = 0;
    uint32_t multiprocessor = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    const auto cycles = static_cast<uint64_t>(clock64());
    asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    if (group.thread() == 0) *stamp = {nanoseconds, cycles, multiprocessor};
#endif
  }
};

void enqueue_sweep(Stream& stream, std::span<std::byte> memory) {
  launch(stream, static_cast<int>(std::ssize(memory) / CacheSweep::kGroupBytes), CacheSweep{memory.data()});
}

void enqueue_marker(Stream& stream, devices::Stamp* stamp) { launch(stream, 1, TimingMarker{stamp}); }

}  // namespace twinproof::gpu
