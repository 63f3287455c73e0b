// Compressed clips that are cut and decoded on a device: on the emulator with a stand-in for NVDEC, and on a
// real card. Where there is no ffmpeg program, TWINPROOF_TEST_CLIPS names a folder of clips that these tests
// made on another machine.
#include <fmt/format.h>

#include <random>

#include "base/shared_library.h"
#include "base/text.h"
#include "kernels/video/engine/engine.h"
#include "kernels/video/metrics/table.h"
#include "support/sandbox.h"
#include "support/sums.h"

namespace twinproof::test::device_decoding_test {
namespace {

using testing::HasSubstr;

/// With kBoth, the cores take parts too, as they do by default for a large clip.
enum class By : uint8_t { kSoftware, kDefault, kEngines, kBoth };

struct Outcome {
  std::vector<video::Sum> sums;
  std::string refusal;
  std::string path;
};

class DeviceDecoding : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
    NEEDS(is_installed("ffmpeg") || base::environment("TWINPROOF_TEST_CLIPS"), "install ffmpeg");
    if (GetParam() != "cuda") base::SharedLibrary(built("../lib/twinproof-test/nvdec/libnvcuvid.so.1"));
  }

  /// 50 frames, with a key frame every 17. The size is no multiple of a coding block.
  std::string clip(const std::string& name, const std::string& encoding, const std::string& then = "") const {
    const fs::path file = base::environment("TWINPROOF_TEST_CLIPS").value_or(path()) + "/" + name;
    if (fs::exists(file)) return file;
    const std::string first = then.empty() ? file.string() : "first.mp4";
    EXPECT_THAT(
        shell(fmt::format("ffmpeg -v error -y -f lavfi -i testsrc2=164x148 -frames:v 50 -g 17 {} {}{}",
                          encoding, first,
                          then.empty() ? "" : fmt::format(" && ffmpeg -v error {} {}", then, file.string()))),
        exits(0));
    return file;
  }

  /// The sums are of squared errors in every plane, so one wrong sample shows.
  Outcome score(const std::string& reference, const std::string& distorted, By by) const {
    Outcome outcome;
    try {
      video::MetricRequests requests(video::all_metrics());
      requests.add("psnr");
      video::ClipPair clips(
          {.paths = {reference, distorted},
           .shortest = true,
           .decoding = by == By::kEngines ? video::Decoding::kGpu : video::Decoding::kAuto});
      const video::Job job(requests, clips.format());
      const gpu::Module module = gpu::Module::find(GetParam());
      const auto engine = video::make_device_engine(job, module, module.open_device(), {2});
      std::optional<video::DeviceDecoding> offer = by == By::kSoftware ? std::nullopt : engine->decoding();
      if (offer) offer->insists = by == By::kBoth;
      clips.decode_on(offer, job.planes(0), 1);
      video::run_pipeline(clips, *engine, [&](int64_t /*frame*/, std::span<const video::Sum> sums) {
        outcome.sums.insert(outcome.sums.end(), sums.begin(), sums.end());
      });
      const video::Remarks remarks = clips.finish();
      outcome.path = remarks.decoders.empty() ? "" : remarks.decoders.back();
      outcome.refusal = fmt::to_string(fmt::join(remarks.warnings, "\n"));
    } catch (const Error& error) {
      outcome.refusal = error.what();
    }
    return outcome;
  }

  /// Returns what became of the offer.
  std::string expect_same(const std::string& file, int depth = 8) const {
    const std::string other = path("other.y4m");
    if (!exists("other.y4m"))
      twinproof(
          fmt::format("fixture other.y4m unused.y4m --width 164 --height 148 --frames 50 --depth {}", depth));
    const Outcome software = score(other, file, By::kSoftware);
    const Outcome device = score(other, file, By::kEngines);
    EXPECT_GT(software.sums.size(), 90) << file << ": " << software.refusal;
    EXPECT_EQ(device.sums, software.sums) << file;
    EXPECT_EQ(device.refusal, software.refusal) << file;
    EXPECT_EQ(score(other, file, By::kBoth).sums, software.sums) << file;
    return device.path;
  }
};

constexpr const char* kH264 = "-c:v libx264 -bf 3 -x264-params scenecut=0:b-adapt=0";
constexpr const char* kHevc = "-c:v libx265 -x265-params log-level=error:scenecut=0:b-adapt=0:bframes=3";

TEST_P(DeviceDecoding, GivesTheSoftwareDecodersSamples) {
  const std::string h264 = kH264;
  const std::string hevc = kHevc;
  for (const std::string& file :
       {clip("b-frames.mp4", h264), clip("slices.ts", h264 + ":slices=3"),
        clip("open.mkv", hevc + ":open-gop=1"), clip("closed.mp4", hevc + ":open-gop=0:radl=2:min-keyint=17"),
        clip("open-h264.mp4", h264 + ":open-gop=1"), clip("edited.mp4", h264, "-ss 0.2 -i first.mp4 -c copy"),
        clip("edited-open.mp4", hevc, "-ss 0.2 -i first.mp4 -c copy")})
    EXPECT_THAT(expect_same(file), HasSubstr("decoded on the GPU"));
  fs::remove(path("other.y4m"));
  EXPECT_THAT(expect_same(clip("deep.mp4", hevc + " -pix_fmt yuv420p10le"), 10),
              HasSubstr("decoded on the GPU"));
}

