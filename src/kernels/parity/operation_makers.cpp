// The shapes and attributes that the gate tries. Now and then a size passes the end of a tile (128 to 256),
// of a chain (128) or of a block (4096). Draws are sequenced by statements and braces, never by arguments.
#include <algorithm>

#include "kernels/parity/graph_maker.h"

namespace twinproof::parity {
namespace {

using base::Json;
using graph::Dims;
using graph::Uid;

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// Small, but for one axis in some cases.
Dims shape_with_a_long_axis(GraphMaker& g, int64_t rank) {
  Dims dims = g.sizes(rank, rank > 3 ? 4 : 7);
  if (g.number() > 4 && g.one_in(3)) {
    const int64_t length =
        graph::product_of(dims) < 40 ? g.one_of({129, 4096, 4097, 9000}) : g.between(100, 150);
    dims[g.between(0, rank - 1)] = length;
  }
  return dims;
}

Dims broadcast_to(GraphMaker& g, const Dims& dims) {
  if (g.one_in(2)) return dims;
  return g.with_ones(Dims(dims.begin() + g.between(0, std::ssize(dims) - 1), dims.end()));
}

Uid pointwise_after(GraphMaker& g, Uid first, size_t mode) {
  constexpr std::pair<const char*, int> kModes[] = {
#define TWINPROOF_POINTWISE(mode, name, operands) {name, operands},
#include "graph/pointwise.inc"
#undef TWINPROOF_POINTWISE
  };
  const auto [name, operands] = kModes[mode % std::size(kModes)];
  const Dims dims = g.dims_of(first);
  GraphMaker::Ports inputs = {{"in_0", first}};
  for (int i = 1; i < operands; ++i)
    inputs["in_" + std::to_string(i)] = g.tensor("operand", broadcast_to(g, dims));
  Json attributes = {{"operation", name}};
  for (const char* key :
       {"relu_lower_clip_slope", "relu_upper_clip", "swish_beta", "elu_alpha", "softplus_beta"}) {
    if (g.one_in(2)) attributes[key] = g.one_of({0.25, 1.5, 12.0});
  }
  if (g.one_in(2)) attributes["relu_lower_clip"] = -0.5;
  const Uid out = g.tensor("out", dims);
  g.node("PointwiseAttributes", inputs, {{"out_0", out}}, {{"inputs", attributes}});
  return out;
}

Uid add_pointwise(GraphMaker& g) {
  return pointwise_after(g, g.tensor("in", g.sizes(g.between(1, 4), 12)), g.number());
}

Uid add_reduction(GraphMaker& g) {
  constexpr std::array kModes = {"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"};
  const std::string mode = kModes[g.number() % kModes.size()];
  const int64_t rank = g.between(1, 5);
  const Dims dims = mode.starts_with("mul") ? g.sizes(rank, 3) : shape_with_a_long_axis(g, rank);
  const Uid out = g.tensor("out", g.with_ones(dims));
  g.node("ReductionAttributes", {{"in", g.tensor("in", dims)}}, {{"out", out}}, {{"mode", mode}});
  return out;
}

/// Draws the windows, and the spatial sizes on both sides of them.
struct Sliding {
  Dims window, in, out;
  Json keys;

