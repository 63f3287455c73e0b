#pragma once

#include <string>
#include <vector>

namespace twinproof::run {

using Words = std::vector<std::string>;

/// What each job of one backend asks for.
struct Resources {
  std::string gres;  // These two may be empty.
  std::string constraint;
  Words options;  // Further options for sbatch.

  /// What SBATCH_GRES, SBATCH_CONSTRAINT and SBATCH_GPUS and its like ask for.
  static Resources from_environment();

  /// Adds options for sbatch. As there, the last --gres or --constraint wins, and "none" clears it.
  void add(const Words& more);

  bool has_gpu() const;
  /// The part of the request that decides the kind of node or card.
  Words kind() const;
};

}  // namespace twinproof::run
