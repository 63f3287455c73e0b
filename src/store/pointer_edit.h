// Rewrites a pointer by replacing pieces of its text, so that everything else in it stays.
#pragma once

#include <string>
#include <vector>

#include "store/pointer.h"

namespace twinproof::store {

/// `text`, whose outputs are `old`, with the outputs `wanted`, laid out as dvc would.
std::string edit_pointer(const std::string& text, const std::vector<Output>& old,
                         const std::vector<Output>& wanted);

}  // namespace twinproof::store
