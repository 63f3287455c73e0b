// --slurm on a real cluster of two nodes. The tests share it, so CTest runs them in one process.
#include "support/slurm.h"

#include <fmt/format.h>

#include <csignal>

#include "base/text.h"

namespace twinproof::test {
namespace {

using report::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;

class Slurm : public Sandbox {
 public:
  static void SetUpTestSuite() { trouble = cluster.emplace().start_cluster(); }
  static void TearDownTestSuite() { cluster.reset(); }

 protected:
  void SetUp() override {
    NEEDS(trouble.empty(), trouble);
    cluster->join(environment);
    fake_cards({"First", "Second"});
  }

  void TearDown() override {
    if (trouble.empty()) cluster->cancel_all_jobs();
  }

  static Words jobs(const std::string& states = "pending,running,completing") {
    return cluster->jobs(states);
  }

  static inline std::optional<SlurmCluster> cluster;
  static inline std::string trouble;

  /// Rows a to d, on two GPUs. Each counts its runs, and waits while it has a file NAME.hold. Asked to stop,
  /// it exits with 0.
  void write_rows_that_wait() {
    script("project/work", R"(trap 'exit 0' TERM; cd ..
echo $PPID > $1.pid; echo ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID >> $1.runs
while [ -e $1.hold ]; do sleep 0.05; done)");
    write("project/twinproof.toml",
          "version = 1\n[[row]]\nid = '{k}'\nbackends = ['cuda']\nmatrix = { k = ['a', 'b', 'c', 'd'] }\n"
          "step = [{ run = './work {k}' }]");
  }

