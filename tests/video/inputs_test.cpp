// Awkward inputs on which libvmaf crashes, hangs or says nothing: each gets the right score or one clear
// refusal.
#include <fmt/format.h>

#include <cmath>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

/// r.y4m and d.y4m are 24 real frames of 160x90 4:2:0, and r.yuv and d.yuv the same without headers.
/// `both X ARGS` converts them to a.X and b.X, `retag SED` edits their headers into a.y4m and b.y4m, and
/// `score` writes log.json.
constexpr const char* kAwkwardPrelude = R"(set -e
  ff() { ffmpeg -v error -nostdin -y "$@"; }
  both() { x=$1; shift; ff -i r.y4m -i d.y4m -map 0 -strict -1 "$@" a.$x -map 1 -strict -1 "$@" b.$x; }
  retag() { sed "$1" r.y4m > a.y4m; sed "$1" d.y4m > b.y4m; }
  score() { twinproof score --json --precision max -o log.json "$@"; }
  vmaf() { "$VMAF" --json --precision max -o log.json "$@"; }
  raw='-w 160 -h 90 -p 420 -b 8' rd='-r r.y4m -d d.y4m' ab='-r a.y4m -d b.y4m' rb='-r r.y4m -d b.y4m'
  cut='head -c -5000' clips=$DATA/video/clips
)";

constexpr const char* kRightMean = "92.2132";

struct AwkwardCase {
  int row;
  std::string line;
  /// The mean score, to the digits given; or a line that gives the same log; or empty for a refusal.
  std::string outcome;
  /// What the messages of a refusal hold, or those and the log of a success.
  Words texts;
};

AwkwardCase refused(int row, const std::string& line, const Words& texts) { return {row, line, "", texts}; }

