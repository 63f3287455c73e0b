// The gate on every DNN operation and backend.
#include "host/json.h"
#include "host/text.h"
#include "parity/gate.h"
#include "support/sandbox.h"

namespace twinproof::test::operation_gate {
namespace {

class OperationParity : public testing::TestWithParam<std::string> {};

TEST_P(OperationParity, IsProven) {
  std::vector<parity::Backend> backends;
  const bool is_emulated = GetParam().starts_with("emulated");
  if (const std::string& absent = backends.emplace_back(GetParam()).absent(); !absent.empty()) {
    ASSERT_FALSE(is_emulated) << absent;
    GTEST_SKIP() << absent;
  }
  if (!backends[0].has_double()) GTEST_SKIP() << "no fp64";
  const int cases = kIsSanitized ? (is_emulated ? 6 : 12) : is_emulated ? 24 : 48;
  const auto seed = static_cast<uint32_t>(GetParam().back() + (kIsSanitized ? 1000 : 0));
  for (const std::string& operation : parity::operation_names()) {
    const parity::Cell cell = parity::run_gate(operation, backends, {cases, seed}).at(0);
    EXPECT_EQ(cell.verdict, parity::Cell::Verdict::kProven) << cell.problem << "\nTo replay: " << cell.replay;
    EXPECT_EQ(cell.cases, cases);
  }
}

INSTANTIATE_TEST_SUITE_P(, OperationParity,
                         testing::Values("cpu-avx512", "cpu-avx2", "cpu-sse4", "cpu-emu128", "emulated32",
                                         "emulated64", "cuda", "hip", "sycl"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

using OperationGate = Sandbox;

TEST_F(OperationGate, AWrongLastBitFailsAndSoDoesItsReplay) {
  environment["TWINPROOF_MODULE_PATH"] =
      fs::path(built()).parent_path() / "../lib/twinproof-test/reordering/twinproof";
  const Ran ran =
      twinproof("parity --operation matmul --operation pooling --backend emulated32 --cases 8 --json");
  ASSERT_THAT(ran, exits(1));
  const host::Json cells = host::parse_json(ran.out)["backends"]["emulated32"]["operations"];
  EXPECT_EQ(cells["pooling"]["verdict"], "proven");
  ASSERT_EQ(cells["matmul"]["verdict"], "failed");
  const Words replay = host::split(cells["matmul"]["replay"].get<std::string>(), ' ');
  EXPECT_THAT(execute(replay), exits(1, {"FAILED (1 of 1)"}));
  environment.erase("TWINPROOF_MODULE_PATH");
  EXPECT_THAT(execute(replay), exits(0, {"proven (1)"}));
}

}  // namespace
}  // namespace twinproof::test::operation_gate
