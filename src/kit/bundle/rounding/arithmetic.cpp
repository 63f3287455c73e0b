#include "kit/bundle/rounding/arithmetic.h"

#include <algorithm>

#include "numeric/element.h"

namespace twinproof::bundle {
namespace {

using graph::Graph;
using graph::Node;
using graph::Uid;

/// Our own exponential and logarithm err as much in fp64 as a sum of so many terms.
constexpr int64_t kTermsOfOurSeries = 4096;

template <class... Operations>
bool is(const Node& node) {
  return (std::holds_alternative<Operations>(node.operation) || ...);
}

bool is_among(std::string_view port, std::initializer_list<std::string_view> ports) {
  return std::ranges::count(ports, port) > 0;
}

const Node* writer_of(const Graph& graph, Uid uid) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return std::ranges::any_of(node.outputs, [&](const auto& port) { return port.second == uid; });
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

double epsilon_of(std::optional<ElementType> type) { return type ? numeric::info_of(*type).epsilon() : 0; }
bool is_byte(const graph::Tensor& tensor) {
  return !tensor.type || numeric::info_of(*tensor.type).bytes == 1;
}

int64_t terms_of(const Graph& graph, const Node& node) {
  const auto at = [&](const char* port) -> const graph::Tensor& {
    return graph.tensors.at(node.inputs.contains(port) ? node.inputs.at(port) : node.outputs.at(port));
  };
  if (const auto* convolution = std::get_if<graph::Convolution>(&node.operation)) {
    using enum graph::Convolution::Result;
    if (convolution->result == kDw) return at("dy").elements() / at("dy").dims[1];
    return at("w").elements() / (convolution->result == kY ? at("w").dims[0] : at("dx").dims[1]);
  }
  if (const auto* attention = std::get_if<graph::Attention>(&node.operation)) {
    const graph::Dims& q = at("q").dims;
    return std::max({attention->keys, q[3], attention->is_backward ? q[1] / at("k").dims[1] * q[2] : 1});
  }
  if (const auto* norm = std::get_if<graph::Normalization>(&node.operation)) {
    using enum graph::Normalization::Pass;
    const int64_t sums = std::min(graph::product_of(norm->statistics),
                                  norm->pass == kBackward ? graph::product_of(norm->parameters) : INT64_MAX);
    return norm->pass == kGivenStatistics ? 1 : at("x").elements() / sums;
  }
  if (const auto* pooling = std::get_if<graph::Pooling>(&node.operation))
    return graph::product_of(pooling->windows.size);
  if (is<graph::GroupedMatmul>(node)) return std::ranges::max(at("token").dims);
  if (is<graph::Matmul>(node)) return at("a").dims.back();
  if (is<graph::Softmax>(node)) return at("p").dims.back();
  return is<graph::Reduction>(node) ? at("in").elements() / at("out").elements() : 1;
}

/// Notes that an engine may round this tensor once more, to a type with this epsilon.
void disturb(const Graph& graph, Uid uid, double epsilon, GraphArithmetic& arithmetic) {
  double& share = arithmetic.disturbances[uid];
  if (share >= epsilon / 4) return;
  share = epsilon / 4;
  if (const Node* writer = writer_of(graph, uid)) {
    for (const auto& [port, source] : writer->inputs) disturb(graph, source, epsilon, arithmetic);
  }
}

void add_roundings(const Graph& graph, const Node& node, GraphArithmetic& arithmetic) {
  const bool is_product = is<graph::Convolution, graph::Matmul, graph::GroupedMatmul, graph::Attention>(node);
  if (is_product && arithmetic.products == Products::kNone) arithmetic.products = Products::kOfArguments;
  if (node.inputs.contains("dropout_mask")) arithmetic.constant_error = epsilon_of(arithmetic.working) / 2;
  for (const auto& [port, uid] : node.inputs) {
    const graph::Tensor& tensor = graph.tensors.at(uid);
    double epsilon = 0;
    if (is<graph::Attention>(node) &&
        (is_byte(tensor) ? port == "v" : is_among(port, {"q", "k", "v", "o", "do"})))
      epsilon = epsilon_of(tensor.type);
    if (is_product && writer_of(graph, uid) != nullptr)
      epsilon = std::max(epsilon, epsilon_of(arithmetic.working));
    if (epsilon > 0) arithmetic.products = Products::kChained;
    // A backward pass may compute anew what its forward pass has stored.
    if (is_among(port, {"mean", "inv_variance", "inv_rms", "stats"}) &&
        node.type.find("Backward") != std::string::npos)
      epsilon = epsilon_of(tensor.type);
    if (epsilon > 0) disturb(graph, uid, epsilon, arithmetic);
  }
}

bool is_rounded(const Graph& graph, const graph::Tensor& tensor) {
  const Node* writer = writer_of(graph, tensor.uid);
  return holds_values(graph, tensor) &&
         (writer == nullptr || !(is<graph::Quantize>(*writer) || (tensor.is_virtual && is_byte(tensor))));
}

}  // namespace

bool holds_values(const Graph& graph, const graph::Tensor& tensor) {
  const auto is_its_index_port = [&](const auto& port) {
    return port.second == tensor.uid && (graph::is_index_port(port.first) || port.first == "index");
  };
  return tensor.type && numeric::info_of(*tensor.type).is_float() && !tensor.value &&
         std::ranges::none_of(graph.tensors,
                              [&](const auto& other) { return other.second.offsets == tensor.uid; }) &&
         std::ranges::none_of(graph.nodes, [&](const Node& node) {
           return std::ranges::any_of(node.inputs, is_its_index_port) ||
                  std::ranges::any_of(node.outputs, is_its_index_port);
         });
}

GraphArithmetic arithmetic_of(const Graph& graph) {
  GraphArithmetic arithmetic{{.working = ElementType::kFp64, .products = Products::kNone}};
  const auto coarsen = [&](ElementType type) {
    if (epsilon_of(type) > epsilon_of(arithmetic.working)) arithmetic.working = type;
  };
  for (const auto& [uid, tensor] : graph.tensors) {
    if (tensor.small_float() == nullptr && !holds_values(graph, tensor)) continue;
    const bool is_operand = tensor.is_virtual || writer_of(graph, uid) == nullptr;
    arithmetic.has_fp8 = arithmetic.has_fp8 || (is_operand && is_byte(tensor));
    coarsen(is_operand && !is_byte(tensor)      ? *tensor.type
            : tensor.type == ElementType::kFp64 ? ElementType::kFp64
                                                : ElementType::kFp32);
  }
  for (const Node& node : graph.nodes) {
    const numeric::ElementInfo& compute = numeric::info_of(node.compute_type);
    coarsen(node.compute_type);
    if (compute.bytes == 2)
      arithmetic.precision = std::min(arithmetic.precision.value_or(INT_MAX), compute.fraction_bits());
    arithmetic.terms = std::max(arithmetic.terms, terms_of(graph, node));
  }
  for (const Node& node : graph.nodes) add_roundings(graph, node, arithmetic);
  if (arithmetic.working == ElementType::kFp64)
    arithmetic.terms = std::max(arithmetic.terms, kTermsOfOurSeries);
  return arithmetic;
}

Graph in_fp64(Graph graph) {
  for (auto& [uid, tensor] : graph.tensors) {
    if (!is_rounded(graph, tensor)) continue;
    tensor.type = ElementType::kFp64;
    tensor.data_type = "double";
  }
  return graph;
}

std::vector<Uid> rounded_outputs(const Graph& graph) {
  std::vector<Uid> uids;
  for (const graph::Tensor* output : graph.outputs()) {
    if (is_rounded(graph, *output)) uids.push_back(output->uid);
  }
  return uids;
}

}  // namespace twinproof::bundle
