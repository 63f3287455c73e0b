// One launch for each scale, from samples to the sums of each row, and one that rounds and adds the rows.
// Only the approximation bands reach device memory, and only Scale::needed of each is computed.
//
// A group does 61 × 14 positions and their ring of neighbours. Each thread takes one input column of one
// picture through the vertical pass; then four positions of one row through the horizontal pass and the
// split, and after a barrier through the masking. Bound by integer arithmetic.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/adm/formulas.h"

namespace twinproof::video::adm {
namespace {

/// The approximation bands of the reference and the distorted picture, side by side.
struct alignas(8) Approximation {
  int32_t of[2];
};

template <class Sample>
struct FrameSource {
  std::array<Plane, 2> planes;
  int shift;  // to 16 bits

  TP_DEVICE Rect area() const { return {0, 0, planes[0].size.width, planes[0].size.height}; }

  TP_DEVICE auto column(int picture, int x) const {
    const Plane plane = picture == 0 ? planes[0] : planes[1];
    return [=, by = shift](int y) { return (plane.row<Sample>(y)[x] << by) - 32768; };
  }
};

/// The stored part of the previous scale's bands; coordinates count from its corner.
struct BandSource {
  const Approximation* values;
  Rect stored;

  TP_DEVICE Rect area() const { return stored; }

  TP_DEVICE auto column(int picture, int x) const {
    return [first = values + x, picture, pitch = ptrdiff_t{stored.width()}](int y) {
      return first[y * pitch].of[picture];
    };
  }
};

/// `aligned`, decided in float wherever that is certain.
TP_DEVICE bool quickly_aligned(const Details& o, const Details& t) {
  const auto dot = [](const Details& a, const Details& b) {
    return static_cast<float>(a[0]) * static_cast<float>(b[0]) +
           static_cast<float>(a[1]) * static_cast<float>(b[1]);
  };
  const float bound = kCosSquaredOneDegree * dot(o, o) * dot(t, t);
  const float margin = dot(o, t) * magnitude(dot(o, t)) - bound;
  return magnitude(margin) < bound * kAlignmentDoubt ? aligned<gpu::Float64>(o, t) : margin >= 0;
}

/// What the launch of any scale is given.
struct Level {
  Scale scale;
  gpu::Float64 gain_limit;
  int32_t whole_gain_limit;
  bool with_additive;
  Approximation* approximation;  // Scale::needed, or null at the last scale
  Sum* row_sums;                 // [row of the region][kSumsPerScale]
};

template <int kScale, class Source>
struct ScalePass {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 3;
  static constexpr int kRows = 16;  // both with the ring of neighbours
  static constexpr int kColumns = 63;
  static constexpr int kInputColumns = 2 * kColumns + 2;
  static constexpr int kThreadsPerRow = kThreads / kRows;
  static constexpr int kPerThread = 4;

  struct alignas(8) Pair {
    int32_t value[2];
  };

  struct Shared {
    union {
      alignas(8) int32_t vertical[2][2][kRows][kInputColumns];  // [picture][filter]
      Sum partial[kRows][kSumsPerScale][kThreadsPerRow + 1];
    };
    Pair neighbour_shares[kRows][kColumns + 1];  // of each masked part, over the bands
  };

  /// What a position keeps in registers for the masking.
  struct Position {
    int32_t signals[kMaskedParts][kBands];
    int32_t centre_excess[kMaskedParts];  // its centre share, less its own neighbour share
  };

  Tiling<kColumns - 2, kRows - 2> tiling;
  Source source;
  Level level;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    transform_column(tile, group.thread(), shared);
    group.barrier();

    const int row = group.thread() / kThreadsPerRow;
    const int first = group.thread() % kThreadsPerRow;
    const int y = tile.top - 1 + row;
    const auto is_summed = [&](int x) { return tile.has(x, y) && level.scale.region.has(x, y); };
    Position positions[kPerThread];
    Sum sums[kSumsPerScale] = {};
    TP_UNROLL
    for (int i = 0; i < kPerThread; ++i) {
      const int column = first + i * kThreadsPerRow;
      const int x = tile.left - 1 + column;
      if (column >= kColumns || !level.scale.needed.has(x, y)) continue;
      Approximation approximation;
      const Details o = transform_row(shared, 0, row, column, approximation);
      const Details t = transform_row(shared, 1, row, column, approximation);
      if (kScale + 1 < kScales && tile.has(x, y)) {
        const Rect& stored = level.scale.needed;
        level.approximation[ptrdiff_t{y - stored.top} * stored.width() + (x - stored.left)] = approximation;
      }
      shared.neighbour_shares[row][column] = split(o, t, positions[i]);
      if (is_summed(x)) add_reference_terms(o, sums);
    }
    group.barrier();

