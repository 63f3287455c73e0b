// S3 remotes, against a real MinIO on a loopback port.
#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <csignal>
#include <random>

#include "base/text.h"
#include "kit/dvc/remote/aws_signature.h"
#include "kit/dvc/remote/s3_settings.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr size_t kThreeParts = (32 << 20) + 5;

int free_loopback_port() {
  const base::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), any, size) != 0 || ::getsockname(socket.get(), any, &size) != 0)
    throw std::runtime_error("no port is free");
  return ntohs(address.sin_port);
}

/// Anybody may read the bucket "open", which is the default remote; "closed" is its owner's alone.
class Minio : public Repository {
 protected:
  void SetUp() override {
    NEEDS(fs::exists(test_tool("store", "minio")) && is_installed("curl"),
          "install curl, and run tools/install_test_tools.sh store");
    port = std::to_string(free_loopback_port());
    environment["AWS_ENDPOINT_URL"] = direct = "http://127.0.0.1:" + port;
    serve("minio",
          fmt::format(
              "env MINIO_KMS_SECRET_KEY=key:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA= "
              "MINIO_DOMAIN=localhost MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off "
              "MINIO_ROOT_USER=testkey "
              "MINIO_ROOT_PASSWORD=testsecret123 '{}' server --quiet --address 127.0.0.1:{} --certs-dir "
              "certs data",
              test_tool("store", "minio").string(), port));
    ASSERT_TRUE(eventually(
        [&] { return shell("sleep 0.1; curl -fs " + direct + "/minio/health/cluster").code == 0; }));
    as_owner("open", "-X PUT");
    as_owner("closed", "-X PUT");
    as_owner(
        "open?policy=",
        R"(-X PUT -H 'Content-Type: application/json' -d '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
        "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::open", "arn:aws:s3:::open/*"]}]}')");
    write("work/.dvc/config",
          "[core]\nremote = storage\n['remote \"storage\"']\nurl = s3://open/golden\nallow_anonymous_login = "
          "true\n");
  }

  std::string as_owner(const std::string& resource, const std::string& flags = "") const {
    return must(fmt::format("curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 -u testkey:testsecret123 "
                            "-H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' {} '{}/{}'",
                            flags, direct, resource),
                ".");
  }

  void sign_in() {
    environment["AWS_ACCESS_KEY_ID"] = "testkey";
    environment["AWS_SECRET_ACCESS_KEY"] = "testsecret123";
  }

  /// Each is in the bucket whole or not at all. Returns how many are.
  size_t uploaded(const Words& contents) const {
    const std::string keys = as_owner("open?list-type=2");
    return std::ranges::count_if(contents, [&](const std::string& bytes) {
      if (keys.find(object("golden", bytes)) == std::string::npos) return false;
      as_owner(object("open/golden", bytes), "-o got");
      EXPECT_TRUE(read("got") == bytes);
      return true;
    });
  }

  std::string port;
  std::string direct;
};

TEST_F(Minio, ReadsAreAnonymousAndWritesAreSigned) {
  const Words contents = {"small", "", noise(kThreeParts, 1)};
  tensors("A", contents);
  must("twinproof bundle commit");
  clone();
  environment["AWS_ENDPOINT_URL"] = serve_faultily(port);
  EXPECT_THAT(bundle("pull A.tensor0.bin", "clone"), exits(1, {"missing"}));
  EXPECT_THAT(bundle("push"), exits(2, {"HTTP 403 AccessDenied; no credentials were found"}));
  EXPECT_THAT(bundle("status -c"), exits(1, {"not pushed"}));

  sign_in();
  write("requests.txt", "");
  EXPECT_THAT(bundle("push"), exits(0, {"3 objects pushed"}));
  EXPECT_EQ(uploaded(contents), 3);
  EXPECT_THAT(read("requests.txt"), ContainsRegex("partNumber=3&[^ ]* AWS4-HMAC-SHA256"));
  write("requests.txt", "");
  EXPECT_THAT(bundle("push"), exits(0, {"3 there already"}));
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_THAT(read("requests.txt"), Not(HasSubstr("AWS4")));
  EXPECT_TRUE(files_in("clone") == files_in("work"));

  as_owner(object("open/golden", "small"), "-X PUT -H 'Content-Type: text/plain' -d sma");
  EXPECT_THAT(in("clone", "git clean -qfdx; twinproof bundle pull A.tensor0.bin"), exits(1, {"damaged"}));
  EXPECT_THAT(files_in("clone"), testing::IsEmpty());
  EXPECT_THAT(bundle("push"), exits(0, {"1 object pushed"}));
  EXPECT_THAT(bundle("pull A.tensor0.bin", "clone"), exits(0));
}

