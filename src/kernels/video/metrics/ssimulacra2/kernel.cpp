// Three launches, each over all scales. The first makes the XYB planes. In the second a thread blurs one row
// of one quantity; in the third it blurs one column of all of a channel's quantities and sums the error maps.
//
// Only the walk along a line is serial. Planes are stored in tiles of 8 × 8, with the rows of a tile adjacent
// in XYB and its columns adjacent after the row pass. Either walk then reads its own line in 16-byte pieces
// while its neighbours complete every 32-byte sector that it touches, so nothing is transposed and no walk
// has a barrier. Each asks for its next piece before it works on the present one.
//
// Working memory is 88 bytes a pixel. A frame moves 208 bytes a pixel, 1.7 GB at 4K, and is bound by memory.
#include <utility>
#include <vector>

#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/metrics/ssimulacra2/kernel_pyramid.h"

namespace twinproof::video::ssimulacra2 {
namespace {

using namespace scalar;

/// A tile's row in XYB, or its column after the row pass.
TP_DEVICE void load_line(const float* from, float* to) {
  TP_UNROLL
  for (int i = 0; i < kTile; i += 4) {
    const gpu::Words words = gpu::load_words(from + i);
    TP_UNROLL
    for (int k = 0; k < 4; ++k) to[i + k] = numeric::from_bits<float>(words[k]);
  }
}

/// One comparison's part in the launch of either pass.
struct Share {
  Comparison comparison;
  Layout layout;
  const float* xyb = nullptr;  // a plane for each side
  float* blurred = nullptr;    // a plane for each quantity; output n of a row is in column n + kLag
  int first_group = 0;
};

/// The longest lines come first, so that they start first.
struct Shares {
  std::array<Share, size_t{kScales} * kChannels> shares;
  int count = 0;
  int groups = 0;

  void add(Share share, int its_groups) {
    share.first_group = groups;
    shares[count++] = share;
    groups += its_groups;
  }

  TP_DEVICE const Share& of_group(int group) const {
    int i = count - 1;
    while (shares[i].first_group > group) --i;
    return shares[i];
  }
};

/// The threads for all quantities of a band are neighbours, so what they have in common is fetched once.
struct RowPass {
  static constexpr int kThreads = 128;
  struct Shared {};

  Shares work;

  static int groups(const Share& share) {
    return numeric::ceil_div(share.layout.bands * share.comparison.quantities * kTile, kThreads);
  }

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const Share& share = work.of_group(group.index());
    const Layout layout = share.layout;
    const int line = (group.index() - share.first_group) * kThreads + group.thread();
    const int band = line / kTile / share.comparison.quantities;
    const int quantity = line / kTile % share.comparison.quantities;
    if (band >= layout.bands) return;
    const int row = band * kTile + line % kTile;
    const float* x = share.xyb + layout.in_xyb(0, row);
    const float* y = x + layout.plane_floats();
    const float* first = quantity == kY || quantity == kYy ? y : x;
    const float* second = quantity == kXx ? x : y;
    walk(first, quantity < kMeans ? nullptr : second, layout.columns,
         share.blurred + quantity * layout.plane_floats() + layout.in_blurred(0, row));
  }

  /// Blurs the product of two rows, or the first if there is no second.
  static TP_DEVICE void walk(const float* first, const float* second, int columns, float* to) {
    float a[kRowStride];
    float b[kRowStride];
    TP_UNROLL
    for (float& factor : b) factor = 1;
    const auto fetch = [&](int column) {
      TP_UNROLL
      for (int i = 0; i < kRowStride; i += kTile) {
        load_line(first + (column + i) * kTile, a + i);
        if (second != nullptr) load_line(second + (column + i) * kTile, b + i);
      }
    };
    Oscillators oscillators{};
    float window[kSpan + kRowStride] = {};
    fetch(0);
    for (int column = 0; column < columns; column += kRowStride) {
      TP_UNROLL
      for (int i = 0; i < kSpan; ++i) window[i] = window[kRowStride + i];
      TP_UNROLL
      for (int i = 0; i < kRowStride; ++i) window[kSpan + i] = a[i] * b[i];
      if (column + kRowStride < columns) fetch(column + kRowStride);
      TP_UNROLL
      for (int i = 0; i < kRowStride; ++i)
        to[(column + i) * kTile] = blur_step(oscillators, window[i], window[kSpan + i]);
    }
  }
};

struct ColumnPass {
  static constexpr int kThreads = 64;
  struct Shared {
    gpu::PartialSums<kWordsPerNorm, kThreads> partial[kNorms];
  };

  Shares work;
  Sum* sums;

  static int groups(const Share& share) { return numeric::ceil_div(share.layout.size.width, kThreads); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Share& share = work.of_group(group.index());
    const int column = (group.index() - share.first_group) * kThreads + group.thread();
    Totals totals{};
    if (column < share.layout.size.width) {
      totals = share.comparison.quantities == kMeans ? walk<kMeans>(share, column)
                                                     : walk<kQuantities>(share, column);
    }
    TP_UNROLL
    for (int norm = 0; norm < kNorms; ++norm) {
      const int first_sum = share.comparison.first_sum[norm];
      if (first_sum != kUnweighted)
        gpu::add_across_group<kLimbBits>(group, shared.partial[norm], words_of(totals[norm]),
                                         sums + first_sum);
    }
  }

