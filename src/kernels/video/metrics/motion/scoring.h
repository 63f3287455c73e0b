// The options and the steps from a mean difference to a score that motion, motion_v2 and float_motion share.
#pragma once

#include <algorithm>

#include "kernels/video/core/options.h"

namespace twinproof::video::motion {

constexpr int kLeastSide = 3;

constexpr Option kBlendFactor = Option::real("motion_blend_factor", "mbf", 1, 0, 1);
constexpr Option kBlendOffset = Option::real("motion_blend_offset", "mbo", 40, 0, 1000);
constexpr Option kForceZero = Option::flag("motion_force_zero", "force_0");
constexpr Option kFpsWeight = Option::real("motion_fps_weight", "mfw", 1, 0, 5);
constexpr Option kMaxValue = Option::real("motion_max_val", "mmxv", 10000, 0, 10000);

class Response {
 public:
  explicit Response(const Options& options)
      : weight_(options.flag(kForceZero.name) ? 0 : options.real(kFpsWeight.name)),
        most_(options.real(kMaxValue.name)),
        blend_(options.real(kBlendFactor.name)),
        offset_(options.real(kBlendOffset.name)) {}

  double weighted(double x) const { return x * weight_; }
  double limited(double x) const { return std::min(x, most_); }
  double knee(double x) const { return limited(x * blend_ + (1 - blend_) * std::min(offset_, x)); }

 private:
  double weight_;
  double most_;
  double blend_;
  double offset_;
};

}  // namespace twinproof::video::motion
