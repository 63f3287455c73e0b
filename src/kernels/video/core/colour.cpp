#include "kernels/video/core/colour.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr std::array<std::string_view, 3> kRanges = {"untagged", "limited", "full"};
constexpr std::array<std::string_view, 5> kMatrices = {"untagged", "bt709", "bt601", "bt2020", "another"};
constexpr std::array<std::string_view, 4> kTransfers = {"untagged", "sdr", "pq", "hlg"};
constexpr std::array<std::string_view, 4> kGamuts = {"untagged", "bt709", "p3", "bt2020"};

struct LumaWeights {
  double red;
  double blue;
};

LumaWeights weights_of(Matrix matrix) {
  if (matrix == Matrix::kBt601) return {0.299, 0.114};
  return matrix == Matrix::kBt2020 ? LumaWeights{0.2627, 0.0593} : LumaWeights{0.2126, 0.0722};
}

template <class Tag, size_t kCount>
void take(const std::array<std::string_view, kCount>& names, const std::string& word, Tag& tag) {
  if (const auto* found = std::ranges::find(names, word); found != names.end())
    tag = static_cast<Tag>(found - names.begin());
}

}  // namespace

void Colour::state(std::string_view tags) {
  const std::vector<std::string> known = {"limited", "full", "bt601", "bt709", "bt2020", "sdr", "pq", "hlg"};
  for (const std::string& word : base::split(tags, ',')) {
    if (std::ranges::count(known, word) == 0)
      throw Error(fmt::format("the tag '{}' is unknown; {}", word, base::suggest(word, known)));
    take(kRanges, word, range);
    take(kMatrices, word, matrix);
    take(kTransfers, word, transfer);
  }
}

std::string_view name_of(Range range) { return kRanges.at(static_cast<size_t>(range)); }
std::string_view name_of(Matrix matrix) { return kMatrices.at(static_cast<size_t>(matrix)); }
std::string_view name_of(Transfer transfer) { return kTransfers.at(static_cast<size_t>(transfer)); }
std::string_view name_of(Gamut gamut) { return kGamuts.at(static_cast<size_t>(gamut)); }

MatrixChange change_between(Matrix from, Matrix to) {
  MatrixChange change = {{{0, 0}, {1, 0}, {0, 1}}};
  if (from == to) return change;
  const LumaWeights a = weights_of(from);
  const LumaWeights b = weights_of(to);
  for (size_t chroma = 0; chroma < 2; ++chroma) {
    // This is the colour that has no luma, and 1 in this chroma channel alone.
    const double blue = chroma == 0 ? 2 * (1 - a.blue) : 0;
    const double red = chroma == 1 ? 2 * (1 - a.red) : 0;
    const double green = -(a.red * red + a.blue * blue) / (1 - a.red - a.blue);
    const double luma = b.red * red + (1 - b.red - b.blue) * green + b.blue * blue;
    change[0][chroma] = luma;
    change[1][chroma] = (blue - luma) / (2 * (1 - b.blue));
    change[2][chroma] = (red - luma) / (2 * (1 - b.red));
  }
  return change;
}

int encoding_of(const Colour& colour) {
  const bool is_known = colour.matrix == Matrix::kBt601 || colour.matrix == Matrix::kBt2020;
  const auto is_it = [&](const Colour& encoding) {
    return (encoding.range == Range::kFull) == (colour.range == Range::kFull) &&
           encoding.matrix == (is_known ? colour.matrix : Matrix::kBt709);
  };
  return static_cast<int>(std::ranges::find_if(kEncodings, is_it) - kEncodings.begin());
}

}  // namespace twinproof::video
