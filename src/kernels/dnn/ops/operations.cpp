#include "kernels/dnn/ops/operations.h"

#include <fmt/format.h>

#include "kernels/dnn/ops/storage.h"

namespace twinproof::dnn {
namespace {

using graph::Tensor;

Results lower(const graph::Unknown& /*unknown*/, const Ports& /*ports*/) {
  throw Error("a node has no operation");
}

template <class Spans>
void check_files(const std::vector<const Tensor*>& tensors, const Spans& files) {
  for (const Tensor* tensor : tensors) {
    if (tensor->value || (files.contains(tensor->uid) &&
                          (tensor->is_ragged() || files.at(tensor->uid).size() == tensor->file_bytes())))
      continue;
    throw Error(fmt::format("the tensor {} needs {} bytes", tensor->label(), *tensor->file_bytes()));
  }
}

}  // namespace

void lower_graph(const graph::Graph& graph, const Files& files, Program& program) {
  Storage storage(graph, files, program);
  for (const graph::Node& node : graph.nodes) {
    Ports ports{program};
    for (const auto* side : {&node.inputs, &node.outputs}) {
      for (const auto& [port, uid] : *side) {
        const Tensor& tensor = *(ports.tensors[port] = &graph.tensors.at(uid));
        if (!tensor.is_ragged()) continue;
        for (const graph::RaggedBlock& block : storage.blocks(tensor)) ports.rows[port].push_back(block.rows);
      }
    }
    for (const auto& [port, uid] : node.inputs) {
      const Tensor& tensor = graph.tensors.at(uid);
      if (graph::is_index_port(port)) {
        ports.indices[port] = storage.wholes(tensor, port == "seed" || port == "offset");
      } else {
        ports.inputs[port] = storage.load(tensor);
      }
    }
    const Results results =
        std::visit([&](const auto& operation) { return lower(operation, ports); }, node.operation);
    for (const auto& [port, uid] : node.outputs) storage.store(graph.tensors.at(uid), results.at(port));
  }
}

std::string refusal_of(const graph::Graph& graph, const graph::Inputs& inputs,
                       const graph::Outputs& outputs) {
  if (!graph.invalid.empty()) return "the graph is invalid: " + graph.invalid;
  if (!graph.unsupported.empty()) return "not supported: " + graph.unsupported;
  check_files(graph.inputs(), inputs);
  check_files(graph.outputs(), outputs);
  return "";
}

}  // namespace twinproof::dnn
