#include "kernels/video/clips/converter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/video/core/aligned_buffer.h"

namespace twinproof::video {
namespace {

Format placed_format(const Conversion& c) {
  return {{c.crop.width(), c.crop.height()}, c.stored.depth, c.resampled.chroma};
}

/// Turns, mirrors and crops a plane. It works in squares, so that a transposition stays in the cache.
template <class Sample>
void place(const Conversion& c, int plane, const std::byte* from, std::byte* to) {
  constexpr int kSquare = 64;
  const Size stored = c.resampled.plane_size(plane);
  const Size shown = c.orientation.applied_to(stored);
  const Size size = placed_format(c).plane_size(plane);
  const Size corner = Format{{c.crop.left, c.crop.top}, 8, c.resampled.chroma}.plane_size(plane);
  ptrdiff_t across = c.orientation.transposes ? stored.width : 1;
  ptrdiff_t down = c.orientation.transposes ? 1 : stored.width;
  const Sample* first =
      reinterpret_cast<const Sample*>(from) +
      across * (c.orientation.flips_across ? shown.width - 1 - corner.width : corner.width) +
      down * (c.orientation.flips_down ? shown.height - 1 - corner.height : corner.height);
  if (c.orientation.flips_across) across = -across;
  if (c.orientation.flips_down) down = -down;
  for (int top = 0; top < size.height; top += kSquare) {
    for (int left = 0; left < size.width; left += kSquare) {
      for (int y = top; y < std::min(top + kSquare, size.height); ++y) {
        Sample* row = reinterpret_cast<Sample*>(to) + ptrdiff_t{y} * size.width;
        for (int x = left; x < std::min(left + kSquare, size.width); ++x)
          row[x] = first[y * down + x * across];
      }
    }
  }
}

/// The code of zero, and the codes that one unit spans, as BT.2100 defines them.
struct Scale {
  int zero;
  double unit;

  static Scale of(int plane, Range range, int depth) {
    const int zero = plane > 0 ? 1 << (depth - 1) : range == Range::kFull ? 0 : 16 << (depth - 8);
    return {zero, static_cast<double>(range == Range::kFull ? (1 << depth) - 1
                                                            : (plane > 0 ? 224 : 219) << (depth - 8))};
  }
};

/// Changes the depth, the range and the matrix of a plane with one rounding. The result has more than 8 bits.
template <class Sample>
void recode(const Conversion& c, int plane, const PlaneTargets& from, std::byte* to) {
  constexpr int kFractionBits = 30;
  const Format format = placed_format(c);
  const Scale own = Scale::of(plane, c.from.range, format.depth);
  const Scale chroma = Scale::of(1, c.from.range, format.depth);
  const Scale wanted = Scale::of(plane, c.to.range, c.depth);
  const auto fixed = [&](double gain, const Scale& scale) {
    return std::llround(std::ldexp(gain * wanted.unit / scale.unit, kFractionBits));
  };
  const bool mixes = c.from.matrix != c.to.matrix;
  const std::array<double, 2> mix = change_between(c.from.matrix, c.to.matrix)[plane];
  const int64_t own_gain = mixes && plane > 0 ? 0 : fixed(1, own);
  const std::array<int64_t, 2> gains = {fixed(mix[0], chroma), fixed(mix[1], chroma)};
  const int64_t start = (int64_t{2 * wanted.zero + 1} << (kFractionBits - 1)) - own_gain * own.zero;
  const int64_t peak = (1 << c.depth) - 1;
  const auto code_of = [peak](int64_t sum) {
    return static_cast<uint16_t>(std::clamp<int64_t>(sum >> kFractionBits, 0, peak));
  };
  const auto row_of = [&](int of, int y) {
    return reinterpret_cast<const Sample*>(from[of] + y * format.row_bytes(of));
  };
  const int column_shift = plane == 0 && format.chroma != Chroma::k444 ? 1 : 0;
  const Size size = format.plane_size(plane);
  for (int y = 0; y < size.height; ++y) {
    const Sample* samples = row_of(plane, y);
    uint16_t* row = reinterpret_cast<uint16_t*>(to) + ptrdiff_t{y} * size.width;
    if (!mixes) {
      for (int x = 0; x < size.width; ++x) row[x] = code_of(start + own_gain * samples[x]);
      continue;
    }
    const int chroma_row = plane == 0 && format.chroma == Chroma::k420 ? y / 2 : y;
    const Sample* cb = row_of(1, chroma_row);
    const Sample* cr = row_of(2, chroma_row);
    for (int x = 0; x < size.width; ++x) {
      row[x] = code_of(start + own_gain * samples[x] + gains[0] * (cb[x >> column_shift] - chroma.zero) +
                       gains[1] * (cr[x >> column_shift] - chroma.zero));
    }
  }
}

}  // namespace

/// A Bench has room for one frame before each step.
struct Converter::Bench {
  /// Room for a frame's packed planes.
  class FrameBuffer {
   public:
    explicit FrameBuffer(const Format& format)
        : format_(format), memory_(format.frame_bytes() + FrameScaler::kOverread) {}

