#include "kernels/video/io/synthetic.h"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "base/files.h"
#include "base/mapped_file.h"
#include "base/streams.h"
#include "kernels/video/core/grid.h"
#include "kernels/video/io/y4m.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

/// Values are 16-bit until they are stored; this is one 8-bit level.
constexpr int kLevel = 256;
constexpr int kBlock = 8;
constexpr std::string_view kFrameLine = "FRAME\n";

uint32_t hash(int x, int y, uint32_t seed) {
  uint32_t h = (static_cast<uint32_t>(x) * 0x9E3779B1U) ^ (static_cast<uint32_t>(y) * 0x85EBCA77U) ^
               (seed * 0xC2B2AE3DU);
  h = (h ^ h >> 15) * 0x2C1B3C6DU;
  h = (h ^ h >> 12) * 0x297A2D39U;
  return h ^ h >> 15;
}

/// Returns noise within ±128 levels that varies smoothly over 2^cell_bits pixels.
int noise(int x, int y, int cell_bits, uint32_t seed) {
  const int cell = 1 << cell_bits;
  const auto corner = [&](int dx, int dy) {
    return static_cast<int>(hash((x >> cell_bits) + dx, (y >> cell_bits) + dy, seed) >> 16);
  };
  const auto mix = [&](int a, int b, int at) { return a + ((b - a) * (at & (cell - 1)) >> cell_bits); };
  return mix(mix(corner(0, 0), corner(1, 0), x), mix(corner(0, 1), corner(1, 1), x), y) - 32768;
}

/// Returns the scene at a luma position.
int scene(const SyntheticClip& clip, int number, int plane, int x, int y) {
  const auto [width, height] = clip.format.size;
  const uint32_t seed = clip.seed * 64 + 16 * static_cast<uint32_t>(plane);
  const int u = x + 3 * number;
  const int v = y + number;
  const int contrast = plane == 0 ? 1 : 4;  // It divides the value.

  const int64_t dx = x - (width / 4 + 5 * number) % width;
  const int64_t dy = y - height / 2;
  if (49 * (dx * dx + dy * dy) < int64_t{height} * height) {
    const int stripe = ((dx + dy / 2) & 4) != 0 ? 90 * kLevel : -90 * kLevel;
    return 128 * kLevel + (stripe + noise(static_cast<int>(dx), y, 1, seed + 1) / 8) / contrast;
  }
  const uint32_t shape = hash(u >> 5, v >> 5, clip.seed);
  if (shape % 7 == 0 && (u & 31) < 24 && (v & 31) < 27)
    return 128 * kLevel + (static_cast<int>(shape >> 16) - 32768) / contrast;
  if (y < height / 3 + noise(u, 0, 6, clip.seed) * (height / 8) / 32768) {
    const auto glow = static_cast<int>(int64_t{y} * 120 * kLevel / height);
    return 128 * kLevel + (90 * kLevel - glow + noise(u, v, 7, seed + 2) / 16) / contrast;
  }
  const int ground =
      noise(u, v, 6, seed + 3) / 2 + noise(u, v, 3, seed + 4) / 4 + noise(u, v, 1, seed + 5) / 6;
  return 120 * kLevel + (ground + (static_cast<int>(hash(u, v, seed + 6) >> 16) - 32768) / 24) / contrast;
}

/// `clean` gives the undamaged value at a position of a plane of that size.
template <class Plane>
int damaged(const Plane& clean, Size size, int x, int y, uint32_t seed) {
  const auto at = [&](int i, int j) {
    return clean(std::clamp(i, 0, size.width - 1), std::clamp(j, 0, size.height - 1));
  };
  const int value = clean(x, y);
  const int blurred = (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) + 4 * value) / 8;
  const int block_centre = at(x / kBlock * kBlock + kBlock / 2, y / kBlock * kBlock + kBlock / 2);
  const uint32_t choice = hash(x / kBlock, y / kBlock, seed);
  const int step = static_cast<int>(2 + (choice >> 8) % 9) * kLevel;
  switch (choice % 8) {
    case 0:
      return value;
    case 1:
      return value + (value - blurred);
    case 2:
      return (3 * blurred + block_centre) / 4;
    case 3:
      return blurred + (static_cast<int>(hash(x, y, seed) >> 16) - 32768) / 32;
    case 4:
    case 5:
      return blurred;
    default:
      return block_centre + (blurred - block_centre) / step * step;
  }
}

int stored_sample(int value, const Format& format) {
  return std::clamp(value, 0, 65535) >> (16 - format.depth);
}

