// The GPU twin's contrasts, for all scales in one launch.
//
// A group sweeps down 16 rows of 320 columns, halo included. Shared memory holds a byte for each column and
// each code of a band: how often the code occurs in that column of the window. A thread keeps its own column
// up to date, without atomics, and a centre adds the bytes of its window four at a time. A tile takes one
// sweep for each band that has centres, usually one; the time does not otherwise depend on the picture's
// codes.
#pragma once

#include "kernels/gpu/dialect/dialect.h"
#include "kernels/video/metrics/cambi/formulas.h"

namespace twinproof::video::cambi {

/// One scale of one picture in device memory. Rows are packed.
struct Level {
  Size size;
  uint16_t* pixels = nullptr;
  float* contrasts = nullptr;  // aligned to gpu::kAlignment
  uint32_t pooled = 0;
};

/// Deals the groups of one launch out to the scales.
struct Shares {
  int first[kScales + 1] = {};

  int groups() const { return first[kScales]; }

  TP_DEVICE int scale_of(int group) const {
    int scale = 0;
    TP_UNROLL
    for (int s = 1; s < kScales; ++s) scale += group >= first[s] ? 1 : 0;
    return scale;
  }
};

struct ContrastPass {
  static constexpr int kThreads = 320;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kRows = 16;
  static constexpr int kBand = 144;
  // The padding puts codes up to five apart at least five banks apart.
  static constexpr int kPitch = kThreads / 4 + 5;
  static constexpr uint32_t kNoCode = kTextured;
  static_assert(kThreads >= kWidestWindow && kBand > 2 * kMostSteps && kBand % 4 == 0);

  struct Shared {
    alignas(gpu::kAlignment) uint32_t counts[kBand * kPitch];
    uint32_t darkest;
  };

  Shares shares;
  Level levels[kScales];
  float* heat_maps[kScales];
  int radius;
  Steps steps;
  const float* reciprocals;

  TP_HOST_DEVICE static int columns(int radius) { return kThreads - 2 * radius; }

  static int groups(Size size, int radius) {
    return numeric::ceil_div(size.width, columns(radius)) * numeric::ceil_div(size.height, kRows);
  }

  /// The pixels of one column; outside the picture they are kNoCode.
  struct Column {
    const uint16_t* pixels;
    int x;
    int width;
    uint32_t height;  // 0 for a column outside

    TP_DEVICE bool has(int y) const { return static_cast<uint32_t>(y) < height; }
    TP_DEVICE int index(int y) const { return y * width + x; }
    TP_DEVICE uint32_t operator[](int y) const { return has(y) ? pixels[index(y)] : kNoCode; }
  };

  /// Thread t scores the tile's column t, and counts the one `radius` to the left of that.
  struct Work {
    int scale;
    int top;
    Column centres;
    Column counted;
  };

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Work work = work_of(group);
    const int reach = larger(steps.count, kStepsAtOnce);
    for (int y = work.top; y < work.top + kRows; ++y) {
      if (work.centres.has(y)) put(work, y, 0);
    }
    for (int from = steps.darkest;;) {
      const int darkest = darkest_centre(group, shared, work, from);
      if (darkest > steps.brightest) return;
      from = darkest + kBand - 2 * reach;
      sweep(group, shared, work, darkest - reach, darkest, smaller(from - 1, steps.brightest));
    }
  }

  TP_DEVICE Work work_of(gpu::Group& group) const {
    const int scale = shares.scale_of(group.index());
    const int tile = group.index() - shares.first[scale];
    const Size size = levels[scale].size;
    const int across = numeric::ceil_div(size.width, columns(radius));
    const auto column = [&](int x, bool wanted) {
      const bool inside = wanted && x >= 0 && x < size.width;
      return Column{levels[scale].pixels, x, size.width, static_cast<uint32_t>(inside ? size.height : 0)};
    };
    const int x = tile % across * columns(radius) + group.thread();
    return {scale, tile / across * kRows, column(x, group.thread() < columns(radius)),
            column(x - radius, true)};
  }

