// That the reference operations are right. Parity shows only that the engines agree.
#include "kernels/dnn/engines/engines.h"

#include <fmt/format.h>

#include <cmath>

#include "kernels/parity/graph_cases.h"
#include "support/graphs.h"
#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::test::engines {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Values = std::vector<double>;

/// The first output of a graph whose inputs and outputs are fp64.
Values result_of(const base::Json& root, const std::vector<Values>& values) {
  const graph::Graph graph = graph::read_graph(root);
  graph::Inputs inputs;
  for (const graph::Tensor* input : graph.inputs())
    inputs[input->uid] = std::as_bytes(std::span(values.at(input->uid)));
  std::map<graph::Uid, Values> results;
  graph::Outputs outputs;
  for (const graph::Tensor* output : graph.outputs()) {
    results[output->uid].assign(*output->file_bytes() / sizeof(double), -7);
    outputs[output->uid] = std::as_writable_bytes(std::span(results[output->uid]));
  }
  const std::string refusal = dnn::cpu_engine()->run(graph, inputs, outputs).refusal;
  if (!refusal.empty()) throw Error(refusal);
  return results.begin()->second;
}

base::Json mapped(const std::string& operation, const graph::Dims& dims) {
  return one_node("PointwiseAttributes", {{"in_0", dims}}, {{"out_0", dims}},
                  fmt::format(R"({{"inputs": {{"operation": "{}"}}}})", operation));
}

using Operations = Sandbox;

