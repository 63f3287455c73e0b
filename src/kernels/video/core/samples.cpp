#include "kernels/video/core/samples.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstring>

#include "twinproof/error.h"

namespace twinproof::video {

const char* plane_name(int plane) { return std::array{"Y", "Cb", "Cr"}.at(plane); }

std::string above_the_depth(int plane, const std::string& sample, int depth) {
  return fmt::format(
      "plane {} has {}, above the {}-bit limit of {}; check the bit depth, and that samples are in the low "
      "bits",
      plane_name(plane), sample, depth, (1 << depth) - 1);
}

bool has_sample_above(int depth, std::span<const std::byte> samples) {
  if (depth == 8 || depth == 16) return false;
  uint16_t bits = 0;
  for (const uint16_t word : std::span(reinterpret_cast<const uint16_t*>(samples.data()), samples.size() / 2))
    bits |= word;
  return bits >> depth != 0;
}

void check_samples(const Format& format, int plane, const std::byte* samples) {
  if (!has_sample_above(format.depth, {samples, format.plane_bytes(plane)})) return;
  const std::span words(reinterpret_cast<const uint16_t*>(samples), format.plane_size(plane).area());
  throw Error(above_the_depth(plane, fmt::format("the sample {}", std::ranges::max(words)), format.depth));
}

void check_lent_plane(const Plane& from, const Format& format, int plane) {
  if (from.data == nullptr)
    throw Error(fmt::format("plane {} is null, but a metric reads it", plane_name(plane)));
  const auto row_bytes = static_cast<ptrdiff_t>(format.row_bytes(plane));
  if (from.size.height > 1 && from.pitch < row_bytes && from.pitch > -row_bytes) {
    throw Error(fmt::format("plane {} has a pitch of {}, but its rows have {} bytes", plane_name(plane),
                            from.pitch, row_bytes));
  }
}

void pack_rows(const Plane& from, size_t row_bytes, std::byte* to) {
  constexpr size_t kBytesInATask = 1 << 19;
  tbb::parallel_for(tbb::blocked_range(0, from.size.height, kBytesInATask / row_bytes + 1), [&](auto rows) {
    for (int y = rows.begin(); y < rows.end(); ++y)
      std::memcpy(to + y * row_bytes, from.row<std::byte>(y), row_bytes);
  });
}

void fill_neutral(const Format& format, int plane, std::byte* samples) {
  with_sample_type(format.depth, [&]<class Sample>(Sample) {
    std::fill_n(reinterpret_cast<Sample*>(samples), format.plane_size(plane).area(),
                static_cast<Sample>(1 << (format.depth - 1)));
  });
}

}  // namespace twinproof::video