TEST_P(DeviceDecoding, ParsesTheSlicesOfEveryTool) {
  int number = 0;
  for (const std::string tools : {"crf=2:partitions=all:ref=6:weightp=2",
                                  "8x8dct=0:constrained-intra=1:cabac-idc=2", "slice-max-size=200:crf=40"})
    EXPECT_THAT(
        expect_same(clip(fmt::format("tools{}.mp4", number++), kH264 + (":" + tools) + " -vf noise=alls=20")),
        HasSubstr("on the GPU"));
  for (const std::string tools :
       {"crf=4:rect=1:amp=1:ref=4:max-merge=5:weightb=1:tskip=1",
        "ctu=32:slices=3:qg-size=8:tu-inter-depth=3:tu-intra-depth=3", "no-sao=1:ctu=16:crf=4:cu-lossless=1",
        "no-wpp=1:no-sao=1:no-signhide=1:ctu=32:min-cu-size=16:max-tu-size=8:rect=1"})
    EXPECT_THAT(
        expect_same(clip(fmt::format("tools{}.mp4", number++), kHevc + (":" + tools) + " -vf noise=alls=20")),
        HasSubstr("on the GPU"));
}

TEST_P(DeviceDecoding, SaysWhyItLeavesAClipToSoftware) {
  EXPECT_THAT(expect_same(clip("bare.h264", kH264)), HasSubstr("no timestamps"));
  EXPECT_THAT(expect_same(clip("cavlc.mp4", "-c:v libx264 -coder vlc")), HasSubstr("CAVLC"));
  EXPECT_THAT(expect_same(clip("hashed.mp4", std::string(kHevc) + ":hash=1")), HasSubstr("checksums"));
  for (const std::string tool : {"cu-lossless=1", "ctu=16", "constrained-intra=1"})
    EXPECT_THAT(expect_same(clip(tool + ".mp4", kHevc + (":" + tool))), HasSubstr("decoders disagree"));
  EXPECT_THAT(expect_same(clip("lossless.mp4", "-c:v libx264 -qp 0")), HasSubstr("neither H.264 up to High"));
  EXPECT_THAT(expect_same(clip("interlaced.mp4", "-c:v libx264 -flags +ildct")), HasSubstr("interlaced"));
  EXPECT_THAT(score(clip("b-frames.mp4", kH264), clip("b-frames.mp4", kH264), By::kDefault).path,
              HasSubstr("too small"));
}

TEST_P(DeviceDecoding, SoftwareTakesOverInMidStream) {
  for (const auto& [name, encoding] : {std::pair{"h264", kH264}, {"hevc", kHevc}}) {
    const std::string first =
        clip(fmt::format("first-{}.ts", name), fmt::format("{} -frames:v 40", encoding));
    const std::string second =
        clip(fmt::format("second-{}.ts", name),
             fmt::format("{}:weightp=0:cbqpoffs=2:chroma-qp-offset=2 -frames:v 10 -output_ts_offset 1.68",
                         encoding));
    const std::string joined = clip(fmt::format("joined-{}.ts", name), "-frames:v 1",
                                    fmt::format("-i 'concat:{}|{}' -c copy", first, second));
    EXPECT_THAT(expect_same(joined), testing::ContainsRegex("from frame [1-9][0-9] on, since"));
  }
}

TEST_P(DeviceDecoding, DamageHasTheSoftwareDecodersOutcome) {
  const int trials =
      base::parse_number<int>(base::environment("TWINPROOF_TEST_TRIALS").value_or("")).value_or(6);
  std::mt19937 random(20261231);
  for (const auto& [name, encoding] : {std::pair{"h264", kH264}, {"hevc", kHevc}}) {
    const std::string sound = clip(fmt::format("sound-{}.mp4", name), encoding);
    const std::string lost = clip(fmt::format("lost-{}.mp4", name), encoding,
                                  "-i first.mp4 -c copy -bsf:v 'noise=drop=eq(n\\,22)'");
    EXPECT_THAT(score(sound, lost, By::kSoftware).refusal, HasSubstr("damaged"));
    EXPECT_THAT(score(sound, lost, By::kEngines).refusal, HasSubstr("damaged"));
    int refused = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::string bytes = base::read_file(sound);
      const size_t place = 1000 + random() % (bytes.find("moov") - 1100);
      for (size_t i = 0; i < (trial % 2 == 0 ? 1U : 64U); ++i) bytes[place + i] = static_cast<char>(random());
      write("damaged.mp4", bytes);
      const Outcome software = score(sound, path("damaged.mp4"), By::kSoftware);
      const Outcome device = score(sound, path("damaged.mp4"), By::kEngines);
      const bool is_refused = software.refusal.find("frame_cnt") != std::string::npos;
      refused += is_refused ? 1 : 0;
      EXPECT_EQ(device.refusal.find("frame_cnt") != std::string::npos, is_refused)
          << name << " trial " << trial << ": " << software.refusal << device.path;
      EXPECT_TRUE(is_refused || device.sums == software.sums)
          << name << " trial " << trial << ": " << device.path;
    }
    EXPECT_TRUE(refused > 0 || name != std::string("h264")) << "no trial drew a refusal";
  }
}

INSTANTIATE_TEST_SUITE_P(, DeviceDecoding, testing::Values("emulated32", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace twinproof::test::device_decoding_test