    /// Returns the planes that `wanted` has.
    PlaneTargets planes(const std::array<bool, kPlanes>& wanted) const {
      PlaneTargets planes{};
      std::byte* next = memory_.data();
      for (int plane = 0; plane < kPlanes; next += format_.plane_bytes(plane++))
        planes[plane] = wanted[plane] ? next : nullptr;
      return planes;
    }

   private:
    Format format_;
    AlignedBuffer<std::byte> memory_;
  };

  std::unique_ptr<FrameScaler> scaler;
  std::optional<FrameBuffer> to_resample;
  std::optional<FrameBuffer> to_place;
  std::optional<FrameBuffer> to_recode;

  explicit Bench(const Conversion& c) {
    if (c.resampled != c.stored) {
      scaler = load_ffmpeg().make_scaler(c.stored, c.resampled, c.filter);
      to_resample.emplace(c.stored);
    }
    if (c.moves_samples()) to_place.emplace(c.resampled);
    if (c.changes_codes()) to_recode.emplace(placed_format(c));
  }
};

Converter::Converter(Conversion conversion)
    : conversion_(std::move(conversion)), benches_([this] { return std::make_unique<Bench>(conversion_); }) {
  try {
    benches_.borrow();
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be converted to {}: {}", describe(conversion_.stored),
                            describe(conversion_.resampled), error.what()));
  }
}

Converter::~Converter() = default;

void Converter::convert(const std::function<void(const PlaneTargets&)>& load,
                        const PlaneTargets& targets) const {
  if (targets == PlaneTargets{}) return;
  const Conversion& c = conversion_;
  const std::shared_ptr<Bench> bench = benches_.borrow();
  std::array<bool, kPlanes> wanted{};
  for (int plane = 0; plane < kPlanes; ++plane)
    wanted[plane] = targets[plane] != nullptr || (plane > 0 && c.from.matrix != c.to.matrix);
  const PlaneTargets placed = bench->to_recode ? bench->to_recode->planes(wanted) : targets;
  const PlaneTargets resampled = bench->to_place ? bench->to_place->planes(wanted) : placed;
  if (bench->to_resample && (c.resampled.size != c.stored.size || wanted[1] || wanted[2])) {
    const PlaneTargets stored = bench->to_resample->planes({true, true, true});
    load(stored);
    bench->scaler->scale(stored, resampled);
  } else {
    load(resampled);
  }
  with_sample_type(c.stored.depth, [&]<class Sample>(Sample) {
    for (int plane = 0; bench->to_place && plane < kPlanes; ++plane) {
      if (wanted[plane]) place<Sample>(c, plane, resampled[plane], placed[plane]);
    }
    for (int plane = 0; bench->to_recode && plane < kPlanes; ++plane) {
      if (targets[plane] != nullptr) recode<Sample>(c, plane, placed, targets[plane]);
    }
  });
}

}  // namespace twinproof::video
