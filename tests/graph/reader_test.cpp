#include <gmock/gmock.h>

#include "support/graphs.h"
#include "twinproof/error.h"

namespace twinproof::test::graph_reader {
namespace {

using base::Json;
using graph::read_graph;
using testing::HasSubstr;

/// Sets the value at a JSON pointer.
struct Change {
  const char* place;
  const char* value;
  const char* message;

  Json in(const Json& root) const { return with(root, place, value); }
};

Json sum() {
  return one_node("PointwiseAttributes", {{"in_0", {2, 3}}, {"in_1", {3}}}, {{"out_0", {2, 3}}},
                  R"({"inputs": {"operation": "add"}})");
}

Json convolution() {
  return one_node("ConvolutionFwdAttributes", {{"x", {1, 4, 9}}, {"w", {6, 2, 3}}}, {{"y", {1, 6, 4}}},
                  R"({"parameters": {"conv_mode": "CROSS_CORRELATION", "stride": [2], "dilation": [1],
                                     "pre_padding": [0], "post_padding": [0]}})");
}

Json attention() {
  return one_node("SdpaAttributes", {{"q", {1, 4, 3, 8}}, {"k", {1, 2, 5, 8}}, {"v", {1, 1, 5, 2}}},
                  {{"o", {1, 4, 3, 2}}}, R"({"attributes": {"causal_mask": true}})");
}

void expect_objections(const Json& sound, std::string graph::Graph::* kind,
                       const std::vector<Change>& changes) {
  EXPECT_EQ(read_graph(sound).invalid + read_graph(sound).unsupported, "");
  for (const Change& change : changes)
    EXPECT_THAT(read_graph(change.in(sound)).*kind, HasSubstr(change.message)) << change.place;
}

TEST(GraphReader, WhatIsNoGraphIsAnErrorWithItsPlace) {
  for (const Change& change : std::vector<Change>{
           {"", "[]", "the graph must be an object"},
           {"/nodes", "null", "nodes is missing"},
           {"/tensors/0/dims", "[4294967296, 4294967296]", "tensors[0].dims overflow"},
           {"/tensors/0/dims", "[2, 18446744073709551615]", "tensors[0].dims must be a list of whole"},
           {"/tensors/0/dims", "[2, 0]", "tensors[0].dims must each be at least 1"},
           {"/tensors/0/dims", "[1, 1, 1, 1, 1, 1, 1, 2, 3]", "tensors[0].dims must have 1 to 8"},
           {"/tensors/0/strides", "[9223372036854775807, 1]", "tensors[0].strides overflow"},
           {"/tensors/0/strides", "[-3, 1]", "tensors[0].strides must not be negative"},
           {"/tensors/0/strides", "[1]", "tensors[0].strides must have an entry for each"},
           {"/tensors/1/uid", "0", "tensors[1].uid repeats uid 0"},
           {"/tensors/1/data_type", R"("flaot")", "did you mean 'float'"},
           {"/tensors/1/value_type", R"("Float32Value")", "tensors[1].value is missing"},
           {"/nodes/0/inputs/in_1_tensor_uid", "7",
            "nodes[0].inputs.in_1_tensor_uid names the unknown uid 7"},
           {"/nodes/0/inputs/in_0_tensor_uid", "null", "nodes[0] lacks in_0_tensor_uid"},
           {"/nodes/0/inputs/in_0_tensor_uid", "2", "the nodes form a cycle"},
           {"/nodes/1", R"({"type": "X", "inputs": {}, "outputs": {"y_tensor_uid": 2}})",
            "both write uid 2"}})
    EXPECT_THAT([&] { read_graph(change.in(sum())); },
                testing::ThrowsMessage<Error>(HasSubstr(change.message)));
}

TEST(GraphReader, ShapesThatDisagreeMakeItInvalid) {
  expect_objections(sum(), &graph::Graph::invalid,
                    {{"/tensors/1/dims", "[2]", "in_1 is [2], which does not broadcast to [2,3]"},
                     {"/nodes/0/inputs/operation", R"("exp")", "exp takes 1 operand"},
                     {"/tensors/0/virtual", "true", "it is virtual, but no node writes it"},
                     {"/tensors/2/virtual", "true", "no node writes a tensor that is not virtual"}});
  expect_objections(convolution(), &graph::Graph::invalid,
                    {{"/tensors/1/dims", "[6, 3, 3]", "make no whole groups"},
                     {"/tensors/2/dims", "[1, 6, 5]", "y is [1,6,5], but must be [1,6,4]"},
                     {"/nodes/0/parameters/stride", "[0]", "stride is [0], which is under 1"},
                     {"/nodes/0/parameters/pre_padding", "[-1]", "which is under 0"},
                     {"/nodes/0/parameters/dilation", "[5]", "larger than the padded input"}});
  expect_objections(attention(), &graph::Graph::invalid,
                    {{"/tensors/1/dims", "[1, 3, 5, 8]", "must divide those of q"},
                     {"/nodes/0/attributes/causal_mask_bottom_right", "true", "are both set"}});
}

