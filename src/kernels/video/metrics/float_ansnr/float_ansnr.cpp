#include "kernels/video/metrics/float_ansnr/float_ansnr.h"

#include <algorithm>
#include <cmath>

#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::float_ansnr {
namespace {

constexpr std::array kFeatures = {Feature{"float_ansnr", "float_ansnr"}};

class FloatAnsnr final : public MetricWith<Settings> {
 public:
  FloatAnsnr(const Options& /*options*/, const Format& format) : MetricWith({format}) {
    require_size(format, 0, kRadius + 1);
  }

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }
  std::vector<std::string> sum_names() const override {
    return {"signal_low", "signal_high", "noise_low", "noise_high"};
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    constexpr double kLeastNoise = 1e-10;
    const Format& format = settings().format;
    const double level = std::ldexp(1, format.depth - 8);
    const auto energy = [&](Word low, double gain) {
      return (static_cast<double>(sums[low]) + std::ldexp(static_cast<double>(sums[low + 1]), kLowBits)) /
             (gain * gain * level * level);
    };
    const double signal = energy(kSignalLow, kReferenceGain);
    const double noise = energy(kNoiseLow, kReferenceGain * kDistortedGain);
    const double peak = ((1 << format.depth) - 1) / level;
    const double most = 6.0 * format.depth + 12;
    const auto area = static_cast<double>(format.size.area());
    scores.add("float_ansnr", frame, noise == 0 ? most : 10 * numeric::log10(signal / noise));
    scores.add("float_anpsnr", frame,
               std::min(most, 10 * numeric::log10(peak * peak * area / std::max(noise, kLeastNoise))));
  }
};

constexpr std::array kGateWidths = {252, 480};
constexpr std::array kGateHeights = {8, 128};

}  // namespace

MetricInfo info() {
  return {"float_ansnr", {}, kFeatures, configure<FloatAnsnr>, {{}, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::float_ansnr
