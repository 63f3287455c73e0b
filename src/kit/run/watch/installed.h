// What commands may load from outside the workspace: programs and libraries on the search paths, Python's
// packages, and the folders around the scripts that they name. Only --resume looks at these.
#pragma once

#include <functional>
#include <optional>

#include "base/process.h"
#include "kit/run/watch/workspace.h"

namespace twinproof::run {

/// Returns one such file or folder of which `is_changed` holds, or a folder that is too large to tell.
std::optional<std::filesystem::path> find_installed(
    const std::vector<base::Command>& commands, const Workspace& workspace,
    const std::function<bool(const base::FileState&)>& is_changed);

}  // namespace twinproof::run
