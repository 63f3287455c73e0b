// Small hipDNN graphs, written in a line or two.
#pragma once

#include <string>
#include <vector>

#include "graph/reader.h"
#include "base/json.h"

namespace twinproof::test {

/// One node of `type`, whose packed fp64 tensors are named after their ports. Their uids count from 0, the
/// inputs first. `rest` is JSON that is merged into the node.
inline host::Json one_node(const std::string& type,
                           const std::vector<std::pair<std::string, graph::Dims>>& inputs,
                           const std::vector<std::pair<std::string, graph::Dims>>& outputs,
                           const std::string& rest = "{}") {
  host::Json root;
  host::Json node = {{"type", type}};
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
  node.merge_patch(host::parse_json(rest));
  root["nodes"].push_back(node);
  return root;
}

/// `root` with the value at a JSON pointer set.
inline host::Json with(host::Json root, const std::string& place, const std::string& value) {
  root[host::Json::json_pointer(place)] = host::parse_json(value);
  return root;
}

}  // namespace twinproof::test
