// The nodes around a language model's attention: embeddings, rotations, softmax, experts and block scaling.
#pragma once

#include "graph/node_checks.h"

namespace twinproof::graph {

Operation read_gather(const NodeReading& n);
Operation read_rope(const NodeReading& n);
Operation read_softmax(const NodeReading& n);
Operation read_grouped_matmul(const NodeReading& n);
Operation read_grouped_matmul_backward(const NodeReading& n);
Operation read_dequantize(const NodeReading& n);
Operation read_quantize(const NodeReading& n);

}  // namespace twinproof::graph
