// These commands add, update and remove bundles. They work out which files a test has, by the format's
// convention, and dvc's commands act on those. A test that fails is reported and left as it was, and the
// others go on.
#pragma once

#include <filesystem>

#include "kit/bundle/tree/tree.h"
#include "kit/dvc/commands/commands.h"

namespace twinproof::bundle {

/// Besides what `discover` takes, a selection's paths may be pointers, or folders of a sweep's data.
struct Edit {
  Selection selection;
  /// One test's tensors are copied from this folder. It is empty if they lie in their place.
  std::filesystem::path from;
  /// `add` copies single graphs into this folder, as `place_of` says.
  std::filesystem::path to;
};

/// Adds what dvc's commands need to know of bundles: which files are tensors and, unless `tier` is empty,
/// which lie in that tier or one before it.
dvc::CommandOptions for_bundles(dvc::CommandOptions options, const std::string& tier);

/// Gives pointers to the tensors of the tests that have any. What a pointer names already stays.
dvc::Report add(const Edit& edit, dvc::CommandOptions options);

/// Makes the pointers name the tensors that the graphs have now.
dvc::Report update(const Edit& edit, dvc::CommandOptions options);

/// Deletes single graphs and whole sweeps with their data. Selected cases of a sweep lose only their data,
/// unless another case shares it.
dvc::Report remove(const Edit& edit, dvc::CommandOptions options);

/// Deletes the pointers, and has git see the data.
dvc::Report hand_to_git(const Edit& edit, dvc::CommandOptions options);

}  // namespace twinproof::bundle
