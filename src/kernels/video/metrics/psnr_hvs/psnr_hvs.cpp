#include "kernels/video/metrics/psnr_hvs/psnr_hvs.h"

#include <algorithm>

#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::psnr_hvs {
namespace {

constexpr const char* kKey = "psnr_hvs";
constexpr std::array kPlaneKeys = {"psnr_hvs_y", "psnr_hvs_cb", "psnr_hvs_cr"};
constexpr std::array kFeatures = {Feature{kPlaneKeys[0], kPlaneKeys[0]},
                                  Feature{kPlaneKeys[1], kPlaneKeys[1]},
                                  Feature{kPlaneKeys[2], kPlaneKeys[2]}, Feature{kKey, kKey}};

/// Xiph's contrast sensitivities. The matrices are symmetric, and each row here starts on the diagonal.
constexpr double kSensitivities[kPlanes][kBlock][kBlock] = {
    {
        // Y
        {1.6193873005, 2.2901594831, 2.08509755623, 1.48366094411, 1.00227514334, 0.678296995242,
         0.466224900598, 0.3265091542},
        {1.94321815382, 2.04793073064, 1.68731108984, 1.2305666963, 0.868920337363, 0.61280991668,
         0.436405793551},
        {1.34329019223, 1.09205635862, 0.875748795257, 0.670882927016, 0.501731932449, 0.372504254596},
        {0.772819797575, 0.605636379554, 0.48309405692, 0.380429446972, 0.295774038565},
        {0.448996256676, 0.352889268808, 0.283006984131, 0.226951348204},
        {0.27032073436, 0.215017739696, 0.17408067321},
        {0.168869545842, 0.136153931001},
        {0.109083846276},
    },
    {
        // Cb
        {1.91113096927, 2.46074210438, 1.18284184739, 1.14982565193, 1.05017074788, 0.898018824055,
         0.74725392039, 0.615105596242},
        {1.58529308355, 1.21363250036, 1.38190029285, 1.33100189972, 1.17428548929, 0.996404342439,
         0.830890433625},
        {0.978712413627, 1.02624506078, 1.03145147362, 0.960060382087, 0.849823426169, 0.731221236837},
        {0.861317501629, 0.801821139099, 0.751437590932, 0.685398513368, 0.608694761374},
        {0.676555426187, 0.605503172737, 0.55002013668, 0.495804539034},
        {0.514674450957, 0.454353482512, 0.407050308965},
        {0.389234902883, 0.342353999733},
        {0.295530605237},
    },
    {
        // Cr
        {2.03871978502, 2.62502345193, 1.26180942886, 1.11019789803, 1.01397751469, 0.867069376285,
         0.721500455585, 0.593906509971},
        {1.69112867013, 1.17180569821, 1.3342742857, 1.28513006198, 1.13381474809, 0.962064122248,
         0.802254508198},
        {0.944981930573, 0.990876405848, 0.995903384143, 0.926972725286, 0.820534991409, 0.706020324706},
        {0.831632933426, 0.77418706195, 0.725539939514, 0.661776842059, 0.587716619023},
        {0.653238524286, 0.584635025748, 0.531064164893, 0.478717061273},
        {0.496936637883, 0.438694579826, 0.393021669543},
        {0.375820256136, 0.330555063063},
        {0.285345396658},
    },
};

constexpr double kMaskingPerSensitivity = 0.3885746225901003;

constexpr Weights weights_of(int plane) {
  Weights weights{};
  for (int y = 0; y < kBlock; ++y) {
    for (int x = 0; x < kBlock; ++x) {
      const auto sensitivity =
          static_cast<float>(kSensitivities[plane][std::min(x, y)][numeric::magnitude(x - y)]);
      weights[y].sensitivity[x] = sensitivity;
      if (x == 0 && y == 0) continue;
      const double amplitude = sensitivity * kMaskingPerSensitivity;
      weights[y].masking[x] = static_cast<float>(amplitude * amplitude);
      weights[y].threshold[x] = 1 / weights[y].masking[x];
    }
  }
  return weights;
}

constexpr std::array kWeights = {weights_of(0), weights_of(1), weights_of(2)};

/// Infinite for no error.
double decibels(double error) { return -10 * numeric::log10(error); }

class PsnrHvs final : public MetricWith<Settings> {
 public:
  PsnrHvs(const Options& /*options*/, const Format& format) : MetricWith({format, kWeights}) {
    if (format.depth > kDeepest) {
      throw Unsupported("it takes at most " + std::to_string(kDeepest) +
                        " bits a sample, and this clip has " + std::to_string(format.depth));
    }
    require_size(format, 0, kBlock);
    require_size(format, 1, kBlock);
  }

  Needs needs() const override { return {first_planes(kPlanes), first_planes(kPlanes)}; }

  std::vector<std::string> sum_names() const override {
    return {"error_y_whole",     "error_y_fraction", "error_cb_whole",
            "error_cb_fraction", "error_cr_whole",   "error_cr_fraction"};
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const Format& format = settings().format;
    const double peak = (1 << format.depth) - 1;
    std::array<double, kPlanes> errors{};
    for (int plane = 0; plane < kPlanes; ++plane) {
      const std::span<const Sum> limbs = sums.subspan(plane * kLimbs, kLimbs);
      const double total =
          static_cast<double>(limbs[kWhole]) + static_cast<double>(limbs[kFraction]) / (1 << kFractionBits);
      const auto terms = static_cast<double>(blocks_in(format.plane_size(plane)).area() * kBlock * kBlock);
      errors[plane] = total / settings().error_scale() / terms / (peak * peak);
      scores.add(kPlaneKeys[plane], frame, decibels(errors[plane]));
    }
    scores.add(kKey, frame, decibels(0.8 * errors[0] + 0.1 * (errors[1] + errors[2])));
  }
};

// Across, whole vectors of 4, 8 and 16 blocks; down, whole SIMD tiles. 113 × 57 fills one GPU group.
constexpr std::array kGateWidths = {29, 57, 113};
constexpr std::array kGateHeights = {57, 113};

}  // namespace

MetricInfo info() { return {kKey, {}, kFeatures, configure<PsnrHvs>, {{}, kGateWidths, kGateHeights}}; }

}  // namespace twinproof::video::psnr_hvs
