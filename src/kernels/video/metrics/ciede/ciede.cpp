#include "kernels/video/metrics/ciede/ciede.h"

#include "kernels/video/core/colour.h"
#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::ciede {
namespace {

constexpr std::array kFeatures = {Feature{"ciede2000", "ciede2000"}};

constexpr std::array kOptions = {kEncodingOption};

/// libvmaf's factors are those of analogue BT.709. Another matrix is first changed to BT.709, so that a
/// picture has the same colours in any encoding.
Decoding decoding_for(const Colour& encoding, int depth) {
  constexpr std::array<std::array<float, 2>, 3> kFactors = {
      {{0, 1.28033F}, {-0.21482F, -0.38059F}, {2.12798F, 0}}};
  const float unit = 1.0F / static_cast<float>(1 << (depth - 8));
  const float peak = static_cast<float>((1 << depth) - 1) * unit;
  const bool is_full = encoding.range == Range::kFull;
  Decoding decoding{unit, is_full ? 0.0F : 16.0F, 1 / (is_full ? peak : 219)};
  const MatrixChange change = change_between(encoding.matrix, Matrix::kBt709);
  for (size_t channel = 0; channel < 3; ++channel) {
    for (size_t k = 0; k < 2; ++k) {
      const double gain =
          change[0][k] + kFactors[channel][0] * change[1][k] + kFactors[channel][1] * change[2][k];
      decoding.chroma_gains[channel][k] = static_cast<float>(gain) / (is_full ? peak : 224);
    }
  }
  return decoding;
}

class Ciede final : public MetricWith<Settings> {
 public:
  Ciede(const Options& options, const Format& format)
      : MetricWith(
            {format, decoding_for(kEncodings.at(options.integer(kEncodingOption.name)), format.depth)}) {}

  Needs needs() const override { return {first_planes(kPlanes), first_planes(kPlanes)}; }
  std::vector<std::string> sum_names() const override { return {"difference"}; }

  /// Equal pictures score infinity.
  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const double mean =
        static_cast<double>(sums[0]) / static_cast<double>(settings().format.size.area() << kFractionBits);
    scores.add("ciede2000", frame, 45 - 20 * numeric::log10(mean));
  }
};

constexpr auto kGateOptions = std::to_array<std::string_view>({"yuv_matrix=1..5"});
constexpr std::array kGateWidths = {64, 128};
constexpr std::array kGateHeights = {16, 32};

}  // namespace

MetricInfo info() {
  return {
      "ciede", kOptions, kFeatures, configure<Ciede>, {kGateOptions, kGateWidths, kGateHeights, {160, 48}}};
}

}  // namespace twinproof::video::ciede
