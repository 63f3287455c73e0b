#include "kernels/video/metrics/ssimulacra2/ssimulacra2.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/video/core/colour.h"
#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::ssimulacra2 {
namespace {

constexpr int kShortestSide = 8;  // of a scale

constexpr std::array kOptions = {kEncodingOption};

constexpr const char* kKey = "ssimulacra2";
constexpr std::array kFeatures = {Feature{kKey, kKey}};

/// The weights that the metric's authors fitted. Those of a scale that a picture lacks are left out.
constexpr double kWeights[kChannels][kScales][kNorms] = {
    {
        // X
        {0, 0.0007376606707406586, 0, 0, 0.0007793481682867309, 0},
        {0, 0.0004371155730107379, 0, 1.1041726426657346, 0.00066284834129271, 0.00015231632783718752},
        {0, 0.0016406437456599754, 0, 1.8422455520539298, 11.441172603757666, 0},
        {0.0007989109436015163, 0.000176816438078653, 0, 1.8787594979546387, 10.94906990605142, 0},
        {0.0007289346991508072, 0.9677937080626833, 0, 0.00014003424285435884, 0.9981766977854967,
         0.00031949755934435053},
        {0.0004550992113792063, 0, 0, 0.0013648766163243398, 0, 0},
    },
    {
        // Y
        {0, 0, 0, 7.466890328078848, 0, 17.445833984131262},
        {0.0006235601634041466, 0, 0, 6.683678146179332, 0.00037724407979611296, 1.027889937768264},
        {225.20515300849274, 0, 0, 19.213238186143016, 0.0011401524586618361, 0.001237755635509985},
        {176.39317598450694, 0, 0, 24.43300999870476, 0.28520802612117757, 0.0004485436923833408},
        {0, 0, 0, 34.77906344483772, 44.835625328877896, 0},
        {0, 0, 0, 0, 0, 0},
    },
    {
        // B
        {0, 0.0008680556573291698, 0, 0, 0, 0},
        {0, 0.0005313191874358747, 0, 0.00016533814161379112, 0, 0},
        {0, 0, 0, 0.0004179171803251336, 0.0017290828234722833, 0},
        {0.0020827005846636437, 0, 0, 8.826982764996862, 23.19243343998926, 0},
        {95.1080498811086, 0.9863978034400682, 0.9834382792465353, 0.0012286405048278493, 171.2667255897307,
         0.9807858872435379},
        {0, 0, 0, 0.0005130064588990679, 0, 0.00010854057858411537},
    },
};

const float* srgb_curve() {
  static const auto kCurve = [] {
    std::array<float, kCurveEntries> curve{};
    for (int i = 0; i < kCurveEntries; ++i) {
      const double t = std::min(i, kCurveSteps) / double{kCurveSteps};
      curve[i] = static_cast<float>(t <= 0.04045 ? t / 12.92 : numeric::pow((t + 0.055) / 1.055, 2.4));
    }
    return curve;
  }();
  return kCurve.data();
}

/// As in libvmaf, the ranges are fractions of the peak at every depth, and neutral chroma is half the peak.
Conversion conversion_for(const video::Colour& encoding, int depth) {
  const auto by_matrix = [&](float bt709, float bt601, float bt2020) {
    return encoding.matrix == Matrix::kBt709 ? bt709 : encoding.matrix == Matrix::kBt601 ? bt601 : bt2020;
  };
  const bool full = encoding.range == Range::kFull;
  return {.per_code = 1 / static_cast<float>((1 << depth) - 1),
          .black = full ? 0 : 16.0F / 255,
          .luma_gain = full ? 1 : 255.0F / 219,
          .chroma_gain = full ? 1 : 255.0F / 224,
          .red_from_v = by_matrix(1.57480001F, 1.40199995F, 1.4746F),
          .green_from_u = by_matrix(-0.187324256F, -0.344136268F, -0.164553127F),
          .green_from_v = by_matrix(-0.46812427F, -0.714136243F, -0.571353127F),
          .blue_from_u = by_matrix(1.8556F, 1.77199996F, 1.8814F),
          .curve = srgb_curve()};
}

Settings settings_for(const Options& options, const Format& format) {
  require_size(format, 0, kShortestSide);
  if (format.size.width > kMostColumns)
    throw Unsupported("it takes at most " + std::to_string(kMostColumns) + " columns");
  Settings settings{format,
                    conversion_for(kEncodings.at(options.integer(kEncodingOption.name)), format.depth)};
  int sum_count = 0;
  for (int scale = 0; scale < kScales; ++scale) {
    const Size size = scale_size(format.size, scale);
    if (std::min(size.width, size.height) < kShortestSide) break;
    ++settings.scales;
    for (int channel = 0; channel < kChannels; ++channel) {
      const std::span weights = kWeights[channel][scale];
      if (std::ranges::max(weights) == 0) continue;
      const bool has_structure = weights[kStructure] != 0 || weights[kStructure + kMaps] != 0;
      Comparison& comparison = settings.all_comparisons[settings.comparison_count++];
      comparison = {scale, channel, has_structure ? kQuantities : kMeans};
      for (int norm = 0; norm < kNorms; ++norm) {
        comparison.first_sum[norm] = weights[norm] == 0 ? kUnweighted : sum_count;
        if (weights[norm] != 0) sum_count += kWordsPerNorm;
      }
    }
  }
  return settings;
}

/// NaN if a column was out of range.
double value_of(std::span<const Sum> words) {
  if (words[kLimbs] != 0) return std::numeric_limits<double>::quiet_NaN();
  double value = 0;
  for (int limb = 0; limb < kLimbs; ++limb)
    value += std::ldexp(static_cast<double>(words[limb]), kUnitExponent + limb * kLimbBits);
  return value;
}

/// The authors' curve from the weighted norms to the scale of opinion scores. It is positive for a positive
/// error.
double opinion(double error) {
  const double t = 0.9562382616834844 * error;
  const double p = 2.326765642916932 * t - 0.020884521182843837 * t * t + 6.248496625763138e-5 * t * t * t;
  return p <= 0 ? 100 : 100 - 10 * numeric::pow(p, 0.6276336467831387);
}

class Ssimulacra2 final : public MetricWith<Settings> {
 public:
  Ssimulacra2(const Options& options, const Format& format) : MetricWith(settings_for(options, format)) {}

