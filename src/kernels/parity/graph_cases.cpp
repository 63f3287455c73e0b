#include "kernels/parity/graph_cases.h"

#include <algorithm>
#include <cmath>

#include "graph/contents.h"
#include "graph/reader.h"
#include "kernels/parity/graph_maker.h"
#include "numeric/codec.h"
#include "twinproof/error.h"

namespace twinproof::parity {
namespace {

/// The gaps are filled too, so reading one would show.
std::vector<std::byte> random_file(const graph::Tensor& tensor, GraphMaker& g, bool has_extremes) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr int64_t kHalf = int64_t{1} << 26;
  if (g.given_values().contains(tensor.uid)) {
    return graph::file_of(tensor, [next = g.given_values().at(tensor.uid).begin()]() mutable {
      return static_cast<double>(*next++);
    });
  }
  if (const graph::SmallFloat* small = tensor.small_float()) {
    const bool takes_any_code = has_extremes || small->is_signed();
    return graph::file_of(tensor, [&] {
      return small
          ->values[takes_any_code ? g.between(0, std::ssize(small->values) - 1) : g.between(124, 130)];
    });
  }
  const numeric::Codec codec(*tensor.type);
  std::vector<std::byte> file(*tensor.file_bytes());
  for (size_t at = 0; at < file.size(); at += codec.bytes()) {
    const int64_t high = g.between(0, 2 * kHalf - 1);
    double value = static_cast<double>(high * kHalf + g.between(0, kHalf - 1)) * 0x1p-51 - 2;  // in [−2, 2)
    if (tensor.name.starts_with('+')) {
      value = 0.7 + value / 8;
    } else if (g.one_in(16)) {
      value = std::round(value);  // for zeros, ties and equal operands
    } else if (has_extremes && g.one_in(static_cast<int>(4 + tensor.elements() / 8))) {
      value *= g.one_of({kInfinity, std::nan(""), 1e300, 1e9, 300.0, 1e-6, 1e-40, 1e-170, 1e-310});
    }
    codec.store(value, &file[at]);
  }
  return file;
}

}  // namespace

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const OperationMaker& maker : operation_makers()) names.emplace_back(maker.name);
  return names;
}

GraphCase::GraphCase(std::string_view operation, uint32_t seed, int number, Values values) {
  const auto maker = std::ranges::find(operation_makers(), operation, &OperationMaker::name);
  std::seed_seq seeds{seed, static_cast<uint32_t>(number),
                      static_cast<uint32_t>(maker - operation_makers().begin())};
  std::mt19937 random(seeds);
  GraphMaker g(random, number, random() % 2 == 0 || values == Values::kFinite);
  maker->add(g);
  json = g.root().dump();
  graph = graph::read_graph(g.root());
  const bool has_extremes = g.one_in(4) && values == Values::kMixed && !g.needs_finite();
  for (const graph::Tensor* input : graph.inputs()) {
    if (!input->value) inputs[input->uid] = random_file(*input, g, has_extremes);
  }
}

TensorFiles GraphCase::run(graph::Engine& engine, std::byte poison) const {
  TensorFiles files;
  graph::Outputs outputs;
  for (const graph::Tensor* output : graph.outputs()) {
    files[output->uid].assign(*output->file_bytes(), poison);
    outputs[output->uid] = files[output->uid];
  }
  const std::string refusal = engine.run(graph, {inputs.begin(), inputs.end()}, outputs).refusal;
  if (!refusal.empty()) throw Error(refusal);
  return files;
}

}  // namespace twinproof::parity