// clang-format off
const std::vector<AwkwardCase> kAwkwardCases = {
    {1, "head -c -$((4 * 21606)) d.y4m > b.y4m; score $rb --shortest", "score $rd --frame_cnt 20",
     {R"("b.y4m" ended before "r.y4m".)", "20 frames"}},
    refused(1, "score $rb", {R"("b.y4m" ended before "r.y4m", after 20 frames)", "--shortest"}),
    {1, "vmaf $rb", "score $rd --frame_cnt 20", {R"("b.y4m" ended before "r.y4m".)"}},
    refused(2, "$cut d.y4m > b.y4m; score $rb", {"b.y4m: frame 23", "16600 of 21600 bytes", "--frame_cnt 23"}),
    refused(2, "$cut d.yuv > b.yuv; score -r r.yuv -d b.yuv $raw", {"b.yuv", "frame 23", "16600", "21600", "--frame_cnt 23"}),
    refused(2, "score -r r.yuv -d <($cut d.yuv) $raw", {"frame 23", "16600 of 21600 bytes"}),
    {2, "$cut d.yuv > b.yuv; score -r r.yuv -d b.yuv $raw --frame_cnt 23", "score $rd --frame_cnt 23"},
    refused(3, "$cut r.y4m > a.y4m; $cut d.y4m > b.y4m; score $ab", {"a.y4m: frame 23", "16600 of 21600 bytes"}),
    refused(4, "cat r.y4m r.y4m > a.y4m; cat d.y4m d.y4m > b.y4m; score $ab", {"second stream header", "frame 24"}),
    refused(5, ": > b.y4m; score $rb", {"b.y4m: the file is empty"}),
    refused(6, "head -n 1 d.y4m > b.y4m; score $rb", {"b.y4m: no frames to score", "only a header"}),
    refused(6, ": > e; score -r e -d e $raw", {"empty", "no frames to score"}),
    refused(6, "score $rd --frame_skip_ref 100", {"r.y4m: no frames to score", "24 frames, and 100 are skipped"}),

    refused(7, "score -r r.yuv -d d.yuv $raw -w 176 -h 100", {"518400 bytes are no multiple", "26400 bytes"}),
    {8, "score -r r.yuv -d d.yuv $raw -w 90 -h 160", "90.49"},
    {8, "score -r r.yuv -d d.yuv $raw -p 444", "93.59"},
    {8, "script -qec \"twinproof score --json -o log.json -r r.yuv -d d.yuv $raw -p 444\" /dev/null >&2", "93.59",
     {"160x90, 444, 8 bits, 12 frames"}},
    refused(9, "both yuv -pix_fmt yuv420p10le; score -r a.yuv -d b.yuv $raw", {"a.yuv", "16-bit words"}),
    refused(9, "{ head -c 20000 /dev/zero; printf '@\\1%.0s' {1..800}; } | score -r r.yuv -d - $raw", {"16-bit words"}),
    refused(10, "score -r r.yuv -d d.yuv $raw -b 10", {"r.yuv: frame 0, plane Y has the sample", "limit of 1023"}),
    refused(10, "both yuv -pix_fmt p010le; score -r a.yuv -d b.yuv $raw -b 10", {"a.yuv: frame 0, plane Y", "low bits"}),
    {11, "score -r r.y4m -d d.yuv $raw", kRightMean},
    {12, "score $rd $raw", kRightMean},
    refused(12, "score $rd $raw -p 444", {"header says 160x90, 420", "flags say 160x90, 444"}),
    refused(13, "score -r r.yuv -d d.yuv", {"r.yuv: this is not a Y4M file", "-w, -h, -p and -b"}),

    refused(14, "both y4m -s 176x100; score $rb", {"dimensions do not match: 160x90, 176x100"}),
    refused(15, "both y4m -s 160x96; score $rb", {"dimensions do not match: 160x90, 160x96"}),
    refused(15, "both y4m -s 152x86; score $rb", {"dimensions do not match: 160x90, 152x86"}),
    refused(16, "both y4m -pix_fmt yuv444p; vmaf $rb", {"pixel formats do not match: 420, 444"}),
    {16, "score $rb", kRightMean, {"r.y4m: chroma from 420 to 444"}},
    refused(17, "both y4m -pix_fmt yuv420p10le; vmaf $rb", {"bitdepths do not match: 8, 10"}),
    {17, "score $rb", "both y4m -pix_fmt yuv420p10le; score $ab", {"r.y4m: depth from 8 to 10 bits"}},
    {18, "ff -i $clips/src01_576x324_8bit_dis.y4m -strict -1 -pix_fmt yuv420p10le b.y4m; "
         "score -r $clips/src01_576x324_8bit_ref.y4m -d b.y4m --aom_ctc v6.0", "82.5642", {"depth from 8 to 10 bits"}},
    {19, "retag '1s/ F[0-9:]*/ F50:1/'; score $rb", kRightMean, {"frame rates differ"}},
    {19, "sed '1s/ XCOLORRANGE=[A-Z]*//; 1s/$/ XCOLORRANGE=LIMITED/' r.y4m > a.y4m; "
         "sed '1s/$/ XCOLORRANGE=FULL/' d.y4m > b.y4m; score $ab", kRightMean, {"colour ranges differ: LIMITED, FULL"}},

    {20, "both y4m -s 161x91 -frames 4; score $ab",
     "for x in a b; do ff -i $x.y4m -pix_fmt yuv444p $x.444.y4m; done; score -r a.444.y4m -d b.444.y4m"},
    {21, "both yuv -s 161x91; score -r a.yuv -d b.yuv $raw -w 161 -h 91 --frame_cnt 4",
     "both y4m -s 161x91 -frames 4; score $ab"},
    // Each chroma row one byte short, as ffmpeg 5 writes it.
    refused(22, "{ echo 'YUV4MPEG2 W161 H91 C420p10'; for i in 0 1; do echo FRAME; "
                "head -c $((2 * 161 * 91 + 2 * 161 * 46)) /dev/zero; done; } > a.y4m; score -r a.y4m -d a.y4m",
            {"no FRAME marker where frame 1 should start", "odd width"}),
    refused(23, "score -r r.yuv -d d.yuv $raw -w 2 -h 2", {"feature extractor: adm", "at least 17x17"}),
    refused(23, "score -r r.yuv -d d.yuv $raw -w 8 -h 8", {"feature extractor: adm", "at least 17x17"}),
    refused(23, "score -r r.yuv -d d.yuv $raw -w 16 -h 16", {"feature extractor: adm", "at least 17x17"}),
    {24, "both y4m -s 18x18; score $ab", "score $ab --cpumask 63"},
    {24, "score $ab", "score $ab --backend reference"},
    refused(25, "score $rd --feature cambi", {"feature extractor: cambi", "216"}),
    refused(25, "score $rd -m version=vmaf_v1.0.16_3d0h", {"feature extractor: cambi", "216"}),
    refused(26, "score $rd --feature cambi --threads 2", {"feature extractor: cambi", "216"}),
    refused(27, "score $rd --feature float_ms_ssim", {"feature extractor: float_ms_ssim", "176x176"}),
    refused(28, "score -r $clips/akiyo_352x288_8bit_ref.y4m -d $clips/akiyo_352x288_8bit_dis.y4m "
                "-m version=vmaf_v1.0.16_3d0h_2160", {"feature extractor: speed_chroma", "at least"}),

    {29, "both y4m -frames 4 -pix_fmt yuv422p; score $ab", "94.5367"},
    {29, "retag '1s/C420[a-z0-9]*/C420paldv/'; score $ab --frame_cnt 4", "94.5367"},
    {29, "both y4m -frames 4 -pix_fmt yuva444p; score $ab", "94.5367"},
    {29, "both y4m -frames 4 -pix_fmt gray; score $ab", "94.364"},
    refused(29, "both y4m -frames 4 -pix_fmt yuv411p; score $ab", {"'C411' is not supported"}),
    {30, "both y4m -pix_fmt yuv420p16le; score $ab", "both yuv -pix_fmt yuv420p16le; score -r a.yuv -d b.yuv $raw -b 16"},
    {30, "both y4m -vf format=yuv420p10le,extractplanes=y; head -n 1 a.y4m >&2; score $ab",
     "both y4m -pix_fmt yuv420p10le; score $ab", {"Cmono10"}},
    refused(30, "both y4m -pix_fmt yuv420p14le; score $ab", {"'C420p14' is not supported"}),
    {31, "retag '1s/ Ip/ It/'; score $ab", kRightMean, {"a.y4m is interlaced"}},
    {31, "retag '1s/ F[0-9:]*//'; score $ab", kRightMean},
    {32, "retag 's/FRAME$/FRAME Ip XPTS=0/'; score $ab", kRightMean},
    {32, "retag '1s/ [IC][a-z0-9]*//g'; score $ab", kRightMean},
    {33, "retag \"1s/$/ X$(printf %0269d 0)/\"; score $ab", kRightMean},

    {34, "ff -i d.y4m -c:v libx264 -qp 0 d.mp4; score -r r.y4m -d d.mp4", kRightMean},
    refused(34, "TWINPROOF_MODULE_PATH=none score -r r.y4m -d d.mp4", {"d.mp4: this is an MP4", "FFmpeg module", "ffmpeg -i"}),
    {35, "ff -i d.y4m -c:v libx264 -qp 0 d.mp4; score -r r.yuv -d d.mp4 $raw", kRightMean},
    refused(35, "score -r r.yuv -d d.mp4 $raw -w 90 -h 160", {"d.mp4", "160x90", "flags say 90x160"}),
    refused(35, "TWINPROOF_MODULE_PATH=none score -r r.yuv -d d.mp4 $raw", {"d.mp4: this is an MP4", "ffmpeg -i"}),
    {36, "cat d.y4m | score -r r.y4m -d -", kRightMean},
    {36, "score -r r.y4m -d - < d.y4m", kRightMean},
    refused(36, "score -r r.y4m -d - <&-", {"standard input"}),
    {37, "cat d.y4m | score -r r.y4m -d /dev/stdin", kRightMean},
    {37, "score -r <(cat r.y4m) -d <(cat d.y4m)", kRightMean},
    {37, "cp r.y4m r.Y4M; cp d.y4m d; score -r r.Y4M -d d", kRightMean},
    refused(37, "cat d.y4m | score -r - -d /dev/stdin", {"the same pipe"}),
    {38, "mkfifo a b; { cat d.y4m > b; cat r.y4m > a; } & score -r a -d b", kRightMean},
    refused(39, "{ echo 'YUV4MPEG2 W100000 H100000'; head -c 1000 r.yuv; } > a.y4m; $LIMIT; score -r a.y4m -d a.y4m",
            {"100000x100000", "larger than the file"}),
    refused(39, "{ echo 'YUV4MPEG2 W16000 H9000'; head -c 1000 r.yuv; } > a.y4m; $LIMIT; score -r a.y4m -d a.y4m",
            {"16000x9000", "larger than the file"}),

    {40, "score -r r.y4m -d r.y4m --precision 5 --feature psnr --feature ciede --feature psnr_hvs --feature float_ssim=enable_db=true",
     "99.166", {R"("vmaf": 97.428)", R"("psnr_y": 60,)", R"("ciede2000": null)", R"("psnr_hvs": null)", R"("float_ssim": null)"}},
    {41, "ff -f lavfi -i color=black:352x288 -frames 2 a.y4m; score -r a.y4m -d a.y4m", "97.428043"},
    {41, "ff -f lavfi -i color=gray:352x288 -frames 2 b.y4m; score $ab", "97.428043"},
    {41, "score -r a.y4m -d a.y4m -m version=vmaf_v1.0.16_3d0h", "100.000000"},

    refused(42, "score $rd --feature pnsr", {"pnsr", "did you mean 'psnr'", "float_ssim"}),
    refused(42, "score $rd --feature psnr=enable_mse=1", {"enable_mse", "true or false"}),
    refused(42, "score $rd --feature vif=vif_enhn_gain_limit=0.5", {"vif_enhn_gain_limit", "from 1 to 100"}),
    refused(43, "score $rd --feature psnr=enable_msee=true", {"enable_msee", "enable_apsnr"}),
    refused(43, "score $rd -m version=vmaf_v0.6.1:integer_vif.vif_enhn_gain_limit=1", {"'integer_vif'", "motion, vif"}),
    {43, "score $rd -m version=vmaf_v0.6.1:cambi.enc_width=576", kRightMean},
    {44, "score $rd --feature psnr --feature psnr=enable_mse=true", kRightMean, {"mse_y", "mse_cb", "mse_cr"}},
    refused(45, "score $rd --subsampel 2", {"--subsampel", "did you mean '--subsample'"}),
    refused(46, "score $rd --threads auto", {"--threads needs an integer"}),
    refused(46, "score $rd --subsample 2.5", {"--subsample needs an integer"}),
    refused(47, "score $rd -m name=x", {"version= or path= is needed"}),
    refused(48, "head -c 9000 $DATA/video/models/vmaf_v0.6.1.json > half.json; score $rd -m path=half.json",
            {"half.json", "line", "column"}),

    {48, "mkdir 10:30; cp $DATA/video/models/vmaf_v0.6.1.json 10:30/m:1.json; score $rd -m path=10:30/m:1.json:disable_clip", kRightMean},
    {48, "cp -r 10:30 a:b=c; score $rd -m 'path=a\\:b=c/m:1.json:name=vmaf'", kRightMean},
    {48, "sed 's/$/\\r/' 10:30/m:1.json > vmaf_v0.6.1.json; TWINPROOF_MODEL_PATH=. score $rd", kRightMean},
    refused(48, "sed -i 's/rho -1.3/rho -1.4/' vmaf_v0.6.1.json; TWINPROOF_MODEL_PATH=. score $rd",
            {"vmaf_v0.6.1.json is not the published model", "path="}),

    refused(49, "score -r r.y4m -d <(:) -o no/log.json", {"could not open file: no/log.json", "No such file"}),
    refused(50, "score $rd -o /dev/full", {"No space left"}),
    refused(51, "cp d.y4m b.y4m; ln b.y4m c; trap 'cmp b.y4m d.y4m' EXIT; score $rb -o c", {"also an input"}),
};
// clang-format on

