#include "twinproof/scorer.h"

#include <fmt/format.h>

#include <cfenv>
#include <cstdlib>
#include <cstring>

#include "base/json.h"
#include "kernels/gpu/module.h"
#include "kernels/video/io/synthetic.h"
#include "support/sandbox.h"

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

  /// Writes m.json, a model that reads one feature with these options.
  void write_model(const std::string& feature, const base::Json& feature_options) const {
    base::Json model = base::parse_json(read("m.json"));
    model["model_dict"]["feature_names"] = base::Json::array({feature});
    model["model_dict"]["feature_opts_dicts"] = base::Json::array({feature_options});
    write("m.json", model.dump());
  }

  base::Json log_of_the_command(int frames = kFrames) const {
    for (const char* name : {"r.y4m", "d.y4m"}) fs::remove(path(name));
    clip.write_y4m(frames, path("r.y4m"), path("d.y4m"));
    const Ran ran =
        twinproof(fmt::format("score -r r.y4m -d d.y4m -m path=m.json --feature {} --backend reference "
                              "--subsample {} --json --precision max -o /dev/stdout",
                              fmt::join(options.features, " --feature "), options.subsample));
    EXPECT_THAT(ran, exits(0));
    return base::parse_json(ran.out);
  }

  static void expect_same(const ClipScores& scores, const base::Json& log) {
    ASSERT_EQ(scores.metrics.size(), log["pooled_metrics"].size());
    for (const auto& [key, series] : scores.metrics) {
      std::vector<double> frames;
      for (const base::Json& frame : log["frames"]) frames.push_back(frame["metrics"][key]);
      EXPECT_EQ(series.frames, frames) << key;
      const base::Json pooled = {{"min", series.min},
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
    const base::Json log = log_of_the_command();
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
  const base::Json log = log_of_the_command();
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
  const base::Json log = log_of_the_command();
  std::fesetround(FE_UPWARD);
  Scorer scorer = make("cpu");
  for (int frame = 0; frame < kFrames; ++frame) push(scorer, frame);
  const ClipScores scores = scorer.finish();
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding, FE_UPWARD);
  expect_same(scores, log);
}

TEST_F(ScorerApi, EachScoreComesAsSoonAsItsFramesAreInAndIsFinal) {
  write_model("VMAF_integer_feature_motion3_score", {{"motion_five_frame_window", true}});
  options.features = {"psnr", "motion=motion_moving_average=true", "float_motion",
                      "motion_v2=motion_five_frame_window=true:motion_moving_average=true"};
  // Returns the last frame that a value depends on, by the metrics' definitions.
  const auto last_needed = [](const std::string& key, int frame) {
    const int lag = key == "vmaf" || key.find("mffw") != std::string::npos ? 2 : 1;
    if (key == "vmaf" || key.find("motion3") != std::string::npos) return frame < lag ? lag : frame + 1;
    return key.find("motion2") != std::string::npos && frame >= lag ? frame + 1 : frame;
  };
  for (const auto& [backend, frames, subsample] : {std::tuple{"cpu", 1, 1},
                                                   {"cpu", 2, 1},
                                                   {"cuda", 3, 2},
                                                   {"cpu", 8, 3},
                                                   {"cpu", 7, 1},
                                                   {"cuda", 7, 1}}) {
    SCOPED_TRACE(fmt::format("{} frames, one in {}, on {}", frames, subsample, backend));
    options.subsample = subsample;
    const base::Json log = log_of_the_command(frames);
    Scorer scorer = make(backend);
    const auto expect_known = [&](int newest) {
      for (const base::Json& row : log["frames"]) {
        for (const auto& member : row["metrics"].items()) {
          const int frame = row["frameNum"];
          const bool is_due = last_needed(member.key(), frame) <= newest;
          EXPECT_EQ(scorer.score(member.key(), frame),
                    is_due ? std::optional(member.value().get<double>()) : std::nullopt)
              << member.key() << " of frame " << frame << " after frame " << newest;
        }
      }
    };
    expect_known(-1);
    for (int frame = 0; frame < frames; ++frame) {
      push(scorer, frame);
      expect_known(frame);
    }
    expect_same(scorer.finish(), log);
    expect_known(INT32_MAX);
  }
}

TEST_F(ScorerApi, PoolsTheReportedFramesOfARange) {
  options.subsample = 2;
  Scorer scorer = make("cpu");
  for (int frame = 0; frame < 6; ++frame) push(scorer, frame);
  const ScoreSeries pooled = scorer.pooled("vmaf", 1, 5).value_or(ScoreSeries{});
  EXPECT_FALSE(scorer.pooled("vmaf", 1, 6));
  EXPECT_THAT([&] { return scorer.score("vmaf", 3); }, refusal("no frame from 3 to 3 is reported"));
  EXPECT_THAT([&] { return scorer.pooled("vmaf", 4, 2); }, refusal("no frame from 4 to 2"));
  EXPECT_THAT([&] { return scorer.score("vmaf", -2); }, refusal("no frame from -2"));
  EXPECT_THAT([&] { return scorer.score("psnr_z", 0); }, refusal("no score has the key 'psnr_z'"));

  const ScoreSeries whole = scorer.finish().metrics.at("vmaf");
  const double a = whole.frames.at(1);
  const double b = whole.frames.at(2);
  ASSERT_NE(a, b);
  EXPECT_THAT(pooled, testing::FieldsAre(testing::ElementsAre(a, b), std::min(a, b), std::max(a, b),
                                         (a + b) / 2, 2 / (1 / (a + 1) + 1 / (b + 1)) - 1));
  EXPECT_EQ(scorer.pooled("vmaf", 0, 5).value_or(ScoreSeries{}).mean, whole.mean);
  EXPECT_THAT([&] { return scorer.score("vmaf", 6); }, refusal("no frame 6: the clip has 6 frames"));
}

TEST_F(ScorerApi, ModelsAndFeaturesComeBeforeTheFormatAndARefusedOneLeavesNoTrace) {
  const base::Json log = log_of_the_command();
  const VideoModel model(options.models[0]);
  const VideoModel clashing(options.models[0] + ":name=psnr_y");
  fs::remove(path("m.json"));
  EXPECT_EQ(model.name(), "vmaf");
  EXPECT_THAT([&] { return VideoModel(options.models[0]); }, refusal("problem loading model"));
  for (int use = 0; use < 2; ++use) {
    Scorer scorer({.models = {}, .backend = "cpu"});
    EXPECT_THAT([&] { push(scorer, 0); }, refusal("call start first"));
    scorer.add_model(model);
    EXPECT_THAT([&] { scorer.add_model(model); }, refusal("writes the key 'vmaf' too"));
    EXPECT_THAT([&] { scorer.add_model(clashing); }, refusal("the metric psnr writes the key 'psnr_y' too"));
    EXPECT_THAT([&] { scorer.add_feature("vif_cuda"); }, refusal("runs on cuda, but the backend is cpu"));
    for (const std::string& feature : options.features) scorer.add_feature(feature);
    EXPECT_THAT([&] { scorer.start({2, 2}); }, refusal("at least 3x3"));
    EXPECT_EQ(scorer.backend(), "");
    scorer.start({51, 35, 10});
    EXPECT_THAT([&] { scorer.add_feature("vif"); }, refusal("before the format"));
    EXPECT_THAT([&] { scorer.start({51, 35, 10}); }, refusal("given already"));
    for (int frame = 0; frame < kFrames; ++frame) push(scorer, frame);
    expect_same(scorer.finish(), log);
  }
}

/// The emulator runs queued work only when something waits for it, so a scorer that ignored the stream would
/// read stale frames.
TEST_F(ScorerApi, TwoScorersUseTwoDevicesAndWaitForTheCallersStreams) {
  options.features = {"psnr=enable_apsnr=true", "motion"};
  const base::Json log = log_of_the_command();
  const video::Format& format = clip.format;
  const gpu::Module module(path("modules/twinproof-cuda.so"));
  const std::array devices = {module.open_device(0), module.open_device(1)};
  const std::array blocks = {devices[0]->allocate(2 * format.frame_bytes()),
                             devices[1]->allocate(2 * format.frame_bytes())};
  const std::array streams = {devices[0]->make_stream(), devices[1]->make_stream()};
  const auto start_of = [&](int index, int side) {
    return static_cast<std::byte*>(blocks[index].get()) + side * format.frame_bytes();
  };
  const auto view = [&](int index, int side) {
    FrameView frame{.memory = MemoryKind::kDevice};
    if (index == 1) frame.stream = streams[1].get();
    const std::byte* at = start_of(index, side);
    for (int plane = 0; plane < video::kPlanes; at += format.plane_bytes(plane++)) {
      frame.planes[plane] = at;
      frame.pitches[plane] = static_cast<ptrdiff_t>(format.row_bytes(plane));
    }
    return frame;
  };

  std::vector<Scorer> scorers;
  for (const DeviceRef& device : {DeviceRef{"cuda", 0, streams[0].get()}, DeviceRef{"cuda", 1}}) {
    options.device = device;
    scorers.push_back(make("auto"));
  }
  EXPECT_THAT([&] { scorers[1].push(view(0, 0), view(0, 1)); }, refusal("reference frame 0: "));
  EXPECT_THAT([&] { scorers[0].push(view(1, 0), view(1, 1)); }, refusal("not one of emulated device 0"));
  for (int frame = 0; frame < kFrames; ++frame) {
    const auto pair = clip.frame(frame);
    for (const int index : {0, 1}) {
      for (const int side : {0, 1})
        streams[index]->upload(start_of(index, side), pair[side].size(), pair[side].data(), pair[side].size(),
                               1);
      scorers[index].push(view(index, 0), view(index, 1));
    }
  }
  for (Scorer& scorer : scorers) expect_same(scorer.finish(), log);
}

TEST_F(ScorerApi, ADeviceThatIsNamedNeverFallsBack) {
  options.device = {"cuda", 99};
  EXPECT_THAT([&] { make("auto"); }, refusal("no device 99"));
  EXPECT_THAT([&] { make("cpu"); }, refusal("the backend is cpu, but the device is cuda device 99"));
  options.device = {.index = 1};
  EXPECT_THAT([&] { make("auto"); }, refusal("needs a GPU backend"));

  clip.write_y4m(1, path("r.y4m"), path("d.y4m"));
  environment["TWINPROOF_MODULE_PATH"] = path("modules");
  const std::string line = "score -r r.y4m --d d.y4m -m path=m.json --device_index ";
  EXPECT_THAT(twinproof(line + "1 --backend cuda"), exits(0, {"m.json: "}));
  EXPECT_THAT(twinproof(line + "99 --backend cuda"), exits(2, {"no device 99"}));
  EXPECT_THAT(twinproof(line + "1"), exits(2, {"needs a GPU backend"}));
}

TEST_F(ScorerApi, MisuseIsAnError) {
  EXPECT_THAT([&] { make("hip"); }, refusal("the hip backend is not available"));
  EXPECT_THAT([&] { make("cpu", -1); }, refusal("threads"));
  EXPECT_THAT([&] { return Scorer({.subsample = 0}); }, refusal("subsample must be 1 or more"));
  EXPECT_THAT([&] { Scorer({0, 8}, {.models = options.models}); }, refusal("0x8"));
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
