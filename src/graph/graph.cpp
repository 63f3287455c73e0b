#include "graph/graph.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "graph/data_types.h"

namespace twinproof::graph {
namespace {

std::set<Uid> named_by(const std::vector<Node>& nodes, std::map<std::string, Uid> Node::* ports) {
  std::set<Uid> uids;
  for (const Node& node : nodes) {
    for (const auto& [port, uid] : node.*ports) uids.insert(uid);
  }
  return uids;
}

}  // namespace

Dims packed_strides(const Dims& dims) {
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

int64_t product_of(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

std::string Tensor::label() const { return name.empty() ? "uid=" + std::to_string(uid) : name; }

std::optional<size_t> Tensor::file_bytes() const {
  const DataType* known = std::ranges::find(kDataTypes, data_type, &DataType::name);
  if (known == std::end(kDataTypes) || known->bits < 8) return std::nullopt;
  int64_t span = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) span += (dims[axis] - 1) * strides[axis];
  return span * (known->bits / 8);
}

TensorView Tensor::view(const void* file) const { return {file, type.value(), dims, strides}; }

std::string Node::short_type() const {
  constexpr std::string_view kFiller = "Attributes";
  const size_t at = type.find(kFiller);
  return at == std::string::npos ? type : type.substr(0, at) + type.substr(at + kFiller.size());
}

std::vector<const Tensor*> Graph::inputs() const {
  const std::set<Uid> written = named_by(nodes, &Node::outputs);
  std::vector<const Tensor*> found;
  for (const Uid uid : named_by(nodes, &Node::inputs)) {
    if (!written.contains(uid)) found.push_back(&tensors.at(uid));
  }
  return found;
}

std::vector<const Tensor*> Graph::outputs() const {
  std::vector<const Tensor*> found;
  for (const Uid uid : named_by(nodes, &Node::outputs)) {
    if (!tensors.at(uid).is_virtual) found.push_back(&tensors.at(uid));
  }
  return found;
}

}  // namespace twinproof::graph