/// The cases of one row run in order, in one folder.
class AwkwardInput : public Sandbox, public testing::WithParamInterface<int> {
 protected:
  void furnish() {
    environment["VMAF"] = built("../lib/twinproof/vmaf/vmaf");
    environment["DATA"] = test_data();
    environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
    environment["LIMIT"] = kIsSanitized ? "true" : "ulimit -v 1000000";  // a sanitizer reserves terabytes
    constexpr size_t kBytes = 160 * 90 * 3 / 2;
    for (const std::string side : {"ref", "dis"}) {
      const std::string clip =
          base::read_file(test_data() / ("video/clips/src01_160x90_8bit_" + side + ".y4m"));
      std::string raw;
      for (size_t at = clip.find('\n') + 7; at < clip.size(); at += kBytes + 6)
        raw += clip.substr(at, kBytes);
      write(side.substr(0, 1) + ".y4m", clip);
      write(side.substr(0, 1) + ".yuv", raw);
    }
  }

  Ran attempt(const std::string& line) const {
    write("log.json", "earlier");
    return shell(kAwkwardPrelude + line);
  }

  void expect_refusal(const AwkwardCase& awkward) const {
    const Ran ran = attempt(awkward.line);
    EXPECT_THAT(ran, exits(2, awkward.texts));
    EXPECT_EQ(ran.out, "");
    EXPECT_EQ(std::ranges::count(ran.error, '\n'), 1) << ran;
    EXPECT_EQ(read("log.json"), "earlier");
  }

