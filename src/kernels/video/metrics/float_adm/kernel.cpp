// One launch for each scale, from samples to sums, and one that carries their digits. Only the approximation
// bands reach device memory, and only Geometry::needed of each is computed.
//
// A group does 30 × 14 positions and their ring of neighbours. Each thread takes four positions of one column
// through the transform and the split, and after a barrier through the masking. Then each takes one row of
// one of the nine sums, and adds its terms exactly. It moves under 5 bytes a pixel, and is bound by about 700
// instructions a position.
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/float_adm/formulas.h"
#include "kernels/video/metrics/float_adm/level.h"

namespace twinproof::video::float_adm {
namespace {

template <class Sample>
struct ScalePass {
  static constexpr int kThreads = 128;
  static constexpr int kGroupsAtOnce = 4;
  static constexpr int kColumns = 32;  // both with the ring of neighbours
  static constexpr int kRows = 16;
  static constexpr int kRun = kColumns * kRows / kThreads;
  static constexpr int kWidth = kColumns - 2;
  static constexpr int kHeight = kRows - 2;
  static constexpr int kLines = kSumsPerScale * kHeight;
  /// Cell i adds the terms that start in digit i, in its unit.
  static constexpr int kCells = kDigits - 1;
  static_assert(kLines <= kThreads && kMantissaBits + kDigitBits - 1 + numeric::ceil_log2(kWidth) <= 64);

  struct Shared {
    union {
      float shares[kMaskedParts][kBands][kRows][kColumns];  // for a neighbour
      Sum cells[kCells][kThreads];
    };
    float excesses[kLines][kWidth + 1];  // an odd pitch gives each line a bank of its own
  };

  using Position = std::array<Parts, kBands>;

  Tiling<kWidth, kHeight> tiling;
  Level level;
  Sum* digits;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    const int column = t % kColumns;
    const int row = t / kColumns * kRun;
    Details o[kRun];
    Details d[kRun];
    transform(0, tile, column, row, o);
    transform(1, tile, column, row, d);
    if (level.scale.region.width() == 0) return;
    Position positions[kRun];
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) positions[i] = split_position(o[i], d[i], column, row + i, shared);
    group.barrier();
    if (column >= 1 && column <= kWidth) mask(positions, tile, column, row, shared);
    group.barrier();
    if (t < kLines) sum_line(t, shared);
    group.barrier();
    if (t < kDigitsPerScale) add_digit(t, shared);
  }

