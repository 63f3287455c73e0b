#include "host/text.h"

#include <fnmatch.h>

#include "host/json.h"
#include "support/properties.h"
#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::host {
namespace {

TEST(Text, GlobsAgreeWithFnmatch) {
  test::check_property(2000, [] {
    const auto pattern =
        *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b', '*', '?')));
    const auto text = *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b')));
    RC_ASSERT(matches_glob(pattern, text) == (::fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  });
}

TEST(Text, OneLineIsAlwaysValidUtf8WithNoControlCharacter) {
  test::check_property(1000, [](const std::string& bytes) {
    const std::string line = one_line(bytes);
    RC_ASSERT(Json::parse(Json(line).dump()) == line);  // dump throws on anything but UTF-8
    RC_ASSERT(std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }));
  });
  EXPECT_EQ(one_line("naïve ±\t😀"), "naïve ± 😀");
}

using Files = test::Sandbox;

TEST_F(Files, AnAtomicFileShowsNothingUntilItIsCommitted) {
  write("real", "old");
  std::filesystem::create_symlink("real", path("link"));
  AtomicFile(path("link")).write(std::string(1 << 20, 'x'));
  EXPECT_EQ(read("real"), "old");
  EXPECT_EQ(shell("ls -A").out, "link\nlocks\nreal\n");
  write_file(path("link"), "new");
  EXPECT_EQ(read("real"), "new");
  EXPECT_THROW(AtomicFile(path("no/such")), Error);
}

TEST_F(Files, TheIncludeCheckFindsAnArrowThatPointsBack) {
  const test::Words check = {"python3", test::source_folder() / "tools/check_includes.py", "src"};
  write("src/retest/a.cpp", "#include \"report/results.h\"\n#include <fmt/format.h>\n");
  EXPECT_THAT(execute(check), test::exits(0));
  write("src/retest/a.cpp", "\n#include \"video/score.h\"\n");
  write("src/video/metrics/m/kernel.cpp", "#ifdef __CUDACC__\n");
  EXPECT_THAT(execute(check),
              test::exits(1, {"a.cpp:2: retest may not include video/score.h", "may not name a vendor"}));
}

}  // namespace
}  // namespace twinproof::host
