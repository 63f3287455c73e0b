// These functions read the command line of `twinproof score`.
#pragma once

#include <string>

#include "cli/common/commands.h"
#include "kernels/video/score.h"

namespace twinproof::cli {

struct ScoreSettings {
  enum class Action : uint8_t { kScore, kHelp, kVersion };

  Action action = Action::kScore;
  video::ScoreRequest request;
  /// Each -d, -o and --plot, of which `request` has the last.
  std::vector<std::string> distorted, outputs, plots;
  uint32_t cpumask = 0;
  bool quiet = false;
  bool skips_unsupported = false;
};

/// Throws for a flag that is wrong, alone or beside the others. Reading stops at --help and at --version.
ScoreSettings read_score_flags(Arguments arguments);

/// Returns a request for each distorted clip. Throws unless the outputs fit them.
std::vector<video::ScoreRequest> ladder_of(const ScoreSettings& settings);

std::string score_help(video::MetricTable metrics);

}  // namespace twinproof::cli
