// A pointer is rewritten by replacing pieces of its text, so that everything else in it stays.
#pragma once

#include <string>
#include <vector>

#include "kit/dvc/format/pointer.h"

namespace twinproof::dvc {

/// Returns `text`, whose outputs are `old`, with the outputs `wanted`. The bytes are those that dvc would
/// write, so that a team that uses both tools sees no idle changes in git.
std::string edit_pointer(const std::string& text, const std::vector<Output>& old,
                         const std::vector<Output>& wanted);

}  // namespace twinproof::dvc