TEST_F(Minio, DamageThatKeepsTheSizeIsFoundAndSoundObjectsAreNotDownloaded) {
  const Words contents = {"small", noise((16 << 20) + 1, 1)};
  tensors("A", contents);
  sign_in();
  must("twinproof bundle commit; twinproof bundle push");
  environment["AWS_ENDPOINT_URL"] = serve_faultily(port);
  EXPECT_THAT(bundle("push"), exits(0, {"2 there already"}));
  EXPECT_THAT(read("requests.txt"), Not(HasSubstr("GET")));

  environment["AWS_ENDPOINT_URL"] = direct;
  for (const std::string& bytes : contents) {
    write("other", noise(bytes.size(), 9));
    as_owner(object("open/golden", bytes), "-T other");
  }
  EXPECT_THAT(bundle("status -c"), exits(1, {"has a damaged", "2 problems"}));
  EXPECT_THAT(bundle("push"), exits(0, {"repaired", "2 objects pushed"}));
  EXPECT_EQ(uploaded(contents), 2);
}

TEST_F(Minio, GcListsEveryPageAndDeletesOnlyWhatNothingNames) {
  configure("allow_anonymous_login = false\n");
  sign_in();
  tensors("A", {"kept"});
  must("twinproof bundle commit; twinproof bundle push");
  constexpr int kOverAPage = 1001;
  write("empty", "");
  as_owner(fmt::format("open/golden/files/md5/00/{:026}[0001-{}]", 0, kOverAPage), "-T empty");
  as_owner("open/golden/notes.txt", "-T empty");
  as_owner(object("open/golden2", "another project's"), "-T empty");
  EXPECT_THAT(bundle("gc -c --delete"), exits(0, {"0 objects", "1001 spared as recent"}));
  EXPECT_THAT(bundle("gc -c --older-than 0 --delete"), exits(0, {"1001 objects"}));
  EXPECT_THAT(as_owner("open?list-type=2"), HasSubstr("<KeyCount>3<"));
  EXPECT_THAT(bundle("status -c"), exits(0));
}

TEST_F(Minio, UnderKmsAnEtagIsNotTakenForAHash) {
  configure("allow_anonymous_login = false\nsse = aws:kms\n");
  tensors("A", {"sealed"});
  sign_in();
  must("twinproof bundle commit; twinproof bundle push");
  EXPECT_THAT(as_owner(object("open/golden", "sealed"), "-I"), HasSubstr("aws:kms"));
  EXPECT_THAT(bundle("status -c"), exits(0));
  EXPECT_THAT(bundle("push"), exits(0, {"0 objects pushed"}));
  write("other", "soiled");
  as_owner(object("open/golden", "sealed"), "-T other -H 'x-amz-server-side-encryption: aws:kms'");
  EXPECT_THAT(bundle("push"), exits(0, {"repaired"}));
}

