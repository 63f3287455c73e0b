#include "graph/node_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "numeric/codec.h"

namespace twinproof::graph {
namespace {

/// This limits a stride, a dilation, a padding or a pooling window.
constexpr int64_t kLargestStep = int64_t{1} << 31;

[[noreturn]] void invalid(std::string reason) { throw Objection{&Graph::invalid, std::move(reason)}; }
[[noreturn]] void unsupported(std::string what) { throw Objection{&Graph::unsupported, std::move(what)}; }

std::string shown(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ",")); }

/// hipDNN holds these attributes as floats, so 0.1 means the float nearest to it.
double single(const Fields& fields, const std::string& key, double fallback) {
  const numeric::Codec codec(ElementType::kFp32);
  return fields.has(key) ? codec.decode(codec.encode(fields.number(key))) : fallback;
}

template <class Mode>
Mode mode_named(const Fields& fields, const std::string& key, std::initializer_list<std::string_view> names) {
  const std::string name = fields.text(key);
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) unsupported(fmt::format("{} '{}'", key, name));
  return static_cast<Mode>(found - names.begin());
}

void expect_rank(const NodeReading& n, const std::string& port, size_t least, size_t most) {
  const size_t rank = n.dims(port).size();
  if (rank >= least && rank <= most) return;
  invalid(fmt::format("{} is {}, but must have {} dimensions", port, shown(n.dims(port)),
                      least == most ? std::to_string(least) : fmt::format("{} to {}", least, most)));
}

void expect_scalar(const NodeReading& n, const std::string& port) {
  if (n.has(port) && product_of(n.dims(port)) != 1)
    invalid(fmt::format("{} is {}, but must be a scalar", port, shown(n.dims(port))));
}

void expect_broadcast(const NodeReading& n, const std::string& port, const Dims& whole) {
  if (!n.has(port)) return;
  const Dims& dims = n.dims(port);
  const auto fits = [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; };
  if (dims.size() > whole.size() || !std::equal(dims.rbegin(), dims.rend(), whole.rbegin(), fits))
    invalid(fmt::format("{} is {}, which does not broadcast to {}", port, shown(dims), shown(whole)));
}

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
  expect_rank(n, "x", 3, kHighestRank);
  const Dims& x = n.dims("x");
  if (n.fields.flag("generate_index")) unsupported("generate_index");
  Pooling pooling;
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
  n.expect("y", slid_over(x, x[1], windows));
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

/// Where revisions of hipDNN disagree on a mask, a guess could blame a correct kernel, so none is made.
void read_band(const Fields& fields, int64_t queries, int64_t keys, Attention& attention) {
  const bool is_causal = fields.flag("causal_mask");
  const bool is_causal_from_bottom = fields.flag("causal_mask_bottom_right");
  const bool says_bottom = fields.has("diagonal_alignment") &&
                           mode_named<bool>(fields, "diagonal_alignment", {"TOP_LEFT", "BOTTOM_RIGHT"});
  const int64_t left = fields.whole("left_bound", -1);
  int64_t right = fields.whole("right_bound", -1);
  if (is_causal && is_causal_from_bottom) invalid("causal_mask and causal_mask_bottom_right are both set");
  if (left < -1 || left == 0 || right < -1)
    invalid(fmt::format("left_bound is {} and right_bound is {}", left, right));
  if (is_causal && says_bottom && queries != keys) unsupported("causal_mask beside BOTTOM_RIGHT");
  if (is_causal || is_causal_from_bottom) {
    if (left > 0 || right > 0) unsupported("a causal flag beside left_bound or right_bound");
    right = 0;
  }
  const int64_t diagonal = says_bottom || is_causal_from_bottom ? keys - queries : 0;
  const int64_t unbounded = 2 * (queries + keys);
  attention.lowest = diagonal + 1 - (left < 0 ? unbounded : std::min(left, unbounded));
  attention.highest = diagonal + (right < 0 ? unbounded : std::min(right, unbounded));
}

Operation read_attention(const NodeReading& n) {
  const Fields fields = n.fields.object("attributes");
  for (const char* feature : {"alibi_mask", "padding_mask", "dropout_probability", "max_seq_len_kv"}) {
    if (fields.is_set(feature)) unsupported(feature);
  }
  for (const char* port : {"q", "k", "v"}) expect_rank(n, port, 4, 4);
  const Dims& q = n.dims("q");
  const Dims& k = n.dims("k");
  const Dims& v = n.dims("v");
  n.expect("k", {q[0], k[1], k[2], q[3]});
  n.expect("v", {q[0], v[1], k[2], v[3]});
  if (q[1] % k[1] != 0 || q[1] % v[1] != 0)
    invalid(fmt::format("the heads of k ({}) and of v ({}) must divide those of q ({})", k[1], v[1], q[1]));
  n.expect("o", {q[0], q[1], q[2], v[3]});
  for (const char* port : {"stats", "max", "sum_exp"}) n.expect(port, {q[0], q[1], q[2], 1});
  expect_broadcast(n, "attn_mask", {q[0], q[1], q[2], k[2]});
  expect_scalar(n, "scale");

  Attention attention{single(fields, "attn_scale_value", 1 / std::sqrt(static_cast<double>(q[3])))};
  read_band(fields, q[2], k[2], attention);
  return attention;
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
    {"SdpaAttributes", "q k v attn_mask? scale?", "o stats? max? sum_exp?", "attributes",
     "attn_scale_value diagonal_alignment left_bound right_bound causal_mask causal_mask_bottom_right "
     "generate_stats "
     "mma_core_mode implementation alibi_mask padding_mask dropout_probability max_seq_len_kv",
     read_attention},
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
    {"ResampleFwdAttributes", "x", "y", "",
     "window stride pre_padding post_padding resample_mode padding_mode generate_index", read_pooling},
};

}  // namespace

bool NodeReading::has(const std::string& port) const {
  return node.inputs.contains(port) || node.outputs.contains(port);
}

const Dims& NodeReading::dims(const std::string& port) const {
  return graph.tensors.at((node.inputs.contains(port) ? node.inputs : node.outputs).at(port)).dims;
}

void NodeReading::expect(const std::string& port, const Dims& expected) const {
  if (has(port) && dims(port) != expected)
    invalid(fmt::format("{} is {}, but must be {}", port, shown(dims(port)), shown(expected)));
}

const NodeType* find_node_type(std::string_view name) {
  const NodeType* found = std::ranges::find(kNodeTypes, name, &NodeType::name);
  return found == std::end(kNodeTypes) ? nullptr : found;
}

}  // namespace twinproof::graph
