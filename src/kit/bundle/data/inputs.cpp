#include "kit/bundle/data/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace {

using graph::Normalization;
using graph::Uid;

constexpr double kEpsilon = 1e-5;

/// The bundle format fills these ports in their own way. Both names are globs.
struct PortRange {
  std::string_view node;
  std::string_view port;
  float low;
  float high;
};

constexpr PortRange kPortRanges[] = {{"Batchnorm*", "*mean", -0.1F, 0.1F},
                                     {"Batchnorm*", "*variance", 0.5F, 1.5F},
                                     {"*", "momentum", 0, 1},
                                     {"Sdpa*", "scale", 0.1F, 1},
                                     {"BlockScale*", "scale", 0.5F, 2}};

constexpr std::string_view kRandomAttentionPorts[] = {"q", "k", "v", "do", "attn_mask", "scale"};

bool is_given(const Case& loaded, Uid uid) {
  const auto fill = loaded.metadata.inputs.find(uid);
  return fill != loaded.metadata.inputs.end() && fill->second.kind != Fill::Kind::kDefault;
}

bool is_saved_statistic(const graph::Node& node, const std::string& port) {
  return (node.type == "LayernormBackwardAttributes" || node.type == "RMSNormBackwardAttributes") &&
         (port == "mean" || port == "inv_variance" || port == "inv_rms");
}

/// Returns whether the tensor is a free input that the metadata leaves to the defaults.
bool has_default_fill(const Case& loaded, Uid uid) {
  return std::ranges::count(loaded.free_inputs(), uid, &graph::Tensor::uid) > 0 && !is_given(loaded, uid);
}

Fill default_fill(const graph::Graph& graph, const graph::Tensor& tensor) {
  for (const graph::Node& node : graph.nodes) {
    for (const auto& [port, uid] : node.inputs) {
      if (uid != tensor.uid) continue;
      if (port == "epsilon") return {.kind = Fill::Kind::kValues, .values = {kEpsilon}};
      for (const PortRange& range : kPortRanges) {
        if (base::matches_glob(range.node, node.type) && base::matches_glob(range.port, port))
          return {Fill::Kind::kUniform, range.low, range.high};
      }
    }
  }
  return {Fill::Kind::kUniform, -1, 1};
}

/// The engine is fixed by the C++ standard; its distributions are not, so the step to a float is spelt out.
Bytes filled(const graph::Tensor& tensor, const Fill& fill, uint32_t seed) {
  if (fill.kind == Fill::Kind::kValues)
    return tensor_of(tensor, [&, i = size_t{0}]() mutable { return fill.values[i++ % fill.values.size()]; });
  std::mt19937 random(seed);
  const bool is_bool = tensor.type == ElementType::kBool;
  return tensor_of(tensor, [&] {
    const float unit = std::min(static_cast<float>(static_cast<uint32_t>(random())) * 0x1p-32F, 1 - 0x1p-24F);
    const float value = unit * (fill.high - fill.low) + fill.low;
    return is_bool ? std::rint(value) : value;  // Unrounded, every element would be true.
  });
}

/// Returns the nodes that the tensors `wanted` come from, in their order.
std::vector<graph::Node> sources_of(const graph::Graph& graph, std::vector<Uid> wanted) {
  std::vector<graph::Node> nodes;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const graph::Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs,
                             [&](const auto& port) { return std::ranges::count(wanted, port.second) > 0; }))
      continue;
    nodes.insert(nodes.begin(), node);
    for (const auto& [port, uid] : node.inputs) wanted.push_back(uid);
  }
  return nodes;
}

