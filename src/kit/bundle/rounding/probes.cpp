#include "kit/bundle/rounding/probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/contents.h"
#include "kit/bundle/rounding/arithmetic.h"
#include "passes/operand.h"

namespace twinproof::bundle {
namespace {

using graph::Node;

/// The variance of small values is far below an epsilon of 1e-5. The exponential of a large one overflows in
/// fp32, and so does a sum of a few squares in fp16.
constexpr double kSmallSize = 0x1p-10;
constexpr double kLargeSize = 0x1p8;
constexpr double kMostOffset = 0x1p10;
constexpr double kEdgeFactor = 32;

bool is_data(const graph::Graph& graph, const Node& node, const std::string& port, Probe probe) {
  // An offset in k moves all the scores of a row alike.
  if (node.inputs.contains("q"))
    return port == (probe == Probe::kOffset ? "k" : probe == Probe::kEdges ? "v" : "q");
  if (port == "in_1")
    return graph.tensors.at(node.inputs.at(port)).dims == graph.tensors.at(node.outputs.at("out_0")).dims;
  constexpr std::string_view kPorts[] = {"x", "a", "in", "in_0", "p", "token"};
  if (port == "dy") return probe == Probe::kEdges || !node.inputs.contains("x");
  return std::ranges::count(kPorts, port) > 0 || (probe == Probe::kSmall && port == "variance");
}

/// Whether a long product overflows on the way depends on its order.
bool multiplies_many(const Node& node) {
  using enum graph::Reduction::Mode;
  const auto* reduction = std::get_if<graph::Reduction>(&node.operation);
  return reduction != nullptr && (reduction->mode == kMul || reduction->mode == kMulNoZeros);
}

/// Returns whether an element has the last index of some axis that is longer than 1.
bool is_at_an_edge(int64_t index, const graph::Dims& dims) {
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) {
    if (dims[axis] > 1 && index % dims[axis] == dims[axis] - 1) return true;
  }
  return false;
}

std::string change(Probe probe, const graph::Tensor& tensor, bool is_variance, Bytes& file) {
  const std::vector<double> values = graph::values_in(tensor, file);
  double largest = 0;
  for (const double x : values) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  if (largest == 0) return "";
  const passes::Grid grid = passes::Grid::of(*tensor.type);
  const double size = std::exp2(std::ceil(std::log2(largest)));
  const double room = std::exp2(std::floor(std::log2(grid.largest / size)) - 1);
  double factor = 1;
  double offset = 0;
  std::string words;
  if (probe == Probe::kSmall) {
    factor = std::max(is_variance ? kSmallSize * kSmallSize : kSmallSize, 8 * grid.least_normal) / size;
    if (factor < 1) words = fmt::format("{} divided by {:.0f}", tensor.label(), 1 / factor);
  } else if (probe == Probe::kLarge) {
    factor = std::min(kLargeSize / size, room);
    if (factor > 1) words = fmt::format("{} multiplied by {:.0f}", tensor.label(), factor);
  } else if (probe == Probe::kOffset) {
    // The values keep three bits of their own.
    offset = size * std::min({kMostOffset, 1 / (8 * grid.epsilon), room});
    if (offset >= size) words = fmt::format("{:g} taken from {}", offset, tensor.label());
  } else {
    factor = std::min(kEdgeFactor, room);
    if (factor > 1)
      words = fmt::format("the last index of each axis of {} multiplied by {:.0f}", tensor.label(), factor);
  }
  if (words.empty()) return "";
  file = graph::file_of(tensor, [&, i = int64_t{-1}]() mutable {
    ++i;
    const double x =
        probe != Probe::kEdges || is_at_an_edge(i, tensor.dims) ? values[i] * factor - offset : values[i];
    return std::abs(x) < grid.least_normal ? 0 : x;  // Some matrix units take a subnormal operand as zero.
  });
  return words;
}

}  // namespace

std::string apply(Probe probe, const graph::Graph& graph, Tensors& inputs) {
  if (std::ranges::any_of(graph.nodes, multiplies_many)) return "";
  std::map<graph::Uid, std::string> ports;
  for (const Node& node : graph.nodes) {
    for (const auto& [port, uid] : node.inputs) {
      if (inputs.contains(uid) && holds_values(graph, graph.tensors.at(uid)) &&
          is_data(graph, node, port, probe))
        ports[uid] = port;
    }
  }
  std::vector<std::string> changes;
  for (const auto& [uid, port] : ports) {
    const graph::Tensor& tensor = graph.tensors.at(uid);
    Bytes& file = inputs.at(uid);
    if (file.empty()) continue;
    changes.push_back(change(probe, tensor.is_ragged() ? as_one_run(tensor, file.size()) : tensor,
                             port == "variance", file));
  }
  std::erase(changes, "");
  return fmt::to_string(fmt::join(changes, " and "));
}

}  // namespace twinproof::bundle
