#include "kit/bundle/data/structured_fills.h"

#include <cmath>
#include <random>

#include "graph/contents.h"
#include "numeric/integer.h"

namespace twinproof::bundle {
namespace {

using graph::Dims;
using graph::kSequenceAxis;

const char* lengths_port(const std::string& port) {
  return port.ends_with('k') || port.ends_with('v') ? "seq_len_kv" : "seq_len_q";
}

class StructuredFill {
 public:
  StructuredFill(const graph::Graph& graph, const graph::Node& node, const Tensors& inputs, uint32_t seed)
      : graph_(graph), node_(node), inputs_(inputs), random_(seed) {}

  /// Returns a function from an element's number to its value, or an empty one.
  std::function<int64_t(int64_t)> for_port(const std::string& port) {
    if (port.starts_with("seq_len_")) {
      const bool is_total = at(port).elements() > at("q").dims[0];
      return [=, this](int64_t batch) { return is_total ? batch * most(port) : length(port, batch); };
    }
    if (port.starts_with("page_table_"))
      return [pages = at(port.substr(port.size() - 1)).dims[0]](int64_t i) { return pages - 1 - i % pages; };
    if (port == "block_mask") return [this](int64_t) { return below(256) | 1; };
    if (port == "dropout_mask") return [this](int64_t) { return below(2); };
    if (port == "seed" || port == "offset") return [this](int64_t) { return 4 * below(1 << 16); };
    if (port == "indices")
      return [this](int64_t) { return below(at("x").dims[std::get<graph::Gather>(node_.operation).axis]); };
    if (port == "index") return [this](int64_t i) { return position_in_window(i); };
    const auto* matmul = std::get_if<graph::GroupedMatmul>(&node_.operation);
    return matmul != nullptr ? for_routing(port, *matmul) : nullptr;
  }

  /// Each batch starts where the one before it ends.
  std::vector<double> offsets_of(const std::string& port) const {
    const graph::Tensor& tensor = at(port);
    const char* lengths = lengths_port(port);
    const int64_t row = std::max(tensor.strides[kSequenceAxis], tensor.row_span());
    std::vector<double> offsets = {0};
    for (int64_t batch = 0; batch < tensor.dims[0]; ++batch)
      offsets.push_back(offsets.back() + static_cast<double>(numeric::ceil_div(length(lengths, batch) * row,
                                                                               tensor.offset_multiplier)));
    return offsets;
  }

 private:
  const graph::Tensor& at(const std::string& port) const {
    return graph_.tensors.at((node_.inputs.contains(port) ? node_.inputs : node_.outputs).at(port));
  }

  std::optional<Dims> known(std::optional<graph::Uid> uid) const {
    if (!uid) return std::nullopt;
    const graph::Tensor& tensor = graph_.tensors.at(*uid);
    if (!tensor.value && !inputs_.contains(*uid)) return std::nullopt;
    return graph::wholes_in(tensor, tensor.value ? std::span<const std::byte>() : inputs_.at(*uid));
  }

  int64_t below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  int64_t most(const std::string& lengths) const {
    return lengths == "seq_len_q" ? at("q").dims[kSequenceAxis]
                                  : std::get<graph::Attention>(node_.operation).keys;
  }

  /// Unless the inputs say, the first batch is full, and the others are shorter by odd amounts.
  int64_t length(const std::string& lengths, int64_t batch) const {
    constexpr int64_t kShortening = 37;
    if (node_.inputs.contains(lengths)) {
      if (at(lengths).elements() > at("q").dims[0]) return most(lengths);
      if (const auto given = known(node_.inputs.at(lengths))) return given->at(batch);
    }
    std::optional<int64_t> room;
    for (const auto* side : {&node_.inputs, &node_.outputs}) {
      for (const auto& [port, uid] : *side) {
        const auto offsets = lengths_port(port) == lengths ? known(at(port).offsets) : std::nullopt;
        if (offsets)
          room = std::min(room.value_or(INT64_MAX),
                          graph::blocks_of(at(port), *offsets, SIZE_MAX).at(batch).rows);
      }
    }
    return room.value_or(most(lengths) - batch * kShortening % most(lengths));
  }

  int64_t position_in_window(int64_t element) {
    const graph::Windows& windows = std::get<graph::Pooling>(node_.operation).windows;
    const Dims& x = at("dx").dims;
    const Dims& y = at("dy").dims;
    int64_t position = 0;
    int64_t step = 1;
    for (size_t axis = x.size() - 1; axis >= 2; element /= y[axis], step *= x[axis], --axis) {
      const int64_t place = element % y[axis] * windows.stride[axis - 2] - windows.pre_padding[axis - 2] +
                            below(windows.size[axis - 2]);
      if (place < 0 || place >= x[axis]) return -1;
      position += place * step;
    }
    return position;
  }

  std::function<int64_t(int64_t)> for_routing(const std::string& port, const graph::GroupedMatmul& matmul) {
    const bool gathers = matmul.mode == graph::GroupedMatmul::Mode::kGather;
    const int64_t rows = at(gathers ? "token_index" : "token").dims[1];
    const int64_t choices = std::max<int64_t>(matmul.top_k, 1);
    if (port == "first_token_offset") {
      const int64_t groups = at(port).dims[0];  // Later groups are longer, so that no two ends align.
      return [=](int64_t group) { return rows * group / groups * (group + groups) / (2 * groups); };
    }
    if (port == "token_ks") return [=](int64_t row) { return (rows - 1 - row) % choices; };
    if (port != "token_index") return nullptr;
    return
        [=, this](int64_t row) { return gathers ? below(at("token").dims[1]) : (rows - 1 - row) / choices; };
  }

  const graph::Graph& graph_;
  const graph::Node& node_;
  const Tensors& inputs_;
  std::mt19937 random_;
};

}  // namespace

std::optional<std::vector<double>> structured_values(const graph::Graph& graph, const graph::Tensor& tensor,
                                                     const Tensors& inputs, uint32_t seed) {
  std::optional<std::vector<double>> values;
  for (const graph::Node& node : graph.nodes) {
    if (std::holds_alternative<graph::Unknown>(node.operation)) continue;
    StructuredFill fill(graph, node, inputs, seed);
    for (const auto* side : {&node.inputs, &node.outputs}) {
      for (const auto& [port, uid] : *side) {
        if (graph.tensors.at(uid).offsets == tensor.uid) return fill.offsets_of(port);
        const auto value = uid == tensor.uid ? fill.for_port(port) : nullptr;
        if (!value) continue;
        // Of two ports' lengths or indices, the lesser is valid for both.
        if (!values) values.emplace(tensor.elements(), INFINITY);
        for (int64_t i = 0; double& least : *values) least = std::min(least, static_cast<double>(value(i++)));
      }
    }
  }
  return values;
}

}  // namespace twinproof::bundle
