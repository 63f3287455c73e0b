// Small hipDNN graphs, written in a line or two.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "graph/reader.h"

namespace twinproof::test {

/// One node of `type`, whose packed fp64 tensors are named after their ports. Their uids count from 0, the
/// inputs first. `rest` is JSON that is merged into the node.
inline base::Json one_node(const std::string& type,
                           const std::vector<std::pair<std::string, graph::Dims>>& inputs,
                           const std::vector<std::pair<std::string, graph::Dims>>& outputs,
                           const std::string& rest = "{}") {
  base::Json root;
  base::Json node = {{"type", type}};
  for (const auto& [side, ports] : {std::pair{"inputs", inputs}, std::pair{"outputs", outputs}}) {
    for (const auto& [port, dims] : ports) {
      const size_t uid = root["tensors"].size();
      node[side][port + "_tensor_uid"] = uid;
      root["tensors"].push_back({{"uid", uid},
                                 {"name", port},
                                 {"dims", dims},
                                 {"strides", graph::packed_strides(dims)},
                                 {"data_type", "double"}});
    }
  }
  node.merge_patch(base::parse_json(rest));
  root["nodes"].push_back(node);
  return root;
}

/// `root` with the value at a JSON pointer set.
inline base::Json with(base::Json root, const std::string& place, const std::string& value) {
  root[base::Json::json_pointer(place)] = base::parse_json(value);
  return root;
}

}  // namespace twinproof::test
