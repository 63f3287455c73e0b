#include "twinproof/scorer.h"

#include <fmt/format.h>

#include <cfenv>
#include <cstdlib>
#include <cstring>

#include "host/json.h"
#include "support/sandbox.h"
#include "video/synthetic.h"

namespace twinproof::test {
namespace {

/// A frame of a raw file, laid out again with an odd address and `padding` bytes after each row; bottom up if
/// that is negative. The last row has no padding, so the sanitizer sees a read beyond it.
class PaddedFrame {
 public:
  PaddedFrame(const video::Format& format, const std::vector<std::byte>& packed, int padding,
              MemoryKind memory) {
    view.memory = memory;
    const std::byte* from = packed.data();
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      const auto bytes = static_cast<ptrdiff_t>(format.row_bytes(plane));
      const int rows = format.plane_size(plane).height;
      const ptrdiff_t step = bytes + std::abs(padding);
      planes_[plane].assign(1 + step * (rows - 1) + bytes, std::byte{0xFF});
      std::byte* top = planes_[plane].data() + 1 + (padding < 0 ? step * (rows - 1) : 0);
      view.planes[plane] = top;
      view.pitches[plane] = padding < 0 ? -step : step;
      for (int y = 0; y < rows; ++y, from += bytes) std::memcpy(top + y * view.pitches[plane], from, bytes);
    }
  }

  FrameView view;

 private:
  std::array<std::vector<std::byte>, video::kPlanes> planes_;
};

/// The emulated module stands in for CUDA's; its device memory is the host's.
class ScorerApi : public Sandbox {
 protected:
  static constexpr int kFrames = 9;

  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
  void SetUp() override {
    fs::create_directory(path("modules"));
    fs::create_symlink(built("../lib/twinproof-test/twinproof-emulated32.so"),
                       path("modules/twinproof-cuda.so"));
    ::setenv("TWINPROOF_MODULE_PATH", path("modules").c_str(), 1);
    write("m.json",
          R"({"model_dict": {"model_type": "LIBSVMNUSVR", "norm_type": "none", "feature_names": ["psnr_y"],
          "model": "svm_type nu_svr\nkernel_type rbf\ngamma 0.001\ntotal_sv 1\nrho -5\nSV\n3 1:20"}})");
    options.models = {"path=" + path("m.json").string()};
  }
  void TearDown() override { ::unsetenv("TWINPROOF_MODULE_PATH"); }
  // NOLINTEND(concurrency-mt-unsafe)

  Scorer make(const std::string& backend, int threads = 0) {
    options.backend = backend;
    options.threads = threads;
    return {{clip.format.size.width, clip.format.size.height, clip.format.depth}, options};
  }

  void push(Scorer& scorer, int frame, MemoryKind reference = MemoryKind::kHost,
            MemoryKind distorted = MemoryKind::kHost) const {
    const auto pair = clip.frame(frame);
    scorer.push(PaddedFrame(clip.format, pair[0], frame, reference).view,
                PaddedFrame(clip.format, pair[1], -3 * frame, distorted).view);
  }

  host::Json log_of_the_command() const {
    clip.write_y4m(kFrames, path("r.y4m"), path("d.y4m"));
    const Ran ran =
        twinproof(fmt::format("score -r r.y4m -d d.y4m -m path=m.json --feature {} --backend reference "
                              "--json --precision max -o /dev/stdout",
                              fmt::join(options.features, " --feature ")));
    EXPECT_THAT(ran, exits(0));
    return host::parse_json(ran.out);
  }

  static void expect_same(const ClipScores& scores, const host::Json& log) {
    ASSERT_EQ(scores.metrics.size(), log["pooled_metrics"].size());
    for (const auto& [key, series] : scores.metrics) {
      std::vector<double> frames;
      for (const host::Json& frame : log["frames"]) frames.push_back(frame["metrics"][key]);
      EXPECT_EQ(series.frames, frames) << key;
      const host::Json pooled = {{"min", series.min},
                                 {"max", series.max},
                                 {"mean", series.mean},
                                 {"harmonic_mean", series.harmonic_mean}};
      EXPECT_EQ(pooled, log["pooled_metrics"][key]) << key;
    }
    EXPECT_EQ(scores.aggregates, log["aggregate_metrics"].get<decltype(scores.aggregates)>());
  }

  static auto refusal(const std::string& text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
  }

  video::SyntheticClip clip{{{51, 35}, 10}};
  Scorer::Options options{
      .features = {"psnr=enable_apsnr=true", "motion=motion_five_frame_window=true", "float_ssim"}};
};

