// The gate on every metric and backend; and twins that are broken on purpose, to see that it can fail.
#include <fmt/format.h>

#include <atomic>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "kernels/parity/gate.h"
#include "kernels/parity/guarded_device.h"
#include "kernels/video/metrics/table.h"
#include "support/gate.h"
#include "twinproof/error.h"

namespace twinproof::test::gate {
namespace {

using parity::Cell;
using testing::HasSubstr;

const video::MetricInfo& metric_named(std::string_view name) {
  return *std::ranges::find(video::all_metrics(), name, &video::MetricInfo::name);
}

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  for (const video::MetricInfo& info : video::all_metrics()) names.emplace_back(info.name);
  return names;
}

class Parity : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(Parity, IsProven) {
  const auto& [metric, name] = GetParam();
  const std::vector<parity::Target> backends = backends_named(name);
  if (backends.empty()) GTEST_SKIP() << parity::Target(name).absent();
  const parity::GateSettings settings = gate_settings(backends[0]);
  for (const Cell& cell : parity::run_gate(metric_named(metric), backends, settings)) {
    EXPECT_EQ(cell.verdict, Cell::Verdict::kProven) << cell.problem << "\nTo replay: " << cell.replay;
    EXPECT_EQ(cell.cases, settings.cases);
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Parity, testing::Combine(testing::ValuesIn(metric_names()), testing::ValuesIn(kGatedBackends)),
    [](const auto& test) { return std::get<0>(test.param) + "_on_" + std::get<1>(test.param); });

using Gate = Sandbox;

TEST_F(Gate, EveryMetricHasOneThatCoversEveryFormatContentAndOptionSet) {
  for (const video::MetricInfo& info : video::all_metrics()) {
    SCOPED_TRACE(info.name);
    std::set<std::pair<int, video::Chroma>> formats;
    std::set<parity::Content> contents;
    std::set<std::string> options;
    for (const parity::Case& one : parity::cases_for(info, 200, 1)) {
      formats.emplace(one.fixture.format.depth, one.fixture.format.chroma);
      contents.insert(one.fixture.content);
      for (const std::string& option : one.options) options.insert(option.substr(0, option.find('=')));
      EXPECT_EQ(parity::Fixture::parse(one.fixture.text()), one.fixture);
    }
    EXPECT_EQ(formats.size(), info.name == "psnr_hvs" ? 9U : 12U);
    EXPECT_EQ(contents.size(), size_t{parity::kContents});
    for (const std::string_view set : info.gate.options)
      EXPECT_THAT(options, testing::Contains(set.substr(0, set.find('='))));
  }
  video::MetricInfo ungated = metric_named("psnr");
  ungated.gate = {};
  EXPECT_THAT([&] { parity::cases_for(ungated, 1, 1); },
              testing::ThrowsMessage<Error>(HasSubstr("psnr has no gate")));
}

TEST_F(Gate, TheManualNamesEveryMetricAndOption) {
  const std::string page = base::read_file(source_folder() / "docs/metrics.md");
  for (const video::MetricInfo& info : video::all_metrics()) {
    EXPECT_THAT(page, HasSubstr(fmt::format("\n| `{}` |", info.name)));
    for (const video::Option& option : info.options) {
      const bool is_in_a_range = base::matches_glob("adm_f?s?", option.name);
      EXPECT_TRUE(is_in_a_range || page.find(fmt::format("`{}`", option.name)) != std::string::npos)
          << option.name;
    }
  }
}

TEST_F(Gate, AFailureIsShrunkAndItsReplayFailsToo) {
  const Ran ran = execute(
      {built("twinproof-broken"), "parity", "--metric", "vif", "--backend", "cpu", "--cases", "4", "--json"});
  ASSERT_THAT(ran, exits(1));
  const base::Json cell = base::parse_json(ran.out)["backends"]["cpu"]["metrics"]["vif"];
  EXPECT_EQ(cell["verdict"], "failed");
  EXPECT_THAT(cell["replay"].get<std::string>(),
              testing::ContainsRegex("--fixture (1[6-9]|2.)x(1[6-9]|2.),420,8,gradient"));
  Words replay = base::split(cell["replay"].get<std::string>(), ' ');
  EXPECT_THAT(execute(replay), exits(0, {"proven (1)"}));
  replay[0] = built("twinproof-broken");
  EXPECT_THAT(execute(replay), exits(1, {"FAILED (1 of 1)", cell["problem"]}));
}

TEST_F(Gate, TheMatrixTellsProvenFromSkipped) {
  const std::string psnr = "parity --metric psnr --cases 3 ";
  environment["TWINPROOF_MODULE_PATH"] = path("none");
  EXPECT_THAT(twinproof(psnr + "--backend cpu --backend cuda"),
              exits(0, {"psnr    proven (3)  skipped: no module", "cpu: 1 of 1 identical"}));
  EXPECT_THAT(twinproof(psnr + "--backend cuda"), exits(2, {"Nothing was proved"}));
  EXPECT_THAT(twinproof(psnr + "--backend cpu --require cuda"), exits(2, {"cuda is required"}));
  EXPECT_THAT(twinproof("parity --metric pnsr"), exits(2, {"did you mean 'psnr'"}));
  EXPECT_THAT(twinproof(psnr + "--fixture 8x8,420,8,noisy,1"), exits(2, {"is no fixture"}));
  EXPECT_THAT(twinproof("parity --metric vif --fixture 8x8,420,8,noise,1"), exits(2, {"at least 16x16"}));
}

/// One sum, which the twin gets wrong in every tenth frame, as in a race.
class Flaky final : public video::Metric {
 public:
  Flaky(const video::Options& /*options*/, const video::Format& /*format*/) {}