  TP_DEVICE void put(const Work& work, int y, float contrast) const {
    levels[work.scale].contrasts[work.centres.index(y)] = contrast;
    if (heat_maps[work.scale] != nullptr) heat_maps[work.scale][work.centres.index(y)] = contrast;
  }

  /// The tile's smallest centre from `from` up.
  TP_DEVICE static int darkest_centre(gpu::Group& group, Shared& shared, const Work& work, uint32_t from) {
    if (group.thread() == 0) shared.darkest = kNoCode;
    uint32_t darkest = kNoCode;
    TP_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const uint32_t code = work.centres[work.top + i];
      if (code >= from && code < darkest) darkest = code;
    }
    group.barrier();
    if (darkest != kNoCode) gpu::atomic_min(&shared.darkest, darkest);
    group.barrier();
    return static_cast<int>(shared.darkest);
  }

  /// Scores the centres from `darkest` to `brightest`, with the band that starts at the code `base`.
  TP_DEVICE void sweep(gpu::Group& group, Shared& shared, const Work& work, int base, int darkest,
                       int brightest) const {
    const int t = group.thread();
    for (int i = 4 * t; i < kBand * kPitch; i += 4 * kThreads) gpu::store_words(shared.counts + i, {});
    group.barrier();
    uint8_t* const own = reinterpret_cast<uint8_t*>(shared.counts) + t;
    const auto count = [&](uint32_t code, int change) {
      if (code - base < kBand) own[(code - base) * (4 * kPitch)] += change;
    };
    constexpr int kBatch = 8;  // loads in flight
    for (int y = work.top - radius; y < work.top + radius; y += kBatch) {
      uint32_t codes[kBatch];
      TP_UNROLL
      for (int i = 0; i < kBatch; ++i) codes[i] = y + i < work.top + radius ? work.counted[y + i] : kNoCode;
      TP_UNROLL
      for (const uint32_t code : codes) count(code, 1);
    }
    uint32_t entering = work.counted[work.top + radius];
    for (int y = work.top; y < smaller(work.top + kRows, levels[work.scale].size.height); ++y) {
      count(entering, 1);
      const int code = static_cast<int>(work.centres[y]);
      const uint32_t leaving = work.counted[y - radius];
      entering = work.counted[y + 1 + radius];
      group.barrier();
      if (code >= darkest && code <= brightest)
        put(work, y, contrast(shared.counts + (code - base) * kPitch, t, code));
      group.barrier();
      count(leaving, -1);
    }
  }

  /// `counts` is the row of `code`, in which the window starts at byte t.
  TP_DEVICE float contrast(const uint32_t* counts, int t, int code) const {
    constexpr uint32_t kEveryByte = 0x01010101;
    const int last = t + 2 * radius;
    float best = 0;
    for (int first = 1; first <= steps.count; first += kStepsAtOnce) {
      uint32_t own = 0;
      uint32_t brighter[kStepsAtOnce] = {};
      uint32_t darker[kStepsAtOnce] = {};
      const auto add = [&](int word, uint32_t bytes) {
        own = gpu::dot_bytes(counts[word], bytes, own);
        TP_UNROLL
        for (int i = 0; i < kStepsAtOnce; ++i) {
          brighter[i] = gpu::dot_bytes(counts[word + (first + i) * kPitch], bytes, brighter[i]);
          darker[i] = gpu::dot_bytes(counts[word - (first + i) * kPitch], bytes, darker[i]);
        }
      };
      uint32_t bytes = kEveryByte << 8 * (t & 3);
      for (int word = t >> 2; word < last >> 2; ++word, bytes = kEveryByte) add(word, bytes);
      add(last >> 2, bytes & kEveryByte >> 8 * (~last & 3));
      TP_UNROLL
      for (int i = 0; i < kStepsAtOnce; ++i) {
        const Step step = steps.of_size[first + i];
        const int other = step.takes_part(code) ? static_cast<int>(std::max(brighter[i], darker[i])) : 0;
        best = larger(best, step_contrast(step.weight, static_cast<int>(own), other, reciprocals));
      }
    }
    return best;
  }
};

}  // namespace twinproof::video::cambi