  Sliding(GraphMaker& g, int64_t axes, int64_t most, bool is_convolution) {
    for (int64_t axis = 0; axis < axes; ++axis) {
      const int64_t size = g.between(1, axes > 2 ? 2 : 4);
      const int64_t stride = g.one_of({1, 1, 2, 3, 4});
      const int64_t dilation = is_convolution ? g.one_of({1, 1, 2, 3}) : 1;
      const int64_t pre = g.between(0, is_convolution ? size : size - 1);
      const int64_t post = g.between(0, is_convolution ? size : size - 1);
      const int64_t reach = (size - 1) * dilation + 1;
      window.push_back(size);
      in.push_back(std::max(g.size(most), reach - pre - post));
      out.push_back((in.back() + pre + post - reach) / stride + 1);
      keys["stride"].push_back(stride);
      keys["pre_padding"].push_back(pre);
      keys["post_padding"].push_back(post);
      keys[is_convolution ? "dilation" : "window"].push_back(is_convolution ? dilation : size);
    }
  }
};

Uid add_convolution(GraphMaker& g) {
  const int64_t axes = g.between(1, 3);
  const bool is_long = g.number() > 8 && axes == 1 && g.one_in(2);
  Sliding sliding(g, axes, is_long ? 9000 : 24 / axes, true);
  sliding.keys["conv_mode"] = g.one_in(4) ? "CONVOLUTION" : "CROSS_CORRELATION";
  const int64_t images = g.size(3);
  const int64_t groups = g.one_of({1, 1, 2, 3});
  const int64_t channels = g.size(is_long ? 3 : 24);
  const int64_t filters = g.size(is_long ? 3 : 24);
  const Uid x = g.tensor("x", joined({images, groups * channels}, sliding.in));
  const Uid w = g.tensor("w", joined({groups * filters, channels}, sliding.window));
  const Uid y = g.tensor("y", joined({images, groups * filters}, sliding.out));
  const Json rest = {{"parameters", sliding.keys}};
  switch (g.number() % 3) {
    case 0:
      g.node("ConvolutionFwdAttributes", {{"x", x}, {"w", w}}, {{"y", y}}, rest);
      return y;
    case 1:
      g.node("ConvolutionBwdAttributes", {{"dy", y}, {"w", w}}, {{"dx", x}}, rest);
      return x;
    default:
      g.node("ConvolutionWrwAttributes", {{"dy", y}, {"x", x}}, {{"dw", w}}, rest);
      return w;
  }
}

Uid add_pooling(GraphMaker& g) {
  constexpr std::array kModes = {"maxpool", "avgpool_exclude_padding", "avgpool_include_padding"};
  const int64_t axes = g.between(1, 3);
  Sliding sliding(g, axes, 30 / axes, false);
  sliding.keys["resample_mode"] = kModes[g.number() % 3];
  sliding.keys["padding_mode"] = g.number() % 6 == 0 ? "neg_inf_pad" : "zero_pad";
  const Dims front = g.sizes(2, 4);
  const Uid y = g.tensor("y", joined(front, sliding.out));
  g.node("ResampleFwdAttributes", {{"x", g.tensor("x", joined(front, sliding.in))}}, {{"y", y}},
         sliding.keys);
  return y;
}

/// The gradient of a maximum takes its index from a forward node.
Uid add_pooling_backward(GraphMaker& g) {
  constexpr std::array kModes = {"maxpool", "maxpool", "avgpool_exclude_padding", "avgpool_include_padding"};
  const int64_t axes = g.between(1, 3);
  Sliding sliding(g, axes, 20 / axes, false);
  sliding.keys["resample_mode"] = kModes[g.number() % 4];
  sliding.keys["padding_mode"] = g.number() % 4 == 0 ? "neg_inf_pad" : "zero_pad";
  const Dims front = g.sizes(2, 3);
  GraphMaker::Ports inputs = {{"dy", g.tensor("dy", joined(front, sliding.out))}};
  if (g.number() % 4 < 2) {
    const Uid index = inputs["index"] = g.tensor("index", joined(front, sliding.out));
    g.set_type(index, "int32");
    const Uid x = g.tensor("x", joined(front, sliding.in));
    g.node("ResampleFwdAttributes", {{"x", x}},
           {{"y", g.tensor("y", joined(front, sliding.out))}, {"index", index}}, sliding.keys);
  }
  const Uid dx = g.tensor("dx", joined(front, sliding.in));
  g.node("ResampleBwdAttributes", inputs, {{"dx", dx}}, sliding.keys);
  return dx;
}

Uid add_matmul(GraphMaker& g) {
  Dims sizes = g.sizes(3, 40);  // M, N, K
  Dims a, b, c;
  if (g.number() % 8 == 5) {
    sizes = {g.between(12, 14), g.between(1, 20), g.one_of({255, 257, 4096, 4097, 8200})};
  } else if (g.number() % 4 == 3) {
    sizes[0] = g.one_of({127, 128, 129, 193});
    sizes[1] = g.one_of({12, 128, 130, 257});
  } else {
    c = g.sizes(g.between(0, 3), 2);
    a = b = c;
    for (size_t axis = 0; axis < c.size(); ++axis) {
      c[axis] *= g.between(1, 2);
      (g.one_in(2) ? a : b)[axis] = c[axis];
    }
  }
  const Uid out = g.tensor("c", joined(c, {sizes[0], sizes[1]}));
  g.node("MatmulAttributes",
         {{"a", g.tensor("a", joined(a, {sizes[0], sizes[2]}))},
          {"b", g.tensor("b", joined(b, {sizes[2], sizes[1]}))}},
         {{"c", out}});
  return out;
}

Json attention_band(GraphMaker& g) {
  switch (g.between(0, 4)) {
    case 0:
      return Json::object();
    case 1:
      return {{g.one_of({"causal_mask", "causal_mask_bottom_right"}), true}};
    default:
      return {{"diagonal_alignment", g.one_of({"TOP_LEFT", "BOTTOM_RIGHT"})},
              {"left_bound", g.one_of({-1, 1, 5, 40})},
              {"right_bound", g.one_of({-1, 0, 0, 3})}};
  }
}

Uid add_sdpa(GraphMaker& g) {
  const bool is_long = g.number() % 4 == 3;
  const int64_t batch = is_long ? 1 : g.size(2);
  const int64_t heads = is_long ? g.size(2) : g.one_of({1, 2, 4, 6});
  const auto divisor_of_heads = [&] {
    const int64_t count = g.between(1, heads);
    return heads % count == 0 ? count : 1;
  };
  Dims lengths = g.sizes(2, 30);
  if (is_long) lengths = g.one_of({Dims{257, 140}, Dims{3, 4200}, Dims{290, 300}});
  const Dims widths = !is_long && g.one_in(8) ? Dims{256, g.one_of({192, 256})} : g.sizes(2, 20);
  GraphMaker::Ports inputs = {{"q", g.tensor("q", {batch, heads, lengths[0], widths[0]})},
                              {"k", g.tensor("k", {batch, divisor_of_heads(), lengths[1], widths[0]})},
                              {"v", g.tensor("v", {batch, divisor_of_heads(), lengths[1], widths[1]})}};
  if (g.one_in(3))
    inputs["attn_mask"] = g.tensor("mask", broadcast_to(g, {batch, heads, lengths[0], lengths[1]}));
  if (g.one_in(3)) inputs["scale"] = g.scalar("scale", 0.3);
  GraphMaker::Ports outputs = {{"o", g.tensor("o", {batch, heads, lengths[0], widths[1]})}};
  for (const char* port : {"stats", "max", "sum_exp"}) {
    if (g.one_in(2)) outputs[port] = g.tensor(port, {batch, heads, lengths[0], 1});
  }
  Json attributes = attention_band(g);
  if (!g.one_in(4)) attributes["attn_scale_value"] = 0.125;
  g.node("SdpaAttributes", inputs, outputs, {{"attributes", attributes}});
  return outputs["o"];
}

/// What the three normalisations share. A backward node that takes statistics gets them from a forward one.
class NormMaker {
 public:
  NormMaker(GraphMaker& g, const Dims& x, const Dims& parameters)
      : g_(g),
        x_(x),
        parameters_(parameters),
        inputs{{"x", g.tensor("x", x)}, {"scale", g.tensor("scale", parameters)}} {}

