#include "video/metrics/motion/motion.h"

#include <algorithm>

#include "video/metric.h"

namespace twinproof::video::motion {
namespace {

constexpr std::array kOptions = {
    Option::more_keys("debug"),
    Option::real("motion_blend_factor", "mbf", 1, 0, 1),
    Option::real("motion_blend_offset", "mbo", 40, 0, 1000),
    Option::flag("motion_five_frame_window", "mffw"),
    Option::flag("motion_force_zero", "force_0"),
    Option::real("motion_fps_weight", "mfw", 1, 0, 5),
    Option::real("motion_max_val", "mmxv", 10000, 0, 10000),
    Option::flag("motion_moving_average", "mma"),
};

constexpr const char* kSadKey = "VMAF_integer_feature_motion_sad_score";

constexpr std::array kFeatures = {
    Feature{kSadKey, kSadKey},
    Feature{"VMAF_integer_feature_motion_score", "integer_motion"},
    Feature{"VMAF_integer_feature_motion2_score", "integer_motion2"},
    Feature{"VMAF_integer_feature_motion3_score", "integer_motion3"},
};

class Motion final : public MetricWith<Settings> {
 public:
  Motion(const Options& options, const Format& format)
      : MetricWith({format, options.flag("motion_five_frame_window") ? 2 : 1}),
        debug_(options.flag("debug")),
        averaged_(options.flag("motion_moving_average")),
        weight_(options.flag("motion_force_zero") ? 0 : options.real("motion_fps_weight")),
        most_(options.real("motion_max_val")),
        blend_(options.real("motion_blend_factor")),
        offset_(options.real("motion_blend_offset")) {
    require_size(format, 0, 3);
  }

  Needs needs() const override { return {first_planes(1), {}, settings().lag, true}; }
  std::vector<std::string> sum_names() const override { return {"absolute_difference"}; }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const auto pixels = static_cast<double>(settings().format.size.area());
    motion_.push_back(std::min(static_cast<double>(sums[0]) / 256 / pixels * weight_, most_));
    scores.add(kSadKey, frame, motion_.back());
    if (debug_) scores.add("integer_motion", frame, motion_.back());
  }

  void finish(ScoreWriter& scores) override {
    const int lag = settings().lag;
    // The leading frames borrow the first real motion.
    double previous = std::ssize(motion_) > lag ? knee(motion_[lag]) : 0;
    for (int64_t n = 0; n < std::ssize(motion_); ++n) {
      const double bent = n < lag ? previous : knee(motion2(n));
      scores.add("integer_motion2", n, motion2(n));
      scores.add("integer_motion3", n, averaged_ && n >= lag ? (bent + previous) / 2 : bent);
      previous = bent;
    }
  }

 private:
  /// The smaller of two neighbouring values, which suppresses scene cuts.
  double motion2(int64_t n) const {
    const int lag = settings().lag;
    if (n < lag) return 0;
    if (n == std::ssize(motion_) - 1) return motion_[n];
    if (lag == 1) return std::min(motion_[n], motion_[n + 1]);
    return n == lag ? motion_[n + 1] : std::min(motion_[n - 1], motion_[n + 1]);
  }

  double knee(double x) const { return std::min(x * blend_ + (1 - blend_) * std::min(offset_, x), most_); }

  bool debug_;
  bool averaged_;
  double weight_;
  double most_;
  double blend_;
  double offset_;
  std::vector<double> motion_;
};

constexpr auto kGateOptions = std::to_array<std::string_view>({"motion_five_frame_window=true"});
constexpr std::array kGateWidths = {64, 240, 252, 480, 960};
constexpr std::array kGateHeights = {28, 32, 64, 128};

}  // namespace

MetricInfo info() {
  return {"motion", kOptions, kFeatures, configure<Motion>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::motion
