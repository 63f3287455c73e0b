#include "kit/bundle/data/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "base/machine.h"
#include "base/parallel.h"
#include "base/text.h"
#include "graph/contents.h"
#include "kit/bundle/data/structured_fills.h"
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
                                     {"Sdpa*", "descale_s", 0x1p-4F, 0x1p-4F},
                                     {"Sdpa*", "scale_s", 16, 16},
                                     {"Sdpa*", "descale_?", 0.5F, 2},
                                     {"Sdpa*", "scale_o", 0.5F, 2},
                                     {"Sdpa*", "dropout_scale", 2, 2},
                                     {"Sdpa*", "dropout_scale_inv", 0.5F, 0.5F},
                                     {"Rope*", "freqs", -8, 8},
                                     {"BlockScale*", "scale", 0.5F, 2}};

constexpr std::string_view kRandomAttentionPorts[] = {"q", "k", "v", "do", "attn_mask", "scale"};

bool is_given(const Case& loaded, Uid uid) {
  const auto fill = loaded.metadata.inputs.find(uid);
  return fill != loaded.metadata.inputs.end() && fill->second.kind != Fill::Kind::kDefault;
}

bool is_saved_statistic(const graph::Node& node, const std::string& port) {
  if (node.type == "SdpaBackwardAttributes") return port == "o" || port == "stats";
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
    return graph::file_of(tensor,
                          [&, i = size_t{0}]() mutable { return fill.values[i++ % fill.values.size()]; });
  std::mt19937 random(seed);
  const bool is_bool = tensor.type == ElementType::kBool;
  return graph::file_of(tensor, [&] {
    const float unit = std::min(static_cast<float>(static_cast<uint32_t>(random())) * 0x1p-32F, 1 - 0x1p-24F);
    const float value = unit * (fill.high - fill.low) + fill.low;
    return is_bool ? std::rint(value) : value;  // Unrounded, every element would be true.
  });
}

