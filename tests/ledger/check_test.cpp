// `init`, `check`, its hook and the schema.
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;
using Check = Sandbox;

constexpr const char* kRow =
    "[[row]]\nid = 'T-1'\nwhat = 'a | b'\nstep = [{ run = '{build}/test --fast' }]\n";

TEST_F(Check, TheStarterRunsAndIsNeverOverwritten) {
  ASSERT_THAT(twinproof("init"), exits(0));
  EXPECT_THAT(twinproof("check"), exits(0, {"1 entry"}));
  EXPECT_THAT(run(), exits(0, {"1 passed, 0 failed, 0 skipped\n"}));
  EXPECT_THAT(twinproof("init"), exits(2, {"already exists"}));
}

TEST_F(Check, ALedgerWithABomAndCrlfIsTheSame) {
  ASSERT_THAT(twinproof("init"), exits(0));
  ASSERT_THAT(shell(R"((printf '\xEF\xBB\xBF'; sed 's/$/\r/' twinproof.toml) > windows.toml)"), exits(0));
  EXPECT_EQ(run("windows.toml --dry-run").out, run("--dry-run").out);
  EXPECT_THAT(run("windows.toml --no-timing"), exits(0, {"1 passed"}));
}

TEST_F(Check, EveryIdMustStandInTheTrackerAsAWholeWord) {
  ledger(std::string("tracker = 'state.md'\ntable = 'state.md'\n") + kRow);
  EXPECT_THAT(twinproof("check"), exits(2, {"state.md"}));
  write("state.md", "T-10, T-1-B and XT-1\n");
  EXPECT_THAT(twinproof("check --write"), exits(1, {"'T-1' is not in the tracker"}));
  EXPECT_THAT(twinproof("check"), exits(1, {"'T-1' is not in the tracker"}))
      << "the generated table must not count";
  write("state.md", read("state.md") + "| `T-1` | open |\n");
  EXPECT_THAT(twinproof("check"), exits(0));
}

TEST_F(Check, WriteLosesNoProseToAStrayMarkAndLeavesTheLedgerAlone) {
  ledger(std::string("table = 'rows.md'\n") + kRow);
  const std::string marks = "<!-- twinproof:rows -->\n<!-- /twinproof:rows -->\n";
  write("rows.md", "It follows `<!-- twinproof:rows -->`.\nprose\n" + marks);
  EXPECT_THAT(twinproof("check --write"), exits(0));
  EXPECT_THAT(read("rows.md"), HasSubstr("prose"));
  write("rows.md", "<!-- twinproof:rows -->\nprose\n" + marks);
  EXPECT_THAT(twinproof("check --write"), exits(2, {"has no <!-- /twinproof:rows -->"}));
  ledger(std::string("table = 'twinproof.toml'\n") + kRow);
  EXPECT_THAT(twinproof("check --write"), exits(2, {"the ledger itself"}));
}

TEST_F(Check, KeepsTheTableInStepAndTheProseAroundIt) {
  ledger(std::string("table = 'rows.md'\n") + kRow);
  write("rows.md", "before\r\n<!-- twinproof:rows -->\r\nold\r\n<!-- /twinproof:rows -->\r\nafter\r\n");
  EXPECT_THAT(twinproof("check"), exits(1, {"out of date", "--write"}));
  EXPECT_THAT(twinproof("check --write"), exits(0, {"Updated"}));
  EXPECT_THAT(twinproof("check"), exits(0));
  EXPECT_THAT(read("rows.md"),
              testing::AllOf(testing::StartsWith("before\r\n"), testing::EndsWith("-->\r\nafter\r\n"),
                             HasSubstr("| T-1 | cpu | a \\| b |"),
                             HasSubstr("<code>{build}/test --fast</code> |\r\n")));
  write("twinproof.toml", read("twinproof.toml") + "[[row]]\nid = 'T-2'\nstep = [{ run = 'true' }]");
  EXPECT_THAT(twinproof("check"), exits(1));
}

TEST_F(Check, WorksAsAPreCommitHook) {
  NEEDS(is_installed("pre-commit"), "install pre-commit");
  write("hooks/.pre-commit-hooks.yaml", base::read_file(source_folder() / ".pre-commit-hooks.yaml"));
  write("project/twinproof.toml", std::string("version = 1\ntable = 'rows.md'\n") + kRow);
  write("project/rows.md", "");
  ASSERT_THAT(shell("for d in hooks project; do (cd $d && git init -q && git add . && git -c user.name=t -c "
                    "user.email=t@t commit -qm t); done"),
              exits(0));
  const std::string hook = "cd project && pre-commit try-repo ../hooks twinproof-check --all-files";
  EXPECT_THAT(shell(hook), exits(1, {"files were modified"}));
  EXPECT_THAT(shell(hook), exits(0, {"Passed"}));
}

TEST_F(Check, ThePublishedSchemaIsCurrentAndAcceptsOurLedgers) {
  const fs::path schema = source_folder() / "docs/twinproof.schema.json";
  EXPECT_EQ(twinproof("check --schema").out, base::read_file(schema))
      << "twinproof check --schema > " << schema;

  NEEDS(shell("/usr/bin/python3 -c 'import jsonschema, tomllib'").code == 0,
        "install python3-jsonschema, with Python 3.11 or later");
  const auto validate = [&](const fs::path& file) {
    return execute(
        {"/usr/bin/python3", "-c",
         "import json, jsonschema, sys, tomllib; jsonschema.validate(tomllib.load(open(sys.argv[1], 'rb')), "
         "json.load(open(sys.argv[2])))",
         file, schema});
  };
  for (const char* file : {"src/kit/ledger/parse/builtin.toml", "examples/libvmaf/twinproof.toml",
                           "examples/saxpy/twinproof.toml", "examples/vmafx/twinproof.toml"}) {
    EXPECT_THAT(validate(source_folder() / file), exits(0)) << file;
  }
  row("twin = 't'\ntolerence = 'exact'");
  EXPECT_THAT(validate(path("twinproof.toml")), exits(1, {"tolerence"}));
}

}  // namespace
}  // namespace twinproof::test
