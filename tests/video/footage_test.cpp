// Clips as cameras and encoders write them: each pair is scored as the pictures that a viewer sees, or
// refused.
#include <fmt/format.h>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test::footage {
namespace {

using testing::Each;
using testing::Ge;
using testing::HasSubstr;

/// Above this PSNR, two pictures differ by no more than a rounding to 8 bits.
constexpr double kSamePicture = 54;

class Footage : public Sandbox {
 protected:
  /// s.y4m and s.mp4 are 24 real frames at 24 a second, with no colour tags.
  void SetUp() override {
    NEEDS_TEST_DATA();
    NEEDS(is_installed("ffmpeg") && fs::exists(built("../lib/twinproof/twinproof-ffmpeg.so")),
          "install ffmpeg, and build with its libraries");
    environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
    fs::copy(test_data() / "video/clips/src01_160x90_8bit_ref.y4m", path("given.y4m"));
    make("sed '1s/ F[0-9:]*/ F24:1/; 1s/ XCOLORRANGE=[A-Z]*//' given.y4m > s.y4m; ff -i s.y4m $L s.mp4");
  }

  /// $L is a lossless codec, and $P passes timestamps through.
  void make(const std::string& line) const {
    ASSERT_THAT(
        shell(
            R"(set -e; ff() { ffmpeg -v error -nostdin -y "$@"; }; L='-c:v libx264 -qp 0 -preset ultrafast' P='-vsync passthrough'; )" +
            line),
        exits(0))
        << line;
  }

  Ran score(const std::string& reference, const std::string& distorted, const std::string& flags = "") const {
    fs::remove(path("log.json"));
    return shell(
        fmt::format("twinproof score -r {} -d {} -n --feature psnr --precision max --json -o log.json {}",
                    reference, distorted, flags));
  }

  base::Json log() const { return base::parse_json(read("log.json")); }

  std::vector<double> values(const std::string& key = "psnr_y") const {
    std::vector<double> all;
    for (const base::Json whole = log(); const base::Json& frame : whole.at("frames"))
      all.push_back(frame.at("metrics").at(key));
    return all;
  }

  std::vector<size_t> unlike_frames() const {
    std::vector<size_t> frames;
    for (size_t i = 0; const double psnr : values()) {
      if (psnr < kSamePicture) frames.push_back(i);
      ++i;
    }
    return frames;
  }

  /// `least_chroma` is lower where chroma has been resampled twice.
  void expect_same(const std::string& one, const std::string& other, const std::string& flags = "",
                   double least_chroma = kSamePicture) const {
    for (const auto& [reference, distorted] : {std::pair(one, other), std::pair(other, one)}) {
      SCOPED_TRACE(fmt::format("{} against {}", distorted, reference));
      ASSERT_THAT(score(reference, distorted, flags), exits(0));
      EXPECT_THAT(values(), testing::AllOf(testing::SizeIs(24), Each(Ge(kSamePicture))));
      EXPECT_THAT(values("psnr_cb"), Each(Ge(least_chroma)));
      EXPECT_THAT(values("psnr_cr"), Each(Ge(least_chroma)));
      EXPECT_FALSE(log().contains("warnings")) << log()["warnings"];
    }
  }

