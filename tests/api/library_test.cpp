// The public headers and libtwinproof, as a user's program meets them.
#include <fmt/format.h>

#include <span>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support/sandbox.h"
#include "twinproof/gtest.h"

namespace twinproof::test::library {
namespace {

using Library = Sandbox;
using testing::HasSubstr;

TEST_F(Library, GivesTheReportOfTheCommand) {
  const std::vector<double> expected = {1, 2, 3, 4, 5, 6};
  const std::vector<float> actual = {2, 4, 6, 8, 10, 12};
  write("e.bin", {reinterpret_cast<const char*>(expected.data()), std::span(expected).size_bytes()});
  write("a.bin", {reinterpret_cast<const char*>(actual.data()), std::span(actual).size_bytes()});
  const std::string command = "compare e.bin a.bin --expected-dtype fp64 --dtype fp32 --abs 0.5";
  const Report report = compare_tensors(std::span(expected), actual, {.absolute = 0.5});
  EXPECT_FALSE(report.passed());
  EXPECT_EQ(report.rejected(), 6U);
  EXPECT_EQ(report.text(), twinproof(command).out);
  EXPECT_EQ(report.json(), twinproof(command + " --json").out);
  EXPECT_THAT(report.html(), HasSubstr("a constant scale"));
  EXPECT_FALSE(compare_paths(path("e.bin"), path("a.bin")).passed());
  EXPECT_THROW((void)compare_paths(path("e.bin"), path("absent")), Error);
}

#ifdef __x86_64__
TEST_F(Library, ACallerThatFlushesToZeroStillSeesSubnormalsDiffer) {
  const std::vector<float> expected(300'000, 1e-40F);
  const std::vector<float> flushed(expected.size());
  const unsigned usual = _mm_getcsr();
  const unsigned fast_math = usual | 0x8040;  // flush results, and read subnormals as zero
  _mm_setcsr(fast_math);
  const Report report = compare_tensors(expected, flushed);
  const unsigned afterwards = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_EQ(report.rejected(), expected.size());
  EXPECT_EQ(afterwards, fast_math);
}
#endif

TEST_F(Library, TheMatcherExplainsAFailure) {
  const std::array expected = {1.5F, 2.5F, 3.5F};
  const std::vector actual = {1.5F, 2.5F, 3.75F};
  EXPECT_THAT(actual, AgreesWith(expected, {.absolute = 0.25}));
  EXPECT_THAT(actual, testing::Not(AgreesWith(expected, {.absolute = 9}, Audit::kOn)));
  testing::StringMatchResultListener listener;
  EXPECT_FALSE(testing::ExplainMatchResult(AgreesWith(expected), actual, &listener));
  EXPECT_THAT(listener.str(), HasSubstr("first at [2]: 3.75 instead of 3.5"));
}

TEST_F(Library, NeitherADecoyNorTheExpectedResultItselfPasses) {
  const std::vector expected = {1e-4F, 4e-4F, 4e-4F, 2e-4F};
  EXPECT_THAT(std::vector<float>(4), testing::Not(AgreesWith(expected, {.absolute = 1e-3})));
  EXPECT_THAT([&] { (void)compare_tensors(expected, expected); },
              testing::ThrowsMessage<Error>(HasSubstr("the same memory")));
  EXPECT_TRUE(compare_tensors({expected.data(), {2, 2}}, {expected.data(), {2, 2}, {1, 2}}).passed());
  write("e.json", "[1, 5]");
  EXPECT_THAT([&] { (void)compare_paths(path("e.json"), path("e.json")); },
              testing::ThrowsMessage<Error>(HasSubstr("the same file")));
}

TEST_F(Library, ItsLockExcludesTheCommandsAndIsExcludedByThem) {
  const DeviceLock::Options briefly{std::chrono::milliseconds(100), path("locks")};
  {
    const DeviceLock lock = DeviceLock::acquire("card.lock", briefly);
    EXPECT_THAT(twinproof("lock card.lock --lock-wait 0.1 -- true"), exits(2, {"tests"}));
    EXPECT_THAT(shell("flock -n locks/card.lock true"), exits(1));
  }
  auto holder = start(
      "holder", "twinproof lock card.lock -- sh -c 'touch held; until [ -e done ]; do sleep 0.02; done'");
  ASSERT_TRUE(eventually([&] { return exists("held"); }));
  EXPECT_THAT([&] { (void)DeviceLock::acquire("card.lock", briefly); },
              testing::ThrowsMessage<Error>(HasSubstr(": sh")));
  write("done", "");
  EXPECT_THAT(holder.get(), exits(0));
  EXPECT_THROW((void)why_absent("cdua"), Error);
}

TEST_F(Library, ImportsNothingThatChangesOrEndsTheCallersProcess) {
  const fs::path folder = base::module_folder().parent_path();
  for (const char* file : {"libtwinproof.so", "twinproof-test/twinproof-emulated32.so"}) {
    const Ran ran =
        execute({"nm", "-D", "--undefined-only", "--without-symbol-versions", "-j", folder / file});
    ASSERT_THAT(ran, exits(0, {"\n_Unwind_Resume\n"}));
    // _exit is left out, since a forked child of ours ends with it.
    for (const char* name :
         {"sigaction", "signal", "__sysv_signal", "raise", "setenv", "unsetenv", "putenv", "clearenv", "exit",
          "_Exit", "quick_exit", "chdir", "fchdir", "umask", "setlocale", "setrlimit", "execv", "execve"})
      EXPECT_THAT("\n" + ran.out, Not(HasSubstr(fmt::format("\n{}\n", name)))) << file;
  }
  // The forked children that host a twin call prctl on themselves, and nothing else in the library may.
  EXPECT_EQ(execute({"grep", "-rlw", "--exclude-dir=cli", "prctl", source_folder() / "src"}).out,
            (source_folder() / "src/kit/isolate/nursery.cpp").string() + "\n");
}

}  // namespace
}  // namespace twinproof::test::library