TEST(GraphReader, WhatTheEnginesLackIsNamedAndNeverIgnored) {
  expect_objections(sum(), &graph::Graph::unsupported,
                    {{"/nodes/0/type", R"("GdnAttributes")", "nodes[0] (GdnAttributes)"},
                     {"/nodes/0/inputs/operation", R"("gen_index")", "operation 'gen_index'"},
                     {"/tensors/0/data_type", R"("int4")", "the type int4"},
                     {"/tensors/0/reordering", R"("F16x16")", "the attribute tensors[0].reordering"},
                     {"/nodes/0/alpha", "2", "the attribute nodes[0].alpha"},
                     {"/nodes/0/in_2_tensor_uid", "1", "the attribute nodes[0].in_2_tensor_uid"},
                     {"/nodes/0/inputs/saturates", "false", "the attribute nodes[0].inputs.saturates"},
                     {"/tensors/2/strides", "[2, 1]", "output strides that overlap"}});
  expect_objections(
      attention(), &graph::Graph::unsupported,
      {{"/nodes/0/inputs/cu_seq_len_q_tensor_uid", "0", "the port cu_seq_len_q"},
       {"/nodes/0/attributes/softcap", "0.5", "the attribute nodes[0].attributes.softcap"},
       {"/nodes/0/attributes/cap_tensor_uid", "0", "the attribute nodes[0].attributes.cap_tensor_uid"},
       {"/nodes/0/attributes/padding_mask", "true", "padding_mask without the lengths"},
       {"/nodes/0/attributes/dropout_probability", "0.1", "dropout_probability without rng_dump"},
       {"/tensors/0/ragged_offset_tensor_uid", "1", "a ragged tensor like q"}});
  EXPECT_EQ(read_graph(with(attention(), "/nodes/0/attributes/softcap", "null")).unsupported, "");
}

TEST(GraphReader, EitherOrderOfARaggedTensorsAxesIsRead) {
  const auto heads_and_rows = [](const graph::Dims& dims, int multiplier) {
    Json root = one_node("Other", {{"x", dims}, {"offsets", {3}}}, {{"y", {1}}});
    root["tensors"][0].update({{"ragged_offset_tensor_uid", 1}, {"ragged_offset_multiplier", multiplier}});
    const graph::Dims read = read_graph(root).tensors.at(0).dims;
    return std::pair<int, int>(read[1], read[2]);
  };
  EXPECT_EQ(heads_and_rows({2, 5, 3, 8}, 1), std::pair(3, 5));
  EXPECT_EQ(heads_and_rows({2, 5, 1, 8}, 8), std::pair(1, 5));
  EXPECT_EQ(heads_and_rows({2, 5, 1, 8}, 40), std::pair(5, 1));
  EXPECT_EQ(heads_and_rows({2, 1, 3, 8}, 24), std::pair(3, 1));
  EXPECT_EQ(heads_and_rows({2, 1, 3, 8}, 8), std::pair(1, 3));
}

TEST(GraphReader, ABakedValueIsRoundedToItsTensorsType) {
  for (const auto& [type, value] :
       {std::pair{"bfloat16", 260.0}, {"int32", 259}, {"fp4_e2m1", 6}, {"fp8_e8m0", 256}}) {
    Json root = sum();
    root["tensors"][1].update({{"value", 259.25}, {"value_type", "Float32Value"}, {"data_type", type}});
    EXPECT_EQ(read_graph(root).tensors.at(1).value, value) << type;
  }
}

TEST(GraphReader, AKeyThatOnlyStartsLikeAPortIsNone) {
  const Json root = with(sum(), "/nodes/0/inputs/in_1_tensor_uid_old", "0");
  EXPECT_EQ(read_graph(root).nodes.at(0).inputs.at("in_1"), 1);
  EXPECT_THAT(graph::unknown_keys(root), testing::ElementsAre("nodes[0].inputs.in_1_tensor_uid_old"));
}

TEST(GraphReader, NodesRunAfterTheirWritersAndUnknownKeysAreListed) {
  Json root = sum();
  root["tensors"].push_back(root["tensors"][2]);
  root["tensors"][3].update({{"uid", 9}, {"stride", 1}});
  Json later = root["nodes"][0];
  later.merge_patch({{"inputs", {{"in_0_tensor_uid", 2}}}, {"outputs", {{"out_0_tensor_uid", 9}}}});
  root["nodes"].insert(root["nodes"].begin(), later);
  EXPECT_EQ(read_graph(root).nodes.back().outputs.at("out_0"), 9);
  EXPECT_THAT(graph::unknown_keys(root), testing::ElementsAre("tensors[3].stride"));
}

}  // namespace
}  // namespace twinproof::test::graph_reader