  /// Gives an MP4's track the display matrix (a b; c d).
  void orient(const std::string& from, const std::string& to, std::array<int, 4> matrix) const {
    std::string bytes = read(from);
    const size_t start = bytes.rfind("tkhd") + 44;
    for (size_t i = 0; i < matrix.size(); ++i) {
      const size_t at = start + 4 * (i + i / 2);
      bytes[at] = static_cast<char>(matrix[i] >> 8);
      bytes[at + 1] = static_cast<char>(matrix[i]);
    }
    write(to, bytes);
  }
};

class LosslessCopies : public Footage, public testing::WithParamInterface<const char*> {};

TEST_P(LosslessCopies, ScoreAsTheSamePictureInEveryRangeDepthContainerAndTimeBase) {
  const std::array containers = {"-video_track_timescale 90000 c.mp4", "-output_ts_offset 7.3 c.mkv",
                                 "-video_track_timescale 600 c.mov", "c.ts", "c.nut"};
  size_t turn = 0;
  for (const char* depth : {"", "10le"}) {
    for (const char* range : {"limited", "full"}) {
      for (const char* rotation : {"0", "90", "180"}) {
        // Only MP4 and MOV hold a rotation in every release of FFmpeg.
        const std::string output =
            *rotation == '0' ? containers.at(turn++ % containers.size()) : containers[0];
        const std::string file = output.substr(output.rfind(' ') + 1);
        const std::string turned = *rotation == '9'   ? "transpose=cclock,"
                                   : *rotation == '1' ? "hflip,vflip,"
                                                      : "";
        make(
            fmt::format("ff -i s.mp4 -vf {3}scale=out_range={0}:flags=bicubic+accurate_rnd,format=yuv{1}p{2} "
                        "-color_range {4} $L {5}",
                        range, GetParam(), depth, turned, *range == 'f' ? "pc" : "tv", output));
        if (*rotation != '0')
          orient(file, file, *rotation == '9' ? std::array{0, 1, -1, 0} : std::array{-1, 0, 0, -1});
        SCOPED_TRACE(fmt::format("{} {} {} {}", depth, range, rotation, output));
        expect_same("s.mp4", file, "", *rotation == '9' && std::string_view(GetParam()) == "422" ? 45 : 50);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Chroma, LosslessCopies, testing::Values("420", "422", "444"),
                         [](const auto& one) { return one.param; });

TEST_F(Footage, EveryOrientationIsThatOfFfmpegsOwnTranscode) {
  for (const std::array<int, 4> matrix : {std::array{-1, 0, 0, 1},
                                          {1, 0, 0, -1},
                                          {-1, 0, 0, -1},
                                          {0, 1, 1, 0},
                                          {0, 1, -1, 0},
                                          {0, -1, 1, 0},
                                          {0, -1, -1, 0}}) {
    SCOPED_TRACE(fmt::to_string(fmt::join(matrix, " ")));
    orient("s.mp4", "phone.mp4", matrix);
    make("ff -i phone.mp4 upright.y4m");
    expect_same("phone.mp4", "upright.y4m", "", 60);
    EXPECT_EQ(log().at("conversions").size(), 1);
  }
  EXPECT_THAT(score("phone.mp4", "s.mp4"), exits(2, {"90x160, 160x90", "--as_stored"}));
  expect_same("phone.mp4", "s.mp4", "--as_stored");
  orient("s.mp4", "askew.mp4", {1, 1, -1, 1});
  EXPECT_THAT(score("askew.mp4", "s.mp4"), exits(2, {"askew.mp4", "90 degrees", "--as_stored"}));
}

TEST_F(Footage, PackedAndUnusualLayoutsAreRepackedInTheirOwnRange) {
  for (const char* encoder :
       {"-c:v rawvideo -pix_fmt uyvy422", "-c:v rawvideo -pix_fmt nv12", "-c:v ffv1 -pix_fmt yuv420p14le",
        "-c:v rawvideo -pix_fmt yuv420p10be", "-c:v ffv1 -pix_fmt yuv440p"}) {
    SCOPED_TRACE(encoder);
    make(fmt::format("ff -i s.mp4 {} c.nut", encoder));
    expect_same("s.mp4", "c.nut", "", 50);
  }
  make("ff -i s.mp4 -c:v mjpeg -pix_fmt yuvj420p -q 1 -qmin 1 j.avi");
  ASSERT_THAT(score("s.mp4", "j.avi"), exits(0, {"range from full to limited"}));
  EXPECT_THAT(values(), Each(Ge(45)));
}

TEST_F(Footage, AMatrixIsConvertedAndTheColourMetricsGoByTheTags) {
  make(
      "ff -i s.y4m -vf noise=alls=12 $L n.mp4; for x in s n; do ff -i $x.mp4 -pix_fmt yuv444p10le "
      "-colorspace bt709 $L $x-709.mp4; "
      "for m in smpte170m bt2020nc; do for r in tv pc; do ff -i $x-709.mp4 -vf "
      "colorspace=iall=bt709:irange=tv:all=bt709:fast=1:space=$m:range=$r "
      "-colorspace $m -color_range $r -color_primaries 2 -color_trc 2 $L $x-$m-$r.mp4; done; done; done");
  const std::string both = "--feature ciede --feature ssimulacra2";
  const auto mean = [&](const char* key) { return log()["pooled_metrics"][key]["mean"].get<double>(); };
  ASSERT_THAT(score("s-709.mp4", "n-709.mp4", both), exits(0));
  const std::array plain = {mean("ciede2000"), mean("ssimulacra2")};
  for (const std::string form : {"smpte170m-tv", "smpte170m-pc", "bt2020nc-tv", "bt2020nc-pc"}) {
    const std::string source = "s-" + form + ".mp4";
    const std::string noisy = "n-" + form + ".mp4";
    expect_same("s-709.mp4", source, "", 60);
    EXPECT_THAT(log().at("conversions").dump(), HasSubstr("matrix from bt709 to"));
    ASSERT_THAT(score(source, noisy, both), exits(0));
    EXPECT_FALSE(log().contains("conversions"));
    EXPECT_NEAR(mean("ciede2000"), plain[0], 0.02) << form;
    EXPECT_NEAR(mean("ssimulacra2"), plain[1], 0.3) << form;
    ASSERT_THAT(score(source, noisy, both + " --as_stored"), exits(0));
    EXPECT_GT(std::abs(mean("ciede2000") - plain[0]), 0.02) << form;
  }
}

TEST_F(Footage, WhatIsAmbiguousIsRefusedWithTheFlagThatSettlesIt) {
  make(
      "ff -i s.mp4 -pix_fmt yuvj420p $L full.mp4; ff -i full.mp4 -strict -1 full.y4m; T='-pix_fmt "
      "yuv420p10le'; ff -i s.mp4 $T -strict -1 ten.y4m; "
      "for c in smpte2084 arib-std-b67 bt709; do ff -i s.mp4 $T -color_trc $c $L $c.mp4; done; "
      "for p in bt709 bt2020; do ff -i s.mp4 -color_primaries $p $L $p-gamut.mp4; done; ff -i s.mp4 "
      "-colorspace bt709 $L tagged.mp4");
  EXPECT_THAT(score("s.y4m", "full.mp4"), exits(2, {"full.mp4 is full range", "--tags_ref limited"}));
  ASSERT_THAT(score("s.y4m", "full.mp4", "--tags_ref limited"), exits(0, {"range from full to limited"}));
  EXPECT_THAT(values(), Each(Ge(kSamePicture)));
  expect_same("s.mp4", "full.y4m");
  EXPECT_THAT(score("smpte2084.mp4", "bt709.mp4"), exits(2, {"HDR (pq)", "sdr", "--as_stored"}));
  EXPECT_THAT(score("s.mp4", "arib-std-b67.mp4"), exits(2, {"HDR (hlg)", "--tags_ref hlg"}));
  EXPECT_THAT(score("smpte2084.mp4", "arib-std-b67.mp4"), exits(2, {"HDR"}));
  EXPECT_THAT(score("smpte2084.mp4", "s.y4m"), exits(2, {"HDR"}));
  EXPECT_THAT(score("s.mp4", "arib-std-b67.mp4", "--tags_ref hlg"), exits(0));
  expect_same("smpte2084.mp4", "ten.y4m");
  EXPECT_THAT(score("bt709-gamut.mp4", "bt2020-gamut.mp4"), exits(2, {"primaries differ", "--as_stored"}));
  EXPECT_THAT(score("tagged.mp4", "s.mp4"), exits(0, {"states no colour matrix", "--tags_dist bt601"}));
  EXPECT_THAT(score("s.mp4", "s.mp4", "--tags_ref ful"), exits(2, {"did you mean 'full'"}));
}

TEST_F(Footage, AnEightBitClipKeepsItsDepthForCambi) {
  make(
      "ff -f lavfi -i gradients=s=320x216:d=0.04:seed=1:c0=0x202020:c1=0x404040 -pix_fmt yuv420p g.y4m; ff "
      "-i g.y4m -pix_fmt yuv420p10le -strict -1 ten.y4m");
  const auto cambi = [&](const char* reference, const char* distorted) {
    EXPECT_THAT(score(reference, distorted, "--feature cambi"), exits(0));
    return values("cambi");
  };
  EXPECT_EQ(cambi("ten.y4m", "g.y4m"), cambi("g.y4m", "g.y4m"));
  EXPECT_NE(cambi("ten.y4m", "ten.y4m"), cambi("g.y4m", "g.y4m"));
}

TEST_F(Footage, AFrameThatTheTimestampsShowAsDroppedOrAddedShiftsNoOther) {
  make(
      "D=\"-vf select=not(eq(n\\,5)+eq(n\\,11)) $P $L\"; ff -i s.mp4 $D gaps.mp4 $D gaps.mkv; ff -i s.y4m "
      "s.yuv; ff -i gaps.mkv -vf fps=24 $L filled.mp4; "
      "ff -i s.mp4 -vf fps=12 $L half.mkv -vf fps=60 $L more.mkv");
  for (const auto& [reference, distorted] : {std::pair{"s.mp4", "gaps.mp4"},
                                             {"s.y4m", "gaps.mkv"},
                                             {"<(cat s.y4m)", "<(cat gaps.mkv)"},
                                             {"s.yuv -w 160 -h 90 -p 420 -b 8", "gaps.mp4"}}) {
    ASSERT_THAT(score(reference, distorted), exits(0, {"lacks 2 frames (5, 11)"})) << reference;
    EXPECT_THAT(unlike_frames(), testing::ElementsAre(5, 11)) << reference;
    EXPECT_EQ(log().at("warnings").size(), 1);
  }
  for (const char* distorted : {"filled.mp4", "s.y4m", "<(cat s.y4m)"}) {
    ASSERT_THAT(score("gaps.mkv", distorted), exits(0, {"has 2 frames (5, 11) that the reference lacks"}));
    EXPECT_THAT(values(), testing::AllOf(testing::SizeIs(22), Each(60)));
  }
  ASSERT_THAT(score("s.mp4", "half.mkv"), exits(0, {"lacks 12 frames (1, 3, 5"}));
  EXPECT_THAT(unlike_frames(), testing::ElementsAre(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23));
  ASSERT_THAT(score("s.mp4", "more.mkv"), exits(0));
  EXPECT_THAT(values(), testing::AllOf(testing::SizeIs(24), Each(60)));
  EXPECT_THAT(score("s.mp4", "gaps.mp4", "--as_stored"),
              exits(2, {"ended before", "out of step from frame 5 on"}));
}

TEST_F(Footage, OtherTimestampsOnTheSameFramesShiftNothing) {
  make(
      "ff -r 25 -i s.y4m $L pal.mp4; ff -r 50 -i s.y4m $L fast.mkv; "
      "ff -i s.mp4 -vf 'settb=1/1000,setpts=PTS+90*gt(N\\,6)+5*mod(N\\,3)' $P -enc_time_base 1/1000 $L "
      "uneven.mkv; "
      "ff -i s.mp4 -frames 12 $L a.ts; ff -i s.mp4 -vf trim=start_frame=12,setpts=PTS-STARTPTS -mpegts_flags "
      "initial_discontinuity $L b.ts; cat a.ts b.ts > joined.ts");
  for (const char* copy : {"pal.mp4", "fast.mkv", "uneven.mkv", "joined.ts"}) {
    for (const auto& [reference, distorted] : {std::pair{"s.mp4", copy}, {copy, "s.y4m"}}) {
      ASSERT_THAT(score(reference, distorted), exits(0)) << copy;
      EXPECT_THAT(values(), testing::AllOf(testing::SizeIs(24), Each(60))) << reference << " " << distorted;
    }
  }
}

TEST_F(Footage, ThePicturesNameTheFrameAtWhichAlignmentIsLost) {
  make(
      "ff -i s.mp4 -vf 'select=not(eq(n\\,9)),setpts=N/24/TB,tpad=stop=1:stop_mode=clone' -crf 28 lost.mp4; "
      "ff -i s.mp4 -vf 'loop=2:1:14,setpts=N/24/TB' -frames 24 twice.y4m; ff -i s.mp4 -crf 45 poor.mp4; ff "
      "-i s.mp4 -vf fps=8,fps=24 slow.y4m");
  EXPECT_THAT(score("s.mp4", "lost.mp4"), exits(0, {"out of step from frame 9 on", "1 frame ahead of"}));
  EXPECT_THAT(log().at("warnings").dump(), HasSubstr("frame 9"));
  EXPECT_THAT(score("s.y4m", "twice.y4m"), exits(0, {"out of step from frame 1", "2 frames behind"}));
  for (const char* in_step : {"poor.mp4", "slow.y4m"}) EXPECT_EQ(score("s.mp4", in_step).error, "");
}

TEST_F(Footage, SyncFindsAnOffsetEitherWayOrSaysThatThereIsNone) {
  make(
      "ff -i s.mp4 -vf trim=start_frame=5,setpts=PTS-STARTPTS -crf 25 late.mp4; ff -i s.mp4 -vf "
      "tpad=start=11 $L padded.mp4; ff -i s.mp4 -vf vflip,hflip $L other.mp4");
  EXPECT_THAT(score("s.mp4", "late.mp4"), exits(2, {"--shortest", "--sync"}));
  ASSERT_THAT(score("s.mp4", "late.mp4", "--sync"), exits(0, {"s.mp4: --sync skips 5 frames"}));
  const std::vector<double> found = values();
  ASSERT_THAT(score("s.mp4", "late.mp4", "--frame_skip_ref 5"), exits(0));
  EXPECT_EQ(found, values());
  expect_same("s.y4m", "padded.mp4", "--sync");
  expect_same("s.y4m", "s.mp4", "--sync");
  EXPECT_THAT(score("s.mp4", "other.mp4", "--sync"), exits(2, {"finds no offset"}));
  EXPECT_THAT(score("s.mp4", "<(cat s.y4m)", "--sync"), exits(2, {"needs files"}));
}

TEST_F(Footage, UnequalLengthsNeedAFlagThatSaysWhichFramesToScore) {
  make("ff -i s.mp4 -frames 3 short.y4m -frames 3 $L short.mp4");
  for (const char* clip : {"short.y4m", "short.mp4", "<(cat short.y4m)"}) {
    for (const char* flags : {"", "--frame_cnt 4", "--frame_skip_ref 2"})
      EXPECT_THAT(score("s.y4m", clip, flags), exits(2, {"ended before", "--shortest"})) << clip << flags;
    EXPECT_THAT(score(clip, "s.mp4"), exits(2, {"after 3 frames"}));
    EXPECT_FALSE(exists("log.json"));
    EXPECT_THAT(score("s.y4m", clip, "--frame_cnt 3"), exits(0));
    ASSERT_THAT(score("s.y4m", clip, "--shortest"), exits(0));
    EXPECT_THAT(log().at("warnings").dump(), HasSubstr("Scored 3 frames"));
  }
  EXPECT_THAT(score("s.y4m", "s.mp4", "--frame_skip_dist 2"), exits(0, {"Scored 22 frames"}));
}

TEST_F(Footage, ACropIsOfTheReferenceAsItIsShown) {
  make(
      "ff -i s.mp4 -vf crop=120:50:10:20 part.y4m -vf drawbox=h=20:t=fill barred.y4m -vf "
      "crop=120:50:10:20,scale=60:26 $L small-part.mp4 -s 80x46 $L small.mp4; "
      "ff -i s.mp4 -vf transpose=cclock $L turned.mp4");
  orient("turned.mp4", "turned.mp4", {0, 1, -1, 0});
  for (const char* distorted : {"part.y4m", "barred.y4m"}) {
    ASSERT_THAT(score("turned.mp4", distorted, "--crop 120:50:10:20"),
                exits(0, {"cropped to 120x50 at 10, 20"}));
    EXPECT_THAT(values(), Each(60));
    EXPECT_THAT(values("psnr_cr"), Each(60));
  }
  for (const char* distorted : {"small-part.mp4", "small.mp4"}) {
    ASSERT_THAT(score("s.mp4", distorted, "--crop 120:50:10:20 --scale"), exits(0));
    EXPECT_THAT(values(), Each(Ge(27))) << distorted;
  }
  EXPECT_THAT(score("s.mp4", "s.mp4", "--crop 120:50:11:20"), exits(2, {"even numbers"}));
  EXPECT_THAT(score("s.mp4", "s.mp4", "--crop 120:50:50:20"), exits(2, {"beyond the 160x90"}));
  EXPECT_THAT(score("s.mp4", "s.mp4", "--crop 120:50"), exits(2, {"--crop: a crop is WIDTH"}));
}

TEST_F(Footage, PercentilesAndRemarksAreInBothKindsOfLog) {
  make("ff -i s.mp4 -pix_fmt yuv420p10le -crf 30 'a<b.mp4'");
  ASSERT_THAT(score("s.mp4", "'a<b.mp4'", "--percentiles 0,50,2.5"), exits(0));
  std::vector<double> sorted = values();
  std::ranges::sort(sorted);
  const base::Json pooled = log()["pooled_metrics"]["psnr_y"];
  EXPECT_EQ(pooled.at("percentile_0"), sorted[0]);
  EXPECT_DOUBLE_EQ(pooled.at("percentile_50"), (sorted[11] + sorted[12]) / 2);
  EXPECT_DOUBLE_EQ(pooled.at("percentile_2.5"), sorted[0] + 0.575 * (sorted[1] - sorted[0]));
  ASSERT_THAT(score("'a<b.mp4'", "s.mp4", "--xml --percentiles 5 --frame_skip_ref 1"), exits(0));
  EXPECT_THAT(read("log.json"),
              testing::AllOf(HasSubstr(" percentile_5=\""),
                             HasSubstr("<conversion>s.mp4: depth from 8 to 10 bits</conversion>"),
                             HasSubstr("a&lt;b.mp4")));
  EXPECT_THAT(score("s.mp4", "s.mp4", "--percentiles 101"), exits(2, {"from 0 to 100"}));
}

TEST_F(Footage, DamageThatADecoderOnlyLogsIsAnErrorAtItsFrame) {
  make(
      "ff -i s.mp4 -c:v ffv1 -level 3 -slicecrc 1 -g 1 f.mkv; printf UUUUUUUU | dd of=f.mkv bs=1 "
      "seek=$(($(stat -c %s f.mkv) * 2 / 5)) conv=notrunc status=none; "
      "ff -i s.mp4 -x265-params log-level=none h.mkv; ff -i h.mkv -c copy -bsf:v 'noise=drop=eq(n\\,1)' "
      "lost.mkv");
  const Ran ran = score("s.mp4", "f.mkv");
  ASSERT_THAT(ran, exits(2, {"f.mkv: frame ", "CRC mismatch"}));
  const int sound = std::stoi(ran.error.substr(ran.error.find("--frame_cnt ") + 12));
  ASSERT_THAT(score("s.mp4", "f.mkv", fmt::format("--frame_cnt {}", sound)), exits(0));
  EXPECT_THAT(values(), testing::AllOf(testing::SizeIs(Ge(8)), Each(60)));
  EXPECT_THAT(score("s.mp4", "h.mkv"), exits(0));
  EXPECT_THAT(score("s.mp4", "lost.mkv"), exits(2, {"lost.mkv: frame ", "damaged"}));
}

TEST_F(Footage, SyncDoesNotCountADroppedFrameOrALowerRateAsAnOffset) {
  make(R"(ff -i s.mp4 -vf "select='not(eq(n,4))'" $P $L gap.mp4; ff -i s.mp4 -vf fps=12 $L half.mp4
          ff -i s.mp4 -vf "select='gte(n,3)*not(eq(n,6))'" $P $L late.mp4)");
  for (const char* clip : {"gap.mp4", "half.mp4"}) {
    ASSERT_THAT(score("s.mp4", clip), exits(0));
    const std::vector<double> plain = values();
    ASSERT_THAT(score("s.mp4", clip, "--sync"), exits(0));
    EXPECT_EQ(values(), plain) << clip;
  }
  ASSERT_THAT(score("s.mp4", "late.mp4", "--sync"), exits(0, {"s.mp4: --sync skips 3 frames"}));
  EXPECT_THAT(unlike_frames(), testing::ElementsAre(3));
}

TEST_F(Footage, AnotherRateWithAFewFramesMoreGoesByTime) {
  make("ff -i s.mp4 -vf fps=12,tpad=stop=3 $L long.mp4");
  ASSERT_THAT(score("s.mp4", "long.mp4", "--shortest"), exits(0, {"by its timestamps"}));
  EXPECT_EQ(values().size(), 24);
  EXPECT_EQ(unlike_frames().size(), 12);
}

TEST_F(Footage, ScalingToAnotherShapeDrawsAWarning) {
  make("ff -i s.mp4 -s 80x60 $L square.mp4; ff -i s.mp4 -s 82x46 $L small.mp4");
  EXPECT_THAT(score("s.mp4", "square.mp4", "--scale -q"), exits(0, {"stretches its 80x60"}));
  EXPECT_EQ(score("s.mp4", "small.mp4", "--scale -q").error, "");
}

}  // namespace
}  // namespace twinproof::test::footage
