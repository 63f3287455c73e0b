// One launch for each scale, from samples to sums and the next level; only the levels reach device memory.
//
// A group does 8 rows of about 240 pixels. First each thread filters one column of the haloed tile in
// registers; then each filters a run of 8 pixels in one row from shared memory, and turns them into terms.
// It moves under 10 bytes a pixel, and is bound by integer multiplications.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/vif/formulas.h"

namespace twinproof::video::vif {
namespace {

/// Two 16-bit values, the reference's in the low half.
TP_DEVICE uint32_t pack(uint32_t x, uint32_t y) { return x | y << 16; }

/// Scale 0 reads the frames. 8-bit samples stay unscaled, which keeps the vertical sums within 32 bits.
template <class Sample>
struct FrameSource {
  static constexpr int kBits = 8 * sizeof(Sample);

  Plane reference;
  Plane distorted;
  int shift;  // to kBits

  TP_DEVICE void read(int column, int row, uint32_t& x, uint32_t& y) const {
    x = uint32_t{reference.row<Sample>(row)[column]} << (kBits == 8 ? 0 : shift);
    y = uint32_t{distorted.row<Sample>(row)[column]} << (kBits == 8 ? 0 : shift);
  }
};

struct LevelSource {
  static constexpr int kBits = 16;

  Plane packed;

  TP_DEVICE void read(int column, int row, uint32_t& x, uint32_t& y) const {
    const uint32_t both = packed.row<uint32_t>(row)[column];
    x = both & 0xFFFF;
    y = both >> 16;
  }
};

/// The filter's sum around `centre`, plus `start`, where it fits 32 bits.
template <int kScale>
TP_DEVICE uint32_t narrow_sum(const uint32_t* centre, uint32_t start) {
  uint32_t sum = start + tap(kScale, 0) * centre[0];
  TP_UNROLL
  for (int k = 1; k <= radius(kScale); ++k) sum += tap(kScale, k) * (centre[-k] + centre[k]);
  return sum;
}

/// R(the filter's sum around `centre`, 16), for inputs of 32 bits.
template <int kScale>
TP_DEVICE uint32_t wide_sum(const uint32_t* centre) {
  uint64_t sum = 0x8000;
  TP_UNROLL
  for (int k = -radius(kScale); k <= radius(kScale); ++k) sum += uint64_t{tap(kScale, k)} * centre[k];
  return static_cast<uint32_t>(sum >> 16);
}

/// `integer_log`, which reads the table only where the hardware's logarithm lies too near a rounding step.
struct GuessedLog {
  const uint16_t* table;

  TP_DEVICE uint32_t operator()(uint32_t u) const {
    // Guesses are in 1/4096 of the table's step, the unit of a float's last place in [1, 2).
    constexpr uint32_t kDoubt = 8;
    constexpr uint32_t kRounding = 2048 + 4;
    static_assert(kDoubt > gpu::kLog2Error * 0x1p23F + 1);
    const int exponent = numeric::bit_count(u) - 1;
    const uint32_t fraction = (u << (31 - exponent) >> 8) & 0x007FFF00;
    const float guess = gpu::approximate_log2(numeric::from_bits<float>(fraction | 0x3F800000)) + 1.0F;
    const uint32_t fixed = numeric::from_bits<uint32_t>(guess) - 0x3F800000 + kRounding + kDoubt;
    const uint32_t of_fraction = (fixed & (4096 - 2 * kDoubt)) == 0 ? table[fraction >> 8] : fixed >> 12;
    return of_fraction + kLogUnit * exponent;
  }
};

/// What the launch of any scale is given.
struct Level {
  Size size;
  uint32_t* next;  // packed
  gpu::Float64 gain_limit;
  GuessedLog log;
  Sum* sums;  // null for a scale that only feeds the next
};

template <int kScale, class Source>
struct ScalePass {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = kScale == 0 ? 2 : 3;
  static constexpr int kRadius = radius(kScale);
  static constexpr int kRows = 8;
  static constexpr int kRun = 8;
  static constexpr int kColumns = (kThreads - 2 * kRadius) / kRun * kRun;
  static constexpr int kColumnWindow = kRows + 2 * kRadius;
  static constexpr int kRowWindow = numeric::round_up(kRun + 2 * kRadius, 4);
  // Eight neighbouring threads load from eight rows; one load of padding puts those in different banks.
  static constexpr int kPitch = kThreads + 4;
  static constexpr bool kShrinks = kScale + 1 < kScales;

