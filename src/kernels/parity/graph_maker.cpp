#include "kernels/parity/graph_maker.h"

#include <numeric>

namespace twinproof::parity {

graph::Dims GraphMaker::sizes(int64_t rank, int64_t most) {
  graph::Dims dims(rank);
  for (int64_t& each : dims) each = size(most);
  return dims;
}

graph::Dims GraphMaker::with_ones(graph::Dims dims) {
  for (int64_t& each : dims) each = one_in(2) ? 1 : each;
  return dims;
}

graph::Dims GraphMaker::layout_for(const graph::Dims& dims, bool allows_gaps) {
  if (one_in(2)) return graph::packed_strides(dims);
  std::vector<size_t> axes(dims.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t i = std::ssize(axes) - 1; i > 0; --i) std::swap(axes[i], axes[between(0, i)]);
  graph::Dims strides(dims.size());
  int64_t span = 1;
  for (const size_t axis : axes) {
    strides[axis] = span + (allows_gaps && one_in(6) ? 1 : 0);
    span = strides[axis] * dims[axis];
  }
  return strides;
}

graph::Uid GraphMaker::tensor(const std::string& name, const graph::Dims& dims) {
  const char* type = is_all_double_ ? "double"
                     : one_in(4) ? one_of({"fp8_e4m3", "fp8_e5m2", "fp8_e4m3_fnuz", "fp8_e5m2_fnuz", "int8",
                                           "uint8", "int32", "boolean"})
                                 : one_of({"float", "half", "bfloat16"});
  const auto uid = static_cast<graph::Uid>(root_["tensors"].size());
  root_["tensors"].push_back({{"uid", uid},
                              {"name", name},
                              {"dims", dims},
                              {"strides", layout_for(dims)},
                              {"data_type", type},
                              {"virtual", false}});
  return uid;
}

graph::Uid GraphMaker::scalar(const std::string& name, double value) {
  const graph::Uid uid = tensor("+" + name, {1});
  root_["tensors"][uid].update(one_in(2) ? base::Json{{"value_type", "Float64Value"}, {"value", value}}
                                         : base::Json{{"is_runtime_pass_by_value", true}});
  return uid;
}

graph::Uid GraphMaker::baked(const std::string& name, double value) {
  const graph::Uid uid = tensor(name, {1});
  root_["tensors"][uid].update({{"value_type", "Float64Value"}, {"value", value}});
  return uid;
}

graph::Uid GraphMaker::indices(const std::string& name, const graph::Dims& dims, const graph::Dims& values,
                               const char* type) {
  const graph::Uid uid = tensor(name, dims);
  set_type(uid, type != nullptr ? type : one_of({"int32", "int64"}));
  given_values_[uid] = values;
  return uid;
}

graph::Dims GraphMaker::draws(int64_t count, int64_t end) {
  graph::Dims numbers(count);
  for (int64_t& each : numbers) each = between(0, end - 1);
  return numbers;
}

void GraphMaker::set_type(graph::Uid uid, const std::string& type) {
  root_["tensors"][uid]["data_type"] = type;
  if (graph::find_small_float(type) != nullptr)
    root_["tensors"][uid]["strides"] = layout_for(dims_of(uid), false);
}

void GraphMaker::make_ragged(graph::Uid uid, graph::Uid offsets) {
  const graph::Dims dims = dims_of(uid);
  const int64_t row = dims[1] * dims[3];
  root_["tensors"][uid].update({{"strides", {dims[2] * row, dims[3], row, 1}},
                                {"ragged_offset_tensor_uid", offsets},
                                {"ragged_offset_multiplier", row}});
}

void GraphMaker::node(const std::string& type, const Ports& inputs, const Ports& outputs, base::Json rest) {
  const bool is_flat = type == "ReductionAttributes" || type.starts_with("Resample");
  for (const auto& [port, uid] : inputs) (is_flat ? rest : rest["inputs"])[port + "_tensor_uid"] = uid;
  for (const auto& [port, uid] : outputs) (is_flat ? rest : rest["outputs"])[port + "_tensor_uid"] = uid;
  rest.update({{"type", type}, {"name", ""}, {"compute_data_type", "float"}});
  root_["nodes"].push_back(std::move(rest));
}

}  // namespace twinproof::parity
