#include "kernels/video/metrics/adm/adm.h"

#include <algorithm>
#include <cmath>

#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/adm/scoring.h"
#include "kernels/video/metrics/adm/sensitivity.h"

namespace twinproof::video::adm {
namespace {

using numeric::ceil_log2;

constexpr std::array kOptions = {
    kDiagonalFactor,
    Option::integer("adm_csf_mode", "csf", 0, 0, 3),
    kFactor,
    kLossWeight,
    kGainLimit,
    kLeastAdm3,
    kNoiseWeight,
    kViewingDistance,
    Option::integer("adm_ref_display_height", "rdh", 1080, 1, 4320),
    Option::flag("adm_skip_aim"),
    kSkipScale0,
    Option::more_keys("debug"),
};

constexpr std::array kFeatures = {
    Feature{"VMAF_integer_feature_adm2_score", "integer_adm2"},
    Feature{"VMAF_integer_feature_aim_score", "integer_aim"},
    Feature{"VMAF_integer_feature_adm3_score", "integer_adm3"},
    Feature{"integer_adm_scale0", "integer_adm_scale0"},
    Feature{"integer_adm_scale1", "integer_adm_scale1"},
    Feature{"integer_adm_scale2", "integer_adm_scale2"},
    Feature{"integer_adm_scale3", "integer_adm_scale3"},
};

/// The shifts grow with the size, which keeps every sum within 64 bits.
void set_shifts(Scale& scale, int index) {
  const Size region{scale.region.width(), scale.region.height()};
  for (int band = 0; band < kBands; ++band) {
    for (int part = 0; part < kMaskedParts; ++part) {
      scale.term_shifts[sum_index(part, band)] = ceil_log2(scale.band.width) - (index > 0           ? 0
                                                                                : band == kDiagonal ? 3
                                                                                                    : 4);
      scale.row_shifts[sum_index(part, band)] = ceil_log2(scale.band.height);
    }
    scale.term_shifts[sum_index(kReference, band)] = index > 0 ? ceil_log2(region.width) : 0;
    scale.row_shifts[sum_index(kReference, band)] =
        index > 0 ? ceil_log2(region.height) : std::max(0, ceil_log2(region.area()) - 20);
  }
}

Settings settings_for(const Options& options, const Format& format, const Weights& weights) {
  require_size(format, 0, kLeastSide);
  const double gain_limit = options.real("adm_enhn_gain_limit");
  Settings settings{format,
                    {},
                    gain_limit,
                    gain_limit == std::floor(gain_limit) ? static_cast<int32_t>(gain_limit) : 0,
                    !options.flag("adm_skip_aim")};
  for (int s = 0; s < kScales; ++s) {
    Scale& scale = settings.scales[s];
    scale = {geometry_of(format.size, s, options.flag(kSkipScale0.name))};
    for (int band = 0; band < kBands; ++band) scale.weights[band] = weights[s][band].fixed;
    set_shifts(scale, s);
  }
  return settings;
}

class Adm final : public MetricWith<Settings> {
 public:
  Adm(const Options& options, const Format& format) : Adm(options, format, contrast_weights(options)) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int scale = 0; scale < kScales; ++scale) {
      for (int i = 0; i < kSumsPerScale; ++i) names.push_back(sum_name(scale, i));
    }
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    std::array<Visible, kScales> scales;
    for (int s = 0; s < kScales; ++s) {
      std::array<float, kSumsPerScale> cubes;
      for (int i = 0; i < kSumsPerScale; ++i)
        cubes[i] = real_value(s, i / kBands, i % kBands, sums[s * kSumsPerScale + i]);
      scales[s] = visible_in(settings().scales[s].region, cubes, 3, noise_weight_);
    }
    const Detail detail(scales, settings().format.size);
    const double aim = detail.total[kReference] == 0 ? 0 : detail.total[kAdditive] / detail.total[kReference];

    scores.add("integer_adm2", frame, detail.adm2());
    scores.add("integer_aim", frame, aim);
    scores.add("integer_adm3", frame, std::max(detail.blend(aim, loss_weight_), least_adm3_));
    detail.add_ratios("integer_adm", frame, scores);
    if (!debug_) return;
    scores.add("integer_adm", frame, detail.adm2());
    detail.add_numerators_and_denominators("integer_adm", frame, scores);
  }

 private:
  Adm(const Options& options, const Format& format, const Weights& weights)
      : MetricWith(settings_for(options, format, weights)),
        weights_(weights),
        noise_weight_(options.real(kNoiseWeight.name)),
        loss_weight_(options.real(kLossWeight.name)),
        least_adm3_(options.real(kLeastAdm3.name)),
        debug_(options.flag("debug")) {}

  /// A sum of cubes in real units.
  float real_value(int s, int part, int band, Sum sum) const {
    constexpr std::array kReferenceBits = {18, 32, 27, 23};
    const std::array masked_bits = {band == kDiagonal ? 57 : 52, 45, 39, 36};
    const Scale& scale = settings().scales[s];
    const int shifted = scale.term_shifts[sum_index(part, band)] + scale.row_shifts[sum_index(part, band)];
    if (part == kReference) {
      const double weight = weights_[s][band].real;
      return static_cast<float>(std::ldexp(static_cast<double>(sum), shifted - kReferenceBits[s]) *
                                (weight * weight * weight));
    }
    // Scale 0 is rounded twice.
    const float narrowed = s == 0 ? static_cast<float>(static_cast<double>(sum)) : static_cast<float>(sum);
    return std::ldexp(narrowed, shifted - masked_bits[s]);
  }

  Weights weights_;
  double noise_weight_;
  double loss_weight_;
  double least_adm3_;
  bool debug_;
};

constexpr auto kGateOptions = std::to_array<std::string_view>(
    {"adm_enhn_gain_limit=1", "adm_enhn_gain_limit=1..3", "adm_skip_scale0=true", "adm_skip_aim=true",
     "adm_csf_mode=2:adm_enhn_gain_limit=7",
     "adm_csf_mode=1:adm_csf_scale=0.002893:adm_csf_diag_scale=0.001586"});
constexpr std::array kGateWidths = {64, 122, 240, 248, 480, 496, 960};
constexpr std::array kGateHeights = {28, 32, 64, 128, 240};

}  // namespace

MetricInfo info() {
  return {"adm", kOptions, kFeatures, configure<Adm>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::adm