  std::vector<size_t> runs() const {
    return {lines_in("a.runs"), lines_in("b.runs"), lines_in("c.runs"), lines_in("d.runs")};
  }
};

TEST_F(Slurm, RefusesWhatNoNodeHas) {
  const Words before = jobs("all");
  row("run = 'true'", "cuda");
  EXPECT_THAT(run("--slurm --gres gpu:9"),
              exits(2, {"no job was submitted", "cuda", "--gres=gpu:9", "not available"}));
  EXPECT_THAT(run("--slurm --constraint cuda=slow"), exits(2, {"Invalid feature"}));
  EXPECT_THAT(run("--slurm --sbatch=--wait"), exits(2, {"--wait would keep"}));
  EXPECT_EQ(jobs("all"), before);
  EXPECT_FALSE(exists("out"));
}

TEST_F(Slurm, GivesTheVerdictsOfALocalRun) {
  ledger(R"(vars = { text = '' }
backend.cuda = { match = 'Second', gres = 'gpu:fake:1' }
backend.cpu = { constraint = 'plain', sbatch = ['--time=5'] }
[[row]]
id = 'exit {code}'
matrix = { code = [0, 1, 77] }
step = [{ run = ['sh', '-c', 'exit {code}'] }]
[[row]]
id = 'crash'
step = [{ run = ['sh', '-c', 'kill -9 $$'] }]
[[row]]
id = 'parity'
backends = ['cuda']
[[row.step]]
reference = 'echo [1]'
twin = ['sh', '-c', 'printf %s "$0" > text; echo $CUDA_VISIBLE_DEVICES > card; echo [1]', '{text}']
)");
  const std::string text = "it's $(touch hit) `touch hit` \"%j\" \\\r\n#SBATCH --hold";
  const std::string out = "o %j $(touch hit)'";
  ASSERT_THAT(execute({"twinproof", "run", "--out", "local", "--text", text}),
              exits(2, {"2 passed, 1 failed, 1 error, 1 skipped"}));
  EXPECT_THAT(read("card"), HasSubstr("GPU-a1"));
  fs::remove(path("text"));

  EXPECT_THAT(execute({"twinproof", "run", "--slurm", "--out", out, "--text", text}),
              exits(2, {"3 jobs for cpu", "1 job for cpu", "1 job for cuda"}));
  EXPECT_EQ(read(out + "/summary.tsv"), read("local/summary.tsv"));
  const auto files = [&](const std::string& folder) {
    return execute({"sh", "-c", "cd \"$0\" && find * | sort", folder}).out;
  };
  EXPECT_EQ(files(out), files("local"));
  EXPECT_EQ(read("text"), text);
  EXPECT_FALSE(exists("hit"));
  EXPECT_THAT(read("card"), HasSubstr("GPU-a0")) << "Slurm's card, not the ledger's";
  for (const report::EntryResult& entry : results(out).entries)
    EXPECT_THAT(entry.ran_in, testing::EndsWith(entry.backend == "cuda" ? " on n1" : " on n2"));
  EXPECT_THAT(read(out + "/host.txt"), testing::AllOf(HasSubstr("cuda: on n1"), HasSubstr("cpu: on n2")));
}

TEST_F(Slurm, VerifiesBundlesAsALocalRunDoes) {
  const auto verify = [&](Words flags) {
    flags.insert(flags.begin(), {"twinproof", "bundle", "verify", source_folder() / "examples/bundles",
                                 "--filter=*Matmul*:*Reduction*"});
    return execute(flags);
  };
  ASSERT_THAT(verify({"--out=alone", "--device=none"}), exits(0));
  EXPECT_THAT(verify({"--out=divided", "--slurm", "--slurm-jobs=2"}),
              exits(0, {"2 jobs for cpu", "_1 on n"}));
  EXPECT_EQ(read("divided/summary.tsv"), read("alone/summary.tsv"));
  fs::remove(path("divided/.slurm/2/results.json"));
  EXPECT_THAT(verify({"--out=divided", "--slurm", "--resume"}), exits(0, {"1 job for cpu"}));
  const report::RunResult resumed = results("divided");
  EXPECT_TRUE(resumed.entries.at(0).reused);
  EXPECT_FALSE(resumed.entries.at(1).reused);
}

TEST_F(Slurm, ProvesTheBuiltInKernels) {
  EXPECT_THAT(twinproof("parity --metric psnr --operation pooling --backend cpu --cases 2 --slurm --out out"),
              exits(0, {"1 job for cpu", "cpu: 1 of 1 identical, and 1 of 1 operations identical"}));
}

TEST_F(Slurm, JudgesTwinsThatAreNotTrusted) {
  // It stands in for the Python judge, which tests/python/test_untrusted.py runs.
  script("python",
         R"(while read -r request; do echo "{\"fault\": \"judged in job $SLURM_JOB_ID\"}" >&0; done)");
  environment["TWINPROOF_PYTHON"] = path("python");
  for (const char* file : {"work/task.py", "work/twins/a.py", "work/twins/b.py"}) write(file, "");
  EXPECT_THAT(twinproof("prove work/task.py work/twins --device cpu --slurm --slurm-jobs 2 --out out"),
              exits(1, {"2 jobs for cpu", "0 passed, 2 failed"}));
  EXPECT_THAT(read("out/summary.tsv"), testing::ContainsRegex("judged in job [0-9]+"));
}

TEST_F(Slurm, JobsOfDifferentBuildsAreErrors) {
  script("project/build/kernel", "echo 1");
  // Linux refuses the write during the moment in which the other job starts the script.
  script("project/rebuild", "until echo '# rebuilt' >> build/kernel; do :; done; echo 1");
  write("project/twinproof.toml",
        "version = 1\ntemplate.t = { reference = 'echo 1', twin = '{build}/kernel' }\n"
        "row = [{ id = 'A', step = [{ use = 't' }] }, { id = 'B', step = [{ use = 't', twin = './rebuild' }] "
        "}]");
  EXPECT_THAT(run("project/twinproof.toml --slurm"), exits(2, {"0 passed", "no verdict on one build"}));
}

TEST_F(Slurm, SurvivesCancelledAndLostJobsAndResumes) {
  write_rows_that_wait();
  write("a.hold", "");
  write("b.hold", "");
  auto running = start("runner", "twinproof run project/twinproof.toml --slurm --out out");
  EXPECT_TRUE(eventually([&] { return lines_in("a.runs") + lines_in("b.runs") == 2; }));
  const std::string first(base::trim(read("a.runs")));
  EXPECT_THAT(execute({"scancel", first.substr(0, first.find('_')) + "_2", first}),
              exits(0));  // c waits still
  ::kill(pid_of("b"), SIGKILL);
  EXPECT_THAT(running.get(), exits(2, {"1 passed, 0 failed, 3 errors",
                                       "job " + first + " on n1 was cancelled", "ended without a result"}));
  EXPECT_THAT(results().entries.at(2).reason, HasSubstr("was cancelled"));
  EXPECT_THAT(read("out/c/cuda/log.txt"), HasSubstr("was cancelled"));
  EXPECT_THAT(runs(), ElementsAre(1, 1, 0, 1));

  fs::remove(path("a.hold"));
  fs::remove(path("b.hold"));
  EXPECT_THAT(run("project/twinproof.toml --slurm --resume --slurm-jobs 2 --sbatch=--time=9"),
              exits(0, {"2 jobs for cuda", "4 passed"}));
  EXPECT_THAT(runs(), ElementsAre(2, 2, 1, 1));
  EXPECT_THAT(run("project/twinproof.toml --slurm --resume"), exits(0, {"4 passed"}));
  EXPECT_THAT(runs(), ElementsAre(2, 2, 1, 1));
}

TEST_F(Slurm, CancelsItsOwnJobsWhenInterrupted) {
  write_rows_that_wait();
  for (const char* name : {"a.hold", "b.hold"}) write(name, "");
  const std::string other(
      base::trim(shell("sbatch --parsable --job-name=twinproof --output=/dev/null --wrap='sleep 500'").out));
  auto running = start("runner", "twinproof run project/twinproof.toml --slurm --out out");
  EXPECT_TRUE(eventually([&] { return lines_in("a.runs") + lines_in("b.runs") == 2 && jobs().size() == 5; }));
  ::kill(pid_of("runner"), SIGINT);
  EXPECT_THAT(running.get(),
              exits(2, {"Cancelling 4 jobs", "0 passed, 0 failed, 4 errors, 0 skipped; interrupted"}));
  EXPECT_THAT(jobs(), ElementsAre(other));
  EXPECT_EQ(results().count(Verdict::kError), 4U);
}

TEST_F(Slurm, TheUsersKindOfCardIsNeverReplacedByAny) {
  row("run = 'true'", "cuda");
  script("bin/sbatch", "echo \"$* $SBATCH_GRES\" > asked; PATH=${PATH#*:} exec sbatch \"$@\"");
  const auto asked = [&](const std::string& variables, const std::string& flags) {
    EXPECT_THAT(shell(variables + " twinproof run --out out --slurm " + flags),
                exits(2, {"no job was submitted"}));
    return shell("grep -o -e '--gres=[^ ]*' -e '--gpus[^ ]*' -e ' [a-z].*' asked").out;
  };
  EXPECT_EQ(asked("", "--sbatch=--gres=gpu:h100:1"), "--gres=gpu:h100:1\n");
  EXPECT_EQ(asked("SBATCH_GRES=gpu:h100:1", ""), "--gres=gpu:h100:1\n");
  EXPECT_EQ(asked("SBATCH_GRES=gpu:fake:1", "--gres gpu:h100:2"), "--gres=gpu:h100:2\n");
  EXPECT_EQ(asked("", "--sbatch=--gpus=h100:1"), "--gpus=h100:1\n");
  EXPECT_EQ(asked("SBATCH_GPUS_PER_NODE=h100:1", ""), "--gpus-per-node=h100:1\n");
  EXPECT_EQ(asked("SBATCH_GRES=scratch:9", ""), "--gres=scratch:9,gpu:1\n");
  EXPECT_THAT(run("--slurm --sbatch=--job=other"), exits(2, {"--job=other would keep"}));

  EXPECT_THAT(shell("SBATCH_GRES=gpu:fake:1 twinproof run --out out --slurm"), exits(0, {"1 job for cuda"}));
  EXPECT_THAT(shell("SBATCH_GRES=gpu:2 twinproof run --out out --slurm --resume"),
              exits(0, {"1 job for cuda"}));
}

TEST_F(Slurm, AwaitsTheResultOfAJobThatItHasForgotten) {
  row("run = 'true'");
  // It forgets a job at its end, and the job's result shows only at the third look after that.
  script("bin/squeue", R"(result=out/.slurm/1/results.json
jobs=$(PATH=${PATH#*:} squeue "$@")
case $jobs in *COMPLETED*) echo >> looks ;; *) echo "$jobs"; exit ;; esac
case $(wc -l < looks) in 1) mv $result late ;; 3) mv late $result ;; esac)");
  EXPECT_THAT(run("--slurm"), exits(0, {"1 passed"}));
  EXPECT_EQ(lines_in("looks"), 3);
}

}  // namespace
}  // namespace twinproof::test
