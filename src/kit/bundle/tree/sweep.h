// A sweep's template and one of its cases together give a graph's JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace twinproof::bundle {

/// Fills in the placeholders, then applies the patches. Throws for a missing value or an unknown uid.
nlohmann::json expand_case(const nlohmann::json& graph_template, const nlohmann::json& entry);

/// Returns the places of the case's values that no placeholder takes, such as "values.tensors[1].virtual".
std::vector<std::string> unused_values(const nlohmann::json& graph_template, const nlohmann::json& entry);

}  // namespace twinproof::bundle
