// A remote behind a web server, which has its bad days.
#include "base/text.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

class HttpStore : public Repository {
 protected:
  void SetUp() override {
    tensors("A", {noise(300'000, 1)});
    must("twinproof bundle commit; twinproof bundle push");
    clone();
    url = serve_faultily() + "/remote/";
    use(url);
  }

  void use(const std::string& address, const std::string& more = "") const {
    write("clone/.dvc/config.local", "['remote \"storage\"']\nurl = " + address + "\n" + more);
  }

  std::string url;
};

TEST_F(HttpStore, IsReadButNotWritten) {
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_TRUE(files_in("clone") == files_in("work"));
  EXPECT_THAT(bundle("status -c", "clone"), exits(0));
  must("echo new > A.tensor0.bin; twinproof bundle commit", "clone");
  EXPECT_THAT(bundle("status -c", "clone"), exits(1, {"not pushed"}));
  EXPECT_THAT(bundle("push", "clone"), exits(2, {"can only be read"}));
}

TEST_F(HttpStore, StatusFindsDamageThatKeepsTheSize) {
  damage("remote", noise(300'000, 1), noise(300'000, 2));
  EXPECT_THAT(bundle("status -c", "clone"), exits(1, {"A.tensor0.bin: damaged"}));
}

TEST_F(HttpStore, ATransferSurvivesAServerThatIgnoresRanges) {
  write("faults.txt", "503 cut drop cut");
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_TRUE(files_in("clone") == files_in("work"));
  EXPECT_EQ(lines_in("requests.txt"), 5);
}

TEST_F(HttpStore, RetriesAreBoundedAndShowNoPassword) {
  write("faults.txt", "503 always");
  use("http://ana:hunter2@" + url.substr(std::string_view("http://").size()));
  const Ran ran = bundle("pull", "clone");
  EXPECT_THAT(ran, exits(2, {"A.tensor0.bin: remote 'storage': gave up after 6 attempts: HTTP 503"}));
  EXPECT_THAT(ran.out + ran.error, testing::Not(testing::HasSubstr("hunter2")));
  EXPECT_EQ(lines_in("requests.txt"), 6);
  EXPECT_THAT(files_in("clone"), testing::IsEmpty());
}

TEST_F(HttpStore, ARefusalIsNeitherRepeatedNorTakenForAbsence) {
  write("faults.txt", "403 always");
  use(url, "auth = basic\nuser = ana\npassword = hunter2\n");
  EXPECT_THAT(bundle("pull", "clone"), exits(2, {"HTTP 403"}));
  EXPECT_THAT(read("requests.txt"), testing::EndsWith(" Basic whole\n"));
  EXPECT_EQ(lines_in("requests.txt"), 1);
}

TEST_F(HttpStore, BytesThatChangeOnTheWayNeverLand) {
  write("faults.txt", "flip");
  EXPECT_THAT(bundle("pull", "clone"), exits(1, {"damaged"}));
  EXPECT_THAT(files_in("clone"), testing::IsEmpty());
  EXPECT_EQ(checked_objects("clone/.dvc/cache"), 0);
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
}

}  // namespace
}  // namespace twinproof::test
