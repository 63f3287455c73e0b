#include "twinproof/graph.h"

#include <fmt/format.h>

#include "api/arithmetic.h"
#include "base/json.h"
#include "graph/reader.h"
#include "kernels/dnn/engines/engines.h"

namespace twinproof {
namespace {

std::vector<GraphTensor> described(const std::vector<const graph::Tensor*>& tensors) {
  std::vector<GraphTensor> all;
  for (const graph::Tensor* tensor : tensors) {
    if (tensor->value) continue;
    all.push_back({tensor->uid, tensor->name, tensor->type.value(), tensor->dims, tensor->strides,
                   tensor->file_bytes().value()});
  }
  return all;
}

template <class Given>
void require_all(const std::vector<GraphTensor>& tensors, const Given& given) {
  for (const GraphTensor& tensor : tensors) {
    if (!given.contains(tensor.uid) || given.at(tensor.uid).size() != tensor.bytes)
      throw Error(
          fmt::format("the tensor with uid {} must be given, with {} bytes", tensor.uid, tensor.bytes));
  }
}

}  // namespace

struct Graph::State : graph::Graph {};

Graph::Graph(std::string_view json)
    : state_(std::make_shared<State>(State{graph::read_graph(base::parse_json(json))})) {
  if (!state_->invalid.empty()) throw Error("the graph is invalid: " + state_->invalid);
  if (!state_->unsupported.empty()) throw Error("the references do not support " + state_->unsupported);
  for (const auto& side : {state_->inputs(), state_->outputs()}) {
    for (const graph::Tensor* tensor : side) {
      if (!tensor->type && !tensor->value) throw Error("no ElementType stands for " + tensor->data_type);
    }
  }
}

std::vector<GraphTensor> Graph::inputs() const { return described(state_->inputs()); }
std::vector<GraphTensor> Graph::outputs() const { return described(state_->outputs()); }

struct Engine::State {
  std::unique_ptr<graph::Engine> engine;
};

Engine::Engine(const DeviceRef& device) : state_(std::make_shared<State>(State{dnn::open_engine(device)})) {}

void Engine::run(const Graph& graph, const graph::Inputs& inputs, const graph::Outputs& outputs,
                 const DeviceRef& where) {
  require_all(graph.inputs(), inputs);
  require_all(graph.outputs(), outputs);
  const std::string refusal = with_ieee_arithmetic(
      [&] { return state_->engine->run_at(where, *graph.state_, inputs, outputs).refusal; });
  if (!refusal.empty()) throw Error("the engine refuses the graph: " + refusal);
}

}  // namespace twinproof
