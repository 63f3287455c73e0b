#pragma once

#include "graph/node_checks.h"

namespace twinproof::graph {

Operation read_attention(const NodeReading& n);
Operation read_attention_backward(const NodeReading& n);

}  // namespace twinproof::graph
