#include "graph/graph.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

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

int64_t Tensor::span() const {
  int64_t span = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) span += (dims[axis] - 1) * strides[axis];
  return span;
}

std::optional<size_t> Tensor::file_bytes() const {
  if (!is_readable()) return std::nullopt;
  return (span() * std::ranges::find(kDataTypes, data_type, &DataType::name)->bits + 7) / 8;
}

bool Tensor::fits(size_t bytes) const {
  return is_ragged() || bytes == file_bytes().value_or(bytes) || (!type && std::cmp_equal(bytes, span()));
}

bool is_index_port(std::string_view port) {
  constexpr std::string_view kPorts[] = {"seq_len_q",          "seq_len_kv",  "page_table_k", "page_table_v",
                                         "block_mask",         "seed",        "offset",       "indices",
                                         "first_token_offset", "token_index", "token_ks"};
  return std::ranges::count(kPorts, port) > 0;
}

TensorView Tensor::view(const void* file) const { return {file, type.value(), dims, strides}; }

std::string Node::short_type() const {
  constexpr std::string_view kFiller = "Attributes";
  const size_t at = type.find(kFiller);
  return at == std::string::npos ? type : type.substr(0, at) + type.substr(at + kFiller.size());
}

std::vector<const Tensor*> Graph::inputs() const {
  const std::set<Uid> written = named_by(nodes, &Node::outputs);
  const std::set<Uid> at_ports = named_by(nodes, &Node::inputs);
  std::set<Uid> read = at_ports;
  for (const std::set<Uid>* named : {&at_ports, &written}) {
    for (const Uid uid : *named) {
      if (const std::optional<Uid>& offsets = tensors.at(uid).offsets) read.insert(*offsets);
    }
  }
  std::vector<const Tensor*> found;
  for (const Uid uid : read) {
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

bool Graph::draws_a_mask() const {
  return unsupported.empty() && invalid.empty() &&
         std::ranges::any_of(nodes, [](const Node& node) { return node.outputs.contains("rng_dump"); });
}

bool Graph::has_blocks(const Tensor& tensor) const {
  const Tensor& offsets = tensors.at(tensor.offsets.value());
  return tensor.dims.size() == 4 && tensor.type && !tensor.is_virtual && !tensor.value &&
         (tensor.dims[kSequenceAxis] == 1 || tensor.strides[kSequenceAxis] >= tensor.row_span()) &&
         offsets.type && !offsets.is_ragged() && offsets.elements() == tensor.dims[0] + 1;
}

}  // namespace twinproof::graph
