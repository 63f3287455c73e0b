#include "kernels/video/metrics/ciede/ciede.h"

#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::ciede {
namespace {

constexpr std::array kFeatures = {Feature{"ciede2000", "ciede2000"}};

class Ciede final : public MetricWith<Settings> {
 public:
  Ciede(const Options& /*options*/, const Format& format)
      : MetricWith({format, 1.0F / static_cast<float>(1 << (format.depth - 8))}) {}

  Needs needs() const override { return {first_planes(kPlanes), first_planes(kPlanes)}; }
  std::vector<std::string> sum_names() const override { return {"difference"}; }

  /// Equal pictures score infinity.
  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const double mean =
        static_cast<double>(sums[0]) / static_cast<double>(settings().format.size.area() << kFractionBits);
    scores.add("ciede2000", frame, 45 - 20 * numeric::log10(mean));
  }
};

constexpr std::array kGateWidths = {64, 128};
constexpr std::array kGateHeights = {16, 32};

}  // namespace

MetricInfo info() {
  return {"ciede", {}, kFeatures, configure<Ciede>, {{}, kGateWidths, kGateHeights, {160, 48}}};
}

}  // namespace twinproof::video::ciede
