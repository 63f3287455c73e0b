// A run of pixels goes through the formulas one stage at a time, in L1. A pixel's operations form one long
// chain, and the processor overlaps those of several pixels only when the loop around them is short.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/ciede/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/ciede/ciede.h"
#include "kernels/video/simd/lanewise-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace lanewise;
#include "kernels/video/metrics/ciede/formulas-inl.h"

constexpr int kRun = 128;
constexpr int kVectors = kRun / kLanes32;
constexpr int kTileRows = 16;

/// The codes of one picture's run, one of each plane for every pixel. Those past the end of a row are 0 in
/// both pictures, and so add nothing.
struct Codes {
  HWY_ALIGN int32_t of_plane[kPlanes][kRun];

  template <class Sample>
  void read(const ciede::Settings& settings, const Picture& picture, int left, int y) {
    const int count = std::min(kRun, settings.format.size.width - left);
    for (int plane = 0; plane < kPlanes; ++plane) {
      const auto* from = picture[plane].row<Sample>(plane == 0 ? y : y >> settings.row_shift());
      int32_t* HWY_RESTRICT to = of_plane[plane];
      if (plane == 0 || settings.column_shift() == 0) {
        std::copy_n(from + left, count, to);
      } else {
        for (int x = 0; x < (count + 1) / 2; ++x) to[2 * x] = to[2 * x + 1] = from[left / 2 + x];
      }
      std::fill(to + count, to + kRun, 0);
    }
  }
};

void convert(const Codes& codes, const ciede::Decoding& decoding, int vectors, Lab* colours) {
  Rgb rgb[kVectors];
  for (int i = 0; i < vectors; ++i) {
    const int x = i * kLanes32;
    rgb[i] = rgb_of(load(codes.of_plane[0] + x), load(codes.of_plane[1] + x), load(codes.of_plane[2] + x),
                    decoding);
  }
  for (int i = 0; i < vectors; ++i)
    rgb[i] = {linear_light(rgb[i].red), linear_light(rgb[i].green), linear_light(rgb[i].blue)};
  for (int i = 0; i < vectors; ++i) colours[i] = lab_of(rgb[i]);
}

Sum sum_run(const Codes& reference, const Codes& distorted, const ciede::Decoding& decoding, int vectors) {
  Lab first[kVectors];
  Lab second[kVectors];
  Pair pairs[kVectors];
  Hues hues[kVectors];
  convert(reference, decoding, vectors, first);
  convert(distorted, decoding, vectors, second);
  for (int i = 0; i < vectors; ++i) pairs[i] = pair_of(first[i], second[i]);
  for (int i = 0; i < vectors; ++i) hues[i] = hues_of(pairs[i]);
  U64 sum = hn::Zero(u64);
  for (int i = 0; i < vectors; ++i)
    sum = hn::Add(sum, add_pairs(hn::BitCast(u32, distance(pairs[i], hues[i]).lanes)));
  return total(sum);
}

template <class Sample>
Sum sum_rows(const ciede::Settings& settings, const PicturePair& pictures, Rect rows) {
  Codes reference;
  Codes distorted;
  Sum sum = 0;
  for (int y = rows.top; y < rows.bottom; ++y) {
    for (int left = 0; left < rows.right; left += kRun) {
      reference.read<Sample>(settings, pictures.reference, left, y);
      distorted.read<Sample>(settings, pictures.distorted, left, y);
      const int vectors = std::min(kVectors, numeric::ceil_div(rows.right - left, kLanes32));
      sum += sum_run(reference, distorted, settings.decoding, vectors);
    }
  }
  return sum;
}

void sum_differences(const ciede::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const Size size = settings.format.size;
  with_sample_type(settings.format.depth, [&]<class Sample>(Sample) {
    sum_tiles(whole(size), {size.width, kTileRows}, sums,
              [&](Rect rows, std::span<Sum> own) { own[0] = sum_rows<Sample>(settings, frames[0], rows); });
  });
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_differences);

std::unique_ptr<HostKernel> ciede::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_differences));
}

}  // namespace twinproof::video
#endif