  void input(const char* port, const Dims& dims) {
    inputs[port] = g_.tensor(std::string_view(port).ends_with("variance") ? "+variance" : port, dims);
  }
  void output(const char* port, const Dims& dims) { outputs[port] = g_.tensor(port, dims); }

  Uid forward(const std::string& type, const Json& rest = Json::object()) {
    output("y", x_);
    g_.node(type, inputs, outputs, rest);
    return outputs["y"];
  }

  Uid backward(const std::string& type, const Json& rest = Json::object()) {
    GraphMaker::Ports taken = {{"dy", g_.tensor("dy", x_)}, {"x", inputs["x"]}, {"scale", inputs["scale"]}};
    for (const char* port : {"mean", "inv_variance", "inv_rms"}) {
      if (outputs.contains(port)) taken[port] = outputs[port];
    }
    const Uid dx = g_.tensor("dx", x_);
    g_.node(type, taken,
            {{"dx", dx},
             {"dscale", g_.tensor("dscale", parameters_)},
             {"dbias", g_.tensor("dbias", parameters_)}},
            rest);
    return dx;
  }

 private:
  GraphMaker& g_;
  Dims x_;
  Dims parameters_;

 public:
  GraphMaker::Ports inputs;
  GraphMaker::Ports outputs;
};

Uid add_batchnorm(GraphMaker& g) {
  const Dims x = shape_with_a_long_axis(g, g.between(3, 5));
  Dims channel(x.size(), 1);
  channel[1] = x[1];
  NormMaker norm(g, x, channel);
  const int form = g.number() % 5;
  if (form == 0) return norm.backward("BatchnormBackwardAttributes");
  norm.input("bias", channel);
  if (form > 1) norm.inputs["epsilon"] = g.scalar("epsilon", 0.01);
  if (form < 3) {
    for (const char* port : {"mean", form == 1 ? "inv_variance" : "variance"}) norm.input(port, channel);
    return norm.forward(form == 1 ? "BatchnormInferenceAttributes"
                                  : "BatchnormInferenceAttributesVarianceExt");
  }
  if (form == 3) {
    for (const char* port : {"prev_running_mean", "prev_running_variance"}) norm.input(port, channel);
    for (const char* port : {"next_running_mean", "next_running_variance"}) norm.output(port, channel);
    norm.inputs["momentum"] = g.scalar("momentum", 0.1);
  }
  for (const char* port : {"mean", "inv_variance"}) norm.output(port, channel);
  const Uid y = norm.forward("BatchnormAttributes");
  return form == 3 ? y : norm.backward("BatchnormBackwardAttributes");
}

Uid add_trailing_norm(GraphMaker& g, bool is_layernorm) {
  Dims x = shape_with_a_long_axis(g, g.between(2, 5));
  const int64_t first = g.between(1, std::ssize(x) - 1);
  if (first > 1) x[first - 1] = std::max<int64_t>(x[first - 1], 2);  // or RMSNorm would take this axis too
  Dims statistics = joined(Dims(x.begin(), x.begin() + first), Dims(x.size() - first, 1));
  Dims parameters = joined(Dims(first, 1), Dims(x.begin() + first, x.end()));
  if (is_layernorm && g.one_in(3)) {
    statistics.resize(first);
    parameters.erase(parameters.begin(), parameters.begin() + first);
  }
  const std::string stem = is_layernorm ? "Layernorm" : "RMSNorm";
  const Json rest = is_layernorm ? Json{{"normalized_dim_count", x.size() - first}} : Json::object();
  NormMaker norm(g, x, parameters);
  if (is_layernorm && g.number() % 3 == 2) return norm.backward(stem + "BackwardAttributes", rest);
  if (is_layernorm || g.one_in(2)) norm.input("bias", parameters);
  norm.inputs["epsilon"] = g.scalar("epsilon", 0.01);
  if (is_layernorm) norm.output("mean", statistics);
  norm.output(is_layernorm ? "inv_variance" : "inv_rms", statistics);
  const Uid y = norm.forward(stem + "Attributes", rest);
  return g.number() % 3 == 0 ? y : norm.backward(stem + "BackwardAttributes", rest);
}

/// Any operation before it in the table, then one to three smooth pointwise nodes.
Uid add_fused(GraphMaker& g) {
  using Mode = graph::Pointwise::Mode;
  const auto before =
      std::ranges::find(operation_makers(), "fused", &OperationMaker::name) - operation_makers().begin();
  Uid last = operation_makers()[g.between(0, before - 1)].add(g);
  for (int64_t left = g.between(1, 3); left > 0; --left) {
    if (!g.one_in(4)) g.make_virtual(last);
    const Mode mode = g.one_of({Mode::kAdd, Mode::kMul, Mode::kReluFwd, Mode::kGeluFwd, Mode::kTanhFwd});
    last = pointwise_after(g, last, static_cast<size_t>(mode));
  }
  return last;
}

/// A row's place is part of its seed.
constexpr OperationMaker kOperationMakers[] = {
    {"batchnorm", add_batchnorm},
    {"convolution", add_convolution},
    {"layernorm", [](GraphMaker& g) { return add_trailing_norm(g, true); }},
    {"matmul", add_matmul},
    {"pointwise", add_pointwise},
    {"pooling", add_pooling},
    {"reduction", add_reduction},
    {"rmsnorm", [](GraphMaker& g) { return add_trailing_norm(g, false); }},
    {"sdpa", add_sdpa},
    {"fused", add_fused},
    {"block_scale", add_block_scale},
    {"gather", add_gather},
    {"grouped_matmul", add_grouped_matmul},
    {"pooling_backward", add_pooling_backward},
    {"rope", add_rope},
    {"sdpa_backward", add_attention_backward},
    {"sdpa_features", add_attention_features},
    {"softmax", add_softmax},
};

}  // namespace

std::span<const OperationMaker> operation_makers() { return kOperationMakers; }

}  // namespace twinproof::parity
