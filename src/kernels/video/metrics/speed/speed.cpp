#include "kernels/video/metrics/speed/speed.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/video/core/metric.h"
#include "kernels/video/core/scale_options.h"
#include "kernels/video/metrics/speed/formulas.h"
#include "twinproof/error.h"

namespace twinproof::video::speed {
namespace {

constexpr std::array<Option, 7> options_with(Option own) {
  return {Option::real("speed_kernelscale", "ks", 1, 0.1, 4),
          Option::real("speed_max_val", "mxv", 1000, 0, 1000),
          Option::real("speed_nn_floor", "nnf", 0, 0, 1),
          Option::real("speed_prescale", "ps", 1, 0.1, 4),
          Option::word("speed_prescale_method", "psm", kPrescaleMethods),
          Option::real("speed_sigma_nn", "snn", 0.29, 0.1, 2),
          own};
}

/// A kernel scale this near a listed one is allowed, and a prescale this near 1 resizes nothing.
constexpr double kNear = 0.001;
constexpr int kLeastResized = kShrink * kSide;

float kernel_scale(const Options& options) {
  const auto scale = static_cast<float>(options.real("speed_kernelscale"));
  if (std::ranges::any_of(kKernelScales, [&](double listed) { return std::abs(scale - listed) < kNear; }))
    return scale;
  throw Error(fmt::format("speed_kernelscale must be within {} of one of {:g}, and {:g} is not", kNear,
                          fmt::join(kKernelScales, ", "), scale));
}

/// At least `reach` long, with a standard deviation of `fifths` of its length.
Filter gaussian(float reach, int fifths) {
  Filter filter{std::max(3, static_cast<int>(std::ceil(reach)) | 1)};
  const double deviation = static_cast<float>(fifths * filter.length / 5.0);
  const auto divisor = static_cast<float>(1 / (deviation * std::sqrt(2 * std::numbers::pi)));
  float total = 0;
  for (int k = 0; k < filter.length; ++k) {
    const int i = k - filter.radius();
    filter.taps.at(k) = static_cast<float>(numeric::exp(-i * i / (2 * deviation * deviation))) / divisor;
    total += filter.taps[k];
  }
  for (float& tap : filter.taps) tap /= total;
  return filter;
}

/// The part of the plane that is used: unlike Format::plane_size, this rounds down.
Size source_size(const Format& format, bool chroma, double prescale) {
  const int across = chroma && format.chroma != Chroma::k444 ? 2 : 1;
  const int down = chroma && format.chroma == Chroma::k420 ? 2 : 1;
  const Size size{format.size.width / across, format.size.height / down};
  int least = 1;
  while (prescaled_side(least, prescale) < kLeastResized) ++least;
  if (size.width >= least && size.height >= least) return size;
  throw Unsupported(fmt::format(
      "it needs a picture of at least {0}x{1}, for a {2} plane of {3}x{3} after speed_prescale, and this one "
      "is {4}x{5}",
      least * across, least * down, chroma ? "chroma" : "luma", kLeastResized, format.size.width,
      format.size.height));
}

Settings settings_of(const Options& options, const Format& format, Settings::Input input, int mode) {
  const float scale = kernel_scale(options);
  const double prescale = options.real("speed_prescale");
  const Size source = source_size(format, input == Settings::Input::kChroma, prescale);
  const Size resized{prescaled_side(source.width, prescale), prescaled_side(source.height, prescale)};
  const bool skipped = std::abs(prescale - 1) < kNear || resized == source;
  const auto noise = static_cast<float>(options.real("speed_sigma_nn"));
  const float least_variance = (1 + static_cast<float>(options.real("speed_nn_floor"))) * noise;
  return {input,
          format.depth,
          source,
          resized,
          skipped ? Resize::kNone : static_cast<Resize>(options.integer("speed_prescale_method")),
          gaussian(9 * scale, 2),
          gaussian(2 * scale, 1),
          {noise, static_cast<float>(kPlaces * (numeric::log2(least_variance) + kLog2TwoPiE)), mode}};
}

std::vector<std::string> sum_names_of(std::initializer_list<std::string_view> pairs) {
  std::vector<std::string> names;
  for (const std::string_view pair : pairs) {
    for (const char* sum : {"wholes", "fractions", "singular", "moments"})
      names.push_back(fmt::format("{}_{}", pair, sum));
  }
  return names;
}

double pair_score(const Settings& settings, std::span<const Sum> sums) {
  return (static_cast<double>(sums[kWholes]) + static_cast<double>(sums[kFractions]) * 0x1p-32) /
         static_cast<double>(settings.blocks().area());
}

class OnChroma final : public MetricWith<Settings> {
 public:
  OnChroma(const Options& options, const Format& format)
      : MetricWith(
            settings_of(options, format, Settings::Input::kChroma, options.integer("speed_weight_var_mode"))),
        most_(options.real("speed_max_val")) {}

