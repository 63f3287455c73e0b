#include "kernels/video/core/format.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr std::array<std::string_view, 3> kChromaNames = {"420", "422", "444"};

}  // namespace

std::string_view chroma_name(Chroma chroma) { return kChromaNames.at(static_cast<size_t>(chroma)); }

std::optional<Chroma> parse_chroma(std::string_view name) {
  for (size_t i = 0; i < kChromaNames.size(); ++i) {
    if (name == kChromaNames[i]) return static_cast<Chroma>(i);
  }
  return std::nullopt;
}

Rect parse_crop(std::string_view text) {
  std::vector<int> n;
  for (const std::string& word : base::split(text, ':'))
    n.push_back(base::parse_number<int>(word).value_or(-1));
  if (n.size() != 4 || std::min(n[0], n[1]) < 1 || std::min(n[2], n[3]) < 0 ||
      std::ranges::max(n) > kLongestSide)
    throw Error(fmt::format("a crop is WIDTH:HEIGHT:LEFT:TOP, such as 1920:800:0:140, not '{}'", text));
  return {n[2], n[3], n[2] + n[0], n[3] + n[1]};
}

std::string describe(const Format& format) {
  return fmt::format("{}x{}, {}, {} bits", format.size.width, format.size.height, chroma_name(format.chroma),
                     format.depth);
}

void check_limits(const Format& format) {
  const auto [width, height] = format.size;
  if (std::min(width, height) < 1 || std::max(width, height) > kLongestSide ||
      format.size.area() > kMostPixels) {
    throw Error(
        fmt::format("a frame of {}x{} is not supported: a side has 1 to {} pixels, and a frame at most {}",
                    width, height, kLongestSide, kMostPixels));
  }
  if (format.depth != 8 && format.depth != 10 && format.depth != 12 && format.depth != 16) {
    throw Error(fmt::format("a depth of {} bits is not supported; use 8, 10, 12 or 16", format.depth));
  }
}

}  // namespace twinproof::video
