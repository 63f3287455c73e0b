#include "graph/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "graph/data_types.h"
#include "graph/node_types.h"
#include "numeric/codec.h"
#include "twinproof/error.h"

namespace twinproof::graph {
namespace {

using Ports = std::map<std::string, Uid>;

constexpr std::string_view kPortSuffix = "_tensor_uid";
constexpr std::string_view kRaggedPorts = "q k v o stats max sum_exp do dq dk dv";
constexpr const char* kOffsetsKey = "ragged_offset_tensor_uid";

/// The key of a list of tensors may be in the plural.
bool is_port(std::string_view key) { return key.ends_with(kPortSuffix) || key.ends_with("_tensor_uids"); }

bool has_word(std::string_view words, const std::string& word) {
  return std::ranges::count(base::split(words, ' '), word) > 0;
}

bool has_port(std::string_view ports, const std::string& port) {
  return has_word(ports, port) || has_word(ports, port + "?");
}

/// Keeps the first objection of each kind.
void note(Graph& graph, const std::string& place, const Objection& objection) {
  std::string& kept = graph.*objection.kind;
  if (kept.empty()) kept = fmt::format("{}: {}", place, objection.reason);
}

void read_shape(const Fields& fields, Tensor& tensor) {
  tensor.dims = fields.wholes("dims");
  tensor.strides = fields.wholes("strides");
  if (tensor.dims.empty() || tensor.dims.size() > kHighestRank)
    fields.fail("dims", fmt::format("must have 1 to {} entries", kHighestRank));
  if (tensor.strides.size() != tensor.dims.size())
    fields.fail("strides", "must have an entry for each of dims");
  if (std::ranges::min(tensor.dims) < 1) fields.fail("dims", "must each be at least 1");
  if (std::ranges::min(tensor.strides) < 0) fields.fail("strides", "must not be negative");
  int64_t elements = 1;
  int64_t span = 1;
  for (size_t axis = 0; axis < tensor.dims.size(); ++axis) {
    const int64_t size = tensor.dims[axis];
    if (size > kMostElements / elements) fields.fail("dims", "overflow: a tensor has at most 2^48 elements");
    if (size == 1) continue;
    if (tensor.strides[axis] > (kMostElements - span) / (size - 1))
      fields.fail("strides", "overflow: a tensor spans at most 2^48 elements");
    elements *= size;
    span += (size - 1) * tensor.strides[axis];
  }
}

double read_baked_value(const Fields& fields, const Tensor& tensor) {
  const std::string kind = fields.text("value_type", "Float64Value");
  if (kind == "BoolValue") return fields.is_set("value") ? 1 : 0;
  if (kind == "Int32Value" || kind == "Int64Value") return static_cast<double>(fields.whole("value"));
  if (kind == "Float8Value") {
    const int64_t code = fields.whole("value");
    if (code < 0 || code > UINT8_MAX) fields.fail("value", "must be a byte");
    if (const SmallFloat* small = tensor.small_float(); small != nullptr && code < std::ssize(small->values))
      return small->values[code];
    const bool is_known = tensor.type && numeric::info_of(*tensor.type).bytes == 1;
    if (!is_known && tensor.type)
      fields.fail("value_type", "is Float8Value, but data_type is " + tensor.data_type);
    return is_known ? numeric::Codec(*tensor.type).decode(code) : 0;
  }
  const std::map<std::string, ElementType> floats = {{"Float64Value", ElementType::kFp64},
                                                     {"Float32Value", ElementType::kFp32},
                                                     {"Float16Value", ElementType::kFp16},
                                                     {"BFloat16Value", ElementType::kBf16}};
  if (!floats.contains(kind)) fields.fail("value_type", fmt::format("is '{}', which is unknown", kind));
  const numeric::Codec codec(floats.at(kind));
  return codec.decode(codec.encode(fields.number("value")));
}

double rounded_to(const Tensor& tensor, double value) {
  if (const SmallFloat* small = tensor.small_float()) return small->values[small->encode(value)];
  if (!tensor.type) return value;
  const numeric::Codec codec(*tensor.type);
  return codec.decode(codec.encode(value));
}

void read_raggedness(const Fields& fields, Tensor& tensor) {
  tensor.offsets = fields.whole(kOffsetsKey);
  tensor.offset_multiplier = fields.whole("ragged_offset_multiplier", 1);
  if (tensor.offset_multiplier < 1) fields.fail("ragged_offset_multiplier", "must be at least 1");
}

/// An earlier revision has a ragged tensor's sequence before its heads. The sequence has the larger stride.
/// That of an axis of one element means nothing, but the multiplier may be a row's length.
std::optional<bool> has_sequence_first(const Tensor& tensor) {
  if (tensor.dims[1] > 1 && tensor.dims[2] > 1) return tensor.strides[1] > tensor.strides[2];
  const int longer = tensor.dims[1] > 1 ? 1 : 2;
  if (tensor.offset_multiplier == 1 || tensor.dims[longer] == 1) return std::nullopt;
  if (tensor.offset_multiplier == tensor.strides[longer]) return longer == 1;
  if (tensor.offset_multiplier == tensor.strides[longer] * tensor.dims[longer]) return longer == 2;
  return std::nullopt;
}

/// A tensor that does not show its order has that of the others.
void put_heads_first(Graph& graph) {
  std::vector<Tensor*> ragged;
  for (auto& [uid, tensor] : graph.tensors) {
    if (tensor.is_ragged() && tensor.dims.size() == 4) ragged.push_back(&tensor);
  }
  const bool is_earlier = std::ranges::any_of(
      ragged, [](const Tensor* tensor) { return has_sequence_first(*tensor).value_or(false); });
  for (Tensor* tensor : ragged) {
    if (!has_sequence_first(*tensor).value_or(is_earlier)) continue;
    std::swap(tensor->dims[1], tensor->dims[kSequenceAxis]);
    std::swap(tensor->strides[1], tensor->strides[kSequenceAxis]);
  }
}

/// Returns the places of the keys that are none of `known`. Ports are known where they are read.
std::vector<std::string> keys_beyond(const Fields& fields, const std::string& known, bool has_ports,
                                     bool counts_null) {
  const std::vector<std::string> words = base::split(known, ' ');
  std::vector<std::string> places;
  for (const std::string& key : fields.keys()) {
    const bool is_idle = !fields.has(key) && (!counts_null || is_port(key));
    if (!is_idle && std::ranges::count(words, key) == 0 && (!has_ports || !is_port(key)))
      places.push_back(fields.place_of(key));
  }
  return places;
}

std::vector<std::string> unknown_in_tensor(const Fields& tensor, bool counts_null) {
  return keys_beyond(tensor,
                     "uid name dims strides data_type virtual value value_type is_runtime_pass_by_value "
                     "alignment ragged_offset_multiplier ragged_offset_tensor_uid",
                     false, counts_null);
}

std::vector<std::string> unknown_in_node(const Fields& node, const NodeType& type, bool counts_null) {
  const std::string holder(type.holder);
  std::vector<std::string> places = keys_beyond(node,
                                                fmt::format("type name compute_data_type inputs outputs {}",
                                                            holder.empty() ? type.attributes : type.holder),
                                                !node.has("inputs"), counts_null);
  for (const std::string& part : std::set<std::string>{"inputs", "outputs", holder}) {
    if (!node.has(part)) continue;
    std::ranges::move(keys_beyond(node.object(part), std::string(part == holder ? type.attributes : ""),
                                  part == "inputs" || part == "outputs", counts_null),
                      std::back_inserter(places));
  }
  return places;
}

Tensor read_tensor(const Fields& fields, const Fields& root) {
  Tensor tensor{.uid = fields.whole("uid"), .name = fields.text("name", "")};
  read_shape(fields, tensor);
  tensor.is_virtual = fields.flag("virtual");
  tensor.data_type = fields.text("data_type");
  if (tensor.data_type == "unset")
    tensor.data_type = root.text(tensor.is_virtual ? "intermediate_data_type" : "io_data_type", "unset");
  const DataType* known = std::ranges::find(kDataTypes, tensor.data_type, &DataType::name);
  if (known == std::end(kDataTypes)) {
    std::vector<std::string> names;
    for (const DataType& type : kDataTypes) names.emplace_back(type.name);
    fields.fail("data_type",
                fmt::format("is '{}'; {}", tensor.data_type, base::suggest(tensor.data_type, names)));
  }
  tensor.type = known->type;
  tensor.is_runtime_scalar = fields.flag("is_runtime_pass_by_value");
  if (fields.has("value") || fields.has("value_type")) {
    if (tensor.is_runtime_scalar)
      fields.fail("is_runtime_pass_by_value",
                  "is true, but the tensor has a baked value too; remove one of them");
    if (!fields.has("value")) fields.fail("value", "is missing");
    tensor.value = rounded_to(tensor, read_baked_value(fields, tensor));
  }
  if (fields.has(kOffsetsKey)) read_raggedness(fields, tensor);
  return tensor;
}

Ports read_ports(const Fields& fields, const Graph& graph) {
  Ports ports;
  for (const std::string& key : fields.keys()) {
    if (!is_port(key) || !fields.has(key)) continue;
    const std::string port = key.substr(0, key.rfind(kPortSuffix));
    const bool is_list = fields.has_list(key);
    const Dims uids = is_list ? fields.wholes(key) : Dims{fields.whole(key)};
    for (size_t i = 0; i < uids.size(); ++i) {
      if (!graph.tensors.contains(uids[i]))
        fields.fail(key, fmt::format("names the unknown uid {}", uids[i]));
      ports[port + (is_list ? fmt::format("[{}]", i) : "")] = uids[i];
    }
  }
  return ports;
}

void check_ports(const Fields& fields, const Ports& ports, std::string_view allowed) {
  for (const std::string& port : base::split(allowed, ' ')) {
    if (!port.ends_with('?') && !ports.contains(port))
      throw Error(fmt::format("{} lacks {}{}", fields.place(), port, kPortSuffix));
  }
  for (const auto& [port, uid] : ports) {
    if (!has_port(allowed, port)) throw Objection{&Graph::unsupported, "the port " + port};
  }
}

ElementType compute_type_of(const Fields& node, const Fields& root) {
  std::string name = node.text("compute_data_type", "unset");
  if (name == "unset") name = root.text("compute_data_type", "unset");
  return name == "double"     ? ElementType::kFp64
         : name == "half"     ? ElementType::kFp16
         : name == "bfloat16" ? ElementType::kBf16
                              : ElementType::kFp32;
}

Node read_node(const Fields& fields, const Fields& root, Graph& graph) {
  Node node{.type = fields.text("type"),
            .name = fields.text("name", ""),
            .compute_type = compute_type_of(fields, root)};
  const NodeType* type = find_node_type(node.type);
  if (fields.has("inputs") || fields.has("outputs")) {
    node.inputs = read_ports(fields.object("inputs"), graph);
    node.outputs = read_ports(fields.object("outputs"), graph);
  } else {  // Reduction and pooling keep their ports on the node.
    const std::string_view outputs = type != nullptr ? type->outputs : "out y index dx output";
    for (const auto& port : read_ports(fields, graph))
      (has_port(outputs, port.first) ? node.outputs : node.inputs).insert(port);
  }
  try {
    if (type == nullptr) throw Objection{&Graph::unsupported, "this type of node"};
    check_ports(fields, node.inputs, type->inputs);
    check_ports(fields, node.outputs, type->outputs);
    // It might change the result, or the shapes, so nothing more can be said.
    for (const std::string& key : unknown_in_node(fields, *type, false)) unsupported("the attribute " + key);
    for (const Ports* ports : {&node.inputs, &node.outputs}) {
      for (const auto& [port, uid] : *ports) {
        const Tensor& tensor = graph.tensors.at(uid);
        if (tensor.is_ragged() &&
            (!node.type.starts_with("Sdpa") || !has_word(kRaggedPorts, port) || !graph.has_blocks(tensor)))
          unsupported("a ragged tensor like " + tensor.label());
      }
    }
    node.operation = type->read({fields, node, graph});
  } catch (const Objection& objection) {
    note(graph, fmt::format("{} ({})", fields.place(), node.type), objection);
  }
  return node;
}

/// Puts each node after the writers of its inputs, and otherwise keeps the order of the file.
std::vector<Node> in_running_order(std::vector<Node> nodes) {
  std::map<Uid, size_t> writers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [port, uid] : nodes[i].outputs) {
      const auto [writer, is_first] = writers.try_emplace(uid, i);
      if (!is_first)
        throw Error(fmt::format("nodes[{}] and nodes[{}] both write uid {}", writer->second, i, uid));
    }
  }
  std::vector<int> awaited(nodes.size());
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::set<size_t> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [port, uid] : nodes[i].inputs) {
      if (!writers.contains(uid)) continue;
      readers[writers.at(uid)].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.insert(i);
  }
  std::vector<Node> ordered;
  while (!ready.empty()) {
    const size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.insert(reader);
    }
  }
  if (ordered.size() == nodes.size()) return ordered;
  const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
  throw Error(fmt::format("the nodes form a cycle, so nodes[{}] can never run", stuck - awaited.begin()));
}