    TP_UNROLL
    for (int i = 0; i < kPerThread; ++i) {
      const int x = tile.left - 1 + first + i * kThreadsPerRow;
      if (is_summed(x)) add_masked_terms(positions[i], box_sum(shared, tile, x, y), sums);
    }
    TP_UNROLL
    for (int i = 0; i < kSumsPerScale; ++i) shared.partial[row][i][first] = sums[i];
    group.barrier();
    add_rows(tile, group.thread(), shared);
  }

  TP_DEVICE void transform_column(Rect tile, int thread, Shared& shared) const {
    using Accumulator = std::conditional_t<(kScale < 2), int32_t, int64_t>;
    const int picture = thread / kInputColumns;
    const int column = thread % kInputColumns;
    const Rect area = source.area();
    const auto read =
        source.column(picture, mirror(2 * tile.left - 3 + column - area.left, area.width(), kBorder));
    int32_t v[2 * kRows + 2];
    for_rows<2 * kRows + 2>(2 * tile.top - 3 - area.top, area.height(), kBorder,
                            [&](int i, int y) { v[i] = read(y); });
    TP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      TP_UNROLL
      for (int filter = kLow; filter <= kHigh; ++filter) {
        shared.vertical[picture][filter][row][column] = transform<Accumulator>(
            filter, vertical_shift(kScale), v[2 * row], v[2 * row + 1], v[2 * row + 2], v[2 * row + 3]);
      }
    }
  }

  static TP_DEVICE Details transform_row(const Shared& shared, int picture, int row, int column,
                                         Approximation& approximation) {
    const auto band = [&](Filter vertical, Filter horizontal) {
      const int32_t* v = &shared.vertical[picture][vertical][row][2 * column];
      return transform<Wide<kScale>>(horizontal, horizontal_shift(kScale), v[0], v[1], v[2], v[3]);
    };
    approximation.of[picture] = band(kLow, kLow);
    return {band(kHigh, kLow), band(kLow, kHigh), band(kHigh, kHigh)};
  }

  /// Returns the position's neighbour shares.
  TP_DEVICE Pair split(const Details& o, const Details& t, Position& position) const {
    const bool is_aligned = quickly_aligned(o, t);
    Pair shares{};
    position = {};
    TP_UNROLL
    for (int band = 0; band < kBands; ++band) {
      int32_t restored = scaled_to_distorted<kScale>(o[band], t[band]);
      if (is_aligned) {
        restored = level.whole_gain_limit != 0
                       ? with_whole_gain<kScale>(restored, t[band], level.whole_gain_limit)
                       : with_gain(restored, t[band], level.gain_limit);
      }
      TP_UNROLL
      for (int part = 0; part < kMaskedParts; ++part) {
        const Weighted weighted =
            weigh<kScale>(part == kRestored ? restored : t[band] - restored, level.scale.weights[band], band);
        position.signals[part][band] = weighted.signal;
        position.centre_excess[part] += weighted.centre_share - weighted.neighbour_share;
        shares.value[part] += weighted.neighbour_share;
      }
    }
    return shares;
  }

  TP_DEVICE void add_reference_terms(const Details& o, Sum* sums) const {
    TP_UNROLL
    for (int band = 0; band < kBands; ++band) {
      const int i = sum_index(kReference, band);
      sums[i] += reference_term<kScale>(o[band], level.scale.term_shifts[i]);
    }
  }

  TP_DEVICE Pair box_sum(const Shared& shared, Rect tile, int x, int y) const {
    Pair sum{};
    TP_UNROLL
    for (int dy = -1; dy <= 1; ++dy) {
      const Pair* row = shared.neighbour_shares[neighbour(y, dy, level.scale.band.height) - tile.top + 1];
      TP_UNROLL
      for (int dx = -1; dx <= 1; ++dx) {
        const Pair shares = row[neighbour(x, dx, level.scale.band.width) - tile.left + 1];
        sum = {{sum.value[0] + shares.value[0], sum.value[1] + shares.value[1]}};
      }
    }
    return sum;
  }

