#include "video/metrics/adm/adm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "numeric/elementary.h"
#include "video/metric.h"
#include "video/metrics/adm/sensitivity.h"

namespace twinproof::video::adm {
namespace {

using numeric::ceil_log2;

constexpr std::array kOptions = {
    Option::real("adm_csf_diag_scale", "scfd", 1, 0, 50),
    Option::integer("adm_csf_mode", "csf", 0, 0, 3),
    Option::real("adm_csf_scale", "scf", 1, 0, 50),
    Option::real("adm_dlm_weight", "dlmw", 0.5, 0, 1),
    Option::real("adm_enhn_gain_limit", "egl", 100, 1, 100),
    Option::real("adm_min_val", "min", 0, 0, 1),
    Option::real("adm_noise_weight", "nw", 0.03125, 0, 1500),
    Option::real("adm_norm_view_dist", "nvd", 3, 0.75, 24),
    Option::integer("adm_ref_display_height", "rdh", 1080, 1, 4320),
    Option::flag("adm_skip_aim"),
    Option::flag("adm_skip_scale0", "ssz"),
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

Rect region_of(Size band) {
  const auto margin = [](int length) { return std::max(0, (length - 5) / 10); };
  return {margin(band.width), margin(band.height), band.width - margin(band.width),
          band.height - margin(band.height)};
}

/// The region with its ring of neighbours, and the inputs of the next scale's `next_needed`.
Rect needed_of(const Scale& scale, const Rect* next_needed) {
  const Rect& r = scale.region;
  Rect needed{r.left - 1, r.top - 1, r.right + 1, r.bottom + 1};
  if (next_needed != nullptr) {
    const Rect inputs{2 * next_needed->left - 1, 2 * next_needed->top - 1, 2 * next_needed->right + 1,
                      2 * next_needed->bottom + 1};
    needed = {std::min(needed.left, inputs.left), std::min(needed.top, inputs.top),
              std::max(needed.right, inputs.right), std::max(needed.bottom, inputs.bottom)};
  }
  return {std::max(needed.left, 0), std::max(needed.top, 0), std::min(needed.right, scale.band.width),
          std::min(needed.bottom, scale.band.height)};
}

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
  require_size(format, 0, 17);
  const double gain_limit = options.real("adm_enhn_gain_limit");
  Settings settings{format,
                    {},
                    gain_limit,
                    gain_limit == std::floor(gain_limit) ? static_cast<int32_t>(gain_limit) : 0,
                    !options.flag("adm_skip_aim")};
  for (int s = kScales - 1; s >= 0; --s) {
    Scale& scale = settings.scales[s];
    scale.band = {numeric::ceil_div(format.size.width, 2 << s),
                  numeric::ceil_div(format.size.height, 2 << s)};
    scale.region = region_of(scale.band);
    scale.needed = needed_of(scale, s + 1 < kScales ? &settings.scales[s + 1].needed : nullptr);
    for (int band = 0; band < kBands; ++band) scale.weights[band] = weights[s][band].fixed;
    set_shifts(scale, s);
  }
  if (options.flag("adm_skip_scale0")) settings.scales[0].region = {};
  return settings;
}

/// libvmaf's cube root is a power of the float nearest to 1/3, which gives other floats than a true one.
float root(float x) { return static_cast<float>(numeric::pow(x, 1.0F / 3)); }

/// What is visible of the restored, the additive and the reference's detail.
using Visible = std::array<double, 3>;

class Adm final : public MetricWith<Settings> {
 public:
  Adm(const Options& options, const Format& format) : Adm(options, format, contrast_weights(options)) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int scale = 0; scale < kScales; ++scale) {
      for (const char* part : {"restored", "additive", "reference"}) {
        for (const char band : {'h', 'v', 'd'})
          names.push_back(fmt::format("scale{}.{}_{}", scale, part, band));
      }
    }
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    std::array<Visible, kScales> scales;
    Visible total{};
    for (int s = 0; s < kScales; ++s) {
      scales[s] = visible(s, sums.subspan(size_t{kSumsPerScale} * s, kSumsPerScale));
      for (size_t part = 0; part < total.size(); ++part) total[part] += scales[s][part];
    }
    const double negligible = 1e-10 * static_cast<double>(settings().format.size.area()) / (1920 * 1080);
    const double numerator = total[kRestored] < negligible ? 0 : total[kRestored];
    const double denominator = total[kReference] < negligible ? 0 : total[kReference];
    const double adm2 = denominator == 0 ? 1 : numerator / denominator;
    const double aim = denominator == 0 ? 0 : total[kAdditive] / denominator;

    scores.add("integer_adm2", frame, adm2);
    scores.add("integer_aim", frame, aim);
    scores.add("integer_adm3", frame,
               std::max(adm2 * loss_weight_ + (1 - aim) * (1 - loss_weight_), least_adm3_));
    for (int s = 0; s < kScales; ++s) {
      scores.add(fmt::format("integer_adm_scale{}", s), frame, scales[s][kRestored] / scales[s][kReference]);
    }
    if (!debug_) return;
    scores.add("integer_adm", frame, adm2);
    scores.add("integer_adm_num", frame, numerator);
    scores.add("integer_adm_den", frame, denominator);
    for (int s = 0; s < kScales; ++s) {
      scores.add(fmt::format("integer_adm_num_scale{}", s), frame, scales[s][kRestored]);
      scores.add(fmt::format("integer_adm_den_scale{}", s), frame, scales[s][kReference]);
    }
  }

 private:
  Adm(const Options& options, const Format& format, const Weights& weights)
      : MetricWith(settings_for(options, format, weights)),
        weights_(weights),
        loss_weight_(options.real("adm_dlm_weight")),
        least_adm3_(options.real("adm_min_val")),
        debug_(options.flag("debug")) {
    for (int s = 0; s < kScales; ++s) {
      const Rect& region = settings().scales[s].region;
      noise_floors_[s] =
          root(static_cast<float>(region.width() * region.height() * options.real("adm_noise_weight")));
    }
  }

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

  Visible visible(int s, std::span<const Sum> sums) const {
    if (settings().scales[s].region.width() == 0) return {0, 0, 1e-10F};
    Visible visible;
    for (const int part : {kRestored, kAdditive, kReference}) {
      float pooled = 0;
      for (int band = 0; band < kBands; ++band) {
        pooled += root(real_value(s, part, band, sums[sum_index(part, band)])) +
                  (part == kAdditive ? 0 : noise_floors_[s]);
      }
      visible[part] = pooled;
    }
    return visible;
  }

  Weights weights_;
  std::array<float, kScales> noise_floors_{};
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