  void expect_score(const AwkwardCase& awkward) const {
    const Ran ran = attempt(awkward.line);
    ASSERT_THAT(ran, exits(0));
    if (awkward.texts.empty()) {
      EXPECT_EQ(ran.error, "");
    }
    for (const std::string& text : awkward.texts)
      EXPECT_THAT(ran.error + read("log.json"), testing::HasSubstr(text));
    const base::Json log = base::parse_json(read("log.json"));
    if (const std::string& mean = awkward.outcome; std::isdigit(mean[0]) != 0) {
      const auto places = static_cast<int>(mean.size() - mean.find('.') - 1);
      EXPECT_EQ(fmt::format("{:.{}f}", log["pooled_metrics"]["vmaf"]["mean"].get<double>(), places), mean);
      return;
    }
    ASSERT_THAT(attempt(awkward.outcome), exits(0));
    EXPECT_EQ(log["frames"], base::parse_json(read("log.json"))["frames"]);
  }
};

TEST_P(AwkwardInput, IsScoredOrRefusedWithItsCause) {
  NEEDS_TEST_DATA();
  furnish();
  ASSERT_GT(std::ranges::count(kAwkwardCases, GetParam(), &AwkwardCase::row), 0);
  for (const AwkwardCase& awkward : kAwkwardCases) {
    if (awkward.row != GetParam()) continue;
    SCOPED_TRACE(awkward.line);
    if (awkward.line.find("ff ") != std::string::npos || awkward.line.find("both ") != std::string::npos) {
      NEEDS(is_installed("ffmpeg"), "install ffmpeg");
    }
    awkward.outcome.empty() ? expect_refusal(awkward) : expect_score(awkward);
  }
}