  struct Shared {
    alignas(gpu::kAlignment) uint32_t means[kRows][kPitch];  // packed
    alignas(gpu::kAlignment) uint32_t products[3][kRows][kPitch];
    uint32_t shrunk[kRows / 2][kThreads];  // packed
    gpu::PartialSums<kSumsPerScale, kThreads> partial;
  };

  Tiling<kColumns, kRows> tiling;
  Source source;
  Level level;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    filter_column(tile, group.thread(), shared);
    group.barrier();
    if constexpr (kShrinks) shrink(tile, group.thread(), shared);
    if (level.sums == nullptr) return;
    std::array<Sum, kSumsPerScale> sums{};
    const int row = group.thread() % kRows;
    const int column = group.thread() / kRows * kRun;
    if (row < tile.height() && column < tile.width())
      sum_run(shared, row, column, tile.width() - column, sums);
    gpu::add_across_group<34>(group, shared.partial, sums, level.sums);
  }

  template <int kFilter>
  static TP_DEVICE uint32_t vertical_means(const uint32_t* x, const uint32_t* y) {
    constexpr uint32_t kHalf = 1U << (Source::kBits - 1);
    return pack(narrow_sum<kFilter>(x, kHalf) >> Source::kBits,
                narrow_sum<kFilter>(y, kHalf) >> Source::kBits);
  }

  TP_DEVICE void filter_column(Rect tile, int t, Shared& shared) const {
    const int column = mirror(tile.left - kRadius + t, level.size.width);
    uint32_t x[kColumnWindow];
    uint32_t y[kColumnWindow];
    for_rows<kColumnWindow>(tile.top - kRadius, level.size.height, Border::kReflect,
                            [&](int i, int row) { source.read(column, row, x[i], y[i]); });
    if constexpr (kShrinks) {
      TP_UNROLL
      for (int row = 0; row < kRows; row += 2) {
        shared.shrunk[row / 2][t] = vertical_means<kScale + 1>(x + kRadius + row, y + kRadius + row);
      }
    }
    if (level.sums == nullptr) return;
    TP_UNROLL
    for (int row = 0; row < kRows; ++row)
      shared.means[row][t] = vertical_means<kScale>(x + kRadius + row, y + kRadius + row);
    filter_product(x, x, t, shared.products[0]);
    filter_product(y, y, t, shared.products[1]);
    filter_product(x, y, t, shared.products[2]);
  }

  static TP_DEVICE void filter_product(const uint32_t* a, const uint32_t* b, int t, uint32_t (*to)[kPitch]) {
    uint32_t product[kColumnWindow];
    TP_UNROLL
    for (int i = 0; i < kColumnWindow; ++i) product[i] = a[i] * b[i];
    TP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const uint32_t* centre = product + kRadius + row;
      to[row][t] = Source::kBits == 8 ? narrow_sum<kScale>(centre, 0) : wide_sum<kScale>(centre);
    }
  }

