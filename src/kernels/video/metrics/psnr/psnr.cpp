#include "kernels/video/metrics/psnr/psnr.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::psnr {
namespace {

using numeric::log10;

/// At 16 bits a clip's total passes 2^64 after about 2,000 frames of 1080p.
using ClipTotal = __uint128_t;

constexpr std::array kOptions = {
    Option::flag("enable_chroma", {}, true),
    Option::more_keys("enable_mse"),
    Option::more_keys("enable_apsnr"),
    Option::flag("reduced_hbd_peak"),
    Option::real("min_sse", {}, 0, 0, std::numeric_limits<float>::max()),
};

constexpr std::array kFeatures = {Feature{"psnr_y", "psnr_y"}, Feature{"psnr_cb", "psnr_cb"},
                                  Feature{"psnr_cr", "psnr_cr"}};

/// In decibels: what identical pictures score.
double default_cap(const Format& format) { return 6.0 * format.depth + 12; }

std::string for_plane(std::string_view stem, int plane) {
  return std::string(stem) + std::array{"_y", "_cb", "_cr"}[plane];
}

class Psnr final : public MetricWith<Settings> {
 public:
  Psnr(const Options& options, const Format& format)
      : MetricWith({format, options.flag("enable_chroma") ? kPlanes : 1}),
        with_mse_(options.flag("enable_mse")),
        with_apsnr_(options.flag("enable_apsnr")) {
    const uint64_t peak =
        options.flag("reduced_hbd_peak") ? 255U << (format.depth - 8) : (1U << format.depth) - 1;
    peak_squared_ = peak * peak;
    const double min_sse = options.real("min_sse");
    for (int plane = 0; plane < kPlanes; ++plane) {
      caps_[plane] = min_sse == 0 ? default_cap(format) : std::ceil(decibels(min_sse / samples(plane)));
    }
  }

  Needs needs() const override {
    return {first_planes(settings().planes), first_planes(settings().planes), 0, with_apsnr_};
  }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names(settings().planes);
    for (int plane = 0; plane < settings().planes; ++plane) names[plane] = for_plane("squared_error", plane);
    return names;
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    for (int plane = 0; plane < settings().planes; ++plane) {
      const double mse = static_cast<double>(sums[plane]) / samples(plane);
      scores.add(for_plane("psnr", plane), frame, std::min(decibels(std::max(mse, 1e-16)), caps_[plane]));
      if (with_mse_) scores.add(for_plane("mse", plane), frame, mse);
      errors_[plane] += sums[plane];
    }
    ++frames_;
  }

  void finish(ScoreWriter& scores) override {
    for (int plane = 0; with_apsnr_ && plane < settings().planes; ++plane) {
      const ClipTotal count =
          ClipTotal{frames_} * static_cast<uint64_t>(settings().format.plane_size(plane).area());
      const double signal = log10(static_cast<double>(peak_squared_)) + log10(static_cast<double>(count));
      const double cap = std::ceil(10 * log10(static_cast<double>(2 * count * peak_squared_)));
      scores.add_aggregate(for_plane("apsnr", plane),
                           std::min(10 * (signal - log10(static_cast<double>(errors_[plane]))), cap));
    }
  }

 private:
  double samples(int plane) const { return static_cast<double>(settings().format.plane_size(plane).area()); }
  double decibels(double mse) const { return 10 * log10(static_cast<double>(peak_squared_) / mse); }

  bool with_mse_;
  bool with_apsnr_;
  uint64_t peak_squared_ = 0;
  uint64_t frames_ = 0;
  std::array<double, kPlanes> caps_{};
  std::array<ClipTotal, kPlanes> errors_{};
};

/// The mean over the luma plane of a sum of samples to the power `order`, in 8-bit levels.
double mean_in_levels(Sum sum, int order, const Format& format) {
  return std::ldexp(static_cast<double>(sum), -order * (format.depth - 8)) /
         static_cast<double>(format.size.area());
}

constexpr std::array kFloatPsnrFeatures = {Feature{"float_psnr", "float_psnr"}};

class FloatPsnr final : public MetricWith<Settings> {
 public:
  /// Up to 12 bits a float holds every square.
  FloatPsnr(const Options& /*options*/, const Format& format)
      : MetricWith({format, 1, format.depth > 12 ? Measure::kFloatError : Measure::kError}) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }
  std::vector<std::string> sum_names() const override { return {"squared_error"}; }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const Format& format = settings().format;
    const double peak = std::ldexp((1 << format.depth) - 1, 8 - format.depth);
    const double noise = std::max(mean_in_levels(sums[0], 2, format), 1e-10);
    scores.add("float_psnr", frame, std::min(10 * log10(peak * peak / noise), default_cap(format)));
  }
};

/// In the order of the sums.
constexpr std::array kMomentFeatures = {
    Feature{"float_moment_ref1st", "float_moment_ref1st"},
    Feature{"float_moment_dis1st", "float_moment_dis1st"},
    Feature{"float_moment_ref2nd", "float_moment_ref2nd"},
    Feature{"float_moment_dis2nd", "float_moment_dis2nd"},
};

class FloatMoment final : public MetricWith<Settings> {
 public:
  FloatMoment(const Options& /*options*/, const Format& format)
      : MetricWith({format, 1, Measure::kMoments}) {}

  Needs needs() const override { return {first_planes(1), first_planes(1)}; }
  std::vector<std::string> sum_names() const override {
    return {"reference", "distorted", "reference_squared", "distorted_squared"};
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    for (int i = 0; i < std::ssize(kMomentFeatures); ++i) {
      scores.add(std::string(kMomentFeatures[i].key), frame,
                 mean_in_levels(sums[i], 1 + i / 2, settings().format));
    }
  }
};

constexpr auto kGateOptions = std::to_array<std::string_view>({"enable_chroma=false"});
constexpr std::array kGateWidths = {64, 1024};
constexpr std::array kGateHeights = {64};
constexpr Gate kLumaGate{{}, kGateWidths, kGateHeights};

}  // namespace

MetricInfo info() {
  return {"psnr", kOptions, kFeatures, configure<Psnr>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::psnr

namespace twinproof::video::float_psnr {

MetricInfo info() {
  return {"float_psnr", {}, psnr::kFloatPsnrFeatures, configure<psnr::FloatPsnr>, psnr::kLumaGate};
}

}  // namespace twinproof::video::float_psnr

namespace twinproof::video::float_moment {

MetricInfo info() {
  return {"float_moment", {}, psnr::kMomentFeatures, configure<psnr::FloatMoment>, psnr::kLumaGate};
}

}  // namespace twinproof::video::float_moment