/// Returns the forward pass of `backward`, with the ports `saved` as its only outputs.
graph::Graph forward_graph(const graph::Graph& graph, const graph::Node& backward,
                           const std::map<std::string, Uid>& saved) {
  Normalization norm = std::get<Normalization>(backward.operation);
  norm.pass = Normalization::Pass::kForward;
  graph::Graph forward{.tensors = graph.tensors};
  const auto add = [&](const graph::Dims& dims, std::optional<double> value) {
    Uid uid = 0;
    while (forward.tensors.contains(uid)) ++uid;
    forward.tensors[uid] = {uid,    "",   dims, graph::packed_strides(dims), "float", ElementType::kFp32,
                            !value, value};
    return uid;
  };
  const Uid x = backward.inputs.at("x");
  const Uid epsilon = backward.inputs.contains("epsilon") ? backward.inputs.at("epsilon")
                                                          : add({1}, static_cast<float>(kEpsilon));
  forward.nodes = sources_of(graph, {x, epsilon});
  for (const graph::Node& node : forward.nodes) {
    for (const auto& [port, uid] : node.outputs) forward.tensors.at(uid).is_virtual = true;
  }
  graph::Node& node = forward.nodes.emplace_back(graph::Node{.outputs = saved, .operation = norm});
  node.type = norm.kind == Normalization::Kind::kRms ? "RMSNormAttributes" : "LayernormAttributes";
  node.inputs = {
      {"x", x}, {"epsilon", epsilon}, {"scale", add(norm.parameters, 1)}, {"bias", add(norm.parameters, 0)}};
  node.outputs["y"] = add(graph.tensors.at(x).dims, std::nullopt);
  return forward;
}

void derive_statistics(const Case& loaded, const std::function<graph::Engine&()>& reference,
                       const std::set<Uid>& given, Tensors& inputs) {
  for (const graph::Node& node : loaded.graph.nodes) {
    std::map<std::string, Uid> saved = node.inputs;
    std::erase_if(saved, [&](const auto& port) {
      return !is_saved_statistic(node, port.first) || !has_default_fill(loaded, port.second) ||
             given.contains(port.second);
    });
    if (saved.empty()) continue;
    const graph::Graph forward = forward_graph(loaded.graph, node, saved);
    Tensors statistics = blank_tensors(forward.outputs());
    if (const std::string refusal = run_on(reference(), forward, inputs, statistics).refusal;
        !refusal.empty())
      throw Error(fmt::format("the forward pass that {} needs was refused: {}", node.type, refusal));
    for (auto& [uid, bytes] : statistics) inputs[uid] = std::move(bytes);
  }
}

}  // namespace

std::optional<std::string> why_no_fill(const Case& loaded) {
  for (const graph::Tensor* input : loaded.free_inputs()) {
    if (!input->type) return "no input of the type " + input->data_type + " can be generated";
  }
  for (const graph::Node& node : loaded.graph.nodes) {
    for (const auto& [port, uid] : node.inputs) {
      const bool is_meaningful = node.type.starts_with("Sdpa")
                                     ? std::ranges::count(kRandomAttentionPorts, port) == 0
                                     : is_saved_statistic(node, port) && !loaded.graph.unsupported.empty();
      if (is_meaningful && has_default_fill(loaded, uid))
        return fmt::format("no random fill is valid for {} of {}", port, node.type);
    }
  }
  return std::nullopt;
}

Tensors seeded_inputs(const Case& loaded, const std::function<graph::Engine&()>& reference, Tensors given) {
  const TensorList tensors = loaded.graph.inputs();
  std::vector<uint32_t> seeds(tensors.size());
  std::ranges::generate(seeds, std::mt19937(loaded.metadata.seed));
  std::set<Uid> kept;
  for (const auto& [uid, bytes] : given) kept.insert(uid);
  Tensors inputs = std::move(given);
  for (const graph::Tensor* tensor : loaded.free_inputs()) inputs[tensor->uid];
  base::in_parallel(tensors.size(), [&](size_t i) {
    const graph::Tensor& tensor = *tensors[i];
    if (tensor.value || kept.contains(tensor.uid)) return;
    const Fill fill =
        loaded.metadata.inputs.contains(tensor.uid) ? loaded.metadata.inputs.at(tensor.uid) : Fill{};
    inputs.at(tensor.uid) =
        filled(tensor, is_given(loaded, tensor.uid) ? fill : default_fill(loaded.graph, tensor),
               fill.seed.value_or(seeds[i]));
  });
  derive_statistics(loaded, reference, kept, inputs);
  return inputs;
}

}  // namespace twinproof::bundle
