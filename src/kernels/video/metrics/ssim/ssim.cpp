#include "kernels/video/metrics/ssim/ssim.h"

#include "kernels/video/core/metric.h"

namespace twinproof::video::ssim {
namespace {

float stabiliser(double fraction_of_peak, int depth) {
  const double level = fraction_of_peak * ((1 << depth) - 1);
  return static_cast<float>(level * level);
}

double total_weight(int length) {
  double total = 0;
  for (int at = 0; at < length; ++at) total += axis_weight(at, length);
  return total;
}

class Ssim final : public MetricWith<Settings> {
 public:
  Ssim(const Options& /*options*/, const Format& format)
      : MetricWith({format, stabiliser(0.01, format.depth), stabiliser(0.03, format.depth)}),
        weight_(total_weight(format.size.width) * total_weight(format.size.height)) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }
  std::vector<std::string> sum_names() const override { return {"interior_loss", "weighted_border_loss"}; }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const double loss =
        static_cast<double>(sums[kInterior]) * kWholeWeight + static_cast<double>(sums[kWeightedBorder]);
    scores.add("ssim", frame, 1 - loss / (1 << kFractionBits) / weight_);
  }

 private:
  double weight_;  // of all pixels
};

constexpr std::array kGateWidths = {9, 184, 256};
constexpr std::array kGateHeights = {8, 64};

}  // namespace

MetricInfo info() { return {"ssim", {}, {}, configure<Ssim>, {{}, kGateWidths, kGateHeights}}; }

}  // namespace twinproof::video::ssim
