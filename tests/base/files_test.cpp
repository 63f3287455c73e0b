#include "base/files.h"

#include <sys/fsuid.h>

#include "base/hash.h"
#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace {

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

TEST_F(Files, AFolderThatCannotBeReadHidesNoChangeInAListing) {
  write("build/library", "old");
  std::filesystem::create_directory(path("build/closed"));
  ASSERT_THAT(shell("chmod 755 . build && chmod 0 build/closed"), test::exits(0));
  const auto listing = [&] {
    constexpr uid_t kNobody = 65534;  // root may read any folder; for other users this changes nothing
    const int before = ::setfsuid(kNobody);
    std::string hash = hash_listing(path("build"));
    ::setfsuid(static_cast<uid_t>(before));
    return hash;
  };
  const std::string first = listing();
  EXPECT_EQ(listing(), first);
  write("build/library", "newer");
  EXPECT_NE(listing(), first);
  std::filesystem::remove(path("build/closed"));
}

TEST_F(Files, TheIncludeCheckFindsAnArrowThatPointsBack) {
  const test::Words check = {"python3", test::source_folder() / "tools/check_includes.py", "src"};
  write("src/kit/ledger/a.cpp", "#include \"kit/report/results.h\"\n#include <fmt/format.h>\n");
  write("src/kit/ledger/plan/deep/a.h", "#include \"kit/ledger/plan/b.h\"\n");
  EXPECT_THAT(execute(check), test::exits(0));
  write("src/kit/ledger/a.cpp", "\n#include \"kernels/video/score.h\"\n");
  write("src/kit/ledger/plan/b.h", "#include \"kit/ledger/plan/deep/a.h\"\n");
  EXPECT_THAT(execute(check), test::exits(1, {"a.cpp:2: kit/ledger may not include kernels/video/score.h",
                                              "ledger/plan: these parts include each other"}));
}

}  // namespace
}  // namespace twinproof::base
