// Why a backend is absent, and the rule that keeps vendors out of the kernels.
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using Modules = Sandbox;

TEST_F(Modules, DevicesTellsNotBuiltFromALibraryMissingAndFromNoDevice) {
  ASSERT_THAT(shell("mkdir modules && c++ -shared -x c++ /dev/null -o libgone.so && "
                    "c++ -shared -Wl,--no-as-needed -L. -lgone -o modules/twinproof-hip.so && rm libgone.so"),
              exits(0));
  write("modules/twinproof-cuda.so", "cut short");
  script("bin/rocm_agent_enumerator", "echo gfx000");
  environment["TWINPROOF_MODULE_PATH"] = path("modules");
  EXPECT_THAT(twinproof("devices"),
              exits(0, {"absent: ROCm finds no device", "cuda module: it does not load",
                        "hip module: a library is missing (libgone.so", "sycl module: it was not built"}));

  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 64 --height 48 --frames 2"), exits(0));
  const std::string score = "score -r r.y4m -d d.y4m -n --feature psnr --json -o /dev/stdout --backend ";
  EXPECT_THAT(twinproof(score + "hip"), exits(2, {"hip backend is not available: a library is missing"}));
  EXPECT_THAT(twinproof(score + "auto"), exits(0, {R"("backend_used": "cpu")"}));
}

TEST_F(Modules, NoMetricOrOperationNamesAVendor) {
  const std::string check = source_folder() / "tools/check_includes.py";
  EXPECT_THAT(execute({"python3", check}), exits(0));
  write("src/kernels/video/metrics/blur/kernel.cpp", "// a chip\n#ifdef __HIP__\n// for Intel's\n");
  write("src/kernels/dnn/ops/sum/kernel.h", "sycl::queue queue;\n");
  const Ran ran = execute({"python3", check, "src"});
  EXPECT_THAT(ran, exits(1, {"blur/kernel.cpp:2:", "blur/kernel.cpp:3:", "sum/kernel.h:1:"}));
  EXPECT_THAT(ran.out, Not(testing::HasSubstr("kernel.cpp:1:")));
}

}  // namespace
}  // namespace twinproof::test
