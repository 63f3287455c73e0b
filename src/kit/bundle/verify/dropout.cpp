#include "kit/bundle/verify/dropout.h"

#include <fmt/format.h>

#include <cmath>

#include "graph/contents.h"

namespace twinproof::bundle {
namespace {

/// A right engine's count of dropped keys is this many deviations off less than once in 10^8 tests.
constexpr double kDeviations = 6;

std::optional<std::string> fault_of_mask(const graph::Graph& graph, const graph::Node& node,
                                         const Tensors& inputs, const Bytes& file) {
  const auto& attention = std::get<graph::Attention>(node.operation);
  const graph::Tensor& dump = graph.tensors.at(node.outputs.at("rng_dump"));
  const auto lengths = [&](const char* port, int64_t most) {
    const graph::Tensor* tensor =
        node.inputs.contains(port) ? &graph.tensors.at(node.inputs.at(port)) : nullptr;
    if (tensor == nullptr || tensor->elements() != dump.dims[0]) return graph::Dims(dump.dims[0], most);
    return graph::wholes_in(*tensor, tensor->value ? std::span<const std::byte>() : inputs.at(tensor->uid));
  };
  const graph::Dims queries = lengths("seq_len_q", dump.dims[2]);
  const graph::Dims keys = lengths("seq_len_kv", dump.dims[3]);
  const std::vector<double> mask = graph::values_in(dump, file);
  double used = 0;
  double dropped = 0;
  for (int64_t i = 0; i < std::ssize(mask); ++i) {
    const int64_t key = i % dump.dims[3];
    const int64_t row = i / dump.dims[3] % dump.dims[2];
    const int64_t batch = i / (dump.elements() / dump.dims[0]);
    const int64_t distance = key - row - (attention.is_from_bottom ? keys[batch] - queries[batch] : 0);
    if (row >= queries[batch] || key >= keys[batch] || distance < attention.lowest ||
        distance > attention.highest)
      continue;
    if (mask[i] != 0 && mask[i] != 1)
      return fmt::format("{} holds {}, and a mask holds 0 or 1", dump.label(), mask[i]);
    used += 1;
    dropped += 1 - mask[i];
  }
  // Kernels compare a random byte with the probability, which so is exact only to one part in 256.
  const double p = attention.dropout_probability;
  const bool drops_too_few = dropped == 0 && used * std::log1p(1.0 / 256 - p) < std::log(1e-8);
  if (!drops_too_few &&
      std::abs(dropped - p * used) <= kDeviations * (std::sqrt(used * p * (1 - p)) + 1) + used / 256)
    return std::nullopt;
  return fmt::format("{} drops {:.3g} of the keys, and dropout_probability is {:.3g}", dump.label(),
                     dropped / used, p);
}

}  // namespace

graph::Graph with_given_masks(graph::Graph graph, Tensors& inputs, Tensors& outputs) {
  for (graph::Node& node : graph.nodes) {
    const auto dump = node.outputs.extract("rng_dump");
    if (!dump) continue;
    auto mask = outputs.extract(dump.mapped());
    if (std::get<graph::Attention>(node.operation).dropout_probability == 0) continue;
    node.inputs["dropout_mask"] = dump.mapped();
    inputs.insert_or_assign(dump.mapped(), std::move(mask.mapped()));
  }
  return graph;
}

std::vector<std::string> faults_of_masks(const graph::Graph& graph, const Tensors& inputs,
                                         const Tensors& outputs) {
  std::vector<std::string> faults;
  for (const graph::Node& node : graph.nodes) {
    if (!node.outputs.contains("rng_dump") ||
        std::get<graph::Attention>(node.operation).dropout_probability == 0)
      continue;
    if (auto fault = fault_of_mask(graph, node, inputs, outputs.at(node.outputs.at("rng_dump"))))
      faults.push_back(std::move(*fault));
  }
  return faults;
}

}  // namespace twinproof::bundle
