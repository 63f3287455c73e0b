#include "kernels/video/metrics/float_vif/float_vif.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/video/core/metric.h"
#include "kernels/video/core/scale_options.h"
#include "kernels/video/metrics/float_vif/formulas.h"
#include "kernels/video/metrics/vif/scoring.h"
#include "numeric/elementary.h"
#include "twinproof/error.h"

namespace twinproof::video::float_vif {
namespace {

constexpr std::array kOptions = {
    Option::more_keys("debug"),
    vif::kGainLimit,
    Option::real("vif_kernelscale", "ks", 1, 0.1, 4),
    Option::real("vif_prescale", "ps", 1, 0.1, 4),
    Option::word("vif_prescale_method", "pm", kPrescaleMethods),
    Option::real("vif_scale1_min_val", "s1miv", 0, 0, 1),
    Option::real("vif_scale2_min_val", "s2miv", 0, 0, 1),
    Option::real("vif_scale3_min_val", "s3miv", 0, 0, 1),
    Option::real("vif_sigma_nsq", "snsq", 2, 0, 5),
    vif::kSkipScale0,
};

constexpr std::array kFeatures = {
    Feature{"VMAF_feature_vif_scale0_score", "vif_scale0"},
    Feature{"VMAF_feature_vif_scale1_score", "vif_scale1"},
    Feature{"VMAF_feature_vif_scale2_score", "vif_scale2"},
    Feature{"VMAF_feature_vif_scale3_score", "vif_scale3"},
};

float narrow(double x) { return static_cast<float>(x); }

double kernel_scale(const Options& options) {
  const double given = options.real("vif_kernelscale");
  if (std::ranges::any_of(kKernelScales, [&](double listed) { return std::abs(given - listed) < 1e-3; }))
    return given;
  throw Error(fmt::format("vif_kernelscale must be within 0.001 of one of {:.5g}, not {:g}",
                          fmt::join(kKernelScales, ", "), given));
}

/// A Gaussian over five standard deviations, with libvmaf's roundings.
Filter gaussian(int scale, double kernel_scale) {
  const float length = static_cast<float>(2 * usual_radius(scale) + 1) * narrow(kernel_scale);
  Filter filter{std::max(static_cast<int>(std::ceil(length)) / 2, 1)};
  const std::span taps(filter.taps.data(), 2 * filter.radius + 1);
  const double sigma = narrow(static_cast<double>(taps.size()) / 5);
  const float peak = narrow(1 / (sigma * std::sqrt(2 * std::numbers::pi)));
  float sum = 0;
  for (int x = -filter.radius; x <= filter.radius; ++x) {
    taps[x + filter.radius] = narrow(numeric::exp(-0.5 * x / sigma * x / sigma)) / peak;
    sum += taps[x + filter.radius];
  }
  for (float& tap : taps) tap /= sum;
  return filter;
}

Channel channel_for(const Options& options) {
  const double noise = options.real("vif_sigma_nsq");
  if (noise <= 1e-10) throw Error(fmt::format("vif_sigma_nsq must be above 1e-10, not {:g}", noise));
  return {narrow(options.real(vif::kGainLimit.name)), narrow(noise), narrow(noise - narrow(noise)),
          narrow(narrow(noise) * narrow(noise) / 65025.0)};
}

Settings settings_for(const Options& options, const Format& format) {
  const auto prescaled = [by = options.real("vif_prescale")](int length) {
    return prescaled_side(length, by);
  };
  const Size size{prescaled(format.size.width), prescaled(format.size.height)};
  const auto method = static_cast<Resize>(options.integer("vif_prescale_method"));
  Settings settings{format, size, size == format.size ? Resize::kNearest : method,
                    options.flag(vif::kSkipScale0.name), channel_for(options)};
  // No filter may reach further than one reflection.
  int least = method == Resize::kLanczos ? 5 : 1;
  for (int scale = 0; scale < kScales; ++scale) {
    settings.filters[scale] = gaussian(scale, kernel_scale(options));
    while (prescaled(least) >> scale <= settings.filters[scale].radius) ++least;
  }
  require_size(format, 0, least);
  return settings;
}

class FloatVif final : public MetricWith<Settings> {
 public:
  FloatVif(const Options& options, const Format& format)
      : MetricWith(settings_for(options, format)), debug_(options.flag("debug")) {
    for (int scale = 1; scale < kScales; ++scale) {
      floors_[scale] = options.real(fmt::format("vif_scale{}_min_val", scale));
    }
  }

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int scale = 0; scale < kScales; ++scale) {
      for (const char* sum : {"kept_high", "kept_low", "reference_high", "reference_low"}) {
        names.push_back(fmt::format("scale{}.{}", scale, sum));
      }
    }
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const auto fraction_of = [&](int scale) -> vif::Fraction<double> {
      if (scale == 0 && settings().skip_scale0) return {};
      const auto limb = [&](SumIndex index, int bits) {
        return std::ldexp(static_cast<double>(static_cast<int64_t>(sums[scale * kSumsPerScale + index])),
                          -bits);
      };
      return {limb(kKeptHigh, kHighLimbBits) + limb(kKeptLow, kFractionBits),
              limb(kReferenceHigh, kHighLimbBits) + limb(kReferenceLow, kFractionBits)};
    };
    for (int scale = 0; scale < kScales; ++scale) {
      const auto [numerator, denominator] = fraction_of(scale);
      const double ratio = numerator == 0 ? 0 : numerator / denominator;  // never −0
      scores.add(std::string(kFeatures[scale].key), frame,
                 scale == 0 ? ratio : std::max(ratio, floors_[scale]));
    }
    if (debug_) vif::add_debug_keys("vif", settings().skip_scale0, fraction_of, frame, scores);
  }

 private:
  bool debug_;
  std::array<double, kScales> floors_{};  // scale 0 has none
};

constexpr auto kGateOptions = std::to_array<std::string_view>(
    {"vif_enhn_gain_limit=1..3", "vif_sigma_nsq=0.001..5", "vif_skip_scale0=true", "vif_kernelscale=0.5",
     "vif_kernelscale=3.7113", "vif_prescale=0.5..1.5", "vif_prescale=1.3:vif_prescale_method=bilinear",
     "vif_prescale=0.7:vif_prescale_method=bicubic", "vif_prescale=0.6..1.2:vif_prescale_method=lanczos4"});
constexpr std::array kGateWidths = {128, 176, 240, 368, 480};
constexpr std::array kGateHeights = {32, 64, 128};

}  // namespace

MetricInfo info() {
  return {"float_vif", kOptions, kFeatures, configure<FloatVif>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::float_vif
