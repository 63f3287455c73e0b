// Gather, and the grouped matmul of a mixture of experts, which gathers and scatters its rows.
#include <fmt/format.h>

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

void require_index(const char* port, int64_t index, int64_t count) {
  if (index < 0 || index >= count)
    throw Error(fmt::format("{} holds {}, which is not from 0 to {}", port, index, count - 1));
}

/// Indices before `first` are never used, and so may be anything.
Array checked_indices(const Ports& ports, const char* port, int64_t count, int64_t first = 0) {
  const Dims& indices = ports.indices.at(port);
  return ports.program.tabulated(std::ssize(indices), [&](int64_t i) {
    if (i >= first) require_index(port, indices[i], count);
    return indices[i];
  });
}

/// Returns where each group starts, and then where the last ends.
Dims group_bounds(const Ports& ports, int64_t rows) {
  Dims bounds = ports.indices.at("first_token_offset");
  bounds.push_back(rows);
  if (bounds.front() < 0 || !std::ranges::is_sorted(bounds))
    throw Error(fmt::format("first_token_offset must lie from 0 to {}, and never fall", rows));
  return bounds;
}

Array expert_gradients(const Ports& ports) {
  const Dims bounds = group_bounds(ports, ports.dims("token")[1]);
  if (bounds.front() != 0) throw Error("first_token_offset must start at 0");
  Array dweight = ports.program.filled(ports.dims("dweight"), 0);
  for (int64_t expert = 0; expert < dweight.dims[0]; ++expert) {
    const int64_t count = bounds[expert + 1] - bounds[expert];
    if (count == 0) continue;
    matmul_into(dweight.slice(0, expert, 1), ports["token"].slice(1, bounds[expert], count).transposed(),
                ports["doutput"].slice(1, bounds[expert], count));
  }
  return dweight;
}

/// The last row of `products` is zero, and goes wherever no other does.
Array scattered(const Array& products, int64_t first, int64_t top_k, const Ports& ports) {
  const int64_t rows = products.dims[1] - 1;
  std::vector<double> sources(ports.dims("output")[1], static_cast<double>(rows));
  for (int64_t row = first; row < rows; ++row) {
    const int64_t choice = ports.indices.at("token_ks")[row];
    require_index("token_ks", choice, top_k);
    const int64_t target = ports.indices.at("token_index")[row] * top_k + choice;
    require_index("token_index·top_k + token_ks", target, std::ssize(sources));
    if (std::exchange(sources[target], static_cast<double>(row)) != static_cast<double>(rows))
      throw Error(fmt::format("two tokens are scattered to row {}", target));
  }
  return take(products, 1, ports.program.constant(sources));
}

}  // namespace

Results lower(const graph::Gather& gather, const Ports& ports) {
  const Array& x = ports["x"];
  return {{"y", take(x, gather.axis, checked_indices(ports, "indices", x.dims[gather.axis]))}};
}

Results lower(const graph::GroupedMatmul& matmul, const Ports& ports) {
  using enum graph::GroupedMatmul::Mode;
  if (matmul.mode == kBackward) return {{"dweight", expert_gradients(ports)}};
  const Array& weight = ports["weight"];
  Array tokens = ports["token"];
  const int64_t rows = ports.dims(matmul.mode == kGather ? "token_index" : "token")[1];
  const Dims bounds = group_bounds(ports, rows);
  if (matmul.mode == kGather)
    tokens = take(tokens, 1, checked_indices(ports, "token_index", tokens.dims[1], bounds.front()));
  const Array products = ports.program.filled({1, rows + 1, weight.dims[2]}, 0);
  for (int64_t group = 0; group + 1 < std::ssize(bounds); ++group) {
    const int64_t count = bounds[group + 1] - bounds[group];
    if (count == 0) continue;
    matmul_into(products.slice(1, bounds[group], count), tokens.slice(1, bounds[group], count),
                weight.slice(0, group % weight.dims[0], 1));
  }
  return {{"output", matmul.mode == kScatter ? scattered(products, bounds.front(), matmul.top_k, ports)
                                             : products.slice(1, 0, rows)}};
}

}  // namespace twinproof::dnn