/// A ragged tensor is filled as one run of all its elements.
graph::Tensor as_filled(const graph::Graph& graph, const graph::Tensor& tensor, const Tensors& inputs) {
  if (!tensor.is_ragged()) return tensor;
  const size_t bytes = graph::ragged_bytes(tensor, offsets_of(graph, tensor, inputs));
  if (bytes > base::memory_bytes())
    throw Error(fmt::format("the ragged offsets give {} {} bytes", tensor.label(), bytes));
  return as_one_run(tensor, bytes);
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

/// Returns a graph of the nodes that the tensors `wanted` come from, with no output yet.
graph::Graph graph_up_to(const graph::Graph& graph, const std::vector<Uid>& wanted) {
  graph::Graph start{.tensors = graph.tensors, .nodes = sources_of(graph, wanted)};
  for (const graph::Node& node : start.nodes) {
    for (const auto& [port, uid] : node.outputs) start.tensors.at(uid).is_virtual = true;
  }
  return start;
}

// These two return the forward pass of `backward`, with the ports `saved` as its only outputs.

graph::Graph forward_attention(const graph::Graph& graph, const graph::Node& backward,
                               const std::map<std::string, Uid>& saved) {
  graph::Node node{"SdpaAttributes", "", backward.inputs, saved, backward.operation};
  std::get<graph::Attention>(node.operation).is_backward = false;
  for (const char* port : {"o", "stats", "do"}) node.inputs.erase(port);
  std::vector<Uid> read;
  read.reserve(node.inputs.size());
  for (const auto& [port, uid] : node.inputs) read.push_back(uid);
  graph::Graph forward = graph_up_to(graph, read);
  forward.nodes.push_back(std::move(node));
  return forward;
}

graph::Graph forward_normalization(const graph::Graph& graph, const graph::Node& backward,
                                   const std::map<std::string, Uid>& saved) {
  Normalization norm = std::get<Normalization>(backward.operation);
  norm.pass = Normalization::Pass::kForward;
  const Uid x = backward.inputs.at("x");
  graph::Graph forward =
      graph_up_to(graph, {x, backward.inputs.contains("epsilon") ? backward.inputs.at("epsilon") : x});
  const auto add = [&](const graph::Dims& dims, std::optional<double> value) {
    Uid uid = 0;
    while (forward.tensors.contains(uid)) ++uid;
    forward.tensors[uid] = {uid,    "",   dims, graph::packed_strides(dims), "float", ElementType::kFp32,
                            !value, value};
    return uid;
  };
  const Uid epsilon = backward.inputs.contains("epsilon") ? backward.inputs.at("epsilon")
                                                          : add({1}, static_cast<float>(kEpsilon));
  graph::Node& node = forward.nodes.emplace_back(graph::Node{.outputs = saved, .operation = norm});
  node.type = norm.kind == Normalization::Kind::kRms ? "RMSNormAttributes" : "LayernormAttributes";
  node.inputs = {
      {"x", x}, {"epsilon", epsilon}, {"scale", add(norm.parameters, 1)}, {"bias", add(norm.parameters, 0)}};
  node.outputs["y"] = add(graph.tensors.at(x).dims, std::nullopt);
  return forward;
}

void derive_those(const graph::Graph& graph, const std::function<graph::Engine&()>& reference,
                  const std::function<bool(Uid)>& is_due, Tensors& inputs) {
  for (const graph::Node& node : graph.nodes) {
    std::map<std::string, Uid> saved = node.inputs;
    std::erase_if(saved, [&](const auto& port) {
      return !is_saved_statistic(node, port.first) || !is_due(port.second);
    });
    if (saved.empty()) continue;
    const graph::Graph forward = node.type.starts_with("Sdpa") ? forward_attention(graph, node, saved)
                                                               : forward_normalization(graph, node, saved);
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
    if (!input->is_readable()) return "no input of the type " + input->data_type + " can be generated";
  }
  if (loaded.graph.unsupported.empty()) return std::nullopt;
  for (const graph::Tensor* tensor : loaded.stored()) {
    if (tensor->is_ragged()) return "no offsets can be generated for " + tensor->label();
  }
  for (const graph::Node& node : loaded.graph.nodes) {
    for (const auto& [port, uid] : node.inputs) {
      const bool is_meaningful = node.type.starts_with("Sdpa")
                                     ? std::ranges::count(kRandomAttentionPorts, port) == 0
                                     : is_saved_statistic(node, port) || graph::is_index_port(port);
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
  std::map<Uid, Fill> fills;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const graph::Tensor& tensor = *tensors[i];
    if (tensor.value || kept.contains(tensor.uid)) continue;
    const Fill asked =
        loaded.metadata.inputs.contains(tensor.uid) ? loaded.metadata.inputs.at(tensor.uid) : Fill{};
    Fill& fill = fills[tensor.uid] =
        is_given(loaded, tensor.uid) ? asked : default_fill(loaded.graph, tensor);
    fill.seed = asked.seed.value_or(seeds[i]);
  }
  // Default lengths and offsets go by those that are given, and a ragged tensor by its offsets.
  const auto fill_those = [&](const auto& is_due) {
    TensorList due;
    for (const auto& [uid, fill] : fills) {
      if (!inputs.contains(uid) && is_due(loaded.graph.tensors.at(uid)))
        due.push_back(&loaded.graph.tensors.at(uid));
    }
    for (const graph::Tensor* tensor : due) inputs[tensor->uid];
    base::in_parallel(due.size(), [&](size_t i) {
      const Fill& fill = fills.at(due[i]->uid);
      inputs.at(due[i]->uid) = filled(as_filled(loaded.graph, *due[i], inputs), fill, *fill.seed);
    });
  };
  fill_those(
      [&](const graph::Tensor& tensor) { return is_given(loaded, tensor.uid) && !tensor.is_ragged(); });
  for (const auto& [uid, fill] : fills) {
    const graph::Tensor& tensor = loaded.graph.tensors.at(uid);
    if (auto values =
            inputs.contains(uid) ? std::nullopt : structured_values(loaded.graph, tensor, inputs, *fill.seed))
      inputs[uid] = filled(tensor, {.kind = Fill::Kind::kValues, .values = std::move(*values)}, 0);
  }
  fill_those([](const graph::Tensor& tensor) { return !tensor.is_ragged(); });
  fill_those([](const graph::Tensor& /*ragged*/) { return true; });
  derive_those(
      loaded.graph, reference, [&](Uid uid) { return has_default_fill(loaded, uid) && !kept.contains(uid); },
      inputs);
  return inputs;
}

void derive_statistics(const graph::Graph& graph, graph::Engine& reference, Tensors& inputs) {
  derive_those(
      graph, [&]() -> graph::Engine& { return reference; }, [&](Uid uid) { return inputs.contains(uid); },
      inputs);
}

}  // namespace twinproof::bundle