INSTANTIATE_TEST_SUITE_P(Row, AwkwardInput, testing::Range(1, 52), testing::PrintToStringParamName());

using PipedInput = Sandbox;

/// The clips are three times as long as a pipe is read ahead at first.
TEST_F(PipedInput, OneWriterMayFinishEitherClipBeforeItOpensTheOther) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 640 --height 360 --frames 40"), exits(0));
  const std::string score = "twinproof score -n --feature psnr --csv -o /dev/stdout ";
  const Ran expected = shell(score + "-r r.y4m -d d.y4m");
  ASSERT_THAT(expected, exits(0, {"\n39,"}));
  ASSERT_THAT(shell("mkfifo a b"), exits(0));
  EXPECT_EQ(shell("{ cat d.y4m > b; cat r.y4m > a; } & " + score + "-r a -d b").out, expected.out);
  EXPECT_EQ(shell("{ cat r.y4m > a; cat d.y4m > b; } & " + score + "-r a -d b --threads 1").out,
            expected.out);
}

TEST_F(PipedInput, APipeThatStaysOpenDelaysNeitherAnErrorNorTheLastFrame) {
  ASSERT_THAT(shell("twinproof fixture r.y4m d.y4m --width 32 --height 32 --frames 2; mkfifo open"),
              exits(0));
  const std::string score = "exec 3<>open; cat d.y4m >&3; twinproof score -r r.y4m -d open -n ";
  EXPECT_THAT(shell(score + "--feature psnr --frame_cnt 2"), exits(0));
  EXPECT_THAT(shell(score + "--feature cambi --frame_skip_dist 5"), exits(2, {"cambi"}));
}

