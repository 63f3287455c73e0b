#include "kernels/video/metrics/float_ssim/float_ssim.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/video/core/metric.h"
#include "numeric/elementary.h"

namespace twinproof::video::float_ssim {
namespace {

constexpr int kWindow = 2 * kRadius + 1;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array<const char*, kTerms> kTermLetters = {"q", "l", "c", "s"};

/// What the two metrics share.
class Similarity : public MetricWith<Settings> {
 public:
  Similarity(const Options& options, const Settings& settings)
      : MetricWith(settings),
        with_terms_(options.flag("enable_lcs")),
        in_decibels_(options.flag("enable_db")) {
    const double peak = (1 << settings.format.depth) - 1;
    const auto pixels = static_cast<double>(settings.format.size.area());
    if (options.flag("clip_db")) cap_ = std::ceil(10 * numeric::log10(2 * pixels * peak * peak));
  }

  Needs needs() const final { return {first_planes(1), first_planes(1)}; }

  std::vector<std::string> sum_names() const final {
    std::vector<std::string> names;
    for (int level = 0; level < settings().levels; ++level) {
      for (const char* letter : kTermLetters) names.push_back(fmt::format("scale{}.{}", level, letter));
    }
    return names;
  }

 protected:
  bool with_terms() const { return with_terms_; }

  /// Narrowed to float, as libvmaf does.
  double mean(std::span<const Sum> sums, int level, Term term) const {
    const Size size = settings().level_size(level);
    const Size map{size.width - 2 * kRadius, size.height - 2 * kRadius};
    const auto sum = static_cast<int64_t>(sums[level * kTerms + term]);
    return static_cast<float>(static_cast<double>(sum) / static_cast<double>(map.area() << kFractionBits));
  }

  /// Rounding can lift a score just above 1, which then counts as 1 in decibels.
  double on_chosen_scale(double score) const {
    if (!in_decibels_) return score;
    return score >= 1 ? cap_ : std::min(10 * numeric::log10(1 / (1 - score)), cap_);
  }

 private:
  bool with_terms_;
  bool in_decibels_;
  double cap_ = kInfinity;
};

class SingleScale final : public Similarity {
 public:
  SingleScale(const Options& options, const Format& format)
      : Similarity(options, {format, box_for(options.integer("scale"), format.size)}) {
    require_size(format, 0, kWindow);
    const Size size = settings().level_size(0);
    if (size.width < kWindow || size.height < kWindow) {
      throw Unsupported(
          fmt::format("it needs a luma plane of at least {0}x{0} after scaling, and scale={1} leaves "
                      "{2}x{3} of this one",
                      kWindow, settings().box, size.width, size.height));
    }
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    scores.add("float_ssim", frame, on_chosen_scale(mean(sums, 0, kProduct)));
    if (!with_terms()) return;
    for (const Term term : {kLuminance, kContrast, kStructure})
      scores.add(fmt::format("float_ssim_{}", kTermLetters[term]), frame, mean(sums, 0, term));
  }

 private:
  /// Left to itself, it brings the shorter side near 256.
  static int box_for(int scale, Size size) {
    return scale > 0 ? scale : std::max(1, (std::min(size.width, size.height) + 128) / 256);
  }
};

class MultiScale final : public Similarity {
 public:
  MultiScale(const Options& options, const Format& format) : Similarity(options, {format, 1, kMostLevels}) {
    require_size(format, 0, kWindow << (kMostLevels - 1));
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    // From Wang, Simoncelli and Bovik (2003).
    constexpr std::array<float, kMostLevels> kExponents = {0.0448F, 0.2856F, 0.3001F, 0.2363F, 0.1333F};
    // A negative mean, as an inverted picture has, has no real power: it means no similarity at all.
    const auto factor = [&](int level, Term term) {
      return numeric::pow(std::max(mean(sums, level, term), 0.0), kExponents[level]);
    };
    double product = factor(kMostLevels - 1, kLuminance);
    for (int level = 0; level < kMostLevels; ++level)
      product *= factor(level, kContrast) * factor(level, kStructure);
    scores.add("float_ms_ssim", frame, on_chosen_scale(product));
    if (!with_terms()) return;
    for (const Term term : {kLuminance, kContrast, kStructure}) {
      for (int level = 0; level < kMostLevels; ++level) {
        scores.add(fmt::format("float_ms_ssim_{}_scale{}", kTermLetters[term], level), frame,
                   mean(sums, level, term));
      }
    }
  }
};

}  // namespace

MetricInfo info() {
  static constexpr std::array kOptions = {Option::more_keys("enable_lcs"), Option::flag("enable_db"),
                                          Option::flag("clip_db"), Option::integer("scale", {}, 0, 0, 10)};
  static constexpr std::array kFeatures = {Feature{"float_ssim", "float_ssim"}};
  // The cpu twin adds up the even and the odd factor of a box in different ways.
  static constexpr auto kGateOptions = std::to_array<std::string_view>(
      {"scale=2", "scale=3", "scale=6", "scale=8", "scale=1..10", "enable_lcs=true:enable_db=true"});
  static constexpr std::array kGateWidths = {128, 176, 256, 352, 512};
  static constexpr std::array kGateHeights = {16, 64, 128};
  return {
      "float_ssim", kOptions, kFeatures, configure<SingleScale>, {kGateOptions, kGateWidths, kGateHeights}};
}

}  // namespace twinproof::video::float_ssim

namespace twinproof::video::float_ms_ssim {

MetricInfo info() {
  static constexpr std::array kOptions = {Option::more_keys("enable_lcs"), Option::flag("enable_db"),
                                          Option::flag("clip_db")};
  static constexpr std::array kFeatures = {Feature{"float_ms_ssim", "float_ms_ssim"}};
  static constexpr auto kGateOptions = std::to_array<std::string_view>({"enable_lcs=true:enable_db=true"});
  static constexpr std::array kGateWidths = {256, 352, 512};
  static constexpr std::array kGateHeights = {192};
  return {"float_ms_ssim",
          kOptions,
          kFeatures,
          configure<float_ssim::MultiScale>,
          {kGateOptions, kGateWidths, kGateHeights, {200, 180}}};
}

}  // namespace twinproof::video::float_ms_ssim
