#include "graph/token_nodes.h"

#include <fmt/format.h>

#include "numeric/element.h"
#include "numeric/integer.h"

namespace twinproof::graph {
namespace {

/// A negative axis counts from the end.
int axis_of(const NodeReading& n, std::optional<int64_t> fallback) {
  const int64_t rank = std::ssize(n.dims("x"));
  const int64_t axis = n.fields.whole("axis", fallback);
  if (axis < -rank || axis >= rank) invalid(fmt::format("axis is {} and x is {}", axis, shown(n.dims("x"))));
  return static_cast<int>((axis + rank) % rank);
}

void check_blocks(const NodeReading& n, const Dims& block) {
  if (std::ranges::min(block) < 1 || std::ranges::max(block) > kMostElements)
    invalid("block_size is " + shown(block));
  Dims blocks = n.dims("x");
  n.expect("y", blocks);
  for (size_t axis = 0; axis < blocks.size(); ++axis)
    blocks[axis] = numeric::ceil_div(blocks[axis], block[axis]);
  n.expect("scale", blocks);
}

/// Returns the number of tokens.
int64_t check_groups(const NodeReading& n, const std::string& weight) {
  for (const std::string port : {"token", "first_token_offset"}) expect_rank(n, port, 3, 3);
  expect_rank(n, weight, 3, 3);
  const int64_t groups = n.dims("first_token_offset")[0];
  n.expect("token", {1, n.dims("token")[1], n.dims(weight)[1]});
  n.expect("first_token_offset", {groups, 1, 1});
  if (groups % n.dims(weight)[0] != 0)
    invalid(fmt::format("{} groups are no multiple of {} experts", groups, n.dims(weight)[0]));
  return n.dims("token")[1];
}

}  // namespace

Operation read_gather(const NodeReading& n) {
  const int axis = axis_of(n, std::nullopt);
  Dims y = n.dims("x");
  y.insert(y.erase(y.begin() + axis), n.dims("indices").begin(), n.dims("indices").end());
  n.expect("y", y);
  return Gather{axis};
}

Operation read_rope(const NodeReading& n) {
  Dims angles = n.dims("x");
  n.expect("y", angles);
  const int64_t width = angles.back();
  const int64_t given = n.fields.whole("rope_dim", 0);
  const int64_t count = given == 0 ? width : given;
  if (count < 0 || count % 2 != 0 || count > width)
    invalid(fmt::format("it turns {} of {} columns, which must be an even number of them", count, width));
  const int64_t first = n.fields.whole("rope_offset_ext", width - count);
  if (first < 0 || first > width - count) invalid(fmt::format("rope_offset_ext is {}", first));
  angles.back() = count;
  expect_broadcast(n, "freqs", angles);
  if (n.dims("freqs").back() != count) n.expect("freqs", angles);
  return Rope{single(n.fields, "output_scale", 1), first, count};
}

Operation read_softmax(const NodeReading& n) {
  Dims rows = n.dims("p");
  n.expect("s", rows);
  rows.back() = 1;
  n.expect("stats", rows);
  return Softmax{n.fields.flag("stats_use_log2")};
}

Operation read_grouped_matmul(const NodeReading& n) {
  using enum GroupedMatmul::Mode;
  const int64_t tokens = check_groups(n, "weight");
  const GroupedMatmul matmul{mode_named<GroupedMatmul::Mode>(n.fields, "mode", {"none", "gather", "scatter"}),
                             n.fields.whole("top_k", 0)};
  if (matmul.mode != kNone && !n.has("token_index")) invalid("this mode needs token_index");
  if (matmul.mode == kScatter && (!n.has("token_ks") || matmul.top_k < 1 || matmul.top_k > INT16_MAX))
    invalid("scatter needs token_ks, and a top_k from 1 to 32767");
  const int64_t rows = matmul.mode == kGather ? n.tensor("token_index").elements() : tokens;
  for (const char* port : {"token_index", "token_ks"}) {
    if (matmul.mode != kNone) n.expect(port, {1, rows, 1});
  }
  expect_rank(n, "output", 3, 3);
  n.expect("output", {1, matmul.mode == kScatter ? n.dims("output")[1] : rows, n.dims("weight")[2]});
  return matmul;
}

Operation read_grouped_matmul_backward(const NodeReading& n) {
  const int64_t tokens = check_groups(n, "dweight");
  n.expect("first_token_offset", {n.dims("dweight")[0], 1, 1});
  n.expect("doutput", {1, tokens, n.dims("dweight")[2]});
  return GroupedMatmul{GroupedMatmul::Mode::kBackward};
}

Operation read_dequantize(const NodeReading& n) {
  Dims block = n.fields.wholes("block_size");
  const size_t rank = n.dims("x").size();
  if (block.size() > rank)
    invalid(fmt::format("block_size is {} and x is {}", shown(block), shown(n.dims("x"))));
  block.insert(block.begin(), rank - block.size(), 1);
  check_blocks(n, block);
  return Dequantize{block, n.fields.flag("is_negative_scale")};
}

Operation read_quantize(const NodeReading& n) {
  if (n.fields.flag("transpose")) unsupported("transpose");
  const Quantize quantize{axis_of(n, -1), n.fields.whole("block_size")};
  Dims block(n.dims("x").size(), 1);
  block[quantize.axis] = quantize.block;
  check_blocks(n, block);
  for (const char* port : {"y", "scale"}) {
    const Tensor& tensor = n.tensor(port);
    if (tensor.type && !numeric::info_of(*tensor.type).is_float())
      unsupported(fmt::format("{} in {}", port, tensor.data_type));
  }
  return quantize;
}

}  // namespace twinproof::graph
