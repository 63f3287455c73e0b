// One reference against several distorted clips.
#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test::ladder_test {
namespace {

class Ladder : public Sandbox {
 protected:
  void SetUp() override {
    for (const char* rest : {"r.y4m a.y4m --seed 1", "x.y4m b.y4m --seed 2", "y.y4m deep.y4m --depth 10"})
      ASSERT_THAT(twinproof(std::string("fixture --width 64 --height 48 --frames 40 ") + rest), exits(0));
  }

  Ran score(const std::string& flags) const {
    return shell("twinproof score -n --feature psnr --feature motion --json --precision max " + flags);
  }
  base::Json frames(const std::string& log) const { return base::parse_json(read(log))["frames"]; }

  void expect_as_alone(const std::string& reference, const std::string& name) const {
    ASSERT_THAT(score("-o alone.json -r " + reference + " -d " + name + ".y4m"), exits(0));
    EXPECT_EQ(frames(name + ".json"), frames("alone.json")) << name;
  }
};

TEST_F(Ladder, EachClipGetsTheScoresOfARunOfItsOwn) {
  for (const char* reference : {"r.y4m", "<(cat r.y4m)"}) {
    ASSERT_THAT(score(std::string("-d a.y4m -d b.y4m -d deep.y4m -o {}.json --threads 1 -r ") + reference),
                exits(0));
    for (const char* name : {"a", "b", "deep"}) expect_as_alone("r.y4m", name);
  }
}

TEST_F(Ladder, ACompressedReferenceIsSharedToo) {
  if (!fs::exists(built("../lib/twinproof/twinproof-ffmpeg.so")))
    GTEST_SKIP() << "this build has no FFmpeg module";
  NEEDS(is_installed("ffmpeg"), "install ffmpeg");
  ASSERT_THAT(shell("ffmpeg -v error -i r.y4m r.mp4"), exits(0));
  ASSERT_THAT(score("-r r.mp4 -d a.y4m -o a.json -d <(cat b.y4m) -o b.json"), exits(0));
  for (const char* name : {"a", "b"}) expect_as_alone("r.mp4", name);
}

TEST_F(Ladder, AClipThatFailsStopsNoOther) {
  write("cut.y4m", read("b.y4m").substr(0, 9000));
  write("junk.y4m", "junk");
  EXPECT_THAT(score("-r r.y4m -d junk.y4m -d cut.y4m -d a.y4m -o {}.json"),
              exits(2, {"junk.y4m is not scored", "cut.y4m is not scored"}));
  EXPECT_FALSE(exists("cut.json"));
  expect_as_alone("r.y4m", "a");
  EXPECT_THAT(score("-r <(head -c 150000 r.y4m) -d a.y4m -d b.y4m"),
              exits(2, {"a.y4m is not", "b.y4m is not", "cut short"}));
}

TEST_F(Ladder, NoResultTakesThePlaceOfAnotherOrOfAClip) {
  const std::string before = read("b.y4m");
  EXPECT_THAT(score("-r r.y4m -d a.y4m -d b.y4m -o one.json"), exits(2, {"give --output as often"}));
  EXPECT_THAT(score("-r r.y4m -d a.y4m -d ./a.y4m -o {}.json"), exits(2, {"two results would go to a.json"}));
  EXPECT_THAT(score("-r r.y4m -d a.y4m -d b.y4m -o b.y4m -o b.json"), exits(2, {"also an input"}));
  EXPECT_THAT(score("-r r.y4m -d a.y4m -d absent.y4m -o {}.json"), exits(2, {"absent.y4m"}));
  EXPECT_EQ(read("b.y4m"), before);
  EXPECT_FALSE(exists("a.json"));
}

TEST_F(Ladder, UnderTheNameVmafTheLastClipCounts) {
  fs::create_symlink(built(), path("vmaf"));
  EXPECT_THAT(shell("./vmaf -n --feature psnr -r r.y4m -d absent.y4m -d a.y4m -o log.xml"), exits(0));
}

TEST_F(Ladder, ItsOutputsMayBePipesAndItMayHaveOneRung) {
  EXPECT_THAT(score("-r r.y4m -d a.y4m -d b.y4m -o /dev/stdout -o b.json | cat"), exits(0, {"psnr_y"}));
  ASSERT_THAT(score("-r r.y4m -d a.y4m -o {}.json"), exits(0));
  expect_as_alone("r.y4m", "a");
}

}  // namespace
}  // namespace twinproof::test::ladder_test
