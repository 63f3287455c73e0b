// What release 0.1.0 stored, in tests/data/version1, opened by today's program.
#include "kit/ledger/parse/placeholders.h"
#include "support/repository.h"

namespace twinproof::test::version1_test {
namespace {

using report::Verdict;
using testing::ElementsAre;

class Version1 : public Repository {
 protected:
  /// Copies the files of a stored folder into the sandbox, under their real names.
  void restore(const std::string& name) const {
    const fs::path folder = source_folder() / "tests/data/version1" / name;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
      if (!file.is_regular_file()) continue;
      write(ledger::replaced(file.path().lexically_relative(folder), "%2E", "."), base::read_file(file));
    }
  }

  /// Of a run of the ledger in "verdicts".
  void expect_every_verdict(const std::string& out) const {
    std::vector<Verdict> verdicts;
    for (const report::EntryResult& entry : results(out).entries) verdicts.push_back(entry.verdict);
    EXPECT_THAT(verdicts, ElementsAre(Verdict::kPass, Verdict::kPass, Verdict::kFail, Verdict::kError,
                                      Verdict::kSkip, Verdict::kSkip));
  }

  /// What the reports say about the results of that ledger.
  const Words findings = {
      "largest error 0.25 in /* (abs 0.5)", "250 ns/frame",           "speed-up 4.00x", "at [1, 2]: 104 ",
      "the reference exited with 1",        "its probe exited with 1"};
};

TEST_F(Version1, ALedgerWithEveryKeyChecksAndRuns) {
  restore("every-key");
  EXPECT_THAT(twinproof("check"), exits(0, {"9 entries"}));
  EXPECT_THAT(run(),
              exits(0, {"40 values identical", "the very command of its reference", "rate 12", "250 ns/frame",
                        "speed-up 4.00x", "100 ns/unit", "4 passed, 0 failed, 5 skipped"}));
  EXPECT_TRUE(exists("out/commands/cpu/cleaned"));
}

TEST_F(Version1, AResultFolderIsABaseline) {
  restore("verdicts");
  EXPECT_THAT(run("--baseline results"), exits(2, {"2 outputs identical to the baseline"}));
  expect_every_verdict("out");
  EXPECT_THAT(results().entries.at(1).steps.at(0).timing.value().changes.at(0).their_samples,
              ElementsAre(2.5e-7, 2.5e-7, 2.5e-7));

  write("twinproof.toml", ledger::replaced(read("twinproof.toml"), "2.25", "2.125"));
  EXPECT_THAT(run("--baseline results --only passes"), exits(1, {"baseline", "2.125 instead of 2.25"}));
}

TEST_F(Version1, AResultFolderIsResumed) {
  restore("verdicts");
  const auto reused = [&] {
    return std::ranges::count(results("results").entries, true, &report::EntryResult::reused);
  };
  EXPECT_THAT(twinproof("run --out results --resume"), exits(2, findings));
  EXPECT_EQ(reused(), 0) << "they do not say what their commands could have loaded";
  EXPECT_THAT(twinproof("run --out results --resume"), exits(2, findings));
  EXPECT_EQ(reused(), 3);
  expect_every_verdict("results");
}

TEST_F(Version1, ShardsMerge) {
  restore("verdicts");
  EXPECT_THAT(twinproof("merge shard-1 shard-2 --out out"), exits(2, findings));
  expect_every_verdict("out");
  EXPECT_EQ(read("out/fails/cpu/step1-cpu.bin"), "abcdeh");
}

TEST_F(Version1, BundlesPassAndAreGeneratedToTheSameBytes) {
  restore("store");
  EXPECT_THAT(bundle("lint ."), exits(0, {"2 tests: 0 errors, 0 warnings"}));
  EXPECT_THAT(bundle("verify . --out ../out --verification-mode golden"), exits(0, {"2 passed"}));
  EXPECT_THAT(bundle("verify . --out ../out --test-config engine.toml"),
              exits(0, {"no bf16 on this card", "1 passed"}));

  const Files tensors = files_in("work");
  must("find quick -name '*.bin' -delete");
  EXPECT_THAT(bundle("generate ."), exits(0, {"2 written"}));
  EXPECT_EQ(files_in("work"), tensors);
}

TEST_F(Version1, PointersPullFromTheirRemote) {
  restore("store");
  const Files tensors = files_in("work");
  must("find quick -name '*.bin' -delete");
  EXPECT_THAT(bundle("pull"), exits(0, {"4 objects fetched, 4 files written"}));
  EXPECT_EQ(files_in("work"), tensors);
  EXPECT_THAT(bundle("status --cloud"), exits(0, {"4 outputs checked"}));
  EXPECT_THAT(bundle("commit"), exits(0, {"0 pointers rewritten"}));
  EXPECT_THAT(bundle("push"), exits(0, {"0 objects pushed, 4 there already"}));
}

}  // namespace
}  // namespace twinproof::test::version1_test