/// Tests quickly, on samples scattered over the luma plane, whether `frame` may be that side's first.
bool may_start_with(const SyntheticClip& clip, size_t side, std::string_view frame) {
  constexpr int kProbes = 64;
  const Format& format = clip.format;
  const auto clean = [&](int x, int y) { return scene(clip, 0, 0, x, y); };
  for (int probe = 0; probe < kProbes; ++probe) {
    const auto x = static_cast<int>(hash(probe, 0, 1) % static_cast<uint32_t>(format.size.width));
    const auto y = static_cast<int>(hash(0, probe, 2) % static_cast<uint32_t>(format.size.height));
    const int sample =
        stored_sample(side == 0 ? clean(x, y) : damaged(clean, format.size, x, y, clip.seed), format);
    const size_t at = y * format.row_bytes(0) + static_cast<size_t>(x) * format.sample_bytes();
    if (frame[at] != static_cast<char>(sample)) return false;
  }
  return true;
}

/// `frames` is what follows a file's header.
bool is_side_of(const SyntheticClip& clip, size_t side, std::string_view frames) {
  if (!may_start_with(clip, side, frames.substr(kFrameLine.size()))) return false;
  for (int number = 0; !frames.empty(); ++number) {
    const std::vector<std::byte> bytes = std::move(clip.frame(number)[side]);
    for (const std::string_view part :
         {kFrameLine, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}) {
      if (!frames.starts_with(part)) return false;
      frames.remove_prefix(part.size());
    }
  }
  return true;
}

/// Says whether we can make every byte of `text` again. A clip does not record its seed, so small ones are
/// tried too.
bool is_synthetic(std::string_view text, uint32_t seed) {
  constexpr uint32_t kSeedsTried = 1 << 16;
  const std::string_view line = text.substr(0, text.substr(0, kLongestY4mLine).find('\n') + 1);
  if (!line.starts_with(kY4mMagic)) return false;
  Format format;
  try {
    format = parse_y4m_header(line.substr(0, line.size() - 1)).format;
    check_limits(format);
  } catch (const Error&) {
    return false;
  }
  const std::string_view frames = text.substr(line.size());
  if (line != y4m_header(format) || frames.size() < kFrameLine.size() + format.frame_bytes()) return false;
  const auto is_from = [&](uint32_t tried) {
    return is_side_of({format, tried}, 0, frames) || is_side_of({format, tried}, 1, frames);
  };
  if (is_from(seed)) return true;
  for (uint32_t tried = 0; tried < kSeedsTried; ++tried) {
    if (is_from(tried)) return true;
  }
  return false;
}

void check_replaceable(const std::filesystem::path& file, uint32_t seed) {
  std::error_code absent;
  if (!is_regular_file(file, absent) || base::descriptor_named(file) || file_size(file) == 0) return;
  if (!is_synthetic(base::MappedFile::open(file).bytes(), seed))
    throw Error(file.string() +
                " exists, and is not known to be a synthetic clip; name another file, or remove it first");
}

}  // namespace

std::array<std::vector<std::byte>, 2> SyntheticClip::frame(int number) const {
  std::array<std::vector<std::byte>, 2> bytes;
  bytes.fill(std::vector<std::byte>(format.frame_bytes()));
  size_t first = 0;
  for (int plane = 0; plane < kPlanes; first += format.plane_bytes(plane++)) {
    const Size size = format.plane_size(plane);
    const int across = plane > 0 && format.chroma != Chroma::k444 ? 2 : 1;
    const int down = plane > 0 && format.chroma == Chroma::k420 ? 2 : 1;
    Grid<int> clean(size);
    tbb::parallel_for(0, size.height, [&](int y) {
      for (int x = 0; x < size.width; ++x) clean(x, y) = scene(*this, number, plane, x * across, y * down);
    });
    tbb::parallel_for(0, size.height, [&](int y) {
      for (int x = 0; x < size.width; ++x) {
        const size_t at =
            first + y * format.row_bytes(plane) + static_cast<size_t>(x) * format.sample_bytes();
        const std::array values = {clean(x, y),
                                   damaged(clean, size, x, y, seed + 977 * static_cast<uint32_t>(number))};
        for (size_t side = 0; side < 2; ++side) {
          const int sample = stored_sample(values[side], format);
          bytes[side][at] = static_cast<std::byte>(sample);
          if (format.depth > 8) bytes[side][at + 1] = static_cast<std::byte>(sample >> 8);
        }
      }
    });
  }
  return bytes;
}

void SyntheticClip::write_y4m(int frames, const std::filesystem::path& reference,
                              const std::filesystem::path& distorted) const {
  check_limits(format);
  for (const std::filesystem::path& file : {reference, distorted}) check_replaceable(file, seed);
  std::array files = {base::AtomicFile(reference), base::AtomicFile(distorted)};
  for (base::AtomicFile& file : files) file.write(y4m_header(format));
  for (int number = 0; number < frames; ++number) {
    const auto bytes = frame(number);
    for (size_t side = 0; side < 2; ++side) {
      files[side].write(kFrameLine);
      files[side].write({reinterpret_cast<const char*>(bytes[side].data()), bytes[side].size()});
    }
  }
  for (base::AtomicFile& file : files) file.commit();
}

}  // namespace twinproof::video
