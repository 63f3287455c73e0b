// The gate on every DNN operation and backend.
#include "base/json.h"
#include "base/text.h"
#include "kernels/parity/gate.h"
#include "support/gate.h"

namespace twinproof::test::operation_gate {
namespace {

class OperationParity : public testing::TestWithParam<std::string> {};

TEST_P(OperationParity, IsProven) {
  const std::vector<parity::Target> backends = backends_named(GetParam());
  if (backends.empty()) GTEST_SKIP() << parity::Target(GetParam()).absent();
  if (!backends[0].has_double()) GTEST_SKIP() << "no fp64";
  const parity::GateSettings settings = gate_settings(backends[0]);
  for (const std::string& operation : parity::operation_names()) {
    for (const parity::Cell& cell : parity::run_gate(operation, backends, settings)) {
      EXPECT_EQ(cell.verdict, parity::Cell::Verdict::kProven)
          << cell.problem << "\nTo replay: " << cell.replay;
      EXPECT_EQ(cell.cases, settings.cases);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, OperationParity, testing::ValuesIn(kGatedBackends),
                         [](const auto& test) { return test.param; });

using OperationGate = Sandbox;

TEST_F(OperationGate, ADeviceThatFailsItsTrialIsAnErrorAndNoSkip) {
  environment["TWINPROOF_MODULE_PATH"] = built("../lib/twinproof-test/reordering/twinproof");
  environment["FAIL_THE_TRIAL"] = "1";
  EXPECT_THAT(twinproof("parity --operation pooling --backend cpu --backend emulated32 --cases 1"),
              exits(2, {"emulated32: it fuses"}));
}

TEST_F(OperationGate, AWrongLastBitFailsAndSoDoesItsReplay) {
  environment["TWINPROOF_MODULE_PATH"] =
      fs::path(built()).parent_path() / "../lib/twinproof-test/reordering/twinproof";
  const Ran ran =
      twinproof("parity --operation matmul --operation pooling --backend emulated32 --cases 8 --json");
  ASSERT_THAT(ran, exits(1));
  const base::Json cells = base::parse_json(ran.out)["backends"]["emulated32"]["operations"];
  EXPECT_EQ(cells["pooling"]["verdict"], "proven");
  ASSERT_EQ(cells["matmul"]["verdict"], "failed");
  const Words replay = base::split(cells["matmul"]["replay"].get<std::string>(), ' ');
  EXPECT_THAT(execute(replay), exits(1, {"FAILED (1 of 1)"}));
  environment.erase("TWINPROOF_MODULE_PATH");
  EXPECT_THAT(execute(replay), exits(0, {"proven (1)"}));
}

}  // namespace
}  // namespace twinproof::test::operation_gate