TEST_F(PipedInput, AFrameCostsLessThanAKilobyteOfMemory) {
  environment["ASAN_OPTIONS"] = "quarantine_size_mb=0:thread_local_quarantine_size_kb=0";
  const auto peak_kilobytes = [&](int frames) {
    const Ran ran = shell(fmt::format(
        "truncate -s {0} r.yuv; cat r.yuv | command time -f %M twinproof score -r r.yuv -d - -w 40 -h 32 -p "
        "420 -b 8 -n "
        "--feature adm --feature vif --feature motion --json -o log.json && grep -c frameNum log.json",
        frames * 40 * 32 * 3 / 2));
    EXPECT_EQ(ran.out, fmt::format("{}\n", frames)) << ran;
    return std::stoi(ran.error);
  };
  NEEDS(is_installed("time"), "install GNU time");
  EXPECT_LT(peak_kilobytes(12'000) - peak_kilobytes(2'000), 10'000 * 1000 / 1024);
}

class CompressedInput : public Sandbox {
 protected:
  void SetUp() override {
    NEEDS(is_installed("ffmpeg") && fs::exists(built("../lib/twinproof/twinproof-ffmpeg.so")),
          "install ffmpeg, and build with its libraries");
    ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 98 --height 66 --frames 30"), exits(0));
  }

  Ran attempt(const std::string& line) const {
    return shell(R"(set -e; ff() { ffmpeg -v error -nostdin -y "$@"; }
                    score() { twinproof score -n --feature psnr --precision max --csv -o /dev/stdout "$@"; }; )" +
                 line);
  }

  void expect_same(const std::string& line, const std::string& plain) const {
    const Ran expected = attempt(plain);
    ASSERT_THAT(expected, exits(0, {"\n0,"})) << plain;
    const Ran ran = attempt(line);
    EXPECT_THAT(ran, exits(0)) << line;
    EXPECT_EQ(ran.out, expected.out) << line;
  }
};

TEST_F(CompressedInput, ScoresAsItsDecodedY4mDoes) {
  for (const auto& [file, encoder] : std::vector<std::pair<std::string, std::string>>{
           {"sound.mp4", "-f lavfi -i sine=d=1 -map 1 -map 0 -c:v libx264"},
           {"ten.mkv", "-c:v libx264 -pix_fmt yuv422p10le"},
           {"odd.webm", "-c:v libvpx-vp9 -deadline realtime -s 97x65"},
           {"grey.mkv", "-c:v ffv1 -pix_fmt gray12le"},
           {"full.avi", "-c:v mjpeg -pix_fmt yuvj444p"},
           {"bare.h264", ""},
           {"bare.hevc", "-x265-params log-level=none"},
           {"bare.obu", "-c:v libaom-av1 -usage realtime -cpu-used 8"},
           {"bare.ivf", "-c:v libvpx -deadline realtime"},
           {"broadcast.ts", ""}}) {
    ASSERT_THAT(attempt(fmt::format("ff -i d.y4m {1} {0}; ff -i {0} -strict -1 -vsync passthrough plain.y4m",
                                    file, encoder)),
                exits(0));
    // Against the next frame, so that a lost or doubled one shows.
    expect_same("score --frame_skip_ref 1 -r plain.y4m -d " + file,
                "score --frame_skip_ref 1 -r plain.y4m -d plain.y4m");
    EXPECT_THAT(attempt("score -r plain.y4m -d " + file + " 2>&1 >/dev/null | wc -c").out, "0\n") << file;
  }
}