TEST_F(Operations, AgreeWithPyTorchInFp64) {
  if (kIsSanitized) GTEST_SKIP() << "parity runs the same graphs under the sanitizers";
  const fs::path python = test_tool("pytorch", "python");
  NEEDS(fs::exists(python), "run tools/install_test_tools.sh pytorch");
  const auto save = [&](const std::string& name, const parity::GraphCase& one, parity::TensorFiles files) {
    files.insert(one.inputs.begin(), one.inputs.end());
    write(fmt::format("cases/{}/graph.json", name), one.json);
    for (const auto& [uid, bytes] : files)
      write(fmt::format("cases/{}/tensor{}.bin", name, uid),
            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  constexpr int kCases = 92;  // twice through the pointwise modes
  constexpr auto kFinite = parity::GraphCase::Values::kFinite;
  for (const std::string& operation : parity::operation_names()) {
    for (int number = 0; number < kCases; ++number) {
      const parity::GraphCase one(operation, 1, number, kFinite);
      save(fmt::format("{}{}", operation, number), one, one.run(*dnn::cpu_engine()));
    }
  }
  const parity::GraphCase spoiled("matmul", 1, 3, kFinite);
  parity::TensorFiles outputs = spoiled.run(*dnn::cpu_engine());
  outputs.begin()->second[3] ^= std::byte{1};  // one part in 2^28
  save("spoiled", spoiled, outputs);

  EXPECT_THAT(
      execute({python, source_folder() / "tests/dnn/pytorch_oracle.py", "cases"}),
      exits(0, {"spoiled differs", fmt::format("\n{} agree", kCases * parity::operation_names().size())}));
}

TEST_F(Operations, AVirtualTensorIsRoundedToItsType) {
  base::Json root = mapped("identity", {3});
  root["tensors"].push_back(root["tensors"][1]);
  root["tensors"][2].update({{"uid", 2}, {"virtual", true}, {"data_type", "bfloat16"}});
  root["nodes"].push_back(root["nodes"][0]);
  root["nodes"][0]["outputs"]["out_0_tensor_uid"] = root["nodes"][1]["inputs"]["in_0_tensor_uid"] = 2;
  // Rounding through fp32 would make the last a tie, and so 256.
  EXPECT_THAT(result_of(root, {{257, 259, 257 + 1e-9}}), ElementsAre(256, 260, 258));
}

TEST_F(Operations, GapsAreNeitherReadNorWritten) {
  base::Json root = mapped("neg", {2});
  root["tensors"][0]["strides"] = {2};
  root["tensors"][1]["strides"] = {3};
  EXPECT_THAT(result_of(root, {{1, NAN, 2}}), ElementsAre(-1, -7, -7, -2));
}

TEST_F(Operations, ABackwardNodeUsesTheStatisticsThatItIsGiven) {
  const graph::Dims x = {2, 1, 1};
  const graph::Dims channel = {1, 1, 1};
  const base::Json root =
      one_node("BatchnormBackwardAttributes",
               {{"dy", x}, {"x", x}, {"scale", channel}, {"mean", channel}, {"inv_variance", channel}},
               {{"dscale", channel}, {"dx", x}, {"dbias", channel}});
  EXPECT_THAT(result_of(root, {{1, 10}, {3, 5}, {1}, {1}, {2}}),
              ElementsAre(1 * (3 - 1) * 2 + 10 * (5 - 1) * 2));
}

TEST_F(Operations, AVarianceSurvivesALargeMean) {
  const base::Json root =
      one_node("LayernormAttributes", {{"x", {1, 2}}, {"scale", {2}}, {"bias", {2}}, {"epsilon", {1}}},
               {{"y", {1, 2}}}, R"({"normalized_dim_count": 1})");
  EXPECT_THAT(result_of(root, {{1e15 - 2, 1e15 + 2}, {1, 1}, {0, 0}, {0}}), ElementsAre(-1, 1));
}

TEST_F(Operations, AttentionWithoutAScaleUsesOne) {
  const base::Json root =
      one_node("SdpaAttributes", {{"q", {1, 1, 1, 4}}, {"k", {1, 1, 2, 4}}, {"v", {1, 1, 2, 1}}},
               {{"o", {1, 1, 1, 1}}}, R"({"attributes": {}})");
  EXPECT_THAT(result_of(root, {{1, 0, 0, 0}, {std::log(3), 0, 0, 0, 0, 0, 0, 0}, {1, 0}}),
              ElementsAre(testing::DoubleEq(0.75)));
}

TEST_F(Operations, KeysBeyondTheLengthAreNeverRead) {
  const base::Json root = one_node("SdpaAttributes",
                                   {{"q", {2, 1, 1, 1}},
                                    {"k", {2, 1, 2, 1}},
                                    {"v", {2, 1, 2, 1}},
                                    {"seq_len_q", {2, 1, 1, 1}},
                                    {"seq_len_kv", {2, 1, 1, 1}}},
                                   {{"o", {2, 1, 1, 1}}}, R"({"attributes": {}})");
  const Values first_only = {5, NAN, NAN, NAN};
  EXPECT_THAT(result_of(root, {{1, 1}, first_only, first_only, {1, 1}, {1, 0}}), ElementsAre(5, 0));
  EXPECT_THAT([&] { result_of(root, {{1, 1}, first_only, first_only, {1, 1}, {1, 3}}); },
              testing::ThrowsMessage<Error>(HasSubstr("seq_len_kv is 3 for batch 1")));
}

TEST_F(Operations, DataThatHasNoResultIsAnError) {
  const auto fails = [](const char* text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); };
  const base::Json gather =
      one_node("GatherAttributes", {{"x", {2}}, {"indices", {1}}}, {{"y", {1}}}, R"({"axis": 0})");
  EXPECT_THAT([&] { result_of(gather, {{1, 2}, {2}}); }, fails("indices holds 2"));
  EXPECT_THAT([&] { result_of(gather, {{1, 2}, {0.5}}); }, fails("no index"));
  EXPECT_THAT([&] { result_of(with(gather, "/tensors/2/data_type", R"("int64")"), {{1e16, 2}, {0}}); },
              fails("2^53"));
  const base::Json quantize = one_node("BlockScaleQuantizeAttributes", {{"x", {2}}},
                                       {{"y", {2}}, {"scale", {1}}}, R"({"block_size": 2})");
  EXPECT_THAT([&] { result_of(quantize, {{1, -INFINITY}}); }, fails("NaN or infinity"));
  const base::Json unpool = one_node(
      "ResampleBwdAttributes", {{"dy", {1, 1, 2}}, {"index", {1, 1, 2}}}, {{"dx", {1, 1, 4}}},
      R"({"resample_mode": "maxpool", "window": [2], "stride": [2], "pre_padding": [0], "post_padding": [0]})");
  EXPECT_THAT(result_of(unpool, {{5, 6}, {1, -1}}), ElementsAre(0, 5, 0, 0));
  EXPECT_THAT([&] { result_of(unpool, {{5, 6}, {2, 2}}); }, fails("outside its window"));
}

TEST_F(Operations, AttentionInSeveralSlabsGivesEachHeadItsOwnResult) {
  if (kIsSanitized) GTEST_SKIP() << "10^8 scores";
  constexpr int64_t kRows = 256;
  constexpr int64_t kKeys = 8192;
  const auto attention = [&](int64_t batch, int64_t heads, int64_t key_heads, int64_t value_heads) {
    return one_node("SdpaAttributes",
                    {{"q", {batch, heads, kRows, 1}},
                     {"k", {batch, key_heads, kKeys, 1}},
                     {"v", {batch, value_heads, kKeys, 1}}},
                    {{"o", {batch, heads, kRows, 1}}}, R"({"attributes": {}})");
  };
  const auto waves = [](int64_t count, double step) {
    Values values(count);
    for (int64_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<double>(i) * step);
    return values;
  };
  const auto part = [](const Values& values, int64_t number, int64_t length) {
    return Values(values.begin() + number * length, values.begin() + (number + 1) * length);
  };
  const Values q = waves(kRows * 2 * 24, 0.7);
  const Values k = waves(kKeys * 2 * 4, 1.1);
  const Values v = waves(kKeys * 2 * 6, 1.3);
  const Values whole = result_of(attention(2, 24, 4, 6), {q, k, v});  // in slabs of 12 heads
  for (const int head : {11, 12, 19, 24, 47}) {
    EXPECT_EQ(part(whole, head, kRows),
              result_of(attention(1, 1, 1, 1),
                        {part(q, head, kRows), part(k, head / 6, kKeys), part(v, head / 4, kKeys)}));
  }
}

TEST_F(Operations, WhatCannotRunIsRefusedOrAnError) {
  const auto fails = [](const char* text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); };
  EXPECT_THAT([] { result_of(mapped("gen_index", {1}), {{1}}); }, fails("not supported: nodes[0]"));
  EXPECT_THAT([] { result_of(mapped("neg", {2}), {{1}}); }, fails("the tensor in_0 needs 16 bytes"));
  base::Json huge =
      one_node("ReductionAttributes", {{"in", {int64_t{1} << 44}}}, {{"out", {1}}}, R"({"mode": "add"})");
  huge["tensors"][0]["strides"] = {0};
  EXPECT_THAT([&] { result_of(huge, {{1}}); }, fails("MB of working memory"));
  EXPECT_THAT([] { dnn::open_engine("cdua"); }, fails("did you mean 'cuda'"));
}

}  // namespace
}  // namespace twinproof::test::engines
