#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

Results lower(const graph::Pointwise& pointwise, const Ports& ports) {
  std::vector<Array> operands;
  operands.reserve(ports.inputs.size());
  for (const auto& [port, array] : ports.inputs) operands.push_back(array);  // in_0, in_1, in_2
  const Array out = ports.program.array(ports.dims("out_0"));
  map_into(out, pointwise, operands);
  return {{"out_0", out}};
}

}  // namespace twinproof::dnn
