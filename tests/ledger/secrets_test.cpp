// The values of what is named like a secret reach no report, log or replay line.
#include "base/secrets.h"

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;

TEST(SecretNames, TellSecretsFromSizesAndLookAlikes) {
  const auto is_masked = [](const char* name, const char* value) {
    base::Secrets secrets;
    secrets.add(name, value);
    return secrets.mask(value) == "***";
  };
  for (const char* name :
       {"HF_TOKEN", "apiKey", "AWS_SECRET_ACCESS_KEY", "db-password", "CREDENTIALS", "TOKEN2"})
    EXPECT_TRUE(is_masked(name, "abc")) << name;
  EXPECT_TRUE(is_masked("password", "1234"));
  EXPECT_TRUE(is_masked("key", "123456789"));
  EXPECT_FALSE(is_masked("num_tokens", "4096"));
  EXPECT_FALSE(is_masked("tokenizer", "gpt2"));
}

TEST(SecretNames, DoNotMatterForAPasswordInAUrlOrABearerToken) {
  base::Secrets secrets;
  secrets.add_from(
      {"curl", "https://me:hunter2@example.org:8080/a@b", "-H", "Authorization: Bearer abcdefgh123"});
  EXPECT_EQ(secrets.mask("me hunter2 8080 abcdefgh123"), "me *** 8080 ***");
}

TEST(MaskedStream, FindsASecretWhereverItIsCut) {
  base::Secrets secrets;
  secrets.add("token", "abcdefabc");
  const std::string text = "x abcd abcdefabc abcdefab";
  for (size_t size = 1; size <= text.size(); ++size) {
    base::MaskedStream stream(secrets);
    std::string shown;
    for (size_t at = 0; at < text.size(); at += size) shown += stream.take(text.substr(at, size));
    EXPECT_EQ(shown + stream.finish(), "x abcd *** abcdefab") << size;
  }
}

using Secrets = Sandbox;

TEST_F(Secrets, StayOutOfEveryFileAndMessageOfARun) {
  environment["INHERITED_TOKEN"] = "hush-inherited";
  script("tell", R"(echo "rate: $HF_TOKEN"; env >&2; echo "$@" >&2; test "$HF_TOKEN" != "hush-fl'ag")");
  ledger(R"(vars = { hf_token = '', api_key = 'hush-default' }
backend.cpu.env.DB_PASSWORD = 'hush-backend'
[[row]]
id = 'R'
what = 'it logs in with {api_key}'
[[row.step]]
env = { HF_TOKEN = '{hf_token}', URL = 'https://me:{api_key}@example.org' }
run = './tell --client-secret hush-argument'
notes.rate = 'rate: (.*)')");
  const std::string flag = R"(--hf-token "hush-fl'ag")";
  for (const std::string mode : {"--list", "--dry-run", "--help", ""}) {
    const Ran ran = run(flag + " " + mode);
    EXPECT_THAT(ran.out + ran.error, testing::Not(HasSubstr("hush"))) << mode;
  }
  EXPECT_THAT(shell("grep -r hush out"), exits(1));
  EXPECT_THAT(read("out/R/cpu/log.txt"), HasSubstr("URL=https://me:***@example.org"));
  const std::string replay = results().entries.at(0).replay;
  EXPECT_THAT(replay, HasSubstr(R"(--hf-token "$HF_TOKEN")"));
  environment["HF_TOKEN"] = "hush-fl'ag";
  EXPECT_THAT(shell(replay), exits(1, {"rate ***"}));
}

TEST_F(Secrets, StayOutOfTheResultsOfBundles) {
  const Ran ran = twinproof(
      "bundle verify --builtin --filter *Reduction* --out out --engine-command "
      R"('env API_KEY=hush-engine sh -c "env >&2; exit 3" {outputs}')");
  EXPECT_THAT(ran, exits(2, {"exited with 3"}));
  EXPECT_THAT(ran.out + ran.error, testing::Not(HasSubstr("hush")));
  EXPECT_THAT(shell("grep -r hush out"), exits(1));
}

}  // namespace
}  // namespace twinproof::test
