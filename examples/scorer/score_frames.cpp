// Scores frames that it draws itself: a moving pattern against a coarsely quantised copy.
//
//   score_frames [BACKEND [MODEL]]      such as: score_frames auto version=vmaf_v0.6.1
#include <twinproof/scorer.h>

#include <cstdio>

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 180;
constexpr int kPitch = 384;
constexpr int kFrames = 5;

/// Luma alone, which is all that the metrics below read.
twinproof::FrameView draw(std::vector<uint8_t>& luma, int frame, int step) {
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) luma[y * kPitch + x] = (((x + frame) ^ y) & 0xFF) / step * step;
  }
  return {.planes = {luma.data()}, .pitches = {kPitch}};
}

}  // namespace

int main(int argc, char** argv) try {
  twinproof::Scorer::Options options{.models = {}, .features = {"psnr=enable_chroma=false", "motion"}};
  if (argc > 1) options.backend = argv[1];
  if (argc > 2) options.models = {argv[2]};
  twinproof::Scorer scorer({.width = kWidth, .height = kHeight}, options);

  std::vector<uint8_t> reference(kPitch * kHeight);
  std::vector<uint8_t> distorted(kPitch * kHeight);
  for (int frame = 0; frame < kFrames; ++frame)
    scorer.push(draw(reference, frame, 1), draw(distorted, frame, 8));

  const twinproof::ClipScores scores = scorer.finish();
  std::printf("%d frames on %s\n", kFrames, scorer.backend().c_str());
  for (const auto& [key, series] : scores.metrics) std::printf("%s: %f\n", key.c_str(), series.mean);
  return 0;
} catch (const twinproof::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