TEST_F(Minio, CredentialsComeFromSettingsVariablesOrFilesAndAreNeverShown) {
  tensors("A", {"private"});
  must("twinproof bundle commit");
  const auto with = [&](const std::string& settings, const std::string& variables,
                        const std::string& command = "push --force") {
    write("work/.dvc/config.local",
          "['remote \"storage\"']\nurl = s3://closed/é a+b=c/\nallow_anonymous_login = false\n" + settings);
    const Ran ran = in("work", variables + " twinproof bundle " + command);
    EXPECT_THAT(ran.out + ran.error, Not(ContainsRegex("testkey|testsecret|hunter2")));
    return ran;
  };
  const std::string right = "AWS_ACCESS_KEY_ID=testkey AWS_SECRET_ACCESS_KEY=testsecret123";
  const std::string wrong = "AWS_ACCESS_KEY_ID=testkey AWS_SECRET_ACCESS_KEY=hunter2";
  EXPECT_THAT(with("", wrong, "push"), exits(2, {"SignatureDoesNotMatch; check the credentials"}));
  EXPECT_THAT(with("", right + " AWS_SESSION_TOKEN=hunter2"), exits(2, {"HTTP 40"}));
  EXPECT_THAT(with("", "AWS_SECRET_ACCESS_KEY=hunter2"), exits(2, {"the environment has only one"}));
  EXPECT_THAT(with("", right), exits(0));
  EXPECT_THAT(with("access_key_id = testkey\nsecret_access_key = testsecret123\n", wrong), exits(0));
  EXPECT_THAT(with("endpointurl = " + direct, right + " AWS_ENDPOINT_URL=overruled"), exits(0));
  EXPECT_THAT(with("endpoint_url = hunter2", right),
              exits(2, {"'endpoint_url' is not supported", "endpointurl"}));
  for (const char* command : {"push --force", "push", "status -c"})
    EXPECT_THAT(with("url = s3://no-such-bucket", right, command), exits(2, {"NoSuchBucket"}));

  must("rm -r A.tensor0.bin .dvc/cache");
  EXPECT_THAT(with("", "", "pull"), exits(2, {"no credentials were found"}));
  EXPECT_THAT(with("allow_anonymous_login = true", right, "pull"),
              exits(2, {"set allow_anonymous_login = false"}));
  write("home/.aws/credentials",
        "[default]\r\naws_access_key_id=testkey\r\naws_secret_access_key = testsecret123\r\n");
  EXPECT_THAT(with("", "", "pull"), exits(0, {"1 object fetched"}));
  write("home/.aws/credentials", "[default]\naws_access_key_id = testkey\naws_secret_access_key = hunter2\n");
  write("home/.aws/config",
        "[profile ci]\ns3 =\n  region = nested\naws_access_key_id = testkey\naws_secret_access_key = "
        "testsecret123\n");
  EXPECT_THAT(with("", "AWS_PROFILE=ci"), exits(0));
  EXPECT_THAT(with("profile = ci", wrong), exits(0));
  EXPECT_THAT(with("", "AWS_PROFILE=other"), exits(2, {"no profile 'other'"}));
}