  /// What feeding one band needs: its row-blurred samples, and the pixels kLag rows higher.
  template <int kCount>
  struct Band {
    float samples[kCount][kTile];
    float pixels[kSides][kTile];
  };

  template <int kCount>
  static TP_DEVICE void fetch(const Share& share, int column, int top, Band<kCount>& band) {
    const Layout& layout = share.layout;
    const float* blurred = share.blurred + layout.in_blurred(column + kLag, top);
    TP_UNROLL
    for (int q = 0; q < kCount; ++q) load_line(blurred + q * layout.plane_floats(), band.samples[q]);
    TP_UNROLL
    for (int side = 0; side < kSides; ++side) {
      const float* lower = share.xyb + side * layout.plane_floats() + layout.in_xyb(column, top);
      const float* upper = top == 0 ? lower : lower - layout.band_floats();  // unused above the picture
      TP_UNROLL
      for (int i = 0; i < kTile; ++i)
        band.pixels[side][i] = i < kLag ? upper[(kTile - kLag + i) * kTile] : lower[(i - kLag) * kTile];
    }
  }

  template <int kCount>
  static TP_DEVICE Totals walk(const Share& share, int column) {
    const int height = share.layout.size.height;
    Totals totals{};
    Oscillators oscillators[kCount] = {};
    float earlier[kCount][kSpan] = {};
    Band<kCount> next;
    fetch(share, column, 0, next);
    for (int top = 0; top < height + kLag; top += kTile) {
      const Band<kCount> band = next;
      if (top + kTile < height + kLag) fetch(share, column, top + kTile, next);
      TP_UNROLL
      for (int i = 0; i < kTile; ++i) {
        std::array<float, kQuantities> means{};
        TP_UNROLL
        for (int q = 0; q < kCount; ++q)
          means[q] = blur_step(oscillators[q], earlier[q][i], band.samples[q][i]);
        const int row = top + i - kLag;
        if (row < 0 || row >= height) continue;
        add_edge_errors(totals, band.pixels[kX][i], band.pixels[kY][i], means[kX], means[kY]);
        if constexpr (kCount == kQuantities) add_structure_error(totals, means);
      }
      TP_UNROLL
      for (int q = 0; q < kCount; ++q) {
        TP_UNROLL
        for (int i = 0; i < kSpan; ++i)
          earlier[q][i] = i + kTile < kSpan ? earlier[q][i + kTile] : band.samples[q][i + kTile - kSpan];
      }
    }
    return totals;
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device)
      : curve_(device.copy_of(settings.conversion.curve, kCurveEntries * sizeof(float))),
        pyramid_{.tiling = {whole(settings.format.size)},
                 .conversion = settings.conversion,
                 .is_deep = settings.format.depth > 8,
                 .chroma_shift_x = settings.chroma_shift_x(),
                 .chroma_shift_y = settings.chroma_shift_y(),
                 .scales = settings.scales} {
    pyramid_.conversion.curve = static_cast<const float*>(curve_.get());
    for (int scale = 0; scale < settings.scales; ++scale) {
      pyramid_.layouts[scale] = Layout::of(scale_size(settings.format.size, scale));
      pyramid_.xyb[scale] = allocate(device, xyb_bytes(scale));
    }
    for (const Comparison& comparison : settings.comparisons()) {
      const Layout& layout = pyramid_.layouts[comparison.scale];
      const Share share{comparison, layout,
                        pyramid_.xyb[comparison.scale] + comparison.channel * kSides * layout.plane_floats(),
                        allocate(device, comparison.quantities * layout.plane_floats() * sizeof(float))};
      rows_.work.add(share, RowPass::groups(share));
      columns_.work.add(share, ColumnPass::groups(share));
    }
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    // No kernel writes the zeros around the XYB planes, so they last.
    if (!std::exchange(is_padded_, true)) {
      for (int scale = 0; scale < pyramid_.scales; ++scale)
        stream.zero(pyramid_.xyb[scale], xyb_bytes(scale));
    }
    pyramid_.pictures = {frames[0].reference, frames[0].distorted};
    columns_.sums = sums;
    gpu::launch(stream, kSides * pyramid_.tiling.count(), pyramid_);
    gpu::launch(stream, rows_.work.groups, rows_);
    gpu::launch(stream, columns_.work.groups, columns_);
  }

 private:
  size_t xyb_bytes(int scale) const {
    return pyramid_.layouts[scale].plane_floats() * kChannels * kSides * sizeof(float);
  }

  float* allocate(gpu::Device& device, size_t bytes) {
    return static_cast<float*>(planes_.emplace_back(device.allocate(bytes)).get());
  }

  gpu::Memory curve_;
  std::vector<gpu::Memory> planes_;
  Pyramid pyramid_;
  RowPass rows_{};
  ColumnPass columns_{};
  bool is_padded_ = false;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::ssimulacra2
