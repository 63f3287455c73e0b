#include "graph/node_types.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "graph/attention_nodes.h"
#include "graph/token_nodes.h"

namespace twinproof::graph {
namespace {

/// This limits a stride, a dilation, a padding or a pooling window.
constexpr int64_t kLargestStep = int64_t{1} << 31;

Operation read_pointwise(const NodeReading& n) {
  using enum Pointwise::Mode;
  const Fields fields = n.fields.object("inputs");
  Pointwise pointwise;
  pointwise.mode = mode_named<Pointwise::Mode>(fields, "operation",
                                               {
#define TWINPROOF_POINTWISE(mode, name, operands) name,
#include "graph/pointwise.inc"
#undef TWINPROOF_POINTWISE
                                               });
  const int operands = pointwise.operands();
  if (n.has("in_1") != (operands > 1) || n.has("in_2") != (operands > 2))
    invalid(fmt::format("{} takes {}", fields.text("operation"), base::counted(operands, "operand")));
  for (const char* port : {"in_0", "in_1", "in_2"}) expect_broadcast(n, port, n.dims("out_0"));

  pointwise.lower_clip = single(fields, "relu_lower_clip", pointwise.lower_clip);
  pointwise.upper_clip = single(fields, "relu_upper_clip", pointwise.upper_clip);
  pointwise.lower_slope = single(fields, "relu_lower_clip_slope", pointwise.lower_slope);
  const Pointwise::Mode mode = pointwise.mode;
  if (mode == kSwishFwd || mode == kSwishBwd) pointwise.factor = single(fields, "swish_beta", 1);
  if (mode == kEluFwd || mode == kEluBwd) pointwise.factor = single(fields, "elu_alpha", 1);
  if (mode == kSoftplusFwd || mode == kSoftplusBwd) pointwise.factor = single(fields, "softplus_beta", 1);
  return pointwise;
}

Dims per_spatial_axis(const Fields& fields, const std::string& key, const Dims& x, int64_t least) {
  Dims values = fields.wholes(key);
  if (values.size() != x.size() - 2)
    invalid(fmt::format("{} is {}, but needs {}", key, shown(values), base::counted(x.size() - 2, "value")));
  if (std::ranges::min(values) < least)
    invalid(fmt::format("{} is {}, which is under {}", key, shown(values), least));
  if (std::ranges::max(values) > kLargestStep) unsupported(fmt::format("a {} over {}", key, kLargestStep));
  return values;
}

Windows read_windows(const Fields& fields, const Dims& x, Dims size, Dims dilation) {
  return {std::move(size), per_spatial_axis(fields, "stride", x, 1), std::move(dilation),
          per_spatial_axis(fields, "pre_padding", x, 0), per_spatial_axis(fields, "post_padding", x, 0)};
}

/// Returns the dimensions of the result when `windows` slide over x.
Dims slid_over(const Dims& x, int64_t channels, const Windows& windows) {
  Dims y = {x[0], channels};
  for (size_t axis = 0; axis < windows.size.size(); ++axis) {
    const int64_t padded = x[axis + 2] + windows.pre_padding[axis] + windows.post_padding[axis];
    if (windows.size[axis] - 1 > (padded - 1) / windows.dilation[axis])
      invalid(fmt::format("the window {} is larger than the padded input {}", shown(windows.size), shown(x)));
    y.push_back((padded - 1 - windows.dilation[axis] * (windows.size[axis] - 1)) / windows.stride[axis] + 1);
  }
  return y;
}

template <Convolution::Result kResult>
Operation read_convolution(const NodeReading& n) {
  using enum Convolution::Result;
  const std::string image = kResult == kDx ? "dx" : "x";
  const std::string filter = kResult == kDw ? "dw" : "w";
  const Dims& x = n.dims(image);
  const Dims& w = n.dims(filter);
  expect_rank(n, image, 3, kHighestRank);
  expect_rank(n, filter, x.size(), x.size());
  if (x[1] % w[1] != 0 || w[0] % (x[1] / w[1]) != 0)
    invalid(fmt::format("{} {} and {} {} make no whole groups", image, shown(x), filter, shown(w)));

  const Fields fields = n.fields.object("parameters");
  Convolution convolution{
      kResult,
      read_windows(fields, x, Dims(w.begin() + 2, w.end()), per_spatial_axis(fields, "dilation", x, 1)),
      mode_named<bool>(fields, "conv_mode", {"CROSS_CORRELATION", "CONVOLUTION"})};
  n.expect(kResult == kY ? "y" : "dy", slid_over(x, w[0], convolution.windows));
  return convolution;
}

Operation read_pooling(const NodeReading& n) {
  Pooling pooling{.is_backward = n.has("dy")};
  const std::string image = pooling.is_backward ? "dx" : "x";
  expect_rank(n, image, 3, kHighestRank);
  const Dims& x = n.dims(image);
  pooling.mode = mode_named<Pooling::Mode>(n.fields, "resample_mode",
                                           {"maxpool", "avgpool_exclude_padding", "avgpool_include_padding"});
  pooling.windows =
      read_windows(n.fields, x, per_spatial_axis(n.fields, "window", x, 1), Dims(x.size() - 2, 1));
  const Windows& windows = pooling.windows;
  const bool is_padded = std::ranges::max(windows.pre_padding) + std::ranges::max(windows.post_padding) > 0;
  if (is_padded && pooling.mode != Pooling::Mode::kAverageOfInside) {
    pooling.pads_with_zero = mode_named<bool>(n.fields, "padding_mode", {"neg_inf_pad", "zero_pad"});
    if (pooling.mode != Pooling::Mode::kMax && !pooling.pads_with_zero)
      unsupported("an average of neg_inf_pad");
  }
  for (const char* port : {"y", "dy", "index"}) n.expect(port, slid_over(x, x[1], windows));
  const bool is_max = pooling.mode == Pooling::Mode::kMax;
  if (!is_max && !pooling.is_backward && n.has("index")) unsupported("the index of an average");
  if (is_max && !n.has("index") && (pooling.is_backward || n.fields.flag("generate_index")))
    invalid("it lacks index_tensor_uid");
  return pooling;
}

Operation read_matmul(const NodeReading& n) {
  const Dims& a = n.dims("a");
  const Dims& b = n.dims("b");
  expect_rank(n, "a", 2, kHighestRank);
  expect_rank(n, "b", a.size(), a.size());
  const size_t batch_axes = a.size() - 2;
  if (a.back() != b[batch_axes])
    invalid(fmt::format("a is {} and b is {}: their inner dimensions differ", shown(a), shown(b)));
  Dims c;
  for (size_t axis = 0; axis < batch_axes; ++axis) {
    c.push_back(std::max(a[axis], b[axis]));
    if (c.back() % std::min(a[axis], b[axis]) != 0)
      invalid(fmt::format("a is {} and b is {}: in dimension {} neither divides the other", shown(a),
                          shown(b), axis));
  }
  c.insert(c.end(), {a[batch_axes], b.back()});
  n.expect("c", c);
  return Matmul{};
}

/// Returns the first of the trailing axes of x that layernorm or RMSNorm normalises.
size_t first_normalised_axis(const NodeReading& n, Normalization::Kind kind) {
  const Dims& x = n.dims("x");
  if (kind == Normalization::Kind::kLayer) {
    const int64_t count = n.fields.whole("normalized_dim_count");
    if (count < 1 || count > std::ssize(x))
      invalid(fmt::format("normalized_dim_count is {} and x is {}", count, shown(x)));
    return x.size() - count;
  }
  expect_rank(n, "scale", x.size(), x.size());
  const Dims& scale = n.dims("scale");
  size_t first = x.size();
  while (first > 1 && scale[first - 1] == x[first - 1]) --first;
  if (first == x.size())
    invalid(fmt::format("scale {} shares no trailing dimension with x {}", shown(scale), shown(x)));
  return first;
}

/// Checks as `expect` does, but the port may leave out 1s at the front, or else at the back.
void expect_without_ones(const NodeReading& n, const std::string& port, const Dims& expected, bool at_front) {
  if (!n.has(port)) return;
  Dims dims = n.dims(port);
  if (dims.size() < expected.size())
    dims.insert(at_front ? dims.begin() : dims.end(), expected.size() - dims.size(), 1);
  if (dims != expected) n.expect(port, expected);
}

template <Normalization::Kind kKind, Normalization::Pass kPass>
Operation read_normalization(const NodeReading& n) {
  constexpr bool kIsBatch = kKind == Normalization::Kind::kBatch;
  const Dims& x = n.dims("x");
  Normalization norm{kKind, kPass, Dims(x.size(), 1), Dims(x.size(), 1)};
  if (kIsBatch) {
    expect_rank(n, "x", 2, kHighestRank);
    norm.statistics[1] = norm.parameters[1] = x[1];
  } else {
    const size_t first = first_normalised_axis(n, kKind);
    for (size_t axis = 0; axis < x.size(); ++axis)
      (axis < first ? norm.statistics : norm.parameters)[axis] = x[axis];
  }
  for (const char* port : {"y", "dy", "dx"}) n.expect(port, x);
  for (const char* port : {"scale", "bias", "dscale", "dbias"})
    expect_without_ones(n, port, norm.parameters, !kIsBatch);
  for (const char* port : {"mean", "variance", "inv_variance", "inv_rms", "prev_running_mean",
                           "prev_running_variance", "next_running_mean", "next_running_variance"})
    expect_without_ones(n, port, norm.statistics, false);
  for (const char* port : {"epsilon", "momentum"}) expect_scalar(n, port);
  for (const std::string running : {"_running_mean", "_running_variance"}) {
    if (n.has("next" + running) && !(n.has("prev" + running) && n.has("momentum")))
      invalid(fmt::format("next{0} needs prev{0} and momentum", running));
  }
  return norm;
}

Operation read_reduction(const NodeReading& n) {
  const Dims& in = n.dims("in");
  expect_rank(n, "out", in.size(), in.size());
  expect_broadcast(n, "out", in);
  return Reduction{mode_named<Reduction::Mode>(
      n.fields, "mode", {"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"})};
}

using Kind = Normalization::Kind;
using Pass = Normalization::Pass;

constexpr std::string_view kConvolutionKeys = "conv_mode pre_padding post_padding stride dilation";
constexpr std::string_view kLayernormKeys = "normalized_dim_count forward_phase";

constexpr NodeType kNodeTypes[] = {
    {"PointwiseAttributes", "in_0 in_1? in_2?", "out_0", "inputs",
     "operation relu_lower_clip relu_upper_clip relu_lower_clip_slope swish_beta elu_alpha softplus_beta",
     read_pointwise},
    {"ConvolutionFwdAttributes", "x w", "y", "parameters", kConvolutionKeys,
     read_convolution<Convolution::Result::kY>},
    {"ConvolutionBwdAttributes", "dy w", "dx", "parameters", kConvolutionKeys,
     read_convolution<Convolution::Result::kDx>},
    {"ConvolutionWrwAttributes", "dy x", "dw", "parameters", kConvolutionKeys,
     read_convolution<Convolution::Result::kDw>},
    {"MatmulAttributes", "a b", "c", "", "", read_matmul},
    {"BatchnormInferenceAttributes", "x mean inv_variance scale bias", "y", "", "",
     read_normalization<Kind::kBatch, Pass::kGivenStatistics>},
    {"BatchnormInferenceAttributesVarianceExt", "x mean variance scale bias epsilon", "y", "", "",
     read_normalization<Kind::kBatch, Pass::kGivenStatistics>},
    {"BatchnormAttributes", "x scale bias epsilon prev_running_mean? prev_running_variance? momentum?",
     "y mean? inv_variance? next_running_mean? next_running_variance?", "", "",
     read_normalization<Kind::kBatch, Pass::kForward>},
    {"BatchnormBackwardAttributes", "dy x scale mean? inv_variance?", "dx dscale dbias", "", "",
     read_normalization<Kind::kBatch, Pass::kBackward>},
    {"LayernormAttributes", "x scale bias epsilon", "y mean? inv_variance?", "", kLayernormKeys,
     read_normalization<Kind::kLayer, Pass::kForward>},
    {"LayernormBackwardAttributes", "dy x scale mean? inv_variance? epsilon?", "dx dscale dbias", "",
     kLayernormKeys, read_normalization<Kind::kLayer, Pass::kBackward>},
    {"RMSNormAttributes", "x scale epsilon bias?", "y inv_rms?", "", "forward_phase",
     read_normalization<Kind::kRms, Pass::kForward>},
    {"RMSNormBackwardAttributes", "dy x scale inv_rms", "dx dscale dbias?", "", "",
     read_normalization<Kind::kRms, Pass::kBackward>},
    {"ReductionAttributes", "in", "out", "", "mode is_deterministic", read_reduction},
    {"ResampleFwdAttributes", "x", "y index?", "",
     "window stride pre_padding post_padding resample_mode padding_mode generate_index", read_pooling},
    {"ResampleBwdAttributes", "dy index?", "dx", "",
     "window stride pre_padding post_padding resample_mode padding_mode", read_pooling},
    {"SdpaAttributes",
     "q k v attn_mask? scale? seq_len_q? seq_len_kv? page_table_k? page_table_v? sink_token? block_mask? "
     "seed? "
     "offset? dropout_mask? dropout_scale? descale_q? descale_k? descale_v? scale_s? descale_s? scale_o?",
     "o stats? max? sum_exp? rng_dump? amax_s? amax_o?", "attributes",
     "attn_scale_value diagonal_alignment left_bound right_bound causal_mask causal_mask_bottom_right "
     "alibi_mask padding_mask dropout_probability max_seq_len_kv generate_stats mma_core_mode implementation",
     read_attention},
    {"SdpaBackwardAttributes",
     "q k v o do stats attn_mask? scale? seq_len_q? seq_len_kv? sink_token? seed? offset? dropout_mask? "
     "dropout_scale? dropout_scale_inv?",
     "dq dk dv dbias? dsink_token?", "parameters",
     "attn_scale_value diagonal_alignment left_bound right_bound causal_mask causal_mask_bottom_right "
     "alibi_mask padding_mask dropout_probability",
     read_attention_backward},
    {"GatherAttributes", "x indices", "y", "", "axis", read_gather},
    {"RopeAttributes", "x freqs", "y", "", "output_scale rope_dim rope_offset_ext", read_rope},
    {"SoftmaxAttributes", "p", "s stats?", "", "stats_use_log2", read_softmax},
    {"MoeGroupedMatmulAttributes", "token weight first_token_offset token_index? token_ks?", "output", "",
     "mode top_k", read_grouped_matmul},
    {"MoeGroupedMatmulBwdAttributes", "doutput token first_token_offset", "dweight", "", "",
     read_grouped_matmul_backward},
    {"BlockScaleDequantizeAttributes", "x scale", "y", "", "block_size is_negative_scale", read_dequantize},
    {"BlockScaleQuantizeAttributes", "x", "y scale", "", "block_size axis transpose", read_quantize},
};

}  // namespace

const NodeType* find_node_type(std::string_view name) {
  const NodeType* found = std::ranges::find(kNodeTypes, name, &NodeType::name);
  return found == std::end(kNodeTypes) ? nullptr : found;
}

}  // namespace twinproof::graph
