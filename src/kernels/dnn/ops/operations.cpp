#include "kernels/dnn/ops/operations.h"

#include <fmt/format.h>

namespace twinproof::dnn {
namespace {

using graph::Tensor;
using graph::Uid;

Results lower(const graph::Unknown& /*unknown*/, const Ports& /*ports*/) {
  throw Error("a node has no operation");
}

/// Between nodes, every tensor is kept in its own type, as hipDNN keeps it.
class Storage {
 public:
  Storage(const Files& files, Program& program) : files_(files), program_(program) {}

  Array load(const Tensor& tensor) const {
    if (tensor.value) return program_.filled(tensor.dims, *tensor.value);
    Array values = program_.array(tensor.dims);
    const std::byte* file =
        files_.inputs.contains(tensor.uid) ? files_.inputs.at(tensor.uid) : written_.at(tensor.uid);
    program_.add(Widen{beside_file(values, tensor), values.data, file, numeric::Codec(*tensor.type)});
    return values;
  }

  void store(const Tensor& tensor, const Array& result) {
    const numeric::Codec codec(*tensor.type);
    std::byte*& file = written_[tensor.uid];
    if (tensor.is_virtual) {
      const auto doubles = numeric::ceil_div<int64_t>(tensor.elements() * codec.bytes(), sizeof(double));
      file = reinterpret_cast<std::byte*>(virtuals_.emplace_back(program_.array({doubles})).data);
    } else {
      file = files_.outputs.at(tensor.uid);
    }
    const Array values = result.dims == tensor.dims ? result : result.reshaped(tensor.dims);
    program_.add(Narrow{beside_file(values, tensor), values.data, file, codec});
  }

 private:
  static Walk<2> beside_file(const Array& values, const Tensor& tensor) {
    return walk_over(
        values, Array{.dims = tensor.dims,
                      .strides = tensor.is_virtual ? graph::packed_strides(tensor.dims) : tensor.strides});
  }

  const Files& files_;
  Program& program_;
  std::map<Uid, std::byte*> written_;
  std::vector<Array> virtuals_;
};

template <class Spans>
void check_files(const std::vector<const Tensor*>& tensors, const Spans& files) {
  for (const Tensor* tensor : tensors) {
    if (tensor->value ||
        (files.contains(tensor->uid) && files.at(tensor->uid).size() == tensor->file_bytes()))
      continue;
    throw Error(fmt::format("the tensor {} needs {} bytes", tensor->label(), *tensor->file_bytes()));
  }
}

}  // namespace

void lower_graph(const graph::Graph& graph, const Files& files, Program& program) {
  Storage storage(files, program);
  for (const graph::Node& node : graph.nodes) {
    Ports ports{program};
    for (const auto& [port, uid] : node.inputs) ports.inputs[port] = storage.load(graph.tensors.at(uid));
    for (const auto& [port, uid] : node.outputs) ports.output_dims[port] = graph.tensors.at(uid).dims;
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
