// libvmaf.so.3, called as its clients call it.
#include <fmt/format.h>
#include <libvmaf/libvmaf_cuda.h>

#include <cstring>

#include "base/json.h"
#include "base/text.h"
#include "support/sandbox.h"

namespace twinproof::test::libvmaf {
namespace {

using testing::HasSubstr;

constexpr int kWidth = 160;
constexpr int kHeight = 90;
constexpr unsigned kFrames = 6;

class Libvmaf : public Sandbox {
 protected:
  void SetUp() override {
    NEEDS_TEST_DATA();
    for (const std::string side : {"ref", "dis"})
      fs::copy(test_data() / ("video/clips/src01_160x90_8bit_" + side + ".y4m"), path(side));
    environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
    open({.gpumask = 1});
  }

  void TearDown() override {
    vmaf_close(context);
    vmaf_model_destroy(model);
    vmaf_model_collection_destroy(collection);
  }

  void open(VmafConfiguration config) {
    vmaf_close(context);
    ASSERT_EQ(vmaf_init(&context, config), 0);
  }

  static std::string model_file(const std::string& version) {
    return test_data() / "video/models" / (version + ".json");
  }

  static VmafFeatureDictionary* options(const char* option, const char* value) {
    VmafFeatureDictionary* dictionary = nullptr;
    EXPECT_EQ(vmaf_feature_dictionary_set(&dictionary, option, value), 0);
    return dictionary;
  }

  void fill(VmafPicture& picture, const std::string& side, unsigned frame) const {
    const std::string clip = read(side);
    const char* from = &clip[clip.find('\n') + 7 + frame * (kWidth * kHeight * 3 / 2 + 6)];
    for (int plane = 0; plane < 3; ++plane) {
      const int shift = plane > 0 ? 1 : 0;
      for (unsigned y = 0; y < picture.h[plane]; ++y)
        std::memcpy(static_cast<char*>(picture.data[plane]) + y * picture.stride[plane],
                    from + y * (kWidth >> shift), picture.w[plane]);
      from += (kWidth >> shift) * (kHeight >> shift);
    }
  }

  int push(unsigned frame, VmafPixelFormat pixels = VMAF_PIX_FMT_YUV420P, unsigned width = kWidth) const {
    std::array<VmafPicture, 2> pair{};
    for (size_t side = 0; side < 2; ++side) {
      EXPECT_EQ(vmaf_picture_alloc(&pair[side], pixels, 8, width, kHeight), 0);
      fill(pair[side], side == 0 ? "ref" : "dis", frame);
    }
    const int code = vmaf_read_pictures(context, pair.data(), &pair[1], frame);
    for (VmafPicture& picture : pair) EXPECT_EQ(vmaf_picture_unref(&picture), code == 0 ? -EINVAL : 0);
    return code;
  }

  void push_all(VmafPixelFormat pixels = VMAF_PIX_FMT_YUV420P) const {
    for (unsigned frame = 0; frame < kFrames; ++frame) ASSERT_EQ(push(frame, pixels), 0);
    ASSERT_EQ(vmaf_read_pictures(context, nullptr, nullptr, 0), 0);
  }

  base::Json log_of_the_program(const std::string& flags) const {
    EXPECT_THAT(
        twinproof(fmt::format("score -r ref -d dis --frame_cnt {} --json -o own.json {}", kFrames, flags)),
        exits(0));
    return base::parse_json(read("own.json"));
  }

  base::Json log() const {
    EXPECT_EQ(vmaf_write_output(context, path("log.json").c_str(), VMAF_OUTPUT_FORMAT_JSON), 0);
    return base::parse_json(read("log.json"));
  }

