// Runs any pass of passes/place.h. Each thread keeps its own sums over a strided walk, and each group adds
// them to the totals once.
#include "kernels/gpu/passes.h"

#include <algorithm>

#include "kernels/gpu/dialect/reduce.h"

namespace twinproof::gpu {

template <class Pass>
struct PassKernel {
  static constexpr int kThreads = 256;
  static constexpr bool kUsesDouble = true;
  /// Passes with few sums are bound by memory, and need many loads in flight.
  static constexpr int kGroupsAtOnce = Pass::kSums > 8 ? 2 : 4;
  static constexpr int kSums = std::max<int>(Pass::kSums, 1);
  static constexpr int kPeaks = std::max<int>(Pass::kPeaks, 1);
  static constexpr int kBins = Pass::kCounts ? passes::Totals::kBins : 1;

  struct Shared {
    PartialSums<kSums, kThreads> partial;
    uint32_t peaks[kPeaks];
    uint32_t bins[kBins];
  };

  struct Sink {
    uint32_t* bins;
    std::array<uint64_t, kSums> sums{};
    std::array<uint32_t, kPeaks> peaks{};

    TP_DEVICE void add(int k, int64_t n) { sums[k] += static_cast<uint64_t>(n); }
    TP_DEVICE void raise(int k, double x) {
      const uint32_t key = passes::Totals::key_of(x);
      peaks[k] = key > peaks[k] ? key : peaks[k];
    }
    TP_DEVICE void count(double x) const { atomic_add(bins + passes::Totals::bin_of(x), 1U); }
    TP_DEVICE static void scatter(uint64_t* total, uint64_t n) { atomic_add(total, n); }
    TP_DEVICE static Words words(const std::byte* address) { return load_words(address); }
  };

  Pass pass;
  int groups_per_part;
  passes::Totals* totals;

  TP_DEVICE void operator()(Group& group, Shared& shared) const {
    constexpr bool kHasTotals = Pass::kSums > 0;
    if constexpr (kHasTotals) {
      for (int k = group.thread(); k < kBins; k += kThreads) shared.bins[k] = 0;
      if (group.thread() < kPeaks) shared.peaks[group.thread()] = 0;
      group.barrier();
    }
    const int part = group.index() / groups_per_part;
    const int64_t end = pass.range.begin_of(part + 1);
    const int64_t first =
        pass.range.begin_of(part) + int64_t{group.index() % groups_per_part} * kThreads + group.thread();
    Sink sink{shared.bins};
    TP_ROLLED
    for (int64_t i = first; i < end; i += int64_t{groups_per_part} * kThreads) pass(i, sink);
    if constexpr (kHasTotals) {
      TP_UNROLL
      for (int k = 0; k < kPeaks; ++k) {
        if (sink.peaks[k] > 0) atomic_max(shared.peaks + k, sink.peaks[k]);
      }
      add_across_group<64>(group, shared.partial, sink.sums, totals->sums[part].data());  // It has a barrier.
      if (group.thread() < kPeaks)
        atomic_max(totals->peaks.data() + group.thread(), shared.peaks[group.thread()]);
      for (int k = group.thread(); k < kBins; k += kThreads) {
        if (shared.bins[k] > 0) atomic_add(totals->bins.data() + k, uint64_t{shared.bins[k]});
      }
    }
  }
};

template <class Pass>
void launch_pass(Stream& stream, const Pass& pass, passes::Totals* totals) {
  using Kernel = PassKernel<Pass>;
  constexpr int64_t kMostGroups = 8192;
  constexpr int64_t kLeastPerGroup = 8 * Kernel::kThreads;
  const passes::Range& range = pass.range;
  const auto groups_per_part = static_cast<int>(
      std::clamp<int64_t>(range.count / range.parts / kLeastPerGroup, 1, kMostGroups / range.parts));
  launch(stream, groups_per_part * range.parts, Kernel{pass, groups_per_part, totals});
}

void enqueue_pass(Stream& stream, const passes::Pass& pass, passes::Totals* totals) {
  std::visit([&](const auto& one) { launch_pass(stream, one, totals); }, pass);
}

}  // namespace twinproof::gpu