/// Returns whether each axis steps over all that the axes with smaller strides cover.
bool elements_are_apart(const Tensor& tensor) {
  std::multimap<int64_t, int64_t> sizes;
  for (size_t axis = tensor.is_ragged() ? 1 : 0; axis < tensor.dims.size(); ++axis) {
    if (tensor.dims[axis] > 1) sizes.emplace(tensor.strides[axis], tensor.dims[axis]);
  }
  int64_t span = 1;
  for (const auto& [stride, size] : sizes) {
    if (stride < span) return false;
    span += (size - 1) * stride;
  }
  return true;
}

void check_tensors(Graph& graph) {
  const auto object = [&](const Tensor& tensor, std::string Graph::* kind, const std::string& reason) {
    note(graph, "the tensor " + tensor.label(), {kind, reason});
  };
  const auto check_type = [&](const Tensor& tensor) {
    if (!tensor.is_readable()) {
      object(tensor, &Graph::unsupported, "the type " + tensor.data_type);
    } else if (!tensor.type && tensor.small_float()->bits < 8 && !tensor.is_virtual &&
               tensor.span() != tensor.elements()) {
      object(tensor, &Graph::unsupported, "strides with gaps in " + tensor.data_type);
    }
  };
  for (const Tensor* input : graph.inputs()) {
    check_type(*input);
    if (input->is_virtual && !input->value)
      object(*input, &Graph::invalid, "it is virtual, but no node writes it");
  }
  std::set<Uid> indices;
  for (const auto& [uid, tensor] : graph.tensors) {
    if (tensor.offsets) indices.insert(*tensor.offsets);
  }
  for (const Node& node : graph.nodes) {
    for (const auto& [port, uid] : node.inputs) {
      if (is_index_port(port)) indices.insert(uid);
    }
  }
  for (const Node& node : graph.nodes) {
    for (const auto& [port, uid] : node.outputs) {
      const Tensor& tensor = graph.tensors.at(uid);
      check_type(tensor);
      if (indices.contains(uid)) object(tensor, &Graph::unsupported, "lengths or indices that a node writes");
      if (tensor.value) object(tensor, &Graph::invalid, "it has a baked value, but a node writes it");
      if (!tensor.is_virtual && !elements_are_apart(tensor))
        object(tensor, &Graph::unsupported, "output strides that overlap or interleave");
    }
  }
  if (graph.outputs().empty() && graph.unsupported.empty())
    note(graph, "the graph", {&Graph::invalid, "no node writes a tensor that is not virtual"});
}

}  // namespace

