// twinproof outside its checkout: installed, packaged, and inside other projects. `make test-packages` runs
// these.
#include <fmt/format.h>

#include "base/text.h"
#include "kernels/video/metrics/table.h"
#include "support/sandbox.h"
#include "twinproof/device.h"

namespace twinproof::test::packages {
namespace {

using testing::HasSubstr;

class Packages : public Sandbox {
 protected:
  /// Into `prefix`, by way of another folder. Its program is then the only twinproof on PATH.
  void install() {
    ASSERT_THAT(execute({"cmake", "--install", built(".."), "--prefix", path("first")}), exits(0));
    fs::rename(path("first"), path("prefix"));
    use("prefix");
  }

  void use(const std::string& prefix) {
    environment["PATH"] =
        fmt::format("{}:{}", path(prefix + "/bin").string(), base::environment("PATH").value());
  }

  void pack(const std::string& generator) const {
    ASSERT_THAT(execute({"cpack", "--config", built("../CPackConfig.cmake"), "-G", generator, "-B", path()}),
                exits(0));
  }

  void build(const fs::path& project, Words flags = {}) const {
    flags.insert(flags.begin(), {"cmake", "-G", "Ninja", "-B", "far/b", "-S", project,
                                 "-DCMAKE_PREFIX_PATH=" + path("prefix").string()});
    ASSERT_THAT(execute(flags), exits(0));
    ASSERT_THAT(shell("cmake --build far/b -j 2"), exits(0));
  }

