#include "video/metrics/psnr/psnr.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "numeric/elementary.h"
#include "video/metric.h"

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
      caps_[plane] = min_sse == 0 ? 6.0 * format.depth + 12 : std::ceil(decibels(min_sse / samples(plane)));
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

constexpr auto kGateOptions = std::to_array<std::string_view>({"enable_chroma=false"});
constexpr std::array kGateWidths = {64, 1024};
constexpr std::array kGateHeights = {64};

}  // namespace

MetricInfo info() {
  return {"psnr", kOptions, kFeatures, configure<Psnr>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::psnr
