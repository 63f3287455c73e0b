// Which cards a build is for: the real CMake and compilers, and stand-ins for the tools that list the cards.
#include <fmt/format.h>

#include "support/sandbox.h"

namespace twinproof::test::architectures_test {
namespace {

class Architectures : public Sandbox {
 protected:
  Architectures() { environment["CUDAARCHS"] = ""; }

  /// The result of a function of cmake/Cards.cmake, after what it said.
  std::string chosen(const std::string& call, const std::string& variables = "") const {
    write("ask.cmake",
          fmt::format("cmake_minimum_required(VERSION 3.25)\ninclude(\"{}/cmake/Cards.cmake\")\n{}\n"
                      "message(STATUS \"${{result}}\")",
                      source_folder().string(), call));
    return shell("env -u TWINPROOF_THESE_CARDS " + variables + " cmake -P ask.cmake 2>&1").out;
  }
};

TEST_F(Architectures, ACardThatNvccDoesNotKnowStopsNothing) {
  const std::string call = "twinproof_cuda_architectures(result nvcc)";
  const std::string here = "TWINPROOF_THESE_CARDS=1";
  script("bin/nvidia-smi", "echo 7.0; echo 7.0");
  script("bin/nvcc", "printf 'sm_%s\\n' 75 80 100 90");
  const std::string advice = "-- This nvcc cannot compile for the card sm_70, which needs an older CUDA\n";
  EXPECT_THAT(chosen(call, here), testing::EndsWith(advice + "-- 75\n"));
  EXPECT_THAT(chosen(call), testing::EndsWith(advice + "-- 75-real;80-real;90\n"));
  script("bin/nvcc", "printf 'sm_%s\\n' 50 70 75 80 90");
  EXPECT_EQ(chosen(call), "-- 70;75-real;80-real;90\n");
  script("bin/nvidia-smi", "echo 8.0; echo 12.0");
  EXPECT_EQ(chosen(call, here), "-- 80;90\n");
  EXPECT_EQ(chosen(call, here + " CUDAARCHS=86"), "-- 86\n");
  script("bin/nvidia-smi", "echo No devices were found; exit 6");
  EXPECT_EQ(chosen(call, here), "-- 75\n");
}

TEST_F(Architectures, AnAmdCardOfThisMachineIsAddedIfTheCompilerKnowsIt) {
  NEEDS(is_installed("clang++-19"), "install clang-19");
  script("bin/rocm_agent_enumerator", "printf 'gfx%s\\n' 000 1030 90a 9999");
  EXPECT_EQ(chosen("twinproof_amd_architectures(result clang++-19)"),
            "-- clang++-19 cannot compile for the card gfx9999\n-- gfx1036;gfx1100;gfx90a;gfx942;gfx1030\n");
}

TEST_F(Architectures, ABuildFolderCanBeConfiguredAgainWithOtherVariables) {
  if (!is_installed("nvcc") || kIsSanitized) GTEST_SKIP() << "it needs nvcc, and runs no code of ours";
  write("CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.25)
project(cards CXX)
set(TWINPROOF_CUDA ON)
add_library(twinproof_options INTERFACE)
include("{0}/cmake/Modules.cmake")
include("{0}/cmake/Cuda.cmake")
add_library(kernel kernel.cu)
)",
                                      source_folder().string()));
  write("kernel.cu", "");
  ASSERT_THAT(shell("env -u CUDAARCHS -u TWINPROOF_THESE_CARDS cmake -B build"), exits(0));
  EXPECT_THAT(shell("CUDAARCHS=75 TWINPROOF_THESE_CARDS=1 cmake -B build"), exits(0));
  EXPECT_THAT(read("build/CMakeCache.txt"), testing::HasSubstr("75-real;80-real;90\n"));
}

}  // namespace
}  // namespace twinproof::test::architectures_test
