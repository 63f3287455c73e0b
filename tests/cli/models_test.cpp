#include <fmt/format.h>

#include <csignal>

#include "base/text.h"
#include "support/sandbox.h"

namespace twinproof::test::models_test {
namespace {

constexpr const char* kCached = "cache/twinproof/models/vmaf_v0.6.1.json";

/// The sandbox's folder is served on a loopback port, and is the only base URL that the program gets.
class Models : public Sandbox {
 protected:
  void SetUp() override {
    server_ = start("server", fmt::format("python3 '{}'",
                                          (source_folder() / "tests/stand_ins/model_server.py").string()));
    ASSERT_TRUE(eventually([&] { return lines_in("port.txt") == 1; }));
    address = fmt::format("127.0.0.1:{}", base::trim(read("port.txt")));
    environment["TWINPROOF_MODEL_URL"] = "http://" + address;
    environment["no_proxy"] = "*";
  }

  void TearDown() override {
    ::kill(pid_of("server"), SIGTERM);
    server_.wait();
  }

  std::string address;

 private:
  std::future<Ran> server_;
};

TEST_F(Models, FetchCachesWhatScoreThenFindsAndAsksOnlyForWhatIsMissingOrDamaged) {
  NEEDS_TEST_DATA();
  const std::string published = base::read_file(test_data() / "video/models/vmaf_v0.6.1.json");
  write("model/vmaf_v0.6.1.json", published);
  write("model/vmaf_v1.0.16_hfr/vmaf_v1.0.16_hfr_5d0h.json",
        base::read_file(test_data() / "video/models/vmaf_v1.0.16_hfr_5d0h.json"));
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 64 --height 48 --frames 2"), exits(0));
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m"), exits(2, {"twinproof models fetch vmaf_v0.6.1"}));
  EXPECT_THAT(twinproof("models list vmaf_v0.6.1"), exits(0, {"not fetched"}));
  EXPECT_EQ(lines_in("requests.txt"), 0U);

  EXPECT_THAT(twinproof("models fetch vmaf_v0.6.1 vmaf_v1.0.16_hfr_5d0h"), exits(0, {"fetched "}));
  EXPECT_EQ(read(kCached), published);
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m"), exits(0, {"vmaf_v0.6.1: "}));
  EXPECT_THAT(twinproof("models fetch vmaf_v0.6.1"), exits(0, {"present "}));
  EXPECT_THAT(twinproof("models list"),
              exits(0, {"models/vmaf_v0.6.1.json\n", "models/vmaf_v1.0.16_hfr_5d0h.json\n"}));
  EXPECT_EQ(lines_in("requests.txt"), 2U);

  write(kCached, published + " ");
  EXPECT_THAT(twinproof("models list"), exits(0, {"vmaf_v0.6.1.json (differs from the published file)"}));
  EXPECT_THAT(twinproof("models fetch vmaf_v0.6.1 --base-url http://" + address + "/moved/"),
              exits(0, {"fetched ", "is now"}));
  EXPECT_EQ(read(kCached), published);
  EXPECT_EQ(read(std::string(kCached) + ".old"), published + " ");
}

TEST_F(Models, ABadDownloadIsNamedAndChangesNothing) {
  write("model/vmaf_v0.6.1.json", "abc");
  write(kCached, "earlier");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "its SHA-256 is ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
      {"/absent", "404"},
      {"/cut", "bytes"},
      {"/huge", "more than 16777216 bytes"},
  };
  for (const auto& [folder, reason] : faults) {
    EXPECT_THAT(
        twinproof(fmt::format("models fetch --base-url http://user:secret@{}{}", address, folder)),
        exits(2, {fmt::format("could not fetch http://{}{}/model/vmaf_v0.6.1.json: ", address, folder),
                  reason}));
    EXPECT_EQ(read(kCached), "earlier");
    EXPECT_EQ(std::distance(fs::directory_iterator(path(kCached).parent_path()), {}), 1);
  }
}

TEST_F(Models, WrongUsageIsRefusedBeforeAnyRequest) {
  EXPECT_THAT(twinproof("models"), exits(2, {"list or fetch"}));
  EXPECT_THAT(twinproof("models fech"), exits(2, {"did you mean 'fetch'"}));
  EXPECT_THAT(twinproof("models fetch vmaf_v0.6.1 vmaf_4k_v0.61"),
              exits(2, {"did you mean 'vmaf_4k_v0.6.1'"}));
  write("file", "");
  environment["XDG_CACHE_HOME"] = path("file");
  EXPECT_THAT(twinproof("models fetch"), exits(2, {"could not create the folder"}));
  EXPECT_EQ(lines_in("requests.txt"), 0U);
}

TEST_F(Models, OnlyFetchNeedsLibcurl) {
  write("lib/libcurl.so.4", "not a library");
  environment["LD_LIBRARY_PATH"] = path("lib");
  EXPECT_THAT(twinproof("models list"), exits(0, {"vmaf_v0.6.1"}));
  EXPECT_THAT(twinproof("models fetch"), exits(2, {"downloading needs libcurl"}));
}

TEST_F(Models, TheModelPathComesBeforeTheCacheAndMayHaveUpstreamsSubfolders) {
  write("cache/twinproof/models/vmaf_v1.0.16_3d0h.json", "");
  write("upstream/vmaf_v1.0.16/vmaf_v1.0.16_3d0h.json", "");
  environment["TWINPROOF_MODEL_PATH"] = "absent::upstream";
  EXPECT_THAT(twinproof("models list"), exits(0, {" upstream/vmaf_v1.0.16/vmaf_v1.0.16_3d0h.json (differs"}));
}

TEST_F(Models, EveryFileInTheTestDataHasItsPublishedHash) {
  NEEDS_TEST_DATA();
  environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
  const Ran listed = twinproof("models list");
  EXPECT_THAT(listed, exits(0, {"vmaf_b_v0.6.3.json\n"}));
  EXPECT_THAT(listed.out, testing::Not(testing::HasSubstr("differs")));
}

class SecureModels : public Models {
 protected:
  SecureModels() { make_certificate(); }
};

TEST_F(SecureModels, FetchChecksTheServersCertificateWithAnOldLibcurlToo) {
  NEEDS_TEST_DATA();
  const fs::path old = test_tool("libcurl-7.81.0", "").parent_path().parent_path() / "lib";
  NEEDS(fs::exists(old), "run tools/install_test_tools.sh libcurl-7.81.0");
  write("model/vmaf_v0.6.1.json", base::read_file(test_data() / "video/models/vmaf_v0.6.1.json"));
  const std::string fetch = " twinproof models fetch vmaf_v0.6.1 --base-url https://" + address + "/moved";
  for (const std::string& libraries : {std::string(), "LD_LIBRARY_PATH='" + old.string() + "'"}) {
    EXPECT_THAT(shell(libraries + fetch), exits(2, {"certificate"}));
    EXPECT_THAT(shell(libraries + " CURL_CA_BUNDLE= SSL_CERT_FILE=server.pem" + fetch),
                exits(0, {"fetched "}));
    EXPECT_TRUE(fs::remove(path(kCached)));
  }
}

}  // namespace
}  // namespace twinproof::test::models_test