  /// `column` and `row` count from the corner of the tile's ring, here and below.
  TP_DEVICE void transform(int picture, Rect tile, int column, int row, Details (&to)[kRun]) const {
    const int x = tile.left - 1 + column;
    const int top = tile.top - 1 + row;
    int columns[4];
    TP_UNROLL
    for (int k = 0; k < 4; ++k)
      columns[k] = mirror(2 * x - 1 + k - level.stored.left, level.stored.width(), kBorder);
    float v[2 * kRun + 2][4];
    for_rows<2 * kRun + 2>(2 * top - 1 - level.stored.top, level.stored.height(), kBorder, [&](int i, int y) {
      TP_UNROLL
      for (int k = 0; k < 4; ++k) v[i][k] = level.sources[picture].template at<Sample>(columns[k], y);
    });
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      Window low;
      Window high;
      TP_UNROLL
      for (int k = 0; k < 4; ++k) {
        const Window down = {v[2 * i][k], v[2 * i + 1][k], v[2 * i + 2][k], v[2 * i + 3][k]};
        low[k] = low_pass(down);
        high[k] = high_pass(down);
      }
      to[i] = details(low, high);
      if (level.approximations[picture] != nullptr && tile.has(x, top + i)) {
        *level.approximation(picture, x, top + i) = low_pass(low);
      }
    }
  }

  TP_DEVICE Position split_position(const Details& o, const Details& t, int column, int row,
                                    Shared& shared) const {
    const Scale& scale = level.scale;
    Position position;
    TP_UNROLL
    for (int band = 0; band < kBands; ++band) {
      position[band] = split(o[band], t[band], aligned(o, t), scale.weights[band], scale.gain_limit);
      TP_UNROLL
      for (int part = 0; part < kMaskedParts; ++part) {
        shared.shares[part][band][row][column] = scale.neighbour_share * position[band][part];
      }
    }
    return position;
  }

  /// Writes what exceeds the threshold, or zero for a position that is not summed.
  TP_DEVICE void mask(const Position (&positions)[kRun], Rect tile, int column, int row,
                      Shared& shared) const {
    const Scale& scale = level.scale;
    const int x = tile.left - 1 + column;
    const int top = tile.top - 1 + row;
    // Only positions that are not summed have neighbours beyond the ring.
    const auto inside = [](int index, int length, int corner, int count) {
      return smaller(larger(mirror(index, length, kBorder) - corner, 0), count - 1);
    };
    int columns[3];
    int rows[kRun + 2];
    TP_UNROLL
    for (int k = 0; k < 3; ++k) columns[k] = inside(x - 1 + k, scale.band.width, tile.left - 1, kColumns);
    TP_UNROLL
    for (int k = 0; k < kRun + 2; ++k) rows[k] = inside(top - 1 + k, scale.band.height, tile.top - 1, kRows);
    float thresholds[kRun][3] = {};  // the reference's stays zero
    TP_UNROLL
    for (int part = 0; part < kMaskedParts; ++part) {
      TP_UNROLL
      for (int band = 0; band < kBands; ++band) {
        const auto& shares = shared.shares[1 - part][band];
        TP_UNROLL
        for (int i = 0; i < kRun; ++i) {
          thresholds[i][part] +=
              band_threshold(scale.centre_share * positions[i][band][1 - part],
                             [&](int dx, int dy) { return shares[rows[i + 1 + dy]][columns[1 + dx]]; });
        }
      }
    }
    TP_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (row + i < 1 || row + i > kHeight) continue;
      const bool is_summed = tile.has(x, top + i) && scale.region.has(x, top + i);
      TP_UNROLL
      for (int sum = 0; sum < kSumsPerScale; ++sum) {
        const float z = excess(positions[i][sum % kBands][sum / kBands], thresholds[i][sum / kBands]);
        shared.excesses[sum * kHeight + row + i - 1][column - 1] = is_summed ? z : 0;
      }
    }
  }

  TP_DEVICE void sum_line(int line, Shared& shared) const {
    TP_UNROLL
    for (int cell = 0; cell < kCells; ++cell) shared.cells[cell][line] = 0;
    for (int i = 0; i < kWidth; ++i) {
      const Term term = term_of(shared.excesses[line][i], level.scale.is_cubic(), level.scale.norm);
      const auto shift = static_cast<uint32_t>(term.shift);
      shared.cells[shift / kDigitBits][line] += Sum{static_cast<uint32_t>(term.mantissa)}
                                                << shift % kDigitBits;
    }
  }

  TP_DEVICE void add_digit(int t, const Shared& shared) const {
    const int sum = t % kSumsPerScale;
    const int digit = t / kSumsPerScale;
    Sum total = 0;
    for (int line = sum * kHeight; line < (sum + 1) * kHeight; ++line) {
      if (digit < kCells) total += shared.cells[digit][line] & kDigitMask;
      if (digit > 0) total += shared.cells[digit - 1][line] >> kDigitBits;
    }
    if (total != 0) gpu::atomic_add(digits + sum * kDigits + digit, total);
  }
};

struct Carry {
  static constexpr int kThreads = 64;
  struct Shared {};

  Sum* digits;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    if (group.thread() < kScales * kSumsPerScale) carry(digits + group.thread() * kDigits);
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device) : settings_(settings) {
    for (int scale = 0; scale + 1 < kScales; ++scale) {
      for (gpu::Memory& band : approximations_[scale]) {
        band = device.allocate(stored_values(settings.scales[scale]) * sizeof(float));
      }
    }
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    Level level = Level::first(settings_, frames[0], approximations(0));
    with_sample_type(settings_.format.depth,
                     [&]<class Sample>(Sample) { launch<Sample>(stream, level, sums); });
    for (int scale = 1; scale < kScales; ++scale) {
      level = level.next(settings_.scales[scale], approximations(scale));
      launch<float>(stream, level, sums + scale * kDigitsPerScale);
    }
    gpu::launch(stream, 1, Carry{sums});
  }

 private:
  Approximations approximations(int scale) const {
    return {static_cast<float*>(approximations_[scale][0].get()),
            static_cast<float*>(approximations_[scale][1].get())};
  }

  template <class Sample>
  static void launch(gpu::Stream& stream, const Level& level, Sum* digits) {
    const ScalePass<Sample> kernel{{level.scale.needed}, level, digits};
    gpu::launch(stream, kernel.tiling.count(), kernel);
  }

  Settings settings_;
  std::array<std::array<gpu::Memory, kPictures>, kScales> approximations_;  // the last stay empty
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::float_adm
