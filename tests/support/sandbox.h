// Running the real program in a folder of its own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "base/process.h"
#include "kit/report/results.h"

namespace twinproof::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A file that the build puts beside the tests: "twinproof" by default.
std::string built(const std::string& name = "twinproof");
fs::path source_folder();

struct Ran {
  int code = 0;  // minus the signal, if one ended it
  std::string out;
  std::string error;

  friend std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
    return stream << "exit " << ran.code << "\n" << ran.out << ran.error;
  }
};

/// Exited with `code`, and printed each of `texts` on either stream.
testing::Matcher<const Ran&> exits(int code, const Words& texts = {});

/// True once `condition` holds; false if it has not after a generous wait.
bool eventually(const std::function<bool()>& condition);

/// Whether `reason` (for something that is absent) should skip the test. With TWINPROOF_REQUIRE_ALL, as in
/// CI, it fails the test as well.
bool lacks(bool is_absent, const std::string& reason);
#define NEEDS(is_there, reason) \
  if (::twinproof::test::lacks(!(is_there), reason)) GTEST_SKIP() << (reason)

/// The folder of real clips, models and recorded results; empty if there is none.
fs::path test_data();
#define NEEDS_TEST_DATA() \
  NEEDS(!test_data().empty(), "set TWINPROOF_TEST_DATA to the folder of real clips and models")

bool is_installed(const std::string& program);

/// Where tools/install_test_tools.sh puts a program of that group.
fs::path test_tool(const std::string& group, const std::string& program);

#ifdef TWINPROOF_SANITIZED
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

/// Each test gets an empty folder, a lock folder of its own, and none of the machine's GPUs.
class Sandbox : public testing::Test {
 protected:
  Sandbox();

  fs::path path(const std::string& name = "") const { return folder_.path() / name; }
  void write(const std::string& name, const std::string& text) const;
  /// Writes an executable /bin/sh script.
  void script(const std::string& name, const std::string& body) const;
  std::string read(const std::string& name) const;
  bool exists(const std::string& name) const { return fs::exists(path(name)); }
  size_t lines_in(const std::string& name) const;

  Ran execute(const Words& arguments) const;
  Ran shell(const std::string& line) const { return execute({"bash", "-c", line}); }
  /// `arguments` is split as a ledger's command is.
  Ran twinproof(const std::string& arguments) const;

  /// The page as Chromium has it once loaded.
  Ran browse(const fs::path& page) const;

  /// Writes twinproof.toml, with its version line.
  void ledger(const std::string& text) const { write("twinproof.toml", "version = 1\n" + text); }
  /// A ledger of one row, "R", with the given steps.
  void row(const std::string& steps, const std::string& backend = "cpu") const;
  /// twinproof run --out out
  Ran run(const std::string& flags = "") const { return twinproof("run --out out " + flags); }
  report::RunResult results(const std::string& out = "out") const;

  /// Runs in the background, with its pid in the file `name`.pid.
  std::future<Ran> start(const std::string& name, const std::string& line) const;
  /// Waits for the file `name`.pid.
  int pid_of(const std::string& name) const;
  bool is_locked(const std::string& name) const;

  /// Writes server.pem, a key and its certificate for 127.0.0.1. The stand-in servers then speak HTTPS.
  void make_certificate() const;

  /// Makes the program see these NVIDIA cards, in bus order, through stand-ins for NVML and the driver.
  void fake_cards(const Words& names);

  base::Environment environment;

 private:
  base::TemporaryFolder folder_;
};

/// A process that has neither ended nor become a zombie.
bool is_running(int pid);

}  // namespace twinproof::test
