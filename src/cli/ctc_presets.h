// The common test conditions: fixed sets of models and metrics, which are added after those already
// requested.
#pragma once

#include <string_view>

#include "video/score.h"

namespace twinproof::cli {

/// The Alliance for Open Media's, v1.0 to v7.0. Throws for another version.
void add_aom_ctc(std::string_view version, video::ScoreRequest& request);

/// Netflix's, v1.0. Throws for another version.
void add_nflx_ctc(std::string_view version, video::ScoreRequest& request);

}  // namespace twinproof::cli
