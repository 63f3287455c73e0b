// Committing in steps, for commands that also decide which outputs a pointer has.
#pragma once

#include "store/git.h"
#include "store/project.h"
#include "store/report.h"

namespace twinproof::store {

/// Saves an output's data in the cache, and returns the output as it is now. Throws if there is no data.
Output save_output(Project& project, const Output& output, const std::filesystem::path& data);

/// Makes a pointer name `outputs`, whose data has been saved. Git is told to ignore that first, so that no
/// state in between has data that `git add` would take. True if the pointer changed.
bool write_outputs(const Pointer& pointer, const std::vector<Output>& outputs, const GitFiles& not_ignored,
                   Reporter& reporter);

}  // namespace twinproof::store