TEST_F(CompressedInput, ComesThroughPipesAndBesideRawFlags) {
  ASSERT_THAT(attempt("ff -i d.y4m d.mp4; ff -i d.mp4 -c copy d.mkv -c copy d.h264 -c copy -movflags "
                      "+faststart fast.mp4 plain.y4m"),
              exits(0));
  for (const std::string line :
       {"cat d.mkv | score -r r.y4m -d -", "score -r r.y4m -d <(cat fast.mp4)", "score -r r.y4m -d - < d.mp4",
        "score -r r.y4m -d d.h264 -w 98 -h 66 -p 420 -b 8"})
    expect_same(line, "score -r r.y4m -d plain.y4m");
  expect_same(
      "{ printf '\\0\\0\\1'; head -c 9699 r.y4m; } > dark.yuv; score -r dark.yuv -d dark.yuv -w 98 -h 66 -p "
      "420 -b 8",
      "score -r r.y4m -d r.y4m --frame_cnt 1");
}

TEST_F(CompressedInput, DamageIsRefusedAndNeverConcealed) {
  ASSERT_THAT(attempt("ff -i d.y4m -qp 1 d.mp4; ff -i d.mp4 -c copy d.mkv -c copy d.h264 -c copy -movflags "
                      "+faststart fast.mp4"),
              exits(0));
  for (const auto& [line, text] : std::vector<std::pair<std::string, std::string>>{
           {"head -c -3000 d.mp4 > x", "moov atom not found"},
           {"head -c -3000 fast.mp4 > x", "damaged"},
           {"head -c -3000 d.mkv > x", "ended prematurely"},
           {"head -c -300 d.h264 > x", "damaged"},
           {"ff -i d.y4m -s 64x48 small.h264; cat d.h264 small.h264 > x",
            "frame 30: the format changes to 64x48"},
           {"ff -i d.y4m -c:v png -f mov x", "rgb24 is not supported"},
           {"ff -f lavfi -i sine=d=0.1 -f mp4 x", "no video stream"},
           {"printf 'ffconcat version 1.0\\nfile d.mp4\\n' > x", "not a Y4M file"},
           {"printf '#EXTM3U\\n#EXT-X-TARGETDURATION:2\\n#EXTINF:2,\\nd.mp4\\n#EXT-X-ENDLIST\\n' > x",
            "not a Y4M file"}}) {
    const Ran ran = attempt(line + "; score -r x -d x");
    EXPECT_THAT(ran, exits(2, {"x: ", text})) << line;
    EXPECT_EQ(ran.out, "") << line;
  }
  EXPECT_THAT(
      attempt("ff -i d.y4m -c:v rawvideo -pix_fmt uyvy422 big.mov; cat big.mov | score -r r.y4m -d -"),
      exits(2, {"faststart"}));
  EXPECT_THAT(attempt("score -r r.y4m -d d.mp4 --loop --frame_cnt 40"), exits(2, {"--loop needs"}));
  expect_same("head -c -3000 fast.mp4 > x; score -r r.y4m -d x --frame_cnt 20",
              "score -r r.y4m -d d.mp4 --frame_cnt 20");
}

TEST_F(CompressedInput, ScalingIsAskedForAndIsThatOfFfmpeg) {
  for (const auto& [flag, filter, pixels] :
       {std::tuple{"--scale", "bicubic", "yuv420p"}, {"--scale=lanczos", "lanczos", "yuv444p10le"}}) {
    ASSERT_THAT(
        attempt(fmt::format("ff -i r.y4m -pix_fmt {1} -strict -1 big.y4m; ff -i big.y4m -s 50x34 small.mp4; "
                            "ff -i small.mp4 -strict -1 small.y4m -strict -1 -vf "
                            "scale=98:66:flags={0}+accurate_rnd+bitexact plain.y4m",
                            filter, pixels)),
        exits(0));
    for (const char* small : {"small.mp4", "small.y4m --threads 5", "<(cat small.y4m)"})
      expect_same(fmt::format("score {} -r big.y4m -d {}", flag, small), "score -r big.y4m -d plain.y4m");
  }
  EXPECT_THAT(attempt("score -r big.y4m -d small.mp4"),
              exits(2, {"dimensions do not match: 98x66, 50x34", "--scale"}));
  EXPECT_THAT(attempt("score -r r.y4m -d d.y4m --scale=bicubik"), exits(2, {"did you mean 'bicubic'"}));
  EXPECT_THAT(attempt("TWINPROOF_MODULE_PATH=none score -r big.y4m -d small.y4m --scale"),
              exits(2, {"FFmpeg module"}));
}

}  // namespace
}  // namespace twinproof::test
