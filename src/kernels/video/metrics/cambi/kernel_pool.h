// The GPU twin's sums of the largest contrasts, for all scales at once: a launch for each digit of the
// smallest one that is pooled, and one to add. Each starts by reading the histogram that the one before left.
#pragma once

#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/metrics/cambi/kernel_contrast.h"

namespace twinproof::video::cambi {

/// The smallest pooled contrast starts with the known digits of `bits`, and `wanted` of the contrasts that do
/// are pooled. Both are 0 where only zeros are left out.
struct Cut {
  uint32_t bits;
  uint32_t wanted;
};

/// The search of one scale, in device memory. It starts as zeros.
struct Search {
  uint32_t histograms[kDigits][kDigitValues];
  Cut cuts[kDigits];  // from which each histogram was made
};

struct PoolPass {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kLoads = 8;
  static constexpr int kValues = 4 * kLoads * kThreads;
  static constexpr int kBinsEach = kDigitValues / kThreads;
  static constexpr int kTeam = 16;

  struct Shared {
    uint32_t histogram[kDigitValues];
    uint32_t of_thread[kThreads];
    uint32_t of_team[kThreads / kTeam];
    Cut cut;
    gpu::PartialSums<kSumsPerScale, kThreads> partial;
  };

  Shares shares;
  Level levels[kScales];
  Search* searches;
  Sum* sums;
  int known;  // digits

  static int groups(Size size) { return static_cast<int>(numeric::ceil_div<int64_t>(size.area(), kValues)); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int scale = shares.scale_of(group.index());
    const int part = group.index() - shares.first[scale];
    const bool leads = part == 0 && group.thread() == 0;
    Search& search = searches[scale];
    const Cut cut = known == 0
                        ? Cut{kLeastContrastBits, levels[scale].pooled}
                        : narrowed(group, shared, search.cuts[known - 1], search.histograms[known - 1]);
    if (known == kDigits) {
      add_largest(group, shared, scale, part, {cut.bits, leads ? cut.wanted : 0});
    } else if (cut.wanted != 0) {
      if (leads) search.cuts[known] = cut;
      count_digits(group, shared, scale, part, cut.bits, search.histograms[known]);
    }
  }

  /// Each thread learns how many contrasts lie above its few bins, and the one whose bins hold the cut tells.
  TP_DEVICE Cut narrowed(gpu::Group& group, Shared& shared, Cut before, const uint32_t* histogram) const {
    if (before.wanted == 0) return before;
    const int t = group.thread();
    uint32_t bins[kBinsEach];
    uint32_t sum = 0;
    TP_UNROLL
    for (int i = 0; i < kBinsEach; ++i) sum += bins[i] = histogram[t * kBinsEach + i];
    shared.of_thread[t] = sum;
    if (t == 0) shared.cut = {0, 0};
    group.barrier();
    uint32_t above = 0;
    for (int other = t + 1; other % kTeam != 0; ++other) above += shared.of_thread[other];
    if (t % kTeam == 0) shared.of_team[t / kTeam] = above + sum;
    group.barrier();
    for (int team = t / kTeam + 1; team < kThreads / kTeam; ++team) above += shared.of_team[team];
    TP_UNROLL
    for (int i = kBinsEach - 1; i >= 0; --i) {
      if (above < before.wanted && before.wanted <= above + bins[i])
        shared.cut = {before.bits + ((t * kBinsEach + i) << open_bits(known)), before.wanted - above};
      above += bins[i];
    }
    group.barrier();
    return shared.cut;
  }

  /// Calls `visit` with the bits of each of this thread's contrasts, and with zeros past the last.
  template <class Visit>
  TP_DEVICE void for_contrasts(gpu::Group& group, int scale, int part, Visit visit) const {
    const int count = levels[scale].size.width * levels[scale].size.height;
    const auto at = [&](int load) { return part * kValues + 4 * (load * kThreads + group.thread()); };
    gpu::Words words[kLoads];
    const float* contrasts = levels[scale].contrasts;
    TP_UNROLL
    for (int i = 0; i < kLoads; ++i)
      words[i] = at(i) + 4 <= count ? gpu::load_words(contrasts + at(i)) : gpu::Words{};
    TP_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const bool is_cut_short = at(i) < count && at(i) + 4 > count;
      TP_UNROLL
      for (int k = 0; k < 4; ++k)
        visit(is_cut_short && at(i) + k < count ? numeric::from_bits<uint32_t>(contrasts[at(i) + k])
                                                : words[i][k]);
    }
  }

  TP_DEVICE void count_digits(gpu::Group& group, Shared& shared, int scale, int part, uint32_t least_bits,
                              uint32_t* histogram) const {
    for (int i = group.thread(); i < kDigitValues; i += kThreads) shared.histogram[i] = 0;
    group.barrier();
    for_contrasts(group, scale, part, [&](uint32_t bits) {
      const uint32_t distance = bits - least_bits;
      if (distance >> open_bits(known) == 0)
        gpu::atomic_add(&shared.histogram[distance >> open_bits(known + 1)], 1);
    });
    group.barrier();
    for (int i = group.thread(); i < kDigitValues; i += kThreads) {
      if (shared.histogram[i] != 0) gpu::atomic_add(histogram + i, shared.histogram[i]);
    }
  }

  /// Adds the contrasts above the cut, and `cut.wanted` times the one at it.
  TP_DEVICE void add_largest(gpu::Group& group, Shared& shared, int scale, int part, Cut cut) const {
    static_assert(4 * kLoads <= 1 << (32 - kFractionBits));
    uint32_t wholes = 0;
    uint32_t fractions = 0;
    for_contrasts(group, scale, part, [&](uint32_t bits) {
      if (bits <= cut.bits) return;
      wholes += whole_part(numeric::from_bits<float>(bits));
      fractions += fraction_part(numeric::from_bits<float>(bits));
    });
    Sum* totals = sums + scale * kSumsPerScale;
    gpu::add_across_group<32>(group, shared.partial, {wholes, fractions}, totals);
    if (cut.wanted == 0) return;
    gpu::atomic_add(totals + kWhole, Sum{cut.wanted} * whole_part(numeric::from_bits<float>(cut.bits)));
    gpu::atomic_add(totals + kFraction, Sum{cut.wanted} * fraction_part(numeric::from_bits<float>(cut.bits)));
  }
};

}  // namespace twinproof::video::cambi
