#include "kernels/video/metrics/motion/motion.h"

#include <algorithm>

#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/motion/scoring.h"

namespace twinproof::video::motion {
namespace {

/// motion_v2 has all but the first.
constexpr std::array kOptions = {
    Option::more_keys("debug"),
    kBlendFactor,
    kBlendOffset,
    Option::flag("motion_five_frame_window", "mffw"),
    kForceZero,
    kFpsWeight,
    kMaxValue,
    Option::flag("motion_moving_average", "mma"),
};

struct Keys {
  const char* sad;
  const char* debug;  // null where there is no such option
  const char* motion2;
  const char* motion3;
};

constexpr Keys kKeys{"VMAF_integer_feature_motion_sad_score", "integer_motion", "integer_motion2",
                     "integer_motion3"};
constexpr Keys kV2Keys{"VMAF_integer_feature_motion_v2_sad_score", nullptr,
                       "VMAF_integer_feature_motion2_v2_score", "VMAF_integer_feature_motion3_v2_score"};

constexpr std::array kFeatures = {
    Feature{kKeys.sad, kKeys.sad},
    Feature{"VMAF_integer_feature_motion_score", kKeys.debug},
    Feature{"VMAF_integer_feature_motion2_score", kKeys.motion2},
    Feature{"VMAF_integer_feature_motion3_score", kKeys.motion3},
};

constexpr std::array kV2Features = {
    Feature{kV2Keys.sad, kV2Keys.sad},
    Feature{kV2Keys.motion2, kV2Keys.motion2},
    Feature{kV2Keys.motion3, kV2Keys.motion3},
};

class Motion final : public MetricWith<Settings> {
 public:
  Motion(const Options& options, const Format& format, const Keys& keys = kKeys)
      : MetricWith({format, options.flag("motion_five_frame_window") ? 2 : 1}),
        keys_(keys),
        debug_(keys.debug != nullptr && options.flag("debug")),
        averaged_(options.flag("motion_moving_average")),
        response_(options) {
    require_size(format, 0, kLeastSide);
  }

  Needs needs() const override { return {first_planes(1), {}, settings().lag, true}; }
  std::vector<std::string> sum_names() const override { return {"absolute_difference"}; }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const auto pixels = static_cast<double>(settings().format.size.area());
    motion_.push_back(response_.limited(response_.weighted(static_cast<double>(sums[0]) / 256 / pixels)));
    scores.add(keys_.sad, frame, motion_.back());
    if (debug_) scores.add(keys_.debug, frame, motion_.back());
    if (frame < settings().lag) {
      scores.add(keys_.motion2, frame, 0);
    } else {
      complete_frames_before(frame, scores);
    }
  }

  void finish(ScoreWriter& scores) override {
    complete_frames_before(std::ssize(motion_), scores);
    scores.list_last(keys_.motion2);
    scores.list_last(keys_.motion3);
  }

 private:
  /// Writes the values that waited for a later frame. The leading frames borrow the first real motion.
  void complete_frames_before(int64_t end, ScoreWriter& scores) {
    const int lag = settings().lag;
    if (completed_ == 0 && std::ssize(motion_) > lag) previous_ = response_.knee(motion_[lag]);
    for (; completed_ < end; ++completed_) {
      const int64_t n = completed_;
      const double bent = n < lag ? previous_ : response_.knee(motion2(n));
      if (n >= lag) scores.add(keys_.motion2, n, motion2(n));
      scores.add(keys_.motion3, n, averaged_ && n >= lag ? (bent + previous_) / 2 : bent);
      previous_ = bent;
    }
  }

  /// The smaller of two neighbouring values, which suppresses scene cuts.
  double motion2(int64_t n) const {
    const int lag = settings().lag;
    if (n == std::ssize(motion_) - 1) return motion_[n];
    if (lag == 1) return std::min(motion_[n], motion_[n + 1]);
    return n == lag ? motion_[n + 1] : std::min(motion_[n - 1], motion_[n + 1]);
  }

  Keys keys_;
  bool debug_;
  bool averaged_;
  Response response_;
  std::vector<double> motion_;
  int64_t completed_ = 0;
  double previous_ = 0;  // the last completed frame's motion3, before averaging
};

std::unique_ptr<Metric> configure_v2(const Options& options, const Format& format) {
  return std::make_unique<Motion>(options, format, kV2Keys);
}

constexpr auto kGateOptions = std::to_array<std::string_view>({"motion_five_frame_window=true"});
constexpr std::array kGateWidths = {64, 240, 252, 480, 960};
constexpr std::array kGateHeights = {28, 32, 64, 128};

}  // namespace

MetricInfo info() {
  return {"motion", kOptions, kFeatures, configure<Motion>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::motion

namespace twinproof::video::motion_v2 {

MetricInfo info() {
  return {"motion_v2", std::span(motion::kOptions).subspan(1), motion::kV2Features, motion::configure_v2,
          motion::info().gate};
}

}  // namespace twinproof::video::motion_v2
