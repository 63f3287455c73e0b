#include <algorithm>

#include "base/json.h"
#include "fuzz/targets.h"
#include "graph/reader.h"
#include "kernels/dnn/engines/engines.h"
#include "kit/bundle/tree/sweep.h"

namespace twinproof::fuzz {
namespace {

constexpr size_t kLargestRunBytes = 1024;

/// The engines trust the reader's checks of the shapes, so a graph that passed them must stay inside its
/// tensors.
void run_if_small(const graph::Graph& whole) {
  if (!whole.invalid.empty() || !whole.unsupported.empty()) return;
  std::map<graph::Uid, std::vector<std::byte>> files;
  for (const auto& [uid, tensor] : whole.tensors) {
    const size_t size = tensor.file_bytes().value_or(0);
    if (std::max<size_t>(size, tensor.elements()) > kLargestRunBytes) return;
    files[uid].assign(size, std::byte{0x3C});
  }
  graph::Inputs inputs;
  graph::Outputs outputs;
  for (const graph::Tensor* tensor : whole.inputs()) inputs[tensor->uid] = files[tensor->uid];
  for (const graph::Tensor* tensor : whole.outputs()) outputs[tensor->uid] = files[tensor->uid];
  dnn::reference_engine()->run(whole, inputs, outputs);
}

}  // namespace

/// A graph, or a list of a sweep's template and one of its cases.
void graphs(std::string_view bytes) {
  base::Json root = base::parse_json(bytes);
  if (root.is_array() && root.size() == 2) {
    bundle::unused_values(root[0], root[1]);
    root = bundle::expand_case(root[0], root[1]);
  }
  const graph::Graph whole = graph::read_graph(root);
  graph::unknown_keys(root);
  run_if_small(whole);
}

}  // namespace twinproof::fuzz