  VmafContext* context = nullptr;
  VmafModel* model = nullptr;
  VmafModelCollection* collection = nullptr;
  double score = 0;
};

TEST_F(Libvmaf, GivesTheProgramsLogForAModelWithFlagsOverloadsAndAStride) {
  open({.n_subsample = 2, .gpumask = 1});
  VmafModelConfig config{"phone", VMAF_MODEL_FLAG_ENABLE_TRANSFORM | VMAF_MODEL_FLAG_DISABLE_CLIP};
  ASSERT_EQ(vmaf_model_load_from_path(&model, &config, model_file("vmaf_v0.6.1").c_str()), 0);
  ASSERT_EQ(vmaf_model_feature_overload(model, "vif", options("vif_enhn_gain_limit", "1")), 0);
  ASSERT_EQ(vmaf_model_feature_overload(model, "float_motion", options("motion_force_zero", "true")), 0);
  ASSERT_EQ(vmaf_use_features_from_model(context, model), 0);
  ASSERT_EQ(vmaf_use_feature(context, "psnr", options("enable_apsnr", "true")), 0);
  push_all();
  const base::Json expected = log_of_the_program(
      "--subsample 2 --feature psnr=enable_apsnr=true -m "
      "version=vmaf_v0.6.1:name=phone:enable_transform:disable_clip:vif.vif_enhn_gain_limit=1");
  for (int method = VMAF_POOL_METHOD_MIN; const char* name : {"min", "max", "mean", "harmonic_mean"}) {
    ASSERT_EQ(
        vmaf_score_pooled(context, model, static_cast<VmafPoolingMethod>(method++), &score, 0, kFrames - 1),
        0);
    EXPECT_NEAR(score, expected["pooled_metrics"]["phone"][name], 5e-7);
  }
  for (const char* part : {"frames", "pooled_metrics", "aggregate_metrics"})
    EXPECT_EQ(log()[part], expected[part]);
  EXPECT_EQ(vmaf_score_at_index(context, model, &score, 1), -EINVAL);
}

TEST_F(Libvmaf, ScoresCanBeReadInMidStreamFromGreyPictures) {
  ASSERT_EQ(vmaf_model_load_from_path(&model, nullptr, model_file("vmaf_v0.6.1").c_str()), 0);
  ASSERT_EQ(vmaf_use_features_from_model(context, model), 0);
  ASSERT_EQ(vmaf_use_feature(context, "psnr", nullptr), 0);
  const base::Json frames = log_of_the_program("--precision max --feature psnr")["frames"];
  for (unsigned frame = 0; frame < 4; ++frame) {
    ASSERT_EQ(push(frame, VMAF_PIX_FMT_YUV400P), 0);
    ASSERT_EQ(vmaf_feature_score_at_index(context, "VMAF_integer_feature_adm2_score", &score, frame), 0);
    EXPECT_EQ(score, frames[frame]["metrics"]["integer_adm2"]);
    if (frame == 0) continue;
    EXPECT_EQ(vmaf_score_at_index(context, model, &score, frame), -EAGAIN);
    if (frame == 2) continue;
    ASSERT_EQ(vmaf_score_at_index(context, model, &score, frame - 1), 0);
    ASSERT_EQ(vmaf_feature_score_pooled(context, "vmaf", VMAF_POOL_METHOD_MAX, &score, frame - 1, frame - 1),
              0);
    EXPECT_EQ(score, frames[frame - 1]["metrics"]["vmaf"]);
  }
  const base::Json so_far = log();
  ASSERT_EQ(so_far["frames"].size(), 4);
  EXPECT_TRUE(so_far["frames"][2]["metrics"].contains("vmaf"));
  EXPECT_FALSE(so_far["frames"][1]["metrics"].contains("vmaf"));
  EXPECT_FALSE(so_far["frames"][0]["metrics"].contains("psnr_cb"));
  EXPECT_TRUE(so_far["pooled_metrics"]["vmaf"].empty());
}

TEST_F(Libvmaf, ACollectionGivesItsIntervalAndIsNoPlainModel) {
  const std::string file = model_file("vmaf_b_v0.6.3");
  EXPECT_EQ(vmaf_model_load_from_path(&model, nullptr, file.c_str()), -EINVAL);
  EXPECT_EQ(
      vmaf_model_collection_load_from_path(&model, &collection, nullptr, model_file("vmaf_v0.6.1").c_str()),
      -EINVAL);
  ASSERT_EQ(vmaf_model_collection_load_from_path(&model, &collection, nullptr, file.c_str()), 0);
  ASSERT_EQ(
      vmaf_model_collection_feature_overload(model, &collection, "adm", options("adm_enhn_gain_limit", "1")),
      0);
  ASSERT_EQ(vmaf_use_features_from_model_collection(context, collection), 0);
  push_all();
  const base::Json expected = log_of_the_program("-m version=vmaf_b_v0.6.3:adm.adm_enhn_gain_limit=1");
  VmafModelCollectionScore interval{};
  ASSERT_EQ(vmaf_score_at_index_model_collection(context, collection, &interval, 2), 0);
  EXPECT_NEAR(interval.bootstrap.stddev, expected["frames"][2]["metrics"]["vmaf_stddev"], 5e-7);
  ASSERT_EQ(vmaf_score_pooled_model_collection(context, collection, VMAF_POOL_METHOD_MEAN, &interval, 0,
                                               kFrames - 1),
            0);
  EXPECT_NEAR(interval.bootstrap.ci.p95.hi, expected["pooled_metrics"]["vmaf_ci_p95_hi"]["mean"], 5e-7);
  EXPECT_EQ(log()["frames"], expected["frames"]);
}

TEST_F(Libvmaf, AModelPredictsFromImportedScoresAlone) {
  ASSERT_EQ(vmaf_model_load_from_path(&model, nullptr, model_file("vmaf_v0.6.1").c_str()), 0);
  const base::Json metrics = log_of_the_program("--precision max")["frames"][3]["metrics"];
  for (const char* name : {"adm2", "motion2", "vif_scale0", "vif_scale1", "vif_scale2", "vif_scale3"}) {
    EXPECT_EQ(vmaf_score_at_index(context, model, &score, 3), -EAGAIN);
    ASSERT_EQ(vmaf_import_feature_score(context, fmt::format("VMAF_integer_feature_{}_score", name).c_str(),
                                        metrics[fmt::format("integer_{}", name)], 3),
              0);
  }
  ASSERT_EQ(vmaf_score_at_index(context, model, &score, 3), 0);
  EXPECT_EQ(score, metrics["vmaf"]);
  EXPECT_EQ(vmaf_import_feature_score(context, "integer_adm2", 1, 3), -EINVAL);
  EXPECT_EQ(vmaf_import_feature_score(context, "far", 1, UINT32_MAX), -EINVAL);
}

TEST_F(Libvmaf, PicturesAreClearedAndPreallocatedOnesOutliveTheirContext) {
  VmafPicture picture{};
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(vmaf_picture_alloc(&picture, VMAF_PIX_FMT_YUV420P, 10, 35, 7), 0);
    EXPECT_THAT(picture.w, testing::ElementsAre(35, 17, 17));
    EXPECT_EQ(std::exchange(static_cast<uint16_t*>(picture.data[2])[16], 999), 0);
    EXPECT_EQ(vmaf_picture_unref(&picture), 0);
  }
  ASSERT_EQ(vmaf_use_feature(context, "psnr", nullptr), 0);
  ASSERT_EQ(push(0, VMAF_PIX_FMT_YUV420P, kWidth - 1), 0);
  ASSERT_EQ(vmaf_feature_score_at_index(context, "psnr_cr", &score, 0), 0);
  EXPECT_NEAR(score, log_of_the_program("-n --feature psnr")["frames"][0]["metrics"]["psnr_cr"], 0.1);
  EXPECT_EQ(vmaf_fetch_preallocated_picture(context, &picture), -EINVAL);
  ASSERT_EQ(vmaf_preallocate_pictures(context, {{kWidth, kHeight, 8, VMAF_PIX_FMT_YUV420P}, 1}), 0);
  ASSERT_EQ(vmaf_fetch_preallocated_picture(context, &picture), 0);
  open({});
  fill(picture, "ref", 0);
  EXPECT_EQ(vmaf_picture_unref(&picture), 0);
}

TEST_F(Libvmaf, MisuseIsAReturnCodeAndLeavesTheContextUsable) {
  VmafPicture picture{};
  VmafFeatureDictionary* wrong = options("enable_msee", "true");
  EXPECT_EQ(vmaf_use_feature(context, "psnr", wrong), -EINVAL);
  EXPECT_EQ(vmaf_feature_dictionary_free(&wrong), 0);
  ASSERT_EQ(vmaf_use_feature(context, "psnr", nullptr), 0);
  ASSERT_EQ(push(0), 0);
  EXPECT_THAT(
      (std::vector{
          vmaf_init(nullptr, {}), vmaf_close(nullptr), vmaf_use_feature(nullptr, "psnr", nullptr),
          vmaf_use_feature(context, nullptr, nullptr), vmaf_use_feature(context, "vif", nullptr),
          vmaf_use_features_from_model(context, nullptr), vmaf_read_pictures(context, &picture, nullptr, 1),
          vmaf_read_pictures(context, &picture, &picture, 1), push(2), push(1, VMAF_PIX_FMT_YUV420P, 80),
          vmaf_picture_alloc(&picture, VMAF_PIX_FMT_YUV420P, 7, 8, 8),
          vmaf_picture_alloc(&picture, VMAF_PIX_FMT_YUV444P, 8, UINT32_MAX, UINT32_MAX),
          vmaf_feature_score_at_index(context, "psnr_y", nullptr, 0),
          vmaf_feature_score_pooled(context, "psnr_y", VMAF_POOL_METHOD_UNKNOWN, &score, 0, 0),
          vmaf_write_output(context, "/dev/full", VMAF_OUTPUT_FORMAT_XML),
          vmaf_write_output(context, path("x").c_str(), VMAF_OUTPUT_FORMAT_NONE),
          vmaf_cuda_import_state(context, nullptr), vmaf_cuda_fetch_preallocated_picture(context, &picture),
          vmaf_cuda_preallocate_pictures(
              context, {{8, 8, 8, VMAF_PIX_FMT_YUV420P}, VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_DEVICE})}),
      testing::Each(-EINVAL));
  EXPECT_EQ(push(1), 0);
  EXPECT_EQ(vmaf_feature_score_at_index(context, "psnr_y", &score, 1), 0);
}

TEST_F(Libvmaf, ExportsOnlyItsInterface) {
  const Ran ran = execute({"nm", "-D", "--defined-only", "-j", built("../lib/twinproof/vmaf/libvmaf.so.3")});
  ASSERT_THAT(ran, exits(0));
  const Ran declared = shell(
      fmt::format("grep -ohE 'vmaf_[a-z_]+\\(' '{}'/include/vmaf/libvmaf/* | tr -d '(' | LC_ALL=C sort -u",
                  source_folder().string()));
  EXPECT_THAT(base::split(ran.out, '\n'),
              testing::UnorderedElementsAreArray(base::split(declared.out, '\n')));
}

TEST_F(Libvmaf, FfmpegBuildsAgainstItAndItsFilterGivesTheProgramsLog) {
  if (kIsSanitized) GTEST_SKIP() << "FFmpeg would have to be sanitized too";
  const fs::path configure = test_tool("ffmpeg", "../source/configure").lexically_normal();
  NEEDS(fs::exists(configure), "run tools/install_test_tools.sh ffmpeg");
  const std::string folder = built("../lib/twinproof/vmaf");
  environment["PKG_CONFIG_PATH"] = folder + "/pkgconfig";
  environment["LD_LIBRARY_PATH"] = folder;
  ASSERT_THAT(
      execute({configure, "--disable-everything", "--disable-autodetect", "--disable-asm", "--disable-debug",
               "--disable-network", "--disable-avdevice", "--disable-swscale", "--disable-swresample",
               "--optflags=-Og", "--enable-libvmaf", "--enable-filter=libvmaf",
               "--enable-demuxer=yuv4mpegpipe", "--enable-decoder=rawvideo",
               "--enable-encoder=wrapped_avframe", "--enable-muxer=null", "--enable-protocol=file"}),
      exits(0));
  ASSERT_THAT(shell("make -s -j2 ffmpeg 2>make.log"), exits(0));
  const std::string filter =
      "./ffmpeg -nostdin -i dis -i ref -lavfi libvmaf=log_fmt=json:log_path=log.json:feature=name=psnr -f "
      "null -";
  ASSERT_THAT(shell(filter), exits(0, {"VMAF score: 92.2132"}));
  EXPECT_EQ(base::parse_json(read("log.json"))["frames"],
            log_of_the_program("--frame_cnt 0 --feature psnr")["frames"]);
  const Ran lacking = shell("TWINPROOF_MODEL_PATH=none XDG_CACHE_HOME=$PWD/none " + filter);
  EXPECT_GT(lacking.code, 0);
  EXPECT_THAT(lacking.error, HasSubstr("twinproof models fetch vmaf_v0.6.1"));
}

}  // namespace
}  // namespace twinproof::test::libvmaf
