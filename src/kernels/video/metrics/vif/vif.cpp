#include "kernels/video/metrics/vif/vif.h"

#include <fmt/format.h>

#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/vif/formulas.h"
#include "kernels/video/metrics/vif/scoring.h"
#include "numeric/elementary.h"

namespace twinproof::video::vif {
namespace {

constexpr std::array kOptions = {
    Option::more_keys("debug"),
    Option::flag("enable_chroma", "enable_chroma"),
    kGainLimit,
    kSkipScale0,
};

constexpr std::array kFeatures = {
    Feature{"VMAF_integer_feature_vif_scale0_score", "integer_vif_scale0"},
    Feature{"VMAF_integer_feature_vif_scale1_score", "integer_vif_scale1"},
    Feature{"VMAF_integer_feature_vif_scale2_score", "integer_vif_scale2"},
    Feature{"VMAF_integer_feature_vif_scale3_score", "integer_vif_scale3"},
};

constexpr std::array kPlaneSuffixes = {"", "_cb", "_cr"};

class Vif final : public MetricWith<Settings> {
 public:
  Vif(const Options& options, const Format& format)
      : MetricWith({format, options.flag("enable_chroma") ? kPlanes : 1, options.flag("vif_skip_scale0"),
                    options.real("vif_enhn_gain_limit"), log_table().data()}),
        debug_(options.flag("debug")) {
    for (int plane = 0; plane < settings().planes; ++plane) require_size(format, plane, 16);
  }

  Needs needs() const override { return {first_planes(settings().planes), first_planes(settings().planes)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int plane = 0; plane < settings().planes; ++plane) {
      for (int scale = 0; scale < kScales; ++scale) {
        for (const char* sum : {"kept", "reference", "flat_variance", "flat_pixels"}) {
          names.push_back(fmt::format("scale{}{}.{}", scale, kPlaneSuffixes[plane], sum));
        }
      }
    }
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    for (int plane = 0; plane < settings().planes; ++plane) {
      for (int scale = 0; scale < kScales; ++scale) {
        const auto [numerator, denominator] = fraction(sums, plane, scale);
        // libvmaf divides in float; chroma, which only the VMAFx fork has, is divided in double.
        const double ratio =
            plane == 0 ? double{numerator / denominator} : double{numerator} / double{denominator};
        scores.add(fmt::format("integer_vif_scale{}{}", scale, kPlaneSuffixes[plane]), frame,
                   skips(scale) ? 0 : ratio);
      }
    }
    if (!debug_) return;
    add_debug_keys(
        "integer_vif", skips(0), [&](int scale) { return fraction(sums, 0, scale); }, frame, scores);
  }

 private:
  bool skips(int scale) const { return scale == 0 && settings().skip_scale0; }

  /// Narrowed to float, as libvmaf does.
  Fraction<float> fraction(std::span<const Sum> sums, int plane, int scale) const {
    if (skips(scale)) return {};
    const auto sum = [&](SumIndex index) {
      return static_cast<double>(sums[first_sum(plane, scale) + index]);
    };
    const double flat = sum(kFlatPixels) - sum(kFlatVariance) / 16384 / 65025;
    return {static_cast<float>(sum(kKeptInformation) / kLogUnit + flat),
            static_cast<float>(sum(kReferenceInformation) / kLogUnit + sum(kFlatPixels))};
  }

  bool debug_;
};

}  // namespace

const std::array<uint16_t, kLogTableSize>& log_table() {
  // An entry steps up where 2048·log2 passes n − 1/2 − 2^-10; the 2^-10 stands for libvmaf's float logarithm.
  static const auto kTable = [] {
    std::array<uint16_t, kLogTableSize> table{};
    int i = 0;
    for (uint16_t n = 0; n <= kLogUnit; ++n) {
      const double next_step = kLogTableSize * (numeric::pow(2, (n + 0.5 - 0x1p-10) / kLogUnit) - 1);
      for (; i < kLogTableSize && i < next_step; ++i) table[i] = n;
    }
    return table;
  }();
  return kTable;
}

constexpr auto kGateOptions = std::to_array<std::string_view>(
    {"vif_enhn_gain_limit=1", "vif_enhn_gain_limit=1..3", "vif_skip_scale0=true", "enable_chroma=true"});
constexpr std::array kGateWidths = {64, 122, 152, 240, 248, 480};
constexpr std::array kGateHeights = {28, 32, 64, 118, 128, 240};

MetricInfo info() {
  return {"vif", kOptions, kFeatures, configure<Vif>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::vif