TEST_F(Minio, TransfersSurvive503sAndDroppedConnections) {
  const Words contents = {noise(100'000, 1), noise((16 << 20) + 1, 2)};
  tensors("A", contents);
  must("twinproof bundle commit");
  clone();
  sign_in();
  environment["AWS_ENDPOINT_URL"] = serve_faultily(port);
  write("faults.txt", "flip always");
  EXPECT_THAT(bundle("push A.tensor0.bin"), exits(2, {"BadDigest"}));
  write("faults.txt", "flip");
  EXPECT_THAT(bundle("push A.tensor1.bin"), exits(2, {"BadDigest"}));
  EXPECT_EQ(uploaded(contents), 0);
  EXPECT_THAT(as_owner("open?uploads="), Not(HasSubstr("<Upload>")));

  write("faults.txt", "503 drop mute");
  EXPECT_THAT(bundle("push"), exits(0, {"2 objects pushed"}));
  EXPECT_EQ(uploaded(contents), 2);
  write("faults.txt", "cut 503 drop cut");
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_TRUE(files_in("clone") == files_in("work"));
  EXPECT_THAT(read("requests.txt"), HasSubstr("bytes=49999-"));
}

TEST_F(Minio, SigkillAndASecondClientLeaveNoPartOfAnObject) {
  sign_in();
  std::mt19937 random(20261225);
  const int rounds = kIsSanitized ? 1 : 4;
  int calls = 0;
  for (int round = 0; round <= rounds; ++round) {
    const Words contents = {noise(400'000, 2 * round), noise((16 << 20) + 1, 2 * round + 1)};
    tensors("A", contents);
    must("twinproof bundle commit");
    // The first round counts. How much a socket takes at once varies, so the last calls may not come.
    const std::string setting =
        fmt::format("KILL_AT={}", round == 0 ? 0 : 1 + random() % (calls * round / (rounds + 1)));
    SCOPED_TRACE(setting);
    const Ran first = in("work", failing(setting) + "twinproof bundle push");
    if (round == 0) {
      calls = calls_of(first);
      ASSERT_GT(calls, 100);
      continue;
    }
    EXPECT_THAT(first, exits(-SIGKILL));
    EXPECT_LT(uploaded(contents), 2);
    must("twinproof bundle push & twinproof bundle push; wait $!");
    EXPECT_EQ(uploaded(contents), 2);

    clone();
    EXPECT_THAT(in("clone", failing(fmt::format("KILL_AT={}", 1 + random() % 100)) + "twinproof bundle pull"),
                exits(-SIGKILL));
    checked_objects("clone/.dvc/cache");
    EXPECT_THAT(bundle("pull", "clone"), exits(0));
    EXPECT_TRUE(files_in("clone") == files_in("work"));
  }
}

TEST_F(Minio, AProfileSaysWhereTheDataGoesOrIsRefusedByName) {
  tensors("A", {"data"});
  must("twinproof bundle commit");
  environment["AWS_ENDPOINT_URL"] = "";
  const std::string proxy = serve_faultily(port);
  const auto with = [&](const std::string& profile, const std::string& variables = "") {
    write("home/.aws/config",
          fmt::format("[profile  \"default\"]\nendpoint_url = not this\nservices = ours\n{}\n"
                      "[services ours]\nsts =\n  endpoint_url = nor this\ns3 =\n  endpoint_url = {}\n",
                      profile, proxy));
    write("requests.txt", "");
    return in("work", variables + " twinproof bundle push --force");
  };
  write("home/.aws/credentials",
        "[default]\naws_access_key_id = testkey\naws_secret_access_key = testsecret123\n");
  EXPECT_THAT(with(""), exits(0));
  EXPECT_THAT(read("requests.txt"), HasSubstr("PUT /open/golden/"));
  EXPECT_THAT(with("s3 =\n  addressing_style = virtual",
                   "AWS_ENDPOINT_URL=http://localhost" + proxy.substr(proxy.rfind(':'))),
              exits(0));
  EXPECT_THAT(read("requests.txt"), HasSubstr("PUT /golden/"));

  for (const auto& [setting, name] :
       {std::pair{"role_arn = arn\nsource_profile = default", "role_arn is not"},
        {"sso_account_id = 1", "export-credentials --profile default"},
        {"use_fips_endpoint = true", "use_fips_endpoint"},
        {"s3 =\n use_accelerate_endpoint = True", "use_accelerate_endpoint"},
        {"s3 =\n signature_version = s3", "signature_version"},
        {"s3 =\n addressing_style = odd", "addressing_style"},
        {"s3 =\n addressing_style\u00a0= path", "expected [section] or key"},
        {"services = absent", "[services absent]"}}) {
    EXPECT_THAT(with(setting), exits(2, {name}));
    EXPECT_THAT(read("requests.txt"), Not(HasSubstr("AWS4")));
  }
  EXPECT_THAT(with("", "AWS_WEB_IDENTITY_TOKEN_FILE=token"), exits(2, {"AWS_WEB_IDENTITY_TOKEN_FILE"}));
  with("role_arn = arn");
  EXPECT_THAT(bundle("status -c"), exits(0)) << "an anonymous read needs no identity";
}

TEST_F(Minio, ACredentialProcessIsAskedOnceAndAgainBeforeItsKeysExpire) {
  tensors("A", {"one", "two"});
  must("twinproof bundle commit");
  write("home/.aws/config", "[default]\ncredential_process = '../sign in' testkey\n");
  const auto with = [&](const std::string& lifetime) {
    write("asked", "");
    script("sign in", fmt::format(R"(echo >> ../asked
printf '{{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "testsecret123", "Expiration": "%s"}}' \
  $1 $(TZ=EST5 date -d '{}' +%FT%T.5%:z))",
                                  lifetime));
    return bundle("push --force --jobs 1");
  };
  EXPECT_THAT(with("1 hour"), exits(0, {"2 objects pushed"}));
  EXPECT_EQ(lines_in("asked"), 1);
  EXPECT_THAT(with("1 hour ago"), exits(2, {"have expired"}));
  environment["AWS_ENDPOINT_URL"] = serve_faultily(port);
  write("faults.txt", "503 503 503 503 503");
  EXPECT_THAT(with("2 seconds"), exits(0));
  EXPECT_GT(lines_in("asked"), 1);

  script("sign in", "echo testsecret123");
  const Ran ran = bundle("push --force");
  EXPECT_THAT(ran, exits(2, {"must print JSON"}));
  EXPECT_THAT(ran.error, Not(HasSubstr("testsecret")));
  script("sign in", "echo Please log in >&2; exit 3");
  EXPECT_THAT(bundle("push --force"), exits(2, {"exited with 3: Please log in"}));
}

TEST_F(Minio, ACertificateOfOnesOwnIsTrustedOnlyWhereItIsNamed) {
  make_certificate();
  tensors("A", {"data"});
  sign_in();
  environment["AWS_ENDPOINT_URL"] = "https" + serve_faultily(port).substr(4);
  EXPECT_THAT(in("work", "twinproof bundle commit; twinproof bundle push"), exits(2, {"certificate"}));
  write("home/.aws/config", "[default]\nca_bundle = " + path("server.pem").string());
  EXPECT_THAT(bundle("push"), exits(0));
  write("home/.aws/config", "");
  configure("ssl_verify = ../server.pem\n");
  EXPECT_THAT(bundle("push --force"), exits(0)) << "as for dvc, the path starts at the working folder";
}

TEST_F(Minio, EveryLibcurlSignsAlike) {
  tensors("A", {noise((16 << 20) + 1, 1)});
  sign_in();
  must("twinproof bundle commit");
  environment["AWS_ENDPOINT_URL"] = serve_faultily(port);
  write("work/.dvc/config.local",
        "['remote \"storage\"']\nurl = s3://closed/a+b\nallow_anonymous_login = false\n");
  for (const char* group : {"libcurl-7.81.0", "libcurl-8.16.0"}) {
    const fs::path library = test_tool(group, "").parent_path().parent_path() / "lib/libcurl.so.4";
    NEEDS(fs::exists(library), "run tools/install_test_tools.sh " + std::string(group));
    // A listing has the prefix, with its +, in the query.
    EXPECT_THAT(in("work", fmt::format("export LD_LIBRARY_PATH='{}'\n"
                                       "twinproof bundle push --force && twinproof bundle gc --cloud",
                                       library.parent_path().string())),
                exits(0, {"1 object pushed"}))
        << group;
  }
}

TEST(S3Signature, IsThatOfAmazonsOwnLibrary) {
  // botocore 1.45.11's S3SigV4Auth gave this for the same request.
  const base::HttpRequest request{.method = "PUT",
                                  .url = "https://b.example.test:9000/a%20b/k?partNumber=1&uploadId=x%2By",
                                  .headers = {"X-Amz-Acl:  two   words "}};
  EXPECT_THAT(
      dvc::signature_of(request, {"id", "secret", "token"}, "eu-west-1", "20260131T120000Z").back(),
      testing::EndsWith("Signature=677666941a6b95fb07b93f30a5ee224abe4ea35ff1ed8dcdd6cc8311e1b7b7e1"));
}

TEST(S3Address, AmazonGetsTheBucketInTheHostUnlessItHasADot) {
  EXPECT_EQ((dvc::S3Settings{.bucket = "b", .prefix = "a b/"}).url_of("k", "eu-west-1"),
            "https://b.s3.eu-west-1.amazonaws.com/a%20b/k");
  EXPECT_EQ((dvc::S3Settings{.bucket = "b.c"}).url_of("k", "us-east-1"),
            "https://s3.us-east-1.amazonaws.com/b.c/k");
  EXPECT_EQ((dvc::S3Settings{.bucket = "b", .is_bucket_in_host = false}).url_of("k", "us-east-1"),
            "https://s3.us-east-1.amazonaws.com/b/k");
}

}  // namespace
}  // namespace twinproof::test
