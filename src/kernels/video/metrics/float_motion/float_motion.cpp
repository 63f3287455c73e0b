#include "kernels/video/metrics/float_motion/float_motion.h"

#include <algorithm>
#include <cmath>

#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/motion/scoring.h"

namespace twinproof::video::float_motion {
namespace {

constexpr std::array kOptions = {
    Option{.name = "debug", .fallback = 1, .only_adds_keys = true},
    Option::flag("motion_add_scale1", "mdc"),
    Option::flag("motion_add_uv", "mau"),
    motion::kBlendFactor,
    motion::kBlendOffset,
    Option::integer("motion_filter_size", "mfs", 5, 0, 9),
    motion::kForceZero,
    motion::kFpsWeight,
    motion::kMaxValue,
};

constexpr std::array kFeatures = {
    Feature{"VMAF_feature_motion_score", "motion"},
    Feature{"VMAF_feature_motion2_score", "motion2"},
    Feature{"VMAF_feature_motion3_score", "motion3"},
};

Settings settings_for(const Options& options, const Format& format) {
  constexpr std::array<Taps, kLargestRadius + 1> kTapsByRadius = {
      {{1}, {0.667243004F, 0.166378498F}, {0.402619947F, 0.244201342F, 0.054488685F}}};
  const int size = options.integer("motion_filter_size");
  const int radius = size == 1 || size == 3 ? size / 2 : kLargestRadius;
  const int planes = options.flag("motion_add_uv") ? kPlanes : 1;
  for (int plane = 0; plane < planes; ++plane) require_size(format, plane, motion::kLeastSide);
  return {format, planes, options.flag("motion_add_scale1") ? 2 : 1, radius, kTapsByRadius[radius]};
}

class FloatMotion final : public MetricWith<Settings> {
 public:
  FloatMotion(const Options& options, const Format& format)
      : MetricWith(settings_for(options, format)),
        debug_(options.flag("debug")),
        forced_to_zero_(options.flag("motion_force_zero")),
        response_(options) {}

  Needs needs() const override { return {first_planes(settings().planes), {}, 1, true}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int plane = 0; plane < settings().planes; ++plane) {
      const std::string name = std::string("absolute_difference") + std::array{"_y", "_cb", "_cr"}[plane];
      names.push_back(name);
      if (settings().scales > 1) names.push_back(name + "_halved");
    }
    return names;
  }

  /// Writes each value as soon as it is known, which gives the keys their places in a log.
  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    double total = 0;
    for (int plane = 0; plane < settings().planes; ++plane) {
      Size size = settings().format.plane_size(plane);
      double value = 0;
      for (const Sum sum : sums.subspan(plane * settings().scales, settings().scales)) {
        value += std::ldexp(static_cast<double>(sum), -kFractionBits) / static_cast<double>(size.area());
        size = {half_of(size.width), half_of(size.height)};
      }
      total += value;
    }
    const double motion = response_.weighted(total);
    if (frame == 0) {
      scores.add("motion2", 0, response_.limited(motion));
      if (forced_to_zero_) scores.add("motion3", 0, response_.knee(motion));
    } else {
      complete_last_frame(motion, scores);
    }
    if (debug_) scores.add("motion", frame, response_.limited(motion));
    last_frame_ = frame;
    last_motion_ = motion;
  }

  void finish(ScoreWriter& scores) override {
    if (last_frame_ >= 0) complete_last_frame(last_motion_, scores);
  }

 private:
  /// Unlike motion's, this knee comes before the limit. The first frame borrows the first real motion.
  void complete_last_frame(double next_motion, ScoreWriter& scores) const {
    if (last_frame_ == 0) {
      if (!forced_to_zero_) scores.add("motion3", 0, response_.knee(next_motion));
      return;
    }
    const double motion2 = std::min(last_motion_, next_motion);
    scores.add("motion2", last_frame_, response_.limited(motion2));
    scores.add("motion3", last_frame_, response_.knee(motion2));
  }

  bool debug_;
  bool forced_to_zero_;
  motion::Response response_;
  int64_t last_frame_ = -1;
  double last_motion_ = 0;
};

constexpr auto kGateOptions =
    std::to_array<std::string_view>({"motion_add_scale1=true", "motion_add_uv=true", "motion_filter_size=1",
                                     "motion_filter_size=3", "motion_add_scale1=true:motion_add_uv=true"});
constexpr std::array kGateWidths = {250, 252, 480};
constexpr std::array kGateHeights = {16, 128};

}  // namespace

MetricInfo info() {
  return {
      "float_motion", kOptions, kFeatures, configure<FloatMotion>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::float_motion