  video::Needs needs() const override { return {}; }
  std::vector<std::string> sum_names() const override { return {"total"}; }
  std::unique_ptr<video::HostKernel> reference() const override {
    return video::host_kernel(0, [](int, const video::Frames&, std::span<video::Sum> sums) { sums[0] = 1; });
  }
  std::unique_ptr<video::HostKernel> simd() const override {
    return video::host_kernel(&frames_, [](int* frames, const video::Frames&, std::span<video::Sum> sums) {
      sums[0] = ++*frames % 10 == 0 ? 2 : 1;
    });
  }
  std::span<const std::byte> settings_bytes() const override { return {}; }
  void score(int64_t /*frame*/, std::span<const video::Sum> /*sums*/,
             video::ScoreWriter& /*scores*/) override {}

 private:
  mutable int frames_ = 0;
};

TEST_F(Gate, RepeatsCatchATwinThatIsRightMostOfTheTime) {
  video::MetricInfo info = metric_named("psnr");
  info.configure = video::configure<Flaky>;
  std::vector<parity::Target> backends;
  backends.emplace_back("cpu");
  EXPECT_EQ(parity::run_gate(info, backends, {.cases = 1, .repeats = 4})[0].verdict, Cell::Verdict::kProven);
  EXPECT_THAT(parity::run_gate(info, backends, {.cases = 1, .repeats = 5})[0].problem,
              HasSubstr("only in run 5"));
}

TEST_F(Gate, DeviceMemoryStartsPoisonedAndAStrayWriteIsFound) {
  const gpu::Module module(fs::path(built()).parent_path() / "../lib/twinproof-test/twinproof-emulated32.so");
  const auto device = module.open_device();
  for (const int offset : {-1, 0, 1024, 1025}) {
    parity::GuardedDevice guarded(*device, std::byte{0xEE});
    const gpu::Memory buffer = guarded.allocate(1025);
    std::array<uint8_t, 1025> seen{};
    const auto stream = guarded.make_stream();
    stream->download(seen.data(), buffer.get(), seen.size());
    stream->zero(static_cast<char*>(buffer.get()) + offset, 1);
    const std::optional<std::string> damage = guarded.damage(*stream);
    EXPECT_THAT(seen, testing::Each(0xEE));
    EXPECT_EQ(damage.value_or(""),
              offset == 0 || offset == 1024
                  ? ""
                  : fmt::format("a kernel wrote to byte {} of a buffer of 1025 bytes", offset));
  }
}

}  // namespace
}  // namespace twinproof::test::gate
