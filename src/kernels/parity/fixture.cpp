#include "kernels/parity/fixture.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kernels/video/core/format.h"
#include "kernels/video/io/synthetic.h"
#include "twinproof/error.h"

namespace twinproof::parity {
namespace {

constexpr std::array<std::string_view, kContents> kContentNames = {"gradient",     "scene",
                                                                   "noise",        "unrelated-noise",
                                                                   "bands",        "flat",
                                                                   "identical",    "saturated",
                                                                   "chequers",     "stripes",
                                                                   "blocks",       "binary-noise",
                                                                   "border-pixel", "last-row-and-column",
                                                                   "low-bits"};

/// One plane of one picture.
struct Painter {
  Content content;
  uint32_t seed;
  video::Size size;
  int depth;
  int side;
  int frame;
  int plane;

  int top() const { return (1 << depth) - 1; }
  int white_if(bool is_white) const { return is_white ? top() : 0; }
  int from_8_bits(int level) const { return level << (depth - 8); }

  /// In [0, range). Equal in both pictures for an equal `stream`.
  int random(int stream, int x, int y, int range) const {
    return static_cast<int>(mix(mix(seed, (stream * 16 + frame) * 4 + plane), y << 16 | x) % range);
  }

  bool is_chosen_border_pixel(int x, int y) const {
    const uint32_t place = mix(seed, 0);
    const auto along = [&](int length) {
      const uint32_t where = place / 4 % 4;  // half of them are corners
      return where == 0 ? 0 : where == 1 ? length - 1 : static_cast<int>(place / 16 % length);
    };
    if (place % 2 == 0) return x == along(size.width) && y == (place % 4 == 0 ? 0 : size.height - 1);
    return y == along(size.height) && x == (place % 4 == 1 ? 0 : size.width - 1);
  }

  int at(int x, int y) const {
    switch (content) {
      case Content::kGradient:
        return from_8_bits((x + (plane + 1) * y + 3 * frame + side * ((x * y + frame) % 7)) % 256);
      case Content::kNoise:
        return random(0, x, y, top() + 1) + side * (random(1, x, y, top() / 4) - top() / 8);
      case Content::kUnrelatedNoise:
        return random(side, x, y, top() + 1);
      case Content::kBands: {
        const int width = 3 + static_cast<int>(seed % 14);
        const int band = (x + y / 2 + frame + side * 2) / width + (random(side, x, y, 64) == 0 ? 1 : 0);
        return from_8_bits(20 + static_cast<int>(seed % 60)) + (band % 40 << std::max(depth - 10, 0));
      }
      case Content::kFlat:
        return random(side, 0, 0, top() + 1);
      case Content::kIdentical:
        return random(0, x / 3, y / 3, top() + 1);
      case Content::kSaturated:
        return white_if(seed % 4 == 3 || (side + frame) % 2 == 1);
      case Content::kChequers:
        return white_if((side + frame + x + y) % 2 == 1);
      case Content::kStripes:
        return white_if(((seed % 2 == 0 ? x : y) / 2 + frame + side * (seed / 2 % 2)) % 2 == 1);
      case Content::kBlocks:
        return white_if(seed % 2 == 0 ? (side + frame + x / 4 + y / 4) % 2 == 1
                                      : ((x + side + frame) / 8 + y / 16) % 2 == 1);
      case Content::kBinaryNoise:
        return white_if(random(side, x >> seed % 5, y >> seed % 5, 2) == 1);
      case Content::kBorderPixel:
        return (side + frame) % 2 == 1 && is_chosen_border_pixel(x, y) ? top() : from_8_bits(100);
      case Content::kLastRowAndColumn:
        return white_if(side == 0 && frame % 2 == 1 && (x == size.width - 1 || y == size.height - 1));
      case Content::kLowBits:
        return from_8_bits(128) + (y >= size.height / 2 ? (x * (frame + 1) + side * y) % 4 : 0);
      case Content::kScene:
        break;
    }
    return 0;
  }

  std::vector<std::byte> paint() const {
    std::vector<std::byte> bytes(static_cast<size_t>(size.area()) * (depth > 8 ? 2 : 1));
    std::byte* next = bytes.data();
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const int sample = std::clamp(at(x, y), 0, top());
        *next++ = static_cast<std::byte>(sample);
        if (depth > 8) *next++ = static_cast<std::byte>(sample >> 8);
      }
    }
    return bytes;
  }
};

}  // namespace

uint32_t mix(uint32_t a, uint32_t b) {
  // The finaliser of SplitMix64.
  uint64_t z = (uint64_t{a} << 32 | b) + 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return static_cast<uint32_t>(z >> 32);
}

FramePair Fixture::frame(int number) const {
  FramePair pair;
  const auto scene = content == Content::kScene ? video::SyntheticClip{format, seed}.frame(number)
                                                : std::array<std::vector<std::byte>, 2>{};
  for (int side = 0; side < 2; ++side) {
    const std::byte* next = scene[side].data();
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      if (content == Content::kScene) {
        pair[side][plane].assign(next, next + format.plane_bytes(plane));
        next += format.plane_bytes(plane);
      } else {
        pair[side][plane] =
            Painter{content, seed, format.plane_size(plane), format.depth, side, number, plane}.paint();
      }
    }
  }
  return pair;
}

std::string Fixture::text() const {
  return fmt::format("{}x{},{},{},{},{}", format.size.width, format.size.height,
                     video::chroma_name(format.chroma), format.depth,
                     kContentNames[static_cast<size_t>(content)], seed);
}

Fixture Fixture::parse(std::string_view text) {
  std::vector<std::string> fields = base::split(text, ',');
  fields.resize(5);
  std::vector<std::string> sides = base::split(fields[0], 'x');
  sides.resize(2);
  const auto whole = [](const std::string& field) { return base::parse_number<int>(field).value_or(0); };
  const auto content = std::ranges::find(kContentNames, fields[3]) - kContentNames.begin();
  const Fixture fixture{{{whole(sides[0]), whole(sides[1])},
                         whole(fields[2]),
                         video::parse_chroma(fields[1]).value_or(video::Chroma::k420)},
                        static_cast<Content>(content % kContents),
                        base::parse_number<uint32_t>(fields[4]).value_or(0)};
  if (fixture.text() != text) {
    throw Error(
        fmt::format("'{}' is no fixture. One reads like {}: size, chroma, depth, content ({}) and seed", text,
                    Fixture{{{256, 144}}}.text(), fmt::join(kContentNames, ", ")));
  }
  video::check_limits(fixture.format);
  return fixture;
}

}  // namespace twinproof::parity
