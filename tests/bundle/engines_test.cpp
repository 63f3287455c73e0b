// Engines that stay alive, their support claims, and outputs that are ragged or drawn at random.
#include <fmt/format.h>

#include "support/bundles.h"

namespace twinproof::test::bundle_engines {
namespace {

class BundleEngines : public Bundles {
 protected:
  /// A server that runs `body` for each test, with its folder as $t and its number as $n.
  std::string server(const std::string& body) const {
    script("server", R"(echo started >> starts.txt
      while read -r request; do
        t=$(echo "$request" | sed 's/.*"graph":"\([^"]*\)graph.json.*/\1/'); echo >> tests.txt; n=$(wc -l < tests.txt)
        cp "$t/inputs/tensor0.bin" "$t/outputs/tensor1.bin"; answer={}
        )" + body + R"(
        echo "$answer" >&0
      done)");
    return " --serve --engine-command ./server";
  }

  void cases(int count) const {
    Words all;
    for (int i = 1; i <= count; ++i)
      all.push_back(fmt::format(R"({{"id": "c{}", "metadata": {{"seed": {}}}}})", i, i));
    sweep(identity(), fmt::to_string(fmt::join(all, ",")));
  }

  std::string letters() const {
    std::string all;
    for (const report::EntryResult& entry : results().entries) all += name_of(entry.verdict).front();
    return all;
  }

  /// An engine that starts from a copy of the folder "answer", and then runs `change` in its outputs.
  std::string answering(const std::string& change = "true") const {
    script("engine", "cp answer/* $1; cd $1; " + change);
    return " --table-only --engine-command './engine {outputs}'";
  }

  void answer_with(graph::Uid uid, const std::vector<double>& values) const {
    write(fmt::format("answer/tensor{}.bin", uid),
          {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
  }
};

TEST_F(BundleEngines, AServerTakesTestAfterTestAndTroubleCostsOne) {
  cases(9);
  verify("--timeout 1 --table-only --no-timing" + server(R"(case $n in
    2) echo bad luck; kill -SEGV $$ ;;  3) sleep 100 ;;  4) answer='{"error": "no memory"}' ;;  5) answer=done ;;
    6) answer='{"refused": "no floats"}' ;;  7) answer='{"seconds": 1e-5}' ;;  8) head -c 96 /dev/zero > "$t/outputs/tensor1.bin" ;; esac)"));
  EXPECT_EQ(letters(), "PEEEESPFP");
  EXPECT_EQ(std::ranges::count(read("starts.txt"), '\n'), 5);
  const std::vector<report::EntryResult> entries = results().entries;
  EXPECT_THAT(entries.at(1).reason, testing::HasSubstr("SIGSEGV: bad luck"));
  EXPECT_THAT(entries.at(3).reason, testing::HasSubstr("no memory"));
  EXPECT_EQ(entries.at(6).engine_seconds.at("command"), 1e-5);
  EXPECT_THAT(verify("--serve --engine-command 'true {outputs}'"), exits(2, {"no placeholder"}));
}

TEST_F(BundleEngines, AReportedTimeGetsABaselineAndAVerdict) {
  cases(1);
  const auto reporting = [&](const std::string& seconds, const std::string& flags) {
    return verify(flags +
                  server(fmt::format(
                      R"(case $request in *'"time":true'*) answer='{{"seconds": {}}}' ;; esac)", seconds)));
  };
  ASSERT_THAT(reporting("1e-5", ""), exits(0));
  EXPECT_EQ(results().entries.at(0).steps.back().timing.value().twin.samples.size(), 12);
  fs::rename(path("out"), path("before"));
  const std::string limited = "--baseline before --max-slowdown 0.1";
  EXPECT_THAT(reporting("[1.01e-5, 0.99e-5]", limited), exits(0, {"same"}));
  EXPECT_THAT(reporting("[2e-5, 2.1e-5]", limited), exits(1, {"slower than the baseline"}));
  EXPECT_THAT(reporting("[5e-6, 5.1e-6]", "--baseline before"), exits(0, {"faster"}));
  EXPECT_THAT(reporting("1e-12", ""), exits(1, {"it reports"}));
  EXPECT_THAT(reporting("[1e-5, -1]", ""), exits(2, {"above 0"}));
  EXPECT_THAT(verify(limited + server("")), exits(2, {"reported no time"}));
  EXPECT_THAT(reporting("1e-5", "--baseline out"), exits(2, {"the same folder"}));
  EXPECT_THAT(reporting("1e-5", "--baseline t"), exits(2, {"holds no results"}));
  sweep(identity("float", {6, 4}), R"({"id": "c1", "metadata": {}})");
  EXPECT_THAT(reporting("1e-5", limited), exits(2, {"another graph"}));
}

