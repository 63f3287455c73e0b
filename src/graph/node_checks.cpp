#include "graph/node_checks.h"

#include <fmt/format.h>

#include "numeric/codec.h"

namespace twinproof::graph {

void invalid(std::string reason) { throw Objection{&Graph::invalid, std::move(reason)}; }
void unsupported(std::string what) { throw Objection{&Graph::unsupported, std::move(what)}; }

bool NodeReading::has(const std::string& port) const {
  return node.inputs.contains(port) || node.outputs.contains(port);
}

const Tensor& NodeReading::tensor(const std::string& port) const {
  return graph.tensors.at((node.inputs.contains(port) ? node.inputs : node.outputs).at(port));
}

void NodeReading::expect(const std::string& port, const Dims& expected) const {
  if (has(port) && dims(port) != expected)
    invalid(fmt::format("{} is {}, but must be {}", port, shown(dims(port)), shown(expected)));
}

std::string shown(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ",")); }

void expect_rank(const NodeReading& n, const std::string& port, size_t least, size_t most) {
  const size_t rank = n.dims(port).size();
  if (rank >= least && rank <= most) return;
  invalid(fmt::format("{} is {}, but must have {} dimensions", port, shown(n.dims(port)),
                      least == most ? std::to_string(least) : fmt::format("{} to {}", least, most)));
}

void expect_scalar(const NodeReading& n, const std::string& port) {
  if (n.has(port) && product_of(n.dims(port)) != 1)
    invalid(fmt::format("{} is {}, but must be a scalar", port, shown(n.dims(port))));
}

void expect_broadcast(const NodeReading& n, const std::string& port, const Dims& whole) {
  if (!n.has(port)) return;
  const Dims& dims = n.dims(port);
  const auto fits = [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; };
  if (dims.size() > whole.size() || !std::equal(dims.rbegin(), dims.rend(), whole.rbegin(), fits))
    invalid(fmt::format("{} is {}, which does not broadcast to {}", port, shown(dims), shown(whole)));
}

void expect_both_or_neither(const NodeReading& n, const std::string& one, const std::string& other) {
  if (n.has(one) != n.has(other)) invalid(fmt::format("{} and {} go together", one, other));
}

double single(const Fields& fields, const std::string& key, double fallback) {
  const numeric::Codec codec(ElementType::kFp32);
  return fields.has(key) ? codec.decode(codec.encode(fields.number(key))) : fallback;
}

}  // namespace twinproof::graph
