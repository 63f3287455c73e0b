// Standard streams as outputs, and the files that commands refuse to replace.
#include <fmt/format.h>

#include <csignal>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class Outputs : public Sandbox {
 protected:
  void SetUp() override {
    ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 32 --height 32 --frames 2"), exits(0));
    script("bin/psnr", R"(exec twinproof score -r r.y4m -d d.y4m -n --feature psnr --csv "$@")");
    ASSERT_THAT(shell("psnr -o expected"), exits(0));
    log = read("expected");
  }

  /// Runs a command whose standard output is a pipe that nobody reads any more.
  Ran unread(const std::string& command) const {
    return shell("rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec >&4 " + command);
  }

  std::string log;
};

TEST_F(Outputs, ADescriptorIsWrittenInOrderAndItsFileIsKept) {
  fs::create_symlink("/dev/stdout", path("link"));
  for (const char* name :
       {"/dev/stdout", "/dev/stderr", "/dev/fd/3", "/proc/self/fd/1", "link", "/dev//stdout"}) {
    for (const char* redirection : {">", ">>", "| cat >"}) {
      fs::remove(path("all"));
      EXPECT_THAT(shell(fmt::format("{{ echo a; psnr -o {} 2>&1 3>&1; echo b; }} {} all", name, redirection)),
                  exits(0));
      EXPECT_EQ(read("all"), "a\n" + log + "b\n") << name << " " << redirection;
    }
  }
  EXPECT_EQ(shell("psnr -o >(cat) | cat").out, log);
  EXPECT_EQ(execute({"python3", "-I", "-c",
                     "import socket, subprocess; a, b = socket.socketpair();"
                     "subprocess.run(['psnr', '-o', '/dev/stdout'], stdout=a); a.close();"
                     "print(b.makefile().read(), end='')"})
                .out,
            log);
  EXPECT_THAT(shell("psnr -o /dev/stdin < expected"), exits(2, {"Bad file descriptor"}));
  EXPECT_EQ(read("expected"), log);
}

TEST_F(Outputs, AFailedWriteIsAMessageInEveryCommand) {
  write("copy", read("expected"));
  row("run = 'true'");
  for (const char* command : {"--version", "--help", "run --help", "run --out out", "run --list", "check",
                              "check --schema", "models list", "score --help", "compare expected copy"}) {
    for (const char* redirection : {"> /dev/full", ">&-"}) {
      EXPECT_THAT(shell(fmt::format("twinproof {} {}", command, redirection)),
                  exits(2, {"could not write to standard output: "}))
          << command << redirection;
    }
  }
  EXPECT_THAT(shell("psnr -o /dev/stdout >&-"), exits(2, {"/dev/stdout"}));
}

TEST_F(Outputs, AClosedPipeEndsQuietlyAndCostsNoReport) {
  row("run = 'true'", "fpga");
  for (const char* errors : {"", "2>&1"}) {
    fs::remove_all(path("out"));
    const Ran ran = unread(fmt::format("{} twinproof run --out out", errors));
    EXPECT_EQ(ran.code, -SIGPIPE);
    EXPECT_THAT(ran.error, testing::Not(testing::HasSubstr("write")));
    EXPECT_EQ(results().count(report::Verdict::kPass), 1U);
    EXPECT_FALSE(is_locked("fpga.lock"));
  }
  EXPECT_EQ(unread("psnr -o /dev/stdout --plot plot.html").code, -SIGPIPE);
  EXPECT_TRUE(exists("plot.html"));
}

TEST_F(Outputs, ClosedStreamsSendNothingIntoOurFiles) {
  row("run = 'true'", "fpga");
  EXPECT_THAT(shell("twinproof run --out out <&- 2>&-"), exits(0, {"1 passed"}));
  EXPECT_THAT(shell("twinproof run --out out <&- >&- 2>&-"), exits(2));
  shell("twinproof lock fpga -- sh -c 'echo out; echo error >&2' <&- >&- 2>&-");
  EXPECT_EQ(shell("cat out/.lock locks/*.lock locks/.*.lock").out, "");
  EXPECT_EQ(results().count(report::Verdict::kPass), 1U);
}

TEST_F(Outputs, AFileKeepsItsModeAndALinkStaysOne) {
  EXPECT_EQ(shell("echo a > f; chmod 640 f; umask 077; psnr -o f; stat -c %a f").out, "640\n");
  EXPECT_THAT(shell("echo a > f; chmod 444 f; psnr -o f"), exits(2, {"Permission denied"}));
  EXPECT_EQ(read("f"), "a\n");
  EXPECT_THAT(shell("ln -s later link; psnr -o link && test -L link && cmp later expected"), exits(0));
}

TEST_F(Outputs, NoneMayBeAnInput) {
  const std::string clip = read("r.y4m");
  ASSERT_THAT(
      shell(
          "mkdir maps; ln r.y4m hard; ln -s r.y4m soft; ln r.y4m maps/cambi_heatmap_scale_0_32x32_16b.gray"),
      exits(0));
  for (const char* flags :
       {"-o hard", "--plot soft", "-o /dev/stdout >> r.y4m", "--feature cambi=heatmaps_path=maps"})
    EXPECT_THAT(shell(fmt::format("psnr {}", flags)), exits(2, {"is also an input"})) << flags;
  EXPECT_EQ(read("r.y4m"), clip);
}

TEST_F(Outputs, FixtureReplacesOnlyWhatItCanMakeAgain) {
  for (const char* flags : {"--seed 977 --depth 10", "--seed 2000000000", "--seed 2000000000 --chroma 444"})
    EXPECT_THAT(twinproof(fmt::format("fixture d.y4m r.y4m --width 24 --height 9 --frames 3 {}", flags)),
                exits(0));
  ASSERT_THAT(twinproof("fixture a.y4m b.y4m --width 32 --height 32 --frames 2"), exits(0));
  std::string edited = read("a.y4m");
  edited.back() ^= 1;
  for (const std::string& mine : {std::string("my only copy"), edited, read("b.y4m") + "FRAME\n"}) {
    write("mine.y4m", mine);
    EXPECT_THAT(twinproof("fixture new.y4m mine.y4m --frames 1"), exits(2, {"mine.y4m exists"}));
    EXPECT_EQ(read("mine.y4m"), mine);
    EXPECT_FALSE(exists("new.y4m"));
  }
}

}  // namespace
}  // namespace twinproof::test
