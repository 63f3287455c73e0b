#include "video/metrics/float_motion/float_motion.h"

#include <algorithm>
#include <cmath>

#include "video/metric.h"
#include "video/metrics/motion/scoring.h"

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
      : MetricWith(settings_for(options, format)), debug_(options.flag("debug")), response_(options) {}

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

  void score(int64_t /*frame*/, std::span<const Sum> sums, ScoreWriter& /*scores*/) override {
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
    motion_.push_back(response_.weighted(total));
  }

  void finish(ScoreWriter& scores) override {
    for (int64_t n = 0; n < std::ssize(motion_); ++n) {
      const double next = motion_[std::min(n + 1, std::ssize(motion_) - 1)];
      const double motion2 = std::min(motion_[n], next);
      scores.add("motion2", n, response_.limited(motion2));
      if (debug_) scores.add("motion", n, response_.limited(motion_[n]));
      // The first frame borrows the first real motion. Unlike motion's, this knee comes before the limit.
      scores.add("motion3", n, response_.knee(n == 0 ? next : motion2));
    }
  }

 private:
  bool debug_;
  motion::Response response_;
  std::vector<double> motion_;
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