TEST_F(ScorerApi, AnyPitchMemoryAndBackendGiveTheScoresOfTheCommand) {
  using enum MemoryKind;
  for (const int depth : {8, 10, 16}) {
    clip.format.depth = depth;
    const host::Json log = log_of_the_command();
    for (const auto& [backend, threads, reference, distorted] : {std::tuple{"reference", 1, kHost, kHost},
                                                                 {"cpu", 0, kHost, kHost},
                                                                 {"cuda", 0, kHost, kHost},
                                                                 {"cuda", 1, kDevice, kDevice},
                                                                 {"cuda", 0, kHost, kDevice}}) {
      SCOPED_TRACE(fmt::format("{} bits on {}", depth, backend));
      Scorer scorer = make(backend, threads);
      EXPECT_EQ(scorer.backend(), backend);
      for (int frame = 0; frame < kFrames; ++frame) push(scorer, frame, reference, distorted);
      expect_same(scorer.finish(), log);
    }
  }
}

TEST_F(ScorerApi, ARefusedPairLeavesNoTrace) {
  const host::Json log = log_of_the_command();
  for (const auto& [backend, memory] : {std::pair{"cpu", MemoryKind::kHost}, {"cuda", MemoryKind::kDevice}}) {
    Scorer scorer = make(backend);
    std::vector<std::byte> bytes = clip.frame(0)[0];
    const PaddedFrame sound(clip.format, bytes, 0, memory);
    bytes.back() = std::byte{4};
    const PaddedFrame too_deep(clip.format, bytes, 0, memory);
    FrameView no_plane = sound.view;
    no_plane.planes[1] = nullptr;
    FrameView overlapping = sound.view;
    overlapping.pitches[0] = 51;
    for (int frame = 0; frame < kFrames; ++frame) {
      EXPECT_THAT([&] { scorer.push(sound.view, too_deep.view); },
                  refusal(fmt::format("distorted frame {}: plane Cr has", frame)));
      EXPECT_THAT([&] { scorer.push(no_plane, sound.view); }, refusal("plane Cb is null"));
      EXPECT_THAT([&] { scorer.push(overlapping, sound.view); },
                  refusal("pitch of 51, but its rows have 102"));
      push(scorer, frame);
    }
    expect_same(scorer.finish(), log);
  }
}

TEST_F(ScorerApi, TheCallersRoundingChangesNoScoreAndIsKept) {
  const host::Json log = log_of_the_command();
  std::fesetround(FE_UPWARD);
  Scorer scorer = make("cpu");
  for (int frame = 0; frame < kFrames; ++frame) push(scorer, frame);
  const ClipScores scores = scorer.finish();
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding, FE_UPWARD);
  expect_same(scores, log);
}

TEST_F(ScorerApi, MisuseIsAnError) {
  EXPECT_THAT([&] { make("hip"); }, refusal("the hip backend is not available"));
  EXPECT_THAT([&] { make("cpu", -1); }, refusal("threads"));
  EXPECT_THAT([&] { Scorer({0, 8}, options); }, refusal("0x8"));
  EXPECT_THAT([&] { Scorer({8, 8}, {.models = {}, .features = {"adm"}}); }, refusal("at least 17x17"));
  EXPECT_THAT([&] { Scorer({8, 8}, {.models = {}}); }, refusal("nothing to score"));

  Scorer scorer = make("cpu");
  EXPECT_THAT([&] { return scorer.finish(); }, refusal("no frames"));
  EXPECT_THAT([&] { push(scorer, 0, MemoryKind::kDevice); }, refusal("the backend is no GPU"));
  push(scorer, 0);
  scorer = make("cpu");  // with a frame in flight
  push(scorer, 0);
  EXPECT_EQ(scorer.finish().metrics.at("vmaf").frames.size(), 1U);
  EXPECT_THAT([&] { push(scorer, 1); }, refusal("has finished"));
}

}  // namespace
}  // namespace twinproof::test