TEST_F(BundleEngines, ARowOfAttentionThatKeepsNoKeyNeedsNoOverride) {
  single(one_node("SdpaAttributes", {{"q", {1, 1, 4, 2}}, {"k", {1, 1, 2, 2}}, {"v", {1, 1, 2, 2}}},
                  {{"o", {1, 1, 4, 2}}, {"stats", {1, 1, 4, 1}}},
                  R"({"attributes": {"causal_mask_bottom_right": true}})"));
  EXPECT_THAT(verify(), exits(0, {"1 passed"}));
}

TEST_F(BundleEngines, AnEngineThatRefusesWhatItClaimsFails) {
  fake_cards({"gfx1100:xnack-"});
  cases(3);
  write("t/quick/Many/support.json",
        R"({"version": 1, "claims": {"MINE": [{"cases": ["c1"], "support": {"gfx1100": ["linux"]}},
    {"cases": ["c2"], "support": {"gfx1100": ["windows"], "gfx11": ["linux"]}}], "OTHER": [{"cases": ["c3"], "support": {"gfx1100": ["linux"]}}]}})");
  single(with(identity(), "/nodes/0/type", R"("GdnAttributes")"));
  write(kOne + ".support.json", R"({"version": 1, "claims": {"MINE": {"gfx1100": ["linux"]}}})");
  const std::string refusing =
      "--verification-mode cpu --engine-name MINE --engine-command 'sh -c \"exit 77\" {outputs}'";
  EXPECT_THAT(verify(refusing), exits(1, {"MINE claims this graph on gfx1100"}));
  EXPECT_EQ(letters(), "FSSF");
  write("skips.toml",
        "[meta]\nversion = 1\n[[test_skips]]\nfilters = ['*']\nreason = 'known'\narchs = ['gfx11']");
  verify(refusing + " --test-config skips.toml");
  EXPECT_EQ(letters(), "SSSS");
}

TEST_F(BundleEngines, LintChecksClaimsAndTheFoldersNames) {
  cases(1);
  write("t/quick/Many/support.json",
        R"({"version": 1, "claims": {"MINE": [{"cases": ["gone"], "support": {"gfx90a": ["linux"]}}]}})");
  single(identity());
  write(kOne + ".support.json", R"({"version": 1, "claims": {"MINE": {"gfx90a": ["linx"]}}})");
  write("t/quick/Matmul/nhwc/fp16/A/A.json", identity("float", {2, 3, 4, 5}).dump());
  EXPECT_THAT(twinproof("bundle lint t"),
              exits(1, {"the case gone, which the sweep lacks", "claims.MINE.gfx90a has 'linx'",
                        "Matmul/, but its nodes are Pointwise", "nhwc/, but in_0 is laid out as nchw",
                        "fp16/, but in_0 is float"}));
}

