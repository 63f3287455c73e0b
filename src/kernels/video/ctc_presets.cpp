#include <fmt/format.h>

#include <algorithm>

#include "kernels/video/score.h"

namespace twinproof::video {
namespace {

constexpr const char* kSsimInDecibels = "float_ssim=enable_db=true:clip_db=true";

/// Returns the N of "vN.0".
int ctc_number(std::string_view version, int newest) {
  std::vector<std::string> versions;
  for (int number = 1; number <= newest; ++number) {
    if (versions.emplace_back(fmt::format("v{}.0", number)) == version) return number;
  }
  throw Error(fmt::format("takes {}, not '{}'", fmt::join(versions, ", "), version));
}

void add_model_and_its_neg(std::string_view version, ScoreRequest& request) {
  request.models.push_back(fmt::format("version={}:name=vmaf", version));
  request.models.push_back(fmt::format("version={}neg:name=vmaf_neg", version));
}

}  // namespace

void add_aom_ctc(std::string_view version, ScoreRequest& request) {
  const int number = ctc_number(version, 7);
  add_model_and_its_neg("vmaf_v0.6.1", request);
  std::vector<std::string>& features = request.features;
  const std::string ssim = fmt::format("{}{}", kSsimInDecibels, number >= 7 ? ":scale=1" : "");
  if (number >= 7) {
    // An earlier request keeps its place among the keys, but not its options.
    const auto is_ssim = [](const std::string& feature) {
      return feature.substr(0, feature.find('=')) == "float_ssim";
    };
    std::ranges::replace_if(features, is_ssim, ssim);
  }
  features.insert(features.end(), {"psnr=reduced_hbd_peak=true:enable_apsnr=true:min_sse=0.5", "ciede", ssim,
                                   "float_ms_ssim=enable_db=true:clip_db=true", "psnr_hvs"});
  if (number >= 3) features.emplace_back("cambi");
  if (number >= 6) request.clips.shifts_depth = true;
}

void add_nflx_ctc(std::string_view version, ScoreRequest& request) {
  ctc_number(version, 1);
  add_model_and_its_neg("vmaf_4k_v0.6.1", request);
  request.features.insert(request.features.end(),
                          {"psnr=enable_chroma=true:enable_apsnr=true", kSsimInDecibels, "cambi"});
}

}  // namespace twinproof::video
