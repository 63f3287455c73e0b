// The options, and the steps from sums of powers to scores, that adm and float_adm share.
#pragma once

#include <string>

#include "kernels/video/core/options.h"
#include "kernels/video/core/scores.h"
#include "kernels/video/metrics/adm/geometry.h"

namespace twinproof::video::adm {

constexpr Option kDiagonalFactor = Option::real("adm_csf_diag_scale", "scfd", 1, 0, 50);
constexpr Option kFactor = Option::real("adm_csf_scale", "scf", 1, 0, 50);
constexpr Option kLossWeight = Option::real("adm_dlm_weight", "dlmw", 0.5, 0, 1);
constexpr Option kGainLimit = Option::real("adm_enhn_gain_limit", "egl", 100, 1, 100);
constexpr Option kLeastAdm3 = Option::real("adm_min_val", "min", 0, 0, 1);
constexpr Option kNoiseWeight = Option::real("adm_noise_weight", "nw", 0.03125, 0, 1500);
constexpr Option kViewingDistance = Option::real("adm_norm_view_dist", "nvd", 3, 0.75, 24);
constexpr Option kSkipScale0 = Option::flag("adm_skip_scale0", "ssz");

/// Such as "scale0.restored_h".
std::string sum_name(int scale, int index);

/// What is visible of each Part.
using Visible = std::array<double, 3>;

/// Pools the sums of the `norm`-th powers over a scale's region, which are in real units.
Visible visible_in(const Rect& region, const std::array<float, kSumsPerScale>& powers, double norm,
                   double noise_weight);

/// One frame over all its scales.
struct Detail {
  Detail(const std::array<Visible, kScales>& of_scales, Size picture);

  double adm2() const { return total[kReference] == 0 ? 1 : total[kRestored] / total[kReference]; }
  double blend(double aim, double loss_weight) const {
    return adm2() * loss_weight + (1 - aim) * (1 - loss_weight);
  }

  /// Each key starts with `stem`.
  void add_ratios(const char* stem, int64_t frame, ScoreWriter& scores) const;
  void add_numerators_and_denominators(const char* stem, int64_t frame, ScoreWriter& scores) const;

  std::array<Visible, kScales> scales;
  Visible total{};  // a negligible amount of restored or reference detail counts as none
};

}  // namespace twinproof::video::adm