  static constexpr const char* kStrict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror";
};

TEST_F(Packages, AnInstalledCopyServesAProjectThroughFindPackage) {
  ASSERT_NO_FATAL_FAILURE(install());
  ASSERT_NO_FATAL_FAILURE(build(source_folder() / "examples/gtest", {kStrict}));
  const Ran without = execute({"ctest", "--test-dir", "far/b"});
  EXPECT_THAT(without, exits(0, {"plain_check (Skipped)", "ItselfWithTheCardToItself (Skipped)",
                                 "0 tests failed out of 3"}));
  EXPECT_THAT(execute({"far/b/plain_check"}), exits(kSkipExitCode, {"cuda is absent"}));
  EXPECT_THAT(shell("TWINPROOF_REQUIRE=hip,cuda far/b/transpose_test"), exits(1, {"forbids skipping"}));

  fake_cards({"Fake GPU"});
  EXPECT_THAT(execute({"ctest", "--test-dir", "far/b"}).out, Not(HasSubstr("Skipped")));
  EXPECT_THAT(shell("timeout 60 twinproof lock cuda -- far/b/plain_check"),
              exits(0, {"3150 values identical"}));
}

TEST_F(Packages, FetchContentBuildsTheLibraryFromAGitUrl) {
  NEEDS(fs::exists(source_folder() / ".git"), "the source is no git checkout");
  const Ran head = execute({"git", "-C", source_folder(), "rev-parse", "HEAD"});
  // With one instruction set and no modules, it builds in a fraction of the time.
  ASSERT_NO_FATAL_FAILURE(build(
      source_folder() / "examples/fetch-content",
      {"-DTWINPROOF_URL=file://" + source_folder().string(),
       fmt::format("-DTWINPROOF_TAG={}", base::trim(head.out)), "-DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC",
       "-DTWINPROOF_CUDA=OFF", "-DTWINPROOF_FFMPEG=OFF"}));
  EXPECT_THAT(shell("far/b/score_frames"), exits(0, {"5 frames on cpu\n", "psnr_y: 35.7"}));
  EXPECT_FALSE(exists("far/b/_deps/twinproof-build/bin/twinproof")) << "nothing asked for the program";
  EXPECT_THAT(read("far/b/CMakeCache.txt"), HasSubstr("CMAKE_BUILD_TYPE:STRING=\n"));
  ASSERT_THAT(shell("cmake --install far/b --prefix theirs"), exits(0));
  EXPECT_FALSE(exists("theirs"));
}

TEST_F(Packages, PipInstallsFromAGitUrlAndTheWheelPassesItsTestsElsewhere) {
  NEEDS(fs::exists(source_folder() / ".git"), "the source is no git checkout");
  const std::string url = "git+file://" + source_folder().string();
  // Unoptimised, with one instruction set and no modules, it builds in a fraction of the time.
  environment["CMAKE_ARGS"] =
      "-DTWINPROOF_CUDA=OFF -DTWINPROOF_FFMPEG=OFF -DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC";
  environment["SKBUILD_CMAKE_BUILD_TYPE"] = "None";
  environment["PYTHONPATH"] = "";
  ASSERT_THAT(shell("python3 -m venv env && env/bin/pip -q install numpy pytest pytest-xdist"), exits(0));
  ASSERT_THAT(execute({path("env/bin/pip"), "-q", "wheel", "--no-deps", url}), exits(0));
  ASSERT_THAT(shell("env/bin/pip -q install --no-index twinproof-*.whl"), exits(0));
  EXPECT_EQ(shell(R"(ldd env/lib/*/site-packages/twinproof/_native*.so | grep '=>' | grep -v "=> $PWD" |
                     sed 's/\s*\([^.]*\).*/\1/' | LC_ALL=C sort -u | xargs)")
                .out,
            "libc libcrypto libgcc_s libm libstdc++ libz\n");
  EXPECT_THAT(shell("env/bin/twinproof run --builtin --require cpu --only psnr --no-timing"),
              exits(0, {"1 passed"}));
  fs::copy(source_folder() / "tests/python", path("tests"), fs::copy_options::recursive);
  EXPECT_THAT(shell("env -u TWINPROOF_REQUIRE_ALL env/bin/pytest -q -n 2 -rp tests"),
              exits(0, {"test_the_reports_cover_the_whole_run", "test_indices_and_scalars[numpy]"}));
}

TEST_F(Packages, TheDebInstallsAndRunsTheBuiltInLedgerFromAnEmptyFolder) {
  ASSERT_NO_FATAL_FAILURE(pack("DEB"));
  // A root of its own, which knows this machine's packages, so that dpkg checks the dependencies.
  ASSERT_THAT(
      shell("mkdir -p root/var/lib/dpkg/{info,updates} empty && cp /var/lib/dpkg/status root/var/lib/dpkg && "
            "dpkg --root=root --force-not-root,bad-path --log=dpkg.log --install twinproof_*.deb 2>&1 | "
            "grep -v 'files list file'; exit ${PIPESTATUS[0]}"),
      exits(0, {"Setting up twinproof"}));
  const std::string needed = shell("dpkg-deb --field twinproof_*.deb Depends").out;
  EXPECT_THAT(needed, testing::AllOf(HasSubstr("libtbb"), Not(HasSubstr("libav")), Not(HasSubstr("hip"))));
  EXPECT_TRUE(exists("root/usr/share/man/man1/twinproof.1.gz"));
  use("root/usr");
  EXPECT_THAT(shell("cd empty && twinproof run --builtin --require cpu --no-timing"),
              exits(0, {fmt::format("\n{} passed, 0 failed", video::all_metrics().size() + 3)}));
}

TEST_F(Packages, TheTarballNeedsOnlyTheBaseSystemAndItsLibraryFindsItsModules) {
  ASSERT_NO_FATAL_FAILURE(pack("TGZ"));
  ASSERT_THAT(shell("sha256sum -c *.sha256 && tar xf twinproof-*.tar.gz && mv twinproof-*/ prefix"),
              exits(0));
  use("prefix");
  const Ran outside =
      shell(R"(ldd prefix/bin/twinproof prefix/lib/libtwinproof.so | grep '=>' | grep -v "=> $PWD" |
                               sed 's/\s*\([^.]*\).*/\1/' | LC_ALL=C sort -u | xargs)");
  EXPECT_EQ(outside.out, "libc libcrypto libgcc_s libm libstdc++ libz\n");
  EXPECT_TRUE(exists("prefix/lib/twinproof/runtime/libtbb.so.12.copyright"));
  EXPECT_THAT(twinproof("run --builtin --require cpu --only psnr --only bundles --no-timing"),
              exits(0, {"2 passed"}));

  ASSERT_NO_FATAL_FAILURE(build(path("prefix/share/doc/twinproof/examples/scorer"), {kStrict}));
  const Ran on_cpu = shell("far/b/score_frames");
  ASSERT_THAT(on_cpu, exits(0, {"5 frames on cpu\n", "psnr_y: 35.7"}));
  fs::copy_file(built("../lib/twinproof-test/twinproof-emulated32.so"),
                path("prefix/lib/twinproof/twinproof-cuda.so"), fs::copy_options::overwrite_existing);
  EXPECT_THAT(shell("LD_LIBRARY_PATH=prefix/lib far/b/score_frames"),
              exits(0, {"5 frames on cuda" + on_cpu.out.substr(on_cpu.out.find('\n'))}));
}

TEST_F(Packages, TheManPageHasEveryCommandAndFormatsCleanly) {
  NEEDS(is_installed("man"), "man is not installed");
  ASSERT_NO_FATAL_FAILURE(install());
  const Ran ran = shell("LC_ALL=C MANWIDTH=120 man --warnings=w -M prefix/share/man twinproof");
  EXPECT_THAT(ran,
              exits(0, {"\ntwinproof run\n", "\ntwinproof bundle pull\n", "--frame_cnt N\n", "'float_*'"}));
  EXPECT_EQ(ran.error, "");
}

TEST_F(Packages, EachShellCompletesCommandsAndFlags) {
  NEEDS(is_installed("zsh") && is_installed("fish"), "zsh and fish are not both installed");
  ASSERT_NO_FATAL_FAILURE(install());
  environment["HOME"] = path();
  script("trap", "touch sprung");
  for (const char* name : {"bash", "zsh", "fish"}) {
    SCOPED_TRACE(name);
    const auto offers = [&](const std::string& line) {
      return execute({source_folder() / "tests/packaging/complete.sh", name, path("prefix/share"), line}).out;
    };
    EXPECT_EQ(offers("twinproof par"), "parity\n");
    EXPECT_EQ(offers("twinproof bundle ver"), "verify\n");
    EXPECT_EQ(offers("twinproof bundle pull --tier quick --jo"), "--jobs\n");
    EXPECT_EQ(offers("twinproof score --frame_c"), "--frame_cnt\n");
    EXPECT_EQ(offers("twinproof lock a.lock -- ./trap --lock-w"), "--lock-wait\n");
    EXPECT_FALSE(exists("sprung"));
  }
}

}  // namespace
}  // namespace twinproof::test::packages
