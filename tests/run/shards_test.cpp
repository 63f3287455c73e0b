// --shard and merge, through the program.
#include <fmt/format.h>

#include <set>

#include "base/json.h"
#include "kit/run/shards/shard.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;

class Shards : public Sandbox {
 protected:
  /// Eight entries. With the default `twin`, those of R-2 fail.
  static std::string rows(const std::string& tolerance = "'exact'") {
    return fmt::format(R"(version = 1
[vars]
twin = 1
[backend.fpga]
[[row]]
id = 'R-{{k}}'
backends = ['cpu', 'fpga']
matrix = {{ k = [1, 2, 1.0e3, 'x y'] }}
[[row.step]]
reference = ['sh', '-c', 'if [ "$0" = 2 ]; then echo [2]; else echo [1]; fi', '{{k}}', '{{twinproof}}']
twin = ['sh', '-c', 'echo [{{twin}}]', '{{entry_dir}}', '{{threads}}', '{{build}}']
tolerance = {}
)",
                       tolerance);
  }

  Shards() { write("twinproof.toml", rows()); }

  void run_shards(int count) const {
    for (int i = 1; i <= count; ++i) twinproof(fmt::format("run --shard {0}/{1} --out s{0}", i, count));
  }

  /// Refused, with nothing written.
  void expect_refusal(const std::string& folders, const std::string& message) const {
    EXPECT_THAT(twinproof("merge --out merged " + folders), exits(2, {message}));
    EXPECT_FALSE(exists("merged"));
  }

  /// A copy of s2, named "edited", with one value of its results.json replaced.
  void edit_second(const std::string& place, const base::Json& value) const {
    base::Json root = base::parse_json(read("s2/results.json"));
    root[base::Json::json_pointer(place)] = value;
    write("edited/results.json", root.dump());
  }
};

TEST(ShardOf, GivesEachEntryToOneShardAndEachShardItsShareOfEveryBackend) {
  run::Work work;
  for (size_t entries = 1; entries <= 30; ++entries) {
    work.entries.push_back({.backend = entries % 2 == 0 ? "cuda" : entries % 7 == 0 ? "hip" : "cpu"});
    for (size_t count = 1; count <= 6; ++count) {
      std::multiset<size_t> given;
      std::map<std::string, std::set<size_t>> sizes;
      for (size_t index = 1; index <= count; ++index) {
        const std::vector<size_t> places = run::shard_of(work, fmt::format("{}/{}", index, count)).places;
        given.insert(places.begin(), places.end());
        sizes["all"].insert(places.size());
        for (const char* backend : {"cpu", "cuda", "hip"})
          sizes[backend].insert(
              std::ranges::count(run::pick(work.entries, places), backend, &report::EntryResult::backend));
      }
      ASSERT_EQ(given.size(), entries);
      for (size_t place = 0; place < entries; ++place) ASSERT_EQ(given.count(place), 1U);
      for (const auto& [backend, seen] : sizes) ASSERT_LE(*seen.rbegin() - *seen.begin(), 1U) << backend;
    }
  }
}

TEST_F(Shards, FromDifferentCheckoutsMergeIntoTheFolderOfOneRun) {
  ASSERT_THAT(run(), exits(1, {"6 passed, 2 failed"}));
  write("else where/twinproof.toml", rows());
  EXPECT_THAT(twinproof("run --shard 1/3 --out s1"), exits(0, {"in shard 1/3 (3 of 8 entries)"}));
  EXPECT_THAT(twinproof("run 'else where/twinproof.toml' --shard=2/3 --out s2 --threads 7"), exits(1));
  EXPECT_THAT(twinproof("run --shard 3/3 --out s3 --build-dir other"), exits(1));
  EXPECT_THAT(read("s2/host.txt"), HasSubstr("shard: 2/3"));

  const Ran merged = twinproof("merge s3 s1 s2 --out merged");
  EXPECT_THAT(merged, exits(1, {"6 passed, 2 failed, 0 skipped\n", "--only=R-2"}));
  EXPECT_THAT(merged.out, testing::Not(HasSubstr("--shard")));
  EXPECT_EQ(read("merged/summary.tsv"), read("out/summary.tsv"));
  EXPECT_EQ(shell("cd merged && find * | sort").out, shell("cd out && find * | sort").out);
  EXPECT_THAT(results("merged").entries[2].ran_in, HasSubstr("shard 2/3 on "));
  EXPECT_THAT(twinproof("run --only R-1 --baseline merged --out next"),
              exits(0, {"identical to the baseline"}));
}

TEST_F(Shards, OfDifferentBuildsAreRefused) {
  ledger(
      "[[row]]\nid = 'R{k}'\nmatrix = { k = [1, 2] }\nstep = [{ run = '{build}/check{k}', needs = "
      "'{build}/data' }]");
  for (const std::string build : {"build", "copy", "stale"}) {
    for (const char* program : {"/check1", "/check2"}) script(build + program, "true");
    write(build + "/data/input", "1");
  }
  script("stale/check1", "true # of yesterday");
  twinproof("run --shard 1/2 --out s1");
  twinproof("run --shard 2/2 --out copied --build-dir copy");
  twinproof("run --shard 2/2 --out other --build-dir stale");
  expect_refusal("s1 other", "different builds: {build}/check1 for cpu differs between shard 1/2");
  EXPECT_THAT(twinproof("merge s1 copied --out merged"), exits(0, {"2 passed"}));
}