TEST_F(BundleEngines, ARaggedOutputIsJudgedInsideItsBlocksWithOrWithoutAReference) {
  const graph::Dims dims = {2, 1, 2, 1};
  base::Json root = one_node("SdpaAttributes", {{"q", dims}, {"k", {2, 1, 1, 1}}, {"v", {2, 1, 1, 1}}},
                             {{"o", dims}}, R"({"attributes": {}})");
  root["tensors"].push_back({{"uid", 9}, {"dims", {3}}, {"strides", {1}}, {"data_type", "int32"}});
  root["tensors"][0]["ragged_offset_tensor_uid"] = root["tensors"][3]["ragged_offset_tensor_uid"] = 9;
  single(
      root,
      R"({"inputs": {"9": {"kind": "values", "values": [0, 3, 4]}, "2": {"kind": "values", "values": [5, -7]}}})");
  const auto expect_judged = [&] {
    answer_with(3, {5, 5, 99, -7});  // The first block has room for a row more than S.
    EXPECT_THAT(verify(answering()), exits(0, {"1 passed"}));
    answer_with(3, {5, 5, 99, 7});
    EXPECT_THAT(verify(answering()), exits(1, {"first at [2, 0, 0]"}));
  };
  expect_judged();
  answer_with(3, {5, 5, 99, -7});
  EXPECT_THAT(verify("--engine-command './engine {outputs}'"),
              exits(1, {"with the last index of each axis of v"}));
  ASSERT_THAT(generate(), exits(0));
  write(kOne + ".json", with(root, "/nodes/0/attributes/softcap", "0.5").dump());
  expect_judged();
  fs::remove(path(kOne + ".tensors.dvc"));
  write(kOne + ".tensor3.bin", std::string(32, '\xFF'));
  EXPECT_THAT(verify(answering()), exits(1, {"no value inside the ragged blocks"}));
}

TEST_F(BundleEngines, DefaultFillsSuitEveryPortAndOurOwnNanHidesNothing) {
  base::Json root =
      one_node("SdpaAttributes",
               {{"q", {2, 1, 4, 2}}, {"k", {2, 1, 8, 2}}, {"v", {2, 1, 8, 2}}, {"seq_len_q", {2, 1, 1, 1}}},
               {{"o", {2, 1, 4, 2}}, {"stats", {2, 1, 4, 1}}},
               R"({"attributes": {}, "inputs": {"seq_len_kv_tensor_uid": 3}})");
  root["tensors"].push_back({{"uid", 9}, {"dims", {3}}, {"strides", {1}}, {"data_type", "int32"}});
  root["tensors"][4]["ragged_offset_tensor_uid"] = 9;
  single(root, R"({"inputs": {"9": {"kind": "values", "values": [0, 2, 8]}}})");
  EXPECT_THAT(verify(), exits(0, {"1 passed"}));
  single(
      root,
      R"({"inputs": {"2": {"kind": "values", "values": [1, 1e308], "repeat": true}, "0": {"kind": "fixed", "value": 1e308}, "1": {"kind": "fixed", "value": 9}}})");
  EXPECT_THAT(verify(), exits(1, {"o: the oracle has nan"}));
  EXPECT_THAT(generate(), exits(2, {"o has nan"}));
}

TEST_F(BundleEngines, RandomDropoutIsJudgedByTheEnginesOwnMask) {
  constexpr int64_t kKeys = 512;
  single(
      one_node("SdpaAttributes", {{"q", {1, 1, 1, 1}}, {"k", {1, 1, kKeys, 1}}, {"v", {1, 1, kKeys, 1}}},
               {{"o", {1, 1, 1, 1}}, {"rng_dump", {1, 1, 1, kKeys}}},
               R"({"attributes": {"dropout_probability": 0.5}})"),
      R"({"inputs": {"0": {"kind": "fixed", "value": 0}, "2": {"kind": "values", "values": [1, 3], "repeat": true}}})");
  EXPECT_THAT(verify(), exits(0, {"1 passed"}));
  const auto verdict = [&](double even, double odd, double o) {
    std::vector<double> mask(kKeys, even);
    for (int64_t i = 1; i < kKeys; i += 2) mask[i] = odd;
    answer_with(3, {o});
    answer_with(4, mask);
    return verify(answering());
  };
  EXPECT_THAT(verdict(1, 0, 1), exits(0));
  EXPECT_THAT(verdict(0, 1, 3), exits(0));
  EXPECT_THAT(verify("--engine-command './engine {outputs}'"),
              exits(1, {"with the last index of each axis of v"}))
      << "the probes before it take the mask too, and leave the result as it is";
  EXPECT_THAT(verdict(0, 1, 1.5), exits(1)) << "it did not scale";
  EXPECT_THAT(verdict(1, 1, 4), exits(1, {"drops 0 of the keys"}));
  EXPECT_THAT(verdict(0.5, 0.5, 2), exits(1, {"a mask holds 0 or 1"}));
  EXPECT_THAT(generate(), exits(0, {"its own dropout mask"}));
}

}  // namespace
}  // namespace twinproof::test::bundle_engines
