#include "kernels/video/metrics/float_adm/float_adm.h"

#include <fmt/format.h>

#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/adm/scoring.h"
#include "kernels/video/metrics/adm/sensitivity.h"

namespace twinproof::video::float_adm {
namespace {

constexpr Option weight_option(std::string_view name) {
  return Option::real(name, name.substr(4), -1, -1, 10);
}

constexpr std::array kOptions = {
    Option::flag("adm_adm3_apply_hm", "aah"),
    Option::integer("adm_bypass_cm", "bcm", 0, 0, 1),
    adm::kDiagonalFactor,
    Option::integer("adm_csf_mode", "csf", 0, 0, 9),
    adm::kFactor,
    adm::kLossWeight,
    adm::kGainLimit,
    weight_option("adm_f1s0"),
    weight_option("adm_f1s1"),
    weight_option("adm_f1s2"),
    weight_option("adm_f1s3"),
    weight_option("adm_f2s0"),
    weight_option("adm_f2s1"),
    weight_option("adm_f2s2"),
    weight_option("adm_f2s3"),
    adm::kLeastAdm3,
    adm::kNoiseWeight,
    adm::kViewingDistance,
    Option::real("adm_p_norm", "apn", 3, 1, 20),
    Option::integer("adm_ref_display_height", "rdf", 1080, 1, 4320),
    Option::integer("adm_skip_aim_scale", "sasc", -1, 0, 3),
    adm::kSkipScale0,
    Option::more_keys("debug"),
};

constexpr std::array kFeatures = {
    Feature{"VMAF_feature_adm2_score", "adm2"},
    Feature{"VMAF_feature_aim_score", "aim"},
    Feature{"VMAF_feature_adm3_score", "adm3"},
    Feature{"VMAF_feature_adm_scale0_score", "adm_scale0"},
    Feature{"VMAF_feature_adm_scale1_score", "adm_scale1"},
    Feature{"VMAF_feature_adm_scale2_score", "adm_scale2"},
    Feature{"VMAF_feature_adm_scale3_score", "adm_scale3"},
};

Settings settings_for(const Options& options, const Format& format) {
  require_size(format, 0, adm::kLeastSide);
  const bool masks = options.integer("adm_bypass_cm") == 0;
  Settings settings{format, {}};
  for (int s = 0; s < kScales; ++s) {
    const auto weight = [&](bool diagonal) {
      const double given = options.real(fmt::format("adm_f{}s{}", diagonal ? 2 : 1, s));
      return given >= 0 ? static_cast<float>(given) : adm::float_contrast_weight(options, s, diagonal);
    };
    const float straight = weight(false);
    settings.scales[s] = {adm::geometry_of(format.size, s, options.flag(adm::kSkipScale0.name)),
                          {straight, straight, weight(true)},
                          static_cast<float>(options.real(adm::kGainLimit.name)),
                          masks ? 1.0F / 30 : 0,
                          masks ? 1.0F / 15 : 0,
                          static_cast<float>(options.real("adm_p_norm"))};
  }
  return settings;
}

class FloatAdm final : public MetricWith<Settings> {
 public:
  FloatAdm(const Options& options, const Format& format)
      : MetricWith(settings_for(options, format)),
        norm_(options.real("adm_p_norm")),
        noise_weight_(options.real(adm::kNoiseWeight.name)),
        loss_weight_(options.real(adm::kLossWeight.name)),
        least_adm3_(options.real(adm::kLeastAdm3.name)),
        scale_without_aim_(options.integer("adm_skip_aim_scale")),
        harmonic_(options.flag("adm_adm3_apply_hm")),
        debug_(options.flag("debug")) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int i = 0; i < kScales * kSumsPerScale; ++i) {
      const std::string name = adm::sum_name(i / kSumsPerScale, i % kSumsPerScale);
      for (int digit = 0; digit < kDigits; ++digit) names.push_back(fmt::format("{}.digit{}", name, digit));
    }
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    std::array<adm::Visible, kScales> scales;
    for (int s = 0; s < kScales; ++s) {
      std::array<float, kSumsPerScale> powers;
      for (int i = 0; i < kSumsPerScale; ++i) powers[i] = rounded(&sums[s * kDigitsPerScale + i * kDigits]);
      scales[s] = adm::visible_in(settings().scales[s].region, powers, norm_, noise_weight_);
    }
    const adm::Detail detail(scales, settings().format.size);
    const double adm2 = detail.adm2();
    const double aim = aim_of(detail);
    // As in libvmaf, the harmonic mean is of aim and not of 1 − aim, so it is 0 for identical pictures.
    const double blend = harmonic_ ? 2 * adm2 * aim / (adm2 + aim) : detail.blend(aim, loss_weight_);

    scores.add("adm2", frame, adm2);
    scores.add("aim", frame, aim);
    scores.add("adm3", frame, blend > least_adm3_ ? blend : least_adm3_);
    detail.add_ratios("adm", frame, scores);
    if (!debug_) return;
    scores.add_without_suffix("adm", frame, adm2);
    detail.add_numerators_and_denominators("adm", frame, scores);
  }

 private:
  double aim_of(const adm::Detail& detail) const {
    if (detail.total[kReference] == 0) return 0;
    double additive = 0;
    double reference = 0;
    for (int s = 0; s < kScales; ++s) {
      if (s == scale_without_aim_) continue;
      additive += detail.scales[s][kAdditive];
      reference += detail.scales[s][kReference];
    }
    return additive / reference < 1 ? additive / reference : 1;
  }

  double norm_;
  double noise_weight_;
  double loss_weight_;
  double least_adm3_;
  int scale_without_aim_;
  bool harmonic_;
  bool debug_;
};

/// The last two reach infinite and subnormal terms.
constexpr auto kGateOptions = std::to_array<std::string_view>(
    {"adm_enhn_gain_limit=1..3", "adm_skip_scale0=true", "adm_bypass_cm=1", "adm_p_norm=1..20",
     "adm_csf_mode=1:adm_p_norm=20", "adm_f1s0=1e-14:adm_f2s0=1e-14:adm_f2s1=0"});
constexpr std::array kGateWidths = {60, 120, 240, 464};
constexpr std::array kGateHeights = {28, 56, 152};

}  // namespace

MetricInfo info() {
  return {"float_adm", kOptions, kFeatures, configure<FloatAdm>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::float_adm