  Needs needs() const override { return {~first_planes(1), ~first_planes(1)}; }
  std::vector<std::string> sum_names() const override { return sum_names_of({"u", "v"}); }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const double u = pair_score(settings(), sums);
    const double v = pair_score(settings(), sums.subspan(kSumsPerPair));
    // A singular pair scores 0 and is left out of the mean.
    const bool both_count = sums[kSingular] == 0 && sums[kSumsPerPair + kSingular] == 0;
    scores.add("speed_chroma_u", frame, std::min(u, most_));
    scores.add("speed_chroma_v", frame, std::min(v, most_));
    scores.add("speed_chroma_uv", frame, std::min(both_count ? (u + v) / 2 : u + v, most_));
  }

 private:
  double most_;
};

/// As in libvmaf, speed_max_val changes this metric's key and caps nothing.
class OnDifferences final : public MetricWith<Settings> {
 public:
  OnDifferences(const Options& options, const Format& format)
      : MetricWith(settings_of(options, format,
                               options.flag("speed_use_ref_diff") ? Settings::Input::kDifferenceFromReference
                                                                  : Settings::Input::kOwnDifference,
                               0)) {}

  Needs needs() const override { return {first_planes(1), first_planes(1), 1, true}; }
  std::vector<std::string> sum_names() const override { return sum_names_of({"y"}); }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    scores.add("speed_temporal", frame, pair_score(settings(), sums));
  }
};

constexpr std::array kChromaOptions = options_with(Option::integer("speed_weight_var_mode", "wvm", 0, 0, 6));
constexpr std::array kTemporalOptions = options_with(Option::flag("speed_use_ref_diff", "urd"));

constexpr std::array kChromaFeatures = {
    Feature{"Speed_chroma_feature_speed_chroma_u_score", "speed_chroma_u"},
    Feature{"Speed_chroma_feature_speed_chroma_v_score", "speed_chroma_v"},
    Feature{"Speed_chroma_feature_speed_chroma_uv_score", "speed_chroma_uv"},
};
constexpr std::array kTemporalFeatures = {
    Feature{"Speed_temporal_feature_speed_temporal_score", "speed_temporal"},
};

constexpr auto kChromaGateOptions = std::to_array<std::string_view>({
    "speed_nn_floor=0.1:speed_sigma_nn=0.19:speed_weight_var_mode=5",
    "speed_weight_var_mode=1:speed_prescale=0.6:speed_prescale_method=bilinear",
    "speed_weight_var_mode=2:speed_prescale=0.7..1.5",
    "speed_weight_var_mode=3:speed_prescale=0.7..1.1:speed_prescale_method=bicubic",
    "speed_weight_var_mode=4:speed_kernelscale=0.5:speed_prescale=0.7:speed_prescale_method=lanczos4",
    "speed_weight_var_mode=6:speed_kernelscale=2.4",
    "speed_nn_floor=0..1:speed_sigma_nn=0.1..2",
});
constexpr auto kTemporalGateOptions = std::to_array<std::string_view>({
    "speed_use_ref_diff=true",
    "speed_kernelscale=3.71134",
    "speed_kernelscale=0.444444:speed_prescale=1.1..2:speed_prescale_method=bilinear",
    "speed_prescale=0.7..1.1:speed_prescale_method=bicubic",
    "speed_prescale=0.9991..1.0009",
    "speed_nn_floor=0..1:speed_sigma_nn=0.1..2",
});

// In samples of the plane, blocks end at multiples of 80, the tiles of shrunk samples at 448 and 128, and
// those of windows at 640 and 240. Subsampled chroma needs twice that.
constexpr std::array kChromaGateWidths = {320, 448, 640, 896};
constexpr std::array kChromaGateHeights = {240, 256, 320};
constexpr std::array kTemporalGateWidths = {160, 448, 640};
constexpr std::array kTemporalGateHeights = {128, 160, 240, 320};

}  // namespace
}  // namespace twinproof::video::speed

namespace twinproof::video::speed_chroma {

MetricInfo info() {
  using namespace speed;
  return {"speed_chroma",
          kChromaOptions,
          kChromaFeatures,
          configure<OnChroma>,
          {kChromaGateOptions, kChromaGateWidths, kChromaGateHeights, {544, 544}}};
}

}  // namespace twinproof::video::speed_chroma

namespace twinproof::video::speed_temporal {

MetricInfo info() {
  using namespace speed;
  return {"speed_temporal",
          kTemporalOptions,
          kTemporalFeatures,
          configure<OnDifferences>,
          {kTemporalGateOptions, kTemporalGateWidths, kTemporalGateHeights, {640, 400}}};
}

}  // namespace twinproof::video::speed_temporal
