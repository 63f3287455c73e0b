// Which steps are float and which are double follows libvmaf, whose weights these must equal to the bit.
#include "kernels/video/metrics/adm/sensitivity.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "numeric/elementary.h"
#include "twinproof/error.h"

namespace twinproof::video::adm {
namespace {

enum Mode : uint8_t { kWatson, kBarten, kFloatExponential };

/// 1080 lines at three heights: the default, and the least that libvmaf's fixed point was made for.
constexpr double kLeastDistanceInPixels = 3240;

/// Its scale-0 weights, for H and V and for D. libvmaf has them as constants; the formula gives slightly
/// less.
constexpr std::array<int32_t, 2> kLargestFirstWeights = {36453, 49417};

/// For H and V, then for D.
using ByOrientation = std::array<std::array<double, kScales>, 2>;

struct Blend {
  int mode;
  int height;
  double distance;
  ByOrientation weights;
};

// clang-format off
constexpr std::array<Blend, 10> kBlends = {{
    {2, 1080, 3, {{{0.01183,  0.025026, 0.04295,  0.058621}, {0.004302, 0.011778, 0.023918, 0.035901}}}},
    {2, 1080, 5, {{{0.004212, 0.014809, 0.029642, 0.047464}, {0.000984, 0.005852, 0.0146,   0.027574}}}},
    {2, 2160, 3, {{{0.00226,  0.01183,  0.025026, 0.04295},  {0.000479, 0.004302, 0.011778, 0.023918}}}},
    {2, 2160, 5, {{{0.000092, 0.004212, 0.014809, 0.029642}, {0.00005,  0.000984, 0.005852, 0.0146}}}},
    {2,  720, 5, {{{0.010144, 0.022561, 0.040309, 0.05672},  {0.003463, 0.010282, 0.021839, 0.034641}}}},
    {3, 1080, 3, {{{0.011249, 0.022606, 0.03593,  0.045673}, {0.004097, 0.010921, 0.02143,  0.031313}}}},
    {3, 1080, 5, {{{0.004052, 0.013939, 0.026298, 0.038833}, {0.000927, 0.005544, 0.013415, 0.024515}}}},
    {3, 2160, 3, {{{0.002166, 0.011249, 0.022606, 0.03593},  {0.000447, 0.004097, 0.010921, 0.02143}}}},
    {3, 2160, 5, {{{0.000077, 0.004052, 0.013939, 0.026298}, {0.000045, 0.000927, 0.005544, 0.013415}}}},
    {3,  720, 5, {{{0.009689, 0.020577, 0.034162, 0.044523}, {0.003302, 0.009579, 0.019661, 0.030318}}}},
}};
// clang-format on

float narrow(double x) { return static_cast<float>(x); }

float pixels_per_degree_of(const Options& options) {
  return narrow(options.real("adm_norm_view_dist") * options.integer("adm_ref_display_height") *
                std::numbers::pi / 180);
}

double barten_factor(const Options& options, bool diagonal) {
  return options.real(diagonal ? "adm_csf_diag_scale" : "adm_csf_scale");
}

float watson(float pixels_per_degree, int scale, bool diagonal) {
  constexpr ByOrientation kAmplitudes = {
      {{0.67234, 0.41317, 0.22727, 0.11792}, {0.72709, 0.49428, 0.28688, 0.15214}}};
  const double orientation = diagonal ? 0.534F : 1;
  const float u = narrow(numeric::log10((2 << scale) * double{0.401F} * orientation / pixels_per_degree));
  const float v = 0.466F * u * u;
  return 1 / narrow(2 * double{0.495F} * numeric::pow(10, v) / narrow(kAmplitudes[diagonal ? 1 : 0][scale]));
}

/// At 100 cd/m².
float barten(float pixels_per_degree, int scale, double factor) {
  constexpr std::array<std::pair<float, float>, 4> kOptics = {{{0.424838596301290F, 0.028F},
                                                               {0.572435103936480F, 0.37F},
                                                               {0.000167576239164937F, 37.F},
                                                               {0.00255872352306433F, 360.F}}};
  const float frequency = std::ldexp(pixels_per_degree, -(scale + 1));
  const double sevenths = frequency / 7;
  const float alpha = narrow(1 + numeric::pow(0.38240772F * frequency, 2.9807415F));
  const float beta = narrow(1 / numeric::pow(1 - numeric::exp(-(sevenths * sevenths)), 1.147156F));
  const float gamma = narrow(7.2567954F / std::sqrt(double{alpha * beta}));
  float transfer = 0;
  for (const auto& [share, decay] : kOptics)
    transfer = narrow(transfer + share * numeric::exp(-(decay * frequency)));
  return narrow(gamma * transfer * 30.121952F * factor);
}

float exponential(float pixels_per_degree, int scale, bool diagonal) {
  const float straight = std::ldexp(pixels_per_degree, -(scale + 1));
  const double frequency = diagonal ? narrow(straight / 0.7) : straight;
  return narrow((0.31 + 0.69 * frequency) * numeric::exp(-0.29 * frequency));
}

const ByOrientation& blend(int mode, int height, double distance) {
  const bool as_1080 = height == 2160 && distance == 1.5;
  for (const Blend& blend : kBlends) {
    if (blend.mode == mode && blend.height == (as_1080 ? 1080 : height) &&
        blend.distance == (as_1080 ? 3 : distance)) {
      return blend.weights;
    }
  }
  throw Error(fmt::format(
      "adm_csf_mode={} has no weights for adm_ref_display_height={} with adm_norm_view_dist={:g}; "
      "it has 720 with 5, 1080 with 3 or 5, and 2160 with 1.5, 3 or 5",
      mode, height, distance));
}

int32_t fixed_point(float weight, int scale, bool diagonal) {
  const double fixed = std::floor(std::ldexp(double{weight}, scale > 0 ? 32 : diagonal ? 23 : 21));
  const bool fits =
      scale == 0 ? fixed <= kLargestFirstWeights[diagonal ? 1 : 0] : weight <= (scale == 1 ? 0.0625 : 0.12);
  if (!fits) {
    throw Error(
        fmt::format("the weight {:g} of scale {} is too large for fixed point; lower adm_csf_scale and "
                    "adm_csf_diag_scale (0.002893 and 0.001586 are customary)",
                    weight, scale));
  }
  return static_cast<int32_t>(fixed);
}

}  // namespace

Weights contrast_weights(const Options& options) {
  const int mode = options.integer("adm_csf_mode");
  const int height = options.integer("adm_ref_display_height");
  const double distance = options.real("adm_norm_view_dist");
  if (distance * height < kLeastDistanceInPixels) {
    throw Error(
        fmt::format("adm_norm_view_dist times adm_ref_display_height must be at least {:g}, and is {:g}",
                    kLeastDistanceInPixels, distance * height));
  }
  const float pixels_per_degree = pixels_per_degree_of(options);
  const bool is_default = mode == kWatson && distance * height - kLeastDistanceInPixels < 1e-8;

  Weights weights;
  for (int scale = 0; scale < kScales; ++scale) {
    for (int band = 0; band < kBands; ++band) {
      const bool diagonal = band == kDiagonal;
      Weight& weight = weights[scale][band];
      if (mode == kWatson) {
        weight.real = watson(pixels_per_degree, scale, diagonal);
      } else if (mode == kBarten) {
        weight.real = barten(pixels_per_degree, scale, barten_factor(options, diagonal));
      } else {
        weight.real = narrow(blend(mode, height, distance)[diagonal ? 1 : 0][scale]);
      }
      weight.fixed = is_default && scale == 0 ? kLargestFirstWeights[diagonal ? 1 : 0]
                                              : fixed_point(weight.real, scale, diagonal);
    }
  }
  return weights;
}

float float_contrast_weight(const Options& options, int scale, bool diagonal) {
  const int mode = options.integer("adm_csf_mode");
  if (mode == kBarten) return barten(pixels_per_degree_of(options), scale, barten_factor(options, diagonal));
  return (mode == kFloatExponential ? exponential : watson)(pixels_per_degree_of(options), scale, diagonal);
}

}  // namespace twinproof::video::adm