  /// The horizontal pass of the next level, at even columns; an odd last row or column yields nothing.
  TP_DEVICE void shrink(Rect tile, int t, const Shared& shared) const {
    constexpr int kReach = radius(kScale + 1);
    const int column = t % (kThreads / 2);
    if (column >= tile.width() / 2) return;
    for (int row = t / (kThreads / 2); row < tile.height() / 2; row += 2) {
      uint32_t x[2 * kReach + 1];
      uint32_t y[2 * kReach + 1];
      TP_UNROLL
      for (int k = 0; k <= 2 * kReach; ++k) {
        const uint32_t both = shared.shrunk[row][2 * column + kRadius - kReach + k];
        x[k] = both & 0xFFFF;
        y[k] = both >> 16;
      }
      level.next[ptrdiff_t{tile.top / 2 + row} * (level.size.width / 2) + tile.left / 2 + column] = pack(
          narrow_sum<kScale + 1>(x + kReach, 0x8000) >> 16, narrow_sum<kScale + 1>(y + kReach, 0x8000) >> 16);
    }
  }

  static TP_DEVICE void load_window(const uint32_t* from, uint32_t (&window)[kRowWindow]) {
    TP_UNROLL
    for (int i = 0; i < kRowWindow; i += 4) {
      const gpu::Words words = gpu::load_words(from + i);
      TP_UNROLL
      for (int k = 0; k < 4; ++k) window[i + k] = words[k];
    }
  }

  TP_DEVICE void sum_run(const Shared& shared, int row, int column, int pixels,
                         std::array<Sum, kSumsPerScale>& sums) const {
    uint32_t window[kRowWindow];
    uint32_t products[3][kRun];
    TP_UNROLL
    for (int p = 0; p < 3; ++p) {
      load_window(&shared.products[p][row][column], window);
      TP_UNROLL
      for (int i = 0; i < kRun; ++i) products[p][i] = wide_sum<kScale>(window + kRadius + i);
    }
    load_window(&shared.means[row][column], window);
    uint32_t x[kRowWindow];
    uint32_t y[kRowWindow];
    TP_UNROLL
    for (int i = 0; i < kRowWindow; ++i) {
      x[i] = window[i] & 0xFFFF;
      y[i] = window[i] >> 16;
    }
    Moments moments[kRun];
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      moments[i] = {narrow_sum<kScale>(x + kRadius + i, 0), narrow_sum<kScale>(y + kRadius + i, 0),
                    products[0][i], products[1][i], products[2][i]};
    }
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (i < pixels) add_terms(moments[i], level.gain_limit, level.log, sums);
    }
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device)
      : settings_(settings),
        log_table_(device.copy_of(settings.log_table, kLogTableSize * sizeof(uint16_t))) {
    for (int scale = 1; scale < kScales; ++scale) {
      levels_[scale] = device.allocate(scale_size(settings.format.size, scale).area() * sizeof(uint32_t));
    }
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    for (int plane = 0; plane < settings_.planes; ++plane) {
      with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
        using Source = FrameSource<Sample>;
        const Source source{frames[0].reference[plane], frames[0].distorted[plane],
                            Source::kBits - settings_.format.depth};
        enqueue_from<0>(stream, source, plane, sums);
      });
    }
  }

 private:
  template <int kScale, class Source>
  void enqueue_from(gpu::Stream& stream, const Source& source, int plane, Sum* sums) {
    const Size size = scale_size(settings_.format.plane_size(plane), kScale);
    const Level level{size,
                      static_cast<uint32_t*>(levels_[kScale + 1].get()),
                      gpu::Float64{settings_.gain_limit},
                      {static_cast<const uint16_t*>(log_table_.get())},
                      kScale == 0 && settings_.skip_scale0 ? nullptr : sums + first_sum(plane, kScale)};
    const ScalePass<kScale, Source> kernel{{whole(size)}, source, level};
    gpu::launch(stream, kernel.tiling.count(), kernel);
    if constexpr (kScale + 1 < kScales) {
      const Size next = scale_size(size, 1);
      enqueue_from<kScale + 1>(stream, LevelSource{{level.next, ptrdiff_t{4} * next.width, next}}, plane,
                               sums);
    }
  }

  Settings settings_;
  gpu::Memory log_table_;
  std::array<gpu::Memory, kScales + 1> levels_;  // the first and the last stay empty
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::vif