TEST_F(Shards, OfDifferentEnginesAreRefused) {
  const auto verify = [&](const std::string& flags) {
    twinproof("bundle verify --builtin --filter *Matmul* --engine-command 'sh engine.sh {outputs}' " + flags);
  };
  write("engine.sh", ". ./kernel.sh");
  write("kernel.sh", "true");
  verify("--shard 1/2 --out s1");
  write("kernel.sh", "true # mended");
  verify("--shard 2/2 --out s2");
  expect_refusal("s1 s2", "kernel.sh for command differs");
}

TEST_F(Shards, MayBeEmpty) {
  EXPECT_THAT(twinproof("run --only R-1 --backend cpu --shard 2/2 --out s2"),
              exits(0, {"(0 of 1 entries): nothing was proved"}));
  EXPECT_THAT(twinproof("run --only R-1 --backend cpu --shard 1/2 --out s1"), exits(0));
  EXPECT_THAT(twinproof("merge s1 s2 --out merged"), exits(0, {"1 passed"}));
}

TEST_F(Shards, ThatDoNotMakeUpOneRunAreRefused) {
  run_shards(2);
  expect_refusal("s1", "shard 2/2 is missing");
  expect_refusal("s1 s1", "both shard 1/2");
  expect_refusal("s1 s2 s2", "both shard 2/2");
  expect_refusal("s1 s2 nowhere", "nowhere is not a folder");
  expect_refusal("s1 locks", "has no results.json");
  expect_refusal("", "name the result folder");

  write("loose.toml", rows("{ abs = 5 }"));
  for (const auto& [flags, message] :
       std::map<std::string, std::string>{{"--shard 2/2 loose.toml", "plans differ"},
                                          {"--shard 2/2 --twin 2", "plans differ"},
                                          {"--shard 2/2 --backend cpu", "plans differ"},
                                          {"--shard 2/2 --require fpga", "plans differ"},
                                          {"--shard 2/3", "numbers of shards differ"},
                                          {"--only R-1", "not from a run with --shard"}}) {
    twinproof("run --out other " + flags);
    expect_refusal("s1 other", message);
  }
  twinproof("run --shard 2/2 --dry-run --out dry");
  expect_refusal("s1 dry", "not from a run with --shard");

  edit_second("/host/commit", "1a2b3c");
  expect_refusal("s1 edited", "commits differ");
  edit_second("/shard/places/0", 0);
  expect_refusal("s1 edited", "is there twice");
  edit_second("/entries", base::Json::array());
  expect_refusal("s1 edited", "damaged");
  edit_second("/entries/0/folder", "../s1");
  expect_refusal("s1 edited", "damaged");
  write("edited/results.json", read("s2/results.json").substr(0, 500));
  expect_refusal("s1 edited", "edited/results.json");

  EXPECT_THAT(twinproof("merge s1 s2 --out s1"), exits(2, {"would write into the shard s1"}));
  EXPECT_THAT(twinproof("merge s1 s2 --out ."), exits(2, {"is no result folder"}));
  edit_second("/interrupted", true);
  EXPECT_THAT(twinproof("merge s1 edited --out merged"), exits(2, {"; interrupted"}));
}

TEST_F(Shards, OfBundlesMergeIntoTheVerdictOfOneRun) {
  ASSERT_THAT(execute({"cp", "-r", "--no-preserve=mode", source_folder() / "examples/bundles", "t"}),
              exits(0));
  const auto verify = [&](const std::string& flags) {
    return twinproof("bundle verify t --filter *Matmul*:*Reduction* " + flags);
  };
  ASSERT_THAT(verify("--out out"), exits(0));
  EXPECT_THAT(verify("--shard 1/2 --out s1"), exits(0, {"in shard 1/2"}));
  EXPECT_THAT(verify("--shard 2/2 --out s2"), exits(0));
  twinproof("run --shard 2/2 --out other");
  expect_refusal("s1 other", "plans differ");
  verify("--shard 2/2 --out other --audit");
  expect_refusal("s1 other", "plans differ");
  ASSERT_THAT(shell("for f in t/quick/Matmul/*/*.json; do echo >> $f; done"), exits(0));
  verify("--shard 2/2 --out other");
  expect_refusal("s1 other", "plans differ");
  EXPECT_THAT(twinproof("merge s1 s2 --out merged"), exits(0));
  EXPECT_EQ(read("merged/summary.tsv"), read("out/summary.tsv"));
  EXPECT_EQ(shell("cd merged && find * | sort").out, shell("cd out && find * | sort").out);

  // To refuse every graph is no success, in parts either.
  for (const char* shard : {"1/2 --out s1", "2/2 --out s2"})
    verify(std::string("--engine-command 'sh -c \"exit 77\" {graph} {inputs} {outputs}' --shard ") + shard);
  EXPECT_THAT(twinproof("merge s1 s2 --out merged"), exits(2, {"5 skipped: nothing was proved"}));
}

TEST_F(Shards, WrongFlagsAreExplained) {
  for (const char* text : {"0/2", "3/2", "2", "1/0", "1/2/2", "-1/2", "a/b", "''"})
    EXPECT_THAT(run(std::string("--shard ") + text), exits(2, {"--shard needs I/N"})) << text;
  EXPECT_THAT(run("--gres gpu:1"), exits(2, {"need --slurm"}));
  EXPECT_THAT(run("--slurm --cuda-device 1"), exits(2, {"give --gres, not --cuda-device"}));
  EXPECT_THAT(run("--slurm --gres fgpa=x:1"), exits(2, {"no backend 'fgpa'"}));
  EXPECT_THAT(execute({"env", "PATH=", built(), "run", "--slurm", "--out", "out"}),
              exits(2, {"needs sbatch"}));
  EXPECT_FALSE(exists("out"));
}

}  // namespace
}  // namespace twinproof::test