  TP_DEVICE void add_masked_terms(const Position& position, Pair box, Sum* sums) const {
    TP_UNROLL
    for (int part = 0; part < kMaskedParts; ++part) {
      if (part == kAdditive && !level.with_additive) break;
      const int32_t threshold = box.value[1 - part] + position.centre_excess[1 - part];
      TP_UNROLL
      for (int band = 0; band < kBands; ++band) {
        const int i = sum_index(part, band);
        sums[i] +=
            masked_term<kScale>(position.signals[part][band], threshold, band, level.scale.term_shifts[i]);
      }
    }
  }

  /// A row is rounded only when it is whole, so each tile adds its share to a cell for that row.
  TP_DEVICE void add_rows(Rect tile, int thread, const Shared& shared) const {
    const int row = thread / kSumsPerScale;
    const int y = tile.top + row;
    if (y >= tile.bottom || !level.scale.region.has_row(y)) return;
    Sum sum = 0;
    TP_UNROLL
    for (int i = 0; i < kThreadsPerRow; ++i) sum += shared.partial[row + 1][thread % kSumsPerScale][i];
    gpu::atomic_add(level.row_sums + ptrdiff_t{tile.top - level.scale.region.top} * kSumsPerScale + thread,
                    sum);
  }
};

/// One group for each of the 36 sums.
struct RoundRows {
  static constexpr int kThreads = 256;
  using Shared = gpu::PartialSums<1, kThreads>;

  const Sum* row_sums;
  std::array<int, kScales + 1> first_rows;
  std::array<uint8_t, size_t{kScales} * kSumsPerScale> shifts;
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int scale = group.index() / kSumsPerScale;
    Sum sum = 0;
    for (int row = first_rows[scale] + group.thread(); row < first_rows[scale + 1]; row += kThreads) {
      sum +=
          round_shift(row_sums[row * kSumsPerScale + group.index() % kSumsPerScale], shifts[group.index()]);
    }
    gpu::add_across_group<64>(group, shared, {sum}, sums + group.index());
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device) : settings_(settings) {
    for (int s = 0; s < kScales; ++s) {
      const Scale& scale = settings.scales[s];
      if (s + 1 < kScales)
        bands_[s] = device.allocate(sizeof(Approximation) * scale.needed.width() * scale.needed.height());
      round_rows_.first_rows[s + 1] = round_rows_.first_rows[s] + scale.region.height();
      for (int i = 0; i < kSumsPerScale; ++i)
        round_rows_.shifts[s * kSumsPerScale + i] = static_cast<uint8_t>(scale.row_shifts[i]);
    }
    row_sums_ = device.allocate(row_sum_bytes());
    round_rows_.row_sums = static_cast<Sum*>(row_sums_.get());
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    stream.zero(row_sums_.get(), row_sum_bytes());
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      enqueue_from<0>(stream, FrameSource<Sample>{{frames[0].reference[0], frames[0].distorted[0]},
                                                  16 - settings_.format.depth});
    });
    round_rows_.sums = sums;
    gpu::launch(stream, kScales * kSumsPerScale, round_rows_);
  }

 private:
  size_t row_sum_bytes() const { return sizeof(Sum) * kSumsPerScale * round_rows_.first_rows.back(); }

  template <int kScale, class Source>
  void enqueue_from(gpu::Stream& stream, const Source& source) {
    const Scale& scale = settings_.scales[kScale];
    const Level level{
        scale,
        gpu::Float64{settings_.gain_limit},
        settings_.whole_gain_limit,
        settings_.with_additive,
        static_cast<Approximation*>(bands_[kScale].get()),
        static_cast<Sum*>(row_sums_.get()) + ptrdiff_t{kSumsPerScale} * round_rows_.first_rows[kScale]};
    const ScalePass<kScale, Source> kernel{{scale.needed}, source, level};
    gpu::launch(stream, kernel.tiling.count(), kernel);
    if constexpr (kScale + 1 < kScales)
      enqueue_from<kScale + 1>(stream, BandSource{level.approximation, scale.needed});
  }

  Settings settings_;
  std::array<gpu::Memory, kScales> bands_;
  gpu::Memory row_sums_;
  RoundRows round_rows_{};
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::adm
