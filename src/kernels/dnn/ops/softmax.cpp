#include <numbers>

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

void exponentiate(const Array& scores, const Array& greatest) {
  scores.program->add(Weights{walk_over(scores, greatest), scores.data, greatest.data});
}

Results lower(const graph::Softmax& softmax, const Ports& ports) {
  const Array weights = map(Mode::kIdentity, {ports["p"]});
  Dims rows = weights.dims;
  rows.back() = 1;
  const Array greatest = reduce(ports["p"], rows, Combine::kGreatest);
  exponentiate(weights, greatest);
  const Array sums = reduce(weights, rows, Combine::kSum);
  const Array base = ports.program.scalar(softmax.has_binary_stats ? std::numbers::ln2 : 1);
  return {{"s", weights / sums}, {"stats", (greatest + map(Mode::kLog, {sums})) / base}};
}

}  // namespace twinproof::dnn