  Needs needs() const override { return {first_planes(kPlanes), first_planes(kPlanes)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for_weighted_norms([&](const Comparison& comparison, int norm) {
      const std::string stem = "xyb"[comparison.channel] + std::to_string(comparison.scale) +
                               std::array{"_structure", "_added", "_lost"}[norm % kMaps] +
                               (norm < kMaps ? "" : "4");
      for (const char* word : {"_low", "_middle", "_high", "_out_of_range"}) names.push_back(stem + word);
    });
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    double error = 0;
    for_weighted_norms([&](const Comparison& comparison, int norm) {
      const auto pixels = static_cast<double>(scale_size(settings().format.size, comparison.scale).area());
      const double mean = value_of(sums.subspan(comparison.first_sum[norm], kWordsPerNorm)) / pixels;
      error += kWeights[comparison.channel][comparison.scale][norm] *
               (norm < kMaps ? mean : std::sqrt(std::sqrt(mean)));
    });
    scores.add(kKey, frame, opinion(error));
  }

 private:
  /// In the order of their sums.
  template <class Visit>
  void for_weighted_norms(Visit visit) const {
    for (const Comparison& comparison : settings().comparisons()) {
      for (int norm = 0; norm < kNorms; ++norm) {
        if (comparison.first_sum[norm] != kUnweighted) visit(comparison, norm);
      }
    }
  }
};

// The blur runs kLag past the picture, so the SIMD twin's tiles and the GPU's padding end 4 short of a round
// size. The sixth scale starts at 225.
constexpr auto kGateOptions =
    std::to_array<std::string_view>({"yuv_matrix=1", "yuv_matrix=2", "yuv_matrix=3..5"});
constexpr std::array kGateWidths = {12, 32, 64, 124, 128};
constexpr std::array kGateHeights = {12, 32, 124, 128};
constexpr Size kGateBusy{257, 225};

}  // namespace

MetricInfo info() {
  return {kKey,
          kOptions,
          kFeatures,
          configure<Ssimulacra2>,
          {kGateOptions, kGateWidths, kGateHeights, kGateBusy}};
}

}  // namespace twinproof::video::ssimulacra2
