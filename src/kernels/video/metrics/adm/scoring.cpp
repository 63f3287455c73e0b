#include "kernels/video/metrics/adm/scoring.h"

#include <fmt/format.h>

#include "numeric/elementary.h"

namespace twinproof::video::adm {

std::string sum_name(int scale, int index) {
  return fmt::format("scale{}.{}_{}", scale, std::array{"restored", "additive", "reference"}[index / kBands],
                     "hvd"[index % kBands]);
}

Visible visible_in(const Rect& region, const std::array<float, kSumsPerScale>& powers, double norm,
                   double noise_weight) {
  if (region.width() == 0) return {0, 0, 1e-10F};
  // libvmaf's cube root is a power of the float nearest to 1/3, which gives other floats than a true one.
  const auto root = [&](float x) {
    return static_cast<float>(numeric::pow(x, static_cast<float>(1 / norm)));
  };
  const float noise_floor = root(static_cast<float>(region.width() * region.height() * noise_weight));
  Visible visible;
  for (const int part : {kRestored, kAdditive, kReference}) {
    float pooled = 0;
    for (int band = 0; band < kBands; ++band) {
      pooled += root(powers[sum_index(part, band)]) + (part == kAdditive ? 0 : noise_floor);
    }
    visible[part] = pooled;
  }
  return visible;
}

Detail::Detail(const std::array<Visible, kScales>& of_scales, Size picture) : scales(of_scales) {
  const double negligible = 1e-10 * static_cast<double>(picture.area()) / (1920 * 1080);
  for (const int part : {kRestored, kAdditive, kReference}) {
    for (const Visible& scale : scales) total[part] += scale[part];
    if (part != kAdditive && total[part] < negligible) total[part] = 0;
  }
}

void Detail::add_ratios(const char* stem, int64_t frame, ScoreWriter& scores) const {
  for (int s = 0; s < kScales; ++s) {
    scores.add(fmt::format("{}_scale{}", stem, s), frame, scales[s][kRestored] / scales[s][kReference]);
  }
}

void Detail::add_numerators_and_denominators(const char* stem, int64_t frame, ScoreWriter& scores) const {
  scores.add(fmt::format("{}_num", stem), frame, total[kRestored]);
  scores.add(fmt::format("{}_den", stem), frame, total[kReference]);
  for (int s = 0; s < kScales; ++s) {
    scores.add(fmt::format("{}_num_scale{}", stem, s), frame, scales[s][kRestored]);
    scores.add(fmt::format("{}_den_scale{}", stem, s), frame, scales[s][kReference]);
  }
}

}  // namespace twinproof::video::adm
