// Gather, Rope, Softmax, the grouped matmul and block scaling. Draws are sequenced by statements.
#include <algorithm>
#include <numeric>

#include "kernels/parity/graph_maker.h"
#include "numeric/integer.h"

namespace twinproof::parity {

using graph::Dims;
using graph::Uid;

Uid add_gather(GraphMaker& g) {
  Dims dims = g.sizes(g.between(1, 3), 9);
  const Dims shape = g.sizes(g.between(1, 2), 7);
  const int64_t axis = g.between(0, std::ssize(dims) - 1);
  const Uid x = g.tensor("x", dims);
  const Uid indices = g.indices("indices", shape, g.draws(graph::product_of(shape), dims[axis]));
  dims.insert(dims.erase(dims.begin() + axis), shape.begin(), shape.end());
  const Uid y = g.tensor("y", dims);
  if (g.one_in(4)) g.set_type(y, "int64");
  g.node("GatherAttributes", {{"x", x}, {"indices", indices}}, {{"y", y}}, {{"axis", axis}});
  g.keep_finite();
  return y;
}

Uid add_rope(GraphMaker& g) {
  Dims dims = g.sizes(g.between(1, 3), 5);
  Dims angles = g.with_ones(dims);
  angles.push_back(2 * g.size(8));
  const int64_t spare = g.between(0, 5);
  dims.push_back(angles.back() + spare);
  base::Json keys = {{"output_scale", g.one_of({1.0, 0.375})}, {"rope_dim", spare == 0 ? 0 : angles.back()}};
  if (g.one_in(2)) keys["rope_offset_ext"] = g.between(0, spare);
  const Uid y = g.tensor("y", dims);
  g.node("RopeAttributes", {{"x", g.tensor("x", dims)}, {"freqs", g.tensor("freqs", angles)}}, {{"y", y}},
         keys);
  return y;
}

Uid add_softmax(GraphMaker& g) {
  Dims dims = g.sizes(g.between(1, 4), 4);
  if (g.number() % 4 == 3) dims.back() = g.one_of({129, 300});
  const Uid p = g.tensor("p", dims);
  GraphMaker::Ports outputs = {{"s", g.tensor("s", dims)}};
  dims.back() = 1;
  if (g.one_in(2)) outputs["stats"] = g.tensor("stats", dims);
  g.node("SoftmaxAttributes", {{"p", p}}, outputs, {{"stats_use_log2", g.one_in(2)}});
  return outputs["s"];
}

Uid add_grouped_matmul(GraphMaker& g) {
  const std::string mode = std::array{"none", "gather", "scatter", ""}.at(g.number() % 4);
  const Dims weight = {g.size(4), g.size(20), g.size(20)};
  const int64_t tokens = g.size(40);
  const int64_t rows = mode == "gather" ? g.size(40) : tokens;
  Dims offsets = g.draws(weight[0] * (mode.empty() ? 1 : g.between(1, 2)), rows + 1);
  if (mode.empty() || g.one_in(2)) offsets[0] = 0;
  std::ranges::sort(offsets);
  GraphMaker::Ports inputs = {
      {"token", g.tensor("token", {1, tokens, weight[1]})},
      {"first_token_offset", g.indices("offsets", {std::ssize(offsets), 1, 1}, offsets)}};
  const Uid experts = g.tensor("weight", weight);
  if (mode.empty()) {
    inputs["doutput"] = g.tensor("doutput", {1, tokens, weight[2]});
    g.node("MoeGroupedMatmulBwdAttributes", inputs, {{"dweight", experts}});
    return experts;
  }
  inputs["weight"] = experts;
  const int64_t top_k = g.between(1, 3);
  const int64_t targets = mode == "scatter" ? rows + g.between(0, 4) : rows;
  if (mode == "gather") inputs["token_index"] = g.indices("sources", {1, rows, 1}, g.draws(rows, tokens));
  if (mode == "scatter") {
    Dims places(targets);
    std::iota(places.begin(), places.end(), 0);
    for (int64_t i = targets - 1; i > 0; --i) std::swap(places[i], places[g.between(0, i)]);
    places.resize(rows);
    Dims choices = places;
    for (int64_t& choice : choices) choice %= top_k;
    for (int64_t& place : places) place /= top_k;
    inputs["token_index"] = g.indices("targets", {1, rows, 1}, places);
    inputs["token_ks"] = g.indices("choices", {1, rows, 1}, choices);
  }
  const Uid output = g.tensor("output", {1, targets, weight[2]});
  g.node("MoeGroupedMatmulAttributes", inputs, {{"output", output}}, {{"mode", mode}, {"top_k", top_k}});
  return output;
}

/// A third of the cases quantize, a third dequantize, and the others do one after the other.
Uid add_block_scale(GraphMaker& g) {
  const int64_t rank = g.between(1, 3);
  const Dims dims = g.sizes(rank, 40 / rank);
  const int64_t axis = g.between(0, rank - 1);
  Dims block(rank - axis, 1);
  block[0] = g.one_of({1, 3, 16, 32});
  if (g.number() % 3 == 1) block.back() = g.between(1, 4);
  Dims blocks = dims;
  for (int64_t i = axis; i < rank; ++i) blocks[i] = numeric::ceil_div(dims[i], block[i - axis]);
  const Uid codes = g.tensor("codes", dims);
  g.set_type(codes, g.one_of({"fp4_e2m1", "fp6_e2m3", "fp6_e3m2", "fp8_e4m3", "fp8_e5m2"}));
  const Uid scale = g.tensor("+scale", blocks);
  g.set_type(scale, g.one_of({"fp8_e8m0", "fp8_e8m0", "fp8_e4m3", "half", "float"}));
  if (g.number() % 3 != 1) {
    g.keep_finite();
    g.node("BlockScaleQuantizeAttributes", {{"x", g.tensor("x", dims)}}, {{"y", codes}, {"scale", scale}},
           {{"block_size", block[0]}, {"axis", axis}});
    if (g.number() % 3 == 0) return codes;
    if (g.one_in(2)) g.make_virtual(codes);
  }
  const Uid y = g.tensor("y", dims);
  g.node("BlockScaleDequantizeAttributes", {{"x", codes}, {"scale", scale}}, {{"y", y}},
         {{"block_size", block}, {"is_negative_scale", g.one_in(5)}});
  return y;
}

}  // namespace twinproof::parity
