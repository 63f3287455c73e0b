// Graphs, ledgers and bundles through libtwinproof.
#include "twinproof/suite.h"

#include <tbb/task_arena.h>

#include <cfenv>
#include <cstdlib>

#include "support/sandbox.h"
#include "twinproof/graph.h"

namespace twinproof::test::library_suites {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running yet, or still
class LibrarySuites : public Sandbox {
 protected:
  LibrarySuites() { ::setenv("TWINPROOF_LOCK_DIR", path("locks").c_str(), 1); }
  ~LibrarySuites() override { ::unsetenv("TWINPROOF_LOCK_DIR"); }
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(LibrarySuites, ALedgerGivesTheVerdictsReportsAndReplayOfTheCommand) {
  ledger(R"(vars.last_value = 7
row = [{ id = 'A', step = [{ run = '{twinproof} --version' }] },
       { id = 'B', step = [{ reference = 'echo [1,5,7]', twin = 'printf [1,5,{last_value}]' }] }])");
  Words told;
  const RunOutcome outcome = run_ledger(
      {path("twinproof.toml"), {{"last_value", {"8"}}}},
      {.out = path("own"), .on_entry = [&](const EntryOutcome& entry) { told.push_back(entry.verdict); }});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(told, testing::ElementsAre("PASS", "FAIL"));
  EXPECT_THAT(outcome.entries.at(1).notes, HasSubstr("8 instead of 7"));
  ASSERT_THAT(run("--last-value 8"), exits(1));
  EXPECT_EQ(read("own/summary.tsv"), read("out/summary.tsv"));
  EXPECT_THAT(shell(results("own").entries.at(1).replay), exits(1, {"0 passed, 1 failed"}));
  EXPECT_THAT([&] { return run_ledger({path("twinproof.toml"), {{"typo", {"8"}}}}, {path("own")}); },
              ThrowsMessage<Error>(HasSubstr("no variable 'typo'")));
}

TEST_F(LibrarySuites, AStopEndsTheCommandsAndStillGivesReports) {
  row("run = \"sh -c 'echo $$ > step.pid; exec sleep 500'\"");
  std::stop_source source;
  auto running = std::async(std::launch::async, [&] {
    return run_ledger({path("twinproof.toml")}, {.out = path("out"), .stop = source.get_token()});
  });
  const int pid = pid_of("step");
  source.request_stop();
  EXPECT_EQ(running.get().exit_code, 2);
  EXPECT_TRUE(results().interrupted);
  EXPECT_FALSE(is_running(pid));
}

TEST_F(LibrarySuites, BundlesAreVerifiedForAnEngineAndForACommand) {
  BundleRun what{.tree = source_folder() / "examples/bundles",
                 .engine = "cpu",
                 .filter = "*Reduction*",
                 .device = "none"};
  EXPECT_EQ(verify_bundles(what, {path("out")}).exit_code, 0);
  EXPECT_THAT(read("out/junit.xml"), HasSubstr(R"(tests="1" failures="0")"));
  what.engine.clear();
  what.engine_command = "true {outputs}";
  EXPECT_THAT(verify_bundles(what, {path("out")}).entries.at(0).verdict, "FAIL");
}

Graph row_norms() {
  return Graph(
      R"({"name": "", "io_data_type": "float", "intermediate_data_type": "float", "compute_data_type": "float",
    "nodes": [{"type": "ReductionAttributes", "name": "", "compute_data_type": "float", "in_tensor_uid": 0,
               "out_tensor_uid": 1, "mode": "norm2"}],
    "tensors": [{"uid": 0, "name": "x", "dims": [2, 2], "strides": [2, 1], "data_type": "float", "virtual": false},
                {"uid": 1, "name": "y", "dims": [2, 1], "strides": [1, 1], "data_type": "float", "virtual": false}]})");
}

TEST(LibraryGraph, RunsOnTheCallersTensors) {
  const Graph graph = row_norms();
  EXPECT_EQ(graph.inputs().at(0).bytes, 16U);
  const std::vector<float> x = {3, 4, 5, 12};
  std::vector<float> y(2);
  Engine engine;
  engine.run(graph, {{0, std::as_bytes(std::span(x))}}, {{1, std::as_writable_bytes(std::span(y))}});
  EXPECT_THAT(y, testing::ElementsAre(5, 13));
  EXPECT_THAT([&] { engine.run(graph, {{0, std::as_bytes(std::span(y))}}, {}); },
              ThrowsMessage<Error>(HasSubstr("uid 0 must be given, with 16 bytes")));
  EXPECT_THROW(Graph("{}"), Error);
}

TEST(LibraryGraph, TheRoundingModeOfTheCallersThreadPoolChangesNoBit) {
  const std::vector<float> x = {1, 1, 1, 3};
  const auto norms = [&] {
    std::vector<float> y(2);
    Engine().run(row_norms(), {{0, std::as_bytes(std::span(x))}},
                 {{1, std::as_writable_bytes(std::span(y))}});
    return y;
  };
  const std::vector<float> usual = norms();
  std::fesetround(FE_UPWARD);
  const std::vector<float> upward = tbb::task_arena().execute(norms);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(upward, usual);
}

}  // namespace
}  // namespace twinproof::test::library_suites