Graph read_graph(const nlohmann::json& root) {
  const Fields fields(root, "");
  Graph graph{.name = fields.text("name", "")};
  for (const Fields& entry : fields.objects("tensors")) {
    Tensor tensor = read_tensor(entry, fields);
    for (const std::string& key : unknown_in_tensor(entry, false))
      note(graph, "the tensor " + tensor.label(), {&Graph::unsupported, "the attribute " + key});
    const Uid uid = tensor.uid;
    if (!graph.tensors.try_emplace(uid, std::move(tensor)).second)
      entry.fail("uid", fmt::format("repeats uid {}", uid));
  }
  for (const auto& [uid, tensor] : graph.tensors) {
    if (tensor.offsets && !graph.tensors.contains(*tensor.offsets))
      throw Error(
          fmt::format("the {} of {} names the unknown uid {}", kOffsetsKey, tensor.label(), *tensor.offsets));
  }
  put_heads_first(graph);
  std::vector<Node> nodes;
  for (const Fields& entry : fields.objects("nodes")) nodes.push_back(read_node(entry, fields, graph));
  graph.nodes = in_running_order(std::move(nodes));
  check_tensors(graph);
  return graph;
}

std::vector<std::string> unknown_keys(const nlohmann::json& root) {
  const Fields graph(root, "");
  std::vector<std::string> places = keys_beyond(
      graph,
      "nodes tensors name io_data_type intermediate_data_type compute_data_type is_override_shape_enabled "
      "preferred_engine_id min_required_engine_api_version",
      false, true);
  for (const Fields& tensor : graph.objects("tensors"))
    std::ranges::move(unknown_in_tensor(tensor, true), std::back_inserter(places));
  for (const Fields& node : graph.objects("nodes")) {
    if (const NodeType* type = find_node_type(node.text("type")))
      std::ranges::move(unknown_in_node(node, *type, true), std::back_inserter(places));
  }
  return places;
}

}  // namespace twinproof::graph
